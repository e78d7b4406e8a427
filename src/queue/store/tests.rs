use std::time::Duration;

use rusqlite::StatementStatus;

use super::*;
use crate::error::Code;

fn plan(store: &Store, sql: &str) -> String {
    let mut statement = store.connection.prepare(&format!("EXPLAIN QUERY PLAN {sql}")).unwrap();
    let steps = statement.raw_query().mapped(|row| row.get::<_, String>(3));
    steps.map(Result::unwrap).collect::<Vec<_>>().join("; ")
}

#[test]
fn a_claim_seeks_in_the_ready_index_and_neither_scans_nor_sorts() {
    let plan = plan(&Store::scratch().unwrap(), ready::GROUP_HEAD);
    assert_eq!(plan, "SEARCH tasks USING COVERING INDEX tasks_ready (assigned_to=? AND (lane,type)>(?,?))");
}

#[test]
fn the_claim_query_is_compiled_once_however_often_it_runs() {
    let store = Store::scratch().unwrap();
    let lanes = ["a", "b"].map(crate::model::Name::trusted);
    store.group_heads(&store.owner(), &lanes, &[]).unwrap();
    let statement = store.connection.prepare_cached(ready::GROUP_HEAD).unwrap();
    let counts = [StatementStatus::Run, StatementStatus::RePrepare].map(|counter| statement.get_status(counter));
    assert_eq!(counts, [2, 0]);
}

#[test]
fn the_row_code_names_the_columns_of_the_table() {
    let columns: Vec<String> =
        Store::scratch().unwrap().column("SELECT name FROM pragma_table_info('tasks')", []).unwrap();
    assert_eq!((columns.join(", ").as_str(), columns.len()), (task_row::COLUMNS, task_row::COLUMN_COUNT));
}

#[test]
fn the_bundled_sqlite_has_the_fix_for_concurrent_checkpoints() {
    assert!(rusqlite::version_number() >= 3_051_003);
}

#[test]
fn a_new_file_has_the_settings_that_sqlite_would_ignore_if_they_came_too_late() {
    let folder = tempfile::tempdir().unwrap();
    let (store, _) = Store::open(&folder.path().join("queue.db"), true, Duration::ZERO).unwrap();
    let setting = |name| store.value::<i64>(&format!("PRAGMA {name}"), []).unwrap();
    assert_eq!(["page_size", "auto_vacuum"].map(setting), [1024, 2]);
}

#[test]
fn connections_that_race_a_migration_all_succeed_and_it_runs_once() {
    let folder = tempfile::tempdir().unwrap();
    let (path, patience) = (folder.path().join("queue.db"), Duration::from_secs(60));
    let (old, _) = Store::open(&path, true, patience).unwrap();
    // Run twice, this step would fail.
    let steps = [format::MIGRATIONS, &["CREATE TABLE later (id INTEGER)"]].concat();
    let start = std::sync::Barrier::new(16);
    std::thread::scope(|threads| {
        for _ in 0..16 {
            threads.spawn(|| {
                start.wait();
                let (store, created) = Store::open_at_format(&path, false, patience, &steps).unwrap();
                assert_eq!((format::version(&store, steps.len()), created), (Ok(steps.len()), false));
            });
        }
    });
    assert_eq!(old.write(true, || Ok(())).unwrap_err().code, Code::TooNew);
}

#[test]
fn a_migration_that_fails_leaves_the_file_in_its_old_format() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("queue.db");
    Store::open(&path, true, Duration::ZERO).unwrap();
    let steps = [format::MIGRATIONS, &["DROP TABLE lanes; SELECT no_such_column"]].concat();
    assert!(Store::open_at_format(&path, false, Duration::ZERO, &steps).is_err());
    assert!(Store::open(&path, false, Duration::ZERO).unwrap().0.lanes().is_ok());
}

#[cfg(target_os = "linux")]
#[test]
fn only_fuse_mounts_that_reach_another_machine_are_refused() {
    let mounts =
        "/dev/sda1 / ext4 rw 0 0\nhost: /mnt/far\\040away fuse.sshfs rw 0 0\nx /mnt/far\\040away/near fuse.ntfs rw 0 0";
    let kind = |path: &str| file::network_fuse(mounts, Path::new(path));
    assert_eq!([kind("/mnt/far away/q"), kind("/mnt/far away/near/q"), kind("/mnt/far")], [Some("sshfs"), None, None]);
}
