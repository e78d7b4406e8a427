//! A queue at work, as a reading would bring it.

use std::collections::BTreeMap;

use crate::model::{
    Account, Attempt, AttemptTotals, EndedAttempt, Entry, EntryId, Event, Host, LaneChange, Name,
    Origin, Outcome, Outlook, Role, Setup, Status, Task, TaskId, TaskView, Texts, Title, Via,
    Wanted, Worker, WorkerId, group_failures,
};
use crate::queue::{
    LaneSummary, OpenedTask, Overview, OverviewRequest, RunningTask, WorkerSummary,
};
use crate::testing::{START, context, task_in};
use crate::time::{Span, Timestamp};
use crate::top::ViewedQueue;
use crate::top::state::State;

pub fn state() -> State {
    state_of(overview(&OverviewRequest::first(&[])))
}

pub fn state_of(overview: Overview) -> State {
    let subject = ViewedQueue {
        name: "queue.db".to_owned(),
        lanes: Vec::new(),
    };
    State::new(subject, overview)
}

pub fn empty() -> Overview {
    Overview {
        context: context("ada", Role::Staff),
        lanes: BTreeMap::new(),
        totals: AttemptTotals::new(),
        past: Vec::new(),
        past_from: None,
        running: Vec::new(),
        workers: Vec::new(),
        failed: BTreeMap::new(),
        groups: Vec::new(),
        has_more_running: false,
        has_more_failed: false,
        opened: None,
    }
}

pub fn overview(request: &OverviewRequest) -> Overview {
    let running = vec![
        running(
            412,
            "Encode keynote.mov",
            "video",
            754,
            "frame 100\rframe 18211 fps 24\n",
        ),
        running(
            977,
            "Resize 東京の夜景.png",
            "images",
            12,
            "\x1b[32mscaling\x1b[0m to 1200px\n\n",
        ),
        running(
            980,
            "Fetch https://example.org/a/rather/long/address",
            "crawl",
            3,
            "",
        ),
    ];
    let failed = [
        failed(31, "Fetch page 31", "crawl", "HTTP 429 from a.example.org"),
        failed(32, "Fetch page 32", "crawl", "HTTP 429 from b.example.org"),
        failed(58, "Fetch page 58", "crawl", "HTTP 429 from a.example.org"),
        failed(204, "Resize logo.png", "images", "exit 1: not a PNG file"),
    ];
    let mut tasks = running.iter().map(|running| &running.task).chain(&failed);
    Overview {
        lanes: lanes(),
        past_from: None,
        past: if request.with_past {
            past()
        } else {
            Vec::new()
        },
        workers: vec![
            worker(1, "build-1", &["images", "video"], &[412, 977]),
            worker(2, "edge", &["crawl"], &[980]),
            WorkerSummary {
                lost: true,
                ..worker(3, "build-2", &[], &[])
            },
        ],
        opened: tasks.find(|task| Some(task.id) == request.task).map(opened),
        groups: group_failures(&failed),
        failed: failed.into_iter().map(|task| (task.id, task)).collect(),
        running,
        ..empty()
    }
}

fn ago(seconds: u32) -> Timestamp {
    START.parse::<Timestamp>().unwrap() - Span::SECOND.times(seconds)
}

fn lanes() -> BTreeMap<Option<Name>, LaneSummary> {
    let rate = LaneChange::Rate("10/5s".parse().ok());
    let mut lanes = BTreeMap::new();
    for (name, counts, change) in [
        ("", [0, 0, 0, 14], None),
        ("crawl", [212, 1, 3, 96], Some(rate)),
        ("images", [12_480, 1, 1, 3_377], None),
        (
            "mail",
            [40, 0, 0, 0],
            Some(LaneChange::Pause { length: None }),
        ),
        ("video", [2, 1, 0, 5], None),
    ] {
        let mut lane = LaneSummary::empty(name.parse().ok());
        if let Some(change) = change {
            lane.controls.apply(change, ago(0));
        }
        let statuses = [
            Status::New,
            Status::InProgress,
            Status::Failed,
            Status::Resolved,
        ];
        lane.counts = statuses.into_iter().zip(counts).collect();
        lanes.insert(lane.name.clone(), lane);
    }
    lanes
}

fn past() -> Vec<EndedAttempt> {
    let mut past = Vec::new();
    for second in 0..200 {
        let crawled = if (20..32).contains(&second) {
            Outcome::Failed
        } else {
            Outcome::Completed
        };
        let resized =
            (0..1 + second * 7 % 5 + (second / 40) % 3).map(|_| ("images", Outcome::Completed));
        past.extend(
            resized
                .chain([("crawl", crawled)])
                .map(|(lane, outcome)| EndedAttempt {
                    lane: lane.parse().ok(),
                    at: ago(second),
                    outcome,
                }),
        );
    }
    past
}

fn task(id: i64, title: &str, lane: &str, status: Status, seconds: u32) -> Task {
    let attempt = Attempt {
        number: 1,
        account: Account::trusted("ada"),
        host: Some(Host::trusted(if lane == "crawl" {
            "edge"
        } else {
            "build-1"
        })),
        pid: Some(5120),
        started_at: ago(seconds),
        ended_at: None,
        outcome: None,
        exit_code: None,
        signal: None,
    };
    Task {
        id: TaskId(id),
        title: Title::trusted(title),
        lane: lane.parse().ok(),
        last_attempt: Some(attempt),
        ..task_in(status, "ada")
    }
}

fn running(id: i64, title: &str, lane: &str, seconds: u32, output: &str) -> RunningTask {
    let mut task = task(id, title, lane, Status::InProgress, seconds);
    task.claim.as_mut().unwrap().worker = Some(WorkerId(if lane == "crawl" { 2 } else { 1 }));
    RunningTask {
        task,
        since: ago(seconds),
        output_end: output.into(),
    }
}

fn failed(id: i64, title: &str, lane: &str, reason: &str) -> Task {
    let mut task = task(id, title, lane, Status::Failed, 25);
    task.last_attempt
        .as_mut()
        .unwrap()
        .end(Outcome::Failed, ago(21));
    task.last_error = Some(reason.to_owned());
    task
}

fn worker(id: i64, host: &str, lanes: &[&str], running: &[i64]) -> WorkerSummary {
    let worker = Worker {
        id: WorkerId(id),
        account: Account::trusted("ada"),
        host: Host::trusted(host),
        pid: 4100 + id as u32,
        birth: None,
        wanted: Wanted {
            lanes: lanes.iter().copied().map(Name::trusted).collect(),
            ..Wanted::default()
        },
        jobs: 4,
        outlook: Outlook::Stays,
        origin: Origin::ByHand,
        setup: Setup::default(),
        started_at: ago(9000),
        seen_at: ago(200),
        replaced: false,
        version: "1".to_owned(),
    };
    WorkerSummary {
        worker,
        lost: false,
        running: running.iter().copied().map(TaskId).collect(),
    }
}

fn opened(task: &Task) -> OpenedTask {
    let entry = |event, from_status, to_status| Entry {
        id: EntryId(1),
        task: task.id,
        at: ago(754),
        event,
        actor: Some(Account::trusted("ada")),
        via: Via::Work,
        note: None,
        from_status,
        to_status: Some(to_status),
        extra: Default::default(),
        former: Default::default(),
    };
    let texts = Texts {
        payload: r#"{"file":"keynote.mov"}"#.parse().ok(),
        ..Texts::default()
    };
    OpenedTask {
        log: vec![
            entry(Event::Created, None, Status::New),
            entry(Event::Claimed, Some(Status::New), Status::Claimed),
        ],
        output_end: (1..=40)
            .flat_map(|part| format!("part {part}\tdone\n").into_bytes())
            .collect(),
        view: TaskView {
            new_notes: None,
            hides_variables: false,
            task: task.clone(),
            texts,
            prerequisites: Default::default(),
            waiting_on: Vec::new(),
            needs_worker: None,
        },
    }
}
