//! Accounts, and what the queue tells them and asks of them.

pub mod account;
pub mod follow_up;
pub mod notice;
pub mod question;
