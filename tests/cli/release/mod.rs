//! What ships beside the binary: packages, the manual and completions.

mod completions;
pub mod manual;
mod packaging;
