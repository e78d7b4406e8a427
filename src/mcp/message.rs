//! From a line of stdin to a message, or to the error that answers it.
//!
//! The SDK would build a tree of each whole line, which takes a hundred times its size, and would
//! pass in silence over a line that it cannot decode. Here a tool's arguments stay text, so they
//! meet the tool's own limits and errors, and only the small envelope reaches the SDK.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};

use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId};
use serde::de::{Deserializer, Error as _, MapAccess, Visitor};
use serde_json::value::{RawValue, to_raw_value};

use crate::error::shortened;

/// Room for the largest description and payload together, with every character escaped.
pub const LONGEST_LINE: usize = 16 << 20;
/// For all of a message but a tool's arguments.
const LONGEST_ENVELOPE: usize = 256 << 10;
const MOST_MEMBERS: usize = 1024;

pub enum Incoming {
    Request(Box<Request>),
    Notification(Box<ClientJsonRpcMessage>),
    Cancellation(RequestId),
    Refusal(ErrorData, Option<RequestId>),
}

pub struct Request {
    pub id: RequestId,
    pub request: ClientRequest,
    /// Those of a tool, as the text of a JSON object.
    pub arguments: Option<String>,
}

/// The next line that calls for something, with its length. `None` at the end of the input.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<(Incoming, usize)>> {
    loop {
        let line = read_line(input)?;
        if line.is_empty() {
            return Ok(None);
        }
        if is_cut_short(&line) {
            return Ok(Some((skip_long_line(line, input)?, 0)));
        }
        if let Some(incoming) = parse(&line) {
            return Ok(Some((incoming, line.len())));
        }
    }
}

fn read_line(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    input
        .take(LONGEST_LINE as u64)
        .read_until(b'\n', &mut line)?;
    Ok(line)
}

fn is_cut_short(line: &[u8]) -> bool {
    line.len() == LONGEST_LINE && !line.ends_with(b"\n")
}

/// Clients write the id either before the parameters or after them, so both ends are searched.
fn skip_long_line(mut piece: Vec<u8>, input: &mut impl BufRead) -> io::Result<Incoming> {
    const END: usize = 1024;
    let end_of = |bytes: &[u8]| bytes[bytes.len().saturating_sub(END)..].to_vec();
    let early_id = id_in(&piece[..END]);
    let mut tail = end_of(&piece);
    while is_cut_short(&piece) {
        piece = read_line(input)?;
        tail = end_of(&[tail, end_of(&piece)].concat());
    }
    let tail = String::from_utf8_lossy(&tail);
    let late_id = || {
        let object = format!("{{{}", &tail[tail.rfind("\"id\"")?..]);
        id_of(&members(&object).ok()?)
    };
    let fault = format!("the line is longer than {} MiB", LONGEST_LINE >> 20);
    Ok(Incoming::Refusal(
        ErrorData::invalid_request(fault, None),
        early_id.or_else(late_id),
    ))
}

/// `None` for what JSON-RPC leaves unanswered: a blank line, a response and a bad notification.
fn parse(line: &[u8]) -> Option<Incoming> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    if line.trim_ascii().is_empty() {
        return None;
    }
    let text = match serde_json::from_slice::<&RawValue>(line) {
        Ok(json) => json.get(),
        Err(cause) => {
            let error = ErrorData::parse_error(format!("the line is not JSON: {cause}"), None);
            return Some(Incoming::Refusal(error, id_in(line)));
        }
    };
    let refuse = |fault: &str| {
        let fault = format!("not a valid request: {}", shortened(fault, 200));
        let error = ErrorData::invalid_request(fault, None);
        Some(Incoming::Refusal(error, id_in(line)))
    };
    let envelope = match members(text) {
        Ok(envelope) => envelope,
        Err(cause) => return refuse(&cause.to_string()),
    };
    let has = |name| member(&envelope, name).is_some();
    if !has("method") && (has("result") || has("error")) {
        return None;
    }
    let is_notification =
        !has("id") && member(&envelope, "method").is_some_and(|name| name.starts_with('"'));
    match decode(&envelope) {
        Ok((JsonRpcMessage::Request(call), _)) if has_cursor(&envelope) => {
            let fault = "the cursor is not one of this server's: every list comes whole";
            let error = ErrorData::invalid_params(fault, None);
            Some(Incoming::Refusal(error, Some(call.id)))
        }
        Ok((JsonRpcMessage::Request(call), arguments)) => {
            Some(Incoming::Request(Box::new(Request {
                id: call.id,
                request: call.request,
                arguments,
            })))
        }
        Ok((message, _)) if is_notification => match member(&envelope, "method") {
            Some("\"notifications/cancelled\"") => {
                let parameters = members(member(&envelope, "params")?).ok()?;
                let id = serde_json::from_str(member(&parameters, "requestId")?).ok()?;
                Some(Incoming::Cancellation(id))
            }
            _ => Some(Incoming::Notification(Box::new(message))),
        },
        Ok(_) => refuse("its id must be a string or an integer"),
        Err(_) if is_notification => None,
        Err(cause) => refuse(&cause.to_string()),
    }
}

/// Some clients ask for the first page with a cursor that is null or empty.
fn has_cursor(envelope: &Members) -> bool {
    let is_list = member(envelope, "method").is_some_and(|name| name.ends_with("/list\""));
    let parameters = member(envelope, "params").and_then(|text| members(text).ok());
    let cursor = parameters.and_then(|all| member(&all, "cursor"));
    is_list && cursor.is_some_and(|cursor| !["null", "\"\""].contains(&cursor))
}

/// The message without its tool's arguments, and those.
fn decode(envelope: &Members) -> serde_json::Result<(ClientJsonRpcMessage, Option<String>)> {
    let mut envelope: BTreeMap<_, _> = envelope.iter().cloned().collect();
    let mut arguments = None;
    let other_parameters;
    if let Some(parameters) = envelope.get_mut("params")
        && parameters.get().starts_with('{')
    {
        let mut rest: BTreeMap<_, _> = members(parameters.get())?.into_iter().collect();
        if let Some(given) = rest.get("arguments")
            && given.get().starts_with('{')
        {
            arguments = Some(given.get().to_owned());
            rest.remove("arguments");
        }
        other_parameters = to_raw_value(&rest)?;
        *parameters = &other_parameters;
    }
    let text = serde_json::to_string(&envelope)?;
    if text.len() > LONGEST_ENVELOPE {
        return Err(serde_json::Error::custom(format!(
            "it is longer than {} KiB, not counting a tool's arguments",
            LONGEST_ENVELOPE >> 10
        )));
    }
    Ok((serde_json::from_str(&text)?, arguments))
}

pub type Members<'a> = Vec<(String, &'a RawValue)>;

/// The members of a JSON object in order, with their values left as text.
pub fn members(object: &str) -> serde_json::Result<Members<'_>> {
    let mut found = Vec::new();
    collect_members(object, &mut found)?;
    Ok(found)
}

fn member<'a>(members: &Members<'a>, name: &str) -> Option<&'a str> {
    let (_, value) = members.iter().find(|(written, _)| written == name)?;
    Some(value.get())
}

fn id_of(members: &Members) -> Option<RequestId> {
    let id = member(members, "id").filter(|id| !id.starts_with(['[', '{']))?;
    serde_json::from_str(id).ok()
}

/// The id of a line that may be broken, if it comes before the fault.
fn id_in(line: &[u8]) -> Option<RequestId> {
    let text = String::from_utf8_lossy(line);
    let mut before_the_fault = Vec::new();
    let _ = collect_members(&text, &mut before_the_fault);
    id_of(&before_the_fault)
}

fn collect_members<'a>(object: &'a str, found: &mut Members<'a>) -> serde_json::Result<()> {
    let mut deserializer = serde_json::Deserializer::from_str(object);
    deserializer.deserialize_map(Collector(found))?;
    deserializer.end()
}

struct Collector<'a, 'text>(&'a mut Members<'text>);

impl<'text> Visitor<'text> for Collector<'_, 'text> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("one JSON object")
    }

    fn visit_map<A: MapAccess<'text>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(member) = map.next_entry()? {
            if self.0.len() == MOST_MEMBERS {
                return Err(A::Error::custom(format!("more than {MOST_MEMBERS} names")));
            }
            self.0.push(member);
        }
        Ok(())
    }
}
