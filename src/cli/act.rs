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
use crate::queue::{Batch, Preview, Queue, TaskQuery};
use crate::render::text::one_line;
use crate::render::{self, counted, timeline};
use crate::spool::Spooled;
use crate::time::{Timestamp, Zone};

#[derive(Args)]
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
        match self.text_for(id).as_deref().map(SecretHash::of) {
            Some(hash) if self.token.is_some() => Proof::Token(hash),
            Some(hash) => Proof::InheritedToken(hash),
            None => Proof::None,
        }
    }
}

/// One action on some tasks, ready to be applied.
pub struct Act<'a> {
    pub session: &'a Session,
    pub targets: Targets,
    pub action: Action,
    pub note: Option<Note>,
    /// This is `None` for a command that needs no claim, and so pays no heed to `CLAIMQ_TOKEN`.
    pub token: Option<&'a TokenFlag>,
}

impl<'a> Act<'a> {
    pub fn new(session: &'a Session, targets: Targets, action: Action, note: Option<Note>) -> Self {
        Self {
            session,
            targets,
            action,
            note,
            token: None,
        }
    }

    pub fn with_token(mut self, token: &'a TokenFlag) -> Self {
        self.token = Some(token);
        self
    }

    pub fn run(self) -> Result<()> {
        let (session, ids) = (self.session, &self.targets.ids);
        let queue = session.open()?;
        let acted = with_confirmation(session, &queue, ids, |confirmed| {
            queue.act_on_all(&self.batch(confirmed))
        })?;
        session.remark(&match (&acted.last, ids.len()) {
            (Some(view), 1) => render::confirmation(&self.action, view, Timestamp::now()),
            (_, count) => format!("{} {}", counted(count, "task"), self.action.participle()),
        });
        if !session.json {
            acted.new_notes.values().flatten().for_each(tell_of_note);
            return Ok(());
        }
        let mut answer = Spool::array_if(self.targets.are_several);
        acted.each_view(|view| answer.push_json(&TaskJson::of(view)))?;
        answer.print()
    }

    /// Prints what an edit would change, and changes nothing.
    pub fn preview(self) -> Result<()> {
        let previews = (self.session.open()?).preview(&self.batch(&Confirmed::new()))?;
        print_previews(self.session, previews, self.targets.are_several)
    }

    /// Applies the action to the one task `id` through an `operation` of its own.
    pub fn run_with(
        self,
        id: TaskId,
        operation: impl Fn(&Queue, &Request) -> Result<TaskView>,
    ) -> Result<()> {
        let queue = self.session.open()?;
        let view = with_confirmation(self.session, &queue, &[id], |confirmed| {
            operation(&queue, &self.request().proof(self.proof(id, confirmed)))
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

    fn batch(&self, confirmed: &Confirmed) -> Batch<'_> {
        let ids = &self.targets.ids;
        let proofs = ids.iter().map(|&id| (id, self.proof(id, confirmed)));
        Batch {
            ids,
            request: self.request(),
            proofs: proofs.filter(|(_, proof)| *proof != Proof::None).collect(),
            with_views: self.session.json || (ids.len() == 1 && self.session.is_watched()),
        }
    }

    pub fn proof(&self, id: TaskId, confirmed: &Confirmed) -> Proof {
        match confirmed.get(&id) {
            Some(token) => Proof::Confirmed(*token),
            None => self.token.map_or(Proof::None, |token| token.proof_for(id)),
        }
    }
}

/// Answers a dry run. With `as_array`, its JSON is an array.
pub fn print_previews(
    session: &Session,
    mut previews: Spooled<Preview>,
    as_array: bool,
) -> Result<()> {
    let mut answer = Spool::array_if(session.json && as_array);
    previews.each(|preview| {
        if session.json {
            return answer.push_json(&preview);
        }
        let Some(title) = &preview.title else {
            return answer.push(&format!("#{} (hidden)\n", preview.id));
        };
        let mut lines = timeline::changes(&preview.changes, Zone::local());
        if lines.is_empty() {
            lines.push("nothing would change".to_owned());
        }
        let (title, lines) = (one_line(title), lines.join("\n  "));
        answer.push(&format!("#{} {title}\n  {lines}\n", preview.id))
    })?;
    answer.print()?;
    session.remark("This was a dry run, so nothing is changed.");
    Ok(())
}

/// A new note is printed with no terminal too, since the holder may be a script or an agent.
fn tell_of_note(entry: &Entry) {
    output::tell(timeline::new_note(entry).trim_end());
}

/// The claims that their holder has agreed, at a terminal, to act on without the token.
pub type Confirmed = BTreeMap<TaskId, SecretHash>;

/// Runs `attempt`, and if it lacks a token at a terminal, asks the holder and runs it again. The
/// holder's word covers only the claims that stood when it was asked for.
pub fn with_confirmation<T>(
    session: &Session,
    queue: &Queue,
    ids: &[TaskId],
    attempt: impl Fn(&Confirmed) -> Result<T>,
) -> Result<T> {
    let refusal = match attempt(&Confirmed::new()) {
        Err(error) if error.code == Code::TokenRequired && session.can_prompt() => error,
        outcome => return outcome,
    };
    let mut tokens = Confirmed::new();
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
    attempt(&tokens)
}
