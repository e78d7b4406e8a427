//! `export`, `import --restore`, `backup`, `check` and `purge`.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Queue, Running, assert_has, assert_says, wait_until};

/// A queue with rows in every table and a value in every field, whose texts and later steps depend on the seed.
fn filled(seed: u64) -> Queue {
    let mut random = fastrand::Rng::with_seed(seed);
    let pieces = [
        "a",
        " ",
        "é",
        "日本",
        "👩‍👩‍👧",
        "\"",
        "\\",
        "'",
        "\u{1b}",
        "\u{2028}",
        "\u{fffd}",
        "\t",
        "{",
        ",",
    ];
    let mut text = || {
        shell_words::quote(&(0..8).fold("x".to_owned(), |text, _| {
            text + random.choice(pieces).unwrap()
        }))
        .into_owned()
    };
    let owner = Queue::new();
    owner.ok("account add lead --staff");
    let (lead, doer) = (
        owner.with_variable("CLAIMQ_KEY", owner.ok("account key lead")),
        owner.member("doer"),
    );
    for number in 1..=8 {
        lead.add(&format!(
            "{} --description {} --payload '{{\"z\":1.10,\"a\":2345678901234567890123{seed}}}' --set k={} --key k{number} \
             --source {} --source-id 00{number} --lane l{} --type t --assign doer --at 2001-02-03 --due 2101-02-03 --max-retries 1",
            text(), text(), text(), text(), number % 2,
        ));
    }
    doer.ok(&format!("done {} --result {}", doer.claim("1"), text()));
    doer.ok(&format!(
        "fail {} --retry-in 1000d --reason {}",
        doer.claim("2"),
        text()
    ));
    doer.ok(&format!(
        "note {} {}",
        doer.claim("3 --lease 10000d"),
        text()
    ));
    doer.ok("inbox --mark-read");
    lead.ok("edit 4 --block-on 5,6 --review -p urgent");
    for line in [
        "cancel 5",
        "trash 8",
        "purge --trash --yes",
        "trash 7",
        "lane limit l0 2",
        "lane pause l2",
        "init --visibility all",
        "sweep --idle 1ms",
    ] {
        lead.ok(line);
    }
    lead.ok(&format!(
        "schedule add yearly {} --every 10000d --due 1h --set a=b --assign doer",
        text()
    ));
    lead.ok("schedule add paused Nightly --cron '0 3 * * *' --tz UTC");
    lead.ok("schedule pause paused");
    for _ in 0..seed * 4 {
        let command = random
            .choice([
                "review accept",
                "reopen",
                "defer",
                "cancel",
                "restore",
                "trash",
                "edit --stage draft",
            ])
            .unwrap();
        lead.run(&format!(
            "{command} {}",
            random.choice([1, 2, 4, 5, 6, 7]).unwrap()
        ));
    }
    owner
}

#[test]
fn an_export_restores_to_a_queue_that_exports_the_same() {
    for seed in 0..5 {
        let (original, copy) = (filled(seed), Queue::missing());
        let export = original.ok("export");
        copy.feed("import --restore", export.clone()).success();
        assert_eq!(copy.ok("export"), export, "seed {seed}");
        copy.ok("check");
        assert_has(&copy.task(3), json!({"status": "new", "claimed_by": null}));
        for id in [1, 2, 4, 5, 6, 7] {
            assert_eq!(copy.task(id), original.task(id), "seed {seed}");
        }
        assert_eq!(copy.add("next"), 9, "the purged id is not used again");
        assert!(
            copy.json("account list")
                .as_array()
                .unwrap()
                .iter()
                .all(|account| account["keys"] == 0)
        );
    }
}

#[test]
fn a_restore_needs_a_whole_export_and_an_empty_queue() {
    let original = Queue::in_file().filled(2, "");
    let export = original.ok("export");
    let lines: Vec<_> = export.lines().collect();
    let copy = Queue::missing();
    for (content, code, word) in [
        (lines[..lines.len() - 1].join("\n"), "invalid", "last line"),
        (
            [&lines[..3], &lines[4..]].concat().join("\n"),
            "invalid",
            "number of records",
        ),
        (
            export[..export.len() - 40].to_owned(),
            "invalid",
            "cut short",
        ),
        ("{\"title\":\"a\"}".to_owned(), "invalid", "not an export"),
        (export.replacen(":3}", ":4}", 1), "too_new", "upgrade"),
    ] {
        assert_says(
            &copy.feed("import --restore --json", content).refused(code),
            &[word],
        );
    }
    assert!(!copy.db().exists());
    original
        .feed("import --restore --json", export)
        .refused("conflict");
}

#[test]
fn an_export_with_a_repeated_or_a_missing_record_is_called_altered() {
    let export = filled(0).ok("export");
    let lines: Vec<_> = export.lines().collect();
    let copy = Queue::missing();
    for (kind, times) in [("task", 2), ("entry", 2), ("notice", 2), ("task", 0)] {
        let mut lines = lines[..lines.len() - 1].to_vec();
        let start = format!("{{\"{kind}\":");
        let place = lines
            .iter()
            .position(|line| line.starts_with(&start))
            .unwrap();
        lines.splice(place..=place, vec![lines[place]; times]);
        let content = format!(
            "{}\n{}",
            lines.join("\n"),
            json!({"records": lines.len() - 1})
        );
        let refusal = copy
            .feed("import --restore --json", content)
            .refused("invalid");
        assert_says(&refusal, &["altered"]);
    }
    copy.feed("import --restore", export).success();
}

#[test]
fn a_backup_taken_while_workers_run_is_sound_and_as_private_as_the_original() {
    let queue = Queue::in_file().filled(3000, "");
    let _workers = [(); 2].map(|()| queue.spawn("work --any --jobs 2 -- true"));
    wait_until("they are at work", || queue.status(5) == "resolved");
    queue.ok("backup copy.db");
    assert_eq!(
        queue
            .path("copy.db")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    let copy = queue.read("copy.db");
    queue.ok("check --db copy.db");
    assert!(
        queue.read("copy.db") == copy,
        "looking at a backup does not change it"
    );
    assert_eq!(queue.ok("list --all --count --db copy.db"), "3000");
    assert_says(&queue.refused("backup copy.db", "invalid"), &["--force"]);
    assert_says(
        &queue.refused("backup queue.db --force", "invalid"),
        &["itself"],
    );
    queue.ok("backup copy.db --force");
}

#[test]
fn check_finds_each_derived_value_that_is_wrong() {
    for (damage, word) in [
        ("UPDATE counts SET tasks = tasks + 1", "counts"),
        ("DELETE FROM completions", "completions"),
        (
            "UPDATE tasks SET open_prerequisites = 0 WHERE id = 3",
            "task 3 has a wrong open_prerequisites",
        ),
        (
            "UPDATE tasks SET open = 0 WHERE id = 2",
            "task 2 has a wrong open",
        ),
        ("UPDATE tasks SET wake_at = 5 WHERE id = 2", "wake_at"),
        (
            "UPDATE tasks SET open_gates = 0 WHERE id = 3",
            "task 3 has a wrong open_gates",
        ),
        (
            "UPDATE tasks SET top_author = author WHERE id = 3",
            "task 3",
        ),
        (
            "INSERT INTO edges VALUES (2, 3, 0, 0, NULL)",
            "its own prerequisite",
        ),
        (
            "PRAGMA foreign_keys = OFF; DELETE FROM tasks WHERE id = 1",
            "missing row",
        ),
    ] {
        let queue = Queue::in_file().filled(2, "");
        queue.ok("done 1");
        queue.add("third --blocked-by 2");
        assert_eq!(queue.json("check"), json!({"ok": true}));
        queue.sqlite().execute_batch(damage).unwrap();
        assert_says(&queue.refused("check", "damaged"), &[word]);
    }
}

#[test]
fn a_stalled_pipe_holds_neither_the_write_lock_nor_a_snapshot() {
    let queue = Queue::in_file().filled(3000, "");
    let mut stalled = Vec::new();
    for line in ["export", "list --json", "list", "log --json"] {
        let (mut reader, writer) = std::io::pipe().unwrap();
        let running = Running::start(queue.command(line).stdout(writer));
        reader.read_exact(&mut [0]).unwrap();
        stalled.push((running, reader));
    }
    let mut import = Running::start(queue.command("import --format lines").stdin(Stdio::piped()));
    import
        .child
        .stdin
        .as_mut()
        .unwrap()
        .write_all("more than a pipe holds\n".repeat(10_000).as_bytes())
        .unwrap();

    queue.ok("add meanwhile --busy-timeout 0");
    let blocked: bool = queue
        .sqlite()
        .query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))
        .unwrap();
    assert!(
        !blocked
            && import.is_running()
            && stalled.iter_mut().all(|(running, _)| running.is_running())
    );
}

#[test]
fn purging_finished_prerequisites_leaves_their_dependents_ready() {
    let queue = Queue::with_tasks(2, "");
    queue.add("last --blocked-by 1,2");
    queue.ok("done 1 2");
    assert_eq!(queue.json("purge --older-than 1d --yes")["purged"], 0);
    assert_eq!(queue.json("purge --older-than 0s --dry-run")["purged"], 2);
    assert_eq!(queue.json("purge --older-than 0s --yes")["purged"], 2);
    assert_has(&queue.json("claim"), json!({"id": 3, "blocked_by": []}));
    assert!(queue.log("").iter().all(|entry: &Value| entry["task"] == 3));
    queue.ok("check");
}

#[test]
fn a_large_purge_lets_claims_through_and_gives_the_space_back() {
    let queue = Queue::in_file().filled(20_000, "");
    queue
        .sh("claimq list --format ids | claimq trash -")
        .success();
    queue
        .feed("import --format lines", "live\n".repeat(2000))
        .success();
    let size = || queue.db().metadata().unwrap().len();
    let full_size = size();
    let (watcher, mut purge) = (queue.sqlite(), queue.spawn("purge --trash --yes"));
    let left = || {
        watcher
            .query_one("SELECT count(*) FROM tasks WHERE trashed", [], |row| {
                row.get::<_, i64>(0)
            })
            .unwrap()
    };
    let mut claims_in_the_middle = 0;
    while purge.is_running() {
        let has_begun = left() < 20_000;
        queue.claim("");
        claims_in_the_middle += usize::from(has_begun && left() > 0);
    }
    purge.finish().success();
    drop(watcher);
    assert!(
        claims_in_the_middle > 0 && size() < full_size / 4,
        "{claims_in_the_middle} claims, {} of {full_size} bytes",
        size()
    );
}

#[test]
fn a_purge_that_is_run_again_gives_back_the_room_of_tasks_that_are_gone() {
    for (line, code) in [("--trash", 0), ("1-50", 4)] {
        let queue = Queue::in_file().filled(50, "");
        queue.ok("work --any --drain -q -- head -c 100000 /dev/urandom");
        // An interrupted purge may have got this far.
        queue.sql("PRAGMA foreign_keys = ON; DELETE FROM tasks; DELETE FROM counts; DELETE FROM completions");
        let size = || queue.db().metadata().unwrap().len();
        assert!(size() > 5_000_000);
        assert_eq!(queue.run(&format!("purge {line} --yes")).code, Some(code));
        assert!(size() < 500_000, "{}", size());
    }
}

#[test]
fn a_purge_that_fails_partway_says_how_many_tasks_it_deleted() {
    let queue = Queue::in_file().filled(300, "");
    queue.ok("trash 1-300");
    queue.sql(
        "CREATE TRIGGER stop BEFORE DELETE ON tasks WHEN old.id = 200 BEGIN SELECT raise(ABORT, 'no'); END",
    );
    let error = queue.refused("purge --trash --yes", "io");
    assert_eq!(queue.ok("list --stage trashed --count"), "101");
    assert_says(&error, &["after purging 199 of the tasks"]);
    assert!(
        !error.to_string().contains("nothing was changed"),
        "{error}"
    );
}

#[test]
fn a_purge_takes_no_file_of_the_user_s_for_its_reserve() {
    let queue = Queue::missing();
    queue.write("budget", "not a queue");
    queue.write("budget-reserve", "mine");
    queue.refused("purge --trash --yes --db budget", "damaged");
    assert_eq!(queue.read("budget-reserve"), "mine");
}
