//! One task: its fields, what a caller can ask of it, and its log.

pub mod action;
pub mod command;
pub mod edit;
pub mod emptying;
pub mod event;
pub mod field_changes;
pub mod file_name;
pub mod import;
pub mod new;
pub mod reused_ids;
pub mod row;
pub mod status;
pub mod texts;
