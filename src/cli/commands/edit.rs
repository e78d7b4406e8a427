//! `edit`.

use std::io::Write;

use clap::Args;

use crate::cli::act::{Act, TokenFlag};
use crate::cli::flags::task::{ContentFlags, DateFlags, ParentFlag};
use crate::cli::flags::{NoteFlag, TaskIds};
use crate::cli::help::examples;
use crate::cli::help::headings::GlobalsLast;
use crate::cli::recording::CorrectionFlags;
use crate::cli::targets::{Targets, find_all};
use crate::cli::{Session, complete, prompt};
use crate::error::{Error, Result};
use crate::model::{
    Account, Action, Clearable, Description, Edit, Name, Overrides, Status, TaskId, Title,
};
use crate::queue::DetailRequest;
use crate::selection::TaskList;

/// Change tasks
///
/// Only the fields that you name change. A claimed task stays claimed when you change its content.
/// At a terminal, `edit` with no flags opens the description in $VISUAL or $EDITOR.
///
/// Words after -- replace a command that you submitted, unless the command is running. The new
/// command has the same folder and environment.
#[derive(Args)]
#[command(after_help = examples!(
    "edit 1 --priority urgent --clear due",
    "edit 1 --release --assign me",
    "edit 1 --priority low --dry-run",
    "edit 3 -- make release",
))]
#[command(globals_last())]
pub struct EditArgs {
    #[command(flatten)]
    tasks: TaskIds,
    /// The new title
    #[arg(long, allow_hyphen_values = true)]
    title: Option<Title>,
    #[command(flatten)]
    content: ContentFlags,
    #[command(flatten)]
    dates: DateFlags,
    #[command(flatten)]
    parent: ParentFlag,
    /// Also wait until these tasks succeed; the task's holder may use this flag too
    #[arg(long, value_name = "IDS", add = complete::tasks())]
    block_on: Vec<TaskList>,
    /// Also wait until these tasks end, even if they fail or are cancelled
    #[arg(long, value_name = "IDS", add = complete::tasks())]
    after: Vec<TaskList>,
    /// Stop waiting for these tasks
    #[arg(long, value_name = "IDS", add = complete::tasks())]
    unblock: Vec<TaskList>,
    /// Take this tag off; may be repeated
    #[arg(long, value_name = "TAG", add = complete::tags())]
    untag: Vec<Name>,
    /// Unset a field; may be repeated
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    clear: Vec<Clearable>,
    /// Move the task to this lane; only staff can move a task that is held
    #[arg(long, short, alias = "queue", add = complete::lanes())]
    lane: Option<Name>,
    #[command(flatten)]
    correction: CorrectionFlags,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    remark: NoteFlag,
    #[command(flatten)]
    token: TokenFlag,
    #[command(flatten, next_help_heading = "Overrides, for staff")]
    overrides: OverrideFlags,
}

#[derive(Args)]
struct OverrideFlags {
    /// Set the status, which ends any claim
    #[arg(long)]
    status: Option<Status>,
    /// Assign the task to this account, and end anyone else's claim
    #[arg(long, value_name = "ACCOUNT", conflicts_with = "unassign", add = complete::accounts())]
    assign: Option<Account>,
    /// Assign the task to nobody
    #[arg(long)]
    unassign: bool,
    /// End the task's claim
    #[arg(long)]
    release: bool,
    /// Give the task all its retries again
    #[arg(long)]
    reset_retries: bool,
}

impl EditArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let staff = self.overrides;
        let mut edit = Edit {
            title: self.title,
            description: self.content.description()?,
            payload: self.content.payload()?,
            requires_review: self.content.requires_review(),
            set: self.content.set,
            argv: None,
            priority: self.content.priority,
            kind: self.content.kind,
            due_at: self.dates.due,
            scheduled_for: self.dates.at,
            max_retries: self.content.max_retries,
            stage: self.content.stage,
            mutex: self.content.mutex,
            tag: self.content.tag,
            untag: self.untag,
            parent: self.parent.find(session)?,
            reviewer: self.content.reviewer,
            block_on: find_all(session, self.block_on)?,
            after: find_all(session, self.after)?,
            unblock: find_all(session, self.unblock)?,
            clear: self.clear,
            overrides: Overrides {
                status: staff.status,
                assigned_to: (staff.unassign || staff.assign.is_some()).then_some(staff.assign),
                lane: self.lane.map(Some),
                release: staff.release,
                reset_retries: staff.reset_retries,
            },
        };
        let action = Action::Edit(Box::new(edit.clone()));
        let targets = Targets::named(session, &self.tasks.ids, Some(&action))?;
        if self.correction.is_given() {
            let [id] = targets.ids[..] else {
                return Err(Error::invalid(
                    "you can replace the command of only one task at a time",
                )
                .hint("name one task, like `claimq edit 7 -- make release`"));
            };
            let task = session.open()?.detail(id, &DetailRequest::BARE)?;
            self.correction.add_to(&mut edit, task.view)?;
        }
        let in_editor = edit.is_empty() && session.can_prompt();
        let action = Action::Edit(Box::new(edit));
        let act = Act::new(session, targets, action, self.remark.note);
        let act = act.with_token(&self.token);
        match act.targets.ids[..] {
            _ if self.dry_run => act.preview(),
            [id] if in_editor => edit_description(id, act),
            _ => act.run(),
        }
    }
}

/// No lock is held while the editor is open, so the text is replaced only if it is as it was.
pub fn edit_description(id: TaskId, act: Act) -> Result<()> {
    let session = act.session;
    let original = session.open()?.description_to_edit(id)?;
    let original_text = original.as_deref().unwrap_or_default();
    let Some(draft) = prompt::edit_text(original_text)?.filter(|draft| draft != original_text)
    else {
        session.remark(&format!(
            "The editor saved no change, so #{id} is as it was"
        ));
        return Ok(());
    };
    let save = |description: Description| {
        let edit = Edit {
            description: Some(description),
            ..Edit::default()
        };
        let action = Action::Edit(Box::new(edit));
        Act { action, ..act }.run_with(id, |queue, request| {
            queue.act_if(id, request, |_, texts| {
                match texts.description == original {
                    true => Ok(()),
                    false => Err(Error::conflict(format!(
                        "someone changed the description of task {id} while you edited it"
                    ))),
                }
            })
        })
    };
    match draft.parse().and_then(save) {
        Err(error) if !draft.is_empty() => Err(error.hint(keep_draft(id, &draft))),
        outcome => outcome,
    }
}

/// Returns a hint that says where the draft is.
fn keep_draft(id: TaskId, draft: &str) -> String {
    let keep = || {
        let mut file = tempfile::Builder::new()
            .prefix(&format!("claimq-{id}-"))
            .suffix(".md")
            .tempfile()?;
        writeln!(file, "{draft}")?;
        std::io::Result::Ok(file.keep()?.1)
    };
    match keep() {
        Ok(path) => format!(
            "your draft is kept; to save it, run `claimq edit {id} --description-file {}`",
            path.display()
        ),
        Err(_) => format!("your draft could not be put in a file, so here it is:\n{draft}"),
    }
}
