//! Starting, upkeep, stopping and restarting.

use std::io::Write;
use std::net::TcpStream;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::client::{Reply, Server};
use crate::support::{Queue, assert_says, postgres, wait_until};

#[test]
fn it_listens_beyond_loopback_only_behind_https() {
    let queue = Queue::missing();
    for flags in [
        "0.0.0.0:0",
        "[::]:0",
        "0.0.0.0:0 --url http://queue.example",
    ] {
        let error = queue.refused(&format!("serve --listen {flags}"), "invalid");
        assert_says(&error, &["plain text", "--url https://"]);
    }
    queue.refused("serve --listen queue.example:80", "invalid");
    queue.refused("serve --url https://queue.example/tasks", "invalid");
    assert!(!queue.db().exists());
    let first = Server::of(&queue);
    let error = queue.refused(&format!("serve --listen {}", first.address), "io");
    assert_says(&error, &["in use", "--listen"]);
}

#[test]
fn leases_expire_schedules_fire_and_history_is_purged_while_it_runs() {
    let queue = Queue::with_tasks(2, "--lane old");
    queue.claim("1");
    queue.ok("done 2");
    queue.ok("schedule add hourly tick --every 1h");
    let server = Server::of(&queue);
    let mut stream = server.signed_in("me").stream("/tasks");
    queue.sql("UPDATE tasks SET lease_expires_at = 1 WHERE id = 1; UPDATE tasks SET updated_at = 1 WHERE id = 2");
    queue.sql("UPDATE schedules SET next_at = next_at - 3600000");
    stream.until("tick");
    wait_until("the lease is taken back", || queue.status(1) == "new");
    queue.ok("lane keep old 1d");
    wait_until("the task is purged", || {
        queue.ids("--status resolved").is_empty()
    });
}

#[test]
fn a_notice_links_to_its_task_once_there_is_an_address() {
    let queue = Queue::new();
    queue.ok("account add ann");
    queue.ok("notify add log --format json -- tee -a log");
    let delivered = |flags: &str, count: usize| {
        let server = Server::start(&queue, &format!("serve {flags}"));
        let task = json!({"title": "x", "assigned_to": queue.json("whoami")["account"]});
        server.with_key("ann").call("create-task", task).json();
        wait_until("it is delivered", || {
            queue.read("log").matches('\n').count() == count
        });
        serde_json::from_str::<Value>(queue.read("log").lines().last().unwrap()).unwrap()
    };
    assert_eq!(delivered("", 1)["notices"][0]["url"], Value::Null);
    let message = delivered("--url https://queue.example", 2);
    assert_eq!(
        message["notices"][0]["url"],
        "https://queue.example/tasks/2"
    );
    assert!(
        message["text"]
            .as_str()
            .unwrap()
            .contains("\n    https://queue.example/tasks/2\n")
    );
}

#[test]
fn term_lets_a_request_finish_and_a_restart_loses_nothing() {
    let queue = Queue::new();
    let server = Server::of(&queue);
    let me = server.signed_in("me");
    let (form, stream) = (
        format!("token={}&title=late", me.get("/").field("token")),
        me.stream("/"),
    );
    let mut request = me.begin("POST /tasks/new", form.len());
    // Connections are taken in order, so the request above has begun once this one is answered.
    me.get("/");
    server.process.signal(Signal::SIGTERM);
    stream.until_end();
    wait_until("it takes no more", || {
        TcpStream::connect(&server.address).is_err()
    });
    request.write_all(form.as_bytes()).unwrap();
    assert_eq!(Reply::read(&request).header("location"), "/tasks/1");
    server.process.finish().success();

    let again = Server::of(&queue);
    assert_eq!(
        me.at(&again).post("/tasks/new", &form).header("location"),
        "/tasks/2"
    );
}

#[test]
fn it_says_only_that_a_lost_queue_does_not_answer_and_goes_on_when_that_is_back() {
    let queue = Queue::in_file();
    let server = Server::of(&queue);
    let (me, stranger) = (server.with_key("me"), server.stranger());
    queue.ok("backup saved.db");
    std::fs::remove_file(queue.db()).unwrap();
    for reply in [
        stranger.get("/healthz"),
        stranger.get("/sign-in/x"),
        me.call("prime", json!({})),
    ] {
        assert!(
            reply.status == 503 && !reply.body.contains("queue.db"),
            "{reply:?}"
        );
    }
    wait_until("it has let go", || {
        server.process.stderr_so_far().contains("there is no queue")
    });
    std::fs::rename(queue.path("saved.db"), queue.db()).unwrap();
    wait_until("it answers", || me.get("/").status == 200);
}

#[test]
fn it_exits_once_its_own_account_is_shut_out() {
    let queue = Queue::new();
    let server = Server::of(&queue.member("web"));
    queue.ok("account disable web");
    assert_eq!(server.process.finish().code, Some(6));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn it_outlasts_a_restart_of_postgresql() {
    let database = postgres::Server::start("");
    let queue = Queue::missing().with_variable("CLAIMQ_DB", database.new_address());
    queue.ok("init");
    let server = Server::of(&queue);
    let me = server.signed_in("me");
    database.control("stop -m fast");
    assert_eq!(me.get("/healthz").status, 503);
    database.resume();
    wait_until("it answers", || me.get("/healthz").status == 200);
    let mut stream = me.stream("/tasks");
    queue.add("afterwards");
    stream.until("afterwards");
}
