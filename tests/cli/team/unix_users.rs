//! A queue that real Unix users share. `.ci/run` creates them.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{BINARY, Queue, Running, assert_has, assert_says, wait_until};

/// A folder that the users can enter, with a copy of claimq that they can run, and a queue that `claimq-a` owns.
fn shared_queue() -> Queue {
    let queue = Queue::missing().with_variable("CLAIMQ_DB", "team/queue.db");
    std::fs::set_permissions(queue.path(""), PermissionsExt::from_mode(0o777)).unwrap();
    queue
        .sh(&format!("install -m 755 {BINARY} claimq"))
        .success();
    as_user(&queue, "claimq-a", "./claimq init --group claimq-team")
        .finish()
        .success();
    queue
}

fn as_user(queue: &Queue, user: &str, script: &str) -> Running {
    let mut command = queue.program("setpriv");
    command.args([
        "--reuid",
        user,
        "--regid",
        user,
        "--init-groups",
        "sh",
        "-ec",
        &format!("umask 077; {script}"),
    ]);
    Running::start(&mut command)
}

#[test]
#[ignore = "needs root, and the users that .ci/run creates"]
fn two_users_with_umask_077_share_a_queue_in_turn_and_at_once() {
    let queue = shared_queue();
    let run = |user, script| as_user(&queue, user, script).finish().success();
    run(
        "claimq-b",
        "rm team/queue.db-lock; ./claimq add from b --assign claimq-a",
    );
    run("claimq-a", "./claimq done 1");
    assert!(run("claimq-b", "./claimq inbox").contains("review wanted"));
    assert!(
        run("claimq-a", "./claimq whoami").contains("staff")
            && run("claimq-b", "./claimq whoami").contains("member")
    );

    let busy = "for n in $(seq 40); do ./claimq add x --lane l >/dev/null; ./claimq work --lane l --once -- true; done";
    let both =
        ["claimq-a", "claimq-b", "claimq-a", "claimq-b"].map(|user| as_user(&queue, user, busy));
    assert_eq!(both.map(|user| user.finish().success()), [""; 4]);
    let status: Value =
        serde_json::from_str(&run("claimq-a", "./claimq check; ./claimq status --json")).unwrap();
    assert_eq!(status["counts"]["resolved"], 160);
}

/// Scripts that kill `add` at each step by which a side file gets its mode or its owner, and last
/// at its commit. Each then prints the `format` of the side files that exist, without repeats.
fn killed_at_each_step(format: &str) -> Vec<String> {
    let steps = ["fchmod", "fchown"]
        .into_iter()
        .flat_map(|call| (1..=4).map(move |nth| (call, nth)));
    let script = |(call, nth)| {
        format!(
            "strace -o /dev/null -e inject={call}:signal=KILL:when={nth} \
             -e inject=fdatasync,fsync:signal=KILL ./claimq add x || true
             find team -name 'queue.db-???' -printf '{format}\\n' | sort -u"
        )
    };
    steps.map(script).collect()
}

#[test]
#[ignore = "needs strace, root, and the users that .ci/run creates"]
fn side_files_are_the_groups_from_the_moment_that_they_exist() {
    let queue = shared_queue();
    let mut modes = BTreeSet::new();
    for script in killed_at_each_step("%m") {
        modes.insert(as_user(&queue, "claimq-a", &script).finish().success());
        as_user(&queue, "claimq-b", "./claimq add x")
            .finish()
            .success();
    }
    assert_eq!(Vec::from_iter(modes), ["", "660"]);
}

#[test]
#[ignore = "needs strace, root, and the users that .ci/run creates"]
fn root_never_locks_an_owner_out_and_stays_root_in_its_log_and_its_commands() {
    let queue = shared_queue();
    queue.sh("chmod 600 team/queue.db").success();
    let mut owners = BTreeSet::new();
    for script in killed_at_each_step("%u") {
        owners.insert(queue.sh(&script).success());
        as_user(&queue, "claimq-a", "./claimq add x")
            .finish()
            .success();
    }
    assert_eq!(Vec::from_iter(owners), ["", "claimq-a"]);

    queue.ok("work --any --once -- sh -pc 'echo $(id -u):$(id -g)'");
    assert_has(
        &queue.task(1),
        json!({"result": "0:0", "completed_by": "root"}),
    );
    queue.sh("mkdir -m 700 private; cp -p team/queue.db private/; claimq add x --db private/queue.db").success();
}

#[test]
#[ignore = "needs root, and the users that .ci/run creates"]
fn a_user_who_can_only_read_gets_a_clear_error_and_cannot_lock_the_others_out() {
    let queue = shared_queue();
    queue
        .sh("chmod o+r team/queue.db; chmod o+rwx team")
        .success();
    for line in ["list", "add x", "claim"] {
        let error = as_user(&queue, "claimq-reader", &format!("./claimq --json {line}"))
            .finish()
            .refused("io");
        assert_says(&error, &["queue.db", "write permission"]);
    }
    assert_ne!(
        as_user(&queue, "claimq-reader", "flock team/queue.db-lock true")
            .finish()
            .code,
        Some(0)
    );
    assert_eq!(
        queue.sh("ls team").success(),
        "queue.db\nqueue.db-lock\nqueue.db-reserve"
    );
    assert_eq!(
        as_user(&queue, "claimq-b", "./claimq add x")
            .finish()
            .success(),
        "1"
    );
}

#[test]
#[ignore = "needs root, and the users that .ci/run creates"]
fn a_read_only_folder_is_named_and_the_queue_works_again_once_it_is_writable() {
    let queue = shared_queue();
    let add = || as_user(&queue, "claimq-a", "./claimq add x --json").finish();
    queue.sh("chmod a-w team").success();
    assert_says(&add().refused("io"), &["folder", "team"]);
    queue.sh("chmod ug+w team").success();
    assert!(add().success().starts_with("{\"id\":1,"));
}

#[test]
#[ignore = "needs root, and the users that .ci/run creates"]
fn a_folder_with_other_files_in_it_is_not_given_to_the_group() {
    let queue = Queue::missing();
    queue.write("diary.txt", "private");
    assert_says(
        &queue.refused("init --group claimq-team", "invalid"),
        &["chgrp"],
    );
    assert!(!queue.db().exists());
}

#[test]
#[ignore = "needs root, and the users that .ci/run creates"]
fn only_a_worker_of_the_submitters_unix_user_has_their_environment() {
    let queue = shared_queue();
    let run = |user, script: &str| as_user(&queue, user, script).finish().success();
    let submit = "TOKEN=secret ./claimq submit --env GIVEN=1 -- sh -c 'echo $GIVEN,$TOKEN'";
    // The second user cannot write the home that the first has taken.
    for (submitter, worker, output) in [
        ("claimq-a", "claimq-a", "1,secret"),
        ("claimq-b", "claimq-b", "1,secret"),
        ("claimq-b", "claimq-a", "1,"),
    ] {
        let id = run(submitter, submit);
        run(
            worker,
            &format!("./claimq work --commands --drain --trust {submitter}"),
        );
        assert_eq!(run("claimq-a", &format!("./claimq output {id}")), output);
    }
    let file = run("claimq-a", "./claimq show 3 --field environment_file");
    assert_eq!(
        run("claimq-a", &format!("test -r {file} || echo hidden")),
        "hidden"
    );
    run("claimq-a", "./claimq purge 1-3 --yes");
    assert!(queue.path(&file).exists());
    run("claimq-b", "./claimq sweep");
    assert!(!queue.path(&file).exists());
}

#[test]
#[ignore = "needs root, and the users that .ci/run creates"]
fn only_the_user_who_owns_a_rule_runs_its_command() {
    let queue = shared_queue();
    let run = |user, script| as_user(&queue, user, script).finish().success();
    let rule =
        "mkdir a; HOME=$PWD/a ./claimq notify add log --shell 'cat >/dev/null; id -un >> ran'";
    run("claimq-a", rule);
    run(
        "claimq-b",
        "./claimq add first --assign claimq-a; ./claimq sweep",
    );
    queue.ok("sweep");
    assert_eq!(queue.read("ran"), "");
    run("claimq-a", "./claimq sweep");
    assert_eq!(queue.read("ran"), "claimq-a\n");

    let _worker = as_user(&queue, "claimq-a", "exec ./claimq work --lane idle -- true");
    wait_until("it runs", || !queue.live_workers().is_empty());
    run("claimq-b", "./claimq add second --assign claimq-a");
    wait_until("it is sent", || queue.read("ran") == "claimq-a\nclaimq-a\n");
}
