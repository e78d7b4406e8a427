//! Claims: one winner, in the right order, with a token and a lease.

use serde_json::json;

use crate::support::{Queue, Running, wait_until};

const SHELL_WORKER: &str = r#"
while true; do
  vars=$(claimq claim --lane images --shell) || { [ $? -eq 3 ] && break; exit 1; }
  eval "$vars"
  if echo "$CLAIMQ_ID"; then claimq done; else claimq fail --reason "exit $?" --retry-in 1m; fi
done"#;

#[test]
fn sixteen_shell_workers_claim_each_of_2000_tasks_once() {
    let queue = Queue::with_tasks(2000, "--lane images");
    let workers: Vec<_> = (0..16)
        .map(|_| Running::start(&mut queue.shell(SHELL_WORKER)))
        .collect();
    let mut claimed = Vec::new();
    for outcome in workers.into_iter().map(Running::finish) {
        assert_eq!(outcome.stderr, "");
        claimed.extend(
            outcome
                .success()
                .lines()
                .map(|id| id.parse::<i64>().unwrap()),
        );
    }
    claimed.sort_unstable();
    assert_eq!(claimed, Vec::from_iter(1..=2000));
    assert_eq!(queue.json("status")["counts"]["resolved"], 2000);
    assert_eq!(queue.log("--event claimed").len(), 2000);
}

#[test]
fn one_task_has_one_winner_among_sixteen_claimers_in_each_of_fifty_rounds() {
    let queue = Queue::new();
    for _ in 0..50 {
        queue.add("prize");
        let claimers: Vec<_> = (0..16).map(|_| queue.spawn("claim --json")).collect();
        let mut codes: Vec<_> = claimers
            .into_iter()
            .map(|claimer| claimer.finish().code.unwrap())
            .collect();
        codes.sort_unstable();
        assert_eq!(codes, [[0].as_slice(), &[3; 15]].concat());
    }
}

#[test]
fn thirty_two_processes_that_start_on_a_missing_file_all_succeed() {
    for _ in 0..5 {
        let queue = Queue::missing();
        let adders: Vec<_> = (0..32).map(|_| queue.spawn("add first")).collect();
        let outcomes: Vec<_> = adders.into_iter().map(Running::finish).collect();
        assert_eq!(
            outcomes
                .iter()
                .filter(|outcome| outcome.stderr.contains("Created the queue"))
                .count(),
            1
        );
        let mut ids: Vec<i64> = outcomes
            .into_iter()
            .map(|outcome| outcome.success().parse().unwrap())
            .collect();
        ids.sort_unstable();
        assert_eq!(ids, Vec::from_iter(1..=32));
    }
}

#[test]
fn the_highest_priority_goes_first_and_then_the_oldest_across_lanes_and_types() {
    let queue = Queue::new();
    for flags in [
        "--lane b --priority low",
        "--lane a --type x",
        "",
        "--lane b --type y --priority urgent",
        "--assign me -p high",
    ] {
        queue.add(&format!("task {flags}"));
    }
    assert_eq!(queue.ids(""), [4, 5, 2, 3, 1]);
    assert_eq!([(); 5].map(|()| queue.claim("").id), [4, 5, 2, 3, 1]);
    let empty = queue.run("claim --json");
    assert_eq!(
        (empty.code, empty.stdout, empty.stderr),
        (Some(3), String::new(), String::new())
    );
}

#[test]
fn a_lane_or_a_type_narrows_the_claim() {
    let queue = Queue::new();
    for flags in [
        "",
        "--lane a",
        "--lane ab --type x",
        "--lane ' A ' --type X",
        "--type y",
    ] {
        queue.add(&format!("task {flags}"));
    }
    assert_eq!(queue.claim("--lane a --type x").id, 4);
    assert_eq!(queue.claim("--type y --type z").id, 5);
    assert_eq!(queue.claim("--queue c --lane a").id, 2);
    assert_eq!(queue.run("claim --lane a").code, Some(3));
}

#[test]
fn a_task_that_waits_is_skipped_and_says_why() {
    let queue = Queue::new();
    let held = queue.add("held --lane full");
    queue.claim("");
    queue.ok("lane limit full 1");
    queue.ok("lane pause paused");
    for (flags, reason) in [
        ("--stage draft", "stage"),
        ("--at +1h", "schedule"),
        (&format!("--blocked-by {held}"), "prerequisites"),
        ("--lane paused", "lane_paused"),
        ("--lane full", "lane_limit"),
    ] {
        let id = queue.add(&format!("task {flags}"));
        assert_eq!(queue.task(id)["waiting_on"], json!([reason]));
        queue.refused(&format!("claim {id}"), "conflict");
    }
    assert_eq!(queue.run("claim").code, Some(3));
    assert_eq!(queue.ok("list --ready --count"), "0");
}

#[test]
fn an_old_token_is_lost_to_every_command_and_changes_nothing() {
    let queue = Queue::with_tasks(1, "");
    let old = queue.claim("--lease 1ms");
    let new = queue.claim("--wait");
    assert_eq!(
        queue.events(1),
        ["created", "claimed", "lease_expired", "claimed"]
    );
    let before = queue.contents();
    for command in [
        "start @",
        "renew @",
        "done @",
        "fail @ --reason x",
        "fail @ --reason x --needs-human",
        "release @",
        "reassign @ --note x",
        "note @ x",
        "edit @ --title x",
        "exec @ -- touch ran",
    ] {
        queue.refused(&command.replace('@', &old.to_string()), "claim_lost");
    }
    assert_eq!(queue.contents(), before);
    assert!(!queue.path("ran").exists());
    assert_eq!(queue.json(&format!("done {new}"))["retry_count"], 1);
}

#[test]
fn an_expired_claim_is_valid_until_it_is_taken_back() {
    let queue = Queue::with_tasks(1, "");
    let claim = queue.claim("--lease 1ms");
    wait_until("the lease has expired", || {
        queue.json("status")["expired_leases"] == 1
    });
    assert!(queue.ok("list").contains("lease expired"));
    assert_eq!(queue.json(&format!("done {claim}"))["status"], "resolved");
}

#[test]
fn a_write_under_the_token_renews_the_lease_only_up_to_the_ceiling_and_renew_has_none() {
    let queue = Queue::with_tasks(2, "");
    let capped = queue.claim("--lease 1h --max-lease 1s");
    let before = queue.task(1)["lease_expires_at"].clone();
    let noted = queue.json(&format!("note {capped} x"));
    assert_eq!(
        (&noted["lease_expires_at"], &noted["last_call"]["renewed"]),
        (&before, &json!(false))
    );
    let renewed = queue.json(&format!("renew {capped} --lease 2h"));
    assert!(renewed["lease_expires_at"].as_str() > before.as_str());
    assert_eq!(
        (&renewed["calls"], &renewed["last_call"]["name"]),
        (&json!(2), &json!("renew"))
    );
    assert_eq!(
        queue.json(&format!("note {} x", queue.claim("")))["last_call"]["renewed"],
        true
    );
}

#[test]
fn a_plain_claim_needs_its_token_and_a_personal_one_does_not() {
    let queue = Queue::with_tasks(3, "");
    queue.claim("1");
    queue.refused("done 1", "token_required");
    assert_eq!(
        queue.json("claim --personal")["lease_expires_at"],
        json!(null)
    );
    assert_eq!(queue.json("start 3")["status"], "in_progress");
    queue.ok("done 2 3");
    assert_eq!(
        queue.events(3),
        ["created", "claimed", "started", "completed"]
    );
}

#[test]
fn an_inherited_token_is_used_for_its_own_task_and_ignored_by_note_and_edit_once_stale() {
    let queue = Queue::with_tasks(2, "");
    let worker = queue
        .with_variable("CLAIMQ_TOKEN", queue.claim("").token)
        .with_variable("CLAIMQ_ID", 1);
    worker.ok("done 2");
    assert_eq!(worker.json("note halfway")["calls"], 1);
    worker.ok("release");
    assert_eq!(worker.json("note afterwards")["calls"], 2);
    worker.ok("edit 1 --title renamed");
    worker.refused("done", "claim_lost");
}

#[test]
fn only_a_claim_prints_a_token_and_the_file_holds_none() {
    let queue = Queue::in_file().filled(1, "");
    let claim = queue.claim("");
    let printed = [
        "show 1",
        "show 1 --json",
        "list --json",
        "log --json",
        "export",
        &format!("renew {claim} --json"),
    ];
    assert!(
        printed
            .iter()
            .all(|line| !queue.ok(line).contains(&claim.token))
    );
    assert!(!queue.read("queue.db").contains(&claim.token));
}

#[test]
fn a_claim_carries_the_latest_twenty_entries() {
    let queue = Queue::with_tasks(1, "");
    queue
        .sh("for n in $(seq 25); do claimq note 1 note $n; done")
        .success();
    let log = queue.json("claim")["log"].as_array().unwrap().clone();
    assert_eq!(
        (log.len(), &log[18]["note"], &log[19]["event"]),
        (20, &json!("note 25"), &json!("claimed"))
    );
}

#[test]
fn a_waiting_claim_wakes_for_a_new_task_and_for_a_delayed_one() {
    let queue = Queue::new();
    assert_eq!(queue.run("claim --wait --timeout 50ms").code, Some(3));
    let waiting = queue.spawn("claim --wait --shell");
    queue.add("later --at +300ms");
    assert!(waiting.finish().success().contains("CLAIMQ_ID='1'"));
}

#[test]
fn reads_answer_while_the_write_lock_is_held_and_never_write() {
    let queue = Queue::in_file().filled(2, "--assign me");
    queue.claim("--lease 1ms");
    let reads = [
        "list",
        "show 1",
        "status",
        "log",
        "inbox",
        "whoami",
        "export",
        "check",
        "lane list",
        "account list",
    ];
    let lock = queue.lock();
    reads.iter().for_each(|line| drop(queue.ok(line)));
    queue.refused("add x --busy-timeout 50ms", "busy");
    drop(lock);

    let watcher = queue.sqlite();
    let version = || {
        watcher
            .pragma_query_value(None, "data_version", |row| row.get::<_, i64>(0))
            .unwrap()
    };
    let before = version();
    reads.iter().for_each(|line| drop(queue.ok(line)));
    assert_eq!(version(), before);
    queue.claim("--lease 1h");
    let before = version();
    assert_eq!(queue.run("claim --lane empty").code, Some(3));
    assert_eq!(version(), before, "an empty poll writes nothing");
}

#[test]
fn any_text_passes_through_shell_assignments_unharmed() {
    let title = "it's \"$(touch ran)\" `touch ran` \\ ; \u{1b}[31m\t日本 %s ";
    let payload = r#"{"a":"'\n$(touch ran)\u001b","n":123456789012345678901234567890}"#;
    let queue = Queue::new();
    for shell in ["dash", "bash"]
        .into_iter()
        .filter(|shell| queue.sh(&format!("command -v {shell}")).code == Some(0))
    {
        Running::start(
            queue
                .command("add --lane \"o'lane\"")
                .args([title, "--payload", payload]),
        )
        .finish()
        .success();
        let script = r#"v=$(claimq claim --shell); eval "$v"; printf '%s|' "$CLAIMQ_TITLE" "$CLAIMQ_PAYLOAD" "$CLAIMQ_LANE" "$v""#;
        let printed = Running::start(queue.program(shell).args(["-c", script]))
            .finish()
            .success();
        let assignments = printed
            .strip_prefix(&format!("{title}|{payload}|o'lane|"))
            .expect(&printed);
        assert!(!assignments.contains('\u{1b}') && !queue.path("ran").exists());
    }
    assert_ne!(queue.ok("list --count"), "0");
}

#[test]
fn a_count_takes_that_many_in_claim_order_within_limits_and_mutexes() {
    let queue = Queue::with_tasks(3, "--lane limited");
    queue.ok("lane limit limited 2");
    queue.add("x --mutex m");
    queue.add("x --mutex m");
    queue.add("x --priority high");
    queue.add("x");
    let claim = |count: usize| -> Vec<i64> {
        let claims = queue.json(&format!("claim --count {count}"));
        let mut ids = Vec::new();
        for task in claims.as_array().unwrap() {
            let token = task["token"].as_str().unwrap();
            queue.ok(&format!("renew {} --token {token}", task["id"]));
            ids.push(task["id"].as_i64().unwrap());
        }
        ids
    };
    assert_eq!([claim(1), claim(10)], [vec![6], vec![1, 2, 4, 7]]);
    assert_eq!(queue.run("claim --count 2").code, Some(3));
    for flags in [
        "--count 0",
        "--count 1001",
        "--count 2 --shell",
        "3 --count 2",
    ] {
        assert_eq!(
            queue.run(&format!("claim {flags}")).code,
            Some(2),
            "{flags}"
        );
    }
}

#[test]
fn a_large_count_is_whole_and_is_released_if_its_reply_cannot_be_written() {
    let queue = Queue::with_tasks(130, "");
    let outcome = queue.sh("claimq claim --count 3 --json > /dev/full");
    assert!(
        outcome.stderr.contains("3 tasks were released"),
        "{outcome:?}"
    );
    let claims = queue.json("claim --count 120 --wait");
    let ids = claims
        .as_array()
        .unwrap()
        .iter()
        .map(|task| task["id"].as_i64().unwrap());
    assert!(ids.eq(1..=120));
}
