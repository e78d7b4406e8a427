//! A filter as SQL. The terms for visible, ready and overdue repeat rules of the model, and are tested against them.

use rusqlite::functions::FunctionFlags;
use rusqlite::{ToSql, params_from_iter};

use super::Store;
use crate::error::Result;
use crate::keyword::Keyword;
use crate::model::{Context, Filter, Lane, Sort, Stage, Status, StatusChoice, Task, Visibility};

/// Users' text is always bound. Only numbers and keywords are ever written into the SQL.
#[derive(Default)]
struct Query<'a> {
    index: Option<&'static str>,
    terms: Vec<String>,
    values: Vec<Box<dyn ToSql + 'a>>,
}

impl<'a> Query<'a> {
    fn and(&mut self, term: impl Into<String>) {
        self.terms.push(term.into());
    }

    /// The first index that is offered is used, so the narrowest are offered first.
    fn through(&mut self, index: &'static str, term: &str) {
        self.index.get_or_insert(index);
        self.and(term);
    }

    fn among<T: ToSql + 'a>(&mut self, expression: &str, values: impl IntoIterator<Item = T>) {
        let bound = self.values.len();
        self.values.extend(values.into_iter().map(|value| Box::new(value) as _));
        if self.values.len() > bound {
            self.and(format!("{expression} IN ({})", vec!["?"; self.values.len() - bound].join(", ")));
        }
    }

    fn clauses(&self) -> String {
        let index = self.index.map(|index| format!("INDEXED BY {index}")).unwrap_or_default();
        format!("{index} WHERE {}", self.terms.join(" AND "))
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
            Sort::Title => "title COLLATE NOCASE, id",
        };
        let (limit, offset) = (filter.limit.map_or(-1, i64::from), filter.offset);
        let clauses = format!("{} ORDER BY {order} LIMIT {limit} OFFSET {offset}", query.clauses());
        self.each_task(&clauses, params_from_iter(&query.values), visit)
    }

    /// Ignores the filter's limit and offset.
    pub fn count_matches(&self, filter: &Filter, context: &Context) -> Result<i64> {
        let query = self.query(filter, context)?;
        self.value(&format!("SELECT count(*) FROM tasks {}", query.clauses()), params_from_iter(&query.values))
    }

    /// `None` for staff, who see everything.
    pub(super) fn visible_term(&self, context: &Context) -> Result<Option<String>> {
        let me = self.caller_id(context)?;
        Ok((!context.is_staff()).then(|| match context.visibility {
            Visibility::All => format!("(author = {me} OR stage = 'active')"),
            Visibility::Own => {
                format!("(author = {me} OR (stage = 'active' AND {me} IN (assigned_to, claimed_by, completed_by)))")
            }
        }))
    }

    /// No row has the id 0, so a caller who has never written matches nothing.
    fn caller_id(&self, context: &Context) -> Result<i64> {
        Ok(self.find_account_id(&context.caller)?.unwrap_or(0))
    }

    fn query<'a>(&self, filter: &'a Filter, context: &Context) -> Result<Query<'a>> {
        let (me, now) = (self.caller_id(context)?, context.now.millis());
        let mut query = Query::default();
        by_standing(&mut query, filter, me, now);
        query.terms.extend(self.visible_term(context)?);
        query.among("lane", &filter.lanes);
        query.among("type", &filter.kinds);
        query.among("priority", &filter.priorities);
        query.among("source", &filter.source);
        for (column, account) in [("assigned_to", &filter.assigned_to), ("author", &filter.author)] {
            if let Some(account) = account {
                query.and(format!("{column} = {}", self.find_account_id(account)?.unwrap_or(0)));
            }
        }
        if filter.mine {
            query.and(format!("(assigned_to = {me} OR claimed_by = {me} OR (stage = 'private' AND author = {me}))"));
        }
        if filter.ready {
            query.and(format!(
                "status = 'new' AND stage = 'active' AND trashed = 0 AND open_prerequisites = 0 \
                 AND coalesce(scheduled_for, {now}) <= {now} AND coalesce(retry_at, {now}) <= {now} \
                 AND coalesce(assigned_to, {me}) = {me}"
            ));
            let shut = self.lanes()?.0.into_values().filter(Lane::is_shut);
            query.among("lane NOT", shut.map(|lane| lane.name));
        }
        if let Some(text) = &filter.text {
            self.define_search(text)?;
            query.and("(is_sought(title) OR is_sought((SELECT description FROM task_texts WHERE task = id)))");
        }
        Ok(query)
    }

    /// SQLite's own LIKE folds the case of ASCII only, and gives `%` and `_` a meaning.
    fn define_search(&self, text: &str) -> Result<()> {
        let sought = text.to_lowercase();
        Ok(self.connection.create_scalar_function("is_sought", 1, FunctionFlags::SQLITE_UTF8, move |call| {
            Ok(call.get_raw(0).as_str().is_ok_and(|text| text.to_lowercase().contains(&sought)))
        })?)
    }
}

/// The terms on status and stage, and the index that they allow.
fn by_standing(query: &mut Query, filter: &Filter, me: i64, now: i64) {
    let with_trash = filter.stages.contains(&Stage::Trashed);
    let chosen = |status: &Status| match filter.statuses.as_slice() {
        [] => filter.all || with_trash || status.is_open(),
        choices => {
            choices.contains(&StatusChoice::Exactly(*status))
                || (status.is_open() && choices.contains(&StatusChoice::Open))
        }
    };
    let statuses: Vec<Status> = Status::ALL.iter().copied().filter(chosen).collect();
    let only = |test: fn(Status) -> bool| !with_trash && statuses.iter().copied().all(test);
    if only(Status::is_held) {
        query.through("tasks_held", "claimed_by IS NOT NULL");
    }
    if only(|status| matches!(status, Status::Pending | Status::Review | Status::Failed)) {
        query.through("tasks_stopped", "(status = 'pending' OR status = 'review' OR status = 'failed')");
    }
    if filter.overdue {
        query.through("tasks_due", &format!("open = 1 AND due_at < {now}"));
    }
    if only(Status::is_open) {
        query.through(if filter.assigned_to.is_some() { "tasks_assigned" } else { "tasks_open" }, "open = 1");
    }
    query.among("status", statuses);
    match filter.stages.as_slice() {
        [] if filter.all => query.and("trashed = 0"),
        [] => query.and(format!("trashed = 0 AND (stage = 'active' OR (stage = 'private' AND author = {me}))")),
        stages => query.among("iif(trashed, 'trashed', stage)", stages.to_vec()),
    }
}
