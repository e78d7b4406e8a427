//! `work`: claims that are made ahead of the slots.
//!
//! Whether a worker claims ahead depends on how fast the machine is just then. So each scene is played
//! again until the worker has, and what must always hold is asserted every time.

use std::os::unix::process::CommandExt;
use std::time::{Duration, Instant};

use nix::sys::signal::{SigHandler, Signal};
use serde_json::{Value, json};

use super::stopping::is_stopped;
use crate::support::{Queue, Running, assert_has, set_disposition, wait_until};

const TASKS: i64 = 150;
/// Enough quick tasks come before this one for the worker to be claiming ahead.
const MIDDLE: i64 = 100;

/// Notes each task in `ran`. It runs its argument for the task `middle`, and fails one named `bad`.
const HANDLER: &str = r#"while read -r task; do
  id=${task#*'"id":'}; echo "${id%%,*}" >> ran
  case $task in
    *'"title":"middle"'*) eval "$1" ;;
    *'"title":"bad"'*) echo '{"error":"bad"}'; continue ;;
  esac
  echo '{"result":1}'
done"#;
const UNTIL_GO: &str = "while [ ! -e go ]; do sleep 0.01; done";

/// Each task has the `fields` for its id.
fn filled(queue: Queue, fields: impl Fn(i64) -> Value) -> Queue {
    let rows = (1..=TASKS).map(|id| {
        let mut row = json!({"title": if id == MIDDLE { "middle" } else { "quick" }});
        for (name, value) in fields(id).as_object().into_iter().flatten() {
            row[name] = value.clone();
        }
        format!("{row}\n")
    });
    let rows = String::from_iter(rows);
    queue.feed("import --format jsonl", rows).success();
    queue.write_script("handler", HANDLER);
    queue
}

fn plain() -> Queue {
    filled(Queue::new(), |_| Value::Null)
}

/// A worker with one slot, whose handler runs `in_the_middle`.
fn start(queue: &Queue, flags: &str, in_the_middle: &str) -> Running {
    let mut command = queue.command(&format!("work --any --drain {flags} --pipe -- ./handler"));
    set_disposition(&mut command, Signal::SIGTSTP, SigHandler::SigDfl);
    Running::start(command.arg(in_the_middle).process_group(0))
}

fn ran(queue: &Queue) -> Vec<i64> {
    let ran = queue.read("ran");
    ran.lines().map(|id| id.parse().unwrap()).collect()
}

fn up_to(last: i64) -> Vec<i64> {
    Vec::from_iter(1..=last)
}

/// The task of each claim, and how many claims were held with it.
fn held_at_each_claim(queue: &Queue) -> Vec<(i64, usize)> {
    let (mut held, mut claims) = (0, Vec::new());
    for entry in queue.log("--since 0") {
        if entry["event"] == "claimed" {
            held += 1;
            claims.push((entry["task"].as_i64().unwrap(), held));
        } else if entry["from_status"] == "claimed" {
            held -= 1;
        }
    }
    claims
}

fn has_claimed_ahead(queue: &Queue) -> bool {
    held_at_each_claim(queue).iter().any(|(_, held)| *held > 1)
}

/// Whether the task after the middle was given back, which must have cost it nothing.
fn was_next_given_back(queue: &Queue) -> bool {
    let next = queue.task(MIDDLE + 1);
    assert_has(&next, json!({"status": "new", "retry_count": 0}));
    for attempt in next["attempts"].as_array().unwrap() {
        let never_ran = json!({"outcome": "released", "pid": null, "duration_ms": 0});
        assert_has(attempt, never_ran);
    }
    next["attempts"] != json!([])
}

fn until_a_worker_claims_ahead(scene: impl FnMut() -> bool) {
    wait_until("a worker claims ahead", scene);
}

#[test]
fn a_slow_task_gives_the_rest_back_and_they_run_later_in_their_order() {
    until_a_worker_claims_ahead(|| {
        let queue = plain();
        let worker = start(&queue, "--json", UNTIL_GO);
        wait_until("only the slow task is held", || {
            ran(&queue).contains(&MIDDLE) && queue.ids("--status claimed") == [MIDDLE]
        });
        let was_given_back = was_next_given_back(&queue);
        queue.write("go", "");
        let reports = worker.finish().success();
        assert_eq!(ran(&queue), up_to(TASKS));
        assert_eq!(reports.lines().count(), TASKS as usize);
        was_given_back
    });
}

#[test]
fn a_worker_that_is_stopped_starts_nothing_more_and_gives_the_rest_back() {
    until_a_worker_claims_ahead(|| {
        let queue = plain();
        let worker = start(&queue, "", "kill -TERM $PPID; sleep 0.02");
        assert_eq!(worker.finish().code, None);
        assert_eq!(queue.ids("--status claimed"), [0; 0]);
        ran(&queue) == up_to(MIDDLE) && was_next_given_back(&queue)
    });
}

#[test]
fn a_worker_gives_the_rest_back_before_it_is_suspended() {
    until_a_worker_claims_ahead(|| {
        let queue = plain();
        let worker = start(&queue, "", &format!("kill -TSTP $PPID; {UNTIL_GO}"));
        wait_until("the worker is stopped", || is_stopped(worker.pid()));
        assert_eq!(queue.ids("--status claimed"), [MIDDLE]);
        let was_given_back = was_next_given_back(&queue);
        queue.write("go", "");
        worker.signal(Signal::SIGCONT);
        worker.finish().success();
        assert_eq!(ran(&queue), up_to(TASKS));
        was_given_back
    });
}

#[test]
fn a_claim_that_has_waited_too_long_is_not_started_though_the_worker_has_heard_nothing() {
    until_a_worker_claims_ahead(|| {
        let queue = plain();
        let worker = start(&queue, "", "kill -STOP $PPID");
        wait_until("the worker is stopped", || is_stopped(worker.pid()));
        let stopped = Instant::now();
        // The worker may have been stopped in a turn, or only after it had started the next task.
        let next = MIDDLE + 1;
        let is_cancelled = queue.status(next) == "claimed"
            && queue.run(&format!("cancel {next} --busy-timeout 1s")).code == Some(0);
        wait_until("the window is over", || {
            stopped.elapsed() > Duration::from_millis(250)
        });
        let is_waiting = is_cancelled && ran(&queue) == up_to(MIDDLE);
        worker.signal(Signal::SIGCONT);
        worker.finish().success();
        is_waiting && !ran(&queue).contains(&next)
    });
}

#[test]
fn after_a_kill_a_claim_ahead_costs_a_retry_and_a_task_that_has_none_is_untouched() {
    until_a_worker_claims_ahead(|| {
        let last_chance = MIDDLE + 2;
        let queue = filled(
            Queue::new(),
            |id| json!({"max_retries": i32::from(id != last_chance)}),
        );
        start(&queue, "", "kill -KILL $PPID; exit").finish();
        assert_eq!(queue.events(last_chance), ["created"]);
        let was_held = queue.status(MIDDLE + 1) == "claimed";
        queue.sql("UPDATE tasks SET lease_expires_at = 1 WHERE claimed_by IS NOT NULL");
        queue.ok("sweep");
        let expected = json!({"status": "new", "retry_count": i32::from(was_held)});
        assert_has(&queue.task(MIDDLE + 1), expected);
        was_held
    });
}

#[test]
fn a_task_that_must_not_wait_is_claimed_only_for_a_free_slot_and_keeps_its_place() {
    let kinds = [
        json!({"max_retries": 0}),
        json!({"mutex": "m"}),
        json!({"lane": "limited"}),
        json!({"lane": "rated"}),
        json!({"payload": "x".repeat(20_000)}),
    ];
    let kind_of = |id: i64| kinds.get((id / 25 - 1) as usize).filter(|_| id % 25 == 0);
    until_a_worker_claims_ahead(|| {
        let queue = filled(Queue::new(), |id| kind_of(id).cloned().unwrap_or_default());
        queue.ok("lane limit limited 100");
        queue.ok("lane rate rated 100/s");
        start(&queue, "", "").finish().success();
        assert_eq!(ran(&queue), up_to(TASKS));
        for (id, held) in held_at_each_claim(&queue) {
            assert!(kind_of(id).is_none() || held == 1, "task {id} waited");
        }
        has_claimed_ahead(&queue)
    });
}

#[test]
fn a_worker_that_halts_starts_no_task_after_the_last_failure() {
    until_a_worker_claims_ahead(|| {
        let queue = filled(Queue::new(), |id| match id > MIDDLE {
            true => json!({"title": "bad"}),
            false => Value::Null,
        });
        assert_eq!(start(&queue, "--halt-after 9", "").finish().code, Some(8));
        assert_eq!(ran(&queue), up_to(MIDDLE + 9));
        assert_eq!(queue.ids("--status claimed"), [0; 0]);
        has_claimed_ahead(&queue)
    });
}

#[test]
fn attempts_have_their_commands_times_and_so_those_of_one_slot_never_overlap() {
    until_a_worker_claims_ahead(|| {
        let queue = filled(Queue::in_file(), |_| Value::Null);
        start(&queue, "", "sleep 0.03").finish().success();
        assert!(queue.task(MIDDLE)["duration_ms"].as_i64() >= Some(30));
        let times = (MIDDLE - 3..MIDDLE + 3).flat_map(|id| {
            let task = queue.task(id);
            let attempt = task["attempts"].as_array().unwrap().last().unwrap();
            ["started_at", "ended_at"].map(|time| attempt[time].as_str().unwrap().to_owned())
        });
        let times = Vec::from_iter(times);
        assert!(times.is_sorted(), "{times:#?}");
        has_claimed_ahead(&queue)
    });
}

#[test]
fn a_duration_leaves_out_the_wait_to_record_it() {
    let queue = Queue::with_tasks(1, "");
    let worker = queue.spawn(&format!(
        "work --any --once -- sh -c 'echo $$ > pid; {UNTIL_GO}'"
    ));
    wait_until("the command starts", || queue.read("pid").ends_with('\n'));
    let lock = queue.lock();
    queue.write("go", "");
    let process = format!("/proc/{}", queue.read("pid").trim());
    wait_until("the worker has seen the exit", || {
        !std::fs::exists(&process).unwrap()
    });
    let seen = Instant::now();
    wait_until("time has passed", || {
        seen.elapsed() > Duration::from_secs(1)
    });
    drop(lock);
    worker.finish().success();
    let time =
        |value: &Value| chrono::DateTime::parse_from_rfc3339(value.as_str().unwrap()).unwrap();
    let (recorded, task) = (queue.log("1 --event completed"), queue.task(1));
    let lag = time(&recorded[0]["at"]) - time(&task["attempts"][0]["ended_at"]);
    assert!(lag.num_milliseconds() > 100, "{task}");
}

#[test]
fn no_more_commands_run_at_once_than_there_are_slots() {
    until_a_worker_claims_ahead(|| {
        let queue = Queue::with_tasks(200, "");
        queue.write_script(
            "job",
            r#"[ "$1" -le 2 ] && mkdir "slot$1" && rmdir "slot$1""#,
        );
        queue.ok("work --any --drain -j2 --expand -- ./job {%}");
        assert_eq!(queue.log("--event failed"), [Value::Null; 0]);
        held_at_each_claim(&queue).iter().any(|(_, held)| *held > 2)
    });
}
