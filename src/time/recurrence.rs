//! When a schedule's slots fall.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use serde::{Deserialize, Serialize};

use super::span::Span;
use super::timestamp::Timestamp;
use super::zone::Zone;
use crate::error::{Error, Result, quoted};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    Cron(String),
    Every(Span),
}

/// A timing with the zone that it is read in, so that every worker finds the same slots.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recurrence {
    pub timing: Timing,
    pub zone: String,
}

impl Timing {
    /// Refuses a cron step that is larger than its field, as in `*/90`, which would run every hour.
    /// Only new schedules are checked, so that a stored one keeps its times.
    pub fn require_steps_within_fields(&self) -> Result<()> {
        /// A field's unit, how many values it has, and the unit's usual length.
        const FIELDS: [(&str, u32, Span); 5] = [
            ("minute", 60, Span::MINUTE),
            ("hour", 24, Span::HOUR),
            ("day", 31, Span::DAY),
            ("month", 12, Span::DAY.times(30)),
            ("weekday", 7, Span::DAY),
        ];
        let Self::Cron(expression) = self else {
            return Ok(());
        };
        for (field, (unit, values, length)) in expression.split_whitespace().zip(FIELDS) {
            let mut steps = field
                .split(',')
                .filter_map(|item| item.split_once('/')?.1.parse::<u32>().ok());
            if let Some(step) = steps.find(|step| *step > values) {
                let period = length.times(step);
                return Err(Error::invalid(format!(
                    "the step in {} is larger than its field, so it would match only the first {unit}",
                    quoted(field)
                ))
                .hint(format!("for that interval, use --every {period}")));
            }
        }
        Ok(())
    }
}

impl Recurrence {
    /// Whether this machine can work out the slots. A machine with older zone data than the
    /// schedule's creator cannot, and that is no fault of the schedule.
    pub fn is_known_here(&self) -> bool {
        matches!(self.timing, Timing::Every(_)) || Zone::named(&self.zone).is_ok()
    }

    /// The first slot of a schedule that starts now.
    pub fn first_after(&self, now: Timestamp) -> Result<Timestamp> {
        match &self.timing {
            Timing::Every(period) => Ok(now + *period),
            Timing::Cron(expression) => {
                let next = cron(expression)?.find_next_occurrence(&self.whole_second(now)?, false);
                next.map(Timestamp::from).map_err(|_| {
                    Error::invalid(format!(
                        "the cron expression {} matches no date",
                        quoted(expression)
                    ))
                    .hint("check its day of the month against its month")
                })
            }
        }
    }

    /// The latest slot up to `now`, into which all those missed since `due` collapse, and the slot
    /// after it.
    pub fn catch_up(&self, due: Timestamp, now: Timestamp) -> Result<(Timestamp, Timestamp)> {
        match &self.timing {
            Timing::Every(period) => {
                let latest =
                    now - Span::from_millis(now.since(due).millis() % period.millis().max(1));
                Ok((latest, latest + *period))
            }
            Timing::Cron(expression) => {
                let latest =
                    cron(expression)?.find_previous_occurrence(&self.whole_second(now)?, true);
                Ok((
                    latest.map_or(due, Timestamp::from).max(due).min(now),
                    self.first_after(now)?,
                ))
            }
        }
    }

    /// How many slots there are from the slot `first` up to `last`. Those of a cron expression are found
    /// one by one, so their count has a limit, and is only of `first` if they cannot be worked out here.
    pub fn count(&self, first: Timestamp, last: Timestamp) -> u64 {
        const MOST_COUNTED: u64 = 10_000;
        match &self.timing {
            _ if last <= first => (last == first).into(),
            Timing::Every(period) => {
                1 + (last.since(first).millis() / period.millis().max(1)).unsigned_abs()
            }
            Timing::Cron(expression) => {
                let (Ok(cron), Ok(mut slot)) = (cron(expression), self.whole_second(first)) else {
                    return 1;
                };
                let mut count = 1;
                while count < MOST_COUNTED
                    && let Ok(next) = cron.find_next_occurrence(&slot, false)
                    && Timestamp::from(next.clone()) <= last
                {
                    (slot, count) = (next, count + 1);
                }
                count
            }
        }
    }

    fn whole_second(&self, instant: Timestamp) -> Result<jiff::ZonedDateTime> {
        Ok(Zone::named(&self.zone)?
            .at(instant - Span::from_millis(instant.millis().rem_euclid(1000))))
    }
}

fn cron(expression: &str) -> Result<Cron> {
    if expression.trim().eq_ignore_ascii_case("@reboot") {
        return Err(Error::invalid(
            "a schedule cannot run at @reboot, since a queue has no daemon to start",
        )
        .hint("leave that line in your crontab, as `@reboot claimq submit --start -- CMD`"));
    }
    let fields = Vec::from_iter(expression.split_whitespace());
    // As in Vixie cron, a time with no wildcard runs once across a change of the clocks, even if it
    // has a step, and any other follows real time.
    let is_wild = |field: &&str| field.contains('*') || field.starts_with(['/', '@']);
    let fixed_time = if fields.iter().take(2).any(is_wild) {
        FixedTimeRule::NoWildcard
    } else {
        FixedTimeRule::All
    };
    // As in Vixie cron too, a day must match both day fields if either starts with `*`, and otherwise one.
    let both_days = matches!(fields[..], [_, _, day, _, weekday] if day.starts_with('*') || weekday.starts_with('*'));
    let parser = CronParser::builder()
        .seconds(Seconds::Disallowed)
        .year(Year::Disallowed)
        .dom_and_dow(both_days)
        .sloppy_ranges(true)
        .fixed_time_rule(fixed_time);
    parser.build().parse(expression).map_err(|cause| {
        let cause = match fields.len() {
            5 => cause.to_string(),
            count => format!("it has {count} fields, and needs five"),
        };
        Error::invalid(format!(
            "{} is not a cron expression: {cause}",
            quoted(expression)
        ))
        .hint("give minute, hour, day, month and weekday in quotes, like '30 9 * * 1-5'")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPRING: &str = "2027-03-26T12:00:00Z";
    const AUTUMN: &str = "2027-10-29T12:00:00Z";
    const WINTER: &str = "2027-01-02T12:00:00Z";

    fn in_berlin(timing: Timing) -> Recurrence {
        let zone = "CET-1CEST,M3.5.0,M10.5.0/3".to_owned();
        Recurrence { timing, zone }
    }

    /// The slots that a worker polling every five minutes for three days creates.
    fn slots(expression: &str, start: &str) -> Vec<Timestamp> {
        let recurrence = in_berlin(Timing::Cron(expression.to_owned()));
        let start: Timestamp = start.parse().unwrap();
        let mut due = recurrence.first_after(start).unwrap();
        let mut slots = Vec::new();
        for now in
            (1..=864).map(|poll| start + Span::MINUTE.times(5 * poll) + Span::from_millis(250))
        {
            if due <= now {
                let (slot, next) = recurrence.catch_up(due, now).unwrap();
                slots.push(slot);
                due = next;
            }
        }
        slots
    }

    fn printed(slots: &[Timestamp]) -> String {
        let day_and_time = |slot: &Timestamp| slot.to_string()[5..16].to_owned();
        Vec::from_iter(slots.iter().map(day_and_time)).join(" ")
    }

    #[test]
    fn a_daily_time_that_spring_skips_or_autumn_repeats_runs_once_that_day() {
        let daily = |start| printed(&slots("30 2 * * *", start));
        assert_eq!(daily(SPRING), "03-27T01:30 03-28T01:00 03-29T00:30");
        assert_eq!(daily(AUTUMN), "10-30T00:30 10-31T00:30 11-01T01:30");
    }

    #[test]
    fn a_quarter_hourly_schedule_keeps_its_pace_through_both_changes() {
        for start in [SPRING, AUTUMN] {
            let slots = slots("*/15 * * * *", start);
            assert_eq!(slots.len(), 288);
            for pair in slots.windows(2) {
                assert_eq!(pair[1].since(pair[0]), Span::MINUTE.times(15));
            }
        }
    }

    #[test]
    fn a_stepped_range_of_hours_runs_each_of_its_times_once_through_both_changes() {
        for start in [SPRING, AUTUMN] {
            let stepped = slots("30 0-6/2 * * *", start);
            assert_eq!(stepped, slots("30 0,2,4,6 * * *", start));
            assert_eq!(stepped.len(), 12);
        }
    }

    #[test]
    fn a_step_may_start_from_a_single_number() {
        assert_eq!(
            printed(&slots("5/15 * * * *", WINTER)[..5]),
            "01-02T12:05 01-02T12:20 01-02T12:35 01-02T12:50 01-02T13:05"
        );
    }

    #[test]
    fn a_step_larger_than_its_field_is_refused() {
        let hint = |expression: &str| {
            let timing = Timing::Cron(expression.to_owned());
            Some(timing.require_steps_within_fields().err()?.hint_text())
        };
        assert!(hint("*/90 * * * *").unwrap().ends_with("--every 1h30m"));
        assert!(hint("0 */48 * * *").unwrap().ends_with("--every 2d"));
        assert_eq!(hint("*/60 */24 * * *"), None);
    }

    #[test]
    fn reboot_is_sent_back_to_the_crontab() {
        let refusal = cron("@reboot").unwrap_err();
        assert!(refusal.message.contains("no daemon"), "{refusal:?}");
    }

    #[test]
    fn the_two_day_fields_combine_as_they_do_in_a_crontab() {
        let in_winter = |expression| printed(&slots(expression, WINTER));
        assert_eq!(in_winter("0 1 */2 * 1"), "");
        assert_eq!(in_winter("0 1 3 * 1"), "01-03T00:00 01-04T00:00");
    }

    #[test]
    fn missed_slots_collapse_into_the_latest_and_keep_the_phase() {
        let hourly = in_berlin(Timing::Every(Span::HOUR));
        let at = |minutes| Timestamp::from_millis(0) + Span::MINUTE.times(minutes);
        assert_eq!(hourly.catch_up(at(0), at(200)), Ok((at(180), at(240))));
    }

    #[test]
    fn a_count_of_slots_includes_both_ends() {
        let at = |minutes| Timestamp::from_millis(0) + Span::MINUTE.times(minutes);
        for timing in [
            Timing::Every(Span::HOUR),
            Timing::Cron("0 * * * *".to_owned()),
        ] {
            let hourly = in_berlin(timing);
            let counts = [59, 60, 119, 240].map(|last| hourly.count(at(60), at(last)));
            assert_eq!(counts, [0, 1, 1, 4]);
        }
    }

    #[test]
    fn an_expression_that_is_malformed_or_never_matches_is_refused() {
        for expression in ["* * *", "61 * * * *", "0 0 30 2 *", "* * * * * *", ""] {
            let recurrence = in_berlin(Timing::Cron(expression.to_owned()));
            let first = recurrence.first_after(Timestamp::from_millis(0));
            assert!(first.is_err(), "{expression}");
        }
    }
}
