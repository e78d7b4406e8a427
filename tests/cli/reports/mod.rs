//! The commands that only read or wait.

mod finding;
mod health;
mod looking;
mod output;
mod period;
mod top;
mod waiting;
