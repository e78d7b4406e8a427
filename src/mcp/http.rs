//! Streamable HTTP with no sessions: each POST has one message, and gets its reply as plain JSON.

use std::convert::Infallible;
use std::sync::Arc;

use http_body_util::Full;
use http_body_util::combinators::BoxBody;
use hyper::body::Bytes;
use hyper::http::request::Parts;
use hyper::{Request, Response};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::lines::{LONGEST_ENVELOPE, take_arguments};
use super::{Caller, McpServer};

/// Answers a request whose caller, `Host` and `Origin` have been checked.
pub async fn answer(
    caller: impl Caller + Clone,
    mut head: Parts,
    body: &str,
) -> Response<BoxBody<Bytes, Infallible>> {
    let (envelope, arguments) = take_arguments(body);
    if let Some(arguments) = arguments {
        head.extensions.insert(arguments);
    }
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(LONGEST_ENVELOPE)
        .disable_allowed_hosts()
        .disable_allowed_origins();
    let server = move || Ok(McpServer(caller.clone()));
    let service =
        StreamableHttpService::new(server, Arc::new(NeverSessionManager::default()), config);
    let request = Request::from_parts(head, Full::new(Bytes::from(envelope)));
    service.handle(request).await
}
