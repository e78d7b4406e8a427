//! The commands in the README, the docs and the help do what they say. `remote` runs its own page's.

use nix::sys::signal::Signal;

use crate::support::{Queue, Running, wait_until};

/// The page's code blocks in `language`, except those that build or install.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(format!("{}/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let blocks =
        text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    let blocks: Vec<_> = blocks.filter(|block| !block.contains("cargo ")).map(str::to_owned).collect();
    assert!(!blocks.is_empty(), "{page} has no {language} block");
    blocks
}

/// A folder with the programs and files that the examples name.
fn workshop() -> Queue {
    let queue = Queue::missing();
    queue.write_script("resize", "echo \"$1\" >> resized");
    queue.write_script("handlers/resize", "true");
    for (name, content) in [("clip.mov", ""), ("plan.csv", "title\nPlan\n"), ("files.txt", "a.mov\n")] {
        queue.write(name, content);
    }
    queue
}

fn run_page(page: &str) -> Queue {
    let queue = workshop();
    blocks(page, "sh").iter().for_each(|block| drop(queue.sh(&format!("set -e\n{block}")).success()));
    queue
}

#[test]
fn every_page_runs_from_top_to_bottom() {
    for (page, resolved) in [("README.md", 3), ("docs/tasks.md", 1), ("docs/teams.md", 1), ("docs/scripting.md", 0)] {
        assert_eq!(run_page(page).json("status")["counts"]["resolved"], resolved, "{page}");
    }
    assert_eq!(run_page("docs/data.md").ok("list --count --db moved.db"), "3");
}

#[test]
fn the_worker_recipes_do_their_work() {
    let queue = run_page("docs/workers.md");
    assert_eq!(queue.read("resized"), "banner.png\n{\"file\":\"logo.png\"}\nhero.png\n");
    assert_eq!(queue.json("claim --lane publish")["title"], "Publish hero.png");

    queue.add("by cron --lane images --set file=cron.png");
    for line in blocks("docs/workers.md", "crontab").concat().lines().filter(|line| !line.contains('=')) {
        let outcome = queue.sh(line.splitn(6, ' ').last().unwrap());
        assert_eq!((outcome.code, outcome.stdout + &outcome.stderr), (Some(0), String::new()), "{line}");
    }
    let unit = blocks("docs/workers.md", "systemd").concat();
    let service = queue.spawn(unit.lines().find_map(|line| line.strip_prefix("ExecStart=/usr/bin/claimq ")).unwrap());
    let id = queue.add("by systemd --lane images --set file=service.png");
    wait_until("the service has done it", || queue.status(id) == "resolved");
    service.signal(Signal::SIGTERM);
    service.finish().success();
    assert!(queue.read("resized").ends_with("cron.png\nservice.png\n"));
}

#[test]
fn every_command_has_examples_that_are_accepted() {
    let template = workshop();
    let pages: Vec<String> = serde_json::from_value(template.json("man --dir pages")).unwrap();
    for page in pages {
        let command = page.trim_start_matches("claimq").trim_end_matches(".1").replace('-', " ");
        let help = template.ok(&format!("{command} --help"));
        let (parent, name) = command.rsplit_once(' ').unwrap_or_default();
        let summary = help.lines().next().unwrap();
        let is_listed = |line: &str| line.trim().starts_with(name) && line.ends_with(summary);
        assert!(template.ok(&format!("{parent} --help")).lines().any(is_listed), "{command}: {summary}");
        let examples = help.split_once("Examples:\n").unwrap_or_else(|| panic!("{command} has no example")).1;
        // One needs a terminal, and the other changes the owner of a folder.
        for example in examples.lines().filter(|line| !line.contains("triage") && !line.contains("--group")) {
            let queue = workshop();
            let setting = "claimq add one --set file=a; claimq add two; claimq account add builder; claimq export > queue.jsonl; \
                           claimq schedule add nightly x --every 1d; eval \"$(claimq claim --shell)\"";
            let outcome = Running::start(&mut queue.shell(&format!("{setting}; {example}"))).finish();
            assert!(matches!(outcome.code, Some(0 | 3 | 5)), "{example}: {outcome:?}");
        }
    }
}
