//! What is particular to PostgreSQL. With `CLAIMQ_TEST_STORE=postgres` the other tests run on it too.

mod connecting;
mod distance;
mod faults;
mod guards;
mod locks;
mod moving;
mod racing;
mod roles;
mod sessions;
#[cfg(target_os = "linux")]
mod storm;
mod upgrading;

use crate::support::Queue;
use crate::support::postgres::{self, Server};
use crate::support::relay::Relay;

fn at(address: &str) -> Queue {
    Queue::missing().with_variable("CLAIMQ_DB", address)
}

fn created_at(address: &str) -> Queue {
    let queue = at(address);
    queue.ok("init");
    queue
}

/// A queue on the shared server, and the name of its schema.
fn new_queue() -> (Queue, String) {
    let address = postgres::shared().new_address();
    (
        created_at(&address),
        address.rsplit('=').next().unwrap().to_owned(),
    )
}

fn as_role(role: &str, port: u16, database: &str, query: &str) -> Queue {
    at(&format!(
        "postgres://{role}@127.0.0.1:{port}/{database}?{query}"
    ))
}

fn over_tcp(port: u16, schema: &str) -> String {
    format!(
        "postgres://{}@127.0.0.1:{port}/ops?schema={schema}",
        postgres::login()
    )
}

/// The same queue, as a client reaches it through a relay.
fn relayed(queue: &Queue, server: &Server, schema: &str) -> (Queue, Relay) {
    let relay = Relay::to(server.port);
    (
        queue.with_variable("CLAIMQ_DB", over_tcp(relay.port, schema)),
        relay,
    )
}

fn fill(queue: &Queue, count: usize, flags: &str) {
    queue.clone().filled(count, flags);
}

fn count(queue: &Queue, filters: &str) -> usize {
    queue
        .ok(&format!("list --count {filters}"))
        .parse()
        .unwrap()
}
