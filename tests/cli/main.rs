//! The promises, tested through the real binary, on real files, with real processes.

mod claims;
mod importing;
mod interface;
mod mcp;
mod planning;
mod postgres;
mod release;
mod reports;
mod serve;
mod storage;
mod storm;
mod submit;
mod support;
mod tasks;
mod team;
mod work;
