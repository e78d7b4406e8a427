//! A model of the workers' side: who is handed which command, which tasks are claimed ahead, whose
//! output is whose, and how long a mutex outlives its claim. The turns are those of `work`, with and without `--pipe`.

use fastrand::Rng;

use crate::model::{
    Account, Action, Command, Host, Json, LaneChange, Name, NewTask, OutputChunk, Process, Request,
    Status, Stream, TaskId, Via, Wanted,
};
use crate::queue::{
    Access, Applied, AttemptUpdate, Batch, ClaimHandle, Ending, OutputPart, Queue, TurnRequest,
    this_host,
};
use crate::testing::{Fixture, is_long_run, titled};

struct Task {
    id: TaskId,
    status: Status,
    /// Who submitted it, and for which host.
    command: Option<(Account, Option<Host>)>,
    mutex: Option<u8>,
    may_wait: bool,
    /// Of each attempt.
    output: Vec<Vec<u8>>,
    /// Until its worker has reported the end, whatever has become of the claim.
    is_running: bool,
}

struct Worker {
    queue: Queue,
    trusts: Vec<Account>,
    /// Each with its task's place in the model.
    slots: Vec<(ClaimHandle, usize)>,
}

/// What the run has covered.
#[derive(Debug, Default)]
struct Counts {
    claims: usize,
    ahead: usize,
    /// Outcomes that came after their claims had ended.
    late: usize,
}

#[test]
fn workers_turns_agree_with_an_independent_model() {
    let mut counts = Counts::default();
    for seed in 0..if is_long_run() { 200 } else { 4 } {
        let (fixture, mut rng, mut tasks) = (Fixture::new(), Rng::with_seed(seed), Vec::new());
        let member = fixture.member("member");
        fixture.control("limited", LaneChange::Limit(Some(1000)));
        fixture.control("rated", LaneChange::Rate("1000/s".parse().ok()));
        fixture.control("resumed", LaneChange::Resume);
        let [owner, other] = [&fixture.staff, &member].map(|queue| queue.whoami().unwrap().caller);
        let mut workers =
            [vec![], vec![], vec![owner.clone()], vec![owner, other]].map(|trusts| Worker {
                queue: Access {
                    via: Via::Work,
                    ..fixture.access.clone()
                }
                .open()
                .unwrap(),
                trusts,
                slots: Vec::new(),
            });
        for _ in 0..150 {
            // The order of claims is exact once a worker's bookmark has lapsed.
            fixture.forward("100ms");
            match rng.u8(0..10) {
                0..3 => tasks.push(add([&fixture.staff, &member][rng.usize(..2)], &mut rng)),
                3 => cancel_one(&fixture.staff, &mut tasks, &mut rng),
                _ => workers[rng.usize(..4)].turn(&mut tasks, &mut rng, &mut counts),
            }
        }
        for task in &tasks {
            assert_eq!(
                fixture.staff.task(task.id).unwrap().status,
                task.status,
                "seed {seed}"
            );
            for (expected, attempt) in task.output.iter().zip(1..) {
                let whole = OutputPart::From {
                    place: 0,
                    most_bytes: 1 << 20,
                };
                let chunks = fixture
                    .staff
                    .output(task.id, Some(attempt), whole)
                    .unwrap()
                    .chunks;
                assert_eq!(
                    Vec::from_iter(chunks.into_iter().flat_map(|chunk| chunk.bytes)),
                    *expected,
                    "seed {seed}"
                );
                counts.claims += 1;
            }
        }
        assert_eq!(fixture.staff.problems().unwrap(), [""; 0]);
    }
    assert!(
        counts.late > 0 && counts.ahead > 10 && counts.claims > 100,
        "{counts:?}"
    );
}

fn add(queue: &Queue, rng: &mut Rng) -> Task {
    let hosts = [None, Some(this_host()), Some(Host::trusted("elsewhere"))];
    let (place, mutex) = (rng.usize(..5), rng.bool().then(|| rng.u8(..2)));
    // Each lane has its own line for a mutex, which this model leaves out.
    let oddity = if mutex.is_some() {
        u8::MAX
    } else {
        rng.u8(..12)
    };
    let new = NewTask {
        max_retries: Some((oddity != 0).into()),
        payload: (oddity == 1).then(|| Json::string(&"x".repeat(20_000)).unwrap()),
        lane: (["limited", "rated", "resumed"].get(usize::from(oddity).wrapping_sub(2)))
            .map(|lane| Name::trusted(*lane)),
        command: hosts.get(place).map(|host| Command {
            argv: vec!["true".into()],
            cwd: "/".into(),
            host: host.clone(),
            env: Default::default(),
            timeout: None,
            umask: Default::default(),
            stdin: None,
            spares_leftovers: false,
        }),
        mutex: mutex.map(|number| Name::trusted(format!("m{number}"))),
        ..titled("task")
    };
    let task = queue.add(&new, None).unwrap().view.unwrap().task;
    Task {
        id: task.id,
        status: Status::New,
        command: new.command.map(|command| (task.author, command.host)),
        mutex,
        may_wait: mutex.is_none() && oddity > 3,
        output: Vec::new(),
        is_running: false,
    }
}

fn cancel_one(queue: &Queue, tasks: &mut [Task], rng: &mut Rng) {
    let held = Vec::from_iter(
        tasks
            .iter_mut()
            .filter(|task| task.status == Status::Claimed),
    );
    if let Some(task) = rng.choice(held) {
        task.status = Status::Cancelled;
        let batch = Batch {
            ids: &[task.id],
            request: Request::new(Action::Cancel),
            proofs: Default::default(),
            with_views: false,
        };
        queue.act_on_all(&batch).unwrap();
    }
}

impl Worker {
    fn turn(&mut self, tasks: &mut [Task], rng: &mut Rng, counts: &mut Counts) {
        let mut request = TurnRequest {
            free_slots: rng.usize(..3),
            ahead: rng.usize(..4),
            wanted: Wanted {
                commands_of: self.trusts.clone(),
                ..Wanted::default()
            },
            with_claimed_views: rng.bool(),
            ..TurnRequest::default()
        };
        let mut in_time = Vec::new();
        for (claim, place) in std::mem::take(&mut self.slots) {
            let task = &mut tasks[place];
            request.wanted.except.push(task.id);
            request
                .updates
                .push(write_some(claim, task.output.last_mut().unwrap(), rng));
            if rng.bool() {
                self.slots.push((claim, place));
                continue;
            }
            let (action, status) = match rng.bool() {
                true => (Action::Done { result: None }, Status::Resolved),
                false => (Action::Release { delay: None }, Status::New),
            };
            request.endings.push(Ending {
                claim,
                request: Request::new(action),
                ended_at: self.queue.now(),
            });
            in_time.push(task.status == Status::Claimed);
            task.is_running = false;
            if task.status == Status::Claimed {
                task.status = status;
            }
        }
        let expected = self.claim_in_model(tasks, &request);

        let turn = self.queue.turn(&request).unwrap();
        let applied = turn
            .recorded
            .iter()
            .map(|recorded| matches!(recorded.applied, Applied::Yes(_)));
        assert_eq!(Vec::from_iter(applied), in_time);
        assert_eq!(
            Vec::from_iter(
                turn.claimed
                    .iter()
                    .map(|claim| (claim.task.id, claim.may_wait))
            ),
            Vec::from_iter(
                expected
                    .iter()
                    .map(|place| (tasks[*place].id, tasks[*place].may_wait))
            )
        );
        counts.ahead += expected.len().saturating_sub(request.free_slots);
        self.slots
            .extend(turn.claimed.iter().map(|claim| claim.handle).zip(expected));
        counts.late += in_time.iter().filter(|in_time| !**in_time).count();
    }

    fn claim_in_model(&self, tasks: &mut [Task], request: &TurnRequest) -> Vec<usize> {
        let mut claimed = Vec::new();
        for place in 0..tasks.len() {
            let task = &tasks[place];
            let is_mine = match &task.command {
                Some((author, host)) => {
                    self.trusts.contains(author)
                        && host.as_ref().is_none_or(|host| *host == this_host())
                }
                None => self.trusts.is_empty(),
            };
            // One that this worker passes over keeps its place in the line for a mutex.
            let is_in_the_way = |other: &Task| {
                let is_ahead = other.status == Status::New
                    && other.id < task.id
                    && other.command == task.command;
                other.mutex.is_some() && other.mutex == task.mutex && (other.is_running || is_ahead)
            };
            let is_excluded =
                request.wanted.except.contains(&task.id) || tasks.iter().any(is_in_the_way);
            if task.status == Status::New && is_mine && !is_excluded {
                let ahead = if task.may_wait { request.ahead } else { 0 };
                if claimed.len() >= request.free_slots + ahead {
                    break;
                }
                let task = &mut tasks[place];
                (task.status, task.is_running) = (Status::Claimed, true);
                task.output.push(Vec::new());
                claimed.push(place);
            }
        }
        claimed
    }
}

fn write_some(claim: ClaimHandle, so_far: &mut Vec<u8>, rng: &mut Rng) -> AttemptUpdate {
    let chunk = OutputChunk {
        start: so_far.len() as u64,
        stream: [Stream::Stdout, Stream::Stderr][rng.usize(..2)],
        bytes: Vec::from_iter((0..rng.usize(..20)).map(|_| rng.u8(..))),
    };
    so_far.extend(&chunk.bytes);
    AttemptUpdate {
        note: None,
        claim,
        process: Process::default(),
        output: vec![chunk],
        keep_from: 0,
    }
}
