//! A generated crontab reads back as what it was made from. Each strategy gives a text as it is
//! written, together with what that means.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::testing::{START, seeded};
use crate::time::Span;

const GAP: &str = "[ \t]{1,2}";
const MARGIN: &str = "[ \t]{0,2}";

#[derive(Clone, Debug)]
enum Line {
    Ignored,
    Variable(String, String),
    Job(Run),
    AtReboot,
}

#[derive(Clone, Debug, PartialEq)]
struct Run {
    cron: String,
    command: String,
    stdin: Option<String>,
    mails_only_failures: bool,
}

/// A name or a value, which is in quotes at least if `needs_quotes` says so.
fn quotable(
    text: &'static str,
    needs_quotes: fn(&str) -> bool,
) -> impl Strategy<Value = (String, String)> {
    (text, "[\"']?").prop_map(move |(text, quote)| match &*quote {
        "" if needs_quotes(&text) => (format!("'{text}'"), text),
        _ => (format!("{quote}{text}{quote}"), text),
    })
}

fn variable() -> impl Strategy<Value = (String, Line)> {
    let name = quotable("[AB]( C)?", |name| name.contains(' '));
    let value = quotable(r#"[aé \t=#%$~\\"']{0,6}"#, |value| {
        value.starts_with([' ', '\t', '"', '\'']) || value.ends_with(BLANKS)
    });
    (name, "[ \t]?=[ \t]?", value, MARGIN).prop_map(|(name, sign, value, margin)| {
        let written = format!("{}{sign}{}{margin}", name.0, value.0);
        (written, Line::Variable(name.1, value.1))
    })
}

fn run() -> impl Strategy<Value = (String, Line)> {
    let times = select(vec![
        ("@weekly", "0 0 * * 0"),
        ("* * * * *", "* * * * *"),
        ("-*/5 08-17 1,15 Jan mon-FRI", "*/5 8-17 1,15 1 1-5"),
    ]);
    let command = r#"x([aé \t=#*@;"']|%|\\n|\\\\){0,8}"#;
    let stdin = vec(r#"([aé #"]|%|\\d){1,4}"#, 0..3);
    let parts = (times, GAP, any::<bool>(), command, stdin, "%?");
    parts.prop_map(|((times, cron), gap, has_option, command, stdin, end)| {
        let texts = std::iter::once(&command).chain(&stdin);
        let texts = Vec::from_iter(texts.map(|text| text.replace('%', r"\%"))).join("%");
        let (times, option) = (
            times.replace(' ', &gap),
            if has_option { "-n " } else { "" },
        );
        let run = Run {
            cron: cron.to_owned(),
            command,
            stdin: (!stdin.is_empty()).then(|| stdin.join("\n") + "\n"),
            mails_only_failures: has_option,
        };
        (format!("{times}{gap}{option}{texts}{end}"), Line::Job(run))
    })
}

fn line() -> impl Strategy<Value = (String, Line)> {
    prop_oneof![
        1 => r"(#(A=1|@daily a|\PC{0,6}))?".prop_map(|text| (text, Line::Ignored)),
        1 => Just(("@reboot up".to_owned(), Line::AtReboot)),
        3 => variable(),
        3 => run(),
    ]
}

/// One of the five times, with the values that it matches. `names` are those from `low` on.
fn field(low: u8, high: u8, names: &'static str) -> impl Strategy<Value = (String, BTreeSet<u8>)> {
    let step = prop_oneof![1..5u8, 1..100u8];
    let item = (0..6, low..=high, low..=high, step, any::<bool>());
    let item = item.prop_map(move |(form, one, other, step, is_named)| {
        let spelled = |value: u8| {
            let name = names.split_whitespace().nth((value - low).into());
            (name.filter(|_| is_named)).map_or(value.to_string(), str::to_owned)
        };
        let (from, to) = (one.min(other), one.max(other));
        let (first, last) = (spelled(from), spelled(to));
        let (written, range, step) = match form {
            0 => ("*".to_owned(), low..=high, 1),
            1 => (format!("*/{step}"), low..=high, step),
            2 => (first, from..=from, 1),
            3 => (format!("{first}/{step}"), from..=high, step),
            4 => (format!("{first}-{last}"), from..=to, 1),
            _ => (format!("{first}-{last}/{step}"), from..=to, step),
        };
        (written, Vec::from_iter(range.step_by(step.into())))
    });
    vec(item, 1..3).prop_map(|items| {
        let (written, values): (Vec<_>, Vec<_>) = items.into_iter().unzip();
        (written.join(","), BTreeSet::from_iter(values.concat()))
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_crontab_reads_back_as_the_jobs_that_it_was_made_from(
        lines in vec((MARGIN, line()), 0..10),
        mark in "\u{feff}?",
        line_end in "\r?\n",
        has_last_line_end: bool,
    ) {
        let mut text = mark + "# m h dom mon dow";
        let (mut variables, mut jobs, mut left) = (Assignments::new(), Vec::new(), Vec::new());
        for (number, (margin, (written, line))) in (2..).zip(lines) {
            text.extend([&*line_end, &margin, &written]);
            match line {
                Line::Ignored => {}
                Line::Variable(name, value) => _ = variables.insert(name, value),
                Line::Job(run) => jobs.push((number, run, variables.clone())),
                Line::AtReboot => left.push(number),
            }
        }
        text.extend(has_last_line_end.then_some(line_end));

        let crontab = read(&text)?;
        let found = crontab.jobs.into_iter().map(|job| {
            let Job { cron, command, stdin, mails_only_failures, .. } = job;
            (job.line, Run { cron, command, stdin, mails_only_failures }, job.variables)
        });
        prop_assert_eq!(Vec::from_iter(found), jobs);
        prop_assert_eq!(Vec::from_iter(crontab.left.iter().map(|left| left.line)), left);
        prop_assert_eq!(crontab.variables, variables);
    }

    #[test]
    fn a_job_runs_in_the_minutes_that_its_fields_match(
        fields in [
            field(0, 59, ""),
            field(0, 23, ""),
            field(1, 31, ""),
            field(1, 12, "jan FEB Mar apr may jun jul aug sep oct nov dec"),
            field(0, 7, "sun MON Tue wed thu fri sat"),
        ],
        skipped_minutes in 0..500_000u32,
    ) {
        let [minutes, hours, days, months, weekdays] = &fields;
        let needs_both_days = days.0.starts_with('*') || weekdays.0.starts_with('*');
        let is_its_day = |date: &jiff::civil::Date| {
            let has = |field: &(_, BTreeSet<u8>), value: i8| field.1.contains(&value.unsigned_abs());
            let weekday = date.weekday().to_sunday_zero_offset();
            let matches = [has(days, date.day()), weekdays.1.iter().any(|one| one % 7 == weekday.unsigned_abs())];
            has(months, date.month()) && if needs_both_days { !matches.contains(&false) } else { matches.contains(&true) }
        };
        let start = START.parse::<Timestamp>()? + Span::MINUTE.times(skipped_minutes);
        // Within 28 years, each date falls on each weekday.
        let dates = std::iter::successors(start.to_string()[..10].parse().ok(), |date: &jiff::civil::Date| date.tomorrow().ok());
        let slots = itertools::iproduct!(dates.take(28 * 366).filter(is_its_day), &hours.1, &minutes.1)
            .map(|(date, hour, minute)| format!("{date}T{hour:02}:{minute:02}:00Z").parse::<Timestamp>().unwrap());
        let expected = Vec::from_iter(slots.filter(|slot| *slot > start).take(8));

        let line = Vec::from_iter(fields.iter().map(|field| &*field.0)).join(" ") + " run";
        if expected.is_empty() {
            prop_assert_eq!(read(&line)?.left.len(), 1);
            return Ok(());
        }
        let recurrence = Recurrence { timing: Timing::Cron(job(&line).cron), zone: "UTC".to_owned() };
        recurrence.timing.require_steps_within_fields()?;
        let found = std::iter::successors(Some(start), |slot| recurrence.first_after(*slot).ok());
        prop_assert_eq!(Vec::from_iter(found.skip(1).take(expected.len())), expected, "{}", line);
    }
}
