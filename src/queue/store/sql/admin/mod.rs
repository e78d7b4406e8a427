//! Accounts, settings, and statements about the whole queue.

pub mod accounts;
pub mod check;
pub mod copy;
pub mod records;
pub mod settings;
pub mod upgrade;
