//! A task in full: its history, what its prerequisites came to, and what its ancestors ask for.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::gather::Gathered;
use super::trees::{Branch, Towards};
use crate::error::Result;
use crate::model::permission::{can_see_prerequisite, can_see_relative};
use crate::model::{
    Attempt, Description, Entry, Json, Status, Task, TaskId, TaskView, Texts, Title,
};
use crate::queue::tasks::plans::Elders;
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{Queue, Reader};

/// How much of the log comes with a claim. It is enough for a handoff note to reach its reader.
const ENTRIES_WITH_A_CLAIM: usize = 20;

#[derive(Debug)]
pub struct Detail {
    pub view: TaskView,
    pub log: Vec<Entry>,
    /// The reply to a claim leaves the attempts out.
    pub attempts: Option<Vec<Attempt>>,
    /// The first of `view.prerequisites`, as many as the request allows.
    pub prerequisites: Vec<Relative>,
    pub children: Vec<TaskId>,
    /// The nearest ancestor comes first.
    pub ancestors: Vec<Relative>,
    /// The tasks that wait directly for this one, if the request asked for them.
    pub dependents: Option<Branch>,
}

/// A prerequisite or an ancestor.
#[derive(Debug)]
pub struct Relative {
    pub id: TaskId,
    /// `None` if the caller may not see the relative.
    pub outline: Option<Outline>,
    pub result: Option<Json>,
    /// Only an ancestor's or a child's description is read.
    pub description: Option<Description>,
    /// The answer had no room for the relative's result or description, if it has one.
    pub is_cut: bool,
}

#[derive(Debug)]
pub struct Outline {
    pub title: Title,
    pub status: Status,
    pub trashed: bool,
}

impl Relative {
    fn new(id: TaskId, seen: Option<Task>) -> Self {
        Self {
            id,
            outline: seen.map(|task| Outline {
                title: task.title,
                status: task.status,
                trashed: task.trashed,
            }),
            result: None,
            description: None,
            is_cut: false,
        }
    }

    pub fn text_bytes(&self) -> usize {
        let result = self.result.as_ref().map_or(0, |json| json.as_str().len());
        result + self.description.as_deref().map_or(0, str::len)
    }
}

/// How much a `Detail` holds of the task's relatives.
#[derive(Clone, Debug, PartialEq)]
pub struct DetailRequest {
    /// Which prerequisites to read, by their places in id order. Earlier ones are bare ids.
    places: Range<usize>,
    /// The room for the relatives' results, and again for their descriptions.
    text_bytes: usize,
    with_dependents: bool,
    /// How many of the latest log entries `Queue::detail` reads.
    entries: usize,
}

impl DetailRequest {
    /// A claim reads neither relatives nor log, for a caller who would not print them.
    pub const BARE: Self = Self {
        places: 0..0,
        text_bytes: 0,
        with_dependents: false,
        entries: usize::MAX,
    };
    /// The usual answer is small enough to read under the write lock.
    pub const USUAL: Self = Self {
        places: 0..1000,
        text_bytes: 4 << 20,
        with_dependents: false,
        entries: usize::MAX,
    };
    pub const WITH_DEPENDENTS: Self = Self {
        with_dependents: true,
        ..Self::USUAL
    };

    /// Asks for the latest `entries` of the log, and for no prerequisite or text of a relative's.
    pub fn of_log(entries: usize) -> Self {
        Self {
            entries,
            ..Self::BARE
        }
    }

    /// Makes room for the one field that a caller wants, by a path such as `prerequisites.3.result`.
    pub fn of_field(path: Option<&str>) -> Self {
        let mut steps = path.unwrap_or_default().split('.');
        let places = match (steps.next(), steps.next().map(str::parse::<usize>)) {
            (Some("prerequisites"), Some(Ok(place))) => place..place.saturating_add(1),
            (Some("prerequisites"), _) => 0..usize::MAX,
            (Some("ancestors"), _) => 0..0,
            _ => return Self::USUAL,
        };
        Self {
            places,
            text_bytes: 32 << 20,
            ..Self::USUAL
        }
    }
}

/// The relatives of some tasks, read for all of them together to save round trips.
struct Family {
    /// Each task's children in id order, including any in the trash.
    children: HashMap<TaskId, Vec<TaskId>>,
    ancestors: Elders,
    texts: Gathered<Texts>,
}

impl Queue {
    pub fn detail(&self, id: TaskId, request: &DetailRequest) -> Result<Detail> {
        self.read(|reader| {
            let view = reader.view(reader.task(id)?)?;
            let family = &mut reader.family_of(std::slice::from_ref(&view), request)?;
            let log = reader.latest_entries(id, request.entries)?;
            let mut detail = reader.with_relatives(view, log, family, request)?;
            detail.attempts = Some(reader.attempts(&detail.view.task)?);
            if request.with_dependents {
                let tree = reader.branch(id, Towards::Dependents, 1, &mut HashSet::new())?;
                detail.dependents = Some(tree);
            }
            Ok(detail)
        })
    }
}

impl Reader<'_> {
    /// What the new holder of each of `tasks` needs to know of it.
    pub fn briefings(&self, tasks: Vec<Task>, request: &DetailRequest) -> Result<Vec<Detail>> {
        let has_log = *request != DetailRequest::BARE;
        let mut logs = Gathered::about(&[]);
        if has_log && tasks.len() > 1 {
            let ids = Vec::from_iter(tasks.iter().map(|task| task.id));
            logs = Gathered::about(&ids);
            self.store().each_entry_of(&ids, |entry| {
                let (id, bytes) = (entry.task, entry.bytes());
                Ok(logs.add(id, entry, bytes))
            })?;
        }
        let mut views = Vec::new();
        self.each_view_of(tasks, |view| {
            views.push(view);
            Ok(())
        })?;
        let family = &mut self.family_of(&views, request)?;
        let mut details = Vec::new();
        for view in views {
            let log = match logs.take(view.task.id) {
                Some(mut log) => log.split_off(log.len().saturating_sub(ENTRIES_WITH_A_CLAIM)),
                None if has_log => self.latest_entries(view.task.id, ENTRIES_WITH_A_CLAIM)?,
                None => Vec::new(),
            };
            details.push(self.with_relatives(view, log, family, request)?);
        }
        Ok(details)
    }

    fn family_of(&self, views: &[TaskView], request: &DetailRequest) -> Result<Family> {
        let waiters = views
            .iter()
            .filter(|view| !view.prerequisites.blocked_by.is_empty());
        let waiters = Vec::from_iter(waiters.map(|view| view.task.id));
        let mut children = HashMap::<_, Vec<_>>::new();
        if !waiters.is_empty() {
            let mut pairs = self.store().children_of(&waiters, usize::MAX)?;
            pairs.sort_unstable();
            for (parent, child) in pairs {
                children.entry(parent).or_default().push(child);
            }
        }
        let shown = views.iter().filter(|_| *request != DetailRequest::BARE);
        let ancestors = self.elders_of(shown.map(|view| &view.task))?;
        let prerequisites = views.iter().flat_map(|view| view.prerequisites.ids());
        let mut ids = Vec::from_iter(prerequisites.take(TASKS_AT_A_TIME));
        let mut texts = Gathered::about(&[]);
        // A single task reads its relatives' texts later, and only those that are shown.
        if views.len() > 1 && !(ids.is_empty() && ancestors.ids().next().is_none()) {
            self.preload(&ids)?;
            ids.extend(ancestors.ids());
            texts = self.gather_texts(&ids)?;
        }
        Ok(Family {
            children,
            ancestors,
            texts,
        })
    }

    fn with_relatives(
        &self,
        view: TaskView,
        log: Vec<Entry>,
        family: &mut Family,
        request: &DetailRequest,
    ) -> Result<Detail> {
        let (task, context) = (&view.task, &self.context);
        let ids = Vec::from_iter(view.prerequisites.ids().take(request.places.end));
        let (skipped, wanted) = ids.split_at(request.places.start.min(ids.len()));
        let mut prerequisites = Vec::from_iter(skipped.iter().map(|id| Relative::new(*id, None)));
        let mut seen_children = Vec::new();
        self.each_loaded(wanted, |id| {
            let other = self.load(id)?;
            let is_seen_child =
                other.parent == Some(task.id) && can_see_relative(task, &other, context);
            seen_children.extend(is_seen_child.then_some(id));
            let is_seen = is_seen_child || can_see_prerequisite(task, &other, context);
            prerequisites.push(Relative::new(id, is_seen.then_some(other)));
            Ok(())
        })?;
        self.add_texts(&mut prerequisites, &seen_children, family, request)?;

        let (mut ancestors, mut seen_ancestors) = (Vec::new(), Vec::new());
        for ancestor in family.ancestors.above(task).cloned() {
            let is_seen = can_see_relative(task, &ancestor, context);
            seen_ancestors.extend(is_seen.then_some(ancestor.id));
            ancestors.push(Relative::new(ancestor.id, is_seen.then_some(ancestor)));
        }
        self.add_texts(&mut ancestors, &seen_ancestors, family, request)?;
        Ok(Detail {
            log,
            attempts: None,
            prerequisites,
            children: family.children.remove(&task.id).unwrap_or_default(),
            ancestors,
            dependents: None,
            view,
        })
    }

    /// Gives each relative that the caller sees its result, and each of `described` its description.
    fn add_texts(
        &self,
        relatives: &mut [Relative],
        described: &[TaskId],
        family: &Family,
        request: &DetailRequest,
    ) -> Result<()> {
        let seen = Vec::from_iter(relatives.iter_mut().filter(|one| one.outline.is_some()));
        let ids = Vec::from_iter(seen.iter().map(|relative| relative.id));
        let mut results = TextBudget::new(request.text_bytes, |json: &Json| json.as_str().len());
        let mut descriptions = TextBudget::new(request.text_bytes, |text: &Description| text.len());
        if ids.iter().all(|id| family.texts.get(*id).is_some()) {
            for id in ids {
                let Some([texts]) = family.texts.get(id) else {
                    continue;
                };
                if let Some(json) = &texts.result {
                    results.add(id, json.clone());
                }
                if let Some(text) = &texts.description
                    && described.contains(&id)
                {
                    descriptions.add(id, text.clone());
                }
            }
        } else {
            let store = self.store();
            store.each_result(&ids, |id, json| Ok(results.add(id, json)))?;
            store.each_description(described, |id, text| Ok(descriptions.add(id, text)))?;
        }
        for relative in seen {
            let id = relative.id;
            relative.result = results.found.remove(&id);
            relative.description = descriptions.found.remove(&id);
            relative.is_cut =
                results.lacks(id) || (descriptions.lacks(id) && described.contains(&id));
        }
        Ok(())
    }
}

/// Keeps texts of one kind, which come in id order, for as long as there is room.
struct TextBudget<T> {
    found: HashMap<TaskId, T>,
    room: usize,
    bytes_of: fn(&T) -> usize,
    first_left_out: Option<TaskId>,
}

impl<T> TextBudget<T> {
    fn new(room: usize, bytes_of: fn(&T) -> usize) -> Self {
        Self {
            found: HashMap::new(),
            room,
            bytes_of,
            first_left_out: None,
        }
    }

    /// Returns whether the text found room.
    fn add(&mut self, id: TaskId, text: T) -> bool {
        let Some(room) = self.room.checked_sub((self.bytes_of)(&text)) else {
            self.first_left_out = Some(id);
            return false;
        };
        self.room = room;
        self.found.insert(id, text);
        true
    }

    fn lacks(&self, id: TaskId) -> bool {
        self.first_left_out.is_some_and(|first| id >= first)
    }
}
