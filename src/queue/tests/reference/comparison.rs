//! Everything that can be seen of the real queue, against what the model expects.

use std::collections::BTreeMap;

use super::oracle::{Claim, Oracle, Task};
use super::subject::Subject;
use crate::error::Result;
use crate::model::{Account, Filter, Stage, TaskView};
use crate::queue::Reader;

/// Each account's usual listings are compared, and `extra` besides.
pub fn assert_agreement(subject: &mut Subject, oracle: &Oracle, extra: &Filter, place: &str) {
    // The order among tasks within one transaction is not promised.
    let mut events: Vec<_> = subject.new_entries().into_iter().map(|e| (e.task, e.event, e.actor)).collect();
    let mut expected = oracle.events.clone();
    events.sort_by_key(|(task, ..)| *task);
    expected.sort_by_key(|(task, ..)| *task);
    assert_eq!(events, expected, "the log after {place}");

    subject.as_owner(|reader| same_tasks(reader, oracle, place).and_then(|()| same_counts(reader, oracle, place)));
    assert_eq!(subject.as_owner(|reader| reader.problems()), [""; 0], "the check after {place}");
    for (account, queue) in &subject.queues {
        let place = format!("as {account} sees it after {place}");
        queue.read(|reader| same_listings(reader, oracle, account, extra, &place)).unwrap();
        queue.read(|reader| same_belongings(reader, oracle, account, &place)).unwrap();
    }
}

fn same_tasks(reader: &Reader, oracle: &Oracle, place: &str) -> Result<()> {
    for (id, expected) in &oracle.tasks {
        let view = reader.view(reader.task(*id)?)?;
        assert_eq!(view.waiting_on, oracle.waiting_on(expected), "what task {id} waits on after {place}");
        assert_eq!(&observed(view, expected), expected, "task {id} after {place}");
    }
    Ok(())
}

/// What the queue does not show is taken from `expected`: a difference there comes out in later behaviour.
fn observed(TaskView { task, texts, blocked_by, .. }: TaskView, expected: &Task) -> Task {
    let claim = task.claim.map(|claim| Claim {
        token: expected.claim.as_ref().and_then(|expected| expected.token).and(Some(claim.token)),
        holder: claim.holder,
        since: claim.since,
        personal: claim.personal,
        lease: claim.lease.map(|lease| (lease.length, lease.expires_at)),
        ceiling: claim.ceiling,
    });
    Task {
        title: task.title,
        author: task.author,
        updated_at: task.updated_at,
        status: task.status,
        stage: task.stage,
        trashed: task.trashed,
        lane: task.lane,
        kind: task.kind,
        priority: task.priority,
        assigned_to: task.assigned_to,
        claim,
        completed_by: task.completed_by,
        finished_at: task.finished_at,
        retry_count: task.retry_count,
        max_retries: task.max_retries,
        blocked_by: blocked_by.into_iter().collect(),
        scheduled_for: task.scheduled_for,
        retry_at: task.retry_at,
        due_at: task.due_at,
        requires_review: task.requires_review,
        key: task.key,
        calls: task.calls,
        payload: texts.payload,
        result: texts.result.map(|result| result.to_value()),
        ..expected.clone()
    }
}

fn same_counts(reader: &Reader, oracle: &Oracle, place: &str) -> Result<()> {
    let mut expected = BTreeMap::new();
    for task in oracle.tasks.values().filter(|task| !task.trashed) {
        *expected.entry((task.lane.clone(), task.status)).or_insert(0) += 1;
    }
    let mut counts = BTreeMap::new();
    for lane in reader.lane_summaries()? {
        counts.extend(lane.counts.into_iter().map(|(status, count)| ((lane.name.clone(), status), count)));
    }
    assert_eq!(counts, expected, "the counts after {place}");
    Ok(())
}

fn same_listings(reader: &Reader, oracle: &Oracle, account: &Account, extra: &Filter, place: &str) -> Result<()> {
    let usual = [
        Filter::default(),
        Filter { all: true, ..Filter::default() },
        Filter { stages: vec![Stage::Trashed], ..Filter::default() },
        Filter { ready: true, ..Filter::default() },
        Filter { overdue: true, ..Filter::default() },
        Filter { mine: true, ..Filter::default() },
    ];
    for filter in usual.iter().chain([extra]) {
        let listed: Vec<_> = reader.tasks(filter)?.iter().map(|task| task.id).collect();
        assert_eq!(listed, oracle.list(account, filter), "{filter:?} {place}");
    }
    assert_eq!(reader.count(extra)?, oracle.list(account, extra).len() as i64, "the count of {extra:?} {place}");
    Ok(())
}

fn same_belongings(reader: &Reader, oracle: &Oracle, account: &Account, place: &str) -> Result<()> {
    for (id, task) in &oracle.tasks {
        assert_eq!(reader.task(*id).is_ok(), oracle.sees(account, task), "whether task {id} is there {place}");
    }
    let mut inbox = Vec::new();
    reader.inbox(|item| {
        inbox.push((item.notice.task.unwrap(), item.notice.kind));
        Ok(())
    })?;
    inbox.sort();
    assert_eq!(inbox, oracle.inbox(account), "the inbox {place}");
    let schedules: BTreeMap<_, _> = reader.schedules()?.into_iter().map(|s| (s.name, s.next_at)).collect();
    assert_eq!(schedules, oracle.next_slots(account), "the schedules {place}");
    Ok(())
}
