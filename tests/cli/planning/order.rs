//! A task waits for what its ancestors wait for.

use serde_json::json;

use super::restored;
use crate::support::{Queue, assert_has, assert_says};

/// Release (2) waits for Build (1), and has the child Stage (3), which has the child Deploy (4).
fn release() -> Queue {
    let queue = Queue::new();
    queue.add("Build");
    queue.add("Release --blocked-by 1");
    queue.add("Stage --parent 2");
    queue.add("Deploy --parent 3 -p high --type deploy");
    queue
}

#[test]
fn a_task_waits_for_the_prerequisites_of_its_ancestors() {
    let queue = release();
    assert_eq!(queue.task(4)["waiting_on"], json!(["parent"]));
    assert!(queue.ok("list").contains("parent #2 waits"));
    assert_eq!(restored(&queue).ids("--ready"), [1]);
    for line in ["claim 4", "done 4"] {
        assert_says(&queue.refused(line, "conflict"), &["part of task 2"]);
    }
    let claim = queue.claim("");
    assert_eq!((claim.id, queue.run("claim").code), (1, Some(3)));
    queue.ok(&format!("done {claim}"));
    assert_eq!(queue.ids("--ready"), [4]);
    queue.ok("reopen 1");
    assert_eq!(queue.ids("--ready"), [1]);
    queue.ok("edit 3 --clear parent");
    assert_eq!(queue.ids("--ready"), [4, 1]);
    queue.ok("check");
}

#[test]
fn one_command_can_finish_a_gate_and_then_what_it_held_back() {
    let queue = release();
    queue.refused("done 4 1", "conflict");
    queue.ok("done 1 4");
    assert_eq!(queue.ids("--ready"), [3]);
}

#[test]
fn the_children_of_a_held_task_wait_only_while_its_prerequisite_is_lost() {
    let queue = Queue::new();
    queue.add("Build");
    queue.add("Release --blocked-by 1");
    for line in [
        "done 1",
        "start 2",
        "add Deploy --parent 2",
        "reopen 1",
        "cancel 1",
    ] {
        queue.ok(line);
    }
    assert_eq!(queue.task(3)["waiting_on"], json!(["parent"]));
    queue.ok("reopen 1");
    queue.ok("done 1");
    assert_eq!(queue.ids("--ready"), [3]);
}

#[test]
fn a_worker_runs_a_plan_in_order() {
    let queue = release();
    queue.ok("work --any --drain -j 4 -- sh -c 'echo $CLAIMQ_ID >> order'");
    assert_eq!(queue.read("order"), "1\n4\n3\n2\n");
}

#[test]
fn a_prerequisite_inside_the_tree_holds_back_no_descendant() {
    let queue = release();
    queue.ok("edit 2 --unblock 1 --block-on 4");
    assert_eq!(restored(&queue).ids("--ready"), [4, 1]);
    queue.add("Notes --parent 2");
    queue.ok("edit 4 --clear parent");
    assert_eq!(queue.task(5)["waiting_on"], json!(["parent"]));
    queue.ok("check");
}

#[test]
fn a_task_waits_for_the_start_time_of_an_ancestor() {
    let queue = release();
    queue.ok("done 1");
    queue.ok("edit 2 --at +1h");
    assert!(queue.ok("list").contains("parent #2 starts"));
    assert_eq!(queue.run("claim").code, Some(3));
    queue.sql(
        "UPDATE tasks SET scheduled_for = scheduled_for - 7200000, late_until = late_until - 7200000, \
         wake_at = wake_at - 7200000",
    );
    assert_eq!(queue.claim("").id, 4);
}

#[test]
fn a_task_behind_a_stopped_ancestor_needs_a_person_and_its_author_is_told_once() {
    for (stop, why, resume) in [
        ("defer 2", "parent #2 deferred", "reopen 2"),
        ("cancel 2", "parent #2 cancelled", "reopen 2"),
        ("trash 2", "parent #2 trashed", "restore 2"),
        ("cancel 5", "parent #2 parked", "reopen 2"),
    ] {
        let queue = release();
        queue.ok("done 1");
        queue.add("Sign");
        queue.ok("edit 2 --block-on 5");
        queue.ok(stop);
        assert!(queue.ok("list").contains(why), "{stop}");
        queue.ok("edit 4 --title Ship");
        queue.ok("sweep");
        let told = queue.inbox().into_iter();
        assert_eq!(
            told.filter(|line| line == "needs_human 4").count(),
            1,
            "{stop}"
        );
        assert!(queue.ok("inbox").contains("part of task 2"), "{stop}");
        let waited = queue.run("wait 4 --timeout 0s");
        assert!(
            waited.stderr.contains("needs a person"),
            "{stop}: {waited:?}"
        );
        let worked = queue.run("work --type deploy --until-done -- true");
        assert_eq!(worked.code, Some(8), "{stop}: {worked:?}");

        queue.ok(resume);
        queue.ok("edit 2 --unblock 5");
        assert!(queue.ids("--ready").contains(&4), "{stop}");
        assert_eq!(queue.inbox(), [""; 0], "{stop}");
        queue.ok("check");
    }
}

#[test]
fn a_wait_sees_a_failure_that_an_ancestor_waits_for() {
    let queue = release();
    queue.ok(&format!("fail {} --permanent --reason no", queue.claim("")));
    let waited = queue.run("wait 4 --timeout 20s");
    assert_eq!(waited.code, Some(8));
    assert!(
        waited.stderr.contains("task 4 waits on task 1"),
        "{waited:?}"
    );
}

#[test]
fn a_held_task_goes_on_whatever_becomes_of_its_ancestors() {
    let queue = release();
    queue.ok("done 1");
    let claim = queue.claim("");
    queue.ok("reopen 1");
    queue.ok("cancel 2");
    queue.ok(&format!("done {claim}"));
    assert_eq!(queue.status(4), "resolved");
}

#[test]
fn a_step_behind_a_stopped_ancestor_holds_back_no_schedule() {
    let queue = Queue::new();
    queue.write("plan.csv", "title,key,parent\nTop,top,\nStep,,top\n");
    queue.ok("schedule add nightly --every 1h --plan plan.csv");
    let slot = || {
        queue.sql("UPDATE schedules SET next_at = next_at - 3600000");
        queue.json("sweep");
        queue.ids("--all").len()
    };
    assert_eq!([slot(), slot()], [2, 2]);
    queue.ok("defer 1");
    assert_eq!(slot(), 4);
}

#[test]
fn no_purge_takes_an_ancestor_of_an_open_task() {
    let queue = release();
    queue.ok("cancel 2 3");
    assert_says(&queue.refused("purge 2 --yes", "conflict"), &["sub-tasks"]);
    queue.ok("purge --older-than 0s --yes");
    assert_eq!(queue.ids("--all --sort id"), [1, 2, 3, 4]);
    queue.ok("cancel 4");
    queue.ok("purge --older-than 0s --yes");
    assert_eq!(queue.ids("--all"), [1]);
}

#[test]
fn a_link_that_makes_tasks_wait_for_each_other_through_a_parent_is_a_cycle() {
    let queue = release();
    queue.add("Announce --blocked-by 4");
    let before = queue.ok("list --all --json");
    for line in [
        "edit 1 --block-on 4",
        "edit 2 --block-on 5",
        "edit 3 --block-on 5",
    ] {
        assert_says(&queue.refused(line, "conflict"), &["cycle"]);
    }
    let refusal = queue.refused("edit 2 --block-on 5", "conflict");
    assert_says(&refusal, &["4 (as part of 2) -> 5"]);
    assert_eq!(queue.ok("list --all --json"), before);
    queue.add("Fetch");
    queue.ok("edit 1 --block-on 6");
    assert_says(&queue.refused("edit 6 --parent 3", "conflict"), &["cycle"]);
    queue.ok("check");
}

#[test]
fn a_restore_parks_a_held_task_that_lost_its_prerequisite_as_a_release_does() {
    let queue = Queue::new();
    queue.add("a");
    queue.add("b --blocked-by 1");
    queue.ok("done 1");
    let claim = queue.claim("2");
    queue.ok("reopen 1");
    queue.ok("cancel 1");
    let copy = queue.exported_copy();
    queue.ok(&format!("release {claim}"));
    for queue in [&queue, &copy] {
        assert_has(&queue.task(2), json!({"status": "pending"}));
        assert_eq!(queue.inbox().last().unwrap(), "prerequisite_dropped 2");
        queue.ok("check");
    }
}

#[test]
fn a_restore_tells_of_a_stopped_task_and_keeps_its_holder_involved_as_a_release_does() {
    let queue = release();
    queue.ok("done 1");
    queue.member("agent").claim("4");
    queue.ok("defer 3");
    let copy = queue.exported_copy();
    assert_eq!(copy.inbox(), ["needs_human 4"]);
    let agent = copy.with_variable("CLAIMQ_KEY", copy.ok("account key agent"));
    agent.ok("note 4 'half done'");
}
