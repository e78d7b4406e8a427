//! Large, slow and many clients.

use std::io::{Read, Write};

use super::client::{Reply, Server};
use crate::support::{Queue, wait_until};

#[test]
fn a_large_request_is_refused_before_it_is_read() {
    let server = Server::of(&Queue::new());
    let (me, stranger) = (server.with_key("me"), server.stranger());
    for path in ["/api/create-task", "/mcp", "/tasks/new"] {
        let line = format!("POST {path}");
        assert_eq!(Reply::read(&me.begin(&line, (8 << 20) + 1)).status, 413);
        assert_eq!(Reply::read(&stranger.begin(&line, 1000)).status, 401);
    }
    assert_eq!(
        me.with("X-Long", &"a".repeat(33 << 10)).get("/").status,
        431
    );
}

#[test]
fn a_body_of_unknown_length_is_cut_off_at_the_limit() {
    let queue = Queue::new();
    let server = Server::of(&queue);
    let (mut socket, key) = (server.stranger().connect(), queue.ok("account key me"));
    let head = format!(
        "POST /api/create-task HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n\
         Transfer-Encoding: chunked\r\n\r\n800001\r\n"
    );
    socket.write_all(head.as_bytes()).unwrap();
    socket.write_all(&vec![b' '; (8 << 20) + 1]).unwrap();
    assert_eq!(Reply::read(&socket).refusal(), "413 invalid");
}

#[test]
#[ignore = "waits for the limit of 30 s"]
fn slow_clients_are_dropped_and_hold_nobody_up() {
    let server = Server::of(&Queue::new());
    let me = server.with_key("me");
    let (mut silent, mut in_head) = (me.connect(), me.connect());
    in_head.write_all(b"GET / HTTP/1.1\r\nHo").unwrap();
    let in_body = [(); 20].map(|()| me.begin("POST /api/create-task", 100));
    me.post("/api/create-task", r#"{"title":"x"}"#).json();
    for socket in [&mut silent, &mut in_head] {
        socket.read_to_end(&mut Vec::new()).unwrap();
    }
    assert!(
        in_body
            .iter()
            .all(|socket| Reply::read(socket).status == 408)
    );
}

#[test]
fn streams_leave_room_for_requests() {
    let server = Server::of(&Queue::in_file());
    let me = server.signed_in("me");
    let mut streams = Vec::from_iter((0..400).map(|_| me.stream("/tasks/1")));
    assert_eq!(me.get("/live").status, 503);
    assert_eq!(me.get("/").status, 200);
    streams.pop();
    wait_until("a place is free", || me.get("/live").status == 200);
}
