//! The fields and words that plain rows have in common with trackers.

use serde_json::json;

use super::{assert_mentions, each, imported};
use crate::support::{Queue, assert_has, assert_says};

#[test]
fn plain_rows_give_tags_a_parent_a_mutex_and_a_reviewer_and_keep_them_in_the_payload() {
    let queue = Queue::new();
    queue.member("mia");
    let rows = "title,key,Tags,parent,mutex,reviewer\na,,\"x, y\",top,gpu,mia\nb,top,,,,\n";
    assert_eq!(queue.feed("import", rows).stderr, "");
    assert_has(
        &queue.task(1),
        json!({
            "tags": ["x", "y"], "parent": 2, "mutex": "gpu", "reviewer": "mia",
            "payload": {"Tags": "x, y", "parent": "top", "mutex": "gpu", "reviewer": "mia"},
        }),
    );
    for (field, value) in [
        ("reviewer", json!("no-one")),
        ("tags", json!({"a": 1})),
        ("mutex", json!([1])),
    ] {
        let row = json!({"title": "c", field: value}).to_string();
        let refusal = queue.feed("import --json", row.clone()).refused("invalid");
        assert_says(&refusal, &[&format!("--map {field}=")]);
        queue.feed(&format!("import --map {field}="), row).success();
    }
}

#[test]
fn an_update_of_plain_rows_changes_only_the_tags_and_reviewers_that_they_fill() {
    let queue = Queue::new();
    queue.member("mia");
    queue.ok("add a --key a --tag old");
    queue.ok("add b --key b --tag old");
    queue
        .feed(
            "import --update",
            "title,key,tags,reviewer\na,a,new,mia\nb,b,,\n",
        )
        .success();
    assert_eq!(each(&queue, "tags"), json!([["new"], ["old"]]));
    assert_eq!(each(&queue, "reviewer"), json!(["mia", null]));
}

#[test]
fn a_parent_that_is_no_key_is_refused_with_both_readings() {
    let queue = Queue::with_tasks(1, "");
    for row in [
        "title,parent\na,1\n",
        r#"{"title":"a","parent":1}"#,
        "title,parent\na,Ann\n",
    ] {
        let refusal = queue.feed("import --json", row).refused("invalid");
        assert_says(&refusal, &["--map parent=parent", "--map parent= "]);
    }
    queue
        .feed("import --map parent=parent", "title,parent\na,1\n")
        .success();
    queue
        .feed("import --map parent=", "title,parent\nb,1\n")
        .success();
    assert_eq!(each(&queue, "parent"), json!([null, 1, null]));
    assert_eq!(queue.task(3)["payload"], json!({"parent": "1"}));
    let circle = "title,key,parent\na,a,b\nb,b,a\n";
    assert_says(
        &queue.feed("import --json", circle).refused("conflict"),
        &["cycle"],
    );
}

#[test]
fn imported_children_inherit_as_added_ones_do_in_any_order() {
    let rows = "title,key,parent,lane,priority,stage\nleaf,,middle,,,\nown,,top,b,low,active\n\
        middle,middle,top,,,\ntop,top,,a,high,private\n";
    let (queue, _) = imported("rows.csv", rows, "");
    queue.feed("import", "title,parent\nlate,top\n").success();
    assert_eq!(each(&queue, "lane"), json!(["a", "b", "a", "a", "a"]));
    assert_eq!(
        each(&queue, "priority"),
        json!(["high", "low", "high", "high", "high"])
    );
    assert_eq!(
        each(&queue, "stage"),
        json!(["private", "active", "private", "private", "private"])
    );
}

#[test]
fn plain_rows_know_the_usual_words() {
    let rows = "Title,Status,Priority\na,Todo,Medium\nb,Backlog,Critical\nc,Done,No priority\n\
        d,On Hold,Lowest\ne,Won't do,\nf,closed,\n";
    let (queue, _) = imported("rows.csv", rows, "");
    assert_eq!(
        each(&queue, "status"),
        json!(["new", "new", "resolved", "deferred", "cancelled", "closed"])
    );
    assert_eq!(
        each(&queue, "priority"),
        json!(["normal", "urgent", "normal", "low", "normal", "normal"])
    );
}

#[test]
fn a_plain_import_keeps_its_payload_and_honours_what_is_finished() {
    let rows = "title,labels,command,Done,status\na,x,rm,TRUE,\nb,,,FALSE,\nc,,,,cancelled\n";
    let (queue, said) = imported("rows.csv", rows, "");
    assert_has(
        &queue.task(1),
        json!({"tags": [], "payload": {"labels": "x", "command": "rm", "Done": "TRUE"}}),
    );
    assert_eq!(
        each(&queue, "status"),
        json!(["resolved", "new", "cancelled"])
    );
    assert_mentions(&said, &["--map tags=labels"]);
    let (queue, _) = imported("rows.csv", "title,completed\na,1\nb,7\n", "");
    assert_eq!(each(&queue, "status"), json!(["new", "new"]));
}
