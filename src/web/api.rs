//! The agents' tools, for programs that speak HTTP or MCP over it.

use hyper::StatusCode;
use serde_json::Value;

use super::input::BodyText;
use super::reply::{self, Refusal, Response};
use super::visit::Visit;
use crate::error::{Error, Result, quoted};
use crate::keyword::nearest;
use crate::mcp;
use crate::tools::{self, Effect, TOOLS, Tool};

pub fn tool(name: &str) -> Result<&'static Tool> {
    tools::named(name).ok_or_else(|| {
        let guess = nearest(name, TOOLS.iter().map(|tool| tool.name));
        let guess = guess.map_or_else(String::new, |name| format!("did you mean {name}? "));
        Error::not_found(format!("no tool is named {}", quoted(name)))
            .hint(guess + "/openapi.json lists the tools")
    })
}

/// The body is read as JSON whatever its declared type, and an empty one gives no arguments.
pub async fn call(visit: &Visit, tool: &'static Tool, body: BodyText) -> Result<Response, Refusal> {
    let arguments = Some(body.text).filter(|text| !text.trim().is_empty());
    let reply = mcp::Caller::call(visit, tool, arguments.unwrap_or_else(|| "{}".to_owned()));
    Ok(reply::json(StatusCode::OK, &reply.await?))
}

impl mcp::Caller for Visit {
    async fn offered(&self) -> Vec<&'static Tool> {
        tools::offered_to(Some(&self.context))
    }

    async fn call(&self, tool: &'static Tool, arguments: String) -> Result<Value> {
        let call = move |queue: &_| tool.call(queue, &arguments);
        match (&self.context.add_only, tool.effect) {
            (Some(key), _) if !tool.adds_task => Err(key.refusal()),
            (_, Effect::Reads) => self.read(call).await,
            _ => self.write(call).await,
        }
    }
}
