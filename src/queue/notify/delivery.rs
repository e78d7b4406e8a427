//! Making a message of the notices that wait for a rule, and recording what became of it.
//!
//! A message goes only to the rule's command, so the Unix user who owns that command may deliver it
//! under any account. Each notice is cut down to what its own recipient may see.

use std::collections::BTreeMap;

use nix::unistd::geteuid;

use super::rules::RuleSummary;
use crate::error::Result;
use crate::model::rule::MOST_IN_A_MESSAGE;
use crate::model::{Account, Context, Letter, Name, NoticeRule, OutputChunk, Task};
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{InboxItem, OutputPart, Queue, Reader};
use crate::time::Timestamp;

/// Only so many notices of a message come with the end of their output, of which so much is read.
const MOST_WITH_OUTPUT: usize = 50;
const OUTPUT_BYTES: usize = 16 << 10;

#[derive(Debug)]
pub struct Message {
    pub rule: NoticeRule,
    /// The notices are in the order in which they came.
    pub items: Vec<MessageItem>,
}

#[derive(Debug)]
pub struct MessageItem {
    pub item: InboxItem,
    /// The task as it is now, unless it is purged or hidden from the notice's recipient.
    pub task: Option<Task>,
    pub output: Vec<OutputChunk>,
    /// The address of the task's page, if `serve` has been given one.
    pub page: Option<String>,
}

impl MessageItem {
    /// The schedule that the notice is about, or that created its task.
    pub fn schedule(&self) -> Option<&Name> {
        let of_task = self.task.as_ref().and_then(|task| task.schedule.as_ref());
        self.item.notice.schedule.as_ref().or(of_task)
    }
}

pub enum Delivery {
    /// The message counts as failed, unless `end_delivery` says otherwise.
    Begun(Box<Message>),
    DueAt(Timestamp),
    /// Nothing waits, or the rule is off, replaced or removed.
    Over,
}

impl Queue {
    /// Starts delivering all that waits for the rules which this process may run, and returns those rules.
    pub fn start_deliveries(&self) -> Result<Vec<RuleSummary>> {
        let mut rules = self.read(|reader| reader.runnable_rules(|_| true))?;
        rules.retain(|summary| summary.due_at(self.now()).is_some());
        for summary in &rules {
            (self.access.start_delivery)(self, &summary.rule);
        }
        Ok(rules)
    }

    /// When the rule that has this private `file` is to send its next message, if it has one.
    pub fn delivery_due_at(&self, file: &str) -> Result<Option<Timestamp>> {
        self.read(|reader| {
            let summary = reader.rule_with(file)?;
            Ok(summary.and_then(|summary| summary.due_at(reader.context.now)))
        })
    }

    /// Begins to deliver the next message of the rule that has this private `file`, if that is due.
    pub fn begin_delivery(&self, file: &str) -> Result<Delivery> {
        let delivery = self.read(|reader| {
            let (now, summary) = (reader.context.now, reader.rule_with(file)?);
            Ok(
                match summary.and_then(|one| Some((one.due_at(now)?, one))) {
                    None => Delivery::Over,
                    Some((due, _)) if due > now => Delivery::DueAt(due),
                    Some((_, summary)) => Delivery::Begun(Box::new(reader.message(summary.rule)?)),
                },
            )
        })?;
        if let Delivery::Begun(message) = &delivery {
            self.update_rule(&message.rule, |reader, rule| {
                rule.pace.begin(reader.context.now);
                Ok(())
            })?;
        }
        Ok(delivery)
    }

    /// `outcome` says how the command failed, if it did.
    pub fn end_delivery(&self, message: &Message, outcome: Result<(), &str>) -> Result<()> {
        self.update_rule(&message.rule, |reader, rule| {
            if let Err(fault) = outcome {
                rule.pace.fail(fault, reader.context.now);
                return Ok(());
            }
            let ids = Vec::from_iter(message.items.iter().map(|one| one.item.notice.id));
            rule.pace.succeed(ids.len(), reader.context.now);
            let told_of = message.rule.left_out.min(rule.left_out).cast_signed();
            reader.store().add_to_left_out(rule.id, -told_of)?;
            reader.store().delete_letters(rule.id, &ids)
        })
    }

    /// Ends the rule's wait for a retry, since its command has just been seen to work.
    pub fn retry_delivery(&self, rule: &NoticeRule) -> Result<()> {
        self.update_rule(rule, |_, rule| {
            rule.pace.retry_now();
            Ok(())
        })
    }

    /// Saves the pace that `change` gives the rule, unless the rule has been replaced or removed.
    fn update_rule(
        &self,
        rule: &NoticeRule,
        change: impl Fn(&Reader, &mut NoticeRule) -> Result<()>,
    ) -> Result<()> {
        self.write_rows(|writer| {
            let reader = writer.flush()?;
            let Some(RuleSummary { mut rule, .. }) = reader.rule_with(&rule.file.name)? else {
                return Ok(());
            };
            change(reader, &mut rule)?;
            reader.store().set_sending_pace(rule.id, &rule.pace)
        })
    }
}

impl Reader<'_> {
    fn runnable_rules(&self, is_wanted: impl Fn(&NoticeRule) -> bool) -> Result<Vec<RuleSummary>> {
        if !self.has_rules {
            return Ok(Vec::new());
        }
        let uid = geteuid().as_raw();
        self.rules(|rule| rule.file.uid == uid && is_wanted(rule))
    }

    fn rule_with(&self, file: &str) -> Result<Option<RuleSummary>> {
        Ok(self.runnable_rules(|rule| rule.file.name == file)?.pop())
    }

    fn message(&self, rule: NoticeRule) -> Result<Message> {
        let mut letters = self.store().letters(rule.id, MOST_IN_A_MESSAGE)?;
        letters.sort_by_key(|Letter { notice, .. }| (notice.at, notice.task, notice.kind));
        let (mut items, mut recipients) = (Vec::new(), BTreeMap::new());
        let (mut with_output, site) = (0, self.store().url()?);
        for set in letters.chunks(TASKS_AT_A_TIME) {
            let ids = set.iter().filter_map(|letter| letter.notice.task);
            self.preload(&Vec::from_iter(ids))?;
            for Letter {
                notice, attempt, ..
            } in set
            {
                if !recipients.contains_key(&notice.to) {
                    recipients.insert(&notice.to, self.context_of(&notice.to)?);
                }
                let item = self.inbox_item(notice.clone(), &recipients[&notice.to])?;
                let id = notice.task.filter(|_| item.title.is_some());
                let mut output = Vec::new();
                if let Some(id) = id
                    && notice.kind.tells_of_a_run()
                    && with_output < MOST_WITH_OUTPUT
                {
                    let bytes = OUTPUT_BYTES;
                    output = self.output(id, *attempt, OutputPart::Last { bytes })?;
                    with_output += 1;
                }
                let task = id.map(|id| self.load(id)).transpose()?;
                let page = site.as_ref().zip(id).map(|(site, id)| site.task_page(id));
                items.push(MessageItem {
                    item,
                    task,
                    output,
                    page,
                });
            }
        }
        Ok(Message { rule, items })
    }

    fn context_of(&self, account: &Account) -> Result<Context> {
        Ok(Context {
            caller: account.clone(),
            role: self.member(account)?.role,
            ..self.context.clone()
        })
    }
}
