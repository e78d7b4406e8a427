use std::collections::BTreeSet;
use std::time::Duration;

use super::Postgres;
use super::connect::Statement;
use super::schema::MIGRATIONS;
use super::statements::read_rows;
use crate::error::Code;
use crate::queue::store::backend::{Begin, Lock, Transactions};
use crate::queue::store::{Credential, Location, Store};
use crate::testing::postgres;

fn open(location: &Location) -> Postgres {
    let Location::Postgres(address) = location else {
        panic!("{location} is a file")
    };
    Postgres::open(address, true, Duration::from_secs(60))
        .unwrap()
        .0
}

fn new_location() -> Location {
    Location::parse(postgres::shared().new_address().as_ref()).unwrap()
}

fn columns(server: &Postgres) -> BTreeSet<String> {
    let sql = format!(
        "SELECT table_name || '.' || column_name FROM information_schema.columns WHERE table_schema = '{}'",
        server.address.schema
    );
    let rows = server.aside(|| Statement::new(&sql, &[])).unwrap();
    BTreeSet::from_iter(read_rows(&rows, |row| row.get(0)).unwrap())
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn the_two_stores_have_the_same_columns_but_for_their_own_bookkeeping() {
    let sql = "SELECT tables.name || '.' || columns.name FROM sqlite_schema AS tables, \
               pragma_table_info(tables.name) AS columns WHERE tables.type = 'table' AND tables.name NOT LIKE 'sqlite%'";
    let mut in_file = BTreeSet::<String>::new();
    let file = Store::scratch().unwrap();
    file.each(sql, [], |row| {
        row.get(0).map(|name| _ = in_file.insert(name))
    })
    .unwrap();
    let mut on_server = columns(&open(&new_location()));
    let is_bookkeeping = |name: &str| name.starts_with("receipts.") || name.ends_with(".shard");
    on_server.retain(|name| !is_bookkeeping(name));
    assert_eq!(
        Vec::from_iter(on_server.symmetric_difference(&in_file)),
        ["settings.format", "versions.number"]
    );
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_migration_is_all_or_nothing_runs_once_and_stops_older_binaries() {
    let location = new_location();
    let old = open(&location);
    let before = columns(&old);
    let broken = [MIGRATIONS, &["DROP TABLE lanes; SELECT no_such_column;"]].concat();
    assert!(open(&location).upgrade(&broken).is_err());
    assert_eq!(columns(&old), before);

    // Run twice, this step would fail.
    let steps = [MIGRATIONS, &["CREATE TABLE later (id bigint);"]].concat();
    std::thread::scope(|threads| {
        for _ in 0..8 {
            threads.spawn(|| open(&location).upgrade(&steps).unwrap());
        }
    });
    assert!(columns(&old).contains("later.id"));
    let reading = Begin {
        lock: Lock::None,
        keep: false,
        credential: Credential::Login {
            uid: 0,
            account: &old.login,
        },
        turn: None,
    };
    let outcome = old.transact(reading, &|_| unreachable!(), &mut |_| unreachable!());
    assert_eq!(outcome.err().unwrap().error.code, Code::TooNew);
}
