//! The words in which a format is described: which column gives what, and what its values mean.

use crate::json::Field;
use crate::keyword::{Keyword, keywords, normalise};

keywords!(
    /// What a column can give. The targets up to `Reviewer` are a task's own fields.
    Target as "field" {
        Title = "title",
        Description = "description",
        DescriptionFormat = "description_format",
        Payload = "payload",
        Lane = "lane" | "queue" | "project",
        Type = "type",
        Priority = "priority",
        AssignedTo = "assigned_to" | "assignee" | "assign",
        MaxRetries = "max_retries",
        BlockedBy = "blocked_by",
        ScheduledFor = "scheduled_for" | "at" | "start",
        DueAt = "due_at" | "due" | "due_date",
        RequiresReview = "requires_review",
        Source = "source",
        SourceId = "source_id",
        Key = "key",
        Status = "status",
        Stage = "stage",
        Mutex = "mutex",
        Tags = "tags" | "tag",
        Parent = "parent",
        Reviewer = "reviewer",
        CreatedAt = "created_at",
        FinishedAt = "finished_at",
        Notes = "notes" | "note" | "comments",
        /// Text for the end of the description, under the column's name.
        Section = "section",
        /// The tasks that wait for this one.
        Blocks = "blocks",
        /// The tasks whose end this one waits for. No plain column gives them, since `after` often names data.
        After = "after",
        /// The parent is the nearest row above with a smaller number.
        Indent = "indent",
        /// The name of the record in its tracker, by which links refer to it.
        Id = "id",
        /// A second name for links to use.
        Number = "number",
        /// What tells a record that has no id from others with its title.
        Place = "place",
        /// The zone of the record's times.
        Zone = "zone",
        /// Yes if the task is finished.
        Done = "done",
        /// Yes if a finished task was given up.
        Cancelled = "cancelled",
        /// Yes if an unfinished task is put aside.
        Parked = "parked",
        /// Yes if an unfinished task is put aside, and no other is to wait for it.
        Pinned = "pinned",
        /// Yes if the record is to be left out.
        Deleted = "deleted",
    }
);

impl Target {
    /// Whether a value is a list, with commas between the items if it is text.
    pub(super) fn is_list(self) -> bool {
        matches!(
            self,
            Self::Tags | Self::BlockedBy | Self::After | Self::Blocks
        )
    }

    /// Whether a plain column of this name stays in the payload, besides being read. Rows often
    /// use these names for data of their own.
    pub(super) fn may_be_data(self) -> bool {
        matches!(
            self,
            Self::Tags | Self::Parent | Self::Mutex | Self::Reviewer | Self::Done
        )
    }
}

/// Returns what each column of a plain row gives, and its name.
pub fn plain_columns() -> impl Iterator<Item = (Target, &'static str)> {
    let own = Target::ALL.iter().filter(|own| **own <= Target::Reviewer);
    let own = own.map(|target| (*target, target.as_str()));
    own.chain([(Target::Done, "done"), (Target::Done, "completed")])
}

/// Pairs each of claimq's words with the tracker's words for it, which have commas between them.
/// The tracker's words under an empty one are known, and say nothing.
pub type Words = &'static [(&'static str, &'static str)];

pub type UsualName = fn(&str) -> Option<&'static str>;

#[derive(Clone, Copy)]
pub enum Values {
    AsWritten,
    /// A value that is not among these cannot be placed, unless a later column settles the matter.
    Only(Words),
    /// A value that is not among these is one of claimq's own words.
    Also(Words),
    /// Any value at all means this.
    Filled(&'static str),
    /// Code for what no table can say. It may find several values in one, or none.
    With(fn(&Field) -> Vec<Field>),
}

/// Of the columns that have a value for one target, the first in a tracker's list counts. For
/// lists, notes and sections, all of them do.
#[derive(Clone, Copy)]
pub struct Column {
    pub target: Target,
    /// The name matches in any letter case and spacing. `labels.name` is the `name` of each item of
    /// `labels`.
    pub name: &'static str,
    pub values: Values,
}

pub const fn column(target: Target, name: &'static str) -> Column {
    Column {
        target,
        name,
        values: Values::AsWritten,
    }
}

impl Column {
    pub const fn only(mut self, words: Words) -> Self {
        self.values = Values::Only(words);
        self
    }

    pub const fn also(mut self, words: Words) -> Self {
        self.values = Values::Also(words);
        self
    }

    pub const fn means(mut self, word: &'static str) -> Self {
        self.values = Values::Filled(word);
        self
    }

    pub const fn with(mut self, read: fn(&Field) -> Vec<Field>) -> Self {
        self.values = Values::With(read);
        self
    }
}

/// Returns claimq's word for `text`. Letter case, spacing and apostrophes do not count, and nor does
/// the way in which a spreadsheet writes a whole number.
pub fn look_up(words: Words, text: &str) -> Option<&'static str> {
    let text = match text.parse::<f64>() {
        Ok(number) if number.abs() < 1e9 => number.to_string(),
        _ => normalise(text).replace('_', " ").replace(['\'', '’'], ""),
    };
    let found = words
        .iter()
        .find(|(_, theirs)| theirs.split(", ").any(|word| word == text));
    found.map(|(ours, _)| *ours)
}
