//! Which commands lock the whole queue. None can while another session has the lock shared, as a
//! worker does during its turn.

use std::time::Duration;

use nix::sys::signal::Signal;

use super::{fill, new_queue, relayed};
use crate::support::{postgres, wait_until};

/// Long enough for any wait but the one for the whole queue.
const BRIEFLY: &str = "--busy-timeout 1s";

fn in_a_turn(schema: &str) -> postgres::Session {
    postgres::shared().hold(&postgres::queue_lock(
        "pg_advisory_xact_lock_shared",
        schema,
    ))
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn reading_the_inbox_a_plain_edit_and_a_workers_exit_leave_the_queue_to_others() {
    let (queue, schema) = new_queue();
    let ann = queue.member("ann");
    queue.add("first --assign ann");
    fill(&queue, 2, "--lane a");
    let _turn = in_a_turn(&schema);

    assert_eq!(
        ann.json(&format!("inbox --mark-read {BRIEFLY}"))[0]["task"],
        1
    );
    assert_eq!(ann.json("inbox"), serde_json::json!([]));
    queue.ok(&format!(
        "edit 1-2 --title new --set size=2 --priority high --mutex m {BRIEFLY}"
    ));
    assert_eq!(queue.task(2)["title"], "new");
    queue.ok(&format!("work --lane a --drain {BRIEFLY} -- true"));
    assert_eq!(queue.json("workers"), serde_json::json!([]));

    for change in ["--lane b", "--block-on 2", "--parent 2"] {
        queue.refused(&format!("edit 1 {change} {BRIEFLY}"), "busy");
    }
    queue.ok("check");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_caller_who_is_refused_never_asks_for_the_whole_queue() {
    let (queue, schema) = new_queue();
    let (ann, bob) = (queue.member("ann"), queue.member("bob"));
    queue.add("hidden");
    queue.ok("schedule add nightly --every 1d tick");
    queue.ok("account revoke bob");
    ann.write("rows", "a task\n");
    let _turn = in_a_turn(&schema);

    for (caller, line, code) in [
        (&bob, "import rows --format lines", "forbidden"),
        (&ann, "lane pause a", "forbidden"),
        (&ann, "account add eve", "forbidden"),
        (&ann, "purge --trash --yes", "forbidden"),
        (&ann, "schedule pause nightly", "forbidden"),
        (&ann, "edit 1 --lane b", "not_found"),
        (&ann, "cancel 1 --tree", "not_found"),
        (&ann, "add part --parent 1 --blocked-by 1", "not_found"),
    ] {
        caller.refused(&format!("{line} {BRIEFLY}"), code);
    }
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn colliding_at_a_hidden_task_is_no_way_to_the_whole_queue() {
    let (queue, schema) = new_queue();
    let ann = queue.member("ann");
    queue.add("hidden");
    let _turn = in_a_turn(&schema);
    let _row = postgres::shared().hold(&format!("SELECT FROM {schema}.tasks FOR UPDATE"));
    ann.refused("edit 1 --title mine --busy-timeout 30s", "not_found");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_claim_judges_a_task_that_changed_after_its_search_as_the_task_is_now() {
    for change in [
        "reassign 1 --lane paused --note moved",
        "edit 1 --type other",
    ] {
        let (direct, schema) = new_queue();
        direct.add("task --lane open --type mine");
        direct.ok("lane pause paused");
        let (queue, relay) = relayed(&direct, postgres::shared(), &schema);
        relay.rules().delay = Duration::from_millis(300);
        let claimer = queue.spawn("claim --type mine");
        let has_searched = format!(
            "SELECT count(*) FROM pg_stat_activity JOIN pg_locks USING (pid) \
             WHERE objid = '{schema}'::regnamespace AND query LIKE 'SELECT place, ready.%'"
        );
        wait_until("it has searched", || {
            postgres::shared().sql(&has_searched) == "1"
        });
        claimer.signal(Signal::SIGSTOP);
        direct.ok(change);
        relay.rules().delay = Duration::ZERO;
        claimer.signal(Signal::SIGCONT);
        assert_eq!(claimer.finish().code, Some(3), "{change}");
    }
}
