//! `top`, the live view.
//!
//! `state` is what is known and what is selected, `keys` changes it and asks for changes to the
//! queue, and `view` draws it on a buffer. None of the three does I/O. This file has the loop that
//! joins them to the queue and to the `terminal`, and `refresh` says when the queue is read.

pub mod json;
mod keys;
mod listing;
mod refresh;
mod state;
mod terminal;
mod view;

use std::time::Duration;

use nix::sys::signal::Signal;
use ratatui::buffer::Buffer;

use self::keys::Effect;
use self::refresh::RefreshTimer;
pub use self::state::ViewedQueue;
use self::state::{Message, QueueChange, State};
use self::terminal::FullScreen;
use crate::error::Result;
use crate::model::{Action, LaneChange, Request, TaskId};
use crate::queue::{Batch, OverviewRequest, Queue};
use crate::time::{Span, Timestamp};

/// No key is heeded while a change waits for the write lock, so it soon gives up.
pub const BUSY_TIMEOUT: Span = Span::SECOND.times(2);

fn first_state(queue: &Queue, subject: ViewedQueue) -> Result<State> {
    let request = OverviewRequest::first(&subject.lanes);
    Ok(State::new(subject, queue.overview(&request)?))
}

/// One screen as plain text, as long as it needs to be.
pub fn once(queue: &Queue, subject: ViewedQueue, width: u16) -> Result<String> {
    Ok(view::as_text(&mut first_state(queue, subject)?, width))
}

/// Runs until the user quits. After a signal to end, it restores the terminal and dies of that signal.
pub fn watch(queue: &Queue, subject: ViewedQueue) -> Result<()> {
    let mut watch = queue.watch(&[])?;
    let mut state = first_state(queue, subject)?;

    let mut refresh = RefreshTimer::new(state.now);
    let mut terminal = FullScreen::open()?;
    let mut is_stale = false;
    loop {
        let now = queue.now();
        state.advance(now);
        if refresh.is_due(now) {
            is_stale |= watch.has_news()?
                || watch.is_cut_off()
                || refresh.may_be_stale(&state.overview, now);
            if !is_stale {
                state.throughput.count_nothing(now);
            }
        }
        match is_stale.then(|| queue.overview(&state.request())) {
            None => {}
            Some(Ok(overview)) => {
                state.show(overview);
                refresh.count_reading(state.now);
                is_stale = false;
            }
            Some(Err(error)) if error.code.is_transient() => {
                let age = now.since(state.overview.context.now).rough();
                state.say(Message::Refused(format!("Last read {age} ago: {error}")));
            }
            Some(Err(error)) => return Err(error),
        }
        let mut buffer = Buffer::empty(terminal.area());
        view::draw(&mut state, &mut buffer);
        terminal.show(buffer)?;

        let Some(key) = terminal.wait(until_next_second(queue.now()))? else {
            continue;
        };
        let request = state.request();
        match keys::press(&mut state, key) {
            Effect::None => is_stale |= state.request() != request,
            Effect::Change(change) => {
                let message = make(queue, &change)?;
                state.say(message);
                is_stale = true;
            }
            Effect::Redraw => terminal.forget_screen(),
            Effect::Suspend => terminal.suspend()?,
            Effect::Interrupt => terminal.die_of(Signal::SIGINT),
            Effect::Quit => return Ok(()),
        }
    }
}

/// A refusal or a busy queue is news for the user, and no reason to end.
fn make(queue: &Queue, change: &QueueChange) -> Result<Message> {
    let act = |ids: &[TaskId], action| {
        let batch = Batch {
            ids,
            request: Request::new(action),
            proofs: Default::default(),
            with_views: false,
        };
        queue.act_on_all(&batch).map(drop)
    };
    let control = |lane, change| queue.control_lane(lane, change).map(drop);
    let outcome = match change {
        QueueChange::Retry(tasks) => act(&tasks.ids, Action::Retry),
        QueueChange::Cancel(tasks) => act(&tasks.ids, Action::Cancel),
        QueueChange::Pause(lane) => control(lane, LaneChange::Pause { length: None }),
        QueueChange::Resume(lane) => control(lane, LaneChange::Resume),
    };
    match outcome {
        Ok(()) => Ok(Message::Done(change.report())),
        Err(error) if error.code.is_refusal() || error.code.is_transient() => {
            Ok(Message::Refused(error.message))
        }
        Err(error) => Err(error),
    }
}

fn until_next_second(now: Timestamp) -> Duration {
    Span::from_millis(1000 - now.millis().rem_euclid(1000)).duration()
}

#[cfg(test)]
mod tests;
