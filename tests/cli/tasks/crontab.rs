//! Importing a crontab.

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, User, geteuid};
use serde_json::{Value, json};

use crate::support::{BINARY, Queue, assert_has, assert_says, is_alive};

/// Imports `lines` under a `HOME` that is the queue's folder, so that its jobs write there.
fn import(queue: &Queue, lines: &str) -> Value {
    let crontab = format!("HOME={}\n{lines}", queue.path("").display());
    serde_json::from_str(&queue.feed("schedule import - --json", crontab).success()).unwrap()
}

fn names(report: &Value) -> Vec<&str> {
    let schedules = report["schedules"].as_array().unwrap().iter();
    schedules.map(|one| one["name"].as_str().unwrap()).collect()
}

fn run_each(queue: &Queue, report: &Value) {
    for name in names(report) {
        queue.ok(&format!("schedule run {name}"));
    }
    queue.run("work --commands --drain --grace 0s --trust me");
}

#[test]
fn a_job_runs_as_under_cron_and_not_as_its_importer_would() {
    let queue = Queue::new();
    let importer = queue
        .with_variable("MINE", "1")
        .with_variable("TZ", "Asia/Tokyo");
    let report = import(
        &importer,
        "MAILTO=\nTOKEN = 'a $secret'\nLOGNAME=other\n\
         @daily env > first.env; cat > input%one%100\\%\n\
         SHELL=/bin/bash\nCRON_TZ=Europe/Berlin\n\
         30 2 * * * echo \"$0 $(date +\\%Y | wc -c)\" > second\n",
    );
    run_each(&importer, &report);
    let user = User::from_uid(geteuid()).unwrap().unwrap();
    let variables = queue.read("first.env");
    for line in [
        "TOKEN=a $secret",
        "SHELL=/bin/sh",
        &format!("LOGNAME={}", user.name),
    ] {
        assert!(variables.lines().any(|one| one == line), "{variables}");
    }
    assert!(!variables.contains("MINE=") && !variables.contains("TZ="));
    assert_eq!(queue.read("input"), "one\n100%\n");
    assert_eq!(queue.read("second"), "/bin/bash 5\n");
    assert_ne!(report["schedules"][0]["tz"], "Asia/Tokyo");
    assert_has(
        &report["schedules"][1],
        json!({"tz": "Europe/Berlin", "cron": "30 2 * * *", "paused": true, "line": 8}),
    );
    let schedules = queue.ok("schedule list --json");
    assert!(!schedules.contains("secret"), "{schedules}");

    queue
        .feed("schedule import -", "MAILTO=\n@daily pwd")
        .success();
    let last = &queue.json("schedule list")[2];
    assert_eq!(last["task"]["command"]["cwd"], json!(user.dir));
}

#[test]
fn what_a_job_leaves_in_the_background_goes_on() {
    let queue = Queue::new();
    let report = import(
        &queue,
        "MAILTO=\n@daily sleep 600 >/dev/null 2>&1 & echo $! > pid\n@daily (sleep 0.3; echo late) &",
    );
    run_each(&queue, &report);
    let pid = queue.read("pid").trim().parse().unwrap();
    let was_alive = is_alive(pid);
    kill(Pid::from_raw(pid as _), Signal::SIGKILL).unwrap();
    assert!(was_alive);
    assert_eq!(queue.ok("output 2"), "late");
    assert_eq!(queue.ids("--status resolved"), [1, 2]);
}

#[test]
fn importing_again_adds_only_new_lines_and_resets_nothing() {
    let queue = Queue::new();
    let lines = "MAILTO=\n@daily ./backup.sh\n@daily ./backup.sh\n";
    let first = import(&queue, lines);
    let [one, two] = names(&first)[..] else {
        panic!("{first}")
    };
    assert!(one.starts_with("backup-") && two == format!("{one}-2"));
    assert_eq!(
        queue
            .json("schedule resume --all")
            .as_array()
            .unwrap()
            .len(),
        2
    );
    queue.ok(&format!("schedule submit {one} --every 3h -- other"));
    let before = queue.contents();
    assert_eq!(
        import(&queue, &format!("# moved down\n{lines}"))["added"],
        0
    );
    assert_eq!(queue.contents(), before);
    let third = import(&queue, &format!("{lines}@hourly poll"));
    assert_eq!(third["added"], 1);
    assert!(third["worker_line"].as_str().unwrap().contains(" -j 3 "));
}

#[test]
fn it_names_what_stays_with_cron_and_the_next_steps() {
    let queue = Queue::in_file();
    let crontab =
        "MAILTO=\n@reboot ./up \x1b[2J\n*/90 * * * * poll\n* * * * * claimq work --commands\n";
    let text = queue.feed("schedule import -", crontab).success();
    let worker = format!(
        "* * * * * {BINARY} work --commands --start -j 1 --db {}",
        queue.db().display()
    );
    for words in [
        "Added 1 schedule, paused",
        "line 2: @reboot ./up",
        "line 4: * * * * * claimq work",
        "*/90 means only minute 0",
        "Take out line 3,",
        "claimq schedule resume --all",
        &worker,
    ] {
        assert!(text.contains(words), "{words}: {text}");
    }
    assert!(!text.contains('\x1b'));
    let found = import(&queue, "MAILTO=\nCLAIMQ_DB=queue.db\n*/90 * * * * poll");
    assert!(found["worker_line"].as_str().unwrap().ends_with("-j 1"));
}

#[test]
fn a_refused_crontab_leaves_nothing_behind() {
    let queue = Queue::missing();
    for (crontab, words) in [
        ("@daily fine\n61 * * * * late", ["line 2", "minute"]),
        (
            "17 * * * * root cd / && run-parts x",
            ["line 1", "system crontab"],
        ),
        ("", ["empty", "crontab -l"]),
    ] {
        let refusal = queue.feed("schedule import - --json", crontab);
        assert_says(&refusal.refused("invalid"), &words);
    }
    assert_eq!(std::fs::read_dir(queue.path("")).unwrap().count(), 0);
}

#[test]
fn all_means_the_callers_own_schedules_even_for_staff() {
    let queue = Queue::new();
    let ann = queue.member("ann");
    queue.ok("schedule add mine Mine --every 1h");
    ann.ok("schedule add hers Hers --every 1h");
    assert_eq!(ann.json("schedule pause --all")[0]["name"], "hers");
    assert_eq!(queue.json("schedule resume --all"), json!([]));
    assert_has(
        &ann.json("schedule resume --all")[0],
        json!({"name": "hers", "paused": false}),
    );
    assert_eq!(queue.run("schedule resume").code, Some(2));
}

#[test]
fn failures_and_output_are_mailed_to_each_mailto_and_importing_again_adds_no_rule() {
    let queue = Queue::new();
    let sendmail = r#"for to; do :; done; { echo "$* $MINE"; cat; } >> "mail-$to""#;
    queue.write_script("sendmail", sendmail);
    let lines = format!(
        "PATH={}:/usr/bin:/bin\n@daily echo for-the-user\n\
         MAILTO=ann, ops@example.org\nMAILFROM=cron@example.org\n\
         @daily echo for-ops\n@daily echo it-broke >&2; exit 3\n@daily true\n@daily -n echo only-if-failed\n\
         MAILTO=\"\"\n@daily echo for-nobody; false\n",
        queue.path("").display()
    );
    let report = import(&queue.with_variable("MINE", "leaked"), &lines);
    let notes = report["notes"].to_string();
    assert!(notes.contains("to ann, ops@example.org through"), "{notes}");
    let rules = queue.json("notify list");
    assert_eq!(rules.as_array().unwrap().len(), 2);
    let before = queue.contents();
    assert!(
        import(&queue, &lines)["notes"][0]
            .to_string()
            .contains("already there")
    );
    assert_eq!(
        (queue.contents(), queue.json("notify list")),
        (before, rules)
    );

    let moved = report["schedules"][1]["name"].as_str().unwrap();
    queue.ok(&format!("schedule edit {moved} --lane other"));
    run_each(&queue, &report);
    let user = User::from_uid(geteuid()).unwrap().unwrap().name;
    queue.await_empty_outbox();
    let [own, ops] = [&user, "ops@example.org"].map(|to| queue.read(&format!("mail-{to}")));
    assert!(
        own.starts_with(&format!("-i -- {user} \nSubject: ")),
        "{own}"
    );
    assert!(own.contains("    for-the-user\n") && !own.contains("for-ops"));
    assert!(ops.starts_with("-i -f cron@example.org -- ann ops@example.org \nSubject: "));
    assert!(
        ops.contains("    for-ops\n") && ops.contains("    it-broke\n"),
        "{ops}"
    );
    for unmailed in ["for-nobody", "only-if-failed", "true"] {
        assert!(!own.contains(unmailed) && !ops.contains(unmailed), "{ops}");
    }
}

#[test]
fn it_says_that_there_is_no_sendmail_and_adds_the_rule_once_there_is_one() {
    let queue = Queue::new();
    let importer = queue.with_variable("PATH", queue.path("").display());
    let lines = "PATH=/nowhere\n@daily job\n";
    let has_own = ["/usr/sbin/sendmail", "/usr/lib/sendmail"].map(std::path::Path::new);
    let has_own = has_own.iter().any(|path| path.exists());
    let notes = import(&importer, lines)["notes"].to_string();
    assert_eq!(notes.contains("There is no sendmail"), !has_own, "{notes}");
    assert_eq!(queue.json("notify list") == json!([]), !has_own);
    queue.write_script("sendmail", "cat > /dev/null");
    assert_eq!(import(&importer, lines)["added"], 0);
    assert_eq!(queue.json("notify list")[0]["name"], "cron-mail");
}

#[test]
fn it_names_the_schedules_that_keep_old_variables_and_those_that_resuming_would_wake() {
    let queue = Queue::new();
    queue.ok("schedule add mine Chore --every 1d");
    queue.ok("schedule pause mine");
    let notes = |lines| import(&queue, lines)["notes"].to_string();
    assert!(notes("MAILTO=''\n@daily job\n").contains("also resumes mine."));
    assert!(!notes("MAILTO=''\n@daily job\n").contains("have changed"));
    assert!(notes("MAILTO=ann\n@daily job\n").contains("have changed"));
}
