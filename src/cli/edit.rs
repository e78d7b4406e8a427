//! `edit`.

use std::io::Write;

use clap::Args;

use super::act::{Act, Targets, Token};
use super::decide::Ids;
use super::holder::Remark;
use super::task_flags::{Content, Dates};
use super::{Session, complete, prompt};
use crate::error::{Error, Result};
use crate::model::{
    Account, Action, Clearable, Description, Edit, Name, Overrides, Request, Status, TaskId, Title, permission,
};

#[derive(Args)]
pub struct EditTasks {
    #[command(flatten)]
    tasks: Ids,
    /// The new title
    #[arg(long, allow_hyphen_values = true)]
    title: Option<Title>,
    #[command(flatten)]
    content: Content,
    #[command(flatten)]
    dates: Dates,
    /// Also wait for these tasks
    #[arg(long, value_name = "IDS", value_delimiter = ',', add = complete::tasks())]
    block_on: Vec<TaskId>,
    /// No longer wait for these tasks
    #[arg(long, value_name = "IDS", value_delimiter = ',', add = complete::tasks())]
    unblock: Vec<TaskId>,
    /// Unset a field; may be repeated
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    clear: Vec<Clearable>,
    #[command(flatten)]
    remark: Remark,
    #[command(flatten)]
    token: Token,
    #[command(flatten, next_help_heading = "Overrides, for staff")]
    overrides: OverrideFlags,
}

#[derive(Args)]
struct OverrideFlags {
    /// Set the status, which ends any claim
    #[arg(long)]
    status: Option<Status>,
    /// Assign it to this account, which ends anyone else's claim
    #[arg(long, value_name = "ACCOUNT", conflicts_with = "unassign", add = complete::accounts())]
    assign: Option<Account>,
    /// Assign it to nobody
    #[arg(long)]
    unassign: bool,
    /// Move it to this lane
    #[arg(long, short, alias = "queue", add = complete::lanes())]
    lane: Option<Name>,
    /// End its claim
    #[arg(long)]
    release: bool,
    /// Give it all its retries again
    #[arg(long)]
    reset_retries: bool,
}

impl EditTasks {
    pub fn run(self, session: &Session) -> Result<()> {
        let OverrideFlags { status, assign, unassign, lane, release, reset_retries } = self.overrides;
        let assigned_to = (unassign || assign.is_some()).then_some(assign);
        let edit = Edit {
            title: self.title,
            description: self.content.description()?,
            payload: self.content.payload()?,
            requires_review: self.content.requires_review(),
            set: self.content.set,
            priority: self.content.priority,
            kind: self.content.kind,
            due_at: self.dates.due,
            scheduled_for: self.dates.at,
            max_retries: self.content.max_retries,
            stage: self.content.stage,
            block_on: self.block_on,
            unblock: self.unblock,
            clear: self.clear,
            overrides: Overrides { status, assigned_to, lane: lane.map(Some), release, reset_retries },
        };
        let in_editor = edit.is_empty() && session.can_prompt();
        let action = Action::Edit(Box::new(edit));
        let targets = Targets::named(session, &self.tasks.ids, Some(&action))?;
        let act = Act { session, targets, action, note: self.remark.note, token: Some(&self.token) };
        match act.targets.ids[..] {
            [id] if in_editor => edit_description(id, act),
            _ => act.run(),
        }
    }
}

/// No lock is held while the editor is open, so the text is compared with what it was before it is replaced.
pub fn edit_description(id: TaskId, act: Act) -> Result<()> {
    let session = act.session;
    let original = session.open()?.read(|reader| {
        let task = reader.task(id)?;
        permission::authorize(&task, &Request::new(Action::Edit(Box::default())), &reader.context)?;
        Ok(reader.texts(&task)?.description)
    })?;
    let original_text = original.as_deref().unwrap_or_default();
    let Some(draft) = prompt::edit_text(original_text)?.filter(|draft| draft != original_text) else {
        session.remark(&format!("The editor saved no change, so #{id} is as it was"));
        return Ok(());
    };
    let save = |description: Description| {
        let edit = match description.is_empty() {
            true => Edit { clear: vec![Clearable::Description], ..Edit::default() },
            false => Edit { description: Some(description), ..Edit::default() },
        };
        Act { action: Action::Edit(Box::new(edit)), ..act }.run_with(|writer, id, request| {
            if writer.texts(&writer.task(id)?)?.description != original {
                return Err(Error::conflict(format!(
                    "someone changed the description of task {id} while you edited it"
                )));
            }
            writer.act(id, request)
        })
    };
    draft.parse().and_then(save).map_err(|error| error.hint(keep_draft(id, &draft)))
}

/// Returns a hint that says where the draft is.
fn keep_draft(id: TaskId, draft: &str) -> String {
    let keep = || {
        let mut file = tempfile::Builder::new().prefix(&format!("claimq-{id}-")).suffix(".md").tempfile()?;
        writeln!(file, "{draft}")?;
        std::io::Result::Ok(file.keep()?.1)
    };
    match keep() {
        Ok(path) => {
            format!("your draft is kept; to save it, run `claimq edit {id} --description-file {}`", path.display())
        }
        Err(_) => format!("your draft could not be put in a file, so here it is:\n{draft}"),
    }
}
