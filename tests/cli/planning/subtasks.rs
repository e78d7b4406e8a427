//! Parents and children.

use serde_json::{Value, json};

use super::restored;
use crate::mcp::Client;
use crate::support::{Queue, assert_has, assert_says};

fn progress(queue: &Queue, id: i64) -> Value {
    queue.task(id)["progress"].clone()
}

#[test]
fn a_child_inherits_from_its_parent_and_holds_it_back_until_it_is_over() {
    let queue = Queue::new();
    let agent = queue.member("agent");
    queue.add("Launch --lane web -p high --key launch");
    let claim = agent.claim("");
    assert_has(
        &agent.json("add Copy --parent key:launch"),
        json!({"parent": 1, "lane": "web", "priority": "high"}),
    );
    assert_has(
        &agent.json("add Art --parent 1 --lane art -p normal"),
        json!({"lane": "art", "priority": "normal"}),
    );
    assert_says(
        &agent.refused(&format!("done {claim}"), "conflict"),
        &["2 of 2", "release 1"],
    );
    assert_has(
        &agent.json(&format!("release {claim}")),
        json!({"blocked_by": [2, 3], "waiting_on": ["prerequisites"], "retry_count": 0}),
    );
    assert_has(&queue.task(1), json!({"children": [2, 3], "parent": null}));
    queue.refused("done 1", "conflict");

    agent.ok("done 2");
    let list = queue.ok("list");
    assert!(
        list.contains("1/2") && list.contains("waits for #3"),
        "{list}"
    );
    agent.ok("cancel 3");
    assert_has(
        &queue.task(1),
        json!({"status": "new", "waiting_on": [], "progress": {"finished": 2, "total": 2}}),
    );
    agent.ok("reopen 2");
    agent.ok("trash 3");
    assert_eq!(progress(&queue, 1), json!({"finished": 0, "total": 1}));
    queue.ok("done 2 1");
    queue.ok("check");
}

#[test]
fn the_author_the_holder_and_staff_add_children_and_the_author_sees_them() {
    let queue = Queue::new();
    let [author, agent, other] = ["author", "agent", "other"].map(|name| queue.member(name));
    author.add("Launch --assign agent");
    other.refused("add x --parent 1", "not_found");
    other.refused("add x --parent 99", "not_found");
    agent.refused("add x --parent 1", "forbidden");
    agent.claim("");
    for adder in [&author, &agent, &queue] {
        adder.add("Part --parent 1");
    }
    agent.add("Aside --parent 1 --stage private");
    assert_eq!(author.ids(""), [1, 2, 3, 4]);
    assert_eq!(other.ids(""), [0; 0]);
    agent.ok("edit 3 --clear parent");
    author.refused("show 3", "not_found");
}

#[test]
fn a_task_that_is_over_or_in_review_or_too_deep_takes_no_child() {
    let queue = Queue::with_tasks(4, "--review");
    for line in ["done 1", "cancel 2", "trash 3"] {
        queue.ok(line);
    }
    for (parent, way_out) in [(1, "review return"), (2, "reopen"), (3, "restore")] {
        assert_says(
            &queue.refused(&format!("add x --parent {parent}"), "conflict"),
            &[way_out],
        );
    }
    let deepest = (0..20).fold(4, |parent, _| queue.add(&format!("x --parent {parent}")));
    assert_says(
        &queue.refused(&format!("add x --parent {deepest}"), "conflict"),
        &["20 levels"],
    );
    assert_eq!(queue.status(deepest), "new");
}

#[test]
fn edit_moves_a_task_between_parents_but_closes_no_cycle() {
    let queue = Queue::with_tasks(4, "");
    queue.ok("edit 1 --block-on 3,4");
    queue.ok("edit 3 --parent 1");
    assert_has(
        &queue.task(1),
        json!({"blocked_by": [3, 4], "children": [3]}),
    );
    assert_says(
        &queue.refused("edit 1 --unblock 3", "conflict"),
        &["--clear parent"],
    );
    assert_eq!(
        queue.json("edit 1 --clear blocked_by")["blocked_by"],
        json!([3])
    );

    queue.ok("edit 2 --block-on 1");
    let before = queue.contents();
    for line in [
        "edit 1 --parent 1",
        "edit 1 --parent 3",
        "edit 2 --parent 3",
        "edit 3 --block-on 1",
        "add x --parent 3 --blocked-by 2",
    ] {
        assert_says(&queue.refused(line, "conflict"), &["cycle"]);
    }
    assert_eq!(queue.contents(), before);

    queue.ok("edit 3 --parent 4");
    assert_eq!(
        queue.log("3")[2]["changes"],
        json!({"parent": {"from": 1, "to": 4}})
    );
    assert_has(&queue.task(1), json!({"blocked_by": [], "progress": null}));
    assert_eq!(queue.ids("--ready"), [1, 3]);
    queue.ok("check");
}

#[test]
fn cancel_with_tree_takes_every_unfinished_descendant_whoever_wrote_it() {
    let queue = Queue::new();
    let (author, agent) = (queue.member("author"), queue.member("agent"));
    author.add("Launch");
    agent.claim("1");
    agent.add("Copy --parent 1");
    agent.add("Headline --parent 2");
    agent.add("Body --parent 2 --blocked-by 3");
    agent.add("Art --parent 1");
    agent.ok("done 5");
    agent.add("Outside --blocked-by 4");
    let running = agent.claim("3");

    agent.refused("cancel 1 --tree", "forbidden");
    author.ok("cancel 1");
    assert_eq!(queue.status(2), "new");
    assert_eq!(
        author.json("cancel 1 --tree --note off")["status"],
        "cancelled"
    );
    assert_eq!(queue.ids("--status cancelled"), [1, 2, 3, 4]);
    assert_eq!([queue.status(5), queue.status(6)], ["resolved", "pending"]);
    assert_eq!(queue.events(4), ["created", "cancelled"]);
    assert_has(
        &queue.log("4")[1],
        json!({"actor": "author", "note": "off", "with_task": 1}),
    );
    agent.refused(&format!("done {running}"), "claim_lost");
    queue.ok("check");
}

#[test]
fn show_with_tree_draws_the_whole_plan_from_any_part_of_it() {
    let queue = Queue::new();
    for line in [
        "Launch",
        "Copy --parent 1",
        "Headline --parent 2",
        "Art --parent 1 --blocked-by 3",
    ] {
        queue.add(line);
    }
    queue.ok("done 3");
    let plan = "\
#1 new Launch  0/2
├─ #2 new Copy  1/1
│  └─ #3 resolved Headline
└─ #4 new Art";
    assert_eq!(queue.ok("show 1 --tree"), plan);
    assert!(
        queue
            .ok("show 3 --tree")
            .starts_with(&format!("{plan}\n\n#3 holds back\n└─ #4 new Art"))
    );
    assert_eq!(
        queue.json("show 4 --tree")["plan"]["children"][0]["children"][0]["id"],
        3
    );
}

#[test]
fn a_plan_survives_a_restore_and_a_purge() {
    let queue = Queue::with_tasks(1200, "");
    let author = queue.member("author");
    let parent = author.add("Launch");
    queue.ok(&format!("edit 1-1200 --parent {parent}"));
    queue.ok("done 1-200");
    assert_eq!(
        progress(&restored(&queue), parent),
        json!({"finished": 200, "total": 1200})
    );

    queue.ok("purge --older-than 0s --yes");
    assert_eq!(
        progress(&queue, parent),
        json!({"finished": 0, "total": 1000})
    );
    queue.ok(&format!("trash {parent}"));
    queue.ok("purge --trash --yes");
    assert_eq!(queue.task(1200)["parent"], parent);
    queue.ok("done 201-1200");
    queue.ok("purge --trash --yes");
    assert_eq!(queue.task(1200)["parent"], Value::Null);
    assert_eq!(author.ids("--all"), [0; 0]);
    assert_eq!(queue.ok("list --all --count"), "1000");
    queue.ok("check");
}

#[test]
fn an_agent_splits_a_task_and_drops_the_plan() {
    let queue = Queue::new();
    let mut client = Client::of(&queue.member("agent"));
    client.task("create-task", json!({"title": "Launch", "lane": "web"}));
    let child = client.task("create-task", json!({"title": "Copy", "parent": 1}));
    assert_has(&child, json!({"parent": 1, "lane": "web"}));
    client.task("create-task", json!({"title": "Art"}));
    client.task("update-task", json!({"id": 3, "parent": "1"}));
    let page = client.call("list-tasks", json!({}));
    assert_has(
        &page["tasks"][0],
        json!({"progress": "0/2", "waits_for": [2, 3]}),
    );
    let refusal = client.refused("complete-task", json!({"id": 1}), "conflict");
    assert_says(&refusal, &["sub-tasks", "get-task"]);

    assert_eq!(
        client.task("cancel-task", json!({"id": 3}))["status"],
        "cancelled"
    );
    let reply = client.call("cancel-task", json!({"id": 1, "tree": true}));
    assert_eq!(reply["cancelled_descendants"], 1);
    assert_eq!(queue.ids(""), [0; 0]);
}
