//! Every tool, in the order in which an agent is told of them.

use std::sync::LazyLock;

use super::tool::Effect::{Adds, Overwrites, Reads, Repeatable};
use super::tool::Tool;
use super::{acting, editing, reading};

pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    vec![
        Tool::new("prime", Reads, reading::prime),
        Tool::new("create-task", Adds, editing::create).creates_queue(),
        Tool::new("claim-next-task", Adds, acting::claim),
        Tool::new("get-task", Reads, reading::get),
        Tool::new("get-task-output", Reads, reading::get_output),
        Tool::new("list-tasks", Reads, reading::list),
        Tool::new("renew-claim", Adds, acting::renew).expects("token"),
        Tool::new("complete-task", Repeatable, acting::complete),
        Tool::new("fail-task", Adds, acting::fail).unlisted("reason_type"),
        Tool::new("reassign-task", Adds, acting::reassign),
        Tool::new("release-task", Adds, acting::release).expects("token"),
        Tool::new("add-note", Adds, acting::add_note).aliases(&[("text", "note")]),
        Tool::new("read-inbox", Adds, reading::read_inbox),
        Tool::new("report", Reads, reading::report),
        Tool::new("update-task", Overwrites, editing::update)
            .terse_but_for("clear")
            .unlisted("description_format"),
        Tool::new("review-task", Adds, acting::review),
        Tool::new("answer-task", Adds, acting::answer)
            .aliases(&[("answer", "text"), ("note", "text")]),
        Tool::new("cancel-task", Overwrites, acting::cancel),
        Tool::new("undo-task", Overwrites, acting::undo),
        Tool::new("edit-task", Overwrites, editing::override_task)
            .terse_but_for("status")
            .unlisted("description_format")
            .for_staff(),
    ]
});
