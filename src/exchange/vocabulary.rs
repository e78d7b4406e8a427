//! What trackers have in common: the words that teams give their own statuses and priorities, and
//! the labels that people type around a title.

use super::columns::{Words, look_up};
use crate::error::Result;
use crate::model::{Priority, Status};

pub const STATUSES: Words = &[
    (
        "new",
        "new, open, opened, reopened, to do, todo, backlog, triage, ready, planned, unstarted, \
         not started, selected for development, ready for development, ready for dev, in progress, \
         wip, doing, started, active, in development, review, in review, code review, under review, \
         ready for review, patch available, testing, in testing, in test, qa, in qa, ready for qa",
    ),
    (
        "pending",
        "pending, blocked, waiting, needs info, waiting for customer, waiting for support",
    ),
    (
        "deferred",
        "deferred, on hold, paused, postponed, icebox, someday",
    ),
    (
        "resolved",
        "done, closed, resolved, complete, completed, finished, fixed, merged, released",
    ),
    ("cancelled", GIVEN_UP),
];

pub const GIVEN_UP: &str = "cancelled, canceled, duplicate, wont do, wont fix, wontfix, \
    will not do, not planned, rejected, declined, abandoned, obsolete, invalid, incomplete, \
    cannot reproduce, not a bug, not a problem, works as designed, out of scope, auto closed";

/// Reads one of claimq's statuses, or a word that means one of them in any file.
pub fn own_status(text: &str) -> Result<Status> {
    text.parse()
        .or_else(|fault| look_up(STATUSES, text).ok_or(fault)?.parse())
}

/// Reads one of claimq's priorities, or a word that means one. A word such as `none` gives `None`.
pub fn own_priority(text: &str) -> Result<Option<Priority>> {
    match look_up(PRIORITIES, text) {
        Some("") => Ok(None),
        word => word.unwrap_or(text).parse().map(Some),
    }
}

pub const PRIORITIES: Words = &[
    ("urgent", "urgent, highest, blocker, critical, p0"),
    ("high", "high, p1"),
    ("normal", "normal, medium, med, major, p2"),
    ("low", "low, lowest, minor, trivial, p3, p4"),
    ("", "no priority, none, undefined, unprioritized"),
];

/// A spreadsheet saves a ticked box in its own language.
pub const YES_OR_NO: Words = &[
    (
        "yes",
        "yes, y, true, t, 1, x, ✓, ✔, ✔️, ✅, ☑, checked, done, complete, completed, wahr, ja, \
         vrai, oui, verdadero, sí, si, vero, verdadeiro, sim, waar",
    ),
    (
        "no",
        "no, n, false, f, 0, ☐, ❌, unchecked, falsch, nein, faux, non, falso, não, onwaar, nee",
    ),
];

/// Returns `text` without the labels at its end. Any other label is part of the sentence, and so are
/// all if the text has nothing else.
pub fn without_last_labels(text: &str, is_label: fn(&str) -> bool) -> &str {
    let mut title = text.trim();
    while let Some((rest, last)) = title.rsplit_once(char::is_whitespace)
        && is_label(last)
    {
        title = rest.trim_end();
    }
    if is_label(title) && !title.contains(char::is_whitespace) {
        text.trim()
    } else {
        title
    }
}

/// Keys are made from the title without its first labels, so a record that gets a label at its
/// start is still the same task.
pub fn without_first_labels(mut title: &str, is_label: fn(&str) -> bool) -> &str {
    while let Some((first, rest)) = title.split_once(char::is_whitespace)
        && is_label(first)
    {
        title = rest.trim_start();
    }
    title
}

/// Returns the name in a word like `@home`, given its sign.
pub fn label(word: &str, sign: char) -> Option<&str> {
    let name = word
        .strip_prefix(sign)?
        .trim_end_matches([',', '.', ';', ':', '!', '?']);
    (!name.is_empty()).then_some(name)
}
