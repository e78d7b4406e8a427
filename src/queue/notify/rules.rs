//! Adding and removing rules, and how each stands.

use std::io::ErrorKind;
use std::path::Path;

use nix::unistd::geteuid;

use crate::error::{Error, Result};
use crate::model::{
    Account, MessageFormat, Name, NoticeRule, NoticeScope, RuleId, SavedEnvironment, SendingPace,
    WhyOff,
};
use crate::queue::{Queue, Reader};
use crate::time::{Span, Timestamp};

#[derive(Clone, Debug)]
pub struct NewRule {
    pub name: Name,
    pub scope: NoticeScope,
    pub format: MessageFormat,
}

#[derive(Clone, Debug)]
pub struct RuleSummary {
    pub rule: NoticeRule,
    /// How many notices wait in the outbox, and when the oldest of them came.
    pub waiting: u32,
    pub waiting_since: Option<Timestamp>,
    pub off: Option<WhyOff>,
    /// Whether this process owns the rule's file, and so may run its command.
    pub is_runnable: bool,
}

pub enum RuleTrouble<'a> {
    Off(WhyOff),
    Failing { fault: &'a str },
    Late { since: Timestamp },
}

impl RuleSummary {
    /// When this process is to send the rule's next message, or `None` if it has none to send.
    pub fn due_at(&self, now: Timestamp) -> Option<Timestamp> {
        let oldest = (self.waiting_since).filter(|_| self.is_runnable && self.off.is_none())?;
        Some(self.rule.pace.due_at(oldest, self.waiting, now))
    }

    /// A folder that is missing may only be unmounted, or hidden from this process. So the notices are kept.
    pub fn takes_notices(&self) -> bool {
        match self.off {
            Some(WhyOff::FileIsGone) => !Path::new(&self.rule.file.folder).exists(),
            off => off.is_none(),
        }
    }

    pub fn trouble(&self, max_age: Span, now: Timestamp) -> Option<RuleTrouble<'_>> {
        let fault = self.rule.pace.fault.as_deref();
        let late = (self.waiting_since).filter(|since| now.since(*since) > max_age);
        (self.off.map(RuleTrouble::Off))
            .or(fault.map(|fault| RuleTrouble::Failing { fault }))
            .or(late.map(|since| RuleTrouble::Late { since }))
    }
}

impl Queue {
    /// A member sees only their own rules.
    pub fn notice_rules(&self) -> Result<Vec<RuleSummary>> {
        self.read(|reader| reader.controlled_rules())
    }

    /// The rule of this name that the caller made, or else that `creator` made.
    pub fn notice_rule(&self, name: &Name, creator: Option<&Account>) -> Result<RuleSummary> {
        self.read(|reader| reader.named_rule(name, creator))
    }

    /// Replaces the caller's rule of the same name, and says whether it did. The notices that wait for
    /// that rule go to the new command, unless that is for another account.
    pub fn add_notice_rule(
        &self,
        new: &NewRule,
        file: &SavedEnvironment,
    ) -> Result<(RuleSummary, bool)> {
        let permit = self.permit(|reader| reader.permitted_scope(&new.scope).and(Ok(())))?;
        self.write_alone(permit, |writer| {
            let (reader, caller) = (writer.flush()?, &writer.context.caller);
            let mut rule = NoticeRule {
                id: RuleId(fastrand::i64(1..1 << 52)),
                creator: caller.clone(),
                name: new.name.clone(),
                scope: reader.permitted_scope(&new.scope)?,
                format: new.format,
                file: file.clone(),
                host: writer.context.host.clone(),
                pace: SendingPace::default(),
                left_out: 0,
            };
            let old = reader.find_rule(&new.name, caller)?.map(|old| old.rule);
            match &old {
                Some(old) if old.scope.to == rule.scope.to => {
                    (rule.id, rule.left_out) = (old.id, old.left_out);
                }
                Some(old) => reader.store().delete_notice_rule(old.id)?,
                None => {}
            }
            reader.store().save_notice_rule(&rule)?;
            Ok((reader.named_rule(&new.name, None)?, old.is_some()))
        })
    }

    pub fn remove_notice_rule(
        &self,
        name: &Name,
        creator: Option<&Account>,
    ) -> Result<RuleSummary> {
        let permit = self.permit(|reader| reader.named_rule(name, creator).and(Ok(())))?;
        self.write_alone(permit, |writer| {
            let reader = writer.flush()?;
            let summary = reader.named_rule(name, creator)?;
            reader.store().delete_notice_rule(summary.rule.id)?;
            Ok(summary)
        })
    }
}

impl Reader<'_> {
    /// The rules that pass `is_wanted`, whoever made them.
    pub(super) fn rules(
        &self,
        is_wanted: impl Fn(&NoticeRule) -> bool,
    ) -> Result<Vec<RuleSummary>> {
        let rows = self.store().notice_rules()?.into_iter();
        let summarise = |(rule, waiting, waiting_since): (NoticeRule, _, _)| {
            let recipient = (rule.scope.to.as_ref()).filter(|to| **to != rule.creator);
            let recipient = recipient.map(|to| self.member(to)).transpose()?;
            let creator = self.member(&rule.creator)?;
            let file = rule.file.path().metadata().map_err(|cause| cause.kind());
            // Hosts may share a home, but only the rule's own host can tell that the file is gone.
            let is_gone =
                matches!(file, Err(ErrorKind::NotFound)) && rule.host == self.context.host;
            Ok(RuleSummary {
                off: (rule.scope.why_off(&creator, recipient.as_ref()))
                    .or(is_gone.then_some(WhyOff::FileIsGone)),
                is_runnable: file.is_ok() && rule.file.uid == geteuid().as_raw(),
                rule,
                waiting,
                waiting_since,
            })
        };
        rows.filter(|(rule, ..)| is_wanted(rule))
            .map(summarise)
            .collect()
    }

    pub fn controlled_rules(&self) -> Result<Vec<RuleSummary>> {
        if !self.has_rules {
            return Ok(Vec::new());
        }
        self.rules(|rule| self.context.is_staff_or(&rule.creator))
    }

    fn find_rule(&self, name: &Name, creator: &Account) -> Result<Option<RuleSummary>> {
        let is_named = |rule: &NoticeRule| rule.name == *name && rule.creator == *creator;
        Ok(self.rules(is_named)?.pop())
    }

    fn named_rule(&self, name: &Name, creator: Option<&Account>) -> Result<RuleSummary> {
        let creator = self.account(creator.unwrap_or(&self.context.caller))?;
        if creator != self.context.caller {
            self.context
                .require_staff("remove another account's rule")?;
        }
        self.find_rule(name, &creator)?.ok_or_else(|| {
            Error::not_found(format!("{creator} has no rule named {name}"))
                .hint("`claimq notify list` shows the rules")
        })
    }

    /// The scope with its account looked up. It refuses a member who asks for others' notices.
    fn permitted_scope(&self, scope: &NoticeScope) -> Result<NoticeScope> {
        let scope = NoticeScope {
            to: self.account_if_any(scope.to.as_ref())?,
            ..scope.clone()
        };
        if scope.needs_staff(&self.context.caller) {
            self.context.require_staff("send other accounts' notices")?;
        }
        Ok(scope)
    }
}
