//! Queries for lists and summaries.

pub mod activity;
pub mod listing;
pub mod search;
pub mod selection;
pub mod tallies;
pub mod visible;
