//! What a request brings: its body within the limits, and the fields of a form or an address.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::reply::Refusal;
use crate::error::{Code, Error, Result};
use crate::model::too_long;

/// A body has room for the largest description and payload, with each byte escaped as a form does.
pub const LONGEST_BODY: usize = 8 << 20;
pub const BYTES_IN_ALL: usize = 4 * LONGEST_BODY;
pub const BODY_PATIENCE: Duration = Duration::from_secs(30);
/// No form has nearly so many fields, and any further ones are ignored.
const MOST_FIELDS: usize = 100;

/// A body, which counts against `BYTES_IN_ALL` until it is dropped.
pub struct BodyText {
    pub text: String,
    _room: Option<OwnedSemaphorePermit>,
}

pub async fn read_body(body: Incoming, room: &Arc<Semaphore>) -> Result<BodyText, Refusal> {
    let late = |_| {
        let fault = format!("the request took over {} s", BODY_PATIENCE.as_secs());
        let error = Error::invalid(fault).hint("send it again");
        Refusal::new(StatusCode::REQUEST_TIMEOUT, error)
    };
    let read = tokio::time::timeout(BODY_PATIENCE, read_frames(body, room));
    read.await.map_err(late)?
}

async fn read_frames(mut body: Incoming, room: &Arc<Semaphore>) -> Result<BodyText, Refusal> {
    let (mut bytes, mut taken) = (Vec::new(), None::<OwnedSemaphorePermit>);
    loop {
        // A length that is declared is refused before any of the body is read.
        if (bytes.len() as u64).saturating_add(body.size_hint().lower()) > LONGEST_BODY as u64 {
            let error = too_long("request", LONGEST_BODY, "keep large data in a file");
            return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error));
        }
        let Some(frame) = body.frame().await else {
            break;
        };
        let broken = |cause| Error::invalid(format!("the request broke off: {cause}"));
        let data = frame.map_err(broken)?.into_data().unwrap_or_default();
        let full = |_| Error::new(Code::Busy, "too many large requests are under way");
        let mut more = (Arc::clone(room).try_acquire_many_owned(data.len() as u32))
            .map_err(|cause| full(cause).hint("try again in a moment"))?;
        if let Some(earlier) = taken.take() {
            more.merge(earlier);
        }
        taken = Some(more);
        bytes.extend(data);
    }
    match encoding_rs::UTF_8.decode_with_bom_removal(&bytes) {
        (text, false) => Ok(BodyText {
            text: text.into_owned(),
            _room: taken,
        }),
        (_, true) => Err(Error::invalid("the request is not UTF-8")
            .hint("send it as UTF-8")
            .into()),
    }
}

/// The fields of a form, or the query of an address.
#[derive(Clone, Default)]
pub struct Form(Vec<(String, String)>);

impl Form {
    pub fn parse(encoded: &str) -> Self {
        let pairs = form_urlencoded::parse(encoded.as_bytes()).take(MOST_FIELDS);
        let pairs = pairs.map(|(name, value)| (name.into_owned(), as_typed(&value)));
        Self(pairs.collect())
    }

    /// A field that is missing is empty.
    pub fn text(&self, name: &str) -> &str {
        let found = self.0.iter().find(|(other, _)| other == name);
        found.map_or("", |(_, value)| value)
    }

    /// A field that is blank is `None`.
    pub fn get<T: FromStr<Err = Error>>(&self, name: &str) -> Result<Option<T>> {
        let text = self.text(name);
        (!text.trim().is_empty()).then(|| text.parse()).transpose()
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.0.retain(|(other, _)| other != name);
        self.0.push((name.to_owned(), value.to_string()));
    }

    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut form = self.clone();
        form.set(name, value);
        form
    }

    /// `path`, with the fields that are not empty as its query.
    pub fn address(&self, path: &str) -> String {
        let filled = self.0.iter().filter(|(_, value)| !value.is_empty());
        let mut query = form_urlencoded::Serializer::new(String::new());
        match query.extend_pairs(filled).finish() {
            query if query.is_empty() => path.to_owned(),
            query => format!("{path}?{query}"),
        }
    }
}

/// A browser sends each line break as CR LF, and cannot show a NUL. Stored text is put in the same form
/// to tell whether it was edited.
pub fn as_typed(text: &str) -> String {
    (text.replace("\r\n", "\n").replace('\r', "\n")).replace('\0', "\u{fffd}")
}
