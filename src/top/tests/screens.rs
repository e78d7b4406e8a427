//! What is drawn.

use proptest::prelude::*;

use super::{drawn, scene, screen, type_in};
use crate::model::{Account, Host, Note, Title};
use crate::queue::OverviewRequest;
use crate::render::text::is_unsafe;
use crate::top::state::Message;
use crate::top::view;

fn assert_screen(name: &str, text: &str) {
    insta::with_settings!({
        // The times are in the local zone.
        filters => [(r"\d{4}-\d\d-\d\d \d\d:\d\d", "YYYY-MM-DD hh:mm"), (r"\d\d:\d\d:\d\d", "hh:mm:ss")],
        omit_expression => true,
        prepend_module_to_snapshot => false,
    }, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn the_overview_suits_each_size() {
    for (width, height) in [(50, 14), (80, 24), (160, 36)] {
        let buffer = drawn(&mut scene::state(), width, height);
        assert_screen(
            &format!("overview_{width}x{height}"),
            &view::characters(&buffer),
        );
    }
    assert_screen("printed", &view::as_text(&mut scene::state(), 100));
    assert_screen("empty", &screen(&mut scene::state_of(scene::empty())));
}

#[test]
fn each_key_leads_to_its_screen() {
    for (name, keys) in [
        ("task", "\t\n"),
        ("one_lane", "\n"),
        ("filter", "/429"),
        ("question_about_an_unfolded_group", "\t\t\t\nr"),
        ("keys", "?"),
    ] {
        let mut state = scene::state();
        type_in(&mut state, keys);
        assert_screen(name, &screen(&mut state));
    }
}

#[test]
fn users_text_is_spelled_out_wherever_it_is_shown() {
    const SEQUENCES: &str = "\x1b]0;x\x07\u{9b}\u{202e}\r";
    for keys in ["", "\tc", "\t\n", "\t\t\t\n", "\t\t\tc", "/\u{202e}"] {
        let mut state = scene::state();
        type_in(&mut state, keys);
        let mut overview = scene::overview(&state.request());
        let running = overview.running.iter_mut().map(|running| {
            running.output_end = SEQUENCES.into();
            &mut running.task
        });
        for task in running.chain(overview.failed.values_mut()) {
            task.title = Title::trusted(SEQUENCES);
            task.last_error = Some(SEQUENCES.to_owned());
        }
        if let Some(opened) = &mut overview.opened {
            opened.view.task.title = Title::trusted(SEQUENCES);
            opened.log[0].note = Some(Note::trusted(SEQUENCES));
            opened.output_end = SEQUENCES.into();
        }
        overview.groups[0].reason = SEQUENCES.to_owned();
        overview.workers[0].worker.host = Host::trusted(SEQUENCES);
        overview.context.caller = Account::trusted(SEQUENCES);
        state.show(overview);
        state.say(Message::Refused(SEQUENCES.to_owned()));
        let text = screen(&mut state);
        assert!(text.contains(r"\x1b]0;x"), "{text}");
        assert!(!text.contains(|c| is_unsafe(c) && c != '\n'), "{text:?}");
    }
}

#[test]
fn output_stands_still_while_it_is_scrolled_back_and_end_follows_it_again() {
    let mut state = scene::state();
    type_in(&mut state, "\t\n⇱");
    let grow = |request: OverviewRequest| {
        let mut overview = scene::overview(&request);
        overview
            .opened
            .as_mut()
            .unwrap()
            .output_end
            .extend(b"the end");
        overview
    };
    let before = screen(&mut state);
    assert!(before.contains("part 1 "), "{before}");
    state.show(grow(state.request()));
    assert_eq!(screen(&mut state), before);
    type_in(&mut state, "⇲");
    state.show(grow(state.request()));
    assert!(screen(&mut state).contains("the end"));
}

proptest! {
    #![proptest_config(crate::testing::seeded(128))]

    #[test]
    fn any_keys_at_any_size_leave_a_screen_that_fills_the_terminal(
        keys in "[jk\t\n\x1b/rcpg?y⇱⇲]{0,12}",
        width in 0..200u16,
        height in 0..50u16,
    ) {
        let mut state = scene::state();
        type_in(&mut state, &keys);
        let text = view::characters(&drawn(&mut state, width, height));
        if width >= 40 && height >= 10 {
            prop_assert!(text.lines().last().is_some_and(|footer| !footer.is_empty()), "{text}");
        }
    }
}
