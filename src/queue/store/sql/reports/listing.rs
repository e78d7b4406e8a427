//! A filter as SQL. The terms for visible, ready and overdue repeat rules of the model, and are tested against them.

use std::sync::Arc;

use super::search::{self, sought};
use crate::error::Result;
use crate::keyword::Keyword;
use crate::model::{Context, Filter, Sort, Stage, Status, Task, Via, Visibility};
use crate::queue::store::Store;
use crate::queue::store::columns::{Param, Row, params, set_of, stored_lanes};
use crate::queue::store::terms::{STOPPED, UNPUBLISHED};

/// The columns that let a member see another's task, each with its index.
const INVOLVED: [(&str, &str); 6] = [
    ("tasks_assigned", "assigned_to"),
    ("tasks_held", "claimed_by"),
    ("tasks_completer", "completed_by"),
    ("tasks_reviewer", "reviewer"),
    ("tasks_planner", "parent_author"),
    ("tasks_top_author", "top_author"),
];

/// The half of an account's index that has the tasks which are not open. Naming the priorities lets the
/// newest of each be read from its end, where otherwise all of the half would be sorted.
const NOT_OPEN: &str = "open = 0 AND priority IN (0, 1, 2, 3)";

/// Users' text is always bound. Only numbers and keywords are ever written into the SQL.
#[derive(Default)]
struct Query<'a> {
    index: Option<&'static str>,
    /// If there are any, each of these indexes is searched with its own term, in place of `index`.
    /// No task is in two of them.
    parts: Vec<(&'static str, String)>,
    /// The filter takes no open task.
    only_finished: bool,
    terms: Vec<String>,
    values: Vec<Box<dyn Param + 'a>>,
}

impl<'a> Query<'a> {
    fn and(&mut self, term: impl Into<String>) {
        self.terms.push(term.into());
    }

    /// Returns the number of the value's parameter.
    fn bind(&mut self, value: impl Param + 'a) -> usize {
        self.values.push(Box::new(value));
        self.values.len()
    }

    /// The first index that is offered is used, so the narrowest are offered first.
    fn through(&mut self, index: &'static str, term: &str) {
        self.index.get_or_insert(index);
        self.and(term);
    }

    fn among<T: Param + 'a>(&mut self, expression: &str, values: impl IntoIterator<Item = T>) {
        let marks = Vec::from_iter(
            values
                .into_iter()
                .map(|value| format!("${}", self.bind(value))),
        );
        if !marks.is_empty() {
            self.and(format!("{expression} IN ({})", marks.join(", ")));
        }
    }

    /// Searches an index that has an account and `open` ahead of the priority, so that each half of
    /// the account's tasks comes in claim order.
    fn through_account(&mut self, index: &'static str, term: &str, only_open: bool) {
        if !self.only_finished {
            self.parts.push((index, format!("{term} AND open = 1")));
        }
        if !only_open {
            self.parts.push((index, format!("{term} AND {NOT_OPEN}")));
        }
    }

    /// What follows `FROM tasks`, for each part or for the whole.
    fn searches(&self, store: &Store) -> Vec<String> {
        let terms = self.terms.join(" AND ");
        let part = |(index, term): &(&str, String)| {
            format!("{} WHERE {term} AND {terms}", store.indexed_by(index))
        };
        match self.index {
            _ if !self.parts.is_empty() => self.parts.iter().map(part).collect(),
            Some(index) => vec![format!("{} WHERE {terms}", store.indexed_by(index))],
            None => vec![format!("WHERE {terms}")],
        }
    }
}

impl Store {
    pub fn each_match(
        &self,
        filter: &Filter,
        context: &Context,
        visit: impl FnMut(Task) -> Result<bool>,
    ) -> Result<()> {
        let query = self.query(filter, context)?;
        let order = match filter.sort.unwrap_or(Sort::Priority) {
            Sort::Priority => "priority DESC, id",
            Sort::Id => "id",
            Sort::Newest => "id DESC",
            Sort::Updated => "updated_at DESC, id DESC",
            Sort::Due => "due_at NULLS LAST, priority DESC, id",
            Sort::Status => "status, priority DESC, id",
            Sort::Lane => "lane, priority DESC, id",
            Sort::Title => "lower(title), id",
            Sort::Duration => &format!(
                "coalesce(ended_at, {}) - coalesce(started_at, claimed_at) DESC NULLS LAST, id",
                context.now.millis()
            ),
        };
        let (limit, offset) = (filter.limit.map_or(i64::MAX / 2, i64::from), filter.offset);
        let mut searches = query.searches(self);
        if searches.len() > 1 {
            // A page can need no more of any part than its own length.
            let best = match filter.limit {
                Some(limit) => format!(
                    "ORDER BY {order} LIMIT {}",
                    u64::from(limit) + u64::from(offset)
                ),
                None => String::new(),
            };
            let part =
                |search| format!("SELECT id FROM (SELECT id FROM tasks {search} {best}) AS part");
            let parts = Vec::from_iter(searches.iter().map(part)).join(" UNION ALL ");
            searches = vec![format!("WHERE id IN ({parts})")];
        }
        let clauses = format!(
            "{} ORDER BY {order} LIMIT {limit} OFFSET {offset}",
            searches.concat()
        );
        self.each_task(&clauses, &query.values[..], visit)
    }

    /// Ignores the filter's limit and offset, and stops counting at `most`.
    pub fn count_matches(&self, filter: &Filter, context: &Context, most: i64) -> Result<i64> {
        let query = self.query(filter, context)?;
        let part = |search| format!("SELECT 1 FROM tasks {search}");
        let parts = Vec::from_iter(query.searches(self).iter().map(part)).join(" UNION ALL ");
        let sql = format!("SELECT count(*) FROM ({parts} LIMIT {most}) AS matches");
        self.value(&sql, &query.values[..])
    }

    /// Runs the query that `sql` makes of a condition. That is true of the tasks which `list --all` shows.
    pub(super) fn among_visible<T>(
        &self,
        context: &Context,
        sql: impl FnOnce(&str) -> String,
        read: impl Fn(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let all = Filter {
            all: true,
            ..Filter::default()
        };
        let query = self.query(&all, context)?;
        let part = |search| format!("SELECT id FROM tasks {search}");
        let parts = Vec::from_iter(query.searches(self).iter().map(part)).join(" UNION ALL ");
        self.all(&sql(&format!("id IN ({parts})")), &query.values[..], read)
    }

    /// `None` for staff, who see everything.
    pub fn visible_term(&self, context: &Context) -> Result<Option<String>> {
        let me = self.id_to_match(&context.caller)?;
        Ok(
            (!context.is_staff()).then(|| match context.settings.visibility {
                Visibility::All => format!("(author = {me} OR stage = 'active')"),
                Visibility::Own => {
                    let involved = INVOLVED.map(|(_, column)| column).join(", ");
                    format!("(author = {me} OR (stage = 'active' AND {me} IN ({involved})))")
                }
            }),
        )
    }

    fn query<'a>(&self, filter: &'a Filter, context: &Context) -> Result<Query<'a>> {
        let (me, now) = (self.id_to_match(&context.caller)?, context.now.millis());
        let mut query = Query::default();
        if let Some(parent) = filter.parent {
            query.through("tasks_parent", &format!("parent = {parent}"));
        }
        let only_open = by_status_and_stage(&mut query, filter, me, now);
        if let Some(schedule) = &filter.schedule {
            let term = format!("schedule != '' AND schedule = ${}", query.bind(schedule));
            // A schedule's runs are nearly all finished, so its open ones are found among the open tasks.
            if only_open {
                query.and(term);
            } else {
                query.through("tasks_schedule", &term);
            }
        }
        if !filter.except.is_empty() {
            let except = query.bind(set_of(&filter.except));
            query.and(format!("NOT (id {})", self.in_set(except)));
        }
        if filter.unseen {
            query.and(format!("author != {me} AND assigned_to IS NULL"));
            query.and(format!(
                "{me} NOT IN (coalesce(reviewer, 0), coalesce(parent_author, 0), coalesce(top_author, 0))"
            ));
        } else {
            query.terms.extend(self.visible_term(context)?);
            self.through_accounts(&mut query, filter, context, only_open)?;
        }
        if filter.unassigned {
            query.and("assigned_to IS NULL");
        }
        if filter.blocked {
            query.and("(open_prerequisites > 0 OR blocked_ancestor IS NOT NULL)");
        }
        if let Some(time) = filter.due_before {
            query.and(format!("due_at < {}", time.millis()));
        }
        if let Some(time) = filter.finished_after {
            query.and(format!("finished_at >= {}", time.millis()));
        }
        if let Some(time) = filter.reported_since {
            query.and(format!(
                "(finished_at >= {} OR (open = 1 AND claimed_by IS NULL \
                 AND (status != 'new' OR assigned_to IS NOT NULL OR stage = 'proposed')))",
                time.millis()
            ));
        }
        if filter.without_command {
            query.and("runs_on IS NULL");
        }
        query.among("lane", stored_lanes(&filter.lanes));
        query.among("type", &filter.kinds);
        query.among("priority", &filter.priorities);
        query.among("source", &filter.source);
        for (column, account) in [
            ("assigned_to", &filter.assigned_to),
            ("author", &filter.author),
            ("completed_by", &filter.completed_by),
        ] {
            if let Some(account) = account {
                query.and(format!("{column} = {}", self.id_to_match(account)?));
            }
        }
        self.by_tags(&mut query, filter, only_open)?;
        through_finished(&mut query, filter);
        if filter.to_decide {
            query.and(format!(
                "((status = 'review' AND coalesce(reviewer, author) = {me}) \
                 OR (status != 'review' AND author = {me}) \
                 OR (question IS NOT NULL AND {me} IN (assigned_to, top_author)))"
            ));
        }
        if filter.without_question {
            query.and("question IS NULL");
        }
        if filter.mine {
            query.and(format!(
                "(assigned_to = {me} OR claimed_by = {me} OR (stage = 'private' AND author = {me}))"
            ));
        }
        if filter.ready {
            query.and(format!(
                "pool IS NOT NULL AND open_prerequisites = 0 AND coalesce(late_until, {now}) <= {now} \
                 AND coalesce(scheduled_for, {now}) <= {now} AND coalesce(retry_at, {now}) <= {now} \
                 AND coalesce(assigned_to, {me}) = {me}"
            ));
            query.and("mutex NOT IN (SELECT name FROM mutexes)");
            // A command is ready for its own author's workers, and never for an agent.
            let runner = match context.via {
                Via::Mcp | Via::Api => 0,
                _ => me,
            };
            query.and(format!("(runs_on IS NULL OR author = {runner})"));
            let lanes = self.lanes(context.now)?.into_iter();
            let shut = lanes.filter(|lane| lane.room(context.now) == 0);
            let shut = Vec::from_iter(shut.map(|lane| lane.name));
            let shut = query.bind(set_of(&stored_lanes(&shut)));
            query.and(format!("NOT (lane {})", self.in_set(shut)));
        }
        let sought = Arc::new(sought(filter)?);
        if sought.is_empty() {
            return Ok(query);
        }
        if self
            .backend
            .define_has_term(search::has_term(sought.clone()))?
        {
            query.terms.extend(search::conditions(&sought));
        } else {
            let ids = self.sift(&sought, &query.searches(self), &query.values[..])?;
            let found = query.bind(set_of(&ids));
            query.and(format!("id {}", self.in_set(found)));
        }
        Ok(query)
    }

    /// The rarest of the wanted tags leads the search, if it has fewer tasks than the index would.
    fn by_tags<'a>(
        &self,
        query: &mut Query<'a>,
        filter: &'a Filter,
        only_open: bool,
    ) -> Result<()> {
        const TAGGED: &str =
            "SELECT count(*) FROM (SELECT 1 FROM task_tags WHERE tag = $1 LIMIT $2) AS tagged";
        /// The assumed size of an index whose rows nothing counts.
        const FEW: i64 = 2000;
        for (tags, not) in [(&filter.tags, ""), (&filter.without_tags, "NOT")] {
            for tag in tags {
                let tag = query.bind(tag);
                query.and(format!(
                    "{not} EXISTS (SELECT 1 FROM task_tags WHERE tag = ${tag} AND task = id)"
                ));
            }
        }
        if filter.tags.is_empty() {
            return Ok(());
        }
        let is_narrow =
            !query.parts.is_empty() || query.index.is_some_and(|index| index != "tasks_open");
        let mut fewest = match (is_narrow, only_open) {
            (true, _) => FEW,
            (false, true) => {
                let counts = self.counts()?.into_iter();
                counts
                    .filter_map(|((_, status), count)| status.is_open().then_some(count))
                    .sum()
            }
            (false, false) => i64::MAX,
        };
        let mut rarest = None;
        for tag in &filter.tags {
            let count = self.value(TAGGED, params![tag, fewest])?;
            if count < fewest {
                (rarest, fewest) = (Some(tag), count);
            }
        }
        if let Some(tag) = rarest {
            (query.index, query.parts) = (None, Vec::new());
            let tag = query.bind(tag);
            query.and(format!(
                "id IN (SELECT task FROM task_tags WHERE tag = ${tag})"
            ));
        }
        Ok(())
    }

    /// Unless a narrower index serves, the tasks of one account are found through that account's.
    /// So a member's list costs what they see, however much others have.
    fn through_accounts(
        &self,
        query: &mut Query,
        filter: &Filter,
        context: &Context,
        only_open: bool,
    ) -> Result<()> {
        if query.index.is_some_and(|index| index != "tasks_open") {
            return Ok(());
        }
        let me = self.id_to_match(&context.caller)?;
        let sees_only_own = context.sees_only_own();
        for (index, column, account) in [
            ("tasks_assigned", "assigned_to", &filter.assigned_to),
            ("tasks_author", "author", &filter.author),
        ] {
            if let Some(account) = account
                && (!sees_only_own || *account == context.caller)
            {
                let id = self.id_to_match(account)?;
                query.through_account(index, &format!("{column} = {id}"), only_open);
                return Ok(());
            }
        }
        if sees_only_own || filter.mine {
            let mut not_yet = format!("author != {me}");
            query.through_account("tasks_author", &format!("author = {me}"), only_open);
            for (index, column) in INVOLVED {
                // The last term is that of the partial indexes.
                let term = format!("{column} = {me} AND {not_yet} AND {column} != author");
                if index == "tasks_held" {
                    query.parts.push((index, term));
                } else {
                    query.through_account(index, &term, only_open);
                }
                not_yet += &format!(" AND coalesce({column}, 0) != {me}");
            }
        }
        Ok(())
    }
}

/// Finds a page of finished tasks without reading the open ones, of which there may be far more.
fn through_finished(query: &mut Query, filter: &Filter) {
    let has_a_way = query.index.is_some() || !query.parts.is_empty() || !filter.tags.is_empty();
    if query.only_finished && !has_a_way && filter.limit.is_some() {
        let term = format!("author IN (SELECT id FROM accounts) AND {NOT_OPEN}");
        query.through("tasks_author", &term);
    }
}

/// The terms on status and stage, and the index that they allow. Returns whether they leave only
/// open tasks.
fn by_status_and_stage(query: &mut Query, filter: &Filter, me: i64, now: i64) -> bool {
    let with_trash = filter.stages.contains(&Stage::Trashed);
    let chosen = |status: &Status| filter.takes(*status);
    let statuses: Vec<Status> = Status::ALL.iter().copied().filter(chosen).collect();
    let only = |test: fn(Status) -> bool| !with_trash && statuses.iter().copied().all(test);
    if only(Status::is_held) {
        query.through("tasks_held", "claimed_by IS NOT NULL");
    }
    if only(|status| matches!(status, Status::Pending | Status::Review | Status::Failed)) {
        query.through("tasks_stopped", STOPPED);
    }
    if filter.overdue {
        query.through("tasks_due", &format!("open = 1 AND due_at < {now}"));
    }
    if !filter.stages.is_empty() && !with_trash && !filter.stages.contains(&Stage::Active) {
        query.through("tasks_unpublished", UNPUBLISHED);
    }
    let only_open = only(Status::is_open);
    if only_open {
        query.through("tasks_open", "open = 1");
    }
    query.only_finished = !statuses.iter().any(|status| status.is_open());
    query.among("status", statuses);
    match filter.stages.as_slice() {
        [] if filter.all => query.and("trashed = 0"),
        [] => query.and(format!(
            "trashed = 0 AND (stage = 'active' OR (stage = 'private' AND author = {me}))"
        )),
        stages => query.among(
            "CASE WHEN trashed = 1 THEN 'trashed' ELSE stage END",
            stages.to_vec(),
        ),
    }
    only_open
}
