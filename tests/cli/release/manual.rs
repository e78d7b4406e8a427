//! The commands in the README, the docs and the help do what they say.

use std::path::Path;

use nix::sys::signal::Signal;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::support::{Queue, wait_until};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Pages that a test of their own runs.
const RUN_ELSEWHERE: [&str; 11] = [
    "docs/guides/agents.md",
    "docs/guides/batch.md",
    "docs/guides/gpus.md",
    "docs/guides/http.md",
    "docs/guides/pipeline.md",
    "docs/guides/postgres.md",
    "docs/guides/service.md",
    "docs/guides/ssh.md",
    "docs/guides/web.md",
    "docs/reference/notices.md",
    "docs/reference/workers.md",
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
    for folder in ["docs", "docs/guides", "docs/reference"] {
        for entry in std::fs::read_dir(format!("{ROOT}/{folder}")).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            if name.ends_with(".md") {
                pages.push(format!("{folder}/{name}"));
            }
        }
    }
    pages.sort();
    pages
}

/// A newcomer follows a guide from the page alone, so its folder has only stand-ins for what would
/// send a message off this machine.
fn empty_folder() -> Queue {
    let queue = Queue::missing();
    for sender in ["bin/mail", "bin/sendmail", "bin/curl"] {
        queue.write_script(sender, "cat >> mailed");
    }
    queue
}

/// A folder with the programs and files that the examples name.
fn workshop() -> Queue {
    let queue = empty_folder();
    queue.write_script("resize", "echo \"$1\" >> resized");
    queue.write_script("handlers/resize", "true");
    queue.write_script("build", "echo \"building $1 $CFLAGS\"");
    queue.write_script("deploy", "true");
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

/// A guide is one script, since its blocks share variables. Elsewhere each block stands alone.
fn scripts(page: &str) -> Vec<String> {
    let blocks = blocks(page, "sh");
    if page == "README.md" || page.starts_with("docs/guides/") {
        vec![blocks.concat()]
    } else {
        blocks
    }
}

/// Each line must succeed. The test plays the agent where a line waits for one. Returns stdout.
fn run_page(queue: &Queue, page: &str) -> String {
    let (mut printed, mut workers) = (String::new(), None);
    for lines in scripts(page) {
        let mut script = "set -ex\nPATH=$PWD/bin:$PATH\n".to_owned();
        for line in lines.lines() {
            if line.contains("# once the agent has") {
                script += "CLAIMQ_KEY_FILE=$(echo ~/.local/state/claimq/keys/writer-*) claimq done \"${notes:-1}\"\n";
            }
            script += &format!("{line}\n");
        }
        let outcome = queue.sh(&script);
        if queue.db().exists() {
            workers.get_or_insert_with(|| queue.stopping_workers());
        }
        assert_eq!(outcome.code, Some(0), "{page}:\n{}", outcome.stderr);
        printed += &outcome.stdout;
    }
    printed
}

fn resolved(queue: &Queue) -> usize {
    queue.ids("--status resolved").len()
}

fn check_page(page: &str) {
    let queue = if page.starts_with("docs/guides/") {
        empty_folder()
    } else {
        workshop()
    };
    let printed = run_page(&queue, page);
    let count = |filters: &str| queue.ids(filters).len();
    match page.trim_start_matches("docs/") {
        "README.md" => assert_eq!(resolved(&queue), 2),
        "guides/alerts.md" => assert!(queue.read("notices.log").contains("/no/such/folder")),
        "guides/background.md" => {
            assert_eq!(resolved(&queue), 3);
            assert!(
                printed.contains("exit code 8\ncompile debug\n"),
                "{printed}"
            );
            assert!(queue.read("build.log").ends_with("test release\n"));
        }
        "guides/backup.md" => assert_eq!(count("--db practice.db"), 2),
        "guides/crontab.md" => assert_eq!(count("--status failed"), 1),
        "guides/team.md" => assert_eq!(count("--db practice.db --status resolved"), 1),
        "guides/trackers.md" => assert_eq!(count("--db trial.db --all"), 2),
        "reference/agents.md" | "reference/teams.md" => assert_eq!(resolved(&queue), 1),
        "reference/commands.md" => assert_eq!(resolved(&queue), 5),
        "reference/lanes.md" => assert_eq!(resolved(&queue), 3),
        "reference/storage.md" => assert_eq!(count("--db moved.db"), 1),
        "reference/tasks.md" => assert_eq!(resolved(&queue), 7),
        _ => {}
    }
}

/// Each page has a thread with its name, so that one run names every page that fails.
#[test]
fn every_page_runs_from_top_to_bottom() {
    let mut pages = pages();
    pages.retain(|page| !RUN_ELSEWHERE.contains(&page.as_str()));
    std::thread::scope(|threads| {
        for page in &pages {
            let thread = std::thread::Builder::new().name(page.clone());
            thread.spawn_scoped(threads, || check_page(page)).unwrap();
        }
    });
}

#[test]
#[ignore = "needs git"]
fn the_agents_task_is_written_and_accepted() {
    let queue = empty_folder();
    run_page(&queue, "docs/guides/agents.md");
    let status = queue.sh("cd shop; unset CLAIMQ_DB; claimq show 1 --field status");
    assert_eq!(status.success(), "resolved");
}

/// The guide's one failure is mended, and a second run of the guide adds no task.
fn run_twice(page: &str, tasks: usize, has_failure: bool) -> Queue {
    let queue = empty_folder();
    for fails in [has_failure, false] {
        let printed = run_page(&queue, page);
        assert_eq!(printed.contains("exit code 8\n"), fails, "{printed}");
        assert_eq!((resolved(&queue), queue.ids("--all").len()), (tasks, tasks));
    }
    queue
}

#[test]
fn the_batch_compresses_every_log_and_can_be_run_again() {
    let queue = run_twice("docs/guides/batch.md", 6, true);
    let lines = queue.sh("gzip -dc logs/*.gz").success().lines().count();
    assert_eq!(lines, 6000);
}

#[test]
fn the_pipeline_makes_its_report_cleans_up_and_can_be_run_again() {
    let queue = run_twice("docs/guides/pipeline.md", 5, true);
    assert_eq!(queue.read("report"), "Odd and round numbers:\n50\n10\n");
    assert!(!queue.path("numbers").exists());
}

#[test]
fn the_sweep_gives_each_run_a_gpu_mails_once_and_can_be_run_again() {
    let queue = run_twice("docs/guides/gpus.md", 5, false);
    for id in 1..=4 {
        let output = queue.ok(&format!("output {id}"));
        let on_a_gpu = output.ends_with(" on GPU 0") || output.ends_with(" on GPU 1");
        assert!(on_a_gpu, "{output}");
    }
    assert_eq!(queue.read("mailed").matches("resolved").count(), 4);
}

#[test]
fn the_worker_recipes_do_their_work() {
    let queue = workshop();
    run_page(&queue, "docs/reference/workers.md");
    assert_eq!(
        queue.read("resized"),
        "banner.png\nhero.png\n{\"file\":\"logo.png\"}\n"
    );
    assert_eq!(
        queue.json("claim --lane publish")["title"],
        "Publish hero.png"
    );
}

#[test]
fn the_crontab_and_the_unit_run_workers() {
    let (queue, page) = (empty_folder(), "docs/guides/service.md");
    run_page(&queue, page);
    queue.add("by cron --lane images --set file=cron.png");
    for line in blocks(page, "crontab")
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
    let unit = blocks(page, "systemd").concat();
    for setting in [
        "\nRestartSec=",
        "\nOOMPolicy=continue\n",
        "\nKillMode=mixed\n",
    ] {
        assert!(unit.contains(setting), "{setting}");
    }
    let service = queue.spawn(
        unit.lines()
            .find_map(|line| line.strip_prefix("ExecStart=/home/ann/.cargo/bin/claimq "))
            .unwrap(),
    );
    let id = queue.add("by systemd --lane images --set file=service.png");
    wait_until("the service has done it", || queue.status(id) == "resolved");
    service.signal(Signal::SIGTERM);
    service.finish().success();
    assert_eq!(queue.read("resized"), "banner.png\ncron.png\nservice.png\n");
}

/// Where a page's links and pictures lead, and the anchors that GitHub gives its headings.
struct Outline {
    links: Vec<String>,
    anchors: Vec<String>,
}

impl Outline {
    fn of(page: &Path) -> Self {
        let text = std::fs::read_to_string(page).unwrap();
        let (mut links, mut anchors, mut heading) = (Vec::new(), Vec::new(), String::new());
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => heading.clear(),
                Event::Text(words) | Event::Code(words) => heading += &words,
                Event::End(TagEnd::Heading(_)) => anchors.push(anchor(&heading, &anchors)),
                _ => {}
            }
        }
        links.retain(|link| !link.contains(':'));
        Self { links, anchors }
    }
}

fn anchor(heading: &str, taken: &[String]) -> String {
    let mut name = heading.to_lowercase().replace(' ', "-");
    name.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    std::iter::once(name.clone())
        .chain((1..).map(|repeat| format!("{name}-{repeat}")))
        .find(|anchor| !taken.contains(anchor))
        .unwrap()
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => page.to_owned(),
        _ => page.with_file_name(file),
    };
    target.exists() && (anchor.is_empty() || Outline::of(&target).anchors.contains(&anchor.into()))
}

#[test]
fn every_link_leads_somewhere_and_the_readme_links_every_page() {
    let (root, mut faults) = (Path::new(ROOT), Vec::new());
    for page in pages().iter().map(String::as_str).chain(["CHANGELOG.md"]) {
        let path = root.join(page);
        for link in Outline::of(&path).links {
            if !leads_somewhere(&path, &link) {
                faults.push(format!("{page}: {link} leads nowhere"));
            }
        }
    }
    let listed = Outline::of(&root.join("README.md")).links;
    for page in pages().iter().filter(|page| *page != "README.md") {
        if !listed
            .iter()
            .any(|link| link.split('#').next() == Some(page))
        {
            faults.push(format!("README.md does not link {page}"));
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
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
