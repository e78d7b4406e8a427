//! Tags, sub-tasks, questions, reviewers, and results that flow from task to task.

mod order;
mod oversight;
mod questions;
mod results;
mod splitting;
mod stages;
mod subtasks;
mod tags;

use crate::support::Queue;

/// The queue's export, restored into another. Its keys work there too.
fn restored(queue: &Queue) -> Queue {
    let copy = Queue::missing();
    copy.feed("import --restore", queue.ok("export") + "\n")
        .success();
    copy.ok("check");
    assert_eq!(copy.json("list --all"), queue.json("list --all"));
    copy
}
