//! What is most likely a mistake, and is refused with the way out.

use serde_json::json;

use crate::support::{Queue, assert_says};

#[test]
fn a_note_whose_first_word_could_be_a_task_or_text_is_refused() {
    let queue = Queue::with_tasks(7, "");
    queue.add("keyed --key k");
    let worker = queue.with_variable("CLAIMQ_ID", 7);
    let before = queue.contents();
    for words in [
        "3 files done",
        "3 done",
        "'#3' is related",
        "3 files -- done",
    ] {
        let error = worker.refused(&format!("note {words}"), "invalid");
        assert_says(&error, &["note 3 -- TEXT", "note -- TEXT"]);
    }
    assert_eq!(queue.contents(), before);
    for (caller, words, task, note) in [
        (&worker, "3 'files done'", 3, "files done"),
        (&worker, "3 -- files done", 3, "files done"),
        (&worker, "-- 3 'files done'", 3, "files done"),
        (&worker, "-- 3 files done", 7, "3 files done"),
        (&worker, "'3 files done'", 7, "3 files done"),
        (&worker, "7 -- 1 file", 7, "1 file"),
        (&worker, "7 one file", 7, "one file"),
        (&worker, "3", 7, "3"),
        (&worker, "key:k -- by its key", 8, "by its key"),
        (&queue, "3 by hand", 3, "by hand"),
        (&queue, "-- 3 -by hand", 3, "-by hand"),
    ] {
        caller.ok(&format!("note {words}"));
        let entry = queue.log("--since 0").pop().unwrap();
        assert_eq!(
            [&entry["task"], &entry["note"]],
            [&json!(task), &json!(note)],
            "{words}"
        );
    }
}

#[test]
fn empty_input_that_would_replace_text_is_refused() {
    let queue = Queue::new();
    queue.add("x --description 'the only copy' --set file=a.png --review");
    queue.add("blank");
    queue.ok("done 1 --result 'the first try'");
    queue.ok("review return 1 --note again");
    let before = queue.contents();
    for (line, way_out) in [
        ("edit 2 1 --description-file -", "--clear description"),
        ("edit 1 --description ' ' --dry-run", "--clear description"),
        (
            "edit 1 --description '<p></p>' --description-format html",
            "--clear description",
        ),
        ("edit 1 --set file=", "--payload"),
        ("done 1 --result-file -", "leave the result out"),
    ] {
        assert_says(
            &queue.refused(line, "invalid"),
            &["empty input", "task 1", way_out],
        );
    }
    assert_eq!(queue.contents(), before);
    queue.ok("edit 2 --description '' --set file=");
    queue.ok("done 2 --result-file -");
    queue.ok("edit 1 --clear description");
    assert_eq!(queue.task(1)["description"], json!(null));
}

#[test]
fn an_emptied_editor_leaves_the_description() {
    let queue = Queue::new();
    queue.add("x --description 'the only copy'");
    queue.write_script("wipe", ": > \"$1\"; touch -t 203001010000 \"$1\"");
    let mut terminal = queue.terminal(100, "EDITOR=./wipe claimq edit 1; echo exit $?");
    let shown = terminal.exp_eof().unwrap();
    assert!(
        shown.contains("--clear description") && shown.contains("exit 2"),
        "{shown}"
    );
    assert_eq!(queue.task(1)["description"], "the only copy");
}

#[test]
fn waiting_to_claim_a_task_of_another_lane_or_type_is_refused_at_once() {
    let queue = Queue::with_tasks(1, "--lane right --type a");
    queue.refused("claim 1 --lane wrong --wait", "conflict");
    queue.refused("claim 1 --type b --wait", "conflict");
}
