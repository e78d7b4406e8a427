//! What a person sees and is asked, through a real pseudo-terminal.

use rexpect::session::PtySession;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::support::{Queue, assert_has};

const SHOW_CURSOR: &str = "\u{1b}[?25h";
const HIDE_CURSOR: &str = "\u{1b}[?25l";

struct Terminal(PtySession);

impl Terminal {
    fn run(queue: &Queue, width: usize, script: &str) -> Self {
        Self(queue.terminal(width, &format!("trap : INT; {script}; echo \"exit $?\"")))
    }

    fn expect(&mut self, text: &str) -> &mut Self {
        self.0.exp_string(text).unwrap();
        self
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.0.send(keys).unwrap();
        self.0.flush().unwrap();
        self
    }

    fn rest(&mut self) -> String {
        // rexpect gives each byte as one character.
        let bytes = self
            .0
            .exp_eof()
            .unwrap()
            .chars()
            .map(|byte| byte as u8)
            .collect();
        String::from_utf8(bytes).unwrap().replace("\r\n", "\n")
    }
}

fn screen(queue: &Queue, width: usize, line: &str) -> String {
    Terminal::run(queue, width, &format!("NO_COLOR=1 claimq {line}")).rest()
}

#[test]
fn every_screen_fits_the_terminal_whatever_the_text() {
    let queue = Queue::new();
    queue.member("a-rather-long-account-name");
    let title = "日本語のタイトル 👩‍👩‍👧 \u{1b}[31m and a great many more words ".repeat(3);
    queue.add(&format!(
        "'{title}' --lane a-lane-with-a-long-name -p urgent --due 2001-01-01 --description '- {title}' --max-retries 0"
    ));
    queue.ok(&format!("fail {} --reason '{title}'", queue.claim("")));
    queue.add("short --assign a-rather-long-account-name --blocked-by 1");
    queue.ok(&format!(
        "schedule add nightly '{title}' --cron '0 3 * * *' --lane a-lane-with-a-long-name"
    ));
    for width in [60, 80, 160] {
        for line in [
            "list",
            "status",
            "show 1",
            "show 2 --tree",
            "inbox",
            "lane list",
            "schedule list",
        ] {
            let text = screen(&queue, width, line);
            assert!(
                text.ends_with("exit 0\n") && !text.contains('\u{1b}'),
                "{line}: {text}"
            );
            assert!(
                text.lines().all(|row| row.width() <= width),
                "{line} at {width}:\n{text}"
            );
        }
        let table = screen(&queue, width, "list");
        let column = |word: &str| {
            table
                .lines()
                .find_map(|row| Some(row[..row.find(word)?].width()))
        };
        assert_eq!(
            [column("overdue"), column("waits for")],
            [column("WHY"); 2],
            "{table}"
        );
    }
}

#[test]
fn a_terminal_gets_colour_confirmations_and_a_limit_that_it_is_told_of() {
    let queue = Queue::with_tasks(60, "");
    assert!(
        Terminal::run(&queue, 80, "claimq list")
            .rest()
            .contains("\u{1b}[")
    );
    assert!(screen(&queue, 80, "list").contains("task 50\n… and 10 more"));
    assert_eq!(
        screen(&queue, 80, "done 1"),
        "#1 finished, now resolved: task 1\nexit 0\n"
    );
    assert!(screen(&queue, 80, "claim").contains("claimq done 2 --token "));
    assert!(screen(&queue, 80, "claim --lane none").contains("No task is ready"));
    assert!(screen(&queue, 80, "work --any --drain -- true").contains("58 done and 0 failed"));
}

#[test]
fn the_bar_counts_a_task_that_has_just_ended_once() {
    // The report races the worker's own count, so one run would prove little.
    let queue = Queue::with_tasks(10, "--max-retries 0");
    let script = "for task in $(seq 10); do claimq work --any --once -- false; done";
    let drawn = Terminal::run(&queue, 80, script).rest();
    assert!(
        drawn.contains("0/1 done") && !drawn.contains("0/2 done"),
        "{drawn}"
    );
}

#[test]
fn a_halted_worker_counts_the_attempts_that_failed() {
    let shown = screen(
        &Queue::with_tasks(5, ""),
        200,
        "work --any --halt-after 2 -- false",
    );
    assert!(shown.contains(", and 2 other attempts failed"), "{shown}");
}

#[test]
fn add_with_no_title_asks_for_the_fields_and_holds_no_lock_meanwhile() {
    let queue = Queue::new();
    let mut terminal = Terminal::run(&queue, 80, "claimq add");
    terminal
        .expect("Title")
        .press("Buy milk\r")
        .expect("Lane")
        .press("Home\r")
        .expect("urgent")
        .press("j\r");
    terminal
        .expect("Assign to")
        .press("no-such-person\r")
        .expect("neither an account");
    queue.ok("add meanwhile --busy-timeout 0");
    terminal
        .press(&"\u{7f}".repeat(14))
        .press("me\r")
        .expect("Due")
        .press("\r")
        .expect("editor")
        .press("n")
        .expect("exit 0");
    let task = queue.task(2);
    assert_has(
        &task,
        json!({"title": "Buy milk", "lane": "home", "priority": "high", "assigned_to": task["author"]}),
    );
}

#[test]
fn a_command_with_no_id_offers_a_picker() {
    let queue = Queue::with_tasks(2, "");
    queue.add("water the plants");
    Terminal::run(&queue, 80, "claimq start")
        .expect("plants")
        .press("water")
        .expect("water")
        .press("\r")
        .expect("exit 0");
    assert_eq!(queue.ids("--status in_progress"), [3]);
}

#[test]
fn ctrl_c_at_any_prompt_leaves_the_terminal_and_the_queue_as_they_were() {
    let queue = Queue::with_tasks(2, "");
    queue.claim("1");
    queue.ok("edit 2 --status failed");
    queue.add("old");
    queue.ok("trash 3");
    let before = queue.contents();
    for (line, prompt) in [
        ("add", "Title"),
        ("cancel", "task 1"),
        ("triage", "Quit"),
        ("done 1", "token"),
        ("purge --trash", "for good"),
    ] {
        let script = format!(
            "modes=$(stty -g); claimq {line}; echo \"ended $?\"; [ \"$modes\" = \"$(stty -g)\" ]"
        );
        let rest = Terminal::run(&queue, 80, &script)
            .expect(prompt)
            .press("\u{3}")
            .rest();
        assert!(rest.ends_with("ended 130\nexit 0\n"), "{line}: {rest:?}");
        assert!(
            rest.rfind(SHOW_CURSOR) > rest.rfind(HIDE_CURSOR),
            "{line}: {rest:?}"
        );
    }
    assert_eq!(queue.contents(), before);
}

#[test]
fn a_holder_who_leaves_out_the_token_is_asked_and_answers_for_that_claim_only() {
    let queue = Queue::with_tasks(1, "");
    queue.claim("");
    Terminal::run(&queue, 80, "claimq done 1")
        .expect("token")
        .press("n")
        .expect("exit 5");
    let mut overtaken = Terminal::run(&queue, 80, "claimq done 1");
    overtaken.expect("token");
    queue.ok("edit 1 --release");
    queue.claim("");
    overtaken.press("y").expect("exit 5");
    Terminal::run(&queue, 80, "claimq done 1")
        .expect("token")
        .press("y")
        .expect("exit 0");
    assert_eq!(queue.status(1), "resolved");
}

#[test]
fn triage_walks_through_failed_pending_and_review_tasks() {
    let queue = Queue::with_tasks(3, "");
    for (id, status) in [(1, "review"), (2, "pending"), (3, "failed")] {
        queue.ok(&format!("edit {id} --status {status}"));
    }
    let mut terminal = Terminal::run(&queue, 80, "claimq triage");
    terminal.expect("What about #3").expect("Quit").press("\r");
    terminal
        .expect("What about #2")
        .expect("Quit")
        .press("kk\r");
    terminal
        .expect("What about #1")
        .expect("Quit")
        .press("j\r")
        .expect("still to be done")
        .press("shorter\r")
        .expect("exit 0");
    assert_eq!(
        [1, 2, 3].map(|id| queue.status(id)),
        ["new", "pending", "new"]
    );
    assert_eq!(queue.log("--event review_sent_back")[0]["note"], "shorter");
}

#[test]
fn triage_takes_one_decision_for_the_tasks_that_failed_alike() {
    let queue = crate::tasks::many_failures::failed_with(&[
        "no a.png", "HTTP 429", "no b.png", "HTTP 429", "odd", "no c.png", "no d.png",
    ]);
    let mut terminal = Terminal::run(&queue, 80, "claimq triage");
    terminal.expect("4 tasks failed alike: no *").expect("Quit");
    queue.ok("retry 3");
    terminal.press("kkk\r").expect("Why").press("\r");
    terminal
        .expect("2 tasks failed alike: HTTP 429")
        .expect("Quit")
        .press("j\r");
    terminal.expect("What about #2").expect("Quit").press("\r");
    terminal
        .expect("What about #4")
        .expect("Quit")
        .press("kk\r");
    terminal
        .expect("What about #5")
        .expect("Quit")
        .press("k\r")
        .expect("exit 0");
    assert_eq!(queue.ids("--status cancelled"), [1, 6, 7]);
    assert_eq!(queue.ids("--status new"), [2, 3]);
}

#[test]
fn the_editor_saves_a_description_unless_it_changed_meanwhile_and_then_keeps_the_draft() {
    let queue = Queue::with_tasks(1, "--description first");
    queue.write_script(
        "editor",
        "sleep 0.02; echo ' and more' >> \"$1\"; $MEANWHILE",
    );
    let edit = |meanwhile: &str| {
        Terminal::run(
            &queue,
            200,
            &format!("TMPDIR=. EDITOR=./editor MEANWHILE='{meanwhile}' claimq edit 1"),
        )
        .rest()
    };
    assert!(edit("claimq note 1 unrelated").ends_with("exit 0\n"));
    assert_eq!(queue.ok("show 1 --field description"), "first and more");
    assert!(edit("claimq edit 1 --description theirs").ends_with("exit 5\n"));
    assert_eq!(queue.ok("show 1 --field description"), "theirs");
    assert_eq!(
        queue.sh("cat claimq-1-*.md").success(),
        "first and more and more"
    );
}

#[test]
fn a_step_can_read_the_keyboard_and_gives_the_terminal_back() {
    let queue = Queue::with_tasks(1, "");
    let script = "claimq start 1; claimq exec 1 -- sh -c 'echo ready; read a; echo got $a'; read b; echo then $b";
    Terminal::run(&queue, 80, script)
        .expect("ready")
        .press("one\n")
        .expect("got one")
        .press("two\n")
        .expect("then two");
    assert_eq!(queue.events(1), ["created", "claimed", "started"]);
}

#[test]
fn ctrl_c_stops_the_loop_round_a_step_whether_or_not_the_step_has_the_terminal() {
    for step in ["echo ready; sleep 1000", "stty -echo; echo ready; read a"] {
        let queue = Queue::with_tasks(2, "");
        let script = format!(
            r#"sh -c 'for id in 1 2; do claimq start $id; claimq exec $id -- sh -c "{step}"; done'"#
        );
        Terminal::run(&queue, 80, &script)
            .expect("ready")
            .press("\u{3}")
            .expect("exit 130");
        assert_eq!(queue.status(2), "new");
    }
}

#[test]
fn a_purge_keeps_its_reserve_while_it_asks() {
    let queue = Queue::in_file().filled(1, "");
    queue.ok("trash 1");
    let mut terminal = Terminal::run(&queue, 80, "claimq purge --trash");
    terminal.expect("for good");
    queue.sh("test -s queue.db-reserve").success();
    assert!(terminal.press("y\r").rest().contains("1 task purged"));
}
