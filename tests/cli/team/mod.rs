//! Accounts, the Unix users behind them, and what they tell each other.

mod accounts;
mod agents;
mod notices;
mod notify;
mod notify_recipes;
mod repository;
mod ssh;
mod unix_users;
