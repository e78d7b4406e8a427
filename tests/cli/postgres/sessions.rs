//! A session's life: how long it is kept, how it ends, what a pooler sees, and cancelled statements.

use std::process::Stdio;

use serde_json::json;

use super::connecting::guarded_server;
use super::{fill, new_queue, over_tcp};
use crate::mcp::Client;
use crate::support::postgres::{self, free_port, login, unprivileged};
use crate::support::{Queue, Running, assert_has, assert_says, wait_until};

#[test]
#[ignore = "needs PostgreSQL's server and openssl"]
fn no_command_leaves_an_error_in_the_server_s_log() {
    let folder = Queue::missing();
    let server = guarded_server(&folder);
    let address = format!("postgres://ada:hush:%40%2F@localhost:{}/ops", server.port);
    let queue = folder.with_variable("CLAIMQ_DB", address);
    let log = || std::fs::read_to_string(server.folder.join("log")).unwrap();
    let before = log().len();
    let script =
        "claimq init; claimq add a --at 1ms; claimq show 9; claimq work --any --drain -- true
        claimq wait 1; claimq mcp; claimq output --follow $(claimq submit --start -- true)";
    queue.sh(script).success();
    wait_until("all have gone", || {
        server.sql("SELECT count(*) FROM pg_stat_activity WHERE usename = 'ada'") == "0"
    });
    assert_eq!(&log()[before..], "");
}

fn sessions_named(name: &str, column: &str) -> String {
    postgres::shared().sql(&format!(
        "SELECT {column} FROM pg_stat_activity WHERE application_name = '{name}'"
    ))
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn the_mcp_server_keeps_its_connection_and_outlasts_it_and_its_schema() {
    let (queue, schema) = new_queue();
    let mut agent = Client::of(&queue.with_variable("PGAPPNAME", &schema));
    let first = sessions_named(&schema, "pid");
    agent.tools();
    agent.task("create-task", json!({"title": "a"}));
    agent.refused("get-task", json!({"id": 9}), "not_found");
    assert_eq!(
        sessions_named(&schema, "pid, state"),
        format!("{first}|idle")
    );

    sessions_named(&schema, "pg_terminate_backend(pid, 60000)");
    assert_eq!(agent.task("create-task", json!({"title": "b"}))["id"], 2);

    queue.sql(&format!("DROP SCHEMA {schema} CASCADE"));
    queue.ok("init");
    let error = agent.refused("create-task", json!({"title": "c"}), "io");
    assert_says(&error, &["replaced"]);
    assert_eq!(agent.task("create-task", json!({"title": "c"}))["id"], 1);
}

#[test]
#[ignore = "needs PostgreSQL's server and PgBouncer"]
fn it_works_behind_a_pooler_in_transaction_mode_and_leaves_nothing_in_its_sessions() {
    let (server, (direct, schema), port) = (postgres::shared(), new_queue(), free_port());
    let settings = server.folder.join("pgbouncer.ini");
    // With the same name at both ends, a session looks as if the client had opened it.
    let text = format!(
        "[databases]\nops = host=127.0.0.1 port={} user={} application_name=claimq\n[pgbouncer]\n\
         listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n\
         pool_mode = transaction\ndefault_pool_size = 1\n",
        server.port,
        login()
    );
    std::fs::write(&settings, text).unwrap();
    let _pooler = Running::start(
        unprivileged("/usr/sbin/pgbouncer")
            .arg(settings)
            .stderr(Stdio::null()),
    );
    let queue = direct.with_variable("CLAIMQ_DB", over_tcp(port, &schema));
    wait_until("the pooler answers", || queue.run("list").code == Some(0));

    let mut workers =
        Vec::from_iter((0..5).map(|_| queue.spawn("work --any -j2 -- claimq note seen")));
    wait_until("all wait for work", || {
        queue.json("workers").as_array().unwrap().len() == 5
    });
    fill(&queue, 60, "");
    queue.ok("wait 1-60 --timeout 100s");
    assert_eq!(queue.log("--event claimed").len(), 60);
    assert!(workers.iter_mut().all(Running::is_running));
    queue.ok("check");
    let left =
        "SELECT * FROM pg_listening_channels() UNION SELECT name FROM pg_prepared_statements";
    let psql = format!("psql -XAt -h 127.0.0.1 -p {port} -d ops -c '{left}'");
    assert_eq!(queue.sh(&psql).success(), "");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_cancelled_statement_ends_no_worker_and_no_follower() {
    let (direct, schema) = new_queue();
    direct.add("a");
    let queue = direct.with_variable("PGAPPNAME", &schema);
    let job = "sh -c 'echo ran | tee -a runs; until [ -e go ]; do sleep 0.02; done'";
    let worker = queue.spawn(&format!("work --any --drain -- {job}"));
    wait_until("it runs", || !queue.read("runs").is_empty());
    let followers =
        ["wait 1 --json", "output 1 --follow", "log --follow"].map(|line| queue.spawn(line));
    wait_until("all follow", || {
        sessions_named(&schema, "count(*)") == "4"
            && followers[1..]
                .iter()
                .all(|one| !one.stdout_so_far().is_empty())
    });
    // With `tasks` locked, each is cancelled in the midst of a read, and otherwise at its first statement.
    // The job ends in the last round, because after that nobody would be left to wait for a lock.
    for table in ["versions", "settings", "tasks"] {
        let lock = postgres::shared().hold(&format!("LOCK {schema}.{table}"));
        if table != "versions" {
            direct.sql("UPDATE versions SET number = number + 1");
        }
        if table == "tasks" {
            queue.write("go", "");
        }
        let mut cancelled = 0;
        wait_until("statements are cancelled", || {
            let waiting = "CASE WHEN wait_event_type = 'Lock' THEN pg_cancel_backend(pid) END";
            cancelled += sessions_named(&schema, waiting).matches('t').count();
            cancelled >= 8
        });
        drop(lock);
    }
    let [waiter, printer, logger] = followers;
    for process in [worker, waiter] {
        process.finish().success();
    }
    assert_eq!(printer.finish().success(), "ran");
    wait_until("the log goes on", || {
        logger.stdout_so_far().contains("completed")
    });
    assert_eq!(queue.read("runs"), "ran\n");
    assert_has(
        &direct.task(1),
        json!({"status": "resolved", "retry_count": 0}),
    );
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_statement_timeout_does_not_shorten_the_wait_for_the_lock() {
    let (direct, schema) = new_queue();
    let queue = (direct.with_variable("PGOPTIONS", "-c statement_timeout=200"))
        .with_variable("PGAPPNAME", &schema);
    let lock = postgres::shared().hold(&format!("LOCK {schema}.settings"));
    let error = queue.refused("list --busy-timeout 300ms", "unreachable");
    assert_says(&error, &["statement_timeout", "nothing was changed"]);
    drop(lock);

    let lock = direct.lock();
    let (adder, mut tries) = (queue.spawn("add b --busy-timeout 2m"), Vec::new());
    wait_until("it has tried three times", || {
        tries.push(sessions_named(&schema, "xact_start"));
        tries.retain(|start| !start.is_empty());
        tries.dedup();
        tries.len() >= 3
    });
    drop(lock);
    assert_eq!(adder.finish().success(), "1");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_wait_whose_answer_is_always_cancelled_ends_at_its_timeout() {
    let (direct, schema) = new_queue();
    direct.add("a --description b");
    direct.ok("done 1");
    let queue = direct.with_variable("PGOPTIONS", "-c statement_timeout=300");
    let _lock = postgres::shared().hold(&format!("LOCK {schema}.task_texts"));
    queue.ok("wait 1");
    let error = queue.refused("wait 1 --timeout 1s", "unreachable");
    assert_says(&error, &["statement_timeout"]);
}
