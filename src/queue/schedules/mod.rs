//! Schedules. `control` has what people do to them, `slots` creates the tasks that they owe, `endings`
//! follows up on their runs, and `standing` tells how those are going.

pub mod control;
mod endings;
mod slots;
pub mod standing;
