//! Everything that can be seen of the real queue, against what the model expects.

use std::collections::BTreeMap;

use super::oracle::{Claim, Oracle, Question, Task};
use super::subject::Subject;
use crate::error::Result;
use crate::model::{Account, Filter, Stage, Status, TaskView};
use crate::queue::{DetailRequest, Queue, Reader};

/// What the latest step logged.
pub fn assert_same_log(subject: &mut Subject, oracle: &Oracle, place: &str) {
    // The order among tasks within one transaction is not promised.
    let mut events: Vec<_> = subject
        .new_entries()
        .into_iter()
        .map(|e| (e.task, e.event, e.actor))
        .collect();
    let mut expected = oracle.events.clone();
    events.sort_by_key(|(task, ..)| *task);
    expected.sort_by_key(|(task, ..)| *task);
    assert_eq!(events, expected, "the log after {place}");
}

/// Each account's usual listings are compared, and `extra` besides.
pub fn assert_same_state(subject: &Subject, oracle: &Oracle, extra: &Filter, place: &str) {
    subject
        .owner()
        .read(|reader| {
            same_tasks(reader, oracle, place).and_then(|()| same_counts(reader, oracle, place))
        })
        .unwrap();
    assert_eq!(
        subject.owner().problems().unwrap(),
        [""; 0],
        "the check after {place}"
    );
    for (account, queue) in &subject.queues {
        let place = format!("as {account} sees it after {place}");
        if oracle.disabled.contains(account) {
            assert!(queue.whoami().is_err(), "the queue {place}");
            continue;
        }
        queue
            .read(|reader| same_listings(reader, oracle, account, extra, &place))
            .unwrap();
        same_belongings(queue, oracle, account, &place).unwrap();
    }
}

fn same_tasks(reader: &Reader, oracle: &Oracle, place: &str) -> Result<()> {
    for (id, expected) in &oracle.tasks {
        let view = reader.view(reader.task(*id)?)?;
        let children = || oracle.children(*id).filter(|child| !child.trashed);
        let counts = [
            children().count(),
            children().filter(|child| !child.is_finished()).count(),
        ];
        assert_eq!(
            [view.task.children.total, view.task.children.unfinished],
            counts.map(|count| count as u32),
            "the children of task {id} after {place}"
        );
        assert_eq!(
            view.task.children_of_splits(),
            expected.runs.total,
            "CLAIMQ_CHILDREN of task {id} after {place}"
        );

        assert_eq!(
            view.waiting_on,
            oracle.waiting_on(expected),
            "what task {id} waits on after {place}"
        );
        assert_eq!(
            &observed(view, expected),
            expected,
            "task {id} after {place}"
        );
    }
    Ok(())
}

/// What the queue does not show is taken from `expected`: a difference there comes out in later behaviour.
fn observed(
    TaskView {
        task,
        texts,
        prerequisites,
        ..
    }: TaskView,
    expected: &Task,
) -> Task {
    let claim = task.claim.map(|claim| Claim {
        token: expected
            .claim
            .as_ref()
            .and_then(|expected| expected.token)
            .and(Some(claim.token)),
        holder: claim.holder,
        since: claim.since,
        personal: claim.personal,
        lease: claim.lease.map(|lease| (lease.length, lease.expires_at)),
        ceiling: claim.ceiling,
        new_notes: claim.new_notes,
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
        blocked_by: prerequisites.ids().collect(),
        after: prerequisites.after.into_iter().collect(),
        scheduled_for: task.scheduled_for,
        retry_at: task.retry_at,
        due_at: task.due_at,
        requires_review: task.requires_review,
        key: task.key,
        calls: task.calls,
        claims: task.claims,
        mutex: task.mutex,
        is_delegated: task.delegated,
        returned_to: task.returned_to,
        parent: task.parent,
        tags: task.tags.into_iter().collect(),
        reviewer: task.reviewer,
        question: task.question.map(|question| Question {
            text: question.text.to_string(),
            asked_by: question.asked_by,
            at: question.at,
            assigned_before: question.assigned_before,
        }),
        payload: texts.payload,
        result: texts.result.map(|result| result.to_value()),
        ..expected.clone()
    }
}

fn same_counts(reader: &Reader, oracle: &Oracle, place: &str) -> Result<()> {
    let mut expected = BTreeMap::new();
    let is_proposal = |task: &Task| task.stage == Stage::Proposed && task.status == Status::New;
    for task in oracle
        .tasks
        .values()
        .filter(|task| !task.trashed && !is_proposal(task))
    {
        *expected
            .entry((task.lane.clone(), task.status))
            .or_insert(0) += 1;
    }
    let mut counts = BTreeMap::new();
    for lane in reader.lane_summaries()? {
        counts.extend(
            lane.counts
                .into_iter()
                .map(|(status, count)| ((lane.name.clone(), status), count)),
        );
    }
    assert_eq!(counts, expected, "the counts after {place}");
    Ok(())
}

fn same_listings(
    reader: &Reader,
    oracle: &Oracle,
    account: &Account,
    extra: &Filter,
    place: &str,
) -> Result<()> {
    let usual = [
        Filter::default(),
        Filter {
            all: true,
            ..Filter::default()
        },
        Filter {
            stages: vec![Stage::Trashed],
            ..Filter::default()
        },
        Filter {
            ready: true,
            ..Filter::default()
        },
        Filter {
            overdue: true,
            ..Filter::default()
        },
        Filter {
            mine: true,
            ..Filter::default()
        },
    ];
    for filter in usual.iter().chain([extra]) {
        let listed: Vec<_> = reader.tasks(filter)?.iter().map(|task| task.id).collect();
        assert_eq!(listed, oracle.list(account, filter), "{filter:?} {place}");
    }
    let ready = Filter {
        ready: true,
        ..Filter::default()
    };
    let unseen = match ready.unseen_ready(&reader.context) {
        Some(unseen) => reader.count(&unseen)?,
        None => 0,
    };
    let claimable = oracle
        .tasks
        .values()
        .filter(|task| oracle.is_ready_for(account, task));
    assert_eq!(
        reader.count(&ready)? + unseen,
        claimable.count() as i64,
        "how many are ready {place}"
    );
    let page = Filter {
        limit: Some(2),
        offset: 1,
        ..extra.clone()
    };
    assert_eq!(
        Vec::from_iter(reader.tasks(&page)?.iter().map(|task| task.id)),
        Vec::from_iter(oracle.list(account, extra).into_iter().skip(1).take(2)),
        "{page:?} {place}"
    );
    assert_eq!(
        reader.count(extra)?,
        oracle.list(account, extra).len() as i64,
        "the count of {extra:?} {place}"
    );
    Ok(())
}

fn same_belongings(queue: &Queue, oracle: &Oracle, account: &Account, place: &str) -> Result<()> {
    for (id, task) in &oracle.tasks {
        assert_eq!(
            queue.task(*id).is_ok(),
            oracle.sees(account, task),
            "whether task {id} is there {place}"
        );
        if (!task.blocked_by.is_empty() || task.parent.is_some())
            && let Ok(detail) = queue.detail(*id, &DetailRequest::USUAL)
        {
            let relatives = detail.prerequisites.into_iter().chain(detail.ancestors);
            let results = relatives.map(|relative| {
                Some((
                    relative.outline?.status,
                    relative.result.map(|json| json.to_value()),
                ))
            });
            assert_eq!(
                Vec::from_iter(results),
                oracle.results(account, task),
                "the prerequisites and ancestors of task {id} {place}"
            );
        }
    }
    let (mut inbox, mut stuck) = (Vec::new(), Vec::new());
    queue.inbox(None, |item| {
        match item.notice.task {
            Some(task) => inbox.push((task, item.notice.kind)),
            None => stuck.extend(item.notice.schedule),
        }
        Ok(())
    })?;
    stuck.sort();
    assert_eq!(
        stuck,
        oracle.stuck_schedules(account),
        "the stuck schedules {place}"
    );
    inbox.sort();
    inbox.retain(|(id, kind)| !oracle.may_be_told_besides(account, *id, *kind));
    assert_eq!(inbox, oracle.inbox(account), "the inbox {place}");
    let schedules: BTreeMap<_, _> = queue
        .schedules()?
        .into_iter()
        .map(|s| (s.schedule.name, s.schedule.next_at))
        .collect();
    assert_eq!(
        schedules,
        oracle.next_slots(account),
        "the schedules {place}"
    );
    Ok(())
}
