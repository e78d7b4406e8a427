//! The tools, in a file for each tool or family.
//!
//! To add one, declare its struct with `arguments!`, implement `Call` for it, and name it in
//! `TOOLS`. The doc comments of the struct and of its fields are what an agent reads, and every
//! word costs it context, so they say only what the names do not.

mod claim;
mod content;
mod create;
mod decide;
mod edit;
mod get;
mod holder;
mod inbox;
mod list;
mod output;
mod review;

use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use serde_json::{Map, Value};

use super::arguments::{Argument, Token};
use super::{message, reply, schema};
use crate::error::{Error, Result, quoted};
use crate::json::{Field, Fields, TaskJson};
use crate::keyword::nearest;
use crate::model::{Action, Note, Proof, Request};
use crate::queue::Queue;
use crate::selection::TaskRef;

pub const TOOLS: &[Tool] = &[
    Tool::of::<create::Create>(),
    Tool::of::<claim::Claim>(),
    Tool::of::<get::Get>(),
    Tool::of::<output::GetOutput>(),
    Tool::of::<list::List>(),
    Tool::of::<holder::Renew>(),
    Tool::of::<holder::Complete>(),
    Tool::of::<holder::Fail>(),
    Tool::of::<holder::Reassign>(),
    Tool::of::<holder::Release>(),
    Tool::of::<holder::AddNote>(),
    Tool::of::<inbox::Inbox>(),
    Tool::of::<edit::Update>(),
    Tool::of::<review::Review>(),
    Tool::of::<decide::Answer>(),
    Tool::of::<decide::Cancel>(),
    Tool::of::<edit::Override>(),
];

/// Other names for arguments: those of the command line's flags, and of the LH Tasks plugin. Each
/// counts only in a tool that has the second name and not the first.
const ALIASES: &[(&str, &str)] = &[
    ("assign", "assigned_to"),
    ("assigned", "assigned_to"),
    ("at", "scheduled_for"),
    ("claim_token", "token"),
    ("description_markdown", "description"),
    ("due", "due_at"),
    ("review", "requires_review"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    /// A second call changes nothing more.
    Repeatable,
    Adds,
    Overwrites,
}

/// The arguments of a tool, and what it does with them.
trait Call: Argument + JsonSchema {
    const NAME: &str;
    const EFFECT: Effect;
    const FOR_STAFF: bool = false;
    const CREATES_QUEUE: bool = false;
    /// Other names for arguments, in this tool alone.
    const ALIASES: &[(&str, &str)] = &[];

    fn run(self, queue: &Queue) -> Result<Value>;
}

pub struct Tool {
    pub name: &'static str,

    pub effect: Effect,
    pub for_staff: bool,
    pub creates_queue: bool,
    aliases: &'static [(&'static str, &'static str)],
    schema: fn() -> Map<String, Value>,
    run: fn(&Queue, &mut Fields) -> Result<Value>,
}

impl Tool {
    const fn of<T: Call>() -> Self {
        Self {
            name: T::NAME,

            effect: T::EFFECT,
            for_staff: T::FOR_STAFF,
            creates_queue: T::CREATES_QUEUE,
            aliases: T::ALIASES,
            schema: schema::of::<T>,
            run: |queue, given| T::take(given, T::NAME)?.run(queue),
        }
    }

    pub fn schema(&self) -> Map<String, Value> {
        (self.schema)()
    }

    pub fn describe(&self) -> rmcp::model::Tool {
        let mut input = self.schema();
        let purpose = input.shift_remove("description").unwrap_or_default();
        // A hint that has the protocol's default value is left out.
        let hints = ToolAnnotations::new().open_world(false);
        let hints = match self.effect {
            Effect::Reads => hints.read_only(true).idempotent(true).destructive(false),
            Effect::Repeatable => hints.idempotent(true).destructive(false),
            Effect::Adds => hints.destructive(false),
            Effect::Overwrites => hints.destructive(true),
        };
        let purpose = purpose.as_str().unwrap_or_default().to_owned();
        rmcp::model::Tool::new(self.name, purpose, input).with_annotations(hints)
    }

    /// Runs the tool on the text of a JSON object.
    pub fn call(&self, queue: &Queue, arguments: &str) -> Result<Value> {
        let members = message::members(arguments).map_err(|cause| {
            Error::invalid(format!("the arguments cannot be read: {cause}"))
                .hint("give only the names in the tool's schema")
        })?;
        let properties = self.properties();
        let mut given = Fields::default();
        for (written, value) in members {
            let Some(name) = self.name_among(&properties, &written) else {
                return Err(self.unknown(&properties, &written));
            };
            given.push(name, Field::Json(value.to_owned()));
        }
        (self.run)(queue, &mut given)
    }

    fn properties(&self) -> Map<String, Value> {
        match self.schema().remove("properties") {
            Some(Value::Object(properties)) => properties,
            _ => Map::new(),
        }
    }

    fn name_among(&self, properties: &Map<String, Value>, written: &str) -> Option<String> {
        let name = Fields::canonical(written);
        if properties.contains_key(&name) {
            return Some(name);
        }
        let mut aliases = self.aliases.iter().chain(ALIASES);
        let (_, meant) =
            aliases.find(|(alias, meant)| *alias == name && properties.contains_key(*meant))?;
        Some((*meant).to_owned())
    }

    fn unknown(&self, properties: &Map<String, Value>, written: &str) -> Error {
        let names: Vec<_> = properties.keys().map(String::as_str).collect();
        let guess = match nearest(written, names.iter().copied()) {
            Some(name) => format!("did you mean {name}? "),
            None => String::new(),
        };
        Error::invalid(format!("{} has no argument {}", self.name, quoted(written)))
            .hint(format!("{guess}it takes: {}", names.join(", ")))
    }
}

/// Does one thing to one task, and answers with the task.
fn act(
    queue: &Queue,
    id: TaskRef,
    token: Option<Token>,
    action: Action,
    note: Option<Note>,
) -> Result<Value> {
    let mut request = Request::new(action);
    request.note = note;
    request.proof = token.map_or(Proof::None, |token| token.0);
    reply::task(&TaskJson::of(&queue.act(queue.find(&id)?, &request)?))
}
