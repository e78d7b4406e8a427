//! Sign-in links, and the sessions that they become.

use super::client::Server;
use crate::support::Queue;

fn serving_ann() -> (Queue, Server) {
    let queue = Queue::new();
    queue.ok("account add ann");
    let server = Server::of(&queue);
    (queue, server)
}

#[test]
fn a_link_survives_a_scanner_and_works_once_even_in_a_race() {
    let (queue, server) = serving_ann();
    let link = queue.ok("account link ann");
    assert!(link.starts_with(&format!("http://{}/sign-in/", server.address)));
    let (link, stranger) = (server.link("ann"), server.stranger());
    for _ in 0..2 {
        let page = stranger.get(&link);
        assert!(page.body.contains("Welcome, ann") && page.header("set-cookie").is_empty());
    }
    let mut statuses = std::thread::scope(|scope| {
        let uses = [(); 6].map(|()| scope.spawn(|| stranger.post(&link, "").status));
        uses.map(|used| used.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [303, 401, 401, 401, 401, 401]);
    assert_eq!(stranger.get(&link).status, 401);
}

#[test]
fn a_link_lasts_a_day_and_a_session_thirty() {
    let (queue, server) = serving_ann();
    let (ann, link) = (server.signed_in("ann"), server.link("ann"));
    let statuses_after = |hours: i64| {
        queue.sql(&format!(
            "UPDATE account_keys SET expires_at = expires_at - {}",
            hours * 3_600_000
        ));
        [server.stranger().get(&link).status, ann.get("/").status]
    };
    assert_eq!(statuses_after(23), [200, 200]);
    assert_eq!(statuses_after(1), [401, 200]);
    assert_eq!(statuses_after(28 * 24), [401, 200]);
    assert_eq!(statuses_after(24), [401, 401]);
}

#[test]
fn only_hashes_are_stored_and_no_secret_passes_for_another_kind() {
    let queue = Queue::in_file();
    let server = Server::of(&queue);
    let (link, key) = (server.link("me"), queue.ok("account key me"));
    let signed_in = server.stranger().post(&server.link("me"), "");
    let (cookie, attributes) = signed_in.header("set-cookie").split_once(';').unwrap();
    assert_eq!(
        attributes,
        " Max-Age=2592000; Path=/; HttpOnly; SameSite=Lax"
    );
    let (name, session) = cookie.split_once('=').unwrap();
    let stored = queue.read("queue.db") + &queue.read("queue.db-wal") + &queue.ok("export");
    for (own, secret) in [&key, &link["/sign-in/".len()..], session]
        .into_iter()
        .enumerate()
    {
        assert!(!stored.contains(secret));
        let stranger = server.stranger();
        let uses = [
            stranger
                .with("Authorization", &format!("Bearer {secret}"))
                .get("/"),
            stranger.get(&format!("/sign-in/{secret}")),
            stranger
                .with("Cookie", &format!("other=é; {name}={secret}"))
                .get("/"),
        ];
        assert_eq!(
            uses.map(|reply| reply.status == 200),
            [0, 1, 2].map(|kind| kind == own)
        );
    }
    queue
        .with_variable("CLAIMQ_KEY", session)
        .refused("whoami", "forbidden");
    assert_eq!(queue.json("account list")[0]["keys"], 1);
}

#[test]
fn signing_out_revoking_and_disabling_end_sessions_and_their_streams() {
    let (queue, server) = serving_ann();
    let staff = server.signed_in("me");
    for ending in ["", "account revoke ann", "account disable ann"] {
        let (ann, elsewhere, link) = (
            server.signed_in("ann"),
            server.signed_in("ann"),
            server.link("ann"),
        );
        let mut stream = ann.stream("/");
        stream.until("Needs you");
        if ending.is_empty() {
            assert_eq!(ann.submit("/sign-out", &[]).status, 303);
        } else {
            queue.ok(ending);
        }
        queue.add("after the end --assign ann");
        assert_eq!(stream.until_end(), "", "{ending}");
        queue.ok("account enable ann");
        assert_eq!(ann.get("/").status, 401);
        for other in [elsewhere.get("/"), server.stranger().get(&link)] {
            assert_eq!(other.status, if ending.is_empty() { 200 } else { 401 });
        }
        queue.ok(&format!("trash {}", queue.ids("")[0]));
    }
    assert_eq!(staff.get("/").status, 200);
}

#[test]
fn only_staff_make_links_and_name_the_address() {
    let queue = Queue::new();
    let ann = queue.member("ann");
    assert!(
        queue
            .ok("account link ann")
            .starts_with("http://127.0.0.1:7878/sign-in/")
    );
    ann.refused("account link me", "forbidden");
    ann.refused("serve --listen 0 --url https://evil.example", "forbidden");
    drop(Server::start(&queue, "serve --url HTTPS://Queue.example/"));
    let mut server = Server::start(&ann, "serve --url https://queue.example");
    server.queue = queue.clone();
    drop(Server::of(&queue));
    let link = queue.json("account link ann");
    assert!(
        link["url"]
            .as_str()
            .unwrap()
            .starts_with("https://queue.example/sign-in/")
    );
    let cookie = server.stranger().post(&server.link("me"), "");
    let cookie = cookie.header("set-cookie");
    assert!(cookie.starts_with("__Host-") && cookie.ends_with("; Secure"));
    // The server's own account is a member, and a request has only its own rights.
    assert_eq!(
        server
            .with_key("me")
            .call("prime", serde_json::json!({}))
            .json()["role"],
        "staff"
    );

    let copy = queue.exported_copy();
    assert!(
        copy.ok("account link ann")
            .starts_with("https://queue.example/")
    );
    queue.ok("account disable ann");
    queue.refused("account link ann", "conflict");
}

#[test]
fn only_a_terminal_gets_a_link() {
    let queue = Queue::new();
    let piped = queue.spawn("serve --listen 0");
    crate::support::wait_until("it listens", || piped.stdout_so_far().ends_with('\n'));
    piped.signal(nix::sys::signal::Signal::SIGINT);
    let outcome = piped.finish();
    assert_eq!(outcome.stderr, "");
    let line = outcome.success();
    assert!(line.starts_with("Listening on http://127.0.0.1:") && !line.contains("sign-in"));

    let mut terminal = queue.terminal(100, "exec claimq serve --listen 0");
    let (_, path) = terminal.exp_regex("/sign-in/cq_[0-9a-f]{64}").unwrap();
    assert_eq!(Server::of(&queue).stranger().post(&path, "").status, 303);
}
