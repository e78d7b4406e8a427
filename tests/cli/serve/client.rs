//! A server on a free port, and a minimal HTTP client.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Queue, Running, wait_until};

/// Only a test that would otherwise hang ever waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Server {
    pub process: Running,
    /// The IP address and the port.
    pub address: String,
    /// The queue as whoever makes keys and links calls it.
    pub queue: Queue,
}

/// Whoever sends requests, each with the same headers.
#[derive(Clone)]
pub struct Caller {
    address: String,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    head: String,
    pub body: String,
}

/// The pages that a stream sends.
pub struct Stream(BufReader<TcpStream>);

impl Server {
    pub fn of(queue: &Queue) -> Self {
        Self::start(queue, "serve")
    }

    pub fn start(queue: &Queue, line: &str) -> Self {
        let mut process = queue.spawn(&format!("{line} --json --listen 0"));
        wait_until("the server listens", || {
            assert!(process.is_running(), "{}", process.stderr_so_far());
            process.stdout_so_far().ends_with('\n')
        });
        let said: Value = serde_json::from_str(&process.stdout_so_far()).unwrap();
        Self {
            address: said["listen"].as_str().unwrap().to_owned(),
            process,
            queue: queue.clone(),
        }
    }

    pub fn stranger(&self) -> Caller {
        let caller = Caller {
            address: self.address.clone(),
            headers: Vec::new(),
        };
        caller.with("Host", &self.address)
    }

    /// `words` follow `account key`.
    pub fn with_key(&self, words: &str) -> Caller {
        let key = self.queue.ok(&format!("account key {words}"));
        (self.stranger()).with("Authorization", &format!("Bearer {key}"))
    }

    /// The path of a new sign-in link.
    pub fn link(&self, name: &str) -> String {
        let link = self.queue.ok(&format!("account link {name}"));
        link[link.find("/sign-in/").unwrap()..].to_owned()
    }

    pub fn signed_in(&self, name: &str) -> Caller {
        let reply = self.stranger().post(&self.link(name), "");
        let (cookie, _) = reply.header("set-cookie").split_once(';').unwrap();
        self.stranger().with("Cookie", cookie)
    }
}

impl Caller {
    /// The header replaces any other of its name.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut caller = self.clone();
        caller.headers.retain(|(other, _)| other != name);
        caller.headers.push((name.to_owned(), value.to_owned()));
        caller
    }

    pub fn at(&self, server: &Server) -> Self {
        Self {
            address: server.address.clone(),
            ..self.with("Host", &server.address)
        }
    }

    pub fn connect(&self) -> TcpStream {
        let socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket
    }

    /// Sends only the head of a request. In HTTP/1.0 no reply comes in chunks.
    pub fn begin(&self, line: &str, length: usize) -> TcpStream {
        let headers = self.headers.iter();
        let headers =
            String::from_iter(headers.map(|(name, value)| format!("{name}: {value}\r\n")));
        let head = format!("{line} HTTP/1.0\r\n{headers}Content-Length: {length}\r\n\r\n");
        let mut socket = self.connect();
        socket.write_all(head.as_bytes()).unwrap();
        socket
    }

    /// `line` is a method and a path.
    pub fn send(&self, line: &str, body: impl AsRef<[u8]>) -> Reply {
        let mut socket = self.begin(line, body.as_ref().len());
        // A refusal may come before the body is sent.
        let _ = socket.write_all(body.as_ref());
        Reply::read(&socket)
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), "")
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.send(&format!("POST {path}"), body)
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.post(&format!("/api/{tool}"), arguments.to_string())
    }

    pub fn mcp(&self, message: &str) -> Reply {
        let accepting = self.with("Accept", "application/json, text/event-stream");
        (accepting.with("Content-Type", "application/json")).post("/mcp", message)
    }

    /// Sends a form with this caller's token.
    pub fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let token = self.get("/tasks/new").field("token");
        let mut form = form_urlencoded::Serializer::new(String::new());
        self.post(
            path,
            form.append_pair("token", &token)
                .extend_pairs(fields)
                .finish(),
        )
    }

    pub fn stream(&self, path: &str) -> Stream {
        let mut lines = BufReader::new(self.begin(&format!("GET /live{path}"), 0));
        assert_eq!(Reply::read_head(&mut lines).status, 200);
        Stream(lines)
    }
}

impl Reply {
    fn read_head(lines: &mut impl BufRead) -> Self {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert!(lines.read_line(&mut head).unwrap() > 0, "no reply: {head}");
        }
        Self {
            status: head[9..12].parse().unwrap(),
            head,
            body: String::new(),
        }
    }

    /// Reads no body that has no length, since that of a stream never ends.
    pub fn read(socket: &TcpStream) -> Self {
        let mut lines = BufReader::new(socket);
        let mut reply = Self::read_head(&mut lines);
        let length = reply.header("content-length").parse().unwrap_or(0);
        lines.take(length).read_to_string(&mut reply.body).unwrap();
        reply
    }

    /// A header that is missing is empty.
    pub fn header(&self, name: &str) -> &str {
        let value = |line| str::strip_prefix(line, name)?.strip_prefix(": ");
        self.head.lines().find_map(value).unwrap_or_default()
    }

    /// The value of the first hidden field of this name.
    pub fn field(&self, name: &str) -> String {
        let found = self.body.split_once(&format!("name=\"{name}\" value=\""));
        found
            .map_or("", |(_, rest)| rest.split('"').next().unwrap())
            .to_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    /// The status, and the code of the error.
    #[track_caller]
    pub fn refusal(&self) -> String {
        let body: Value = serde_json::from_str(&self.body).unwrap();
        format!(
            "{} {}",
            self.status,
            body["error"]["code"].as_str().unwrap_or(&self.body)
        )
    }
}

impl Stream {
    /// Returns `None` once the stream has ended.
    pub fn next_page(&mut self) -> Option<String> {
        let mut lines = (&mut self.0).lines().map(Result::unwrap);
        let data = lines.find(|line| line.starts_with("data: {"))?;
        let page: Value = serde_json::from_str(&data["data: ".len()..]).unwrap();
        Some(page["html"].as_str().unwrap().to_owned())
    }

    /// Returns all that is sent until a page has `text`.
    pub fn until(&mut self, text: &str) -> String {
        let mut sent = String::new();
        while !sent.contains(text) {
            sent += &self.next_page().expect("the stream goes on");
        }
        sent
    }

    pub fn until_end(mut self) -> String {
        std::iter::from_fn(|| self.next_page()).collect()
    }
}
