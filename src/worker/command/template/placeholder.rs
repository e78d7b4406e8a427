//! One placeholder: a field of the task, or a part of it as a path.

use std::fmt;
use std::path::Path;

use crate::error::{Error, Result, quoted};
use crate::model::file_name::exact_title;
use crate::model::{Json, Task};

#[derive(Debug)]
pub struct Placeholder {
    /// What stands between the braces.
    spelling: String,
    field: TaskField,
    /// Each part is taken from the result of the one before.
    parts: Vec<PathPart>,
}

#[derive(Debug)]
enum TaskField {
    Id,
    Title,
    Attempt,
    Payload,
    InPayload(String),
    /// The worker's slot that runs the command, from 1.
    Slot,
}

#[derive(Clone, Copy, Debug)]
enum PathPart {
    Name,
    Stem,
    Dir,
    NoExtension,
}

impl TaskField {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "id" | "#" => Self::Id,
            "%" => Self::Slot,
            "title" | "" => Self::Title,
            "attempt" => Self::Attempt,
            "payload" => Self::Payload,
            _ => Self::InPayload(name.strip_prefix("payload.")?.to_owned()),
        })
    }
}

impl PathPart {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "name" => Self::Name,
            "stem" => Self::Stem,
            "dir" => Self::Dir,
            "noext" => Self::NoExtension,
            _ => return None,
        })
    }

    fn of(self, text: &str) -> String {
        let path = Path::new(text);
        let part = match (self, path.parent()) {
            (Self::Name, _) => path.file_name().map(Into::into),
            (Self::Stem, _) => path.file_stem().map(Into::into),
            (Self::Dir, Some(folder)) if folder == "" => Some(".".into()),
            (Self::Dir, folder) => folder.map(Path::to_owned),
            (Self::NoExtension, _) => path.extension().map(|_| path.with_extension("")),
        };
        part.as_deref().unwrap_or(path).display().to_string()
    }
}

impl Placeholder {
    /// A field of the payload whose name has colons, such as `og:title`.
    pub fn with_colons(inside: &str) -> Option<Self> {
        Some(Self {
            spelling: inside.to_owned(),
            field: TaskField::InPayload(inside.strip_prefix("payload.")?.to_owned()),
            parts: Vec::new(),
        })
    }

    /// Returns `None` if the text between the braces is no placeholder, such as jq's `{id: .id}`.
    pub fn parse(inside: &str) -> Result<Option<Self>> {
        // These short forms are GNU parallel's.
        let spelled_out = match inside {
            "." => ":noext",
            "/" => ":name",
            "/." => ":stem",
            "//" => ":dir",
            _ => inside,
        };
        let is_word = |name: &str| !name.is_empty() && name.chars().all(char::is_alphabetic);
        let mut names = spelled_out.split(':');
        let field = names.next().and_then(TaskField::named);
        let Some(field) = field.filter(|_| names.clone().all(is_word)) else {
            return Ok(Self::with_colons(inside));
        };
        let Some(parts) = names.map(PathPart::named).collect() else {
            let placeholder = quoted(&format!("{{{inside}}}"));
            return Err(
                Error::invalid(format!("{placeholder} names no part of a path"))
                    .hint("use :name, :stem, :dir or :noext, or double the braces to keep them"),
            );
        };
        Ok(Some(Self {
            spelling: inside.to_owned(),
            field,
            parts,
        }))
    }

    /// Parses, and also refuses what is nearly a placeholder, since every task would get the typo.
    pub fn parse_minding_typos(inside: &str) -> Result<Option<Self>> {
        let parsed = Self::parse(inside)?;
        let name = inside.split(['.', ':', '/']).next();
        let name = name.unwrap_or_default().to_lowercase();
        let is_close = |field: &&str| strsim::osa_distance(&name, field) <= 1;
        match ["title", "payload", "attempt"].into_iter().find(is_close) {
            Some(field) if parsed.is_none() => {
                let typo = quoted(&format!("{{{inside}}}"));
                Err(Error::invalid(format!("{typo} is not a placeholder")).hint(format!(
                    "write {{{field}}} or a form like {{title:stem}} or {{payload.file}}, or double \
                     the braces to keep them"
                )))
            }
            _ => Ok(parsed),
        }
    }

    /// Whether the placeholder spells out its field, unlike `{}` and `{.}`, which other programs use.
    pub fn is_named(&self) -> bool {
        self.spelling.starts_with(char::is_alphabetic)
    }

    /// An error is the reason why this task can never run.
    pub fn value(
        &self,
        task: &Task,
        payload: Option<&Json>,
        slot: usize,
    ) -> Result<String, String> {
        let value = match &self.field {
            TaskField::Id => Some(task.id.to_string()),
            TaskField::Title => Some(exact_title(task, payload).into_owned()),
            TaskField::Slot => Some(slot.to_string()),
            TaskField::Attempt => Some(task.attempt().to_string()),
            TaskField::Payload => payload.map(|json| json.as_str().to_owned()),
            TaskField::InPayload(path) => payload
                .and_then(|json| json.at(path))
                .filter(|json| json.as_str() != "null")
                .map(|json| json.bare()),
        };
        let mut value = value.ok_or_else(|| format!("the task has no value for {self}"))?;
        if value.contains('\0') {
            return Err(format!(
                "the task has a NUL character in the value for {self}"
            ));
        }
        for part in &self.parts {
            value = part.of(&value);
        }
        Ok(value)
    }
}

impl fmt::Display for Placeholder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}}}", self.spelling)
    }
}
