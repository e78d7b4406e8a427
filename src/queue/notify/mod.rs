//! Notices that leave the queue.
//!
//! `rules` keeps the rules. `posting` copies each new notice into the outbox of the rules that take it,
//! in the transaction that causes it. `delivery` makes a message of what waits, and records its fate.
//! The command that sends a message is none of the queue's business: it is in a private file.

mod delivery;
mod posting;
mod rules;

pub use delivery::{Delivery, Message, MessageItem};
pub use rules::{NewRule, RuleSummary, RuleTrouble};
