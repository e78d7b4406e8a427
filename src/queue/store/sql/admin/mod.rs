//! Accounts, settings, and statements about the whole queue.

pub mod accounts;
pub mod check;
pub mod records;
pub mod references;
pub mod secrets;
pub mod settings;
pub mod upgrade;
