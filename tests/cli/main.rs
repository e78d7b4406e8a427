//! The promises, tested through the real binary, on real files, with real processes.

mod claiming;
mod completions;
mod durability;
mod mcp;
mod packaging;
mod remote;
mod storm;
mod support;
