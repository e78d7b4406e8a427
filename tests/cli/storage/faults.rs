//! A failing system: the right exit code and cause, nothing half written, and recovery afterwards.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Queue, Running, assert_has, assert_says, is_alive, wait_until};
use crate::work::stopping::with_stubborn_command;

const SOLE_ACCESS: &str = "CLAIMQ_SOLE_ACCESS";

#[test]
fn a_file_that_is_foreign_damaged_or_too_new_is_refused_and_left_as_it_was() {
    type Spoil = fn(&Queue);
    let cases: [(Spoil, &str, &str); 6] = [
        (
            |queue| queue.write("queue.db", "x"),
            "damaged",
            "not a claimq queue",
        ),
        (
            |queue| queue.write("queue.db", "a letter, not a database"),
            "damaged",
            "not a claimq queue",
        ),
        (
            |queue| {
                queue
                    .sqlite()
                    .execute_batch("PRAGMA application_id = 0")
                    .unwrap()
            },
            "damaged",
            "another program",
        ),
        (
            |queue| {
                queue
                    .sqlite()
                    .execute_batch("PRAGMA user_version = 99")
                    .unwrap()
            },
            "too_new",
            "format 99",
        ),
        (
            |queue| queue.write("queue.db", &std::fs::read(queue.db()).unwrap()[..20_000]),
            "damaged",
            "damaged",
        ),
        (
            |queue| {
                drop(queue.sh("dd if=/dev/zero of=queue.db bs=1 seek=100 count=3000 conv=notrunc"))
            },
            "damaged",
            "damaged",
        ),
    ];
    for (spoil, code, cause) in cases {
        let queue = Queue::in_file().filled(100, "");
        spoil(&queue);
        let before = std::fs::read(queue.db()).unwrap();
        for line in ["list", "add x", "claim", "init", "check", "backup copy.db"] {
            assert_says(&queue.refused(line, code), &[cause]);
        }
        assert!(std::fs::read(queue.db()).unwrap() == before, "{cause}");
    }
}

#[test]
fn a_write_that_the_disk_refuses_leaves_nothing_behind() {
    let queue = Queue::in_file().filled(1, "");
    queue.write("big.txt", "a title\n".repeat(20_000));
    let before = queue.contents();
    queue
        .sh("trap '' XFSZ; ulimit -f 400; claimq import big.txt --json")
        .refused("io");
    assert_eq!(queue.contents(), before);
    assert_eq!(queue.json("import big.txt")["created"], 20_000);
    queue.ok("check");
}

#[test]
fn the_limit_on_file_size_is_named_and_a_backup_that_meets_it_leaves_nothing() {
    let queue = Queue::in_file().filled(3000, "");
    queue.write("big.txt", "a title\n".repeat(5000));
    let before = queue.contents();
    for line in ["backup copy.db", "import big.txt", "export >out.txt"] {
        let error = queue
            .sh(&format!("ulimit -f 200; claimq --json {line}"))
            .refused("io");
        assert_says(&error, &["ulimit -f"]);
    }
    assert_eq!(queue.contents(), before);
    assert_eq!(
        queue.sh("ls -A").success(),
        "big.txt\nout.txt\nqueue.db\nqueue.db-lock\nqueue.db-reserve"
    );
}

#[test]
fn a_file_with_a_hard_link_is_read_and_written_only_on_the_users_word() {
    let queue = Queue::in_file().filled(2, "");
    queue.sh("ln queue.db other.db").success();
    for name in ["queue.db", "other.db"] {
        let queue = queue
            .with_variable("CLAIMQ_DB", name)
            .with_variable(SOLE_ACCESS, 0);
        for line in [
            "add x",
            "claim",
            "work --any --once -- true",
            "backup copy.db",
            "list",
            "status --check",
            "export",
        ] {
            assert_says(
                &queue.refused(line, "io"),
                &["hard link", "mount", SOLE_ACCESS],
            );
        }
    }
    assert_eq!(queue.with_variable(SOLE_ACCESS, 1).add("x"), 3);
    queue.sh("rm other.db; ln -s queue.db other.db").success();
    assert_eq!(queue.add("x --db other.db"), 4);
}

#[test]
#[ignore = "needs root, to mount in a namespace of its own"]
fn a_file_that_is_mounted_alone_is_refused_and_a_mounted_folder_is_not() {
    let queue = Queue::in_file().filled(1, "");
    queue.sh("mkdir box; touch box/queue.db").success();
    let within = |mount: &str, line: &str| {
        let script = format!("mount --bind {mount}; {line} --json --db box/queue.db");
        queue.sh(&format!("unshare --mount sh -ec '{script}'"))
    };
    let alone = "queue.db box/queue.db";
    assert_says(
        &within(alone, "claimq claim").refused("io"),
        &["mount the folder", SOLE_ACCESS],
    );
    within(alone, "claimq list").refused("io");
    within(alone, &format!("{SOLE_ACCESS}=1 claimq add x")).success();
    within(". box", "claimq add x").success();
    assert_eq!(queue.ids("--status new"), [1, 2, 3]);
}

#[test]
#[ignore = "needs a C compiler at run time, and a dynamically linked binary"]
fn a_full_disk_and_a_network_file_system_are_each_named() {
    let queue = Queue::in_file().filled(2, "");
    queue.write("faults.c", include_str!("faults.c"));
    queue.sh("cc -shared -fPIC -o faults.so faults.c").success();
    let with = |fault: &str| {
        queue
            .with_variable("LD_PRELOAD", queue.path("faults.so").display())
            .with_variable(fault, 1)
    };
    let claim = queue.claim("");
    let before = queue.contents();
    for line in [
        "add x",
        "claim",
        &format!("done {claim}"),
        "work --any --once -- touch ran",
        "backup copy.db",
    ] {
        assert_says(&with("DISK_IS_FULL").refused(line, "io"), &["full"]);
        assert_says(
            &with("FOLDER_IS_ON_NFS").refused(line, "io"),
            &["network file system (NFS)"],
        );
        assert_says(
            &with("FOLDER_IS_ON_VBOXSF").refused(line, "io"),
            &["vboxsf", SOLE_ACCESS],
        );
    }
    with("FOLDER_IS_ON_VBOXSF").refused("list", "io");
    with("FOLDER_IS_ON_VBOXSF")
        .with_variable(SOLE_ACCESS, 1)
        .ok("list");
    with("FOLDER_IS_ON_NFS")
        .with_variable(SOLE_ACCESS, 1)
        .refused("list", "io");
    assert_eq!(queue.contents(), before);
    assert_eq!(
        queue.sh("ls -A").success(),
        "faults.c\nfaults.so\nqueue.db\nqueue.db-lock\nqueue.db-reserve"
    );
    queue.ok(&format!("done {claim}"));
    queue.ok("check");
}

#[test]
fn a_worker_whose_file_is_deleted_or_replaced_stops_and_harms_no_other() {
    for (swap, titles) in [
        ("rm queue.db", "fresh"),
        ("mv other.db queue.db", "other\nfresh"),
    ] {
        let queue = Queue::in_file().filled(1, "");
        queue.ok("add other --db other.db");
        let (worker, grandchild) = with_stubborn_command(&queue, "work --any --json");
        queue.sh(swap).success();
        assert_says(&worker.finish().refused("io"), &["deleted or replaced"]);
        assert!(!is_alive(grandchild));
        queue.add("fresh");
        assert_eq!(
            queue
                .sh("claimq check && claimq list --format csv | cut -d, -f2 | tail -n +2")
                .success(),
            titles
        );
    }
}

#[test]
fn a_worker_stops_cleanly_when_the_file_becomes_too_new() {
    let queue = Queue::in_file().filled(1, "");
    let (worker, grandchild) = with_stubborn_command(&queue, "work --any --json");
    queue
        .sqlite()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    worker.finish().refused("too_new");
    assert!(!is_alive(grandchild));
}

#[test]
fn a_stopped_process_that_holds_the_lock_makes_writers_busy_and_leaves_readers_alone() {
    let queue = Queue::in_file().filled(1, "");
    queue.write("big.txt", "a title\n".repeat(30_000));
    let import = queue.spawn("import big.txt");
    let side_lock = std::fs::File::open(queue.path("queue.db-lock")).unwrap();
    wait_until("the import is writing", || {
        queue
            .path("queue.db-wal")
            .metadata()
            .is_ok_and(|wal| wal.len() > 0)
    });
    import.signal(Signal::SIGSTOP);
    assert!(side_lock.try_lock().is_err());
    assert_says(
        &queue.refused("claim --busy-timeout 100ms", "busy"),
        &["safe to repeat", "stopped"],
    );
    assert_eq!(queue.ids(""), [1]);
    import.signal(Signal::SIGCONT);
    assert_eq!(queue.claim("").id, 1);
    import.finish().success();
}

#[test]
fn a_claim_whose_reply_cannot_be_written_is_released() {
    let queue = Queue::with_tasks(1, "");
    let full = std::path::Path::new("/dev/full")
        .exists()
        .then_some(">/dev/full");
    for redirection in [">&-", "1</dev/null"].into_iter().chain(full) {
        assert_says(
            &queue
                .sh(&format!("claimq claim --json {redirection}"))
                .refused("io"),
            &["stdout", "released"],
        );
        queue
            .sh(&format!("claimq list --json {redirection}"))
            .refused("io");
    }
    for line in ["claim --shell", "export"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            Running::start(queue.command(line).stdout(writer))
                .finish()
                .code,
            Some(1),
            "{line}"
        );
    }
    assert_has(&queue.task(1), json!({"status": "new", "retry_count": 0}));
}

#[test]
#[ignore = "needs faketime"]
fn a_jump_of_the_system_clock_never_gives_a_task_two_holders() {
    let queue = Queue::with_tasks(1, "");
    let at =
        |offset: &str, line: &str| queue.sh(&format!("faketime -f {offset} claimq --json {line}"));
    let old = queue.claim("");
    assert_eq!(at("-1h", "claim").code, Some(3));
    at("-1h", &format!("renew {old}")).success();
    assert_eq!(
        queue.run("claim").code,
        Some(3),
        "the renewal did not shorten the lease"
    );
    at("+1d", "claim").success();
    queue.refused(&format!("done {old}"), "claim_lost");
    queue.ok("check");
}

#[test]
#[ignore = "needs root, to mount a small file system"]
fn a_really_full_disk_refuses_each_write_whole_and_works_again_once_there_is_room() {
    let queue = Queue::missing();
    queue.write("titles.txt", "a title\n".repeat(5000));
    // With no room at all the side files cannot be made. With a little, the commit is what fails.
    let script = r#"set -e; mkdir small; mount -t tmpfs -o size=4m none small
        export CLAIMQ_DB=small/queue.db
        claimq add held >/dev/null; claimq add ready >/dev/null
        eval "$(claimq claim --shell)"
        claimq export > before
        for room in 0 36K; do
            cat /dev/zero > small/filler 2>/dev/null || truncate -s -$room small/filler
            for line in 'add more' 'import titles.txt' done 'work --any --once -- true' 'backup small/copy'; do
                claimq --json $line 2>&1 || echo "exit $?"
            done
            rm small/filler
            claimq export | cmp before -
        done
        claimq check; claimq done; claimq work --any --once -- true; claimq import titles.txt >/dev/null"#;
    let mut command = queue.program("unshare");
    let printed = Running::start(command.args(["--mount", "sh", "-c", script]))
        .finish()
        .success();
    let lines = Vec::from_iter(printed.lines());
    assert_eq!(lines.len(), 20, "{printed}");
    for refusal in lines.chunks(2) {
        let names_the_cause = refusal[0].contains("full") || refusal[0].contains("No space");
        assert!(names_the_cause && refusal[1] == "exit 1", "{printed}");
    }
}

/// Runs `script` with its queue, and the folder for temporary files, on a disk of so many megabytes.
fn on_a_small_disk(megabytes: u32, script: &str) -> String {
    let script = format!(
        r#"set -e; mkdir small; mount -t tmpfs -o size={megabytes}m none small
        export CLAIMQ_DB=small/queue.db SQLITE_TMPDIR=$PWD/small
        fill() {{ cat /dev/zero >> small/filler 2>/dev/null || true; }}
        used() {{ du -ck small/queue.db* | tail -1 | cut -f1; }}
        {script}
        claimq check; used"#
    );
    let folder = Queue::missing();
    let mut command = folder.program("unshare");
    command.args(["--mount", "sh", "-c", &script]);
    let printed = Running::start(&mut command).finish().success();
    let (printed, used) = printed.rsplit_once('\n').unwrap();
    let kilobytes: u32 = used.parse().unwrap();
    assert!(
        kilobytes < 2000,
        "{kilobytes} KB are in use after {printed}"
    );
    printed.to_owned()
}

#[test]
#[ignore = "needs root, to mount a small file system"]
fn a_purge_frees_a_disk_that_kept_output_has_filled() {
    // The larger outputs are saved faster than a checkpoint moves them into the file.
    for (bytes, jobs, afterwards) in [(300_000, 1, ""), (1_000_000, 8, ""), (1_000_000, 8, "fill")]
    {
        let printed = on_a_small_disk(
            24,
            &format!(
                r#"seq 200 | claimq import --format lines >/dev/null 2>&1
            ! claimq work --any -j{jobs} --drain -q -- head -c {bytes} /dev/urandom 2> said
            grep -c 'disk is full' said; {afterwards}
            claimq purge --older-than 0s --dry-run --json | cut -d, -f1
            before=$(used); claimq purge --older-than 0s --yes --json | cut -d, -f1
            rm -f small/filler; claimq list --status resolved --count; echo $((before - $(used)))
            # The tasks that were running have kept some output too.
            claimq list --format ids --limit 200 | claimq cancel -
            claimq purge --older-than 0s --yes"#
            ),
        );
        let lines = Vec::from_iter(printed.lines());
        assert_eq!(
            (lines[0], lines[1], lines[3]),
            ("1", lines[2], "0"),
            "{printed}"
        );
        let number = |text: &str| text.rsplit(':').next().unwrap().parse::<u32>().unwrap();
        let (purged, freed) = (number(lines[2]), number(lines[4]) * 1024);
        assert!(purged > 0 && freed > purged * bytes * 9 / 10, "{printed}");
    }
}

#[test]
#[ignore = "needs root, to mount a small file system"]
fn a_purge_works_each_time_that_others_have_filled_the_disk_however_large_a_task_is() {
    let printed = on_a_small_disk(
        240,
        r#"claimq add first --key a >/dev/null 2>&1; claimq add second --key b >/dev/null
        claimq work --any --drain -q --keep-output 64M -- head -c 60000000 /dev/urandom
        for key in a b; do fill; claimq purge key:$key --yes --json; done; rm small/filler"#,
    );
    assert_eq!(printed.matches(r#""purged":1"#).count(), 2, "{printed}");
}
