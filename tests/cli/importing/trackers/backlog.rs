//! Backlog.md: a project's folder, and single files of it.

use serde_json::{Value, json};

use super::{assert_mentions, each, import, notes};
use crate::support::{Queue, assert_has, assert_says};

const CONFIG: &str =
    "project_name: \"Corner Shop\"\nstatuses: [\"Inbox\", \"Vetting\", \"Live\"]\n";
const CARDS: &str = "\
---
id: TASK-1
title: 'Checkout: take cards'
status: In Progress
assignee:
  - '@ann'
  - '@bo'
created_date: '2027-01-02 04:30'
due_date: '2031-05-01'
labels: [web, Needs Design]
milestone: m-0
dependencies:
  - TASK-2
priority: high
type: feature
ordinal: 1000
---

## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
The café loses sales without them.
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
- [x] #1 A test card is charged
- [ ] #2 A refusal is explained
<!-- AC:END -->

## Comments

<!-- COMMENTS:BEGIN -->
author: @bo
created: 2027-01-03 10:00
---
Debit cards too?
---
<!-- COMMENTS:END -->
";
const DESCRIPTION: &str = "The café loses sales without them.\n\n## Acceptance Criteria\n\
    - [x] #1 A test card is charged\n- [ ] #2 A refusal is explained";

/// Writes a task whose title is its path, with `more` front matter.
fn task(queue: &Queue, path: &str, status: &str, more: &str) {
    let id = path.rsplit('/').next().unwrap().to_uppercase();
    let text = format!("---\nid: {id}\ntitle: {path}\nstatus: {status}\n{more}\n---\n");
    queue.write(&format!("backlog/{path} - x.md"), text);
}

fn project() -> Queue {
    let queue = Queue::new();
    queue.write("backlog/config.yml", CONFIG);
    queue
}

fn shop() -> Queue {
    let queue = project();
    queue.write("backlog/tasks/task-1 - Cards.md", CARDS);
    task(&queue, "tasks/task-1.1", "Inbox", "parent_task_id: task-1");
    task(
        &queue,
        "completed/task-2",
        "Live",
        "updated_date: 2027-02-03",
    );
    task(&queue, "tasks/task-10", "To Do", "dependencies: [task-1.1]");
    let milestone = "---\nid: m-0\ntitle: Opening day\n---\n";
    queue.write("backlog/milestones/m-0 - opening.md", milestone);
    queue
}

fn keys(queue: &Queue) -> Value {
    let keys = each(queue, "key").to_string();
    serde_json::from_str(&keys.replace("backlog:corner-shop/", "")).unwrap()
}

#[test]
fn a_folder_comes_in_with_its_fields_links_and_criteria() {
    let queue = shop().with_variable("TZ", "Asia/Tokyo");
    queue.member("ann");
    let said = import(&queue, "backlog/");
    assert_mentions(&said, &["Backlog.md tasks (--from backlog)"]);
    assert_has(
        &queue.task(1),
        json!({
            "title": "Checkout: take cards", "description": DESCRIPTION, "status": "new",
            "priority": "high", "type": "feature", "tags": ["needs design", "web"],
            "lane": "corner shop", "assigned_to": "ann", "blocked_by": [2, 3],
            "key": "backlog:corner-shop/task-1", "source_id": "TASK-1",
            "created_at": "2027-01-02T04:30:00.000Z", "due_at": "2031-05-01T14:59:59.999Z",
        }),
    );
    assert_has(
        &queue.task(1)["payload"],
        json!({"assignee": ["@ann", "@bo"], "ordinal": 1000, "milestone_title": "Opening day"}),
    );
    assert_eq!(
        notes(&queue, 1),
        ["Debit cards too?\n(@bo, 2027-01-03 10:00 UTC)"]
    );
    assert_eq!(each(&queue, "parent"), json!([null, 1, null, null]));
    assert_has(
        &queue.task(3),
        json!({"status": "resolved", "finished_at": "2027-02-03T00:00:00.000Z"}),
    );
    assert_eq!(queue.task(4)["blocked_by"], json!([2]));
    assert_eq!(queue.ids("--ready"), [2]);
}

#[test]
fn one_file_is_one_task_and_the_same_as_in_its_folder() {
    let queue = shop();
    import(&queue, "'backlog/completed/task-2 - x.md'");
    import(&queue, "'backlog/tasks/task-1 - Cards.md'");
    assert_has(
        &queue.task(2),
        json!({"description": DESCRIPTION, "blocked_by": [1]}),
    );
    assert_has(
        &queue.json("import backlog --update"),
        json!({"created": 2, "updated": 1, "skipped": 1}),
    );
}

#[test]
fn a_file_gives_the_same_task_however_it_was_saved_or_sent() {
    let windows = format!("\u{feff}{}", CARDS.replace('\n', "\r\n"));
    let wide = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    let read = |content: &[u8], script: &str| {
        let queue = Queue::new();
        queue.write("saved/task-1.md", content);
        queue.sh(script).success();
        let fields = ["title", "description", "key", "payload", "created_at"];
        (fields.map(|field| each(&queue, field)), notes(&queue, 1))
    };
    let clean = read(CARDS.as_bytes(), "claimq import < saved/task-1.md");
    assert_eq!(clean.0[1], json!([DESCRIPTION]));
    for content in [windows.as_bytes(), &wide] {
        for script in ["claimq import saved", "claimq import saved/task-1.md"] {
            assert_eq!(read(content, script), clean, "{script}");
        }
    }
}

#[test]
fn a_folder_outranks_a_status_and_the_board_places_a_teams_own() {
    let queue = project();
    for (path, status) in [
        ("tasks/task-1", "Inbox"),
        ("tasks/task-2", "Vetting"),
        ("tasks/task-3", "live"),
        ("completed/task-4", "Vetting"),
        ("archive/tasks/task-5", "Vetting"),
        ("archive/tasks/task-6", "Done"),
        ("archive/drafts/draft-7", "Draft"),
        ("drafts/draft-8", "To Do"),
    ] {
        task(&queue, path, status, "");
    }
    let said = import(&queue, "backlog");
    assert_mentions(&said, &["1 task had a status", "status:Vetting=new"]);
    let statuses = |second| {
        json!([
            "new",
            second,
            "resolved",
            "resolved",
            "cancelled",
            "resolved",
            "cancelled",
            "new"
        ])
    };
    let found = || Value::from_iter((1..=8).map(|id| queue.status(id)));
    assert_eq!(found(), statuses("pending"));
    assert_eq!(queue.task(8)["stage"], "draft");
    assert_eq!(queue.ids("--ready"), [1]);

    queue.ok("trash 1-8");
    queue.ok("purge 1-8 --yes");
    import(&queue, "backlog --map status:Vetting=new");
    let found = Value::from_iter((9..=16).map(|id| queue.status(id)));
    assert_eq!(found, statuses("new"));
}

#[test]
fn links_find_an_id_in_any_spelling() {
    let queue = Queue::new();
    let config = format!("{CONFIG}task_prefix: \"SHOP\"\n");
    queue.write("backlog/config.yml", config);
    task(&queue, "tasks/shop-004", "To Do", "assignee: @nobody-here");
    task(&queue, "tasks/shop-004.01", "To Do", "");
    task(
        &queue,
        "tasks/shop-004.10",
        "To Do",
        "parent_task_id: task-4",
    );
    task(
        &queue,
        "tasks/shop-005",
        "To Do",
        "dependencies: [4.10, Shop-4.1, shop-9]",
    );
    let said = import(&queue, "backlog");
    assert_mentions(&said, &["Dropped 1 link", "'nobody-here'"]);
    assert_eq!(
        keys(&queue),
        json!(["shop-4", "shop-4.1", "shop-4.10", "shop-5"])
    );
    assert_eq!(each(&queue, "parent"), json!([null, 1, 1, null]));
    assert_eq!(queue.task(4)["blocked_by"], json!([2, 3]));
}

#[test]
fn any_path_into_a_project_gives_its_keys_and_tells_what_was_left_out() {
    let queue = shop();
    queue.write("backlog/tasks/readme.md", "- [ ] not a task\n");
    queue.write("backlog/archive/tasks/README.md", "Nothing yet.\n");
    queue.write("backlog/tasks/._task-1 - Cards.md", [0xff, 0]);
    queue.write("backlog/tasks/jottings.md", "- [ ] not a task\n");
    task(&queue, "decisions/decision-1", "proposed", "");
    assert_mentions(
        &import(&queue, "backlog/tasks"),
        &["folder: 'completed/', 'decisions/', 'milestones/', 'tasks/jottings.md'\n"],
    );
    assert_eq!(keys(&queue), json!(["task-1", "task-1.1", "task-10"]));
    assert_has(&queue.json("import ."), json!({"created": 1, "skipped": 3}));

    let outer = format!("{CONFIG}backlog_directory: \"plans/work\"\n");
    queue.write("backlog.config.yml", outer);
    let script = "rm backlog/config.yml; mkdir plans; mv backlog plans/work";
    queue.sh(script).success();
    for path in [".", "plans/work"] {
        let answer = queue.json(&format!("import {path}"));
        assert_has(&answer, json!({"created": 0, "skipped": 4}));
    }
}

#[test]
fn a_second_import_follows_a_task_that_was_renamed_and_moved() {
    let queue = shop();
    import(&queue, "backlog");
    assert_has(
        &queue.json("import backlog --update"),
        json!({"created": 0, "updated": 0}),
    );
    queue.sh("rm backlog/tasks/*Cards.md").success();
    let renamed = CARDS.replace("take cards", "take coins");
    queue.write("backlog/archive/tasks/task-1 - Coins.md", renamed);
    assert_has(
        &queue.json("import backlog --update"),
        json!({"created": 0, "updated": 1}),
    );
    assert_has(
        &queue.task(1),
        json!({"title": "Checkout: take coins", "status": "cancelled"}),
    );
    assert_eq!(notes(&queue, 1).len(), 1);
}

#[test]
fn an_id_that_was_given_out_again_is_another_task_and_gets_the_links() {
    let queue = project();
    let (old, new) = ("created_date: 2027-01-01", "created_date: 2027-03-01 09:30");
    task(&queue, "archive/tasks/task-1", "To Do", old);
    import(&queue, "backlog");
    task(&queue, "tasks/task-1", "To Do", new);
    task(&queue, "tasks/task-2", "To Do", "dependencies: [task-1]");
    assert_mentions(&import(&queue, "backlog"), &["task-1@2027-03-01T09:30"]);
    assert_eq!(each(&queue, "status"), json!(["cancelled", "new", "new"]));
    assert_eq!(queue.task(3)["blocked_by"], json!([2]));
    assert_has(
        &queue.json("import backlog --update"),
        json!({"created": 0, "updated": 0, "skipped": 3}),
    );

    import(&queue, "backlog --source afresh");
    assert_eq!(queue.task(4)["key"], "afresh:corner-shop/task-1");
    assert_eq!(
        (queue.status(4), queue.status(5)),
        ("new".into(), "cancelled".into())
    );
    assert_eq!(queue.task(6)["blocked_by"], json!([4]));
}

#[test]
fn an_archived_sub_task_stays_with_the_parent_that_had_the_id_then() {
    let queue = project();
    task(
        &queue,
        "archive/tasks/task-5",
        "To Do",
        "created_date: 2027-01-01",
    );
    task(
        &queue,
        "archive/tasks/task-5.1",
        "To Do",
        "created_date: 2027-01-02",
    );
    import(&queue, "backlog");
    let parent = queue.json("show key:backlog:corner-shop/task-5")["id"].take();
    task(&queue, "tasks/task-5", "To Do", "created_date: 2027-03-01");
    import(&queue, "backlog --update");
    assert_eq!(
        queue.json("show key:backlog:corner-shop/task-5.1")["parent"],
        parent
    );
}

#[test]
fn two_projects_with_the_same_ids_stay_apart() {
    let queue = shop();
    import(&queue, "backlog");
    queue.write("backlog/config.yml", "project_name: Bakery\n");
    assert_eq!(queue.json("import backlog --update")["created"], 4);
}

#[test]
fn each_fault_names_its_file_and_nothing_is_imported() {
    let queue = shop();
    task(&queue, "tasks/task-3", "To Do", "labels: a: b");
    task(&queue, "drafts/draft-4", "Draft", "due_date: whenever");
    queue.write("backlog/tasks/task-5.md", "# Only a heading\n");
    queue.write("backlog/tasks/task-6.md", "---\ntitle: a\n---\n");
    assert_says(
        &queue.refused("import backlog", "invalid"),
        &[
            "tasks/task-3 - x.md: line 5: not valid YAML",
            "drafts/draft-4 - x.md: due_at",
            "tasks/task-5.md: there is no front matter",
            "tasks/task-6.md: the front matter has no id",
        ],
    );
    for (content, cause) in [
        (b"---\ntitle: caf\xe9".to_vec(), "--encoding"),
        (vec![b'a'; 5 << 20], "4 MiB"),
    ] {
        queue.write("backlog/tasks/task-6.md", content);
        let refusal = queue.refused("import backlog", "invalid");
        assert_says(&refusal, &["tasks/task-6.md: ", cause]);
    }
    assert_eq!(each(&queue, "title"), json!([]));
}

#[test]
fn a_refusal_by_the_queue_names_the_file_too() {
    let queue = shop();
    let refusal = queue.refused("import backlog --reviewer nobody-here", "invalid");
    assert_says(&refusal, &["completed/task-2 - x.md: reviewer"]);
}

#[test]
fn what_is_no_backlog_is_refused_with_a_way_out() {
    let queue = shop();
    queue.write("notes/plan.md", "- [ ] a\n");
    assert_says(
        &queue.refused("import notes", "invalid"),
        &["no Backlog.md tasks"],
    );
    assert_says(
        &queue.refused("import backlog --from jira", "invalid"),
        &["is a folder"],
    );
    let joined = queue.feed("import --json", CARDS.repeat(2));
    assert_says(&joined.refused("invalid"), &["several task files"]);
}
