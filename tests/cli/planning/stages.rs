//! A child takes its parent's stage, and follows when that changes.

use crate::support::Queue;

fn stages(queue: &Queue) -> String {
    let stage = |id| queue.ok(&format!("show {id} --field stage"));
    let ids = 1..=queue.ids("--all").len();
    Vec::from_iter(ids.map(stage)).join(" ")
}

#[test]
fn the_child_of_a_private_task_is_private_unless_a_stage_is_given() {
    let queue = Queue::new();
    let agent = queue.member("agent");
    queue.add("Salaries --stage private");
    queue.add("Read --parent 1");
    assert_eq!(agent.run("claim").code, Some(3));
    agent.refused("show 2", "not_found");
    queue.add("Print --parent 1 --stage active");
    assert_eq!(agent.claim("").id, 3);
}

#[test]
fn a_change_of_stage_carries_down_to_the_authors_tasks_that_had_the_same_stage() {
    let queue = Queue::new();
    let author = queue.member("author");
    author.add("Plan --stage draft");
    author.add("Same --parent 1");
    author.add("Other --parent 1 --stage private");
    queue.add("Theirs --parent 1");
    author.add("Below --parent 3 --stage draft");
    author.ok("edit 1 --stage active");
    assert_eq!(stages(&queue), "active active private draft active");
    assert_eq!(queue.log("2").last().unwrap()["event"], "updated");
    queue.ok("trash 1");
    assert_eq!(queue.task(2)["stage"], "active");
    queue.ok("check");
}
