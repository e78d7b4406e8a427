//! The path that every command on tasks shares: find the ids and the token, write once, and answer.

use std::collections::BTreeMap;

use clap::Args;

use super::output::{self, Spool};
use super::session::variable;
use super::targets::Targets;
use super::{Session, prompt};
use crate::error::{Code, Result};
use crate::json::TaskJson;
use crate::model::{Action, Entry, Note, Proof, Request, SecretHash, TaskId, TaskView};
use crate::queue::{Batch, Queue, TaskQuery};
use crate::render::{self, counted, timeline};
use crate::time::Timestamp;

#[derive(Args, Default)]
pub struct TokenFlag {
    /// The claim's token [default: $CLAIMQ_TOKEN, unless $CLAIMQ_ID names another task]
    #[arg(long)]
    token: Option<String>,
}

impl TokenFlag {
    pub fn text_for(&self, id: TaskId) -> Option<String> {
        let is_for_this_task = || variable("CLAIMQ_ID").is_none_or(|own| own.parse() == Ok(id));
        self.token
            .clone()
            .or_else(|| variable("CLAIMQ_TOKEN").filter(|_| is_for_this_task()))
    }

    pub fn proof_for(&self, id: TaskId) -> Proof {
        let proof = if self.token.is_some() {
            Proof::Token
        } else {
            Proof::InheritedToken
        };
        self.text_for(id)
            .map_or(Proof::None, |token| proof(SecretHash::of(&token)))
    }
}

pub struct Act<'a> {
    pub session: &'a Session,
    pub targets: Targets,
    pub action: Action,
    pub note: Option<Note>,
    /// `None` for a command that needs no claim, and so pays no heed to `CLAIMQ_TOKEN`.
    pub token: Option<&'a TokenFlag>,
}

impl Act<'_> {
    pub fn run(self) -> Result<()> {
        let (session, ids) = (self.session, &self.targets.ids);
        let queue = session.open()?;
        let acted = with_confirmation(session, &queue, ids, |confirmed| {
            let mut proofs = BTreeMap::new();
            for &id in ids {
                let proof = confirmed(id).unwrap_or_else(|| self.own_proof(id));
                if proof != Proof::None {
                    proofs.insert(id, proof);
                }
            }
            queue.act_on_all(&Batch {
                ids,
                request: self.request(),
                proofs,
                with_views: session.json,
            })
        })?;
        session.remark(&match (&acted.last, ids.len()) {
            (Some(view), 1) => render::confirmation(&self.action, view, Timestamp::now()),
            (_, count) => format!("{} {}", counted(count, "task"), self.action.participle()),
        });
        if !session.json {
            acted.new_notes.values().flatten().for_each(tell_of_note);
            return Ok(());
        }
        let mut answer = Spool::new();
        acted.each_view(|view| self.targets.add_to_answer(&mut answer, view))?;
        self.targets.print_answer(answer)
    }

    /// Prints what an edit would change, and changes nothing.
    pub fn preview(self) -> Result<()> {
        let ids = &self.targets.ids;
        let previews = self.session.open()?.preview(&Batch {
            ids,
            request: self.request(),
            proofs: ids.iter().map(|id| (*id, self.own_proof(*id))).collect(),
            with_views: false,
        })?;
        let mut answer = Spool::new();
        previews.each(|preview| {
            if self.session.json {
                return self.targets.add_value(&mut answer, &preview);
            }
            let mut lines = timeline::changes(&preview.changes);
            if lines.is_empty() {
                lines.push("nothing would change".to_owned());
            }
            let title = render::text::one_line(&preview.title);
            answer.push(&format!(
                "#{} {title}\n  {}\n",
                preview.id,
                lines.join("\n  ")
            ))
        })?;
        if self.session.json {
            return self.targets.print_answer(answer);
        }
        answer.print()?;
        self.session
            .remark("This was a dry run, so nothing is changed.");
        Ok(())
    }

    /// For a change to the one task `id` that has an operation of its own.
    pub fn run_with(
        self,
        id: TaskId,
        operation: impl Fn(&Queue, &Request) -> Result<TaskView>,
    ) -> Result<()> {
        let queue = self.session.open()?;
        let view = with_confirmation(self.session, &queue, &[id], |confirmed| {
            let proof = confirmed(id).unwrap_or_else(|| self.own_proof(id));
            operation(&queue, &self.request().proof(proof))
        })?;
        let line = render::confirmation(&self.action, &view, Timestamp::now());
        if !self.session.json {
            view.new_notes.iter().flatten().for_each(tell_of_note);
        }
        self.session.confirm(&TaskJson::of(&view), &line)
    }

    fn request(&self) -> Request {
        Request::new(self.action.clone()).note(self.note.clone())
    }

    fn own_proof(&self, id: TaskId) -> Proof {
        self.token.map_or(Proof::None, |token| token.proof_for(id))
    }
}

/// Unlike a remark it is printed with no terminal too, since the holder may be a script or an agent.
fn tell_of_note(entry: &Entry) {
    output::tell(timeline::new_note(entry).trim_end());
}

/// Runs `attempt`, and if it lacks a token at a terminal, runs it again on the holder's word. That
/// word covers only the claims that stood when it was asked for.
pub fn with_confirmation<T>(
    session: &Session,
    queue: &Queue,
    ids: &[TaskId],
    attempt: impl Fn(&dyn Fn(TaskId) -> Option<Proof>) -> Result<T>,
) -> Result<T> {
    let refusal = match attempt(&|_| None) {
        Err(error) if error.code == Code::TokenRequired && session.can_prompt() => error,
        outcome => return outcome,
    };
    let mut tokens = BTreeMap::new();
    for task in queue.tasks(TaskQuery::Ids(ids))? {
        if let Some(claim) = task.claim.filter(|claim| !claim.personal) {
            tokens.insert(task.id, claim.token);
        }
    }
    let names: Vec<_> = tokens.keys().map(|id| format!("#{id}")).collect();
    let question = format!(
        "A worker of yours may still be running {}. Go on without its token?",
        names.join(", ")
    );
    if !prompt::confirm(&question)? {
        return Err(refusal);
    }
    attempt(&|id| tokens.get(&id).copied().map(Proof::Confirmed))
}
