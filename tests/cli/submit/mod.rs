//! Commands that `submit` stores in the queue, and the workers that run them.

mod correcting;
mod environments;
mod recording;
mod running;
mod shell;
