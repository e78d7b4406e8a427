//! Who gets which task, and when.

mod claiming;
mod cliffs;
mod flow;
mod lanes;
mod returning;
mod tokens;
