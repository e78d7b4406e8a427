//! What all commands share: input, messages, prompts and screens.

mod conventions;
mod hints;
mod limits;
mod mistakes;
mod screens;
mod terminal;
mod times;
