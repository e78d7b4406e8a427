//! Rules that send notices out of the queue.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::{Queue, UNTIL_GO, assert_has, assert_says, is_alive, wait_until};

/// Adds a rule that appends each message to the file of its name, as a line of JSON.
fn add_rule(queue: &Queue, name: &str, flags: &str) {
    queue.ok(&format!(
        "notify add {name} --format json {flags} -- tee -a {name}"
    ));
}

fn messages(queue: &Queue, rule: &str) -> Vec<Value> {
    let text = queue.read(rule);
    let whole = text
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'));
    Vec::from_iter(whole.map(|line| serde_json::from_str(line).unwrap()))
}

/// Waits for `count` notices, and returns all that have come.
#[track_caller]
fn delivered(queue: &Queue, rule: &str, count: usize) -> Vec<Value> {
    let notices = || {
        let of = |message: Value| message["notices"].as_array().unwrap().clone();
        Vec::from_iter(messages(queue, rule).into_iter().flat_map(of))
    };
    wait_until("the notices have come", || notices().len() >= count);
    notices()
}

fn fail_a_command(queue: &Queue, script: &str) {
    queue.ok(&format!("submit --max-retries 0 -- sh -c \"{script}\""));
    queue.run("work --commands --drain");
}

fn fail_by_hand(queue: &Queue, flags: &str) {
    queue.add(&format!("chore {flags}"));
    let claim = queue.claim(flags);
    queue.ok(&format!("fail {claim} --permanent --reason broken"));
}

fn problems(queue: &Queue, flags: &str) -> Vec<String> {
    let kinds = queue.problems(flags).into_iter();
    let kinds = kinds.map(|problem| problem["kind"].as_str().unwrap().to_owned());
    Vec::from_iter(kinds.filter(|kind| kind.starts_with("rule_")))
}

#[test]
fn your_own_workers_failure_is_sent_with_its_output() {
    let queue = Queue::new();
    add_rule(&queue, "log", "");
    fail_a_command(&queue, "seq 30; exit 3");
    let output = Vec::from_iter((11..=30).map(|line| line.to_string())).join("\n");
    assert_has(
        &delivered(&queue, "log", 1)[0],
        json!({"kind": "failed", "task": 1, "status": "failed", "output": output}),
    );
    let message = &messages(&queue, "log")[0];
    assert_eq!(message["subject"], "claimq: Task 1: failed");
    let text = message["text"].as_str().unwrap();
    assert!(text.contains("Reason:\n    exit 3"), "{text}");
    assert!(text.contains("output:\n    11\n"), "{text}");
    queue.await_empty_outbox();
    assert_eq!(queue.ids("--all"), [1]);
    assert_eq!(queue.json("inbox").as_array().unwrap().len(), 1);
}

#[test]
fn a_plain_command_starts_the_delivery_and_does_not_wait_for_it() {
    let queue = Queue::new();
    queue.write_script("slow", &format!("{UNTIL_GO}; cat >> log"));
    queue.ok("notify add log --format json -- ./slow");
    let ada = queue.member("ada");
    queue.add("choose a size");
    let question = format!("{}which size?", "well, ".repeat(100));
    ada.ok(&format!(
        "fail {} --needs-human --reason '{question}'",
        ada.claim("")
    ));
    queue.ok("inbox --mark-read");
    assert_eq!(queue.read("log"), "");
    queue.write("go", "");
    assert_has(
        &delivered(&queue, "log", 1)[0],
        json!({"kind": "needs_human", "note": question, "actor": "ada"}),
    );
}

#[test]
fn users_text_is_indented_and_inert() {
    let queue = Queue::new();
    queue.ok("notify add log -- tee -a log");
    queue.write(
        "printed",
        "~!touch pwned\n.\n\x1b[31m@channel <!here>\x07\nBcc: x\n",
    );
    fail_a_command(&queue, "cat printed; false");
    wait_until("it is sent", || queue.read("log").contains("Sent by"));
    let text = queue.read("log");
    let lines = "    ~!touch pwned\n    .\n    @ channel < !here>\n    Bcc: x\n";
    assert!(text.contains(lines), "{text}");
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
}

#[test]
fn a_rule_takes_only_its_kinds_lanes_and_accounts() {
    let queue = Queue::new();
    let ada = queue.member("ada");
    add_rule(&queue, "mine", "");
    add_rule(&queue, "ops", "--on failed,needs_human --lane ops");
    add_rule(&queue, "adas", "--for ada");
    add_rule(&queue, "all", "--all");
    queue.add("report --assign ada --lane ops");
    fail_by_hand(&queue, "--lane web");
    fail_by_hand(&queue, "--lane ops");
    queue.await_empty_outbox();
    let tasks =
        |rule| Value::from_iter(delivered(&queue, rule, 0).iter().map(|n| n["task"].clone()));
    assert_eq!(
        ["mine", "ops", "adas", "all"].map(tasks),
        [json!([2, 3]), json!([3]), json!([1]), json!([1, 2, 3])]
    );

    for flags in ["--all", "--for root"] {
        let flags = flags.replace("root", queue.json("whoami")["account"].as_str().unwrap());
        ada.refused(&format!("notify add spy {flags} -- cat"), "forbidden");
    }
    assert_eq!(ada.json("notify list"), json!([]));
    ada.refused("notify remove mine", "not_found");
    assert_says(
        &queue.refused("notify add x -- no-such-program", "invalid"),
        &["no-such-program"],
    );
}

#[test]
fn a_message_has_only_what_its_recipient_may_see() {
    let queue = Queue::new();
    queue.member("ada");
    queue.write_script("gate", "test -e open && cat >> log");
    queue.ok("notify add log --format json --for ada -- ./gate");
    queue.add("public --assign ada");
    wait_until("it has failed", || problems(&queue, "") == ["rule_failing"]);
    queue.ok("edit 1 --title secret --assign me");
    queue.write("open", "");
    assert_has(
        &delivered(&queue, "log", 1)[0],
        json!({"kind": "assigned", "task": 1, "title": null, "status": null}),
    );
    assert!(!queue.read("log").contains("secret"));
}

#[test]
fn a_failing_rule_is_a_problem_until_a_retry_delivers_the_same_notice() {
    let queue = Queue::new();
    queue.write_script(
        "flaky",
        "cat >> log; test -e up || { echo s3cret; exit 7; }",
    );
    queue.ok("notify add log --format json -- ./flaky");
    fail_by_hand(&queue, "");
    wait_until("it has failed", || problems(&queue, "") == ["rule_failing"]);
    assert_has(
        &queue.json("notify list")[0],
        json!({"fault": "exit 7", "waiting": 1}),
    );
    let tried = queue.run("notify test log");
    assert!(tried.code == Some(1) && tried.stderr.contains("s3cret"));
    assert!(!queue.contents().contains("s3cret"));

    queue.write("up", "");
    queue.await_empty_outbox();
    let notices = delivered(&queue, "log", 2);
    assert!(notices.iter().all(|notice| *notice == notices[0]));
    assert_eq!(problems(&queue, ""), [""; 0]);
}

#[test]
fn a_delivery_that_is_killed_is_made_again() {
    let queue = Queue::new();
    let script = format!("echo $$ $PPID > new; mv new pids; {UNTIL_GO}; cat >> log");
    queue.write_script("slow", &script);
    queue.ok("notify add log --format json -- ./slow");
    fail_by_hand(&queue, "");
    wait_until("it is being sent", || !queue.read("pids").is_empty());
    let pids = queue.read("pids");
    let pids = Vec::from_iter(pids.split_whitespace().map(|pid| pid.parse().unwrap()));
    kill(Pid::from_raw(pids[1]), Signal::SIGKILL).unwrap();
    wait_until("the command has gone too", || !is_alive(pids[0]));
    assert_eq!(problems(&queue, "--max-age 0s"), ["rule_late"]);

    queue.write("go", "");
    queue.ok("sweep");
    assert_eq!(delivered(&queue, "log", 1)[0]["task"], 1);
}

#[test]
fn a_thousand_failures_make_a_handful_of_messages() {
    let queue = Queue::with_tasks(1000, "--max-retries 0");
    add_rule(&queue, "log", "");
    queue.run("work --any --drain -q -j4 -- false");
    let notices = delivered(&queue, "log", 1000);
    let mut tasks = Vec::from_iter(notices.iter().map(|one| one["task"].as_i64().unwrap()));
    tasks.sort();
    assert_eq!(tasks, Vec::from_iter(1..=1000));
    let messages = messages(&queue, "log");
    assert!(messages.len() <= 10, "{}", messages.len());
    for message in messages {
        assert!(message["text"].as_str().unwrap().len() < 16 << 10);
    }
}

#[test]
fn a_rule_that_cannot_deliver_counts_what_it_has_no_room_for() {
    let queue = Queue::new();
    queue.member("ada");
    queue.write_script("gate", "test -e open && cat >> log");
    queue.ok("notify add log --format json --for ada -- ./gate");
    let queue = queue.filled(10_005, "--assign ada");
    assert_eq!(queue.json("notify list")[0]["waiting"], 10_000);
    queue.write("open", "");
    queue.await_empty_outbox();
    let left_out = |message: &Value| message["left_out"].as_i64().unwrap();
    assert_eq!(messages(&queue, "log").iter().map(left_out).sum::<i64>(), 5);
}

#[test]
fn a_long_job_in_the_only_slot_holds_up_no_delivery() {
    let queue = Queue::new();
    add_rule(&queue, "log", "");
    queue.ok("submit --max-retries 0 -- false");
    queue.ok(&format!("submit -- {UNTIL_GO}"));
    let worker = queue.spawn("work --commands --drain");
    assert_eq!(delivered(&queue, "log", 1)[0]["task"], 1);
    wait_until("the long job runs", || queue.status(2) == "claimed");
    queue.write("go", "");
    worker.finish();
}

#[test]
fn the_command_is_only_in_a_private_file_without_which_the_rule_is_off() {
    let queue = Queue::in_file();
    let files = || queue.sh("grep -rl hook-s3cret . || true").success();
    queue.ok("notify add chat -- echo hook-s3cret");
    let file = files();
    assert!(file.starts_with("./.local/state/claimq/environments/") && !file.contains('\n'));
    assert_eq!(queue.sh(&format!("stat -c %a {file}")).success(), "600");
    assert!(!(queue.contents() + &queue.ok("notify list --json")).contains("s3cret"));
    queue.ok("sweep");
    queue.ok("notify test chat");

    std::fs::remove_file(queue.path(&file)).unwrap();
    fail_by_hand(&queue, "");
    assert_eq!(problems(&queue, ""), ["rule_off"]);
    assert_eq!(queue.json("notify list")[0]["waiting"], 0);
    assert_says(&queue.refused("notify test chat", "conflict"), &["is gone"]);

    queue.ok("notify add chat -- echo hook-s3cret");
    assert_eq!(problems(&queue, ""), [""; 0]);
    queue.ok("notify remove chat");
    assert_eq!(files(), "");
}

#[test]
fn a_rule_for_others_is_off_once_its_author_is_no_longer_staff() {
    let queue = Queue::new();
    let ada = queue.member("ada");
    queue.ok("account role ada staff");
    add_rule(&ada, "all", "--all");
    queue.ok("account role ada member");
    fail_by_hand(&queue, "");
    assert_eq!(problems(&queue, ""), ["rule_off"]);
    assert_eq!(queue.json("notify remove all --author ada")["waiting"], 0);
    assert_eq!(queue.read("all"), "");
}

#[test]
fn a_restored_queue_has_the_rule_and_sends_only_what_was_waiting() {
    let (queue, copy) = (Queue::new(), Queue::new());
    fail_by_hand(&queue, "");
    queue.write_script(
        "gate",
        "test \"$CLAIMQ_DB\" = \"$(cat allowed)\" && cat >> log",
    );
    queue.ok("notify add log --format json -- ./gate");
    fail_by_hand(&queue, "");
    queue.write("allowed", copy.address());
    copy.feed("import --restore -", queue.ok("export") + "\n")
        .success();
    copy.ok("sweep");
    copy.await_empty_outbox();
    let notices = delivered(&queue, "log", 1);
    assert_eq!((notices.len(), &notices[0]["task"]), (1, &json!(2)));
    queue.ok("notify remove log");
}

#[test]
fn a_worker_that_stays_sends_follow_ups_but_no_sooner_than_the_sweeps() {
    let queue = Queue::new();
    queue.member("ada");
    queue.add("four days quiet --assign ada");
    queue.add("eight days quiet --assign ada");
    queue.ok("sweep --idle 7d");
    queue.sql("UPDATE tasks SET quiet_since = quiet_since - id * 4 * 86400000");
    add_rule(&queue, "log", "--for ada");
    let worker = queue.spawn("work --lane other -- true");
    assert_has(
        &delivered(&queue, "log", 1)[0],
        json!({"kind": "follow_up", "task": 2}),
    );
    assert!(!queue.events(1).contains(&"follow_up".to_owned()));
    drop(worker);

    queue.ok("sweep --idle 7d");
    queue.sql("UPDATE settings SET swept_at = 1");
    let _worker = queue.spawn("work --lane other -- true");
    assert_eq!(delivered(&queue, "log", 2)[1]["task"], 1);
}

#[test]
fn notices_wait_while_the_folder_of_a_rules_file_is_out_of_reach() {
    let queue = Queue::new();
    add_rule(&queue, "log", "");
    queue.sh("mv .local/state away").success();
    fail_by_hand(&queue, "");
    queue.sh("mv away .local/state").success();
    queue.ok("sweep");
    assert_eq!(delivered(&queue, "log", 1)[0]["task"], 1);
}

#[test]
fn a_worker_that_is_done_waits_for_the_message_that_is_on_its_way() {
    let queue = Queue::new();
    queue.write_script("slow", "touch begun; sleep 1; cat > sent");
    queue.write_script("wait", "until test -e begun; do sleep 0.02; done");
    queue.ok("notify add slow -- ./slow");
    for program in ["false", "./wait"] {
        queue.ok(&format!("submit -- {program}"));
    }
    queue.run("work --commands --drain");
    assert!(queue.read("sent").starts_with("Task 1: failed"));
}
