//! Accounts, and what the queue tells them.

pub mod account;
pub mod follow_up;
pub mod grant;
pub mod notice;
pub mod rule;
pub mod settings;
pub mod site;
