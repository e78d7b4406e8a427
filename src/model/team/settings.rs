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
    #[derive(Default)]
    ReviewPolicy as "review policy" {
        #[default]
        Assigned = "assigned",
        Always = "always",
        Never = "never",
    }
);

/// An export of an older format has only `visibility`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub visibility: Visibility,
    /// The lease of a claim that asks for none.
    #[serde(default = "usual_lease")]
    pub lease: Span,
    #[serde(default)]
    pub review: ReviewPolicy,
}

fn usual_lease() -> Span {
    Span::MINUTE.times(15)
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            visibility: Visibility::Own,
            lease: usual_lease(),
            review: ReviewPolicy::default(),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_export_may_lack_only_the_newer_settings() {
        let read = |text| serde_json::from_str::<Settings>(text).ok();
        assert_eq!(read(r#"{"visibility":"own"}"#), Some(Settings::default()));
        assert_eq!(read(r#"{"review":"always"}"#), None);
    }
}
