//! The JSON of the rules for notices, and of the messages that they send.

use serde_json::{Value, json};

use super::reports::notice;
use crate::model::NoticeRule;
use crate::queue::{MessageItem, RuleSummary};
use crate::render::message::{Wording, last_lines, note_of};
use crate::render::rules::why_off;
use crate::selection::as_listed;

/// A rule's command is left out, because it is a secret.
pub fn rule(summary: &RuleSummary) -> Value {
    let rule = &summary.rule;
    json!({
        "name": rule.name,
        "author": rule.creator,
        "for": rule.scope.to,
        "on": rule.scope.kinds,
        "lanes": as_listed(&rule.scope.lanes),
        "tags": rule.scope.tags,
        "format": rule.format,
        "host": rule.host,
        "uid": rule.file.uid,
        "off": summary.off.map(why_off),
        "fault": rule.pace.fault,
        "waiting": summary.waiting,
        "waiting_since": summary.waiting_since,
        "sent_at": rule.pace.sent_at,
    })
}

pub fn message(wording: &Wording, rule: &NoticeRule, items: &[MessageItem]) -> Value {
    json!({
        "text": wording.text,
        "notices": Vec::from_iter(items.iter().map(delivered_notice)),
        "subject": wording.subject,
        "rule": rule.name,
        "left_out": if items.is_empty() { 0 } else { rule.left_out },
    })
}

fn delivered_notice(item: &MessageItem) -> Value {
    let (mut json, task) = (notice(&item.item), item.task.as_ref());
    json["note"] = note_of(item).into();
    json["schedule"] = json!(item.schedule());
    json["to"] = json!(item.item.notice.to);
    json["lane"] = json!(task.map(|task| &task.lane));
    json["status"] = json!(task.map(|task| task.status));
    json["output"] = last_lines(item).into();
    json["url"] = json!(item.page);
    json
}
