//! The recipes in `docs/reference/notices.md`, with the real `curl` and `mail`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::release::manual::blocks;
use crate::support::{Queue, wait_until};

/// A web server on loopback, which accepts every request and keeps it.
struct Server {
    address: String,
    requests: Arc<Mutex<Vec<(String, String)>>>,
}

impl Server {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let kept = requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let (mut stream, mut head) = (BufReader::new(stream.unwrap()), String::new());
                while stream.read_line(&mut head).unwrap() > 2 {}
                let length = (head.lines()).find_map(|line| line.strip_prefix("Content-Length: "));
                let mut body = String::new();
                let length = length.map_or(0, |length| length.parse().unwrap());
                (&mut stream)
                    .take(length)
                    .read_to_string(&mut body)
                    .unwrap();
                kept.lock().unwrap().push((head, body));
                let reply = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
                stream.get_mut().write_all(reply).unwrap();
            }
        });
        Self { address, requests }
    }

    /// The head and body of each request for `path`.
    fn requests(&self, path: &str) -> Vec<(String, String)> {
        let mut requests = self.requests.lock().unwrap().clone();
        requests.retain(|(head, _)| head.split(' ').nth(1) == Some(path));
        requests
    }

    /// The page's code in `language`, aimed at this server.
    fn code(&self, language: &str) -> String {
        let mut code = blocks("docs/reference/notices.md", language).concat();
        for host in ["chat", "ntfy", "watchdog"] {
            code = code.replace(&format!("https://{host}.example.org"), &self.address);
        }
        assert!(!code.contains("https:"));
        code
    }
}

#[test]
#[ignore = "needs curl and mail"]
fn each_recipe_delivers() {
    let (queue, server) = (Queue::new(), Server::start());
    let bin = queue.path("bin").display().to_string();
    queue.write_script(
        "bin/sendmail",
        "{ echo \"$*\"; cat; } > $$.part; mv $$.part $$.mail",
    );
    queue.write(".mailrc", format!("set sendmail={bin}/sendmail\n"));
    let script = format!("set -e; PATH={bin}:$PATH\n{}", server.code("sh"));
    queue.sh(&script).success();
    assert!(queue.read("notices.log").starts_with("This is a test."));

    let switch = server.code("crontab");
    let switch = switch.splitn(6, ' ').last().unwrap();
    assert_eq!(queue.sh(switch).success(), "");

    queue.ok("submit --max-retries 0 -- sh -c 'echo \"~!touch pwned\"; echo café; false'");
    queue.run("work --commands --drain");
    let mails = || queue.sh("cat *.mail || true").stdout;
    wait_until("all have come", || {
        mails().matches("Sent by claimq").count() == 2
            && !server.requests("/hook").is_empty()
            && !server.requests("/ops").is_empty()
    });
    let (output, subject) = ("    ~!touch pwned\n    café\n", "claimq: Task 1: failed");
    assert_eq!(mails().matches(output).count(), 2, "{}", mails());
    assert_eq!(mails().matches(&format!("Subject: {subject}\n")).count(), 2);
    let (head, body) = &server.requests("/hook")[0];
    assert!(head.contains("Content-Type: application/json"), "{head}");
    let message: Value = serde_json::from_str(body).unwrap();
    assert!(message["text"].as_str().unwrap().contains(output));
    let (head, body) = &server.requests("/ops")[0];
    assert!(head.contains(&format!("Title: {subject}\r\n")) && body.contains(output));

    assert_eq!(queue.sh(switch).code, Some(8));
    assert_eq!(server.requests("/ping/KEY").len(), 1);
}
