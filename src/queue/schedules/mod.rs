//! Schedules. `control` has what people do to them, `slots` creates the tasks that they owe, and
//! `standing` tells how their runs are going.

pub mod control;
mod slots;
pub mod standing;
