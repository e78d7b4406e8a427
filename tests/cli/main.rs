//! The promises, tested through the real binary, on real files, with real processes.

mod claiming;
mod support;
