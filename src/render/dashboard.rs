//! The dashboard: what needs me, and is anything stuck?

use console::Style;

use super::Screen;
use super::table::{self, Cell, Column, Layout};
use super::text::hang;
use super::words::{self, ALARM, BOLD, DIM, GOOD, PLAIN, WARNING, counted};
use crate::model::Status;
use crate::queue::{Dashboard, LaneSummary, Need, NeedKind};

pub fn dashboard(dashboard: &Dashboard, screen: Screen) -> String {
    if dashboard.lanes.is_empty() && dashboard.unread == 0 {
        let advice = "The queue is empty. Add a task with `claimq add TITLE`, or see `claimq --help`.";
        return hang("", advice, screen.prose_width());
    }
    let sections = [needs(dashboard, screen), lanes(&dashboard.lanes, screen), advice(dashboard, screen)];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn needs(dashboard: &Dashboard, screen: Screen) -> String {
    let columns =
        [Column::new(""), Column::new("").right(), Column::new("").cut_to(24), Column::new("").cut_to(14).optional(1)];
    let rows: Vec<_> = dashboard.needs.iter().flat_map(|need| need_rows(need, screen)).collect();
    if rows.is_empty() {
        return format!("{}\n", GOOD.apply_to("No task needs you."));
    }
    format!("{}\n{}", BOLD.apply_to("Needs you"), Layout::of(&columns, &rows, screen.width).draw(&rows))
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
            Cell::maybe((place == 0).then(|| format!("{:>3} {label}", need.count))).style(style.clone()),
            Cell::new(format!("#{}", task.id)).style(DIM),
            Cell::new(&task.title),
            Cell::new(words::remarks(task, &[], screen.now).0.join(", ")).style(DIM),
        ]
    })
}

pub fn lanes(lanes: &[LaneSummary], screen: Screen) -> String {
    let columns = [
        Column::new("LANE").cut_to(8),
        Column::new("").cut_to(7),
        Column::new("NEW").right(),
        Column::new("HELD").right(),
        Column::new("PENDING").right().optional(1),
        Column::new("REVIEW").right().optional(1),
        Column::new("FAILED").right(),
        Column::new("DEFERRED").right().optional(5),
        Column::new("DONE").right().optional(4),
        Column::new("CANCELLED").right().optional(6),
        Column::new("OLDEST").right().optional(2),
        Column::new("LAST DAY").optional(3),
    ];
    // Each bar stands for more hours on a narrower screen.
    let hours_in_a_bar = if screen.width.is_some_and(|width| width < 120) { 3 } else { 1 };
    let row = |lane: &LaneSummary| {
        let count = |count: i64, style: Style| Cell::maybe(Some(count).filter(|count| *count > 0)).style(style);
        let of = |status| count(lane.count(|other| other == status), words::status_style(status));
        let controls =
            lane.paused.then(|| "paused".to_owned()).into_iter().chain(lane.limit.map(|n| format!("limit {n}")));
        vec![
            lane.name.as_ref().map_or(Cell::new("(none)").style(DIM), Cell::new),
            Cell::new(controls.collect::<Vec<_>>().join(", ")).style(if lane.paused { WARNING } else { DIM }),
            of(Status::New),
            count(lane.count(Status::is_held), words::status_style(Status::Claimed)),
            of(Status::Pending),
            of(Status::Review),
            of(Status::Failed),
            of(Status::Deferred),
            count(lane.count(Status::is_success), DIM),
            of(Status::Cancelled),
            Cell::maybe(lane.oldest_ready.map(|created| screen.now.since(created).rough())),
            Cell::new(sparkline(&lane.completions, hours_in_a_bar)).style(GOOD),
        ]
    };
    table::whole(&columns, &lanes.iter().map(row).collect::<Vec<_>>(), screen.width)
}

/// The lowest bar is kept for no completions at all.
fn sparkline(hours: &[i64], hours_in_a_bar: usize) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let sums: Vec<u64> = hours.chunks(hours_in_a_bar).map(|bar| bar.iter().sum::<i64>().unsigned_abs()).collect();
    let Some(most) = sums.iter().copied().max().filter(|most| *most > 0) else { return String::new() };
    sums.iter().filter_map(|sum| BARS.get(sum.saturating_mul(7).div_ceil(most) as usize)).collect()
}

fn advice(dashboard: &Dashboard, screen: Screen) -> String {
    let to_decide = |need: &&Need| matches!(need.kind, NeedKind::ToReview | NeedKind::Failed | NeedKind::Pending);
    let undecided: i64 = dashboard.needs.iter().filter(to_decide).map(|need| need.count).sum();
    let expired = counted(dashboard.expired_leases, "expired lease");
    let lines = [
        (undecided > 0, PLAIN, format!("{} to decide on: claimq triage", counted(undecided, "task"))),
        (dashboard.unread > 0, PLAIN, format!("{}: claimq inbox", counted(dashboard.unread, "unread notice"))),
        (dashboard.expired_leases > 0, WARNING, format!("{expired}, which the next claim or sweep takes back")),
        (dashboard.follow_ups_overdue, WARNING, "Follow-ups are overdue: run `claimq sweep` from cron".to_owned()),
    ];
    let shown = lines.into_iter().filter(|(applies, ..)| *applies);
    shown.map(|(_, style, line)| hang("", &style.apply_to(line).to_string(), screen.prose_width())).collect()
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
