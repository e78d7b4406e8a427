//! Links between tasks: prerequisites, and plans, which are parents with their sub-tasks.

pub mod ancestry;
pub mod cycle;
pub mod edge;
pub mod plan;
pub mod prospect;
