//! What staff have chosen for the whole queue.

use serde::{Deserialize, Serialize};

use crate::keyword::keywords;
use crate::time::Span;

keywords!(
    /// Which active tasks a member sees.
    Visibility as "visibility" {
        Own = "own",
        All = "all",
    }
);

keywords!(
    /// Which finished work goes to review, among the tasks that do not say.
    ReviewPolicy as "review policy" {
        Assigned = "assigned",
        Always = "always",
        Never = "never",
    }
);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub visibility: Visibility,
    /// The lease of a claim that asks for none.
    pub lease: Span,
    pub review: ReviewPolicy,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            visibility: Visibility::Own,
            lease: Span::MINUTE.times(15),
            review: ReviewPolicy::Assigned,
        }
    }
}

/// An unset field leaves its setting alone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SettingsChange {
    pub visibility: Option<Visibility>,
    pub lease: Option<Span>,
    pub review: Option<ReviewPolicy>,
}

impl Settings {
    pub fn with(self, change: SettingsChange) -> Self {
        Self {
            visibility: change.visibility.unwrap_or(self.visibility),
            lease: change.lease.unwrap_or(self.lease),
            review: change.review.unwrap_or(self.review),
        }
    }
}
