//! The commands in the README, the docs and the help do what they say.

use nix::sys::signal::Signal;

use crate::support::{Queue, wait_until};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Pages that a test of their own runs.
const RUN_ELSEWHERE: [&str; 6] = [
    "docs/http.md",
    "docs/notify.md",
    "docs/recipes.md",
    "docs/remote.md",
    "docs/ssh.md",
    "docs/workers.md",
];

/// The page's code blocks in `language`, except those that build or install.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(format!("{ROOT}/{page}")).unwrap();
    let blocks = text.split("```").skip(1).step_by(2);
    blocks
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .filter(|block| !block.contains("cargo "))
        .map(str::to_owned)
        .collect()
}

fn pages() -> Vec<String> {
    let mut pages = vec!["README.md".to_owned()];
    for entry in std::fs::read_dir(format!("{ROOT}/docs")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name.ends_with(".md") {
            pages.push(format!("docs/{name}"));
        }
    }
    pages
}

/// A folder with the programs and files that the examples name.
fn workshop() -> Queue {
    let queue = Queue::missing();
    queue.write_script("resize", "echo \"$1\" >> resized");
    queue.write_script("handlers/resize", "true");
    queue.write_script("build", "echo \"building $1 $CFLAGS\"");
    queue.write_script("bin/mail", "cat >> mailed");
    queue.write_script("deploy", "true");
    queue.write_script("train", "echo \"$2 on $CUDA_VISIBLE_DEVICES\" >> trained");
    for (name, content) in [
        ("clip.mov", ""),
        ("plan.csv", "title\nPlan\n"),
        ("jobs.crontab", "MAILTO=''\n@daily true\n"),
        ("files.txt", "a.mov\n"),
        ("backlog/config.yml", "project_name: Shop\n"),
        ("logs/a.log", "a"),
        ("logs/old/b c.log", "b"),
    ] {
        queue.write(name, content);
    }
    queue
}

/// Each block must succeed. The test plays the agent where a line waits for one.
fn run_page(page: &str) -> Queue {
    let queue = workshop();
    for block in blocks(page, "sh") {
        let mut script = "set -e\n".to_owned();
        for line in block.lines() {
            if line.contains("# once the agent has") {
                script += "CLAIMQ_KEY_FILE=$(echo ~/.local/state/claimq/keys/writer-*) claimq done \"${notes:-1}\"\n";
            }
            script += &format!("{line}\n");
        }
        let outcome = queue.sh(&script);
        assert_eq!(outcome.code, Some(0), "{page}:\n{block}\n{outcome:#?}");
    }
    queue
}

#[test]
fn every_page_runs_from_top_to_bottom() {
    for page in pages() {
        if RUN_ELSEWHERE.contains(&page.as_str()) {
            continue;
        }
        let queue = run_page(&page);
        let resolved = || queue.ids("--status resolved").len();
        match page.as_str() {
            "README.md" => assert_eq!(resolved(), 4),
            "docs/tasks.md" | "docs/teams.md" | "docs/agents.md" => {
                assert_eq!(resolved(), 1, "{page}")
            }
            "docs/commands.md" => assert_eq!(resolved(), 5),
            "docs/flow.md" => assert_eq!(resolved(), 3),
            "docs/data.md" => assert_eq!(queue.ok("list --count --db moved.db"), "4"),
            _ => {}
        }
    }
}

/// A job's blocks share their variables, so here the page is one script.
#[test]
fn the_whole_jobs_do_their_work_and_can_be_run_again() {
    let queue = workshop();
    let jobs = blocks("docs/recipes.md", "sh").concat();
    let script = format!("set -ex\nPATH=$PWD/bin:$PATH\n{jobs}");
    for resolved in [13, 14] {
        assert!(
            queue
                .sh(&script)
                .success()
                .contains("building release -O2\n")
        );
        assert_eq!(queue.ids("--status resolved").len(), resolved);
    }
    assert_eq!(
        queue.sh("gzip -dc logs/a.log.gz logs/old/*.gz").success(),
        "ab"
    );
    assert_eq!(queue.read("report"), "50\n10\n");
    let trained = queue.read("trained");
    let on_a_gpu = |line: &&str| line.ends_with(" on 0") || line.ends_with(" on 1");
    assert_eq!(trained.lines().filter(on_a_gpu).count(), 4, "{trained}");
    assert_eq!(queue.read("mailed").matches("resolved").count(), 5);
}

#[test]
fn the_worker_recipes_do_their_work() {
    let queue = run_page("docs/workers.md");
    assert_eq!(
        queue.read("resized"),
        "banner.png\n{\"file\":\"logo.png\"}\nhero.png\n"
    );
    assert_eq!(
        queue.json("claim --lane publish")["title"],
        "Publish hero.png"
    );

    queue.add("by cron --lane images --set file=cron.png");
    for line in blocks("docs/workers.md", "crontab")
        .concat()
        .lines()
        .filter(|line| !line.contains('='))
    {
        let outcome = queue.sh(line.splitn(6, ' ').last().unwrap());
        assert_eq!(
            (outcome.code, outcome.stdout + &outcome.stderr),
            (Some(0), String::new()),
            "{line}"
        );
    }
    let unit = blocks("docs/workers.md", "systemd").concat();
    for setting in [
        "\nRestartSec=",
        "\nOOMPolicy=continue\n",
        "\nKillMode=mixed\n",
    ] {
        assert!(unit.contains(setting), "{setting}");
    }
    let service = queue.spawn(
        unit.lines()
            .find_map(|line| line.strip_prefix("ExecStart=/usr/bin/claimq "))
            .unwrap(),
    );
    let id = queue.add("by systemd --lane images --set file=service.png");
    wait_until("the service has done it", || queue.status(id) == "resolved");
    service.signal(Signal::SIGTERM);
    service.finish().success();
    assert!(queue.read("resized").ends_with("cron.png\nservice.png\n"));
}

#[test]
fn every_command_has_examples_that_succeed() {
    let template = workshop();
    let pages: Vec<String> = serde_json::from_value(template.json("man --dir pages")).unwrap();
    for page in pages {
        let command = page
            .trim_start_matches("claimq")
            .trim_end_matches(".1")
            .replace('-', " ");
        let help = template.ok(&format!("{command} --help"));
        let (parent, name) = command.rsplit_once(' ').unwrap_or_default();
        let summary = help.lines().next().unwrap();
        let is_listed = |line: &str| line.trim().starts_with(name) && line.ends_with(summary);
        assert!(
            template
                .ok(&format!("{parent} --help"))
                .lines()
                .any(is_listed),
            "{command}: {summary}"
        );
        let examples = help
            .split_once("Examples:\n")
            .unwrap_or_else(|| panic!("{command} has no example"))
            .1;
        // One needs a terminal, one changes the owner of a folder, and one takes a fixed port.
        for example in examples.lines().filter(|line| {
            ["triage", "--group", "claimq serve"]
                .iter()
                .all(|word| !line.contains(word))
        }) {
            let queue = workshop();
            let _workers = example
                .contains("--start")
                .then(|| queue.stopping_workers());
            let script = format!("set -e\n{SETTING}\n{}\n{example}", setting_for(example));
            let outcome = queue.sh(&script);
            assert_eq!(outcome.code, Some(0), "{example}: {outcome:?}");
        }
    }
}

/// What every example may count on. Task 1 is held, with its token in the environment.
const SETTING: &str = r#"
    claimq add one --set file=a
    claimq add two
    claimq account add builder
    claimq export > queue.jsonl
    claimq schedule add nightly x --every 1d
    eval "$(claimq claim --shell)"
"#;

/// Puts the tasks in the state that an example takes them to be in.
fn setting_for(example: &str) -> &'static str {
    match example.split_whitespace().nth(1).unwrap() {
        "notify" => "claimq notify add log -- cat",
        "answer" => "claimq fail 1 --needs-human --reason size",
        "claim" | "status" => "claimq add three --lane images",
        "close" | "reopen" => "claimq done 1",
        "defer" => "claimq release 1",
        "restore" => "claimq trash 1",
        "edit" => "claimq submit -- make relaese",
        "retry" => "claimq fail 1 --permanent --reason broken; claimq edit 1 --lane images",
        "review" => "claimq edit 1 2 --review; claimq done 1 2",
        "wait" => "claimq done 1 2; claimq edit 2 --lane images",
        "output" => "claimq done 1",
        "undo" => "claimq cancel 1",
        "init" if example.contains("--here") => "mkdir .git; touch .git/HEAD",
        "agent" => {
            "mkdir .git; touch .git/HEAD; unset CLAIMQ_DB; claimq init --here; claimq agent add writer"
        }
        _ => "",
    }
}
