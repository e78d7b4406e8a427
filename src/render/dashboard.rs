//! The dashboard: what needs me, and is anything stuck?

use itertools::Itertools;

use super::Screen;
use super::table::{self, Cell, Column, Layout};
use super::text::one_line;
use super::words::{self, ACCENT, ALARM, BOLD, DIM, GOOD, PLAIN, WARNING, Waits, counted, styled};
use crate::model::{Lane, Status, lane_name};
use crate::queue::{Dashboard, LaneSummary, Location, NeedKind};
use crate::time::{Span, Timestamp};

/// Says which queue this is, and `how` it was chosen.
pub fn heading(queue: &Location, how: &str, screen: Screen) -> String {
    let line = styled(DIM, one_line(&format!("Queue {queue} ({how})")));
    screen.paragraph("", &line) + "\n"
}

pub fn dashboard(dashboard: &Dashboard, screen: Screen) -> String {
    let troubles = dashboard.stuck_schedules + dashboard.rules_in_trouble;
    if dashboard.lanes.is_empty() && dashboard.unread == 0 && troubles == 0 {
        let advice =
            "The queue is empty. Add a task with `claimq add TITLE`, or see `claimq --help`.";
        return screen.paragraph("", advice);
    }
    let sections = [
        needs(dashboard, screen),
        lanes(&dashboard.lanes, screen),
        advice(dashboard, screen),
    ];
    sections.iter().filter(|text| !text.is_empty()).join("\n")
}

fn needs(dashboard: &Dashboard, screen: Screen) -> String {
    let columns = [
        Column::new(""),
        Column::new("").right(),
        Column::new("").cut_to(24),
        Column::new("").cut_to(14).optional(1),
    ];
    let mut rows = Vec::new();
    for need in &dashboard.needs {
        let (label, style) = match need.kind {
            NeedKind::Assigned => ("assigned", PLAIN),
            NeedKind::ToReview => ("to review", WARNING),
            NeedKind::Failed => ("failed", ALARM),
            NeedKind::Pending => ("pending", WARNING),
            NeedKind::Overdue => ("overdue", ALARM),
        };
        let mut heading = Some(format!("{:>3} {label}", need.count));
        for task in &need.first {
            let (remarks, _) = words::remarks(task, Waits::default(), screen.now);
            rows.push(vec![
                Cell::maybe(heading.take()).style(style.clone()),
                Cell::new(format!("#{}", task.id)).style(DIM),
                Cell::new(&task.title),
                Cell::new(remarks.join(", ")).style(DIM),
            ]);
        }
    }
    if rows.is_empty() {
        return styled(GOOD, "No task needs you.") + "\n";
    }
    styled(BOLD, "Needs you") + "\n" + &Layout::of(&columns, &rows, screen.width).draw(&rows)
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
    let hours_in_a_bar = match screen.width {
        Some(..120) => 3,
        _ => 1,
    };
    let row = |lane: &LaneSummary| {
        let count = |count: i64, style| Cell::maybe((count > 0).then_some(count)).style(style);
        let of = |status| count(lane.count_of(status), words::status_style(status));
        let name_style = if lane.name.is_some() { PLAIN } else { DIM };
        let controls_style = if lane.controls.paused { WARNING } else { DIM };
        let oldest = lane.oldest_ready.map(|created| screen.now.since(created));
        vec![
            Cell::new(lane_name(lane.name.as_ref())).style(name_style),
            Cell::new(controls(&lane.controls, screen.now)).style(controls_style),
            of(Status::New),
            count(lane.count(Status::is_held), ACCENT),
            of(Status::Pending),
            of(Status::Review),
            of(Status::Failed),
            count(lane.proposed, WARNING),
            of(Status::Deferred),
            count(lane.count(Status::is_success), DIM),
            of(Status::Cancelled),
            Cell::maybe(oldest.map(Span::rough)),
            Cell::new(sparkline(&lane.completions, hours_in_a_bar)).style(GOOD),
        ]
    };
    table::whole(&columns, lanes.iter().map(row), screen)
}

/// A lane's controls, such as `paused for 9m, limit 4, rate 10/5s`.
pub fn controls(lane: &Lane, now: Timestamp) -> String {
    let pause = match lane.paused_until {
        Some(end) => Some(format!("paused for {}", end.since(now).rough())),
        None => lane.paused.then(|| "paused".to_owned()),
    };
    let limit = lane.limit.map(|limit| format!("limit {limit}"));
    let rate = lane.rate.map(|rate| format!("rate {rate}"));
    let keep = lane.keep.map(|age| format!("keep {age}"));
    [pause, limit, rate, keep].into_iter().flatten().join(", ")
}

/// The lowest bar is kept for no completions at all.
fn sparkline(hours: &[i64], hours_in_a_bar: usize) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let sum = |bar: &[i64]| bar.iter().sum::<i64>().unsigned_abs();
    let sums = hours.chunks(hours_in_a_bar).map(sum);
    let Some(most @ 1..) = sums.clone().max() else {
        return String::new();
    };
    let bar = |sum: u64| BARS.get(sum.saturating_mul(7).div_ceil(most) as usize);
    sums.filter_map(bar).collect()
}

fn advice(dashboard: &Dashboard, screen: Screen) -> String {
    let mut out = String::new();
    let mut say = |style, line: String| out += &screen.paragraph("", &styled(style, line));
    let to_decide = [NeedKind::ToReview, NeedKind::Failed, NeedKind::Pending];
    let needs = dashboard.needs.iter();
    let undecided = needs.filter(|need| to_decide.contains(&need.kind));
    let undecided: i64 = undecided.map(|need| need.count).sum();
    if undecided > 0 {
        let tasks = counted(undecided, "task");
        say(PLAIN, format!("{tasks} to decide on: claimq triage"));
    }
    let proposed: i64 = dashboard.lanes.iter().map(|lane| lane.proposed).sum();
    if proposed > 0 && dashboard.context.is_staff() {
        let proposals = counted(proposed, "proposal");
        say(PLAIN, format!("{proposals}: claimq list --stage proposed"));
    }
    if dashboard.unread > 0 {
        let notices = counted(dashboard.unread, "unread notice");
        say(PLAIN, format!("{notices}: claimq inbox"));
    }
    if dashboard.held_by_lost_workers > 0 {
        let held = counted(dashboard.held_by_lost_workers, "held task");
        say(ALARM, held + " whose worker is lost: claimq workers");
    }
    if dashboard.stuck_schedules > 0 {
        let schedules = counted(dashboard.stuck_schedules, "stuck schedule");
        say(ALARM, schedules + ": claimq schedule list");
    }
    if dashboard.rules_in_trouble > 0 {
        let rules = counted(dashboard.rules_in_trouble, "rule");
        say(ALARM, rules + " not delivering notices: claimq notify list");
    }
    if dashboard.expired_leases > 0 {
        let leases = counted(dashboard.expired_leases, "expired lease");
        say(
            WARNING,
            leases + ", which the next claim or sweep takes back",
        );
    }
    if dashboard.follow_ups_overdue {
        say(
            WARNING,
            "Follow-ups are overdue: no `work` or `sweep` is running".into(),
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
