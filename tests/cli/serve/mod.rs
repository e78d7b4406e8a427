//! `claimq serve`, as a browser, a program and whoever runs it see it.

mod client;
mod commands;
mod doors;
mod forms;
mod limits;
mod peers;
mod running;
mod sessions;
mod tools;
mod visibility;
