//! What a caller can ask to have done to one task.

use crate::error::{Error, Result};
use crate::hint::argument;
use crate::model::{Account, Edit, Json, Name, Note, SecretHash, Status};
use crate::time::Span;

#[derive(Clone, Debug)]
pub enum Action {
    Start,
    Renew {
        lease: Option<Span>,
    },
    /// A supervisor renews the claim while its command runs. That is not counted as a call.
    KeepAlive {
        past_ceiling: bool,
    },
    /// An `exec` step has ended.
    Step {
        success: bool,
    },
    Done {
        result: Option<Json>,
    },
    /// The request's note is the reason.
    Fail {
        retry_in: Option<Span>,
        permanent: bool,
    },
    Reassign(Handoff),
    /// The request's note is the question.
    Ask {
        to: Option<Account>,
    },
    /// The request's note is the answer.
    Answer,
    Release {
        delay: Option<Span>,
    },
    Note,
    Accept,
    Return,
    Retry,
    Cancel,
    Close,
    Defer,
    Reopen,
    Trash,
    Restore,
    Edit(Box<Edit>),
}

#[derive(Clone, Debug)]
pub struct Handoff {
    pub to: Option<Account>,
    pub lane: Option<Name>,
    pub status: Status,
}

impl Action {
    /// The action that `fail` asks for, which is a question if `needs_human` is set. `name_of_to` is
    /// how the front end spells the argument `to`.
    pub fn failure(
        retry_in: Option<Span>,
        permanent: bool,
        needs_human: bool,
        to: Option<Account>,
        name_of_to: &str,
    ) -> Result<Self> {
        let choices = [retry_in.is_some(), permanent, needs_human];
        if choices.iter().filter(|given| **given).count() > 1 {
            let fault = "a failure has only one outcome: a later retry, no retry or a question";
            let [retry, permanent, ask] = ["retry_in", "permanent", "needs_human"].map(argument);
            let hint = "choose one of " + retry + ", " + permanent + " and " + ask;
            return Err(Error::invalid(fault).hint(hint));
        }
        match (needs_human, to) {
            (true, to) => Ok(Self::Ask { to }),
            (false, None) => Ok(Self::Fail {
                retry_in,
                permanent,
            }),
            (false, Some(_)) => {
                let fault = format!("{name_of_to} is only for a task that needs a person");
                Err(Error::invalid(fault).hint("add " + argument("needs_human")))
            }
        }
    }

    /// The command that asks for this action.
    pub fn name(&self) -> &'static str {
        self.words().0
    }

    /// The word that completes "the task was …".
    pub fn participle(&self) -> &'static str {
        self.words().1
    }

    fn words(&self) -> (&'static str, &'static str) {
        match self {
            Self::Start => ("start", "started"),
            Self::Renew { .. } => ("renew", "renewed"),
            Self::KeepAlive { .. } | Self::Step { .. } => ("exec", "worked on"),
            Self::Done { .. } => ("done", "finished"),
            Self::Fail { .. } => ("fail", "failed"),
            Self::Reassign(_) => ("reassign", "reassigned"),
            // Scripts know a question as `reassign` in `last_call`.
            Self::Ask { .. } => ("reassign", "asked about"),
            Self::Answer => ("answer", "answered"),
            Self::Release { .. } => ("release", "released"),
            Self::Note => ("note", "noted"),
            Self::Accept => ("review accept", "accepted"),
            Self::Return => ("review return", "sent back"),
            Self::Retry => ("retry", "retried"),
            Self::Cancel => ("cancel", "cancelled"),
            Self::Close => ("close", "closed"),
            Self::Defer => ("defer", "deferred"),
            Self::Reopen => ("reopen", "reopened"),
            Self::Trash => ("trash", "trashed"),
            Self::Restore => ("restore", "restored"),
            Self::Edit(_) => ("edit", "edited"),
        }
    }
}

/// What the caller offers to show that a claim is theirs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Proof {
    None,
    Token(SecretHash),
    /// A token from the environment, which may be left over from a claim that has ended.
    InheritedToken(SecretHash),
    /// The holder's word, given at a terminal, for the claim that they were shown.
    Confirmed(SecretHash),
}

impl Proof {
    pub fn token(self) -> Option<SecretHash> {
        match self {
            Self::Token(token) | Self::InheritedToken(token) => Some(token),
            Self::None | Self::Confirmed(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub action: Action,
    pub note: Option<Note>,
    pub proof: Proof,
}

impl Request {
    /// The renewal that a supervisor makes while its command runs.
    pub fn keep_alive(past_ceiling: bool) -> Self {
        Self::new(Action::KeepAlive { past_ceiling })
    }

    pub fn new(action: Action) -> Self {
        Self {
            action,
            note: None,
            proof: Proof::None,
        }
    }

    pub fn note(self, note: impl Into<Option<Note>>) -> Self {
        let note = note.into();
        Self { note, ..self }
    }

    pub fn proof(self, proof: Proof) -> Self {
        Self { proof, ..self }
    }
}
