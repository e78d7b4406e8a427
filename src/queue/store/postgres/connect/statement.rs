//! A statement, and the cache of those that a session has prepared.
//!
//! Planning is most of what a turn costs the server. But a pooler may hand the next transaction to
//! another session, so the cache is used only where the session is known to be this client's own.

use std::collections::HashMap;

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, Row};

use crate::queue::store::columns::Value;
use crate::queue::store::postgres::values::Parameter;

/// Each prepared statement takes memory on the server, so a full cache is emptied.
const MOST_PREPARED: usize = 64;

pub struct Statement {
    sql: String,
    /// `None` for a script, which may have several statements and gives no rows.
    parameters: Option<Vec<Parameter>>,
}

type Shape = (String, Vec<Type>);
pub(super) type Prepared = (Shape, tokio_postgres::Statement);

#[derive(Default)]
pub struct StatementCache(HashMap<Shape, tokio_postgres::Statement>);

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
    ) -> Result<(Vec<Row>, Option<Prepared>), Error> {
        let Some(parameters) = &self.parameters else {
            client.batch_execute(&self.sql).await?;
            return Ok((Vec::new(), None));
        };
        let typed = Vec::from_iter(parameters.iter().map(Parameter::typed));
        // The same words can name another cursor, with other columns.
        let is_about_a_cursor = ["DECLARE", "FETCH"]
            .iter()
            .any(|verb| self.sql.starts_with(verb));
        let Some(cache) = cache.filter(|_| !is_about_a_cursor) else {
            return Ok((client.query_typed(&self.sql, &typed).await?, None));
        };
        let types = Vec::from_iter(typed.iter().map(|(_, kind)| kind.clone()));
        let shape = (self.sql.clone(), types);
        if let Some(prepared) = cache.0.get(&shape) {
            let values = parameters.iter().zip(prepared.params());
            let values = Vec::from_iter(values.map(|(parameter, kind)| parameter.of_type(kind)));
            return Ok((client.query(prepared, &values).await?, None));
        }
        let (rows, prepared) = futures_util::future::join(
            client.query_typed(&self.sql, &typed),
            client.prepare_typed(&self.sql, &shape.1),
        )
        .await;
        Ok((rows?, Some((shape, prepared?))))
    }
}

impl StatementCache {
    pub(super) fn keep(&mut self, (shape, prepared): Prepared) {
        if self.0.len() == MOST_PREPARED {
            self.0.clear();
        }
        self.0.insert(shape, prepared);
    }
}
