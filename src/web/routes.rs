//! Which address does what. Only those in `open_route` answer without a key or a session.

use std::sync::Arc;

use hyper::body::Incoming;
use hyper::header::{ALLOW, ORIGIN, REFERRER_POLICY};
use hyper::http::request::Parts;
use hyper::{Method, Request, StatusCode};

use super::input::{Form, read_body};
use super::pages::{self, Address, Viewer};
use super::reply::{self, Refusal, Response};
use super::visit::{Visit, queue_answers};
use super::{Server, api, assets, forms, guard, live, openapi, report};
use crate::error::{Error, quoted};
use crate::model::{Secret, SecretKind, Via};
use crate::render::prometheus;
use crate::{json, mcp, tools};

pub async fn respond(server: &Arc<Server>, request: Request<Incoming>) -> Response {
    let (head, body) = request.into_parts();
    let path = head.uri.path().to_owned();
    let steps = Vec::from_iter(path.split('/').filter(|step| !step.is_empty()));
    let via = match steps[..] {
        ["mcp"] => Via::Mcp,
        ["api", ..] | ["metrics" | "openapi.json"] => Via::Api,
        _ => Via::Web,
    };
    let outcome = route(server, head, body, &steps, via).await;
    let response = outcome.unwrap_or_else(|refusal| {
        if refusal.status == StatusCode::INTERNAL_SERVER_ERROR {
            report(&refusal.error);
        }
        let response = match via {
            Via::Web => pages::refusal(&refusal).respond(None),
            _ => reply::json(
                refusal.status,
                &json::error(&tools::for_agent(refusal.error)),
            ),
        };
        match (refusal.status, &steps[..]) {
            (StatusCode::METHOD_NOT_ALLOWED, ["mcp"] | ["api", _]) => {
                reply::with(response, ALLOW, "POST")
            }
            (StatusCode::METHOD_NOT_ALLOWED, _) => reply::with(response, ALLOW, "GET, HEAD"),
            _ => response,
        }
    });
    reply::with_usual_headers(response)
}

async fn route(
    server: &Arc<Server>,
    head: Parts,
    body: Incoming,
    steps: &[&str],
    via: Via,
) -> Result<Response, Refusal> {
    server.guard.require_own_site(&head.headers)?;
    let is_post = head.method == Method::POST;
    let is_get = matches!(head.method, Method::GET | Method::HEAD);
    if (is_get || is_post)
        && let Some(outcome) = open_route(server, is_post, steps).await
    {
        return outcome;
    }
    let (kind, secret) = server.guard.secret(&head.headers)?;
    let visit = Visit::begin(server, kind, &secret, via).await?;
    let takes_tools = matches!(steps, ["mcp"] | ["api", _]);
    if let Some(key) = visit.context.add_only.as_ref().filter(|_| !takes_tools) {
        return Err(key.refusal().into());
    }
    // A form has a token, and a script that has only the browser's cookie must show where it is from.
    if takes_tools && is_post && kind == SecretKind::Session && !head.headers.contains_key(ORIGIN) {
        let error = Error::forbidden(
            "a request that is signed in by a cookie needs the page's own Origin header",
        );
        return Err(error.hint("use a key").into());
    }
    match steps {
        ["api", name] if is_post => {
            let tool = api::tool(name)?;
            let body = read_body(body, &server.body_bytes).await?;
            api::call(&visit, tool, body).await
        }
        ["mcp"] if is_post => {
            let body = read_body(body, &server.body_bytes).await?;
            Ok(mcp::answer(visit, head, &body.text).await)
        }
        ["openapi.json"] if is_get => Ok(reply::json(StatusCode::OK, &openapi::document())),
        ["metrics"] if is_get => {
            let text = visit.read(|queue| Ok(prometheus::metrics(&queue.health(&[])?)));
            let content_type = "text/plain; version=0.0.4; charset=utf-8";
            Ok(reply::text(StatusCode::OK, content_type, text.await?))
        }
        ["api", ..] if !takes_tools => Err(nothing_at(&head).into()),
        _ if via == Via::Web && is_post => {
            let viewer = Viewer::new(&visit, &secret, &head.headers);
            let body = read_body(body, &server.body_bytes).await?;
            let form = Form::parse(&body.text);
            if form.text("token") != guard::form_token(&secret) {
                let error = Error::forbidden("this form is not from your session");
                return Err(error.hint("load the page again").into());
            }
            let outcome = forms::submit(&visit, viewer, steps, form).await;
            outcome.unwrap_or_else(|| Err(nothing_at(&head).into()))
        }
        _ if via == Via::Web && is_get => {
            let page = steps.strip_prefix(&["live"]);
            let query = Form::parse(head.uri.query().unwrap_or_default());
            let address = Address::of(page.unwrap_or(steps), query);
            let address = address.ok_or_else(|| nothing_at(&head))?;
            let viewer = Viewer::new(&visit, &secret, &head.headers);
            if page.is_some() {
                return Ok(live::stream(visit, viewer, address)?);
            }
            let draw = move |queue: &_| Ok(address.draw(queue, &viewer)?.respond(Some(&viewer)));
            Ok(visit.read(draw).await?)
        }
        _ => {
            let error = Error::invalid(format!(
                "this address does not take {} requests",
                head.method
            ));
            let error = error.hint("the Allow header lists the methods that this address takes");
            Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, error))
        }
    }
}

async fn open_route(
    server: &Arc<Server>,
    is_post: bool,
    steps: &[&str],
) -> Option<Result<Response, Refusal>> {
    Some(match (is_post, steps) {
        (false, ["healthz"]) => Ok(match queue_answers(server).await {
            true => reply::plain(StatusCode::OK, "ok\n"),
            false => reply::plain(StatusCode::SERVICE_UNAVAILABLE, "unavailable\n"),
        }),
        (false, ["static", name]) => Ok(assets::named(name)?.respond()),
        (false, ["sign-in"]) => Ok(pages::signed_out().respond(None)),
        (_, ["sign-in", code]) => {
            let code = Secret::given((*code).to_owned());
            match Visit::begin(server, SecretKind::Link, &code, Via::Web).await {
                // A mail scanner fetches a link, and presses no button.
                Ok(visit) if !is_post => {
                    let page = pages::sign_in(&visit.context.caller).respond(None);
                    // The link must not reach a proxy's log as the referrer of the page's files.
                    Ok(reply::with(page, REFERRER_POLICY, "strict-origin"))
                }
                Ok(visit) => forms::sign_in(&visit).await,
                Err(refusal) => Err(refusal),
            }
        }
        _ => return None,
    })
}

fn nothing_at(head: &Parts) -> Error {
    Error::not_found(format!("there is nothing at {}", quoted(head.uri.path())))
        .hint("check the address")
}
