//! What the keys ask for.

use super::{scene, screen, type_in};
use crate::model::{Name, TaskId};
use crate::top::keys::Effect;
use crate::top::state::{InputMode, Panel, QueueChange};

fn asked_for(keys: &str) -> Option<(&'static str, Vec<i64>)> {
    let (verb, tasks) = match type_in(&mut scene::state(), keys) {
        Effect::Change(QueueChange::Retry(tasks)) => ("retry", tasks),
        Effect::Change(QueueChange::Cancel(tasks)) => ("cancel", tasks),
        _ => return None,
    };
    Some((verb, tasks.ids.iter().map(|id| id.0).collect()))
}

#[test]
fn a_cancel_and_the_retry_of_a_group_need_a_yes() {
    for (keys, expected) in [
        ("\tc", None),
        ("\tc\n", None),
        ("\tcny", None),
        ("\tcy", Some(("cancel", vec![412]))),
        ("\tj\ncy", Some(("cancel", vec![977]))),
        ("\t\t\tr", None),
        ("\t\t\try", Some(("retry", vec![31, 32, 58]))),
        ("\t\t\tjr", Some(("retry", vec![204]))),
        ("\t\t\t\njjr", Some(("retry", vec![32]))),
        ("/a.example\nry", Some(("retry", vec![31, 58]))),
        ("cy", None),
    ] {
        assert_eq!(asked_for(keys), expected, "{keys:?}");
    }
}

#[test]
fn a_yes_is_for_the_task_that_was_named_though_another_has_taken_its_row() {
    let mut state = scene::state();
    type_in(&mut state, "\tc");
    let mut later = scene::overview(&state.request());
    later.running.remove(0);
    state.show(later);
    let Effect::Change(QueueChange::Cancel(tasks)) = type_in(&mut state, "y") else {
        panic!("nothing was cancelled");
    };
    assert_eq!(tasks.ids, [TaskId(412)]);
}

#[test]
fn p_pauses_or_resumes_the_lane_of_whatever_is_selected() {
    let pause = |lane| Effect::Change(QueueChange::Pause(Name::trusted(lane)));
    let resume = |lane| Effect::Change(QueueChange::Resume(Name::trusted(lane)));
    for (keys, expected) in [
        ("p", pause("crawl")),
        ("jjp", resume("mail")),
        ("\tp", pause("video")),
        ("⇲p", pause("(none)")),
        ("\t\tp", Effect::None),
    ] {
        assert_eq!(type_in(&mut scene::state(), keys), expected, "{keys:?}");
    }
}

#[test]
fn the_arrows_go_through_every_panel_and_stop_at_the_ends() {
    let mut state = scene::state();
    let mut cursor_after = |keys: String| {
        type_in(&mut state, &keys);
        (state.focus, state.listing(state.focus).cursor)
    };
    assert_eq!(cursor_after("j".repeat(5)), (Panel::Running, 0));
    assert_eq!(cursor_after("j".repeat(50)), (Panel::Failures, 1));
    assert_eq!(cursor_after("k".repeat(50)), (Panel::Lanes, 0));
}

#[test]
fn letters_are_only_text_in_the_filter_and_escape_undoes_each_step() {
    let mut state = scene::state();
    assert_eq!(type_in(&mut state, "/qrcp"), Effect::None);
    assert_eq!(
        (&state.mode, &*state.filter),
        (&InputMode::Filtering, "qrcp")
    );
    type_in(&mut state, "\x1b\n/FETCH\n\n");
    assert_eq!(
        (state.request().lanes.len(), state.request().task),
        (1, Some(TaskId(980)))
    );
    type_in(&mut state, "\x1b\x1b\x1b");
    assert_eq!((state.request(), &*state.filter), (Default::default(), ""));
}

#[test]
fn enter_on_a_worker_leaves_only_its_tasks() {
    let mut state = scene::state();
    type_in(&mut state, "\t\t⇲\n");
    let text = screen(&mut state);
    assert!(text.contains("#980") && !text.contains("#412"), "{text}");
}
