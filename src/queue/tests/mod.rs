//! The queue on a real file and a clock that is moved by hand.

mod clocks;
mod follow_ups;
mod reference;
