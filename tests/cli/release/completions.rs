//! Completions and man pages: the checked-in files, what is offered, and real shells.

use std::collections::BTreeMap;
use std::path::Path;

use rexpect::session::PtySession;

use crate::support::{Queue, Running};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const SCRIPTS: [(&str, &str); 3] = [
    ("bash", "claimq.bash"),
    ("zsh", "_claimq"),
    ("fish", "claimq.fish"),
];

fn files_in(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .map(|entry| {
            (
                entry.file_name().into_string().unwrap(),
                std::fs::read(entry.path()).unwrap(),
            )
        })
        .collect()
}

#[test]
fn the_checked_in_completions_are_what_the_binary_generates() {
    let queue = Queue::missing();
    for (shell, file) in SCRIPTS {
        let script = std::fs::read_to_string(format!("{ROOT}/completions/{file}")).unwrap();
        let is_current = queue.run(&format!("completions {shell}")).stdout == script;
        assert!(
            is_current,
            "out of date; run: cargo run -- completions {shell} > completions/{file}"
        );
    }
}

#[test]
fn the_checked_in_man_pages_are_what_the_binary_generates() {
    let queue = Queue::missing();
    queue.ok("man --dir pages");
    let is_current = files_in(&queue.path("pages")) == files_in(&Path::new(ROOT).join("man"));
    assert!(
        is_current,
        "out of date; run: rm -r man && cargo run -- man --dir man"
    );
}

#[test]
#[ignore = "needs groff"]
fn every_man_page_renders_without_a_warning() {
    let queue = Queue::missing();
    queue.ok("man --dir pages");
    for page in files_in(&queue.path("pages")).keys() {
        let rendered = queue.sh(&format!("groff -k -man -ww -Tutf8 -P-cbou pages/{page}"));
        assert_eq!(rendered.stderr, "", "{page}");
        let text = rendered.success();
        for heading in [
            "SYNOPSIS",
            "EXAMPLES",
            "EXIT STATUS",
            "ENVIRONMENT",
            "FILES",
        ] {
            assert!(
                text.lines().any(|line| line == heading),
                "{page} lacks {heading}"
            );
        }
    }
}

fn sample() -> Queue {
    let queue = Queue::new();
    queue.add("Resize the banner --lane images");
    queue.add("Send the invoice --lane billing");
    queue.ok("account add writer");
    queue
}

/// What fish is offered at the end of `line`, apart from flags. A tab comes before a description.
fn offered(queue: &Queue, line: &str) -> Vec<String> {
    let mut command = queue
        .with_variable("CLAIMQ_COMPLETE", "fish")
        .command("-- claimq");
    let outcome = Running::start(command.args(line.split(' '))).finish();
    assert_eq!(outcome.stderr, "");
    let mut offers: Vec<_> = outcome
        .success()
        .lines()
        .filter(|offer| !offer.starts_with('-'))
        .map(String::from)
        .collect();
    offers.sort();
    offers
}

#[test]
fn tasks_lanes_and_accounts_come_from_the_queue() {
    let queue = sample();
    assert_eq!(
        offered(&queue, "show "),
        ["1\tResize the banner", "2\tSend the invoice"]
    );
    assert_eq!(
        offered(&queue, "add t --blocked-by 1,2"),
        ["1,2\tSend the invoice"]
    );
    assert_eq!(offered(&queue, "claim --lane "), ["billing", "images"]);
    assert_eq!(offered(&queue, "add t --assign wr"), ["writer"]);
}

#[test]
fn a_command_is_offered_the_tasks_that_it_can_act_on() {
    let queue = sample();
    queue.ok(&format!(
        "fail {} --permanent --reason no",
        queue.claim("1")
    ));
    queue.ok("trash 2");
    assert_eq!(offered(&queue, "retry "), ["1\tResize the banner"]);
    assert_eq!(offered(&queue, "restore "), ["2\tSend the invoice"]);
    assert_eq!(offered(&queue, "review accept "), [""; 0]);
}

#[test]
fn the_queue_named_on_the_line_is_the_one_that_is_read() {
    let queue = sample();
    queue.add("Elsewhere --db other.db");
    for line in [
        "--db other.db show ",
        "show --db=other.db ",
        "show --db ~/other.db ",
    ] {
        assert_eq!(offered(&queue, line), ["1\tElsewhere"], "{line}");
    }
}

#[test]
fn hidden_tasks_escape_codes_and_names_that_a_shell_would_run_are_not_offered() {
    let queue = Queue::new();
    queue.add("'red \x1b[31m\ttitle' --lane '$(reboot)'");
    assert!(
        !offered(&queue, "show ")[0]
            .strip_prefix("1\tred")
            .unwrap()
            .contains(char::is_control)
    );
    assert_eq!(offered(&queue, "claim --lane "), [""; 0]);
    assert_eq!(offered(&queue.member("stranger"), "show "), [""; 0]);
}

#[test]
fn completing_never_creates_or_changes_a_file() {
    let (missing, damaged) = (Queue::missing(), Queue::missing());
    damaged.write("queue.db", "not a queue");
    let copied = Queue::missing();
    sample().ok(&format!("backup {}", copied.db().display()));
    for queue in [
        missing.with_variable("CLAIMQ_DB", ""),
        missing,
        damaged,
        copied,
    ] {
        let before = files_in(&queue.path(""));
        for line in [
            "show ",
            "add t --lane ",
            "add t --assign ",
            "--db new.db done ",
        ] {
            offered(&queue, line);
        }
        let after = files_in(&queue.path(""));
        assert!(after == before, "{:?}", after.keys());
    }
}

/// Copies the scripts to where the Debian package has them, under the queue's folder.
fn install_scripts(queue: &Queue) {
    let assets = include_str!("../../../Cargo.toml")
        .lines()
        .filter(|line| line.contains(r#"["completions/"#));
    for asset in assets {
        let [source, place, _mode]: [String; 3] =
            serde_json::from_str(asset.trim_end_matches(',')).unwrap();
        let name = if place.ends_with('/') {
            source.trim_start_matches("completions/")
        } else {
            ""
        };
        queue.write(
            &(place + name),
            std::fs::read(Path::new(ROOT).join(&source)).unwrap(),
        );
    }
}

/// An interactive shell that has run `setup`.
fn open_shell(queue: &Queue, shell: &str, setup: &str) -> PtySession {
    install_scripts(queue);
    // Without this folder, fish starts a background job that reads every man page.
    queue.write(".local/share/fish/generated_completions/none", "");
    let queue = queue
        .with_variable("LANG", "C.UTF-8")
        .with_variable("XDG_DATA_DIRS", queue.path("usr/share").display());
    let mut terminal = queue.terminal(120, &format!("stty echo; exec {shell}"));
    terminal
        .send_line(&format!("{setup}; printf 'set%s\\n' up"))
        .unwrap();
    terminal.exp_string("setup").unwrap();
    terminal
}

/// Each line is completed with Tab and then run, so its effect shows what the shell put on it.
fn complete_and_run(queue: &Queue, terminal: &mut PtySession) {
    terminal
        .send_line(
            "claimq ad\tTyped --la\tima\t--assign wri\t--priority ur\t; printf 'add%s\\n' ed",
        )
        .unwrap();
    terminal.exp_string("added").unwrap();
    let task = queue.task(3);
    assert_eq!(
        [&task["lane"], &task["assigned_to"], &task["priority"]],
        ["images", "writer", "urgent"]
    );
    terminal
        .send_line("claimq list --lane=bil\t --count; printf 'count%s\\n' ed")
        .unwrap();
    assert!(terminal.exp_string("counted").unwrap().ends_with("1\r\n"));
}

fn press_tab_for_tasks(terminal: &mut PtySession, keys: &str, expected: &str) {
    terminal.send(&format!("claimq show {keys}")).unwrap();
    terminal.flush().unwrap();
    terminal.exp_regex(expected).unwrap();
    // An interactive shell ignores the TERM with which the session would end it.
    terminal
        .process_mut()
        .kill(rexpect::process::Signal::SIGKILL)
        .unwrap();
}

#[test]
#[ignore = "needs bash and bash-completion"]
fn tab_completes_in_bash() {
    let queue = sample();
    let mut terminal = open_shell(
        &queue,
        "bash --norc",
        ". /usr/share/bash-completion/bash_completion",
    );
    complete_and_run(&queue, &mut terminal);
    press_tab_for_tasks(&mut terminal, "\t\t", r"\n3 ");
}

#[test]
#[ignore = "needs zsh"]
fn tab_completes_in_zsh() {
    let queue = sample();
    let setup = "fpath=(~/usr/share/zsh/vendor-completions $fpath); autoload compinit; compinit -u";
    let mut terminal = open_shell(&queue, "zsh -f", setup);
    complete_and_run(&queue, &mut terminal);
    press_tab_for_tasks(&mut terminal, "\t", "2 +-- Send the invoice");
}

#[test]
#[ignore = "needs fish"]
fn tab_completes_in_fish() {
    let queue = sample();
    let mut terminal = open_shell(&queue, "fish", "true");
    complete_and_run(&queue, &mut terminal);
    press_tab_for_tasks(&mut terminal, "\t", "Send the invoice");
}
