//! Progress at a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::Session;

pub fn styled(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template)
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("━╸ ")
}

/// Shows a count of rows or tasks, with a bar if the total is known, and erases it when dropped.
pub fn counter(session: &Session, activity: &'static str, total: Option<u64>) -> ProgressBar {
    let bar = match total {
        _ if !session.is_watched() => return ProgressBar::hidden(),
        Some(total) => ProgressBar::new(total).with_style(styled(
            "{msg} {wide_bar:.cyan} {human_pos}/{human_len}, {eta} left",
        )),
        None => ProgressBar::no_length().with_style(styled("{msg} {human_pos}")),
    };
    bar.with_message(activity)
        .with_finish(ProgressFinish::AndClear)
}

/// Returns a function that owns a `counter`, and adds one to it at each call.
pub fn ticker(session: &Session, activity: &'static str, total: Option<u64>) -> impl Fn() {
    let bar = counter(session, activity, total);
    move || bar.inc(1)
}
