//! A submitted command means what it would have meant to the user's shell.

use serde_json::json;

use crate::support::{Queue, assert_says};

#[test]
#[ignore = "needs bash, zsh and ksh"]
fn lines_run_in_the_submitters_shell() {
    for shell in ["bash", "zsh", "ksh"] {
        let queue = Queue::new().with_variable("SHELL", format!("/bin/{shell}"));
        queue
            .feed(
                "submit --lines",
                "false &> log\n[[ a = a ]] \\\n  && echo 'b \\\nc'\n",
            )
            .success();
        queue.ok("submit --shell 'echo {1..3}'");
        queue.ok("schedule submit s --every 1h --shell -- '[[ -n $CLAIMQ_SLOT ]] && echo slot'");
        queue.ok("schedule run s");
        assert_eq!(queue.run("work --commands --drain").code, Some(8));
        assert_eq!(queue.ids("--status failed"), [1], "{shell}");
        assert_eq!(
            [2, 3, 4].map(|id| queue.ok(&format!("output {id}"))),
            ["b \\\nc", "1 2 3", "slot"]
        );
    }
}

#[test]
fn a_line_needs_the_shell_flag_and_a_program_with_a_space_in_its_name_does_not() {
    let queue = Queue::new().with_variable("SHELL", "/usr/bin/fish");
    for command in ["submit", "schedule submit s --every 1h"] {
        for (rest, way_out) in [
            ("-- 'make all'", "--shell"),
            ("--shell -- make all", "quotes"),
            ("--shell", "no command"),
        ] {
            assert_says(
                &queue.refused(&format!("{command} {rest}"), "invalid"),
                &[way_out],
            );
        }
    }
    for (script, cause) in [
        ("true\nrm -r a \\\n", "backslash"),
        ("true\nfalse # C:\\\ntrue\n", "in a comment"),
        ("true\nrm -r a\rls b\r", "carriage return"),
        ("true\n# jobs\rls b\r", "carriage return"),
    ] {
        let unclear = queue.feed("--json submit --lines", script);
        assert_says(&unclear.refused("invalid"), &["line 2", cause]);
    }

    queue.write_script("bin/my job", "echo ran");
    queue.ok("submit -- './bin/my job'");
    queue.ok("submit --env PATH=bin -- 'my job'");
    assert_eq!(
        queue.json("submit --shell 'echo a | tr a b'")["command"]["argv"],
        json!(["sh", "-c", "echo a | tr a b"])
    );
    queue
        .feed("submit --lines", "echo c \\\r\n  d\r\n")
        .success();
    queue.ok("work --commands --drain");
    assert_eq!(
        [1, 2, 3, 4].map(|id| queue.ok(&format!("output {id}"))),
        ["ran", "ran", "b", "c d"]
    );
    assert_eq!(queue.task(4)["title"], "echo c   d");
}

#[test]
fn a_script_with_no_interpreter_line_runs_under_sh() {
    let queue = Queue::new();
    let script = r#"mkdir bin; echo 'echo "got $1"' > bin/job; chmod +x bin/job; cd bin
        claimq submit -- ./job 'a b'; PATH=$PWD:$PATH claimq submit -- job c"#;
    queue.sh(script).success();
    queue.add("d");
    queue.ok("work --commands --drain");
    queue.ok("work --any --drain -- bin/job {title}");
    assert_eq!(
        [1, 2, 3].map(|id| queue.ok(&format!("output {id}"))),
        ["got a b", "got c", "got d"]
    );
}

#[test]
fn a_schedule_follows_a_link_in_its_folder_and_a_single_command_stays_where_it_was() {
    let queue = Queue::new();
    queue.write("r1/version", "1");
    queue.write("r2/version", "2");
    let script = "set -e; ln -s r1 current; cd current
        claimq submit -- cat version
        claimq schedule submit linked --every 1h -- cat version
        env PWD=$HOME/r2 claimq schedule submit stale --every 1h -- cat version
        cd; ln -sfn r2 current
        claimq schedule run linked; claimq schedule run stale; claimq work --commands --drain";
    queue.sh(script).success();
    assert_eq!(
        [1, 2, 3].map(|id| queue.ok(&format!("output {id}"))),
        ["1", "2", "1"]
    );
}

#[test]
fn a_scheduled_command_has_its_schedules_zone() {
    let queue = Queue::new().with_variable("TZ", "EST5");
    for (flags, offset) in [
        ("--tz UTC+2", "+0200"),
        ("--tz=-03:30 --any-host", "-0330"),
        ("--tz UTC+2 --env TZ=JST-9", "+0900"),
        ("", "-0500"),
    ] {
        queue.ok(&format!(
            "schedule submit s --cron '0 0 1 1 *' {flags} -- date +%z"
        ));
        let id = queue.ok("schedule run s");
        queue.ok("work --commands --drain");
        assert_eq!(queue.ok(&format!("output {id}")), offset, "{flags}");
    }
}

#[test]
fn a_key_refuses_another_command_than_its_tasks() {
    let queue = Queue::new();
    queue.ok("submit --key k --env N=1 -- echo a");
    queue.add("a to-do --key plain");
    let before = queue.contents();
    for (script, difference) in [
        (
            "claimq --json submit --key k --env N=1 -- echo b",
            "other arguments",
        ),
        ("claimq --json submit --key k --env N=2 -- echo a", "--env"),
        (
            "claimq --json submit --key k --env N=1 --any-host -- echo a",
            "another host",
        ),
        (
            "cd /; claimq --json submit --key k --env N=1 -- echo a",
            "another folder",
        ),
        (
            "claimq --json submit --key k --env N=1 --task-timeout 1h -- echo a",
            "--task-timeout",
        ),
        (
            "claimq --json submit --key k --env N=1 --set a=b -- echo a",
            "another payload",
        ),
        ("claimq --json submit --key plain -- echo a", "no command"),
    ] {
        assert_says(&queue.sh(script).refused("conflict"), &[difference]);
    }
    let from_elsewhere = "OTHER=1 PATH=$PATH:/opt claimq submit --key k --env N=1 -- echo a";
    assert_eq!(queue.sh(from_elsewhere).success(), "1");
    assert_eq!(queue.contents(), before);
}
