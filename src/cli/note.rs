//! `note`.

use std::path::Path;

use clap::Args;

use super::act::{Act, Targets, Token, inherited_id, own_task};
use super::{Session, complete, input};
use crate::error::{Error, Result};
use crate::model::{Action, NOTE_BYTES, TaskId};

#[derive(Args)]
#[command(override_usage = "claimq note [OPTIONS] [ID] <TEXT>...")]
pub struct AddNote {
    /// The task [default: $CLAIMQ_ID], then the note's words, or - to read it from stdin
    #[arg(value_name = "TEXT", required = true, add = complete::tasks())]
    words: Vec<String>,
    #[command(flatten)]
    token: Token,
}

impl AddNote {
    pub fn run(self, session: &Session) -> Result<()> {
        let (id, words) = match self.words.split_first().map(|(first, rest)| (first.parse::<TaskId>(), rest)) {
            Some((Ok(id), [])) if inherited_id()?.is_none_or(|own| own == id) => {
                return Err(
                    Error::invalid("the note's text is missing").hint(format!("like `claimq note {id} halfway`"))
                );
            }
            Some((Ok(id), rest @ [_, ..])) => (Some(id), rest),
            _ => (None, self.words.as_slice()),
        };
        let text = if words == ["-"] { input::text(Path::new("-"), NOTE_BYTES)? } else { words.join(" ") };
        let note = Some(text.parse()?);
        let targets = Targets::one(own_task(session, id, &Action::Note)?);
        Act { session, targets, action: Action::Note, note, token: Some(&self.token) }.run()
    }
}
