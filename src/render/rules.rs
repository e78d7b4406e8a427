//! The rules for notices, and what is wrong with one.

use itertools::Itertools;

use super::Screen;
use super::table::{self, Cell, Column};
use super::text::one_line;
use super::words::{ALARM, GOOD, WARNING, counted, relative};
use crate::model::WhyOff;
use crate::queue::{RuleSummary, RuleTrouble};
use crate::selection::as_listed;
use crate::time::{Span, Timestamp};

/// The table, and under it a line for each rule that is in trouble.
pub fn list(rules: &[RuleSummary], screen: Screen) -> String {
    let columns = [
        Column::new("NAME").cut_to(8),
        Column::new("STATE"),
        Column::new("FOR").cut_to(8),
        Column::new("ON").cut_to(10),
        Column::new("LANES").cut_to(8),
        Column::new("TAGS").cut_to(8).optional(4),
        Column::new("FORMAT").optional(2),
        Column::new("WAITING").right(),
        Column::new("LAST SENT").optional(1),
        Column::new("AUTHOR").optional(3),
    ];
    let or_any = |list: String| Cell::new(if list.is_empty() { "any" } else { &list });
    let row = |summary: &RuleSummary| {
        let (rule, scope) = (&summary.rule, &summary.rule.scope);
        vec![
            Cell::new(&rule.name),
            match summary.trouble(Span::HOUR, screen.now) {
                None => Cell::new("on").style(GOOD),
                Some(RuleTrouble::Off(_)) => Cell::new("off").style(ALARM),
                Some(RuleTrouble::Failing { .. }) => Cell::new("failing").style(ALARM),
                Some(RuleTrouble::Late { .. }) => Cell::new("late").style(WARNING),
            },
            Cell::new(scope.to.as_deref().unwrap_or("everyone")),
            or_any(scope.kinds.iter().join(",")),
            or_any(as_listed(&scope.lanes).iter().join(",")),
            Cell::new(scope.tags.iter().join(",")),
            Cell::new(rule.format),
            Cell::new(summary.waiting),
            Cell::maybe(rule.pace.sent_at.map(|at| relative(at, screen.now))),
            Cell::new(&rule.creator),
        ]
    };
    let mut text = table::whole(&columns, rules.iter().map(row), screen);
    for summary in rules {
        if let Some(trouble) = summary.trouble(Span::HOUR, screen.now) {
            let line = trouble_line(summary, &trouble, screen.now);
            text += &screen.paragraph("", &one_line(&line));
        }
    }
    text
}

pub fn why_off(why: WhyOff) -> &'static str {
    match why {
        WhyOff::FileIsGone => "the file with its command is gone",
        WhyOff::CreatorIsDisabled => "its author is disabled",
        WhyOff::CreatorIsNoLongerStaff => "its author is no longer staff",
        WhyOff::RecipientIsDisabled => "the account that it is for is disabled",
    }
}

pub(super) fn trouble_line(summary: &RuleSummary, trouble: &RuleTrouble, now: Timestamp) -> String {
    let (rule, waiting) = (&summary.rule, counted(summary.waiting, "notice"));
    let name = &rule.name;
    let what = match trouble {
        RuleTrouble::Off(why) => {
            let way_out = match why {
                WhyOff::FileIsGone => "add it again",
                WhyOff::CreatorIsNoLongerStaff => "have staff add it again",
                WhyOff::CreatorIsDisabled | WhyOff::RecipientIsDisabled => "enable that account",
            };
            format!("is off, because {}; {way_out}, or remove it", why_off(*why))
        }
        RuleTrouble::Failing { fault } => {
            format!("cannot deliver {waiting}: {fault}; `claimq notify test NAME` shows more")
        }
        RuleTrouble::Late { since } => format!(
            "has {waiting} waiting since {}, for `claimq work` or `sweep` as uid {} on {}",
            relative(*since, now),
            rule.file.uid,
            rule.host
        ),
    };
    format!("the notify rule {name} of {} {what}", rule.creator)
}
