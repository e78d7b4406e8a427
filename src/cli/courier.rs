//! The process that delivers one rule's messages, and leaves when none is left.
//!
//! A rule has one courier at a time, which has the rule's lock as its stdin. Whoever commits a notice
//! then tries that lock, and a courier lets go of it and then looks for a notice. So at least one of
//! the two sees the other, and no notice is stranded.

use std::fs::File;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use super::background;
use super::output::json_line;
use crate::error::{OrCannot, Result};
use crate::json;
use crate::model::{MessageFormat, NoticeRule};
use crate::queue::{Delivery, Message, MessageItem, Queue, RuleSummary};
use crate::render::message::Wording;
use crate::retry;
use crate::secrets::senders::{self, Sender};
use crate::time::{Span, Timestamp};
use crate::worker::{Mailer, SendFailure};

/// A retry that is further off than this is left to whoever comes next.
const LONGEST_STAY: Span = Span::MINUTE.times(5);
/// A courier that waits looks this often whether its rule has changed.
const LOOK_INTERVAL: Span = Span::SECOND;
/// A command that is about to exit waits this long at most for its messages, and looks this often.
const LONGEST_SEE_OFF: Duration = Duration::from_secs(10);
const SEE_OFF_INTERVAL: Duration = Duration::from_millis(20);

/// Starts the rule's courier, unless it has one. The caller's own work is done by now, so a failure is
/// not the caller's: the notices stay in the outbox, where `status --check` finds them.
pub fn start(queue: &Queue, rule: &NoticeRule) {
    let now = queue.now();
    if is_soon(rule.pace.due_at(now, 1, now), now)
        && let Ok(Some(lock)) = senders::try_lock(queue, &rule.file)
    {
        let _ = background::start(queue, |command| {
            command
                .args(["notify", "deliver", &rule.file.name])
                .stdin(lock);
        });
    }
}

fn is_soon(due: Timestamp, now: Timestamp) -> bool {
    due <= now + LONGEST_STAY
}

/// Waits for the messages that are on their way, or due to be tried. A service manager or a container
/// would end their couriers along with this process, so under a timer they would never arrive.
pub fn see_off(queue: &Queue) -> Result<()> {
    let (started, now) = (Instant::now(), queue.now());
    let mut due = queue.start_deliveries()?;
    due.retain(|one| one.rule.pace.is_underway() || one.due_at(now) <= Some(now + LOOK_INTERVAL));
    while !due.is_empty() && started.elapsed() < LONGEST_SEE_OFF {
        std::thread::sleep(SEE_OFF_INTERVAL);
        let waiting = queue.start_deliveries()?;
        due.retain(|before| waiting.iter().any(|now| is_untried(before, now)));
    }
    Ok(())
}

/// Whether a rule that stood as `before` has yet to finish a delivery.
fn is_untried(before: &RuleSummary, now: &RuleSummary) -> bool {
    let (earlier, later) = (&before.rule, &now.rule);
    earlier.id == later.id && earlier.pace.outcomes() == later.pace.outcomes()
}

/// Delivers the messages of the rule that has this private `file`.
pub fn run(queue: &Queue, file: &str) -> Result<()> {
    let (mailer, stdin) = (Mailer::new()?, std::io::stdin());
    let lock = stdin.as_fd().try_clone_to_owned();
    let lock = File::from(lock.or_cannot("take a rule's lock")?);
    // A server that stays away is no reason to stay for ever.
    let patience = || Some(Instant::now() + LONGEST_STAY.duration());
    while lock.try_lock().is_ok() {
        mailer.obey_signals();
        match retry::until(patience(), || queue.begin_delivery(file))? {
            Delivery::Begun(message) => {
                let outcome = deliver(queue, &mailer, &message);
                let outcome = outcome.as_ref().copied().map_err(|failure| &*failure.fault);
                retry::until(patience(), || queue.end_delivery(&message, outcome))?;
            }
            Delivery::DueAt(due) if is_soon(due, queue.now()) => {
                std::thread::sleep(due.since(queue.now()).min(LOOK_INTERVAL).duration());
            }
            Delivery::DueAt(_) | Delivery::Over => {
                lock.unlock().or_cannot("let go of a rule's lock")?;
                let due = retry::until(patience(), || queue.delivery_due_at(file))?;
                if !due.is_some_and(|due| is_soon(due, queue.now())) {
                    break;
                }
            }
        }
    }
    Ok(())
}

fn deliver(queue: &Queue, mailer: &Mailer, message: &Message) -> Result<(), SendFailure> {
    let wording = Wording::of(message, &queue.location().to_string());
    send(queue, mailer, &message.rule, &wording, &message.items)
}

pub fn send_test(queue: &Queue, rule: &NoticeRule) -> Result<Result<(), SendFailure>> {
    let wording = Wording::of_test(rule, &queue.location().to_string());
    Ok(send(queue, &Mailer::new()?, rule, &wording, &[]))
}

fn send(
    queue: &Queue,
    mailer: &Mailer,
    rule: &NoticeRule,
    wording: &Wording,
    items: &[MessageItem],
) -> Result<(), SendFailure> {
    let failure = |fault| SendFailure {
        fault,
        output: String::new(),
    };
    let sender = Sender::load(&rule.file)
        .map_err(|cause| failure(format!("its file cannot be read: {cause}")))?;
    let input = match rule.format {
        MessageFormat::Text => wording.text.clone(),
        MessageFormat::Mail => wording.as_mail(),
        MessageFormat::Json => json_line(&json::message(wording, rule, items))
            .map_err(|error| failure(error.message))?,
    };
    let variables = [
        ("CLAIMQ_SUBJECT", wording.subject.clone().into()),
        ("CLAIMQ_DB", queue.location().without_password()),
    ];
    mailer.send(&sender, variables, &input)
}
