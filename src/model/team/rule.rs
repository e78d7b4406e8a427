//! Rules that send notices out of the queue: which notices a rule takes, and when it sends them.

use serde::{Deserialize, Serialize};

use crate::keyword::keywords;
use crate::model::{
    Account, Host, Member, Name, Notice, NoticeKind, Role, RuleId, SavedEnvironment, is_among_lanes,
};
use crate::time::{Span, Timestamp};

/// A message has at most this many notices, so that a webhook accepts it.
pub const MOST_IN_A_MESSAGE: u32 = 1000;
/// A rule that cannot deliver only counts the notices past this many, so that they do not pile up.
pub const MOST_WAITING: u32 = 10_000;

/// A notice waits this long for others that have the same cause.
const GATHERING: Span = Span::from_millis(250);
/// Each notice adds this much to the rest after its message, up to the longest.
const REST_PER_NOTICE: Span = Span::SECOND;
const LONGEST_REST: Span = Span::SECOND.times(20);
/// A notice goes on adding to later rests for this many times as long.
const MEMORY: i64 = 10;
const FIRST_RETRY: Span = Span::SECOND.times(2);
const LAST_RETRY: Span = Span::MINUTE.times(15);

keywords!(
    /// What a rule's command reads on stdin.
    MessageFormat as "format" {
        Text = "text",
        Json = "json",
        Mail = "mail",
    }
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NoticeRule {
    pub id: RuleId,
    pub creator: Account,
    /// No two rules of one creator have the same name.
    pub name: Name,
    pub scope: NoticeScope,
    pub format: MessageFormat,
    /// The private file that has the rule's command, and the host on which that was written.
    pub file: SavedEnvironment,
    pub host: Host,
    pub pace: SendingPace,
    /// How many notices found no room in the outbox since the last message.
    pub left_out: u64,
}

/// The notices that a rule takes. An empty list means any.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NoticeScope {
    /// The account whose notices these are, or `None` for every account.
    pub to: Option<Account>,
    pub kinds: Vec<NoticeKind>,
    pub lanes: Vec<Name>,
    /// A task must have all of these.
    pub tags: Vec<Name>,
}

/// A copy of a notice that waits in the outbox for one rule. Reading or withdrawing the notice leaves it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    /// The notice has an id of its own here, which is random.
    pub notice: Notice,
    pub rule: RuleId,
    /// The task's latest attempt at the time, since it may be retried before the delivery.
    pub attempt: u32,
}

/// Why a rule neither takes notices nor sends any.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WhyOff {
    FileIsGone,
    CreatorIsDisabled,
    CreatorIsNoLongerStaff,
    RecipientIsDisabled,
}

impl NoticeScope {
    /// The task is left to the caller, who may have to load it.
    pub fn takes(&self, notice: &Notice) -> bool {
        self.to.as_ref().is_none_or(|to| *to == notice.to)
            && (self.kinds.is_empty() || self.kinds.contains(&notice.kind))
    }

    pub fn covers(&self, lane: Option<&Name>, tags: &[Name]) -> bool {
        is_among_lanes(&self.lanes, lane) && self.tags.iter().all(|tag| tags.contains(tag))
    }

    pub fn needs_staff(&self, creator: &Account) -> bool {
        self.to.as_ref() != Some(creator)
    }

    /// Why the accounts of a rule keep it from sending, if they do.
    pub fn why_off(&self, creator: &Member, recipient: Option<&Member>) -> Option<WhyOff> {
        if creator.disabled {
            Some(WhyOff::CreatorIsDisabled)
        } else if creator.role != Role::Staff && self.needs_staff(&creator.name) {
            Some(WhyOff::CreatorIsNoLongerStaff)
        } else {
            (recipient.filter(|recipient| recipient.disabled)).map(|_| WhyOff::RecipientIsDisabled)
        }
    }
}

/// When a rule may send its next message. A lone notice goes at once, and a flood in a few messages.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SendingPace {
    /// When the latest delivery ended, or began if it has not ended.
    tried_at: Option<Timestamp>,
    pub sent_at: Option<Timestamp>,
    failed_at: Option<Timestamp>,
    /// The rest that the recent notices call for.
    rest: Option<Span>,
    /// How many deliveries have begun since the last that succeeded.
    pub tries: u32,
    /// How the latest delivery failed. It never quotes the command or its output, which may hold a secret.
    pub fault: Option<String>,
}

impl SendingPace {
    /// When to send the `count` notices that wait, the `oldest` of which came at that time. No time
    /// counts from later than `now`, so a clock that was set back holds up no message for long.
    pub fn due_at(&self, oldest: Timestamp, count: u32, now: Timestamp) -> Timestamp {
        let pause = match self.tries {
            // A full message gains nothing by waiting.
            0 if count >= MOST_IN_A_MESSAGE => return now,
            0 => self.rest,
            tries => Some(FIRST_RETRY.times(1 << (tries - 1).min(16)).min(LAST_RETRY)),
        };
        let after = |time: Timestamp, span: Span| if time > now { now } else { time + span };
        let rested = self.tried_at.zip(pause).map(|(at, pause)| after(at, pause));
        after(oldest, GATHERING).max(rested.unwrap_or(oldest.min(now)))
    }

    /// A delivery counts as failed until it has succeeded, so one that crashes is not repeated at once.
    pub fn begin(&mut self, now: Timestamp) {
        (self.tried_at, self.tries) = (Some(now), self.tries.saturating_add(1));
    }

    pub fn succeed(&mut self, notices: usize, now: Timestamp) {
        let forgotten = self.sent_at.map_or(0, |at| now.since(at).millis() / MEMORY);
        let remembered = (self.rest.map_or(0, Span::millis) - forgotten).max(0);
        let rest = Span::from_millis(remembered + REST_PER_NOTICE.millis() * notices as i64);
        *self = Self {
            tried_at: Some(now),
            sent_at: Some(now),
            rest: Some(rest.min(LONGEST_REST)),
            ..Self::default()
        };
    }

    pub fn fail(&mut self, fault: &str, now: Timestamp) {
        (self.fault, self.failed_at) = (Some(fault.to_owned()), Some(now));
        self.tried_at = Some(now);
    }

    pub fn is_underway(&self) -> bool {
        self.tried_at > self.sent_at.max(self.failed_at)
    }

    /// A value that differs after each delivery that has ended.
    pub fn outcomes(&self) -> impl PartialEq {
        (self.sent_at, self.failed_at)
    }

    /// Ends the wait for a retry, once the command is known to work.
    pub fn retry_now(&mut self) {
        (self.tried_at, self.tries, self.fault) = (None, 0, None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The times of the messages for notices that come at `times`, all in milliseconds.
    fn messages(times: impl IntoIterator<Item = i64>) -> Vec<i64> {
        let mut coming = times.into_iter().map(Timestamp::from_millis).peekable();
        let (mut pace, mut sent) = (SendingPace::default(), Vec::new());
        while let Some(&oldest) = coming.peek() {
            let now = pace.due_at(oldest, 1, oldest.max(pace.sent_at.unwrap_or(oldest)));
            let count = std::iter::from_fn(|| coming.next_if(|time| *time <= now)).count();
            pace.begin(now);
            pace.succeed(count, now);
            sent.push(now.millis());
        }
        sent
    }

    #[test]
    fn a_thousand_notices_in_a_minute_make_a_handful_of_messages() {
        for spacing in [1, 5, 20, 60] {
            let sent = messages((0..1000).map(|place| place * spacing));
            assert!(sent.len() <= 6, "{spacing}: {sent:?}");
        }
    }

    #[test]
    fn notices_that_come_now_and_then_are_not_held_back() {
        let times = (0..100).map(|place| place * 10_000);
        let expected = Vec::from_iter(times.clone().map(|time| time + 250));
        assert_eq!(messages(times), expected);
    }

    #[test]
    fn retries_slow_down_to_four_an_hour() {
        let (mut pace, now) = (SendingPace::default(), Timestamp::from_millis(1 << 40));
        let waits = Vec::from_iter((0..100).map(|_| {
            pace.begin(now);
            pace.due_at(now, MOST_WAITING, now).since(now).millis() / 1000
        }));
        assert_eq!(waits[..4], [2, 4, 8, 16]);
        assert_eq!(waits[99], 900);
    }

    #[test]
    fn a_clock_that_was_set_back_holds_up_no_message() {
        let (mut pace, now) = (SendingPace::default(), Timestamp::from_millis(1 << 40));
        pace.begin(now + Span::DAY);
        assert_eq!(pace.due_at(now + Span::DAY, 1, now), now);
    }
}
