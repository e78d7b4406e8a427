//! Every released format still opens, whole. The files under tests/formats are never edited or regenerated.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Queue, assert_has, postgres};

fn released(name: &str) -> Vec<u8> {
    std::fs::read(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/formats")
            .join(name),
    )
    .unwrap()
}

/// The formats that have the scene of `tests/formats/scene.sh`.
const WITH_A_SCENE: [u32; 2] = [2, 3];

/// A release's record of its scene: its keys, its claim, and its answers before and after the claims were made.
fn recorded(name: &str) -> Value {
    serde_json::from_slice(&released(name)).unwrap()
}

/// Later releases may add fields to an object, at any depth.
fn assert_extends(actual: &Value, expected: &Value, place: &str) {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, expected) in fields {
                assert_extends(&actual[name], expected, &format!("{place}.{name}"));
            }
        }
        (Value::Array(items), Value::Array(expected)) if items.len() == expected.len() => {
            for (index, (item, expected)) in items.iter().zip(expected).enumerate() {
                assert_extends(item, expected, &format!("{place}.{index}"));
            }
        }
        _ => assert_eq!(actual, expected, "{place}"),
    }
}

fn assert_answers(lead: &Queue, answers: &Value) {
    for (line, expected) in answers.as_object().unwrap() {
        let printed = lead.ok(&format!("{line} --json"));
        let values = printed
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        assert_extends(&values.collect(), expected, line);
    }
}

/// The scene's work can be taken up where it was left.
fn assert_goes_on(lead: &Queue) {
    lead.ok("review accept 5");
    lead.ok("answer 6 euros");
    lead.ok("restore 7");
    lead.ok("schedule run weekly");
    lead.ok("check");
}

fn assert_scene_is_live(queue: &Queue, record: &Value) {
    let as_holder_of = |key: &str| queue.with_variable("CLAIMQ_KEY", record[key].as_str().unwrap());
    let (lead, doer) = (as_holder_of("lead"), as_holder_of("doer"));
    assert_answers(&lead, &record["held"]);
    let rival = lead.add("rival --mutex disk");
    assert_eq!(lead.task(rival)["waiting_on"], json!(["mutex"]));
    doer.ok(&format!("done {}", record["claim"].as_str().unwrap()));
    doer.ok(&format!("done {}", rival - 1));
    if record["add_only"] != "" {
        as_holder_of("add_only").add("a build");
        as_holder_of("add_only").refused("list", "forbidden");
    }
    assert_goes_on(&lead);
}

#[test]
fn a_file_opens_with_its_claims_keys_output_and_schedules() {
    for format in WITH_A_SCENE {
        let queue = Queue::missing();
        queue.write("queue.db", released(&format!("{format}/scene.db")));
        assert_scene_is_live(&queue, &recorded(&format!("{format}/scene.json")));
    }
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_schema_opens_with_its_claims_keys_output_and_schedules() {
    for format in WITH_A_SCENE {
        let (server, login) = (postgres::Server::start("fsync = off"), postgres::login());
        let dump = String::from_utf8(released(&format!("{format}/postgres.sql"))).unwrap();
        server.sql(&format!("SET ROLE \"{login}\"; {dump}"));
        let address = format!("postgres://{login}@127.0.0.1:{}/ops", server.port);
        let queue = Queue::missing().with_variable("CLAIMQ_DB", address);
        assert_scene_is_live(&queue, &recorded(&format!("{format}/postgres.json")));
    }
}

#[test]
fn an_export_restores_with_its_output_and_schedules() {
    for format in WITH_A_SCENE {
        let (queue, export) = (Queue::new(), released(&format!("{format}/scene.jsonl")));
        queue.feed("import --restore", export).success();
        let lead = queue.with_variable("CLAIMQ_KEY", queue.ok("account key lead"));
        assert_answers(
            &lead,
            &recorded(&format!("{format}/scene.json"))["exported"],
        );
        assert_goes_on(&lead);
    }
}

/// Later releases may add fields, so only those that format 1 printed are compared.
fn assert_whole(queue: &Queue, except_held: bool) {
    let expected: Value = serde_json::from_slice(&released("1/tasks.json")).unwrap();
    for task in expected
        .as_array()
        .unwrap()
        .iter()
        .filter(|task| !except_held || task["claimed_by"].is_null())
    {
        assert_has(&queue.task(task["id"].as_i64().unwrap()), task.clone());
    }
    assert_eq!(queue.json("schedule list").as_array().unwrap().len(), 2);
    assert_has(
        &queue.json("lane list")[0],
        json!({"name": "l0", "limit": 2}),
    );
    assert_eq!(queue.json("init")["visibility"], "all");
    let lead = queue.with_variable("CLAIMQ_KEY", queue.ok("account key lead"));
    assert_eq!(lead.json("inbox")[0]["kind"], "review_wanted");
    assert_eq!(lead.add("next"), 9);
    queue.ok("check");
}

#[test]
fn a_queue_file_of_format_1_opens_whole() {
    let queue = Queue::missing();
    queue.write("queue.db", released("1/queue.db"));
    let key = String::from_utf8(released("1/doer.key")).unwrap();
    assert_eq!(
        queue.with_variable("CLAIMQ_KEY", key).json("whoami")["account"],
        "doer"
    );
    assert_whole(&queue, false);
}

#[test]
fn an_export_of_format_1_restores_whole() {
    let queue = Queue::new();
    queue
        .feed("import --restore", released("1/export.jsonl"))
        .success();
    assert_whole(&queue, true);
}

#[test]
fn a_new_queue_has_the_schema_that_the_released_one_migrates_to() {
    let old = Queue::missing();
    old.write("queue.db", released("1/queue.db"));
    let schema = |queue: &Queue| -> String {
        queue.ok("check");
        queue
            .sqlite()
            .query_one(
                "SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema",
                [],
                |row| row.get(0),
            )
            .unwrap()
    };
    assert_eq!(schema(&Queue::in_file()), schema(&old));
}

/// It has no claim, so the file and the export hold the same.
#[test]
fn a_queue_file_and_an_export_of_format_2_open_whole() {
    let (file, restored) = (Queue::missing(), Queue::new());
    file.write("queue.db", released("2/queue.db"));
    restored
        .feed("import --restore", released("2/export.jsonl"))
        .success();
    let expected: Value = serde_json::from_slice(&released("2/tasks.json")).unwrap();
    for queue in [file, restored] {
        for task in expected.as_array().unwrap() {
            assert_has(&queue.task(task["id"].as_i64().unwrap()), task.clone());
        }
        assert_eq!(queue.ok("output 1 --attempt 1"), "first\0try");
        assert_has(
            &queue.json("lane list")[0],
            json!({"name": "crawl", "rate": "10/5s"}),
        );
        assert_ne!(queue.run("status --check --lane crawl,etl").code, Some(4));
        assert_eq!(queue.json("schedule run etl").as_array().unwrap().len(), 2);
        queue.ok("check");
    }
}

/// In format 2 a parent held back no child, so it could wait for a task that waits for its child.
#[test]
fn the_plans_of_format_2_get_the_new_rules_and_nothing_in_them_is_stuck() {
    let (file, restored) = (Queue::missing(), Queue::new());
    file.write("queue.db", released("2/plans.db"));
    restored
        .feed("import --restore", released("2/plans.jsonl"))
        .success();
    assert_eq!(restored.status(14), "pending");
    for queue in [file, restored] {
        assert_eq!(queue.ids("--ready"), [1, 5, 12]);
        assert_eq!(queue.task(8)["waiting_on"], json!(["parent"]));
        for id in [1, 3, 2, 5, 6, 4, 12, 11, 10] {
            queue.ok("check");
            queue.ok(&format!("done {}", queue.claim(&id.to_string())));
        }
        let doer = queue.with_variable("CLAIMQ_KEY", queue.ok("account key doer"));
        doer.ok("reassign 9 --note anyone");
        doer.ok(&format!("done {}", doer.claim("9")));
        assert_eq!(queue.status(9), "review");
    }
}
