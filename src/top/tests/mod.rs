//! The view and the keys, on a made-up queue. After a change that is meant, run with
//! `INSTA_UPDATE=always`.

mod keys;
mod scene;
mod screens;

use console::Key;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::keys::{Effect, press};
use super::state::State;
use super::view;

fn drawn(state: &mut State, width: u16, height: u16) -> Buffer {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    view::draw(state, &mut buffer);
    buffer
}

fn screen(state: &mut State) -> String {
    view::characters(&drawn(state, 80, 24))
}

/// Presses each key, reads the queue again where the loop would, and returns the last effect.
fn type_in(state: &mut State, keys: &str) -> Effect {
    let mut effect = Effect::None;
    for c in keys.chars() {
        let key = match c {
            '\n' => Key::Enter,
            '\t' => Key::Tab,
            '\x1b' => Key::Escape,
            '⇱' => Key::Home,
            '⇲' => Key::End,
            c => Key::Char(c),
        };
        let request = state.request();
        effect = press(state, key);
        if state.request() != request {
            state.show(scene::overview(&state.request()));
        }
    }
    effect
}
