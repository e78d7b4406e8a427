//! The server with other people's programs: a browser, the official MCP client, a validator, curl and nginx.

use std::net::TcpStream;

use nix::sys::signal::Signal;

use super::client::Server;
use crate::mcp::run_client;
use crate::release::manual::blocks;
use crate::support::{Queue, Running, postgres::free_port, wait_until};

const WEB_GUIDE: &str = "docs/guides/web.md";
const HTTP_GUIDE: &str = "docs/guides/http.md";

fn in_chromium(screen: &str) {
    let scratch = Queue::missing();
    let mut node = scratch.program("node");
    node.arg(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/browser/page.test.js"
    ));
    let outcome = node.env("SCREEN", screen).output().unwrap();
    let printed = [outcome.stdout, outcome.stderr].concat();
    assert!(
        outcome.status.success(),
        "{}",
        String::from_utf8_lossy(&printed)
    );
}

#[test]
#[ignore = "needs Node.js, Chromium and `npm ci` in tests/browser"]
fn the_page_works_on_a_desktop() {
    in_chromium("desktop");
}

#[test]
#[ignore = "needs Node.js, Chromium and `npm ci` in tests/browser"]
fn the_page_works_on_a_phone() {
    in_chromium("phone");
}

#[test]
#[ignore = "needs the official Python client in target/mcp-client"]
fn the_official_client_works_over_http_in_both_protocol_revisions() {
    for (mode, revision) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        let queue = Queue::new();
        let server = Server::of(&queue);
        let over_http = queue.with_variable("SERVER", &server.address);
        run_client(&over_http, "story.py", &[mode, revision]);
        assert_eq!(queue.status(1), "resolved");
    }
}

#[test]
#[ignore = "needs openapi-spec-validator in target/mcp-client"]
fn each_tool_keeps_to_its_description() {
    let queue = Queue::new();
    let server = Server::of(&queue);
    run_client(
        &queue.with_variable("SERVER", &server.address),
        "openapi.py",
        &[],
    );
    assert_eq!(queue.status(1), "resolved");
}

/// Runs a guide against a server on a free port, in place of the one that the guide starts.
fn follow(guide: &str) -> (Queue, String) {
    let queue = Queue::new();
    let server = Server::of(&queue);
    let script = (blocks(guide, "sh").concat())
        .replace("claimq serve\n", "")
        .replace("127.0.0.1:7878", &server.address);
    let printed = queue.sh(&format!("set -e\n{script}")).success();
    (queue, printed)
}

#[test]
#[ignore = "needs curl and jq"]
fn the_manuals_examples_do_their_work() {
    let (queue, printed) = follow(WEB_GUIDE);
    assert!(printed.contains("/sign-in/cq_"), "{printed}");
    assert_eq!(queue.task(1)["assigned_to"], "bob");

    let (queue, printed) = follow(HTTP_GUIDE);
    assert!(printed.contains(&blocks(HTTP_GUIDE, "json")[0]));
    assert_eq!(queue.task(1)["result"], "fixed");
}

#[test]
#[ignore = "needs nginx, systemd-analyze, openssl and curl"]
fn the_manuals_service_works_behind_its_proxy() {
    let (queue, port) = (Queue::new(), free_port());
    let (unit, folder) = (blocks(WEB_GUIDE, "systemd").concat(), queue.path(""));
    queue.write(
        "claimq-serve.service",
        unit.replace("/usr/bin/claimq", crate::support::BINARY),
    );
    let verified = queue.sh("systemd-analyze verify ./claimq-serve.service");
    assert!(
        verified.code == Some(0) && !verified.stderr.contains("claimq-serve"),
        "{verified:?}"
    );

    let site = format!("queue.example.com:{port}");
    let line = unit
        .lines()
        .find_map(|line| line.strip_prefix("ExecStart=/usr/bin/claimq "));
    let line = line
        .unwrap()
        .replace("/srv/claimq/queue.db", &queue.address());
    let server = Server::start(&queue, &line.replace("queue.example.com", &site));
    let recipe = (blocks(WEB_GUIDE, "nginx").concat())
        .replace("listen 443", &format!("listen 127.0.0.1:{port}"))
        .replace("/etc/ssl/claimq", folder.to_str().unwrap())
        .replace("127.0.0.1:7878", &server.address);
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path tmp;"));
    let temporary = temporary.concat();
    let frame = "daemon off; master_process off; pid nginx.pid; events {}";
    queue.write(
        "nginx.conf",
        format!("{frame} http {{ access_log access.log; {temporary} {recipe} }}"),
    );
    queue.sh("openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=queue.example.com").success();
    let proxy = Running::start(
        queue
            .program("nginx")
            .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
            .arg(&folder),
    );
    wait_until("nginx listens", || {
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });

    let curl = format!(
        "curl -fsSN --cacert cert.pem --resolve {site}:127.0.0.1 -b jar -c jar -H 'Origin: https://{site}'"
    );
    let first_page = queue.sh(&format!("{curl} -L -d '' $(claimq account link me)"));
    assert!(first_page.success().contains("Nothing needs you"));
    let stream = queue.spawn_sh(&format!("exec {curl} https://{site}/live/tasks"));
    wait_until("the stream is open", || {
        stream.stdout_so_far().contains("No open tasks")
    });
    queue
        .sh(&format!(
            "{curl} --json '{{\"title\":\"through the proxy\"}}' https://{site}/api/create-task"
        ))
        .success();
    wait_until("the stream has the task", || {
        stream.stdout_so_far().contains("through the proxy")
    });
    proxy.signal(Signal::SIGTERM);
    proxy.finish();
    let log = queue.read("access.log");
    assert!(
        log.contains("/api/create-task") && !log.contains("cq_"),
        "{log}"
    );
}
