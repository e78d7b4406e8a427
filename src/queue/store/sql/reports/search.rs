//! Searching for text. SQL only chooses the texts, and the model's `SearchTerm` judges them: inside SQLite
//! as a function, and for PostgreSQL here, as they stream past.

use std::sync::Arc;

use crate::error::Result;
use crate::model::{Filter, SearchPlace, SearchTerm, TaskId};
use crate::queue::store::Store;
use crate::queue::store::backend::HasTerm;
use crate::queue::store::columns::Params;

type Test = fn(&SearchTerm, &str) -> bool;

/// A term that must be in one of these texts, each an expression on a row of `tasks`.
pub struct Sought {
    term: SearchTerm,
    texts: Vec<(String, Test)>,
}

pub fn sought(filter: &Filter) -> Result<Vec<Sought>> {
    let stored = |column| format!("(SELECT {column} FROM task_texts WHERE task = tasks.id)");
    // A character that nobody seeks keeps a phrase from spanning two notes.
    let notes = |entries| {
        format!(
            "(SELECT string_agg(note, '\u{1f}') FROM log WHERE log.task = tasks.id AND {entries})"
        )
    };
    let result_if = |error| format!("CASE WHEN last_error {error} THEN {} END", stored("result"));
    let mut texts: Vec<(String, Test)> = vec![
        ("title".to_owned(), SearchTerm::is_in),
        (stored("description"), SearchTerm::is_in),
    ];
    for place in &filter.places {
        match place {
            SearchPlace::Notes => texts.push((
                notes("event != 'failed' AND actor IS NOT NULL"),
                SearchTerm::is_in,
            )),
            // The result of a task that has a `last_error` is only that error.
            SearchPlace::Results => texts.push((result_if("IS NULL"), SearchTerm::is_in_json)),
            SearchPlace::Errors => {
                texts.push(("last_error".to_owned(), SearchTerm::is_in));
                texts.push((notes("event = 'failed'"), SearchTerm::is_in));
            }
            SearchPlace::Payload => texts.push((stored("payload"), SearchTerm::is_in_json)),
        }
    }
    let terms = filter.terms()?.into_iter();
    let mut sought: Vec<_> = terms
        .map(|term| Sought {
            term,
            texts: texts.clone(),
        })
        .collect();
    if let Some(text) = &filter.error {
        // `last_error` is only the start of the reason.
        sought.push(Sought {
            term: SearchTerm::phrase(text),
            texts: vec![(result_if("IS NOT NULL"), SearchTerm::is_in_failure)],
        });
    }
    Ok(sought)
}

/// Conditions on a row of `tasks`, all of which must hold. They call the function that `has_term` makes.
pub fn conditions(sought: &[Sought]) -> impl Iterator<Item = String> {
    sought
        .iter()
        .enumerate()
        .map(|(term, Sought { texts, .. })| {
            let texts = texts.iter().enumerate();
            let calls =
                texts.map(|(place, (text, _))| format!("has_term({term}, {place}, {text})"));
            format!("({})", Vec::from_iter(calls).join(" OR "))
        })
}

pub fn has_term(sought: Arc<Vec<Sought>>) -> HasTerm {
    Box::new(move |term, place, text| {
        sought.get(term).is_some_and(|Sought { term, texts }| {
            texts.get(place).is_some_and(|(_, test)| test(term, text))
        })
    })
}

impl Store {
    /// The tasks that have all that is `sought`, among those of `searches`.
    pub fn sift(
        &self,
        sought: &[Sought],
        searches: &[String],
        values: impl Params,
    ) -> Result<Vec<TaskId>> {
        let mut columns = vec!["id"];
        for (text, _) in sought.iter().flat_map(|sought| &sought.texts) {
            if !columns.contains(&text.as_str()) {
                columns.push(text);
            }
        }
        let part = |search| format!("SELECT {} FROM tasks {search}", columns.join(", "));
        let (sql, mut ids) = (
            Vec::from_iter(searches.iter().map(part)).join(" UNION ALL "),
            Vec::new(),
        );
        self.each(&sql, values, |row| {
            let text_of = |text: &str| {
                row.0
                    .get(columns.iter().position(|column| *column == text)?)?
                    .text()
            };
            let has = |Sought { term, texts }: &Sought| {
                texts
                    .iter()
                    .any(|(text, test)| text_of(text).is_some_and(|text| test(term, text)))
            };
            if sought.iter().all(has) {
                ids.push(row.get(0)?);
            }
            Ok(())
        })?;
        Ok(ids)
    }
}
