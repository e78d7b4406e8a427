//! One task in full. Each long part is cut, with the command that prints all of it.

use super::parts::{LINE_WIDTH, elision, end_of, section, start_of};
use super::text::{fit, many_lines, one_line};
use super::words::{self, BOLD, DIM, Waits, counted, moment, relative, styled};
use super::{Screen, attempts, markdown, relatives, shell, terminal, timeline};
use crate::model::{Account, Claim, Command, Entry, Event, Json, OutputChunk, TaskId, TaskView};
use crate::queue::Detail;
use crate::time::Timestamp;

const DESCRIPTION_LINES: usize = 100;
const JSON_LINES: usize = 30;
const COMMAND_LINES: usize = 10;
const OUTPUT_LINES: usize = 10;
const ENTRY_LINES: usize = 20;
const LAST_ENTRIES: usize = 30;
const LAST_ATTEMPTS: usize = 10;
/// How much of the end of the output is read, which is enough to fill its lines.
pub const OUTPUT_BYTES: usize = 16 << 10;

/// `output` is the end of what the task's latest attempt wrote.
pub fn detail(detail: &Detail, output: &[OutputChunk], screen: Screen) -> String {
    let TaskView { task, texts, .. } = &detail.view;
    let field = |name: &str| format!("show {} --field {name}", task.id);
    let title = styled(BOLD, one_line(&task.title));
    let mut out = screen.paragraph(&format!("#{} ", task.id), &title) + "\n";
    for (label, value) in facts(&detail.view, screen.now) {
        out += &screen.paragraph(&styled(DIM, format!("{label:<10}")), &value);
    }
    if let Some(question) = &task.question {
        let text = relatives::question(question, screen);
        out = out + "\n" + &start_of(&text, ENTRY_LINES, &field("question.text"));
    }
    if let Some(description) = texts.description.as_ref().filter(|text| !text.is_empty()) {
        let text = markdown::render(description, screen.prose_width());
        out = out + "\n" + &start_of(&text, DESCRIPTION_LINES, &field("description"));
    }
    if let Some(command) = &texts.command {
        let text = command_text(command, texts.environment.is_some(), screen);
        let text = start_of(&text, COMMAND_LINES, &field("command"));
        out += &section("Command", &text);
    }
    let shown = attempts::output_as_shown(output, None);
    // A failure's reason is in the log below, and a command's stdout is in its output.
    let result = texts
        .result
        .as_ref()
        .filter(|result| task.last_error.is_none() && !is_in_output(result, &shown));
    for (name, json) in [("Payload", texts.payload.as_ref()), ("Result", result)] {
        if let Some(json) = json {
            let whole = field(&name.to_lowercase());
            out += &section(name, &start_of(&pretty(json, screen), JSON_LINES, &whole));
        }
    }
    out += &relatives::links(detail, screen);
    out += &section("Log", &log(&detail.log, task.id, screen));
    if let Some(all) = &detail.attempts {
        let (earlier, last) = end_of(all, LAST_ATTEMPTS, &field("attempts"));
        let table = attempts::table(last, task.worker_lost_since(), screen);
        out += &section("Attempts", &(earlier + &table));
    }
    let is_whole = output.first().is_none_or(|first| first.start == 0);
    out + &section("Output", &end_of_output(&shown, is_whole, task.id, screen))
}

fn log(entries: &[Entry], id: TaskId, screen: Screen) -> String {
    let whole = format!("log {id}");
    let (mut out, last) = end_of(entries, LAST_ENTRIES, &whole);
    let last_failure = last.iter().rposition(|entry| entry.event == Event::Failed);
    for (place, entry) in last.iter().enumerate() {
        let mut text = timeline::entry(entry, screen);
        if entry.event == Event::Failed && Some(place) != last_failure {
            // The first line of a reason sums it up, and the rest is the output's end.
            text = text
                .split_inclusive('\n')
                .take_while(|line| !line.trim().is_empty())
                .collect();
        }
        out += &start_of(&text, ENTRY_LINES, &whole);
    }
    out
}

fn end_of_output(shown: &str, is_whole: bool, id: TaskId, screen: Screen) -> String {
    let lines = Vec::from_iter(shown.lines());
    let (earlier, last) = lines.split_at(lines.len().saturating_sub(OUTPUT_LINES));
    let mut out = String::new();
    if !is_whole || !earlier.is_empty() {
        out += &elision("", &format!("output {id}"));
    }
    for line in last {
        let line = format!("  {}", line.replace('\t', "    "));
        out = out + fit(&line, screen.width.unwrap_or(LINE_WIDTH)).trim_end() + "\n";
    }
    out
}

/// Whether `result` is only the stdout that `shown` ends with, stderr aside.
pub fn is_in_output(result: &Json, shown: &str) -> bool {
    let text = terminal::as_shown(result.bare().as_bytes());
    let mut end = shown.lines().rev().take(OUTPUT_LINES);
    end.any(|line| Some(line) == text.lines().next_back())
}

/// The values of the command's variables are left to the JSON, since a screen has onlookers.
pub(super) fn command_text(command: &Command, has_environment: bool, screen: Screen) -> String {
    let host = command.host.as_deref().unwrap_or("any host");
    let mut place = format!("in {} on {host}", command.cwd);
    if let Some(timeout) = command.timeout {
        place += &format!(", for at most {timeout}");
    }
    if let Some(stdin) = &command.stdin {
        place += &format!(", reading {} on stdin", counted(stdin.len(), "byte"));
    }
    let mut variables = Vec::from_iter(command.env.keys().map(String::as_str));
    variables.extend(has_environment.then_some("its saved environment"));
    if !variables.is_empty() {
        place += &format!(", with {}", variables.join(", "));
    }
    screen.paragraph("  ", &many_lines(&shell::command_line(&command.argv)))
        + &screen.paragraph("  ", &styled(DIM, one_line(&place)))
}

/// Labels and values, for the fields that are set.
fn facts(view: &TaskView, now: Timestamp) -> Vec<(&'static str, String)> {
    let mut task = view.task.clone();
    // A question has a part of its own, which also stands for the last error.
    if task.question.take().is_some() {
        task.last_error = None;
    }
    let mut status = styled(words::status_style(task.status), task.status);
    let (remarks, style) = words::remarks(&task, Waits::of(view), now);
    if !remarks.is_empty() {
        status += &styled(style, format!(" ({})", remarks.join(", ")));
    }
    let priority = styled(words::priority_style(task.priority), task.priority);
    let mut facts = vec![("Status", status), ("Priority", priority)];

    let text = |text: Option<&str>| text.map(str::to_owned);
    let time = |time: Option<Timestamp>| time.map(|time| moment(time, now));
    let time_by = |time: Timestamp, account: Option<&Account>| match account {
        Some(account) => format!("{} by {account}", moment(time, now)),
        None => moment(time, now),
    };
    let retries = format!("{} of {} used", task.retry_count, task.max_retries);
    let review = task
        .requires_review
        .map(|always| if always { "always" } else { "never" });
    let holder = task.claim.as_ref().map(|claim| holder(claim, now));
    let created = time_by(task.created_at, Some(&task.author));
    let finished = task
        .finished_at
        .map(|at| time_by(at, task.completed_by.as_ref()));
    let source = match (&task.source, &task.source_id) {
        (Some(system), Some(record)) => Some(format!("{system} {record}")),
        (system, record) => text(system.as_deref().or(record.as_deref())),
    };
    for (label, value) in [
        ("Lane", text(task.lane.as_deref())),
        ("Type", text(task.kind.as_deref())),
        ("Tags", words::tags(&task)),
        ("Mutex", text(task.mutex.as_deref())),
        ("Assigned", text(task.assigned_to.as_deref())),
        ("Holder", holder),
        ("Created", Some(created)),
        ("Schedule", text(task.schedule.as_deref())),
        ("Slot", time(task.slot)),
        ("Starts", time(task.scheduled_for)),
        ("Due", time(task.due_at)),
        ("Finished", finished),
        ("Retries", (task.retry_count > 0).then_some(retries)),
        ("Review", text(review)),
        ("Reviewer", text(task.reviewer.as_deref())),
        ("Source", source),
        ("Key", text(task.key.as_deref())),
    ] {
        if let Some(value) = value {
            facts.push((label, one_line(&value).into_owned()));
        }
    }
    facts
}

fn holder(claim: &Claim, now: Timestamp) -> String {
    let lease = words::lease(claim.expires_at(), now);
    let since = relative(claim.since, now);
    format!("{}, claimed {since}, {lease}", claim.holder)
}

pub(super) fn pretty(json: &Json, screen: Screen) -> String {
    let text = match json.to_value() {
        value if value.is_string() || json.as_str().len() < 60 => json.bare(),
        value => format!("{value:#}"),
    };
    screen.paragraph("  ", &many_lines(&text))
}
