//! What `undo` reads from a task's log: the `mistake`, its `trace` in a plan, and the `parking` of a dependent.
//!
//! The entry of a cancel, a deferral, a trashing or an edit keeps the `former` values of the fields that
//! it changed, under their names in an export. An edit's texts and links are in its `changes` already.

pub mod former;
pub mod mistake;
pub mod parking;
pub mod trace;
