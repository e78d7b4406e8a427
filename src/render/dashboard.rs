//! The dashboard: what needs me, and is anything stuck?

use console::Style;

use super::Screen;
use super::table::{self, Cell, Column, Layout};
use super::text::hang;
use super::words::{self, ALARM, BOLD, DIM, GOOD, PLAIN, WARNING, counted};
use crate::model::{NO_LANE, Status};
use crate::queue::{Dashboard, LaneSummary, Need, NeedKind};
use crate::time::Timestamp;

pub fn dashboard(dashboard: &Dashboard, screen: Screen) -> String {
    if dashboard.lanes.is_empty() && dashboard.unread == 0 {
        let advice =
            "The queue is empty. Add a task with `claimq add TITLE`, or see `claimq --help`.";
        return hang("", advice, screen.prose_width());
    }
    let sections = [
        needs(dashboard, screen),
        lanes(&dashboard.lanes, screen),
        advice(dashboard, screen),
    ];
    sections
        .into_iter()
        .filter(|section| !section.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

fn needs(dashboard: &Dashboard, screen: Screen) -> String {
    let columns = [
        Column::new(""),
        Column::new("").right(),
        Column::new("").cut_to(24),
        Column::new("").cut_to(14).optional(1),
    ];
    let rows: Vec<_> = dashboard
        .needs
        .iter()
        .flat_map(|need| need_rows(need, screen))
        .collect();
    if rows.is_empty() {
        return format!("{}\n", GOOD.apply_to("No task needs you."));
    }
    format!(
        "{}\n{}",
        BOLD.apply_to("Needs you"),
        Layout::of(&columns, &rows, screen.width).draw(&rows)
    )
}

fn need_rows(need: &Need, screen: Screen) -> impl Iterator<Item = Vec<Cell>> {
    let (label, style) = match need.kind {
        NeedKind::Assigned => ("assigned", PLAIN),
        NeedKind::ToReview => ("to review", WARNING),
        NeedKind::Failed => ("failed", ALARM),
        NeedKind::Pending => ("pending", WARNING),
        NeedKind::Overdue => ("overdue", ALARM),
    };
    need.first.iter().enumerate().map(move |(place, task)| {
        vec![
            Cell::maybe((place == 0).then(|| format!("{:>3} {label}", need.count)))
                .style(style.clone()),
            Cell::new(format!("#{}", task.id)).style(DIM),
            Cell::new(&task.title),
            Cell::new(
                words::remarks(task, words::Waits::default(), screen.now)
                    .0
                    .join(", "),
            )
            .style(DIM),
        ]
    })
}

pub fn lanes(lanes: &[LaneSummary], screen: Screen) -> String {
    let columns = [
        Column::new("LANE").cut_to(8),
        Column::new("").cut_to(16),
        Column::new("NEW").right(),
        Column::new("HELD").right(),
        Column::new("PENDING").right().optional(1),
        Column::new("REVIEW").right().optional(1),
        Column::new("FAILED").right(),
        Column::new("PROPOSED").right().optional(4),
        Column::new("DEFERRED").right().optional(5),
        Column::new("DONE").right().optional(4),
        Column::new("CANCELLED").right().optional(6),
        Column::new("OLDEST").right().optional(2),
        Column::new("LAST DAY").optional(3),
    ];
    // Each bar stands for more hours on a narrower screen.
    let hours_in_a_bar = if screen.width.is_some_and(|width| width < 120) {
        3
    } else {
        1
    };
    let row = |lane: &LaneSummary| {
        let count = |count: i64, style: Style| {
            Cell::maybe(Some(count).filter(|count| *count > 0)).style(style)
        };
        let of = |status| count(lane.count_of(status), words::status_style(status));
        vec![
            lane.name
                .as_ref()
                .map_or(Cell::new(&*NO_LANE).style(DIM), Cell::new),
            Cell::new(controls(lane, screen.now)).style(if lane.controls.paused {
                WARNING
            } else {
                DIM
            }),
            of(Status::New),
            count(
                lane.count(Status::is_held),
                words::status_style(Status::Claimed),
            ),
            of(Status::Pending),
            of(Status::Review),
            of(Status::Failed),
            count(lane.proposed, WARNING),
            of(Status::Deferred),
            count(lane.count(Status::is_success), DIM),
            of(Status::Cancelled),
            Cell::maybe(
                lane.oldest_ready
                    .map(|created| screen.now.since(created).rough()),
            ),
            Cell::new(sparkline(&lane.completions, hours_in_a_bar)).style(GOOD),
        ]
    };
    table::whole(
        &columns,
        &lanes.iter().map(row).collect::<Vec<_>>(),
        screen.width,
    )
}

/// Such as `paused for 9m, limit 4, rate 10/5s`.
pub fn controls(lane: &LaneSummary, now: Timestamp) -> String {
    let pause = match lane.controls.paused_until {
        Some(end) => Some(format!("paused for {}", end.since(now).rough())),
        None => lane.controls.paused.then(|| "paused".to_owned()),
    };
    let limit = lane.controls.limit.map(|limit| format!("limit {limit}"));
    let rate = lane.controls.rate.map(|rate| format!("rate {rate}"));
    Vec::from_iter([pause, limit, rate].into_iter().flatten()).join(", ")
}

/// The lowest bar is kept for no completions at all.
fn sparkline(hours: &[i64], hours_in_a_bar: usize) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let sums: Vec<u64> = hours
        .chunks(hours_in_a_bar)
        .map(|bar| bar.iter().sum::<i64>().unsigned_abs())
        .collect();
    let Some(most) = sums.iter().copied().max().filter(|most| *most > 0) else {
        return String::new();
    };
    sums.iter()
        .filter_map(|sum| BARS.get(sum.saturating_mul(7).div_ceil(most) as usize))
        .collect()
}

fn advice(dashboard: &Dashboard, screen: Screen) -> String {
    let to_decide = |need: &&Need| {
        matches!(
            need.kind,
            NeedKind::ToReview | NeedKind::Failed | NeedKind::Pending
        )
    };
    let undecided: i64 = dashboard
        .needs
        .iter()
        .filter(to_decide)
        .map(|need| need.count)
        .sum();
    let mut out = String::new();
    let mut say = |style: Style, line: &str| {
        out += &hang("", &style.apply_to(line).to_string(), screen.prose_width())
    };
    if undecided > 0 {
        say(
            PLAIN,
            &format!("{} to decide on: claimq triage", counted(undecided, "task")),
        );
    }
    let proposed: i64 = dashboard.lanes.iter().map(|lane| lane.proposed).sum();
    if proposed > 0 && dashboard.context.is_staff() {
        let proposals = counted(proposed, "proposal");
        say(PLAIN, &format!("{proposals}: claimq list --stage proposed"));
    }
    if dashboard.unread > 0 {
        say(
            PLAIN,
            &format!(
                "{}: claimq inbox",
                counted(dashboard.unread, "unread notice")
            ),
        );
    }
    if dashboard.held_by_lost_workers > 0 {
        let held = counted(dashboard.held_by_lost_workers, "held task");
        say(
            ALARM,
            &format!("{held} whose worker is lost: claimq workers"),
        );
    }
    if dashboard.expired_leases > 0 {
        let expired = counted(dashboard.expired_leases, "expired lease");
        say(
            WARNING,
            &format!("{expired}, which the next claim or sweep takes back"),
        );
    }
    if dashboard.follow_ups_overdue {
        say(
            WARNING,
            "Follow-ups are overdue: run `claimq sweep` from cron",
        );
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_single_completion_shows_beside_thousands() {
        assert_eq!(sparkline(&[0, 1, 2000, 4000], 1), "▁▂▅█");
        assert_eq!(sparkline(&[0, 0], 1), "");
    }
}
