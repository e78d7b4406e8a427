//! The streams by which open pages update themselves.
//!
//! A stream draws its page again, as its own account, and sends it only if it differs. So it has
//! nothing that the page would not have.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::stream::poll_fn;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame};
use hyper::header::{CONTENT_TYPE, HeaderName};
use serde_json::json;
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::time::{sleep, timeout};

use super::pages::{Address, Viewer};
use super::reply::{self, Response};
use super::visit::Visit;
use crate::error::{Code, Error, Result};
use crate::queue::Queue;

/// The other connections are left for requests.
const MOST_STREAMS: usize = 400;
/// A stream rests for this many times its cost, for each open stream. Together they then take no more
/// than this part of one core, and a costly page slows only itself.
const REST_FACTOR: u32 = 12;
const SHORTEST_REST: Duration = Duration::from_millis(250);
const LONGEST_REST: Duration = Duration::from_secs(60);
/// Time alone changes a page too, as when a worker is lost.
const LONGEST_QUIET: Duration = Duration::from_secs(10);
/// The page takes a longer silence to mean that the server is gone.
const BETWEEN_PINGS: Duration = Duration::from_secs(10);

pub struct Streams {
    changes: watch::Sender<()>,
    places: Arc<Semaphore>,
    /// One stream draws at a time, so that a change to the queue does not crowd out requests.
    turn: Arc<Semaphore>,
    /// Somebody is waiting for a stream's first drawing, so those have a line of their own.
    first_turns: Arc<Semaphore>,
}

impl Streams {
    pub fn new() -> Self {
        Self {
            changes: watch::Sender::new(()),
            places: Semaphore::new(MOST_STREAMS).into(),
            turn: Semaphore::new(1).into(),
            first_turns: Semaphore::new(2).into(),
        }
    }

    pub fn note_change(&self) {
        self.changes.send_replace(());
    }

    fn rest_after(&self, cost: Duration) -> Duration {
        let open = MOST_STREAMS - self.places.available_permits();
        (cost * REST_FACTOR * open as u32).clamp(SHORTEST_REST, LONGEST_REST)
    }
}

pub fn stream(visit: Visit, viewer: Viewer, address: Address) -> Result<Response> {
    let place = Arc::clone(&visit.server.streams.places).try_acquire_owned();
    let place = place.map_err(|_| {
        Error::new(Code::Busy, format!("{MOST_STREAMS} pages are open already"))
            .hint("close some of them")
    })?;
    let (sender, mut events) = mpsc::channel::<Bytes>(1);
    tokio::spawn(async move {
        tokio::select! {
            () = follow(&visit, viewer, address, &sender) => {}
            () = ping(&visit, &sender) => {}
            () = sender.closed() => {}
            () = visit.server.stopping() => {}
        }
        drop(place);
    });
    let frames = poll_fn(move |waker| {
        let event = events.poll_recv(waker);
        event.map(|event| event.map(|bytes| Ok(Frame::data(bytes))))
    });
    let response = Response::new(StreamBody::new(frames).boxed());
    let response = reply::with(response, CONTENT_TYPE, "text/event-stream");
    // Otherwise nginx holds the events back.
    Ok(reply::with(
        response,
        HeaderName::from_static("x-accel-buffering"),
        "no",
    ))
}

/// Ends with the session, even if the stream is in a long rest.
async fn ping(visit: &Visit, sender: &mpsc::Sender<Bytes>) {
    loop {
        sleep(BETWEEN_PINGS).await;
        if visit.read(Queue::whoami).await.is_err() {
            return;
        }
        let _ = sender.try_send("event: ping\ndata:\n\n".into());
    }
}

/// Ends once the page cannot be drawn, as when its session is over. The browser then asks why.
async fn follow(visit: &Visit, viewer: Viewer, address: Address, sender: &mpsc::Sender<Bytes>) {
    let streams = &visit.server.streams;
    let (mut changes, hasher) = (streams.changes.subscribe(), RandomState::new());
    let (subject, mut sent) = (Arc::new((viewer, address)), None);
    loop {
        let is_first = sent.is_none();
        let turns = if is_first {
            &streams.first_turns
        } else {
            &streams.turn
        };
        changes.mark_unchanged();
        let subject = Arc::clone(&subject);
        let drawn = visit.read_in_turn(turns, move |queue| event(queue, &subject.0, &subject.1));
        let Ok((event, cost)) = drawn.await else {
            return;
        };
        let hash = hasher.hash_one(&event);
        if sent.replace(hash) != Some(hash) {
            let _ = sender.send(event.into()).await;
        } else {
            drop(event);
        }
        let rest = streams.rest_after(cost);
        sleep(if is_first { SHORTEST_REST } else { rest }).await;
        let _ = timeout(LONGEST_QUIET.max(rest * 3), changes.changed()).await;
    }
}

/// The page as an event, and how long it took to draw.
fn event(queue: &Queue, viewer: &Viewer, address: &Address) -> Result<(String, Duration)> {
    let started = Instant::now();
    let viewer = Viewer {
        context: queue.whoami()?,
        ..viewer.clone()
    };
    let page = address.draw(queue, &viewer)?;
    let data = json!({ "title": page.full_title(), "html": page.body.into_string() });
    Ok((format!("event: page\ndata: {data}\n\n"), started.elapsed()))
}
