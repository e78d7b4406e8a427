//! A relay between clients and the tests' own PostgreSQL server. It can delay, cut and
//! count what passes. The benchmark includes this file too.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

/// As a client sends it: a simple query, its length, and the word.
const COMMIT: &[u8] = b"Q\0\0\0\x0bCOMMIT\0";
/// What ends each statement that has parameters.
const SYNC: &[u8] = b"S\0\0\0\x04";

#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    /// The server never gets the COMMIT.
    Request,
    /// The server commits, and the client never hears of it.
    Reply,
}

#[derive(Default)]
pub struct Rules {
    /// Added to each round trip.
    pub delay: Duration,
    /// Whether connections are closed as soon as they carry anything.
    pub is_cut: bool,
    /// What becomes of the next commits, from the last to the first. `None` lets one pass.
    pub losses: Vec<Option<Loss>>,
    /// Whether a loss also cuts the link.
    pub cuts_on_loss: bool,
    /// For each transaction that committed, how many round trips it took.
    pub round_trips: Vec<usize>,
    /// How many have passed, in all.
    pub statements: usize,
    /// The first bytes that clients have sent.
    pub sent: Vec<u8>,
    /// How often a client has sent something after an answer, in all.
    pub requests: usize,
}

pub struct Relay {
    pub port: u16,
    rules: Arc<Mutex<Rules>>,
}

impl Relay {
    pub fn to(server_port: u16) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), server_port)
    }

    pub fn on(listener: TcpListener, server_port: u16) -> Self {
        let relay = Self {
            port: listener.local_addr().unwrap().port(),
            rules: Arc::default(),
        };
        let rules = Arc::clone(&relay.rules);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) {
                    join(client, server, Arc::clone(&rules));
                }
            }
        });
        relay
    }

    pub fn rules(&self) -> std::sync::MutexGuard<'_, Rules> {
        self.rules.lock().unwrap()
    }
}

fn has(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

fn join(client: TcpStream, server: TcpStream, rules: Arc<Mutex<Rules>>) {
    let _ = (client.set_nodelay(true), server.set_nodelay(true));
    let (from_client, to_server) = (client.try_clone().unwrap(), server.try_clone().unwrap());
    let was_answered = Arc::new(AtomicBool::new(true));
    let is_deaf = Arc::new(AtomicBool::new(false));

    let (answered, deaf) = (Arc::clone(&was_answered), Arc::clone(&is_deaf));
    std::thread::spawn(move || {
        let (mut server, mut client, mut chunk) = (server, client, vec![0; 1 << 16]);
        while let Ok(length @ 1..) = server.read(&mut chunk) {
            answered.store(true, SeqCst);
            let reply = &chunk[..length];
            // It goes on until the transaction is over, when the server is ready and idle.
            if deaf.load(SeqCst) && !has(reply, b"Z\0\0\0\x05I") {
                continue;
            }
            if deaf.load(SeqCst) || client.write_all(reply).is_err() {
                break;
            }
        }
        let _ = (
            client.shutdown(Shutdown::Both),
            server.shutdown(Shutdown::Both),
        );
    });

    let (sender, receiver) = mpsc::channel::<(Instant, Vec<u8>)>();
    std::thread::spawn(move || {
        let mut server = to_server;
        for (due, request) in receiver {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let _ = server.write_all(&request);
        }
        let _ = server.shutdown(Shutdown::Both);
    });
    std::thread::spawn(move || {
        let (mut client, mut chunk, mut round_trips) = (from_client, vec![0; 1 << 20], 0);
        while let Ok(length @ 1..) = client.read(&mut chunk) {
            let (request, mut rules) = (&chunk[..length], rules.lock().unwrap());
            let is_new_trip = was_answered.swap(false, SeqCst);
            let is_beginning = has(&request[..length.min(16)], b"BEGIN");
            round_trips = if is_beginning {
                1
            } else {
                round_trips + usize::from(is_new_trip)
            };
            let parts = request.windows(SYNC.len());
            rules.statements += parts.filter(|part| *part == SYNC).count();
            rules.requests += usize::from(is_new_trip);
            if rules.sent.len() < 1 << 16 {
                rules.sent.extend(request);
            }
            if rules.is_cut {
                break;
            }
            if request.ends_with(COMMIT) {
                rules.round_trips.push(round_trips);
                let loss = rules.losses.pop().flatten();
                rules.is_cut = loss.is_some() && rules.cuts_on_loss;
                match loss {
                    Some(Loss::Request) => break,
                    Some(Loss::Reply) => is_deaf.store(true, SeqCst),
                    None => {}
                }
            }
            let _ = sender.send((Instant::now() + rules.delay, request.to_vec()));
        }
    });
}
