//! Bars of completed and failed attempts, as SVG.

use maud::{Markup, html};

use crate::model::AttemptCounts;
use crate::render::number;

const HEIGHT: i64 = 100;
/// A bar and the gap after it are this wide together.
const STEP: usize = 4;

/// The most attempts that ended in any one bar.
pub fn peak(bars: &[AttemptCounts]) -> i64 {
    bars.iter()
        .map(|bar| bar.done + bar.failed)
        .max()
        .unwrap_or(0)
}

/// Failures stand on top of completions, and a single attempt is always tall enough to see.
pub fn bars(bars: &[AttemptCounts]) -> Markup {
    let peak = peak(bars).max(1);
    let height = |count: i64| (count * HEIGHT / peak).max(count.min(1) * 3);
    let (mut done, mut failed, mut sum) = (String::new(), String::new(), AttemptCounts::default());
    for (place, bar) in bars.iter().enumerate() {
        let (left, low, high) = (place * STEP, height(bar.done), height(bar.failed));
        for (path, base, tall) in [
            (&mut done, HEIGHT, low),
            (&mut failed, (HEIGHT - low).max(high), high),
        ] {
            if tall > 0 {
                *path += &format!("M{left} {base}v-{tall}h{}v{tall}z", STEP - 1);
            }
        }
        sum += *bar;
    }
    let label = format!(
        "{} attempts completed and {} failed",
        number(sum.done),
        number(sum.failed)
    );
    html! {
        svg.bars viewBox={ "0 0 " (bars.len() * STEP) " " (HEIGHT) } preserveAspectRatio="none" role="img" aria-label=(label) {
            path.done d=(done) {}
            path.failed d=(failed) {}
        }
    }
}
