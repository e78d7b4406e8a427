//! `top` on a real pseudo-terminal, which must be left as it was found, and away from one.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rexpect::session::PtySession;
use serde_json::json;

use crate::support::{Queue, assert_has, is_alive, wait_until};

const TAKEN: &str = "\u{1b}[?1049h\u{1b}[?25l";
const GIVEN_BACK: &str = "\u{1b}[?1049l\u{1b}[?25h";
/// The last word of a screen.
const DRAWN: &str = "quit";
const START: &str = "sh -c 'echo $$ > pid; exec claimq top'";
const REPORT: &str =
    r#"echo "ended $? $([ "$modes" = "$(stty -g)" ] && echo clean || echo dirty).""#;

struct Top {
    session: PtySession,
    queue: Queue,
}

impl Top {
    fn run(queue: &Queue, script: &str) -> Self {
        let script = format!("ulimit -c 0; modes=$(stty -g); {script}");
        Self {
            session: queue.terminal(80, &script),
            queue: queue.clone(),
        }
    }

    fn start(queue: &Queue) -> Self {
        let mut top = Self::run(queue, &format!("{START}; {REPORT}"));
        top.expect(TAKEN).expect(DRAWN);
        top
    }

    /// Only cells that change are sent, and never blank ones, so look for one word of a fresh screen.
    fn expect(&mut self, text: &str) -> &mut Self {
        self.session.exp_string(text).unwrap();
        self
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.session.send(keys).unwrap();
        self.session.flush().unwrap();
        self
    }

    /// All that is sent to draw the screen anew, as Ctrl-L asks.
    fn screen(&mut self) -> String {
        self.press("\u{c}").expect("\u{1b}[2J");
        self.session.exp_string("\u{1b}[0m").unwrap()
    }

    fn wait_for(&mut self, word: &str) -> &mut Self {
        wait_until(word, || self.screen().contains(word));
        self
    }

    fn pid(&self) -> i32 {
        self.queue.read("pid").trim().parse().unwrap()
    }

    fn signal(&mut self, signal: Signal) -> &mut Self {
        kill(Pid::from_raw(self.pid()), signal).unwrap();
        self
    }

    /// Returns what was printed between the giving back and the report.
    #[track_caller]
    fn assert_ends(&mut self, status: i32) -> String {
        let said = self
            .expect(GIVEN_BACK)
            .session
            .exp_string("ended ")
            .unwrap();
        assert_eq!(
            self.session.exp_string(".").unwrap(),
            format!("{status} clean")
        );
        assert!(!said.contains(TAKEN), "{said:?}");
        said
    }
}

#[test]
fn the_terminal_is_clean_after_q_ctrl_c_and_each_signal() {
    let queue = Queue::with_tasks(2, "");
    Top::start(&queue).press("q").assert_ends(0);
    Top::start(&queue).press("/typing\u{3}").assert_ends(130);
    for signal in [
        Signal::SIGTERM,
        Signal::SIGHUP,
        Signal::SIGINT,
        Signal::SIGQUIT,
    ] {
        Top::start(&queue)
            .signal(signal)
            .assert_ends(128 + signal as i32);
    }
}

#[test]
fn an_error_is_printed_on_a_clean_terminal() {
    let queue = Queue::new();
    let mut top = Top::start(&queue.member("ann"));
    queue.ok("account revoke ann");
    assert!(top.assert_ends(6).contains("error:"));
}

#[test]
fn ctrl_z_gives_the_terminal_back_and_fg_takes_it_again() {
    let queue = Queue::new();
    let script = format!("set -m; {START}; {REPORT}; fg; {REPORT}; fg; {REPORT}");
    let stopped = 128 + Signal::SIGTSTP as i32;
    let mut top = Top::run(&queue, &script);
    top.expect(DRAWN).press("\u{1a}").assert_ends(stopped);
    top.expect(TAKEN)
        .expect(DRAWN)
        .signal(Signal::SIGTSTP)
        .assert_ends(stopped);
    top.expect(TAKEN).expect(DRAWN).press("q").assert_ends(0);
}

#[test]
fn a_suspended_top_can_be_killed_without_being_brought_forward() {
    let mut top = Top::run(
        &Queue::new(),
        &format!("set -m; {START}; {REPORT}; read line"),
    );
    top.expect(DRAWN).press("\u{1a}").expect("clean");
    top.signal(Signal::SIGTERM).signal(Signal::SIGCONT);
    wait_until("it is dead", || !is_alive(top.pid()));
}

#[test]
fn it_ends_when_its_terminal_goes_away() {
    let top = Top::start(&Queue::new());
    let pid = top.pid();
    drop(top);
    wait_until("it is dead", || !is_alive(pid));
}

#[test]
fn it_follows_a_resize_and_no_color_leaves_out_every_colour() {
    let queue = Queue::with_tasks(1, "");
    assert!(Top::start(&queue).screen().contains("38;5;"));
    let queue = queue.with_variable("NO_COLOR", 1);
    let mut top = Top::run(&queue, &format!("tty > tty; {START}"));
    assert!(!top.expect(DRAWN).screen().contains("38;"));
    queue.sh("stty cols 30 < $(cat tty)").success();
    top.expect("needs");
}

#[test]
fn it_shows_live_output_and_its_keys_change_the_queue() {
    let queue = Queue::with_tasks(2, "--lane jobs");
    queue.ok(&format!(
        "fail {} --permanent --reason broken",
        queue.claim("2")
    ));
    queue.write_script(
        "job",
        r"printf '\033]0;x\007first\n'; until [ -e go ]; do sleep 0.05; done; echo second; sleep 1000",
    );
    let _worker = queue.spawn("work --lane jobs -- ./job");
    let mut top = Top::start(&queue);
    assert!(!top.wait_for("first").screen().contains("\u{1b}]"));
    top.press("p")
        .wait_for("paused")
        .press("\t\r")
        .wait_for("Output");
    queue.write("go", "");
    top.wait_for("second").press("cy").wait_for("cancelled");
    top.press("\u{7f}/broken\rr").wait_for("Retried");
    assert_eq!([1, 2].map(|id| queue.status(id)), ["cancelled", "new"]);
    assert_eq!(queue.json("lane list")[0]["paused"], true);
}

#[test]
fn a_member_sees_and_may_do_no_more_than_elsewhere() {
    let queue = Queue::new();
    let ann = queue.member("ann");
    queue.add("secret --lane jobs");
    queue.claim("1");
    queue.add("hers --lane jobs --assign ann");
    ann.claim("2");
    let before = queue.contents();
    let mut top = Top::start(&ann);
    let screen = top.screen();
    assert!(
        screen.contains("hers") && !screen.contains("secret"),
        "{screen:?}"
    );
    top.press("p")
        .wait_for("staff")
        .press("\tcy")
        .wait_for("author");
    assert_eq!(queue.contents(), before);
}

#[test]
fn it_holds_no_lock_between_readings_and_outlasts_one_that_another_holds() {
    let queue = Queue::in_file().filled(1, "--lane jobs");
    let mut top = Top::run(&queue, "claimq top --busy-timeout 0");
    top.expect(DRAWN);
    queue.ok("add more --lane other --busy-timeout 0");
    top.wait_for("other");
    let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
    let is_blocked: bool = queue
        .sqlite()
        .query_one(checkpoint, [], |row| row.get(0))
        .unwrap();
    assert!(!is_blocked);
    let lock = queue.lock();
    assert!(!top.press("p").screen().contains("paused"));
    drop(lock);
    top.press("p").wait_for("paused");
}

#[test]
fn away_from_a_terminal_it_prints_one_reading() {
    let queue = Queue::with_tasks(6, "--lane jobs");
    queue.add("elsewhere --lane other");
    for id in ["1", "2"] {
        queue.ok(&format!("done {}", queue.claim(id)));
    }
    queue.ok(&format!(
        "fail {} --permanent --reason broken",
        queue.claim("3")
    ));
    queue.claim("4");
    queue.claim("7");
    let text = queue.ok("top");
    for words in [
        "task 4",
        "elsewhere",
        "1 ×  broken",
        "2 new  2 held  1 failed",
    ] {
        assert!(
            text.contains(words) && !text.contains('\u{1b}'),
            "{words}:\n{text}"
        );
    }
    let reading = queue.json("top --lane jobs");
    let failures = json!([{"reason": "broken", "tasks": [3]}]);
    assert_has(
        &reading,
        json!({"failures": failures, "workers": [], "more_failed": false}),
    );
    let [lanes, running] = ["lanes", "running"].map(|field| reading[field].as_array().unwrap());
    assert_eq!((lanes.len(), running.len()), (1, 1));
    assert_has(
        &running[0],
        json!({"id": 4, "lane": "jobs", "last_line": null}),
    );
    assert_eq!(lanes[0]["counts"]["new"], 2);
    assert!(lanes[0]["done_per_second"].as_f64().unwrap() > 0.0);
    assert!(lanes[0]["seconds_left"].as_i64().unwrap() > 0);
}

#[test]
fn each_running_task_has_the_last_line_of_its_own_latest_attempt() {
    let queue = Queue::new();
    queue.write_script(
        "job",
        "case $CLAIMQ_ID.$CLAIMQ_ATTEMPT in
           1.1) echo an earlier attempt; exit 1;;
           2.1) seq 100000; printf 'in two '
             until claimq output 2 | grep -q 'in two'; do sleep 0.1; done; printf pieces;;
           3.1) echo short;;
         esac
         touch $CLAIMQ_ID.written; while [ -e $PWD ]; do sleep 0.02; done",
    );
    for _ in 1..=3 {
        queue.ok("submit --max-retries 1 -- ./job");
    }
    let _worker = queue.spawn("work --commands -j3 --backoff 0 --keep-output 2K");
    wait_until("the queue has all that they wrote", || {
        queue.path("1.written").exists()
            && queue.ok("output 2").ends_with("pieces")
            && queue.ok("output 3") == "short"
    });
    let reading = queue.json("top");
    let line_of = |id: i64| {
        let mut running = reading["running"].as_array().unwrap().iter();
        running.find(|task| task["id"] == id).unwrap()["last_line"].clone()
    };
    assert_eq!(
        [1, 2, 3].map(line_of),
        [json!(null), json!("in two pieces"), json!("short")]
    );
}
