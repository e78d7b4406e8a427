//! Every tool, in the order in which an agent is told of them.

use std::sync::LazyLock;

use super::tool::Effect::{Adds, Overwrites, Reads, Repeatable};
use super::tool::Tool;
use super::{claiming, deciding, editing, reading};

pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    vec![
        Tool::new("create-task", Adds, editing::create).creates_queue(),
        Tool::new("claim-next-task", Adds, claiming::claim),
        Tool::new("get-task", Reads, reading::get),
        Tool::new("get-task-output", Reads, reading::get_output),
        Tool::new("list-tasks", Reads, reading::list),
        Tool::new("renew-claim", Adds, claiming::renew),
        Tool::new("complete-task", Repeatable, claiming::complete),
        Tool::new("fail-task", Adds, claiming::fail),
        Tool::new("reassign-task", Adds, claiming::reassign),
        Tool::new("release-task", Adds, claiming::release),
        Tool::new("add-note", Adds, claiming::add_note).aliases(&[("text", "note")]),
        Tool::new("read-inbox", Adds, reading::read_inbox),
        // An agent has read in `create-task` what these arguments mean.
        Tool::new("update-task", Overwrites, editing::update).without_argument_descriptions(),
        Tool::new("review-task", Adds, deciding::review),
        Tool::new("answer-task", Adds, deciding::answer)
            .aliases(&[("answer", "text"), ("note", "text")]),
        Tool::new("cancel-task", Overwrites, deciding::cancel),
        // `update-task` lists the choices of `clear`.
        Tool::new("edit-task", Overwrites, editing::override_task)
            .without_argument_descriptions()
            .without_choices_of("clear")
            .for_staff(),
    ]
});
