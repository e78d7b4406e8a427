//! Accounts, the Unix users behind them, and what they tell each other.

mod accounts;
mod notices;
mod ssh;
mod unix_users;
