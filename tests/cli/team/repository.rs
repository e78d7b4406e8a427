//! A repository's own queue: finding it, trusting it, and binding a worktree to an agent.

use serde_json::{Value, json};

use crate::support::{Outcome, Queue, Running, assert_has, assert_says};

/// A home with the repository `main` and its second worktree `side`, laid out as git does it.
struct Home(Queue);

impl Home {
    fn new() -> Self {
        let home = Queue::missing().with_variable("CLAIMQ_DB", "");
        for (name, content) in [
            ("main/.git/HEAD", "ref: refs/heads/main\n"),
            ("main/src/lib.rs", ""),
            ("main/.git/worktrees/side/HEAD", "ref: refs/heads/side\n"),
            ("main/.git/worktrees/side/commondir", "../..\n"),
            ("side/.git", "gitdir: ../main/.git/worktrees/side\n"),
        ] {
            home.write(name, content);
        }
        Self(home)
    }

    /// The repository has a queue, and `side` is bound to the agent `writer`.
    fn with_agent() -> Self {
        let home = Self::new();
        home.sh("main", "claimq init --here; claimq agent add writer tester")
            .success();
        home.sh("side", "claimq agent use writer").success();
        home
    }

    fn sh(&self, folder: &str, script: &str) -> Outcome {
        let mut shell = self.0.shell(&format!("set -e; {script}"));
        Running::start(shell.current_dir(self.0.path(folder))).finish()
    }

    fn json(&self, folder: &str, line: &str) -> Value {
        serde_json::from_str(&self.sh(folder, &format!("claimq --json {line}")).success()).unwrap()
    }

    fn account(&self, folder: &str) -> Value {
        self.json(folder, "whoami")["account"].take()
    }
}

#[test]
fn every_worktree_and_subfolder_finds_the_repositorys_queue_and_nothing_else_does() {
    let home = Home::new();
    home.0.write("other/.git/HEAD", "");
    home.0.write("main/vendor/clone/.git/HEAD", "");
    home.0.write("main/.git/modules/lib/HEAD", "");
    home.0
        .write("main/lib/.git", "gitdir: ../.git/modules/lib\r\n");
    let db = home.0.path("main/.git/claimq/queue.db");
    assert_has(
        &home.json("side", "init --here"),
        json!({"db": db, "created": true, "visibility": "all"}),
    );
    home.sh("main/src", "claimq add first").success();

    for folder in ["main", "main/src", "main/.git", "side", "main/lib"] {
        assert_has(
            &home.json(folder, "whoami"),
            json!({"db": db, "db_from": "repository"}),
        );
        assert_eq!(
            home.sh(folder, "claimq list --count").success(),
            "1",
            "{folder}"
        );
    }
    for folder in ["", "other", "main/vendor/clone"] {
        assert_eq!(home.json(folder, "whoami")["db_from"], "user", "{folder}");
    }
    let dashboard = home.sh("side", "claimq").success();
    assert!(
        dashboard.starts_with(&format!("Queue {} (this repository's)", db.display())),
        "{dashboard}"
    );

    // A second repository, or a submodule that asks, gets a queue of its own.
    for folder in ["other", "main/lib"] {
        assert_eq!(
            home.sh(folder, "claimq init --here; claimq list --count")
                .success(),
            "0"
        );
    }
}

#[test]
fn a_flag_and_then_a_variable_come_before_the_repository() {
    let home = Home::with_agent();
    let script = "claimq init --db ~/a.db; claimq init --db ~/b.db; export CLAIMQ_DB=~/b.db
        claimq whoami --json --db ~/a.db; claimq whoami --json";
    let answers = home.sh("side", script).success();
    for (answer, (name, source)) in answers
        .lines()
        .zip([("a.db", "flag"), ("b.db", "variable")])
    {
        let expected =
            json!({"db": home.0.path(name), "db_from": source, "role": "staff", "bound": false});
        assert_has(&serde_json::from_str(answer).unwrap(), expected);
    }
    home.sh("main", "claimq init --here --db x.db --json")
        .refused("invalid");
    assert_says(
        &home.sh("", "claimq init --here --json").refused("invalid"),
        &["git init"],
    );
    let shadowed = home.sh("main", "CLAIMQ_DB=~/b.db claimq init --here");
    assert!(shadowed.stderr.contains("CLAIMQ_DB is set"), "{shadowed:?}");
}

#[test]
fn a_queue_that_came_with_a_copy_is_refused_until_it_is_trusted() {
    let home = Home::new();
    home.sh(
        "main",
        "claimq init --here --visibility own; claimq submit -- touch ~/ran",
    )
    .success();
    home.sh("", "cp -R main copy").success();
    for line in [
        "list",
        "add x",
        "work --commands --drain",
        "prime",
        "mcp",
        "init",
        "agent add a",
    ] {
        let refusal = home
            .sh("copy/src", &format!("claimq --json {line}"))
            .refused("forbidden");
        assert_says(
            &refusal,
            &["copy/.git/claimq/queue.db", "claimq init --here"],
        );
    }
    assert!(!home.0.path("ran").exists() && !home.0.path(".local/share").exists());

    assert_has(
        &home.json("copy", "init --here"),
        json!({"created": false, "visibility": "own"}),
    );
    assert_eq!(home.sh("copy", "claimq list --count").success(), "1");

    // Trust is this user's, and does not pass to another repository in the same place.
    home.sh("copy", "HOME=$HOME/side claimq list --json")
        .refused("forbidden");
    home.sh(
        "",
        "mkdir -p new/.git; touch new/.git/HEAD; cd new; claimq init --here",
    )
    .success();
    home.sh("", "rm -r copy; mv new copy").success();
    home.sh("copy", "claimq list --json").refused("forbidden");
}

#[test]
fn a_folder_that_a_checkout_could_bring_is_no_repository() {
    let home = Home::new();
    let script =
        "claimq init --here; mkdir bare; cp -R .git/claimq .git/HEAD bare; cp -R .git/claimq .";
    home.sh("main", script).success();
    let db = home.0.path("main/.git/claimq/queue.db");
    for folder in ["main/bare", "main/claimq"] {
        assert_eq!(home.json(folder, "whoami")["db"], json!(db));
    }
}

#[test]
fn a_bound_worktree_acts_as_its_agent_unless_a_variable_has_a_key() {
    let home = Home::with_agent();
    assert_has(
        &home.json("side", "whoami"),
        json!({"account": "writer", "role": "member", "bound": true}),
    );
    assert_eq!(home.json("main", "whoami")["role"], "staff");
    let agents = home.json("main", "agent add writer tester");
    let key_file = |place: usize| {
        agents["agents"][place]["key_file"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        home.0.read("main/.git/worktrees/side/claimq-agent"),
        key_file(0) + "\n"
    );
    let as_tester = home.sh(
        "side",
        &format!("CLAIMQ_KEY_FILE={} claimq whoami", key_file(1)),
    );
    assert!(as_tester.success().starts_with("account  tester\n"));

    home.sh("side", "claimq agent add third --json")
        .refused("forbidden");
    assert_eq!(home.sh("side", "claimq list").stderr, "");
    let mut terminal = home.0.terminal(100, "cd side; claimq list");
    assert!(terminal.exp_eof().unwrap().contains("Acting as writer"));

    home.sh("side", "claimq agent use tester").success();
    assert_eq!(home.account("side"), "tester");
    home.sh("side", "claimq agent use --none").success();
    assert_eq!(home.account("side"), home.account("main"));
}

#[test]
fn what_a_bound_command_starts_is_the_agent_too() {
    let home = Home::with_agent();
    home.sh("main", "claimq add one; claimq add two").success();
    for script in [
        r#"eval "$(claimq claim --shell)"; cd /; claimq whoami; claimq release"#,
        "claimq start 1; claimq exec 1 -- claimq whoami; claimq done 1",
        "claimq work --any --drain -- claimq whoami >/dev/null; claimq output 2",
        "claimq submit -- claimq whoami >/dev/null; claimq work --commands --drain --trust me >/dev/null; claimq output 3",
    ] {
        let said = home.sh("side", script).success();
        assert!(said.starts_with("account  writer\n"), "{script}: {said}");
    }
}

#[test]
fn a_binding_that_has_gone_bad_never_falls_back_on_the_login() {
    let home = Home::with_agent();
    home.sh("main", "claimq account revoke writer").success();
    home.sh("side", "claimq add x --json").refused("forbidden");
    assert_says(
        &home
            .sh("side", "claimq agent use writer --json")
            .refused("not_found"),
        &["agent add writer"],
    );
    home.sh("main", "claimq agent add writer").success();
    assert_eq!(home.account("side"), "writer");

    for damage in [
        "rm ~/.local/state/claimq/keys/*",
        ": > $binding",
        r"printf 'a\0b' > $binding",
    ] {
        let script = format!(
            "binding=~/main/.git/worktrees/side/claimq-agent; {damage}; claimq add x --json"
        );
        assert_says(
            &home.sh("side", &script).refused("forbidden"),
            &["agent use"],
        );
    }
    home.sh("side", "claimq agent use --none; claimq add x")
        .success();
    assert_says(
        &home
            .sh("", "claimq agent use writer --json")
            .refused("invalid"),
        &["init --here"],
    );
}

#[test]
fn a_bound_worktree_that_has_lost_its_queue_goes_on_to_no_other() {
    let home = Home::with_agent();
    home.0
        .write("main/lib/.git", "gitdir: ../.git/modules/lib\n");
    home.0.write("main/.git/modules/lib/HEAD", "");
    home.sh(
        "main",
        "claimq agent use tester; cd lib; claimq whoami | grep tester; claimq init --here",
    )
    .success();
    home.sh("main", "claimq init --here --review never --json")
        .refused("forbidden");

    let moved = home.sh("side", "mv ~/main ~/moved; claimq add x --json");
    assert_says(&moved.refused("not_found"), &["git worktree repair"]);
    let deleted = home.sh(
        "side",
        "mv ~/moved ~/main; rm -r ~/main/.git/claimq; claimq add x --json",
    );
    assert_says(&deleted.refused("not_found"), &["agent use --none"]);
    assert!(!home.0.path(".local/share").exists());
    home.sh("side", "claimq agent use --none; claimq add x")
        .success();
}

#[test]
#[ignore = "needs git"]
fn git_itself_neither_brings_nor_hides_nor_deletes_a_queue() {
    let home = Home::new();
    let script = r#"
        export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.com GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.com
        git init -q real; git init -q lib; git -C lib commit -q --allow-empty -m first; cd real
        git -c protocol.file.allow=always submodule -q add ../lib; git commit -q -m first
        claimq init --here; claimq add one >/dev/null; claimq agent add writer >/dev/null
        git worktree add -q ../second; (cd ../second; claimq agent use writer; claimq add two >/dev/null)
        git clean -qxffd; git checkout -qb other; git gc -q; git status --porcelain
        claimq list --count; (cd lib; claimq list --count); (cd ../second; claimq show 2 --field author)
        git clone -q . ../clone; cd ../clone; claimq list --count
        git clone -q --bare . ../bare.git; git -C ../bare.git worktree add -q ../of-bare
        cd ../of-bare; claimq init --here; test -f ../bare.git/claimq/queue.db
    "#;
    assert_eq!(home.sh("", script).success(), "2\n2\nwriter\n0");
}
