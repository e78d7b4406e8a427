use super::{at, new_queue};
use crate::support::Queue;
use crate::support::postgres;

/// Some of everything, with the texts that PostgreSQL's own types would change.
fn busy(queue: &Queue) {
    queue
        .sh(r#"set -e
        claimq account add ann; claimq lane limit web 2; claimq lane rate web 5/1m
        claimq add first --lane web --tag a --mutex m --key k --payload '{"z":1.10,"a":1e400}'
        claimq add second --blocked-by 1 --assign ann --description 'é\'
        claimq add child --parent 2
        claimq submit --max-retries 1 -- sh -c 'printf "a\0b\1c\377" >&2; exit 3'
        claimq schedule add nightly --every 1h report
        claimq work --commands --drain --backoff 1ms -q || true
        claimq work --lane web --drain -- echo done"#)
        .success();
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn an_export_moves_a_queue_either_way_and_a_backup_is_a_queue_file() {
    let file = Queue::in_file();
    busy(&file);
    let export = file.ok("export") + "\n";
    let server = at(&postgres::shared().new_address());
    server
        .feed("import --restore - --dry-run", export.clone())
        .success();
    server.refused("list", "not_found");
    server.feed("import --restore -", export.clone()).success();
    assert_eq!(server.contents(), file.contents());
    server.ok("check");
    server
        .feed("--json import --restore -", export)
        .refused("conflict");

    let back = Queue::missing();
    back.feed("import --restore -", server.ok("export") + "\n")
        .success();
    assert_eq!(back.contents(), file.contents());

    let (ann, claim) = (server.member("bot"), server.claim("3"));
    server.ok("backup copy.db");
    let copy = server.with_variable("CLAIMQ_DB", "copy.db");
    assert_eq!(copy.contents(), server.contents());
    copy.ok("check");
    copy.ok(&format!("done {claim}"));
    assert_eq!(
        ann.with_variable("CLAIMQ_DB", server.path("copy.db").display())
            .json("whoami")["account"],
        "bot"
    );
    server.refused("backup copy.db", "invalid");
    assert_eq!(server.add("next"), 5);
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_released_export_restores_as_it_does_into_a_file() {
    let export = include_str!("../../formats/1/export.jsonl");
    let (file, (server, _)) = (Queue::missing(), new_queue());
    server
        .feed("import --format lines --dry-run", "tried\n")
        .success();
    for queue in [&file, &server] {
        queue.feed("import --restore -", export).success();
        queue.ok("check");
    }
    let without_owner = |queue: &Queue| {
        queue
            .contents()
            .lines()
            .filter(|line| !line.contains(r#""type":"account""#))
            .collect::<String>()
    };
    assert_eq!(without_owner(&server), without_owner(&file));
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn check_reports_wrong_values_and_a_snapshot_that_stops_vacuum() {
    let server = postgres::Server::start("fsync = off");
    let queue = super::created_at(&server.new_address());
    queue.add("a");
    let snapshot = server.hold("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    queue.ok("check");
    server.sql(
        "DO $$ BEGIN FOR n IN 0..100001 LOOP PERFORM txid_current(); COMMIT; END LOOP; END $$",
    );
    let found = queue.run("check");
    assert!(
        found.code != Some(0) && format!("{found:?}").contains("stops vacuum"),
        "{found:?}"
    );
    drop(snapshot);
    queue.ok("check");
    let schema = server.sql("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'q%'");
    server.sql(&format!("UPDATE {schema}.tasks SET open_prerequisites = 1"));
    assert!(format!("{:?}", queue.run("check")).contains("wrong open_prerequisites"));
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn the_guide_moves_a_queue_in_and_works_on_it() {
    let (file, address) = (Queue::in_file(), postgres::shared().new_address());
    let script = crate::release::manual::blocks("docs/guides/postgres.md", "sh").concat();
    let script = script.replace("postgres://ann@db.example.com/ops", "\"$ADDRESS\"");
    file.with_variable("ADDRESS", &address)
        .sh(&format!("set -e\n{script}"))
        .success();
    assert_eq!(at(&address).task(1)["result"], "resized banner.png");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_restore_names_the_authors_of_commands_and_schedules_who_have_no_role() {
    let file = Queue::in_file();
    file.ok("submit -- true");
    file.member("builder").ok("submit -- true");
    file.member("planner")
        .ok("schedule add nightly --every 1h report");
    let gone = file.member("gone");
    gone.ok(&format!("cancel {}", gone.ok("submit -- true")));
    file.write("export", file.ok("export") + "\n");
    let server = file.with_variable("CLAIMQ_DB", postgres::shared().new_address());
    assert_eq!(
        server.json("import --restore export --dry-run")["authors_without_login"],
        serde_json::json!(["builder", "planner"])
    );
    let restored = server.run("import --restore export");
    let said = "no role on the server: builder, planner.";
    assert!(restored.stderr.contains(said), "{restored:?}");
}
