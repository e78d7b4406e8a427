//! The way out of an error, as a value that each front end words for itself.
//!
//! A hint is prose with typed parts, joined by `+`. `Display` words it for the command line, and
//! `tools::hints` words it for an agent, which has tools and no shell. A hint that only the command
//! line can show may be all prose.

use std::fmt::{self, Display};
use std::ops::Add;

use serde::{Serialize, Serializer};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint(pub Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Prose(String),
    /// A command to run, with the id of the task to run it on.
    Command(Suggest, Option<i64>),
    /// An argument of the refused request, by its name in snake case.
    Argument(&'static str),
    /// How to give the token of this task's claim, or to replace a lost one.
    GiveToken(i64),
    /// How to write valid JSON.
    FixJson,
    /// `Error::partway` replaces this part when earlier transactions have committed.
    NothingChanged,
}

/// A command that a hint can suggest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Suggest {
    Accept,
    Add,
    Assign,
    Claim,
    ClaimWhenReady,
    /// Unsets the field with this name.
    Clear(&'static str),
    EditHelp,
    EndClaim,
    ListAll,
    ListTrash,
    Note,
    NoteWithText,
    Publish,
    Reassign,
    Release,
    Resume,
    Return,
    ReturnWithNote,
    Show,
    ShowTree,
    /// The words of a command that only the command line has.
    CliOnly(String),
}

impl Suggest {
    pub fn on(self, task: impl Into<i64>) -> Hint {
        Part::Command(self, Some(task.into())).into()
    }

    pub fn hint(self) -> Hint {
        Part::Command(self, None).into()
    }

    /// Returns the words that follow `claimq` on the command line.
    pub fn line(&self, task: Option<i64>) -> String {
        let id = task.map(|id| format!(" {id}")).unwrap_or_default();
        match self {
            Self::Accept => format!("review accept{id}"),
            Self::Add => "add".to_owned(),
            Self::Assign => format!("edit{id} --assign ACCOUNT"),
            Self::Claim => format!("claim{id}"),
            Self::ClaimWhenReady => format!("claim{id} --wait"),
            Self::Clear(field) => format!("edit{id} --clear {field}"),
            Self::EditHelp => "edit --help".to_owned(),
            Self::EndClaim => format!("edit{id} --release"),
            Self::ListAll => "list --all".to_owned(),
            Self::ListTrash => "list --stage trashed".to_owned(),
            Self::Note => format!("note{id}"),
            Self::NoteWithText => format!("note{id} TEXT"),
            Self::Publish => format!("edit{id} --stage active"),
            Self::Reassign => format!("reassign{id}"),
            Self::Release => format!("release{id}"),
            Self::Resume => format!("claim{id} --resume"),
            Self::Return => format!("review return{id}"),
            Self::ReturnWithNote => format!("review return{id} --note TEXT"),
            Self::Show => format!("show{id}"),
            Self::ShowTree => format!("show{id} --tree"),
            Self::CliOnly(words) => format!("{words}{id}"),
        }
    }
}

pub fn cli_only(words: impl Into<String>) -> Suggest {
    Suggest::CliOnly(words.into())
}

pub fn argument(name: &'static str) -> Hint {
    Part::Argument(name).into()
}

pub fn nothing_changed() -> Hint {
    Part::NothingChanged.into()
}

impl Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Prose(text) => f.write_str(text),
            Self::Command(command, task) => write!(f, "`claimq {}`", command.line(*task)),
            Self::Argument(name) => write!(f, "--{}", name.replace('_', "-")),
            Self::GiveToken(id) => write!(
                f,
                "pass the claim's token with --token or in CLAIMQ_TOKEN; if it is lost, \
                 `claimq claim {id} --resume` gives a new one, or staff can end the claim with \
                 `claimq edit {id} --release`"
            ),
            Self::FixJson => f.write_str(
                r#"quote it for the shell, like '{"file":"a.png"}', or build it with --set file=a.png"#,
            ),
            Self::NothingChanged => f.write_str("nothing was changed"),
        }
    }
}

impl Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| part.fmt(f))
    }
}

impl Serialize for Hint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl From<Part> for Hint {
    fn from(part: Part) -> Self {
        Self(vec![part])
    }
}

impl<T: Into<String>> From<T> for Hint {
    fn from(text: T) -> Self {
        Part::Prose(text.into()).into()
    }
}

impl<T: Into<Self>> Add<T> for Hint {
    type Output = Self;

    fn add(mut self, rest: T) -> Self {
        self.0.extend(rest.into().0);
        self
    }
}

impl Add<Hint> for &str {
    type Output = Hint;

    fn add(self, rest: Hint) -> Hint {
        Hint::from(self) + rest
    }
}
