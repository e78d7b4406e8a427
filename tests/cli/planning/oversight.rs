//! What people and agents see of a plan, and who must look at their work.

use serde_json::{Value, json};

use super::restored;
use crate::mcp::Client;
use crate::support::{Queue, assert_has, assert_says};

fn team() -> (Queue, [Queue; 3]) {
    let queue = Queue::new();
    let members = ["lead", "agent", "helper"].map(|name| queue.member(name));
    (queue, members)
}

fn finish(doer: &Queue, id: i64) -> Value {
    doer.json(&format!("done {}", doer.claim(&id.to_string())))["status"].clone()
}

#[test]
fn no_handoff_takes_the_review_from_a_task_that_was_assigned() {
    let (queue, [lead, agent, helper]) = team();
    for (id, doer) in [(1, &agent), (2, &helper)] {
        lead.add("Crop --assign agent");
        agent.ok(&format!("reassign {id} --note 'anyone'"));
        assert_eq!(finish(doer, id), "review");
    }
    lead.add("Asked --assign agent");
    let claim = agent.claim("");
    agent.ok(&format!(
        "fail {claim} --needs-human --reason 'size?' --to lead"
    ));
    lead.ok("reassign 3 --note square");
    assert_eq!(finish(&restored(&queue).member("other"), 3), "review");
}

#[test]
fn its_author_or_staff_can_take_the_review_away() {
    let (queue, [lead, agent, _]) = team();
    for _ in 0..2 {
        lead.add("Crop --assign agent");
    }
    agent.ok("reassign 1 --note 'anyone'");
    lead.ok("edit 1 --no-review");
    queue.ok("edit 2 --unassign");
    assert_eq!([finish(&agent, 1), finish(&agent, 2)], ["resolved"; 2]);
}

/// The lead's Launch (1) has the agent's Site (2), which has the helper's Copy (3).
fn split() -> (Queue, [Queue; 3]) {
    let (queue, [lead, agent, helper]) = team();
    lead.add("Launch --description 'In French' --payload '{\"secret\":1}'");
    for (holder, id, child) in [(&agent, 1, "Site"), (&helper, 2, "Copy")] {
        let claim = holder.claim(&id.to_string());
        holder.add(&format!(
            "{child} --parent {id} --description 'All of the {child}'"
        ));
        holder.ok(&format!("release {claim}"));
    }
    (queue, [lead, agent, helper])
}

#[test]
fn the_author_of_a_plan_hears_of_its_questions_and_failures_and_answers() {
    let (queue, [lead, _, helper]) = split();
    let claim = helper.claim("3");
    helper.ok(&format!(
        "fail {claim} --needs-human --reason 'which tone?'"
    ));
    assert_eq!(queue.events(3).last().unwrap(), "asked");
    for person in [&lead, &queue] {
        assert_eq!(person.inbox(), ["needs_human 3"]);
        assert_eq!(person.ok("status").matches("which tone?").count(), 1);
    }
    lead.ok("answer 3 warm");
    lead.refused("cancel 3", "forbidden");
    helper.ok(&format!(
        "fail {} --permanent --reason no",
        helper.claim("3")
    ));
    assert_eq!(lead.inbox(), ["failed 3"]);
    assert_eq!(queue.inbox(), [""; 0]);

    helper.ok("edit 3 --stage private");
    lead.refused("show 3", "not_found");
}

#[test]
fn a_question_to_one_person_is_on_their_dashboard_once_and_not_in_the_inbox_of_staff() {
    let (queue, [lead, agent, _]) = team();
    lead.add("Crop");
    let claim = agent.claim("");
    agent.ok(&format!(
        "fail {claim} --needs-human --reason 'which size?' --to lead"
    ));
    assert_eq!(lead.ok("status").matches("Crop").count(), 1);
    assert_eq!(lead.inbox(), ["needs_human 1"]);
    assert_eq!(queue.inbox(), [""; 0]);
}

#[test]
fn an_agent_whose_lease_ran_out_can_save_its_work_until_another_has_the_task() {
    let (queue, [lead, agent, helper]) = team();
    lead.add("Crop");
    let stale = agent.claim("1");
    queue.sql("UPDATE tasks SET lease_expires_at = 1");
    queue.ok("sweep");
    let before = queue.contents();
    let refusal = agent.refused(&format!("done {stale}"), "claim_lost");
    assert_says(&refusal, &["claimq claim 1", "claimq note 1"]);
    assert_eq!(queue.contents(), before);
    agent.ok("note 1 'half of it is in /srv/crops'");
    assert_eq!(agent.task(1)["title"], "Crop");

    let claim = agent.claim("1");
    assert_says(
        &agent.refused(&format!("done {stale}"), "claim_lost"),
        &["new token"],
    );
    agent.ok(&format!("release {claim}"));
    let claim = helper.claim("1");
    agent.refused("show 1", "not_found");
    helper.ok(&format!("release {claim}"));
    helper.ok("show 1");
    queue.ok("edit 1 --assign agent");
    helper.refused("note 1 late", "not_found");
}

#[test]
fn whoever_was_asked_can_still_look_after_answering() {
    let (_queue, [lead, agent, helper]) = team();
    lead.add("Crop");
    let claim = agent.claim("");
    agent.ok(&format!(
        "fail {claim} --needs-human --reason 'which size?' --to helper"
    ));
    helper.ok("answer 1 large");
    helper.ok("note 1 'or medium'");
    agent.ok("show 1");
    agent.claim("1");
    helper.refused("show 1", "not_found");
}

#[test]
fn a_holder_reads_its_ancestors_and_children_and_nothing_else_of_them() {
    let (queue, [_, agent, _]) = split();
    let outsider = queue.member("outsider");
    let claimed = outsider.json("claim 3");
    let outline = |id, title, description| json!({"id": id, "title": title, "status": "new", "result": null, "description": description});
    let ancestors = json!([
        outline(2, "Site", "All of the Site"),
        outline(1, "Launch", "In French")
    ]);
    assert_eq!(claimed["ancestors"], ancestors);
    assert_eq!(outsider.task(3)["ancestors"], ancestors);
    assert_eq!(
        Client::of(&outsider).task("get-task", json!({"id": 3}))["ancestors"],
        ancestors
    );
    assert!(outsider.ok("show 3").contains("In French"));
    outsider.refused("show 1", "not_found");

    agent.ok("edit 2 --stage private");
    assert_has(
        &outsider.task(3)["ancestors"][0],
        json!({"id": 2, "title": null, "description": null}),
    );
    agent.ok("edit 2 --stage active");
    let token = claimed["token"].as_str().unwrap();
    outsider.ok(&format!("done 3 --token {token} --result '\"Bonjour\"'"));
    assert_eq!(outsider.task(3)["ancestors"][1]["description"], Value::Null);

    assert_has(
        &queue.member("next").json("claim 2")["prerequisites"][0],
        json!({"id": 3, "result": "Bonjour", "description": "All of the Copy"}),
    );
}
