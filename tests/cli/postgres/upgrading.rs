//! A schema of a released format.

use super::at;
use crate::support::postgres::{self, login};
use crate::support::{assert_says, wait_until};

#[test]
#[ignore = "needs PostgreSQL's server"]
fn format_2_is_upgraded_by_its_owner_and_stays_its_groups() {
    let (server, owner) = (postgres::shared(), login());
    let address = server.new_address();
    let schema = address.rsplit('=').next().unwrap();
    let tables = include_str!("../../../src/queue/store/postgres/format_2.sql");
    let template = r#"{"task":{"title":"t","lane":"timed","payload":"\u0000"},"due_in":null}"#;
    let plan = r#"[{"row":{"task":{"title":"t","lane":"planned"}},"waits_for":[],"parent":null}]"#;
    server.sql(&format!(
        r#"CREATE ROLE newcomer LOGIN; CREATE SCHEMA {schema} AUTHORIZATION "{owner}";
        SET ROLE "{owner}"; SET search_path = {schema};
        GRANT USAGE ON SCHEMA {schema} TO newcomer;
        ALTER DEFAULT PRIVILEGES IN SCHEMA {schema} GRANT ALL ON TABLES TO newcomer;
        ALTER DEFAULT PRIVILEGES IN SCHEMA {schema} GRANT ALL ON SEQUENCES TO newcomer;
        {tables}
        INSERT INTO accounts (name, role, created_at) VALUES ('{owner}', 'staff', 0);
        INSERT INTO outcomes (lane, outcome, attempts) VALUES ('purged', 'completed', 1);
        INSERT INTO notices (account, at, kind, note, read) VALUES (1, 0, 'schedule_paused', 's: broken', 0);
        INSERT INTO schedules (name, creator, overlap, recurrence, template, plan)
          VALUES ('s', 1, 0, '{{"timing":{{"every":"1h"}},"zone":"UTC"}}', '{template}', '{plan}')"#
    ));
    let as_role = |role: &str| at(&address.replace(&format!("//{owner}@"), &format!("//{role}@")));
    let newcomer = as_role("newcomer");
    assert_says(
        &newcomer.refused("list", "forbidden"),
        &["older format", &owner],
    );

    // A reader of the last release is under way. The migration waits for it, and holds nothing that it needs.
    let reader = server.hold(&format!("SELECT FROM {schema}.settings"));
    let migration = as_role("admin").spawn("list");
    let waiters = format!(
        "SELECT count(*) FROM pg_locks WHERE relation = '{schema}.settings'::regclass AND NOT granted"
    );
    wait_until("the migration waits", || server.sql(&waiters) == "1");
    server.sql(&format!(
        "SET lock_timeout = '1s'; SELECT FROM {schema}.tasks, {schema}.task_texts, {schema}.workers"
    ));
    reader.commit();
    migration.finish().success();

    newcomer.ok("add a --lane added");
    let queue = at(&address);
    queue.ok("status --check --lane purged,timed,planned,added");
    queue.refused("status --check --lane other", "not_found");
    assert_eq!(queue.json("inbox")[0]["schedule"], "s");
    queue.ok("check");
}
