//! The environment of a submitted command: what it gets, where that is kept, and for how long.

use serde_json::json;

use crate::support::{Queue, wait_until};

const SECRET: &str = "hunter2";

/// The mode of each file under the home folder that has `SECRET` in it. The queue's file is there too.
fn modes_of_files_with_the_secret(queue: &Queue) -> Vec<String> {
    let found = queue.sh(&format!("grep -rlZ {SECRET} . | xargs -0r stat -c %a"));
    found.success().lines().map(str::to_owned).collect()
}

fn copies(queue: &Queue) -> usize {
    modes_of_files_with_the_secret(queue).len()
}

#[test]
fn a_command_gets_its_submitters_variables_and_the_queue_never_has_them() {
    let queue = Queue::new();
    let submitter = queue.with_variable("TOKEN", SECRET);
    queue.write_script(
        "job",
        r#"printf '%s|' "${#TOKEN}" "$ODD" "$TZ" "$GIVEN" "${CLAIMQ_MINE-}""#,
    );
    let script = r#"export ODD="$(printf 'a\n=\351')" TZ=Asia/Tokyo GIVEN=old CLAIMQ_MINE=1
        for n in 1 2; do claimq submit --env GIVEN=new -- ./job; done
        claimq submit --any-host -- ./job"#;
    submitter.sh(script).success();
    // The worker's own folders and variables do not matter.
    let worker = queue
        .with_variable("HOME", "/nonexistent")
        .with_variable("GIVEN", "worker's");
    worker.ok("work --commands --drain");
    assert_eq!(queue.ok("output 2"), "7|a\n=\u{fffd}|Asia/Tokyo|new||");
    assert_eq!(queue.ok("output 3"), "0|||||");
    assert_eq!(queue.task(3)["environment_file"], json!(null));

    queue.ok("backup copy.db");
    queue.write("export.jsonl", queue.contents() + &queue.ok("show 1"));
    assert_eq!(modes_of_files_with_the_secret(&queue), ["600"]);
    let file = queue.ok("show 1 --field environment_file");
    assert!(queue.read(&file).contains(SECRET));
}

#[test]
fn the_file_stays_until_no_task_or_schedule_of_any_queue_has_it() {
    let queue = Queue::new();
    let submitter = queue.with_variable("TOKEN", SECRET);
    for line in [
        "submit -- true",
        "submit -- true",
        "submit --db other.db -- true",
    ] {
        submitter.ok(line);
    }
    queue.ok("cancel 1 2");
    queue.ok("purge 1 --yes");
    queue.ok("cancel 1 --db other.db");
    queue.ok("purge 1 --yes --db other.db");
    assert_eq!(copies(&queue), 1);
    queue.ok("purge 2 --yes");
    assert_eq!(copies(&queue), 0);

    for tidying in ["sweep", "work --lane a --once -- true"] {
        submitter.ok("schedule submit s --every 1h -- true");
        queue.ok(tidying);
        assert_eq!(copies(&queue), 1);
        queue.ok("schedule remove s");
        queue.ok(tidying);
        assert_eq!(copies(&queue), 0);
    }
}

#[test]
fn a_restored_queue_keeps_what_it_needs_and_an_old_backup_takes_nothing() {
    let queue = Queue::new();
    queue.ok("backup old.db");
    queue
        .with_variable("TOKEN", SECRET)
        .ok("submit -- sh -c 'echo ${#TOKEN}'");
    queue.ok("sweep --db old.db");
    queue
        .sh("claimq export | claimq import --restore --db moved.db")
        .success();
    queue.ok("cancel 1");
    queue.ok("purge 1 --yes");
    let moved = queue.with_variable("CLAIMQ_DB", "moved.db");
    moved.ok("work --commands --drain");
    assert_eq!(moved.ok("output 1"), "7");
    moved.ok("purge 1 --yes");
    assert_eq!(copies(&queue), 0);
}

#[test]
fn a_new_queue_at_the_same_path_leaves_the_files_of_the_one_that_was_moved_away() {
    let script = "set -e; export CLAIMQ_DB=a.db
        N=1 claimq submit -- printenv N > /dev/null
        mv a.db b.db; claimq init > /dev/null; claimq sweep > /dev/null
        CLAIMQ_DB=b.db; claimq work --commands --drain; claimq output 1";
    assert_eq!(Queue::new().sh(script).success(), "1");
}

#[test]
fn a_failed_task_takes_the_environment_of_a_repeat_with_its_key() {
    let queue = Queue::new();
    let submit = |n| {
        let submitter = queue.with_variable("N", n);
        submitter.ok("submit --key k -- sh -c 'exit $N'")
    };
    assert_eq!([submit(3), submit(0)], ["1", "1"]);
    assert_eq!(queue.run("work --commands --drain").code, Some(8));
    submit(0);
    queue.ok("retry 1");
    queue.ok("work --commands --drain");
    assert_eq!(queue.status(1), "resolved");
}

#[test]
fn no_sweep_takes_the_file_of_a_command_that_is_being_submitted() {
    let queue = Queue::new();
    let _sweeper = queue.spawn_sh("while [ ! -e stop ] && claimq sweep; do :; done");
    let script = "for n in $(seq 40); do N=$n claimq submit -- printenv N; done; touch stop";
    queue.sh(script).success();
    queue.ok("work --commands --drain -j4");
    assert_eq!(queue.ok("output 40"), "40");
}

#[test]
fn an_environment_that_is_gone_or_altered_fails_the_attempt_and_can_be_recorded_again() {
    for damage in [
        "rm -r .local/state",
        ": > \"$(claimq show 1 --field environment_file)\"",
    ] {
        let queue = Queue::new().with_variable("N", 1);
        let submit = "submit --key k -- sh -c 'echo $N > ran'";
        queue.ok(submit);
        queue.ok("schedule submit s --every 1h -- touch ran");
        queue.ok("schedule run s");
        queue.sh(damage).success();
        assert_eq!(queue.run("work --commands --drain").code, Some(8));
        let reason = |id| queue.ok(&format!("show {id} --field result.error.message"));
        assert!(
            reason(1).contains("`claimq submit` again, then `claimq retry 1`"),
            "{}",
            reason(1)
        );
        assert!(
            reason(2).contains("`claimq schedule submit` again"),
            "{}",
            reason(2)
        );
        assert!(!queue.path("ran").exists());

        assert_eq!(queue.with_variable("N", 2).ok(submit), "1");
        queue.ok("retry 1");
        queue.ok("work --commands --drain");
        assert_eq!(queue.read("ran"), "2\n");
    }
}

#[test]
fn a_schedule_leaves_out_what_belongs_to_one_login() {
    let queue = Queue::new();
    let script = "export SSH_AUTH_SOCK=s DISPLAY=d TMUX=t VIRTUAL_ENV=v
        set -- sh -c 'echo $SSH_AUTH_SOCK,$DISPLAY,$TMUX,$VIRTUAL_ENV'
        claimq submit -- \"$@\"
        claimq schedule submit s --every 1h --env DISPLAY -- \"$@\"
        claimq schedule run s; claimq work --commands --drain";
    queue.sh(script).success();
    assert_eq!(
        [1, 2].map(|id| queue.ok(&format!("output {id}"))),
        ["s,d,t,v", ",d,,v"]
    );
}

#[test]
fn a_workers_key_reaches_a_command_only_in_a_private_file_that_goes_with_the_worker() {
    let queue = Queue::new();
    queue.ok("account add ada");
    let key = queue.ok("account key ada");
    let ada = queue.with_variable("CLAIMQ_KEY", &key);
    ada.ok(r#"submit -- sh -c 'env; stat -c mode=%a "$CLAIMQ_KEY_FILE"; claimq note reached'"#);
    ada.ok("work --commands --drain");
    let output = queue.ok("output 1");
    assert!(
        !output.contains(&key) && output.ends_with("mode=600"),
        "{output}"
    );
    assert_eq!(queue.log("1 --event note")[0]["actor"], "ada");
    let has_a_copy = || queue.sh(&format!("grep -rq {key} .local")).code == Some(0);
    assert!(!has_a_copy());

    let killed = ada.spawn("work --commands");
    wait_until("it has written the key", has_a_copy);
    drop(killed);
    queue.ok("sweep");
    assert!(!has_a_copy());

    let piped = format!(
        "echo {key} | CLAIMQ_KEY_FILE=/dev/stdin claimq submit --start -- claimq note again"
    );
    queue.sh(&piped).success();
    queue.ok("wait 2");
    wait_until("the worker has left", || !has_a_copy());
}

#[test]
fn python_is_unbuffered_unless_the_user_said_otherwise() {
    let queue = Queue::new();
    let print = "sh -c 'echo \"[$PYTHONUNBUFFERED]\"'";
    queue.ok(&format!("submit -- {print}"));
    queue
        .with_variable("PYTHONUNBUFFERED", "")
        .ok(&format!("submit -- {print}"));
    queue.add("plain");
    queue.ok("work --commands --drain");
    queue.ok(&format!("work --any --drain -- {print}"));
    assert_eq!(
        [1, 2, 3].map(|id| queue.ok(&format!("output {id}"))),
        ["[1]", "[]", "[1]"]
    );
}
