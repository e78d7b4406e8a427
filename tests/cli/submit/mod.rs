//! Commands that `submit` stores in the queue, and the workers that run them.

mod environments;
mod recording;
mod running;
mod shell;
