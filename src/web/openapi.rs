//! The description of the API, made from the table of tools.

use hyper::StatusCode;
use serde_json::{Map, Value, json};

use crate::json::TASK_FIELDS;
use crate::keyword::Keyword;
use crate::model::{Priority, Stage, Status};
use crate::tools::{TOOLS, Tool, one_of};

const REFUSALS: [(StatusCode, &str); 9] = [
    (StatusCode::BAD_REQUEST, "invalid: an argument is wrong"),
    (
        StatusCode::UNAUTHORIZED,
        "forbidden: the key is missing, wrong or revoked",
    ),
    (
        StatusCode::FORBIDDEN,
        "forbidden: the account or its key may not do this",
    ),
    (
        StatusCode::NOT_FOUND,
        "not_found: the task does not exist, or is hidden",
    ),
    (
        StatusCode::REQUEST_TIMEOUT,
        "invalid: the body came too slowly",
    ),
    (
        StatusCode::CONFLICT,
        "conflict, claim_lost or token_required",
    ),
    (
        StatusCode::PAYLOAD_TOO_LARGE,
        "invalid: the body is too large",
    ),
    (StatusCode::INTERNAL_SERVER_ERROR, "io, damaged or too_new"),
    (
        StatusCode::SERVICE_UNAVAILABLE,
        "busy or unreachable: try again",
    ),
];

pub fn document() -> Value {
    let path = |tool: &Tool| {
        (
            format!("/api/{}", tool.name),
            json!({ "post": operation(tool) }),
        )
    };
    let refusal = |(status, meaning): (StatusCode, &str)| {
        (
            status.as_str().to_owned(),
            response(meaning, &schema("Error")),
        )
    };
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "claimq",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "The tools of a claimq queue. Each takes and returns the same JSON as over MCP.",
        },
        "security": [{ "key": [] }],
        "paths": Map::from_iter(TOOLS.iter().map(path)),
        "components": {
            "securitySchemes": { "key": { "type": "http", "scheme": "bearer" } },
            "responses": Map::from_iter(REFUSALS.map(refusal)),
            "schemas": {
                "Task": task(),
                "Error": {
                    "type": "object",
                    "required": ["error"],
                    "properties": { "error": object("code:string message:string hint:string|null") },
                },
            },
        },
    })
}

fn operation(tool: &Tool) -> Value {
    let mut responses = Map::new();
    responses.insert("200".to_owned(), response("The tool's reply", &reply(tool)));
    for (status, _) in REFUSALS {
        let shared = format!("#/components/responses/{}", status.as_str());
        responses.insert(status.as_str().to_owned(), json!({ "$ref": shared }));
    }
    json!({
        "operationId": tool.name,
        "description": tool.description,
        "requestBody": { "content": { "application/json": { "schema": tool.schema } } },
        "responses": responses,
    })
}

fn response(description: &str, schema: &Value) -> Value {
    json!({ "description": description, "content": { "application/json": { "schema": schema } } })
}

fn schema(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

/// A tool replies with one of the objects that its row of the table lists.
fn reply(tool: &Tool) -> Value {
    match tool.replies {
        [only] => object(only),
        several => json!({ "anyOf": Vec::from_iter(several.iter().map(|fields| object(fields))) }),
    }
}

/// The schema of an object that has at least these fields, each written like `name:string|null`.
fn object(fields: &str) -> Value {
    let fields = fields
        .split_whitespace()
        .filter_map(|field| field.split_once(':'));
    let properties = Map::from_iter(fields.map(|(name, kind)| (name.to_owned(), of_kind(kind))));
    json!({ "type": "object", "required": Vec::from_iter(properties.keys()), "properties": properties })
}

fn of_kind(kind: &str) -> Value {
    match kind {
        "Task" => schema(kind),
        _ => json!({ "type": Vec::from_iter(kind.split('|')) }),
    }
}

/// The fields that every task has. A reply may add others, such as `token` and `log`.
fn task() -> Value {
    let field = |name: &str| match name {
        "status" => one_of(&Status::words()),
        "stage" => one_of(&Stage::words()),
        "priority" => one_of(&Priority::words()),
        "payload" | "result" => json!({}),
        "id" | "retry_count" | "max_retries" | "calls" => of_kind("integer"),
        "parent" | "duration_ms" | "exit_code" => of_kind("integer|null"),
        "title" | "author" | "created_at" | "updated_at" => of_kind("string"),
        "blocked_by" | "after" | "waiting_on" | "tags" => of_kind("array"),
        "worker_lost" => of_kind("boolean"),
        "requires_review" => of_kind("boolean|null"),
        "last_call" | "progress" | "question" => of_kind("object|null"),
        // A command that is too long for a reply is cut to the start of its text.
        "command" => of_kind("object|string|null"),
        _ => of_kind("string|null"),
    };
    let properties = Map::from_iter(
        TASK_FIELDS
            .iter()
            .map(|name| ((*name).to_owned(), field(name))),
    );
    json!({ "type": "object", "required": TASK_FIELDS, "properties": properties })
}
