//! One row of the table: what a tool is called, what it takes, and how it is run.

use serde_json::Value;

use super::arguments::{Arguments, Schema};
use crate::error::{Error, Result, quoted};
use crate::json::{self, Field, Fields};
use crate::keyword::nearest;
use crate::queue::Queue;

/// Pairs of another name for an argument and its own name.
type Aliases = &'static [(&'static str, &'static str)];
type Run = Box<dyn Fn(&Queue, &mut Fields) -> Result<Value> + Send + Sync>;

/// The aliases that all tools share include the names of the command line's flags, and of the LH
/// Tasks plugin. A pair counts only in a tool that has the second name and not the first.
const COMMON_ALIASES: Aliases = &[
    ("assign", "assigned_to"),
    ("assigned", "assigned_to"),
    ("at", "scheduled_for"),
    ("claim_token", "token"),
    ("description_markdown", "description"),
    ("due", "due_at"),
    ("new_assigned_to", "to"),
    ("review", "requires_review"),
    ("tag", "tags"),
    ("tags", "tag"),
    ("without_tags", "without_tag"),
];

/// The reply of most tools.
pub(super) const TASK: &str = "task:Task";

#[derive(Clone, Copy)]
pub enum Effect {
    Reads,
    /// A second call changes nothing more.
    Repeatable,
    Adds,
    Overwrites,
}

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    pub schema: Schema,
    /// The objects that the tool may reply with. Each lists the fields that it always has, with their types.
    pub replies: &'static [&'static str],
    pub(super) for_staff: bool,
    /// Only this tool creates a missing file, and takes an add-only key.
    pub adds_task: bool,
    aliases: Aliases,
    unlisted: Option<&'static str>,
    run: Run,
}

impl Tool {
    pub(super) fn new<A: Arguments + 'static>(
        name: &'static str,
        effect: Effect,
        run: fn(&Queue, A) -> Result<Value>,
    ) -> Self {
        let mut schema = Schema::default();
        A::declare(&mut schema, name, "", None);
        Self {
            name,
            description: A::DOC.trim(),
            effect,
            schema,
            replies: &[TASK],
            for_staff: false,
            adds_task: false,
            aliases: &[],
            unlisted: None,
            run: Box::new(move |queue, given| run(queue, A::take(given, name)?)),
        }
    }

    pub(super) fn replies(self, replies: &'static [&'static str]) -> Self {
        Self { replies, ..self }
    }

    pub(super) fn for_staff(mut self) -> Self {
        self.for_staff = true;
        self
    }

    pub(super) fn adds_task(mut self) -> Self {
        self.adds_task = true;
        self
    }

    /// Makes the schema require an argument that a call may still leave out. An agent should always
    /// give its token, but a personal claim has none.
    pub(super) fn expects(mut self, argument: &'static str) -> Self {
        self.schema.required.push(argument);
        self
    }

    pub(super) fn aliases(self, aliases: Aliases) -> Self {
        Self { aliases, ..self }
    }

    /// Takes an argument without telling agents of it, to spare their context.
    pub(super) fn unlisted(mut self, argument: &'static str) -> Self {
        self.schema.properties.shift_remove(argument);
        self.unlisted = Some(argument);
        self
    }

    /// Leaves out the arguments' descriptions and choices, which an agent has read in another tool,
    /// but for the choices of `own`.
    pub(super) fn terse_but_for(mut self, own: &str) -> Self {
        for (name, property) in &mut self.schema.properties {
            let Some(property) = property.as_object_mut() else {
                continue;
            };
            property.remove("description");
            if name != own {
                property.remove("enum");
                let items = property.get_mut("items").and_then(Value::as_object_mut);
                items.and_then(|items| items.remove("enum"));
            }
        }
        self
    }

    /// Runs the tool on the text of a JSON object.
    pub fn call(&self, queue: &Queue, arguments: &str) -> Result<Value> {
        let (members, fault) = json::members(arguments);
        if let Some(fault) = fault {
            let fault = format!("the arguments cannot be read: {fault}");
            return Err(Error::invalid(fault)
                .hint("give one JSON object, with the names in the tool's schema"));
        }
        let mut given = Vec::new();
        for (written, value) in members {
            given.push((self.argument(&written)?, Field::Json(value.to_owned())));
        }
        (self.run)(queue, &mut Fields(given))
    }

    /// Returns the name of the argument that `written` stands for.
    fn argument(&self, written: &str) -> Result<String> {
        let (properties, name) = (&self.schema.properties, Fields::canonical(written));
        if properties.contains_key(&name) || self.unlisted == Some(&name) {
            return Ok(name);
        }
        for &(alias, meant) in self.aliases.iter().chain(COMMON_ALIASES) {
            if alias == name && properties.contains_key(meant) {
                return Ok(meant.to_owned());
            }
        }
        let names = Vec::from_iter(properties.keys().map(String::as_str));
        let guess = nearest(written, names.iter().copied());
        let guess = guess.map_or_else(String::new, |name| format!("did you mean {name}? "));
        let fault = format!("{} has no argument {}", self.name, quoted(written));
        if names.is_empty() {
            return Err(Error::invalid(fault).hint("it takes none"));
        }
        Err(Error::invalid(fault).hint(format!("{guess}it takes: {}", names.join(", "))))
    }
}
