//! Progress at a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::Session;

pub fn styled(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template)
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("━╸ ")
}

/// A count of rows or tasks, with a bar if the total is known. Dropped, it leaves no trace.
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
