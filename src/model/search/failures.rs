//! Which failures are alike.
//!
//! One cause gives many tasks the same reason, but for the words that name each task's own input:
//! numbers, paths, addresses and its title. A reason's pattern has `*` in place of those.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::model::{Task, TaskId};

const NO_REASON: &str = "no reason was given";
/// Reasons that were cut short are compared this far, since each was cut at a different word.
const WORDS_OF_A_CUT_REASON: usize = 10;

/// Tasks that failed alike.
#[derive(Clone, Debug, PartialEq)]
pub struct FailureGroup {
    /// The tasks' reason, or its pattern if the reason is not the same for all.
    pub reason: String,
    pub tasks: Vec<TaskId>,
}

/// Groups failed tasks by the patterns of their reasons, the largest group first.
pub fn group_failures(tasks: &[Task]) -> Vec<FailureGroup> {
    let mut by_pattern = HashMap::new();
    for task in tasks {
        let reason = task.last_error.as_deref().unwrap_or(NO_REASON);
        let pattern = pattern(reason, &task.title);
        let group = by_pattern.entry(pattern.clone());
        let group = group.or_insert_with(|| FailureGroup {
            reason: reason.to_owned(),
            tasks: Vec::new(),
        });
        if group.reason != reason {
            group.reason = pattern;
        }
        group.tasks.push(task.id);
    }
    let mut groups: Vec<_> = by_pattern.into_values().collect();
    groups.sort_by_key(|group| (Reverse(group.tasks.len()), group.tasks.first().copied()));
    groups
}

fn pattern(reason: &str, title: &str) -> String {
    let mut words: Vec<&str> = reason.split_whitespace().collect();
    let is_cut = words.len() > 1 && words.pop_if(|word| word.ends_with('…')).is_some();
    let title: Vec<&str> = title.split_whitespace().map(bare).collect();
    let (mut pattern, mut rest, mut previous) = (Vec::new(), &words[..], "");
    while let Some(word) = rest.first() {
        let opening = rest.iter().take(title.len()).copied().map(bare);
        let varying = if is_code(previous, bare(word)) {
            0
        } else if opening.eq(title.iter().copied()) {
            title.len()
        } else {
            usize::from(names_an_input(word))
        };
        let taken;
        (taken, rest) = rest.split_at(varying.max(1));
        previous = taken.last().unwrap_or(word);
        if varying == 0 {
            pattern.push(*word);
            continue;
        }
        // A name with spaces in it is still one name.
        pattern.pop_if(|last| *last == "*");
        pattern.push(if previous.ends_with(':') { "*:" } else { "*" });
    }
    if is_cut {
        pattern.truncate(WORDS_OF_A_CUT_REASON);
        pattern.push("…");
    }
    pattern.join(" ")
}

/// Strips the quotes and punctuation around a word.
fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_alphanumeric())
}

/// Whether `word` is an exit code or the like, which says what went wrong and not with which input.
fn is_code(previous: &str, word: &str) -> bool {
    let Ok(number) = word.parse::<u16>() else {
        return false;
    };
    let label = bare(previous).to_lowercase();
    matches!(&*label, "exit" | "signal" | "errno" | "status" | "code")
        || ((400..600).contains(&number) && (label == "error" || label.starts_with("http")))
}

/// Whether `word` is a number, a path, an address, or the name of a file or a host.
fn names_an_input(word: &str) -> bool {
    let is_suffix = |end: &str| end.len() <= 4 && end.chars().all(|c| c.is_ascii_alphabetic());
    word.contains(|c: char| c.is_numeric() || matches!(c, '/' | '\\' | '@'))
        || bare(word)
            .rsplit_once('.')
            .is_some_and(|(_, end)| is_suffix(end))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Status;
    use crate::testing::task_in;

    #[test]
    fn numbers_paths_and_the_title_vary_and_codes_do_not() {
        for (reason, title, expected) in [
            ("exit 1: cat: in/a b.txt: gone", "x", "exit 1: cat: *: gone"),
            ("exit 1: no row 1", "1", "exit 1: no row *"),
            ("timed out after 30s", "x", "timed out after *"),
            ("no user 'Ann Lee' here", "Ann Lee", "no user * here"),
            ("cannot announce", "ann", "cannot announce"),
            ("HTTP 429 from example.com", "x", "HTTP 429 from *"),
            ("returned error: 404", "x", "returned error: 404"),
            ("error 17", "x", "error *"),
            ("requests.Timeout: late", "x", "requests.Timeout: late"),
            ("a b c d e f g h i j k l m…", "x", "a b c d e f g h i j …"),
            ("", "?", ""),
        ] {
            assert_eq!(pattern(reason, title), expected);
        }
    }

    #[test]
    fn a_group_is_named_by_what_its_reasons_share_and_the_largest_is_first() {
        let reasons = [
            "port 22 shut",
            "no a.png",
            "no b.png",
            "port 22 shut",
            "no c.png",
            "odd",
        ];
        let failed = |(id, reason): (i64, &str)| Task {
            id: TaskId(id),
            last_error: Some(reason.to_owned()),
            ..task_in(Status::Failed, "ann")
        };
        let groups = group_failures(&Vec::from_iter((1..).zip(reasons).map(failed)));
        let found: Vec<_> = groups
            .iter()
            .map(|group| (&*group.reason, group.tasks.len()))
            .collect();
        assert_eq!(found, [("no *", 3), ("port 22 shut", 2), ("odd", 1)]);
    }
}
