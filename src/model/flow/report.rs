//! A look back over a period: what was finished, what failed, and what waits for whom.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::keyword::keywords;
use crate::model::{Account, Attempt, Name, Outcome, Stage, Status, Task, TaskId, Title};
use crate::time::{Span, Timestamp};

/// The serialised form is the public JSON.
#[derive(Serialize)]
pub struct Report {
    pub since: Timestamp,
    pub until: Timestamp,
    /// The counts and the summaries cover every task, even if a list is cut short.
    pub counts: Counts,
    /// The latest come first.
    pub finished: Vec<Ended>,
    pub finished_by: Vec<Doer>,
    pub failed: Vec<Ended>,
    /// The longest waits come first.
    pub waiting: Vec<Wait>,
    pub waiting_for: Vec<Awaited>,
    pub lanes: Vec<LaneTimes>,
}

#[derive(Default, Serialize)]
pub struct Counts {
    pub finished: usize,
    pub failed: usize,
    pub cancelled: usize,
    pub waiting: usize,
}

/// A task that was finished, or that failed for good.
#[derive(Serialize)]
pub struct Ended {
    pub id: TaskId,
    pub title: Title,
    pub lane: Option<Name>,
    pub status: Status,
    pub by: Option<Account>,
    pub at: Timestamp,
    pub attempts: usize,
    /// The time from when the task could start until its end, but for its attempts.
    pub waited_ms: i64,
    /// The time of all its attempts. A task that was never claimed has none.
    pub worked_ms: Option<i64>,
    pub error: Option<String>,
}

keywords!(
    /// What a task waits for somebody to do.
    Need as "need" {
        Work = "work",
        Review = "review",
        Answer = "answer",
        Decision = "decision",
        Retry = "retry",
        Approval = "approval",
    }
);

#[derive(Serialize)]
pub struct Wait {
    pub id: TaskId,
    pub title: Title,
    pub lane: Option<Name>,
    pub needs: Need,
    /// With no account, it waits for any of the staff.
    pub account: Option<Account>,
    pub since: Timestamp,
    pub waited_ms: i64,
}

#[derive(Serialize)]
pub struct Doer {
    pub account: Option<Account>,
    pub count: usize,
}

#[derive(Serialize)]
pub struct Awaited {
    pub account: Option<Account>,
    pub count: usize,
    pub longest_ms: i64,
}

/// The times are those of the lane's finished and failed tasks.
#[derive(Serialize)]
pub struct LaneTimes {
    pub lane: Option<Name>,
    pub finished: usize,
    pub failed: usize,
    pub median_waited_ms: Option<i64>,
    pub median_worked_ms: Option<i64>,
    pub waited_ms: i64,
    pub worked_ms: i64,
}

#[derive(Default)]
struct LaneTally {
    failed: usize,
    waited: Vec<i64>,
    worked: Vec<i64>,
}

/// Takes tasks one at a time, and keeps no more of them than the report will list.
pub struct ReportBuilder {
    report: Report,
    most: usize,
    doers: BTreeMap<Option<Account>, usize>,
    awaited: BTreeMap<Option<Account>, (usize, i64)>,
    lanes: BTreeMap<Option<Name>, LaneTally>,
}

impl ReportBuilder {
    pub const USUAL_PERIOD: Span = Span::DAY.times(7);

    /// Each list has at most `most` tasks.
    pub fn new(since: Timestamp, until: Timestamp, most: usize) -> Self {
        let report = Report {
            since,
            until,
            counts: Counts::default(),
            finished: Vec::new(),
            finished_by: Vec::new(),
            failed: Vec::new(),
            waiting: Vec::new(),
            waiting_for: Vec::new(),
            lanes: Vec::new(),
        };
        Self {
            report,
            most,
            doers: BTreeMap::new(),
            awaited: BTreeMap::new(),
            lanes: BTreeMap::new(),
        }
    }

    /// `moved_at` is when the task last got its status, its stage or its assignee.
    pub fn add(&mut self, task: &Task, earlier_attempts: &[Attempt], moved_at: Timestamp) {
        let failure = (task.last_attempt.as_ref())
            .filter(|last| matches!(last.outcome, Some(Outcome::Failed | Outcome::LeaseExpired)));
        let (moved_at, ended_at) = match task.status {
            Status::Failed => {
                let at = failure.and_then(|last| last.ended_at).unwrap_or(moved_at);
                (at, Some(at))
            }
            _ => (moved_at, task.finished_at),
        };
        if let Some(at) = ended_at.filter(|at| *at >= self.report.since) {
            match task.status {
                Status::Cancelled => self.report.counts.cancelled += 1,
                _ => self.add_ended(Ended::of(task, earlier_attempts, at)),
            }
        }
        if let Some(wait) = Wait::of(task, moved_at, self.report.until) {
            let (count, longest) = self.awaited.entry(wait.account.clone()).or_default();
            (*count, *longest) = (*count + 1, wait.waited_ms.max(*longest));
            self.report.counts.waiting += 1;
            self.report.waiting.push(wait);
        }
        let Report {
            finished,
            failed,
            waiting,
            ..
        } = &self.report;
        if finished.len().max(failed.len()).max(waiting.len()) / 2 > self.most {
            self.cut_lists();
        }
    }

    fn add_ended(&mut self, ended: Ended) {
        let lane = self.lanes.entry(ended.lane.clone()).or_default();
        lane.waited.push(ended.waited_ms);
        lane.worked.extend(ended.worked_ms);
        if ended.status == Status::Failed {
            lane.failed += 1;
            self.report.counts.failed += 1;
            self.report.failed.push(ended);
        } else {
            *self.doers.entry(ended.by.clone()).or_default() += 1;
            self.report.counts.finished += 1;
            self.report.finished.push(ended);
        }
    }

    fn cut_lists(&mut self) {
        for list in [&mut self.report.finished, &mut self.report.failed] {
            list.sort_unstable_by_key(|task| Reverse((task.at, task.id)));
            list.truncate(self.most);
        }
        self.report
            .waiting
            .sort_unstable_by_key(|wait| (wait.since, wait.id));
        self.report.waiting.truncate(self.most);
    }

    pub fn finish(mut self) -> Report {
        self.cut_lists();
        let mut report = self.report;
        for (account, count) in self.doers {
            report.finished_by.push(Doer { account, count });
        }
        report.finished_by.sort_by_key(|doer| Reverse(doer.count));
        for (account, (count, longest_ms)) in self.awaited {
            report.waiting_for.push(Awaited {
                account,
                count,
                longest_ms,
            });
        }
        report
            .waiting_for
            .sort_by_key(|awaited| Reverse(awaited.longest_ms));
        for (lane, mut tally) in self.lanes {
            report.lanes.push(LaneTimes {
                lane,
                finished: tally.waited.len() - tally.failed,
                failed: tally.failed,
                median_waited_ms: median(&mut tally.waited),
                median_worked_ms: median(&mut tally.worked),
                waited_ms: total(tally.waited),
                worked_ms: total(tally.worked),
            });
        }
        report
    }
}

impl Ended {
    fn of(task: &Task, earlier_attempts: &[Attempt], at: Timestamp) -> Self {
        let attempts = Vec::from_iter(earlier_attempts.iter().chain(&task.last_attempt));
        let worked = total(
            attempts
                .iter()
                .filter_map(|one| Some(one.duration()?.millis())),
        );
        let first_start = attempts.first().map_or(at, |first| first.started_at);
        let start_time = task.scheduled_for.max(task.ancestry.starts_at());
        let start = start_time.filter(|time| (task.created_at..=first_start).contains(time));
        let last_holder = attempts.last().map(|last| &last.account);
        let is_failed = task.status == Status::Failed;
        Self {
            id: task.id,
            title: task.title.clone(),
            lane: task.lane.clone(),
            status: task.status,
            by: (task
                .completed_by
                .as_ref()
                .or(last_holder.filter(|_| is_failed)))
            .cloned(),
            at,
            attempts: attempts.len(),
            waited_ms: (at.since(start.unwrap_or(task.created_at)).millis())
                .saturating_sub(worked)
                .max(0),
            worked_ms: last_holder.and(Some(worked)),
            error: task.last_error.clone().filter(|_| is_failed),
        }
    }
}

impl Wait {
    /// A task that waits only for a time, for other tasks or for anyone who will claim it waits for nobody.
    fn of(task: &Task, moved_at: Timestamp, now: Timestamp) -> Option<Self> {
        let (assignee, author) = (task.assigned_to.as_ref(), &task.author);
        let is_free = !task.waits_for_others() && task.delayed_until(now).is_none();
        let (needs, account, since) = match (task.shown_stage(), task.status) {
            (Stage::Proposed, Status::New | Status::Pending) => (Need::Approval, None, moved_at),
            (Stage::Active, Status::Review) => (
                Need::Review,
                Some(task.reviewed_by()),
                task.finished_at.unwrap_or(moved_at),
            ),
            (Stage::Active, Status::Pending) => match &task.question {
                Some(question) => {
                    let mut authors = [author].into_iter().chain(&task.ancestry.top_author);
                    let other = authors.find(|author| **author != question.asked_by);
                    (Need::Answer, assignee.or(other), question.at)
                }
                None => (
                    Need::Decision,
                    assignee.filter(|_| !task.stranded).or(Some(author)),
                    moved_at,
                ),
            },
            (Stage::Active, Status::Failed) => (Need::Retry, Some(author), moved_at),
            (Stage::Active, Status::New) if is_free => (
                Need::Work,
                Some(assignee?),
                task.not_before().unwrap_or(moved_at).max(moved_at),
            ),
            _ => return None,
        };
        Some(Self {
            id: task.id,
            title: task.title.clone(),
            lane: task.lane.clone(),
            needs,
            account: account.cloned(),
            since,
            waited_ms: now.since(since).millis(),
        })
    }
}

fn total(values: impl IntoIterator<Item = i64>) -> i64 {
    values.into_iter().fold(0, i64::saturating_add)
}

fn median(values: &mut [i64]) -> Option<i64> {
    values.sort_unstable();
    let lower = values.get(values.len().checked_sub(1)? / 2)?;
    Some(lower.midpoint(*values.get(values.len() / 2)?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::task_in;

    const HOUR: i64 = Span::HOUR.millis();

    fn hour(number: u32) -> Timestamp {
        task_in(Status::New, "").created_at + Span::HOUR.times(number)
    }

    fn attempt(from: u32, to: u32) -> Attempt {
        Attempt {
            number: 1,
            account: Account::trusted("ada"),
            host: None,
            pid: None,
            started_at: hour(from),
            ended_at: Some(hour(to)),
            outcome: Some(Outcome::Failed),
            exit_code: None,
            signal: None,
        }
    }

    fn finished(id: i64, from: u32, to: u32) -> Task {
        Task {
            id: TaskId(id),
            finished_at: Some(hour(to)),
            last_attempt: Some(attempt(from, to)),
            ..task_in(Status::Resolved, "")
        }
    }

    #[test]
    fn work_is_every_attempt_and_waiting_is_the_rest_from_the_start_time() {
        let mut task = finished(1, 8, 10);
        let times = |task: &Task| {
            let ended = Ended::of(task, &[attempt(3, 4)], hour(10));
            (ended.attempts, ended.worked_ms, ended.waited_ms)
        };
        assert_eq!(times(&task), (2, Some(3 * HOUR), 7 * HOUR));
        task.scheduled_for = Some(hour(2));
        assert_eq!(times(&task), (2, Some(3 * HOUR), 5 * HOUR));
        task.last_attempt = None;
        assert_eq!(Ended::of(&task, &[], hour(10)).worked_ms, None);
    }

    #[test]
    fn a_short_list_has_the_latest_and_the_medians_still_cover_the_whole_period() {
        let mut builder = ReportBuilder::new(hour(2), hour(20), 1);
        for (id, from, to) in [
            (1, 0, 1),
            (2, 1, 2),
            (3, 2, 12),
            (4, 3, 5),
            (5, 4, 8),
            (6, 5, 8),
            (7, 5, 10),
        ] {
            builder.add(&finished(id, from, to), &[], hour(to));
        }
        let report = builder.finish();
        assert_eq!(
            Vec::from_iter(report.finished.iter().map(|task| task.id.0)),
            [3]
        );
        let lane = &report.lanes[0];
        assert_eq!(
            (report.counts.finished, lane.finished, lane.worked_ms),
            (6, 6, 25 * HOUR)
        );
        assert_eq!(
            [lane.median_worked_ms, lane.median_waited_ms],
            [Some(7 * HOUR / 2); 2]
        );
    }

    #[test]
    fn each_status_waits_for_whoever_must_act() {
        for (status, is_assigned, expected) in [
            (Status::New, false, None),
            (Status::New, true, Some("work by bob")),
            (Status::Claimed, true, None),
            (Status::Pending, false, Some("decision by author")),
            (Status::Pending, true, Some("decision by bob")),
            (Status::Review, true, Some("review by author")),
            (Status::Failed, true, Some("retry by author")),
            (Status::Deferred, true, None),
        ] {
            let mut task = task_in(status, "bob");
            task.assigned_to = is_assigned.then(|| Account::trusted("bob"));
            let wait = Wait::of(&task, hour(1), hour(3));
            let said = wait.map(|wait| format!("{} by {}", wait.needs, wait.account.unwrap()));
            assert_eq!(said.as_deref(), expected, "{status}");
        }
    }
}
