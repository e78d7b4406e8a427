//! Notices that stay true, and notes that reach a holder.

use serde_json::{Value, json};

use crate::mcp::Client;
use crate::support::{Queue, assert_has};

/// Each unread notice, as its task and its kind.
fn inbox(queue: &Queue) -> Vec<String> {
    let told = |notice: &Value| format!("{} {}", notice["task"], notice["kind"].as_str().unwrap());
    queue
        .json("inbox")
        .as_array()
        .unwrap()
        .iter()
        .map(told)
        .collect()
}

fn notes(reply: &Value) -> Vec<&str> {
    let notes = reply["new_notes"]
        .as_array()
        .expect("a reply to the holder");
    notes
        .iter()
        .map(|note| note["note"].as_str().unwrap())
        .collect()
}

#[test]
fn a_notice_is_withdrawn_once_its_cause_is_gone() {
    let queue = Queue::new();
    let (ada, bob) = (queue.member("ada"), queue.member("bob"));
    queue.add("report --assign ada");
    assert_eq!(inbox(&ada), ["1 assigned"]);
    queue.ok("edit 1 --assign bob");
    assert_eq!(
        (inbox(&ada), inbox(&bob)),
        (vec![], vec!["1 assigned".to_owned()])
    );

    bob.ok(&format!("fail {} --reason no --permanent", bob.claim("")));
    assert_eq!(inbox(&queue), ["1 failed"]);
    queue.ok("retry 1");
    assert_eq!(inbox(&queue), [""; 0]);
    assert_eq!(inbox(&bob), ["1 assigned", "1 ready"]);

    bob.ok("done 1");
    assert_eq!(
        (inbox(&bob), inbox(&queue)),
        (vec![], vec!["1 review_wanted".to_owned()])
    );
    queue.ok("review return 1 --note again");
    assert_eq!(
        (inbox(&queue), inbox(&bob)),
        (vec![], vec!["1 sent_back".to_owned()])
    );
    queue.ok("cancel 1");
    assert_eq!(bob.json("status")["needs_you"]["unread"], 0);
}

#[test]
fn an_assignee_is_told_when_the_last_prerequisite_ends_and_no_longer_if_it_comes_back() {
    let queue = Queue::with_tasks(2, "");
    let ada = queue.member("ada");
    queue.add("ship --assign ada --blocked-by 1,2");
    ada.ok("inbox --mark-read");
    queue.ok("done 1");
    assert_eq!(inbox(&ada), [""; 0]);
    queue.ok("done 2");
    assert_eq!(inbox(&ada), ["3 ready"]);
    queue.ok("reopen 2");
    assert_eq!(inbox(&ada), [""; 0]);
    queue.ok("edit 3 --unblock 2");
    assert_eq!(inbox(&ada), ["3 ready"]);
    queue.ok("edit 3 --block-on 2");
    queue.ok("cancel 2");
    assert_eq!(inbox(&ada), [""; 0]);
}

#[test]
fn an_assignee_is_told_by_the_sweep_after_the_start_time() {
    let queue = Queue::new();
    let ada = queue.member("ada");
    queue.add("later --assign ada --at +1h");
    queue.sql("UPDATE tasks SET scheduled_for = 1, wake_at = 1");
    queue.ok("sweep");
    assert_eq!(inbox(&ada), ["1 assigned", "1 ready"]);
    ada.claim("1");
    assert_eq!(inbox(&ada), ["1 assigned"]);
}

#[test]
fn a_proposal_tells_staff_and_is_not_counted_as_new_work() {
    let queue = Queue::new();
    let ada = queue.member("ada");
    ada.add("idea --stage proposed");
    assert_eq!(
        (inbox(&ada), inbox(&queue)),
        (vec![], vec!["1 proposed".to_owned()])
    );
    let counts = || {
        ["/counts/new", "/proposed"]
            .map(|path| queue.json("status").pointer(path).cloned().unwrap())
    };
    assert_eq!(counts(), [0, 1]);
    assert!(queue.ok("status").contains("1 proposal"));
    queue.ok("edit 1 --stage active");
    assert_eq!(counts(), [1, 0]);
    assert_eq!(inbox(&queue), [""; 0]);
}

#[test]
fn a_holder_gets_each_note_of_others_once_in_its_next_reply() {
    let queue = Queue::with_tasks(1, "");
    let agent = queue.member("agent");
    let claim = agent.claim("");
    queue.ok("note 1 use the staging host");
    agent.ok("note 1 my own, with no token");
    queue.ok("edit 1 --priority high --note hurry");
    assert_eq!(inbox(&agent), ["1 note"]);
    agent.ok(&format!("exec {claim} -- true"));

    let reply = agent.json(&format!("renew {claim}"));
    assert_eq!(notes(&reply), ["use the staging host", "hurry"]);
    assert_has(
        &reply["new_notes"][0],
        json!({"actor": queue.json("whoami")["account"]}),
    );
    assert_eq!(
        notes(&agent.json(&format!("note {claim} -- halfway"))),
        [""; 0]
    );

    queue.ok("note 1 and sign it");
    let outcome = agent.run(&format!("done {claim}"));
    assert!(outcome.stderr.contains(": and sign it"), "{outcome:?}");
    assert_eq!(inbox(&agent), [""; 0]);
}

#[test]
fn a_person_steers_an_agent_that_has_their_own_account() {
    let queue = Queue::with_tasks(1, "");
    let mut agent = Client::of(&queue);
    let claim = agent.claim(json!({})).unwrap();
    queue.ok("note 1 stop at the draft");
    assert_eq!(
        notes(&agent.task("renew-claim", claim.clone())),
        ["stop at the draft"]
    );
    for _ in 0..3 {
        queue.feed("note 1 -", "é".repeat(30_000)).success();
    }
    let reply = agent.call("renew-claim", claim);
    assert!(agent.last_bytes < 20_000 && !notes(&reply["task"]).is_empty());
    assert!(
        reply["cut"]["new_notes"]
            .as_str()
            .unwrap()
            .contains("field log")
    );
}

#[test]
fn a_limit_gives_the_latest_and_only_those_are_marked_read() {
    let queue = Queue::new();
    let ada = queue.member("ada");
    for _ in 0..23 {
        queue.add("chore --assign ada");
    }
    let screen = ada
        .terminal(100, "NO_COLOR=1 claimq inbox")
        .exp_eof()
        .unwrap();
    assert!(
        screen.starts_with("#4 ") && screen.contains("and 3 earlier"),
        "{screen}"
    );
    assert_eq!(ada.ok("inbox").lines().count(), 23);

    assert_eq!(ada.json("inbox --limit 19 --mark-read")[0]["task"], 5);
    let mut agent = Client::of(&ada);
    let page = agent.call("read-inbox", json!({"limit": 2, "mark_read": true}));
    assert_has(
        &page["notices"][0],
        json!({"task": 3, "kind": "assigned", "title": "chore"}),
    );
    assert_eq!(page["more"], true);
    assert_eq!(agent.call("read-inbox", json!({}))["more"], false);
    assert_eq!(inbox(&ada), ["1 assigned", "2 assigned"]);
}
