//! `work`: placeholders, `--expand` and `--dry-run`.

use serde_json::json;

use crate::support::{Queue, assert_says};

#[test]
fn a_named_placeholder_is_replaced_inside_a_plain_argument_and_refused_inside_code() {
    let queue = Queue::new();
    queue.add("'a b' --set file=x.png");
    for command in ["ssh host 'gzip {title}'", "cp {title} out/{.}.jpg", "rm {}"] {
        let error = queue.refused(&format!("work --any --drain -- {command}"), "invalid");
        assert_says(&error, &["--expand"]);
    }
    queue.refused("work --any --drain --pipe -- cat {title}", "invalid");
    assert_eq!(queue.events(1), ["created"]);
    let words =
        "out/{payload.file} {payload.file:stem}.jpg ${title} {{.State}} {{title}} -{title}-";
    queue.ok(&format!("work --any --drain -- printf %s| {words}"));
    assert_eq!(
        queue.task(1)["result"],
        "out/x.png|x.jpg|${title}|{{.State}}|{title}|-a b-|"
    );
}

#[test]
fn each_running_command_has_a_slot_of_its_own_from_1() {
    let queue = Queue::with_tasks(3, "");
    queue.write_script(
        "job",
        "touch \"$1\"; until [ -e slot1 -a -e slot2 -a -e slot3 ]; do sleep 0.02; done; echo $2",
    );
    queue.ok("work --any --drain -j3 --expand -- ./job slot{%} {#}");
    assert_eq!(
        [1, 2, 3].map(|id| queue.task(id)["result"].clone()),
        [1, 2, 3]
    );
}

#[test]
fn a_command_gets_the_exact_name_of_a_file_that_no_title_can_hold() {
    let long = vec!["d".repeat(200); 6].join("/");
    let names = ["line\nbreak", "line\\nbreak", "end\r", " ", " lead ", &long];
    let queue = Queue::new();
    for name in names {
        queue.write(name, "");
    }
    queue
        .feed("import -0 --dedupe --lane l", names.join("\0"))
        .success();
    let script = r#"eval "$(claimq claim --lane l --shell)"; test -e "$CLAIMQ_TITLE"
        claimq exec -- sh -c 'test -e "$CLAIMQ_TITLE" && test "$CLAIMQ_TITLE" != "$0"' 'line\nbreak'
        claimq release"#;
    queue.sh(&format!("set -e; {script}")).success();
    queue.ok(r#"work --lane l --drain -- sh -c 'test "$1" = "$CLAIMQ_TITLE" && rm -f -- "$1"' sh {title}"#);
    assert_eq!(queue.ids("--status resolved").len(), names.len());
    assert!(names.iter().all(|name| !queue.path(name).exists()));
}

#[test]
fn expand_builds_arguments_that_no_shell_sees() {
    let queue = Queue::new();
    queue.add("'in/a $(b).txt'");
    queue.write("in/a $(b).txt", "content");
    queue.ok("work --any --drain --expand -- cp {} {title:dir}/{title:stem}.{attempt}.bak");
    assert_eq!(queue.read("in/a $(b).1.bak"), "content");
}

#[test]
fn a_placeholder_in_a_script_is_refused_with_the_safe_form() {
    let queue = Queue::with_tasks(1, "");
    let error = queue.refused("work --any --expand -- sh -c 'gzip {title}'", "invalid");
    assert_says(&error, &["{title}", r#""$1"' sh {title}"#]);
    assert_eq!(queue.events(1), ["created"]);
}

#[test]
fn a_dry_run_prints_the_commands_in_claim_order_and_changes_nothing() {
    let queue = Queue::new();
    queue.add("plain --lane a --set to=x");
    queue.add("\"it's\" --lane a --set to=y --priority high");
    queue.add("lacking --lane a");
    queue.add("later --lane a --blocked-by 1");
    queue.add("elsewhere");
    let before = queue.contents();
    let line = "work --lane a --expand --dry-run";
    assert_eq!(
        queue.ok(&format!("{line} -- cp {{}} out/{{payload.to}}")),
        "cp 'it'\\''s' out/y\ncp plain out/x\n\
         # task 3 would fail: the task has no value for {payload.to}"
    );
    assert_eq!(
        queue.json(&format!("{line} --once -- cp {{}}")),
        json!({"id": 2, "argv": ["cp", "it's"], "error": null})
    );
    assert_eq!(queue.contents(), before);
}
