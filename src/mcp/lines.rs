//! From a line of stdin to a message, or to the error that answers it.
//!
//! rmcp decodes the messages, but its own reader cannot serve. It answers nothing to a line that is
//! not JSON, leaves the id out of its errors, and builds a tree of each whole line, which can take
//! a hundred times the line's size.

use std::io::{self, BufRead, Read};

use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, GetExtensions, JsonRpcMessage, RequestId};
use serde_json::value::RawValue;

use crate::error::shortened;
use crate::json;

/// The longest line has room for the largest description and payload, with every character escaped.
pub const LONGEST_LINE: usize = 16 << 20;
/// The envelope is all of a message but a tool's arguments.
pub const LONGEST_ENVELOPE: usize = 256 << 10;
/// A byte of an envelope weighs this much more than a byte of arguments, because it is decoded.
const ENVELOPE_WEIGHT: usize = 16;

/// A tool's arguments, as the text of a JSON object. They pass rmcp in the request's extensions, so
/// that they meet the tool's own limits and errors.
#[derive(Clone)]
pub struct RawArguments(pub String);

pub enum Incoming {
    /// A message, and roughly how many bytes it holds.
    Message(Box<ClientJsonRpcMessage>, usize),
    Invalid(ErrorData, Option<RequestId>),
}

/// Returns the next line that calls for something, or `None` at the end of the input.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    loop {
        let mut line = Vec::new();
        if read_more(input, &mut line)? == 0 {
            return Ok(None);
        }
        if line.len() == LONGEST_LINE && !line.ends_with(b"\n") {
            let fault = format!("the line is longer than {} MiB", LONGEST_LINE >> 20);
            let error = ErrorData::invalid_request(fault, None);
            return Ok(Some(Incoming::Invalid(error, skip_long_line(line, input)?)));
        }
        if let Some(line) = parse(&line) {
            return Ok(Some(line));
        }
    }
}

fn read_more(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<usize> {
    input.take(LONGEST_LINE as u64).read_until(b'\n', line)
}

/// Returns the line's id. Clients write it before the parameters or after, so both ends are searched.
fn skip_long_line(mut piece: Vec<u8>, input: &mut impl BufRead) -> io::Result<Option<RequestId>> {
    let early_id = id_of(&String::from_utf8_lossy(&piece));
    loop {
        piece.drain(..piece.len().saturating_sub(1024));
        if piece.ends_with(b"\n") || read_more(input, &mut piece)? == 0 {
            break;
        }
    }
    let tail = String::from_utf8_lossy(&piece);
    let last_members = tail.rfind("\"id\"").map(|id| format!("{{{}", &tail[id..]));
    // An id among the parameters is followed by more braces than one object has.
    let late_id = last_members.filter(|object| json::members(object).1.is_none());
    Ok(early_id.or_else(|| id_of(&late_id?)))
}

/// Returns `None` for what JSON-RPC leaves unanswered: a blank line, a response, a bad notification.
fn parse(line: &[u8]) -> Option<Incoming> {
    if line.trim_ascii().is_empty() {
        return None;
    }
    let text = match serde_json::from_slice::<&RawValue>(line) {
        Ok(json) => json.get(),
        Err(cause) => {
            let error = ErrorData::parse_error(format!("the line is not JSON: {cause}"), None);
            let id = id_of(&String::from_utf8_lossy(line));
            return Some(Incoming::Invalid(error, id));
        }
    };
    let parameters = member(text, "params");
    // rmcp would take a cursor of another type for no cursor, and answer with the first page.
    let cursor = parameters.and_then(|parameters| member(parameters, "cursor"));
    if cursor.is_some_and(|cursor| cursor != "null" && !cursor.starts_with('"')) {
        let error = ErrorData::invalid_params("the cursor is not a string", None);
        return Some(Incoming::Invalid(error, Some(id_of(text)?)));
    }
    let fault = match decode(text) {
        Ok((JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_), _)) => return None,
        Ok((message, weight)) => return Some(Incoming::Message(Box::new(message), weight)),
        Err(fault) => format!("not a valid request: {}", shortened(&fault, 200)),
    };
    let has = |name| member(text, name).is_some();
    let needs_answer = match member(text, "method") {
        Some(method) => has("id") || !method.starts_with('"'),
        None => !has("result") && !has("error"),
    };
    needs_answer.then(|| Incoming::Invalid(ErrorData::invalid_request(fault, None), id_of(text)))
}

/// Splits a message into its envelope and its tool's arguments, if it has any.
pub fn take_arguments(text: &str) -> (String, Option<RawArguments>) {
    let arguments = member(text, "params")
        .and_then(|parameters| member(parameters, "arguments"))
        .filter(|arguments| arguments.starts_with('{'));
    let Some(arguments) = arguments else {
        return (text.to_owned(), None);
    };
    let start = arguments.as_ptr().addr() - text.as_ptr().addr();
    let envelope = [&text[..start], "{}", &text[start + arguments.len()..]].concat();
    (envelope, Some(RawArguments(arguments.to_owned())))
}

fn decode(text: &str) -> Result<(ClientJsonRpcMessage, usize), String> {
    let (envelope, arguments) = take_arguments(text);
    if envelope.len() > LONGEST_ENVELOPE {
        let most = LONGEST_ENVELOPE >> 10;
        return Err(format!(
            "it is longer than {most} KiB, not counting a tool's arguments"
        ));
    }
    let mut message: ClientJsonRpcMessage =
        serde_json::from_str(&envelope).map_err(|cause| cause.to_string())?;
    if let (JsonRpcMessage::Request(call), Some(arguments)) = (&mut message, arguments) {
        call.request.extensions_mut().insert(arguments);
    }
    Ok((message, text.len() + ENVELOPE_WEIGHT * envelope.len()))
}

/// Returns the text of an object's member. In broken JSON, it is found only if it comes before the fault.
fn member<'a>(object: &'a str, name: &str) -> Option<&'a str> {
    let (members, _) = json::members(object);
    let (_, value) = members.into_iter().find(|(other, _)| other == name)?;
    Some(value.get())
}

fn id_of(object: &str) -> Option<RequestId> {
    let id = member(object, "id").filter(|id| !id.starts_with(['[', '{']))?;
    serde_json::from_str(id).ok()
}
