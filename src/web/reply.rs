//! Responses, their statuses, and the headers that every one has.

use std::convert::Infallible;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{self, HeaderName, HeaderValue};
use serde_json::Value;

use crate::error::{Code, Error};
use crate::render::text::inert_json;

pub type Response = hyper::Response<BoxBody<Bytes, Infallible>>;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// An error, and the status that it is sent with.
pub struct Refusal {
    pub status: StatusCode,
    pub error: Error,
}

impl Refusal {
    pub fn new(status: StatusCode, error: Error) -> Self {
        Self { status, error }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new(status_of(error.code), error)
    }
}

pub fn status_of(code: Code) -> StatusCode {
    match code {
        Code::Invalid => StatusCode::BAD_REQUEST,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::Conflict | Code::ClaimLost | Code::TokenRequired => StatusCode::CONFLICT,
        Code::Io | Code::Damaged | Code::TooNew => StatusCode::INTERNAL_SERVER_ERROR,
        Code::Busy | Code::Unreachable => StatusCode::SERVICE_UNAVAILABLE,
    }
}

pub fn text(status: StatusCode, content_type: &str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()).boxed());
    *response.status_mut() = status;
    with(response, header::CONTENT_TYPE, content_type)
}

pub fn plain(status: StatusCode, body: &'static str) -> Response {
    text(status, "text/plain; charset=utf-8", body)
}

/// The JSON is often printed at a terminal, and so is made harmless there.
pub fn json(status: StatusCode, value: &Value) -> Response {
    let line = format!("{}\n", inert_json(&value.to_string()));
    text(status, "application/json", line)
}

/// Sends the browser to a path of this site, or to its first page if `path` could lead elsewhere.
pub fn redirect(path: &str) -> Response {
    let is_local = (path.strip_prefix('/')).is_some_and(|rest| !rest.starts_with(['/', '\\']))
        && path.chars().all(|c| c.is_ascii_graphic());
    let response = plain(StatusCode::SEE_OTHER, "");
    with(
        response,
        header::LOCATION,
        if is_local { path } else { "/" },
    )
}

pub fn with(mut response: Response, name: HeaderName, value: &str) -> Response {
    let value = HeaderValue::from_str(value).ok();
    (response.headers_mut()).extend(value.map(|value| (name, value)));
    response
}

pub fn with_usual_headers(mut response: Response) -> Response {
    let of_status = match response.status() {
        StatusCode::UNAUTHORIZED => Some(("www-authenticate", "Bearer")),
        StatusCode::SERVICE_UNAVAILABLE => Some(("retry-after", "1")),
        _ => None,
    };
    let always = [
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        // With `no-referrer`, a browser would leave the `Origin` out of the page's own forms.
        ("referrer-policy", "same-origin"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("cache-control", "no-store"),
    ];
    for (name, value) in always.into_iter().chain(of_status) {
        let entry = response.headers_mut().entry(name);
        entry.or_insert(HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_never_leaves_the_site() {
        let location = |path| redirect(path).headers()[header::LOCATION].clone();
        assert_eq!(location("/tasks?q=a%20b"), "/tasks?q=a%20b");
        for path in [
            "",
            "//a.example",
            "/\\a.example",
            "/\t/a.example",
            "https://a.example",
        ] {
            assert_eq!(location(path), "/");
        }
    }
}
