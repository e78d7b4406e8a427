use std::time::Duration;

use rusqlite::StatementStatus;

use super::Sqlite;
use super::file::format;
use super::statements::candidates_query;
use crate::error::Code;
use crate::model::{Name, Pool, Wanted};
use crate::queue::store::ready::Group;
use crate::queue::store::{Lock, Reach, Search, Store};
use crate::time::Timestamp;

fn claim_query(kind: Option<&str>, lane: Option<&str>) -> String {
    let group = Group {
        pool: String::new(),
        kind: kind.map(Into::into),
        lane: lane.map(Into::into),
    };
    candidates_query(&group)
}

#[test]
fn a_claim_seeks_in_a_ready_index_and_neither_scans_nor_sorts() {
    let store = Sqlite::scratch().unwrap();
    for (sql, expected) in [
        (claim_query(None, None), "tasks_ready (pool=?)"),
        (
            claim_query(None, Some("a")),
            "tasks_ready_lane (pool=? AND lane=?)",
        ),
        (
            claim_query(Some("t"), Some("a")),
            "tasks_ready_type (pool=? AND type=? AND lane=?)",
        ),
    ] {
        let mut statement = store
            .connection
            .prepare(&format!("EXPLAIN QUERY PLAN {sql}"))
            .unwrap();
        let steps = statement.raw_query().mapped(|row| row.get::<_, String>(3));
        let plan = Vec::from_iter(steps.map(Result::unwrap)).join("; ");
        assert_eq!(
            plan.replace("COVERING ", ""),
            format!("SEARCH tasks USING INDEX {expected}")
        );
    }
}

#[test]
fn the_claim_query_is_compiled_once_however_often_it_runs() {
    let store = Store::scratch().unwrap();
    let wanted = Wanted {
        lanes: ["a", "b"].map(Name::trusted).into(),
        ..Wanted::default()
    };
    let pools = [Pool {
        assignee: None,
        command: None,
    }];
    let search = Search {
        claimer: &crate::model::Account::trusted("ada"),
        pools: pools.into(),
        wanted: &wanted,
        most: 1,
    };
    store
        .offer(&search, Reach::Least, Timestamp::now())
        .unwrap();
    let connection = &store.sqlite().connection;
    let statement = connection
        .prepare_cached(&claim_query(None, Some("a")))
        .unwrap();
    let counts = [StatementStatus::Run, StatementStatus::RePrepare]
        .map(|counter| statement.get_status(counter));
    assert_eq!(counts, [2, 0]);
}

#[test]
fn the_bundled_sqlite_has_the_fix_for_concurrent_checkpoints() {
    assert!(rusqlite::version_number() >= 3_051_003);
}

#[test]
fn a_new_file_has_the_settings_that_sqlite_would_ignore_if_they_came_too_late() {
    let folder = tempfile::tempdir().unwrap();
    let (store, _) = Sqlite::open(&folder.path().join("queue.db"), true, Duration::ZERO).unwrap();
    let setting = |name| store.value::<i64>(&format!("PRAGMA {name}"), []).unwrap();
    assert_eq!(["page_size", "auto_vacuum"].map(setting), [1024, 2]);
}

#[test]
fn connections_that_race_a_migration_all_succeed_and_it_runs_once() {
    let folder = tempfile::tempdir().unwrap();
    let (path, patience) = (folder.path().join("queue.db"), Duration::from_secs(60));
    let (old, _) = Sqlite::open(&path, true, patience).unwrap();
    // Run twice, this step would fail.
    let steps = [format::MIGRATIONS, &["CREATE TABLE later (id INTEGER)"]].concat();
    let start = std::sync::Barrier::new(16);
    std::thread::scope(|threads| {
        for _ in 0..16 {
            threads.spawn(|| {
                start.wait();
                let (store, created) =
                    Sqlite::open_at_format(&path, false, patience, &steps).unwrap();
                assert_eq!(
                    (format::version(&store, steps.len()), created),
                    (Ok(steps.len()), false)
                );
            });
        }
    });
    assert_eq!(
        old.locked(Lock::Queue, true, || Ok(())).unwrap_err().code,
        Code::TooNew
    );
}

#[test]
fn a_migration_that_fails_leaves_the_file_in_its_old_format() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("queue.db");
    Sqlite::open(&path, true, Duration::ZERO).unwrap();
    let steps = [
        format::MIGRATIONS,
        &["DROP TABLE lanes; SELECT no_such_column"],
    ]
    .concat();
    assert!(Sqlite::open_at_format(&path, false, Duration::ZERO, &steps).is_err());
    let (store, _) = Sqlite::open(&path, false, Duration::ZERO).unwrap();
    assert_eq!(store.value("SELECT count(*) FROM lanes", []), Ok(0));
}
