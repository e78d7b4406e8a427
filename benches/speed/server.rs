//! `claimq serve` on a free port, and a browser's requests to it.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use crate::postgres::free_port;
use crate::process::{Background, wait_until};
use crate::queue::Queue;

pub struct Server {
    process: Background,
    port: u16,
    key: String,
}

/// A page that is open until this is dropped.
pub struct OpenPage(TcpStream);

impl Server {
    /// Every request acts as `account`.
    pub fn start(queue: &Queue, account: &str) -> Self {
        let (key, port) = (queue.run(&["account", "key", account]).stdout, free_port());
        let process =
            Background::start(&mut queue.command(&["serve", "--listen", &port.to_string()]));
        wait_until("the server listens", || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        Self { process, port, key }
    }

    /// Returns once the reply has begun.
    fn ask(&self, path: &str) -> TcpStream {
        let mut socket = TcpStream::connect(("127.0.0.1", self.port)).expect("reach the server");
        let key = self.key.trim();
        let request = format!(
            "GET {path} HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n\r\n"
        );
        socket
            .write_all(request.as_bytes())
            .expect("send a request");
        let mut status = [0; 12];
        socket.read_exact(&mut status).expect("read a reply");
        assert_eq!(&status, b"HTTP/1.0 200", "{path}");
        socket
    }

    pub fn time(&self, path: &str) -> Duration {
        let started = Instant::now();
        std::io::copy(&mut self.ask(path), &mut std::io::sink()).expect("read the page");
        started.elapsed()
    }

    pub fn open(&self, path: &str) -> OpenPage {
        let socket = self.ask(&format!("/live{path}"));
        let mut reader = socket.try_clone().expect("share the socket");
        std::thread::spawn(move || std::io::copy(&mut reader, &mut std::io::sink()));
        OpenPage(socket)
    }

    /// In megabytes. Only Linux tells it of a process that is running.
    pub fn peak_memory(&self) -> Option<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).ok()?;
        let (_, rest) = status.split_once("VmHWM:")?;
        Some(rest.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0 / 1e6)
    }
}

impl Drop for OpenPage {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}
