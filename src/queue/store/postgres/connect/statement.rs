//! A statement, and the cache of those that a session has prepared.
//!
//! Planning is most of what a turn costs the server. But a pooler may hand the next transaction to
//! another session, so the cache is used only where the session is known to be this client's own.

use std::cell::RefCell;
use std::collections::HashMap;

use futures_util::future::join;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, Row};

use crate::queue::store::columns::Value;
use crate::queue::store::postgres::values::Parameter;

/// Each prepared statement takes memory on the server, so a full cache is emptied.
const MOST_PREPARED: usize = 64;

pub struct Statement {
    sql: String,
    /// A script has no parameters. It may have several statements, and gives no rows.
    parameters: Option<Vec<Parameter>>,
}

/// The prepared statements, by their text and the types of their parameters.
#[derive(Default)]
pub struct StatementCache(RefCell<HashMap<(String, Vec<Type>), tokio_postgres::Statement>>);

impl Statement {
    pub fn new(sql: &str, values: &[Value]) -> Self {
        Self::with(sql.to_owned(), values.iter().map(Parameter::from).collect())
    }

    pub fn with(sql: String, parameters: Vec<Parameter>) -> Self {
        Self {
            sql,
            parameters: Some(parameters),
        }
    }

    pub fn script(sql: impl Into<String>) -> Self {
        Self {
            sql: sql.into(),
            parameters: None,
        }
    }

    pub fn bytes(&self) -> usize {
        self.sql.len()
            + self
                .parameters
                .iter()
                .flatten()
                .map(Parameter::bytes)
                .sum::<usize>()
    }

    /// The first poll sends the whole statement. One that `cache` lacks is also prepared, for the
    /// next time.
    pub(super) async fn run(
        &self,
        client: &Client,
        cache: Option<&StatementCache>,
    ) -> Result<Vec<Row>, Error> {
        let Some(parameters) = &self.parameters else {
            client.batch_execute(&self.sql).await?;
            return Ok(Vec::new());
        };
        let typed = Vec::from_iter(parameters.iter().map(Parameter::typed));
        let unprepared = client.query_typed(&self.sql, &typed);
        // The same words can name another cursor, with other columns.
        let is_about_a_cursor = self.sql.starts_with("DECLARE") || self.sql.starts_with("FETCH");
        let Some(StatementCache(cache)) = cache.filter(|_| !is_about_a_cursor) else {
            return unprepared.await;
        };
        let types = Vec::from_iter(typed.iter().map(|(_, kind)| kind.clone()));
        let shape = (self.sql.clone(), types);
        let known = cache.borrow().get(&shape).cloned();
        if let Some(prepared) = known {
            let values = parameters.iter().zip(prepared.params());
            let values = Vec::from_iter(values.map(|(parameter, kind)| parameter.of_type(kind)));
            return client.query(&prepared, &values).await;
        }
        let (rows, prepared) = join(unprepared, client.prepare_typed(&self.sql, &shape.1)).await;
        let (rows, mut cache) = (rows?, cache.borrow_mut());
        if cache.len() == MOST_PREPARED {
            cache.clear();
        }
        cache.insert(shape, prepared?);
        Ok(rows)
    }
}
