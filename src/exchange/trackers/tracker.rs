//! The description of one program's exports.

use crate::error::Result;
use crate::exchange::columns::{Column, UsualName};
use crate::exchange::record::{FileFacts, Visit};
use crate::exchange::sample::Sample;
use crate::exchange::text_input::TextInput;
use crate::markup::DescriptionFormat;
use crate::time::{Meaning, Written};

type Reader = fn(&mut TextInput, Visit) -> Result<FileFacts>;

pub struct Tracker {
    pub label: &'static str,
    pub recognises: fn(&Sample) -> bool,
    /// Cuts a file into records, if it is not a sheet or JSON with one record for each task.
    pub reader: Option<Reader>,
    pub columns: &'static [Column],
    /// The name in `columns` of a column that a file calls something else.
    pub usual_name: UsualName,
    /// Whether the column of this name has links, and does not say which of the two tasks waits.
    pub has_links_of_unknown_direction: fn(&str) -> bool,
    /// Whether the columns that have claimq's own names are read as in a plain import, too.
    pub has_plain_columns: bool,
    /// Whether what is read into a field stays in the payload as well, under the tracker's name for it.
    pub has_copies_in_payload: bool,
    pub description_format: Option<DescriptionFormat>,
    pub due: Meaning,
    /// When the dates were written, if people type them, so that one that cannot be read is no fault.
    /// `Unknown` gives way to the time at which the record was created.
    pub typed_dates: Option<Written>,
    /// The part of a title by which a record with no id is known.
    pub known_by: fn(&str) -> &str,
    /// How many of a record's comments the program writes at most.
    pub most_comments: Option<usize>,
    /// Whether the program gives an id out again once its task is gone.
    pub reuses_ids: bool,
}

impl Tracker {
    pub(super) const USUAL: Self = Self {
        label: "",
        recognises: |_| false,
        reader: None,
        columns: &[],
        usual_name: |_| None,
        has_links_of_unknown_direction: |_| false,
        has_plain_columns: false,
        has_copies_in_payload: false,
        description_format: None,
        due: Meaning::Due,
        typed_dates: None,
        known_by: |title| title,
        most_comments: None,
        reuses_ids: false,
    };
}
