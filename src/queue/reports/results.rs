//! What a task's prerequisites came to and what its ancestors ask for, for whoever is to work on it.

use std::collections::HashMap;
use std::ops::Range;

use super::views::Gathered;
use crate::error::Result;
use crate::model::permission::{can_see_prerequisite, can_see_relative};
use crate::model::{self, Description, Json, Status, Task, TaskId, TaskView, Title};
use crate::queue::Reader;
use crate::queue::tasks::plans::Elders;
use crate::queue::transaction::TASKS_AT_A_TIME;

/// A prerequisite or an ancestor.
#[derive(Debug)]
pub struct Relative {
    pub id: TaskId,
    /// `None` if the caller may not see it.
    pub outline: Option<Outline>,
    pub result: Option<Json>,
    /// Only an ancestor or a child has one here.
    pub description: Option<Description>,
    /// Its result or its description, if it has one, found no room.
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
        let result = self.result.as_ref().map(Json::as_str);
        (result.into_iter().chain(self.description.as_deref()))
            .map(str::len)
            .sum()
    }
}

/// How much of a task's relatives an answer holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Extent {
    /// Places among the prerequisites, in id order. Those before these are bare ids.
    places: Range<usize>,
    /// The room for the results, and again for the descriptions.
    text_bytes: usize,
}

impl Extent {
    pub const NONE: Self = Self {
        places: 0..0,
        text_bytes: 0,
    };
    /// Small enough to read under the write lock.
    pub const REPLY: Self = Self {
        places: 0..1000,
        text_bytes: 4 << 20,
    };

    /// For a caller who wants one field of the task, by a path such as `prerequisites.3.result`.
    pub fn of_field(path: Option<&str>) -> Self {
        let mut steps = path.unwrap_or_default().split('.');
        let places = match (steps.next(), steps.next().map(str::parse::<usize>)) {
            (Some("prerequisites"), Some(Ok(place))) => place..place.saturating_add(1),
            (Some("prerequisites"), _) => 0..usize::MAX,
            (Some("ancestors"), _) => 0..0,
            _ => return Self::REPLY,
        };
        Self {
            places,
            text_bytes: 32 << 20,
        }
    }
}

/// The relatives of some tasks, read for all of them together.
pub(in crate::queue) struct Kin {
    /// In id order, with those in the trash.
    pub children: HashMap<TaskId, Vec<TaskId>>,
    elders: Elders,
    texts: Gathered<model::Texts>,
}

impl Reader<'_> {
    pub(in crate::queue) fn kin_of(&self, views: &[&TaskView], extent: &Extent) -> Result<Kin> {
        let waiters = views.iter().filter(|view| !view.blocked_by.is_empty());
        let waiters = Vec::from_iter(waiters.map(|view| view.task.id));
        let mut children = HashMap::<_, Vec<_>>::new();
        if !waiters.is_empty() {
            let mut pairs = self.store()?.children_of(&waiters, usize::MAX)?;
            pairs.sort_unstable();
            for (parent, child) in pairs {
                children.entry(parent).or_default().push(child);
            }
        }
        let shown = views.iter().filter(|_| *extent != Extent::NONE);
        let elders = self.elders_of(shown.map(|view| &view.task))?;
        let prerequisites = views.iter().flat_map(|view| &view.blocked_by).copied();
        let mut ids = Vec::from_iter(prerequisites.take(TASKS_AT_A_TIME));
        let mut texts = Gathered::about(&[]);
        // For one task, only the texts that are shown are read.
        if views.len() > 1 && !(ids.is_empty() && elders.ids().next().is_none()) {
            self.preload(&ids)?;
            ids.extend(elders.ids());
            texts = self.gather_texts(&ids)?;
        }
        Ok(Kin {
            children,
            elders,
            texts,
        })
    }

    /// The first of them, in id order.
    pub(in crate::queue) fn prerequisites(
        &self,
        of: &TaskView,
        kin: &Kin,
        extent: &Extent,
    ) -> Result<Vec<Relative>> {
        let ids = &of.blocked_by[..extent.places.end.min(of.blocked_by.len())];
        let (skipped, wanted) = ids.split_at(extent.places.start.min(ids.len()));
        let mut all = Vec::from_iter(skipped.iter().map(|id| Relative::new(*id, None)));
        let (task, context, mut children) = (&of.task, &self.context, Vec::new());
        self.each_loaded(wanted, |id| {
            let earlier = self.load(id)?;
            let is_seen_child =
                earlier.parent == Some(task.id) && can_see_relative(task, &earlier, context);
            children.extend(is_seen_child.then_some(id));
            let is_seen = is_seen_child || can_see_prerequisite(task, &earlier, context);
            all.push(Relative::new(id, is_seen.then_some(earlier)));
            Ok(())
        })?;
        self.add_texts(&mut all, &children, kin, extent)?;
        Ok(all)
    }

    /// The nearest first.
    pub(in crate::queue) fn shown_ancestors(
        &self,
        of: &Task,
        kin: &Kin,
        extent: &Extent,
    ) -> Result<Vec<Relative>> {
        let (mut all, mut seen) = (Vec::new(), Vec::new());
        for ancestor in kin.elders.above(of).cloned() {
            let is_seen = can_see_relative(of, &ancestor, &self.context);
            seen.extend(is_seen.then_some(ancestor.id));
            all.push(Relative::new(ancestor.id, is_seen.then_some(ancestor)));
        }
        self.add_texts(&mut all, &seen, kin, extent)?;
        Ok(all)
    }

    /// Gives each relative that is seen its result, and each of `described` its description.
    fn add_texts(
        &self,
        all: &mut [Relative],
        described: &[TaskId],
        kin: &Kin,
        extent: &Extent,
    ) -> Result<()> {
        let seen = all.iter().filter(|relative| relative.outline.is_some());
        let seen = Vec::from_iter(seen.map(|relative| relative.id));
        if seen.is_empty() {
            return Ok(());
        }
        let (mut results, mut descriptions) = (Texts::new(extent), Texts::new(extent));
        let mut add_result = |id, json: Json| Ok(results.add(id, json.as_str().len(), json));
        let mut add_description =
            |id, text: Description| Ok(descriptions.add(id, text.len(), text));
        if seen.iter().all(|id| kin.texts.get(*id).is_some()) {
            for id in seen {
                for texts in kin.texts.get(id).into_iter().flatten() {
                    let description = texts
                        .description
                        .clone()
                        .filter(|_| described.contains(&id));
                    (texts.result.clone())
                        .map(|json| add_result(id, json))
                        .transpose()?;
                    description
                        .map(|text| add_description(id, text))
                        .transpose()?;
                }
            }
        } else {
            let store = self.store()?;
            store.each_result(&seen, add_result)?;
            store.each_description(described, add_description)?;
        }
        for relative in all.iter_mut().filter(|relative| relative.outline.is_some()) {
            let id = relative.id;
            relative.result = results.found.remove(&id);
            relative.description = descriptions.found.remove(&id);
            relative.is_cut =
                results.lacks(id) || (descriptions.lacks(id) && described.contains(&id));
        }
        Ok(())
    }
}

/// Texts of one kind, taken in id order for as long as there is room.
struct Texts<T> {
    found: HashMap<TaskId, T>,
    room: usize,
    first_left_out: Option<TaskId>,
}

impl<T> Texts<T> {
    fn new(extent: &Extent) -> Self {
        Self {
            found: HashMap::new(),
            room: extent.text_bytes,
            first_left_out: None,
        }
    }

    /// Returns whether the text found room.
    fn add(&mut self, id: TaskId, bytes: usize, text: T) -> bool {
        let Some(room) = self.room.checked_sub(bytes) else {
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
