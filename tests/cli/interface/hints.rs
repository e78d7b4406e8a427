//! A refusal's hint is a way out: each command that it offers works.

use crate::support::{Queue, assert_says};

/// Ways to put task 2 in each state. Task 1 is open.
const STATES: [&str; 14] = [
    "show 2",
    "claim 2",
    "start 2",
    "done 2",
    "cancel 2",
    "defer 2",
    "trash 2",
    "edit 2 --status failed",
    "edit 2 --status pending",
    "edit 2 --status review",
    "edit 2 --block-on 1",
    "edit 2 --at +1h",
    "edit 2 --stage draft",
    "edit 2 --stage proposed",
];

#[test]
fn each_command_in_a_hint_succeeds() {
    let mut followed = 0;
    for state in STATES {
        let queue = Queue::with_tasks(2, "");
        queue.ok(state);
        let on_a_copy = |line: &str| {
            queue.ok("backup copy.db --force");
            queue.run(&format!("--json --db copy.db {line}"))
        };
        for verb in [
            "retry", "release", "reopen", "claim", "done", "close", "defer", "renew",
        ] {
            let outcome = on_a_copy(&format!("{verb} 2"));
            if outcome.code == Some(0) {
                continue;
            }
            let error: serde_json::Value = serde_json::from_str(&outcome.stderr).unwrap();
            let hint = error["error"]["hint"].as_str().unwrap();
            for line in hint
                .split('`')
                .filter_map(|piece| piece.strip_prefix("claimq "))
            {
                let outcome = on_a_copy(line);
                assert_eq!(
                    outcome.code,
                    Some(0),
                    "{state}; {verb}: {hint}\n{outcome:?}"
                );
                followed += 1;
            }
        }
    }
    assert!(followed > 50, "{followed}");
}

#[test]
fn retry_and_release_both_name_the_way_out_of_a_claim_whose_token_is_lost() {
    let queue = Queue::with_tasks(1, "");
    queue.claim("");
    for (line, code) in [("retry 1", "conflict"), ("release 1", "token_required")] {
        assert_says(&queue.refused(line, code), &["`claimq edit 1 --release`"]);
    }
}
