//! Accounts, the Unix users behind them, and what they tell each other.

mod accounts;
mod notices;
mod notify;
mod notify_recipes;
mod ssh;
mod unix_users;
