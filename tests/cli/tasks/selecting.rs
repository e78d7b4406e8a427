//! Naming tasks by ranges and keys, and lanes and types by lists.

use serde_json::json;

use crate::support::{Queue, assert_says};

#[test]
fn ranges_and_lists_work_wherever_several_ids_are_taken() {
    let queue = Queue::with_tasks(9, "");
    assert_eq!(queue.json("defer 1-1").as_array().unwrap().len(), 1);
    queue.ok("cancel 2-3,5");
    queue.feed("done -", "6-7, 8\n").success();
    assert_eq!(queue.ids(""), [4, 9]);
    queue.ok("wait 6-8");

    let last = queue.add("last --blocked-by 6-8,4");
    queue.ok(&format!("edit {last} --unblock 6-7 --block-on 9,1"));
    assert_eq!(queue.task(last)["blocked_by"], json!([1, 4, 8, 9]));
}

#[test]
fn a_range_changes_all_of_its_tasks_or_none() {
    let queue = Queue::with_tasks(3, "");
    let before = queue.contents();
    assert_says(&queue.refused("cancel 1-4", "not_found"), &["task 4"]);
    assert_says(&queue.refused("cancel 3-1", "invalid"), &["1-3"]);
    assert_says(
        &queue.refused("cancel 1-99999999999", "invalid"),
        &["more than 1000000"],
    );
    assert_says(&queue.refused("show 1-3", "invalid"), &["one task"]);
    assert_eq!(queue.contents(), before);
}

#[test]
fn a_key_works_wherever_an_id_does_but_in_a_note() {
    let queue = Queue::new();
    queue.add("first --key PROJ-1");
    queue.add("second --key 'a b,c'");
    queue.add("third --blocked-by key:PROJ-1 --blocked-by 'key:a b,c'");
    assert_eq!(queue.task(3)["blocked_by"], json!([1, 2]));
    assert_eq!(queue.ok("show 'key:a b,c' --field id"), "2");
    assert_eq!(queue.log("key:PROJ-1").len(), 1);
    queue.ok("edit 3 --unblock key:PROJ-1,2");
    assert_eq!(queue.task(3)["blocked_by"], json!([]));

    let token = queue.claim("key:PROJ-1").token;
    queue.ok(&format!("renew key:PROJ-1 --token {token}"));
    queue.ok(&format!("exec key:PROJ-1 --token {token} -- true"));
    let worker = queue
        .with_variable("CLAIMQ_ID", 1)
        .with_variable("CLAIMQ_TOKEN", token);
    worker.ok("note 'key:a b,c' is next");
    assert_eq!(queue.log("1 --event note")[0]["note"], "key:a b,c is next");
    assert_eq!(worker.json("done key:PROJ-1")["status"], "resolved");
    queue.ok("wait key:PROJ-1");
    queue.feed("cancel -", "3 key:a b,c\r\n").success();
    assert_eq!(queue.ids("--status cancelled"), [2, 3]);
}

#[test]
fn the_key_of_a_hidden_task_is_as_unknown_as_any_other() {
    let queue = Queue::new();
    let member = queue.member("bob");
    let unknown = member.refused("show key:secret", "not_found");
    queue.add("x --key secret");
    assert_eq!(member.refused("show key:secret", "not_found"), unknown);
}

#[test]
fn lanes_and_types_split_on_commas_and_a_name_with_a_comma_still_matches() {
    let queue = Queue::new();
    for flags in [
        "--lane a --type x",
        "--lane b --type y",
        "--lane c --type z",
        "--lane 'd, e' --type 'v,w'",
    ] {
        queue.add(&format!("task {flags}"));
    }
    assert_eq!(queue.ids("--lane a,B"), [1, 2]);
    assert_eq!(queue.ids("--type 'x, z' --type v,w"), [1, 3, 4]);
    let long: String = (0..100).map(|number| format!("lane{number},")).collect();
    assert_eq!(queue.ids(&format!("--lane {long}c")), [3]);
    assert_eq!(queue.claim(&format!("--lane {long}c")).id, 3);
    assert_eq!(queue.claim("--lane 'd, e'").id, 4);
    assert_eq!(queue.run("wait --lane a,b --timeout 0").code, Some(3));
    queue.ok("work --lane a,b --drain -- true");
    assert_eq!(queue.ids("--status resolved"), [1, 2]);
    queue.ok("wait --lane a,b");
    assert_eq!(queue.run("wait --lane 'd, e' --timeout 0").code, Some(3));
    queue.refused("lane pause a,b", "invalid");
    assert_eq!(queue.run("lane pause 'd, e'").stderr, "");
}

#[test]
fn retry_takes_the_failed_tasks_of_a_lane_that_the_caller_may_retry() {
    let queue = Queue::new();
    let ada = queue.member("ada");
    queue.add("staff --lane a --assign ada");
    ada.add("own --lane a");
    queue.add("elsewhere --lane b");
    queue.add("without a lane");
    queue.add("fine --lane a");
    queue.ok("edit 1-4 --status failed");

    assert_eq!(ada.json("retry --lane a")[0]["id"], 2);
    assert_eq!(ada.json("retry --lane a"), json!([]));
    queue.refused("retry --lane a,c", "not_found");
    queue.refused("retry 3 --lane a", "invalid");
    assert_eq!(queue.ids("--status failed"), [1, 3, 4]);
    queue.ok("retry --lane 'a,(none)'");
    assert_eq!(queue.ids("--status failed"), [3]);
}
