//! A record as a row for the queue: the task, with its past and its links.

use super::identity::{Identities, LinkTargets, dedupe_key};
use super::mapping::{Authority, Extra, Given, Mapping};
use super::notes::notes;
use super::options::ImportOptions;
use super::payload::with_extras;
use super::survey::Survey;
use super::values::RowValues;
use crate::error::{Error, Result, shortened};
use crate::exchange::columns::Target;
use crate::exchange::record::RawRecord;
use crate::exchange::trackers::Origin;
use crate::json;
use crate::keyword::Keyword;
use crate::model::{
    Description, ImportLink, ImportRow, LinkKind, LinkTarget, MOST_PREREQUISITES, NewTask, Source,
    Status, Title, lane_named, too_many_prerequisites,
};
use crate::time::{DateStyle, Meaning, Span, Written, Zone};

/// What one reading of a file keeps from row to row.
pub struct RowReader<'a> {
    options: &'a ImportOptions,
    origin: Origin,
    pub mapping: Mapping<'a>,
    identities: Identities,
    linked: &'a mut LinkTargets,
}

impl<'a> RowReader<'a> {
    pub fn new(options: &'a ImportOptions, origin: Origin, linked: &'a mut LinkTargets) -> Self {
        let mut identities = Identities::default();
        if origin != Origin::Plain {
            let own_name = Source::trusted(origin.as_str());
            identities.source = options.defaults.source.clone().or(Some(own_name));
        }
        Self {
            options,
            origin,
            mapping: Mapping::new(origin.tracker(), &options.map),
            identities,
            linked,
        }
    }

    /// Returns `None` for a record that was deleted.
    pub fn read(
        &mut self,
        line: u64,
        record: RawRecord,
        survey: &mut Survey,
    ) -> Result<Option<ImportRow>, Vec<Error>> {
        let tracker = self.origin.tracker();
        let sorted = self.mapping.sort(record);
        survey.note_cells(&sorted);
        let mut values = RowValues {
            given: &sorted.given,
            faults: sorted.faults,
            survey,
            dates: DateStyle {
                order: self.options.date_order,
                short_years: self.origin != Origin::Plain,
                zone: None,
                written: tracker.typed_dates.unwrap_or_default(),
            },
            has_typed_dates: tracker.typed_dates.is_some(),
        };
        let zone = values.first(Target::Zone);
        values.dates.zone = zone.and_then(|zone| Zone::named(&zone.field.as_text()).ok());
        if values.says_yes(Target::Deleted) {
            values.survey.deleted += 1;
            return Ok(None);
        }
        let comments = values.all(Target::Notes);
        let assignee = values.first(Target::AssignedTo);
        let mut row = ImportRow {
            line,
            task: self.task(&mut values, sorted.extras),
            has_tags: values.first(Target::Tags).is_some(),
            notes: comments.flat_map(|given| notes(&given.field)).collect(),
            assignee_may_be_unknown: assignee
                .is_some_and(|given| given.authority != Authority::Plain),
            ..ImportRow::default()
        };
        self.read_status(&mut values, &mut row);
        self.read_times(&mut values, &mut row);
        if let Some(most) = tracker.most_comments {
            let is_full =
                |given: &Given| given.field.as_value().as_array().map(Vec::len) == Some(most);
            values.survey.with_most_comments += u64::from(values.all(Target::Notes).any(is_full));
        }
        self.read_links(&mut values, &mut row);
        self.identify(&mut values, &mut row);
        self.drop_waits_for_pinned(&mut values, &mut row);
        if !values.faults.is_empty() {
            return Err(values.faults);
        }
        row.task.validate().map_err(|fault| vec![fault])?;
        Ok(Some(row))
    }

    fn task(&self, values: &mut RowValues, extras: Vec<Extra>) -> NewTask {
        let defaults = self.options.defaults.clone();
        let (title, whole_title) = title(values);
        // A project gives way to --lane, and a column of lanes does not.
        let lane = values
            .one(Target::Lane)
            .filter(|lane| lane.authority != Authority::Tracker || defaults.lane.is_none());
        let kind = values.one(Target::Type);
        let mut tags = defaults.tags;
        tags.extend(values.all(Target::Tags).filter_map(|tag| values.name(tag)));
        let payload = values
            .one(Target::Payload)
            .and_then(|given| values.check(Target::Payload, given.field.written().parse()));
        let payload = with_extras(payload.or(defaults.payload), extras);
        NewTask {
            title,
            description: self
                .description(values, whole_title)
                .or(defaults.description),
            payload: values.check(Target::Payload, payload).flatten(),
            lane: lane.and_then(|lane| values.name(lane)).or(defaults.lane),
            kind: kind.and_then(|kind| values.name(kind)).or(defaults.kind),
            priority: values.priority().or(defaults.priority),
            assigned_to: match values.one(Target::AssignedTo) {
                Some(given) if given.authority == Authority::Plain => {
                    let name = given.field.text().and_then(|name| name.parse());
                    values.check(Target::AssignedTo, name)
                }
                Some(given) => shortened(&given.field.as_text(), 63).parse().ok(),
                None => defaults.assigned_to,
            },
            max_retries: values
                .read(Target::MaxRetries, json::count)
                .or(defaults.max_retries),
            requires_review: values
                .read(Target::RequiresReview, json::yes_or_no)
                .or(defaults.requires_review),
            source: values
                .parse(Target::Source)
                .or_else(|| self.identities.source.clone())
                .or(defaults.source),
            source_id: values.parse(Target::SourceId),
            key: values.parse(Target::Key),
            stage: values.parse(Target::Stage).or(defaults.stage),
            mutex: values.parse(Target::Mutex).or(defaults.mutex),
            reviewer: values.parse(Target::Reviewer).or(defaults.reviewer),
            tags,
            command: None,
            ..defaults
        }
    }

    fn description(
        &self,
        values: &mut RowValues,
        whole_title: Option<String>,
    ) -> Option<Description> {
        let format = values
            .parse(Target::DescriptionFormat)
            .or(self.origin.tracker().description_format)
            .unwrap_or(self.options.description_format);
        let mut parts = Vec::from_iter(whole_title);
        // This notes the fault, if two plain columns give a description.
        values.one(Target::Description);
        for given in values.all(Target::Description) {
            let mut text = values.text(given)?;
            if given.authority == Authority::Tracker {
                text = text.replace("\r\n", "\n").into();
            }
            let markdown = values.check(Target::Description, format.read(&text))?;
            parts.push(markdown.to_string());
        }
        for given in values.all(Target::Section) {
            let name = given.column.replace('_', " ");
            let (initial, rest) = name.split_at(name.ceil_char_boundary(1));
            parts.push(format!(
                "## {}{rest}\n\n{}",
                initial.to_uppercase(),
                values.text(given)?
            ));
        }
        if parts.is_empty() {
            return None;
        }
        values.check(Target::Description, parts.join("\n\n").parse())
    }

    fn read_status(&self, values: &mut RowValues, row: &mut ImportRow) {
        match values.status() {
            None => {}
            // A tracker has no word for "the default", so --status is for all its open tasks.
            Some(Status::New) if self.origin != Origin::Plain && row.task.status.is_some() => {}
            Some(status) if status.is_unstarted() => row.task.status = Some(status),
            Some(status) => row.outcome = Some(status),
        }
        if row.outcome.is_some_and(Status::is_terminal) {
            row.finished_at = values.first_time(Target::FinishedAt, Meaning::Start);
        }
    }

    fn read_times(&self, values: &mut RowValues, row: &mut ImportRow) {
        if self.options.is_workflow {
            row.start_in = values.read(Target::ScheduledFor, after_the_slot);
            row.due_in = values.read(Target::DueAt, after_the_slot);
            return;
        }
        row.created_at = values.first_time(Target::CreatedAt, Meaning::Start);
        if values.dates.written == Written::Unknown {
            values.dates.written = row.created_at.map_or(Written::Unknown, Written::At);
        }
        let task = &mut row.task;
        task.scheduled_for = values.start().or(task.scheduled_for);
        task.due_at = values
            .first_time(Target::DueAt, self.origin.tracker().due)
            .or(task.due_at);
    }

    fn read_links(&mut self, values: &mut RowValues, row: &mut ImportRow) {
        for target in [Target::BlockedBy, Target::After] {
            if values.all(target).count() > MOST_PREREQUISITES {
                return values.faults.push(too_many_prerequisites().at(target));
            }
        }
        let parent = values.all(Target::Parent).take(1);
        let waits = values
            .all(Target::BlockedBy)
            .chain(values.all(Target::After))
            .chain(values.all(Target::Blocks));
        for given in parent.chain(waits) {
            let kind = match given.target {
                Target::Parent => LinkKind::Parent,
                Target::BlockedBy => LinkKind::BlockedBy,
                Target::After => LinkKind::After,
                _ => LinkKind::Blocks,
            };
            if let Some(to) = values.check(given.target, self.reference(given)) {
                row.links.push(ImportLink {
                    kind,
                    to,
                    is_required: given.authority == Authority::Plain,
                });
            }
            match kind {
                _ if given.authority == Authority::Tracker => {}
                LinkKind::BlockedBy => row.task.blocked_by.clear(),
                LinkKind::After => row.task.after.clear(),
                LinkKind::Blocks | LinkKind::Parent => {}
            }
        }
    }

    fn reference(&mut self, given: &Given) -> Result<LinkTarget> {
        let text = given.field.text()?;
        let is_plain = given.authority == Authority::Plain;
        // A bare number under this name could be a task's id, or data that means nothing here.
        if is_plain && given.target == Target::Parent {
            return text.parse().map(LinkTarget::Key);
        } else if is_plain && given.field.is_number() {
            return text.parse().map(LinkTarget::Id);
        } else if is_plain || self.origin == Origin::Plain {
            return text.parse().map(LinkTarget::KeyOrId);
        }
        if let Some(number) = whole_number(&text)
            && self.mapping.reads(Target::Number)
            && let Some(key) = self.linked.numbers.entry(number).or_default()
        {
            return Ok(LinkTarget::Key(key.clone()));
        }
        self.identities.key(&text).map(LinkTarget::Key)
    }

    /// A pinned record is never finished, so its dependents, its parent and its children would be stuck.
    fn drop_waits_for_pinned(&mut self, values: &mut RowValues, row: &mut ImportRow) {
        let is_pinned = values.says_yes(Target::Pinned) && !row.status().is_terminal();
        let (pinned, count) = (&mut self.linked.pinned, row.links.len());
        pinned.extend(row.task.key.iter().filter(|_| is_pinned).cloned());
        if pinned.is_empty() {
            return;
        }
        row.links.retain(|link| {
            let waits_for_this_row = matches!(link.kind, LinkKind::Blocks | LinkKind::Parent);
            let names_one = link.to.keys().iter().any(|key| pinned.contains(key));
            !(names_one || (is_pinned && waits_for_this_row))
        });
        values.survey.links_to_pinned += (count - row.links.len()) as u64;
    }

    /// Gives the row its key and its source id, and the parent that its indent names.
    fn identify(&mut self, values: &mut RowValues, row: &mut ImportRow) {
        let text_of = |given: &Given| given.field.as_text().into_owned();
        let number = values
            .all(Target::Number)
            .find_map(|given| whole_number(&text_of(given)));
        let indent = values.read(Target::Indent, json::count);
        let is_outline = self.mapping.reads(Target::Indent);
        let parent = self.identities.parent_at(indent.unwrap_or(1));
        let task = &mut row.task;
        let mut id = values.read(Target::Id, |id| Ok(id.to_owned()));
        let mut numbered = None;
        if id.is_none() && task.key.is_none() && (self.origin != Origin::Plain || is_outline) {
            let created = values.first(Target::CreatedAt);
            let places = Vec::from_iter(values.all(Target::Place).chain(created).map(text_of));
            // A number and a time of creation tell a record apart, and outlast a new title.
            let is_numbered = number.is_some() && !places.is_empty();
            let title = task.title.as_deref().filter(|_| !is_numbered);
            let title = title.map(self.origin.tracker().known_by);
            values.survey.has_invented_ids = true;
            let lane = self.options.defaults.lane.clone().and_then(lane_named);
            id = Some(self.identities.invent(&[
                lane.as_deref().unwrap_or_default(),
                parent.as_deref().unwrap_or_default(),
                number.as_deref().unwrap_or_default(),
                title.unwrap_or_default(),
                &places.join("\n"),
            ]));
            numbered = number.clone().map(Source::trusted);
        }
        if let Some(id) = &id {
            let key = values.check(Target::Id, self.identities.key(id));
            task.key = task.key.take().or(key);
        }
        task.source_id = (task.source_id.take())
            .or(numbered)
            .or_else(|| id?.parse().ok())
            .or_else(|| self.options.defaults.source_id.clone());
        if self.options.dedupe && task.key.is_none() {
            // The title of a file's name may have been cut, or have had its line ends spelled out.
            let exact = values.first(Target::Place).map(text_of);
            let name = exact
                .as_deref()
                .or(task.title.as_deref())
                .unwrap_or_default();
            let lane = task.lane.clone().and_then(lane_named);
            task.key = Some(dedupe_key(lane.as_deref().unwrap_or_default(), name));
        }
        if let Some(wanted) = number.and_then(|number| self.linked.numbers.get_mut(&number)) {
            *wanted = task.key.clone();
        }
        if !is_outline && indent.is_none() {
            return;
        }
        if let Some(key) = &task.key {
            self.identities.enter(indent.unwrap_or(1), key.clone());
        }
        if let Some(parent) = parent {
            row.links.push(ImportLink {
                kind: LinkKind::Parent,
                to: LinkTarget::Key(parent),
                is_required: false,
            });
        }
    }
}

/// Returns the title, and the whole of a tracker's title that had to be cut to fit.
fn title(values: &mut RowValues) -> (Option<Title>, Option<String>) {
    let Some(given) = values.one(Target::Title) else {
        let is_about_it = |fault: &Error| fault.message.starts_with("title");
        if !values.faults.iter().any(is_about_it) {
            let hint = "every task needs a title; if another field has it, give --map title=NAME";
            let fault = Error::invalid("the title is missing").hint(hint);
            values.faults.push(fault);
        }
        return (None, None);
    };
    let Some(mut text) = values.text(given) else {
        return (None, None);
    };
    if given.authority == Authority::Tracker {
        text.to_mut().retain(|letter| letter != '\0');
    }
    match text.parse() {
        Err(_) if given.authority == Authority::Tracker && !text.trim().is_empty() => {
            let first_line = text.trim().split(['\n', '\r']).next().unwrap_or_default();
            let title = shortened(first_line, 200).parse();
            (values.check(Target::Title, title), Some(text.into()))
        }
        title => (values.check(Target::Title, title), None),
    }
}

fn after_the_slot(text: &str) -> Result<Span> {
    Span::parse_long(text.trim().trim_start_matches('+')).map_err(|fault| {
        fault.hint(
            "a time in a plan counts from the start of each run; write a duration like +2h or 30d",
        )
    })
}

/// Returns the digits of a number, which a spreadsheet may have saved as `10,001` or `10001.0`.
fn whole_number(text: &str) -> Option<String> {
    let digits = text
        .trim()
        .trim_end_matches(".0")
        .replace([',', '.', ' ', '\u{a0}', '\u{202f}'], "");
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(digits)
}
