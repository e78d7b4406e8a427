//! Rows with claimq's own names.

use super::tracker::Tracker;
use crate::exchange::columns::Target::{self, *};
use crate::keyword::Keyword;

pub static TRACKER: Tracker = Tracker {
    label: "plain rows",
    has_plain_columns: true,
    ..Tracker::USUAL
};

/// The fields that a plain row gives under their own names.
const FIELDS: &[Target] = &[
    Title,
    Description,
    DescriptionFormat,
    Payload,
    Lane,
    Type,
    Priority,
    AssignedTo,
    MaxRetries,
    BlockedBy,
    ScheduledFor,
    DueAt,
    RequiresReview,
    Source,
    SourceId,
    Key,
    Status,
    Stage,
    Tags,
    Parent,
    Mutex,
    Reviewer,
    Done,
];

/// Each column of a plain row, with what it gives.
pub fn plain_columns() -> impl Iterator<Item = (Target, &'static str)> {
    let own = FIELDS.iter().map(|field| (*field, field.as_str()));
    own.chain([(Done, "completed")])
}
