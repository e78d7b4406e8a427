//! `purge`.

use clap::Args;
use serde_json::json;

use crate::cli::help::examples;
use crate::cli::output::progress;
use crate::cli::targets::{IdArgument, Targets};
use crate::cli::{Session, complete, prompt};
use crate::error::{Error, Result};
use crate::model::Purge;
use crate::queue::PurgeScope;
use crate::render::counted;
use crate::secrets;
use crate::selection::NameList;
use crate::time::{Span, clock};

/// Delete finished or trashed tasks for good
///
/// A task that has unfinished sub-tasks is kept. A purge works even on a full disk. If a purge is
/// interrupted, run it again to finish the job.
#[derive(Args)]
#[command(group = clap::ArgGroup::new("which").required(true).multiple(true))]
#[command(after_help = examples!("purge --older-than 90d --yes", "purge --lane images --dry-run"))]
pub struct PurgeArgs {
    /// These tasks, like 12, 5-7 or key:KEY, or - for ids on stdin
    #[arg(value_name = "ID", group = "which", conflicts_with_all = ["lane", "older_than", "trash"], add = complete::tasks())]
    ids: Vec<IdArgument>,
    /// Only tasks in these lanes, like a,b; may be repeated
    #[arg(long, short, group = "which", add = complete::lanes())]
    lane: Vec<NameList>,
    /// Finished and trashed tasks that have not changed for this long, like 90d
    #[arg(long, value_name = "DURATION", group = "which", value_parser = Span::parse_age)]
    older_than: Option<Span>,
    /// Every task in the trash
    #[arg(long, group = "which", conflicts_with = "older_than")]
    trash: bool,
    /// Count the tasks, and delete nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl PurgeArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let purge = match self.older_than {
            Some(age) => Purge::FinishedBy(clock::queue_time() - age),
            None if self.trash => Purge::Trash,
            None => Purge::Finished,
        };
        let (scope, count) = self.survey(session, purge)?;
        let tasks = counted(count, "task");
        if self.dry_run {
            return session.answer(&json!({ "purged": count, "dry_run": true }), || {
                format!("{tasks} would be purged\n")
            });
        }
        let question = format!("Delete {tasks} for good?");
        let agreed =
            self.yes || (session.can_prompt() && (count == 0 || prompt::confirm(&question)?));
        if !agreed {
            return Err(Error::invalid(format!(
                "purging {tasks} was not confirmed, so nothing was deleted"
            ))
            .hint("add --yes to go ahead"));
        }
        let _room = session.access()?.release_reserve();
        let queue = session.open()?;
        let bar = progress::counter(session, "Purging", Some(count));
        let purged = queue.purge(purge, &scope, |purged| bar.set_position(purged))?;
        drop(bar);
        secrets::tidy(&queue);
        session.confirm(
            &json!({ "purged": purged, "dry_run": false }),
            &format!("{} purged", counted(purged, "task")),
        )
    }

    /// The reserve is made again after this, because others could take its room while a question waits.
    fn survey(&self, session: &Session, purge: Purge) -> Result<(PurgeScope, u64)> {
        let _room = session.access()?.release_reserve();
        let scope = if self.ids.is_empty() {
            PurgeScope::Lanes(NameList::flatten(self.lane.clone()))
        } else {
            let named = Targets::named(session, &self.ids, None)?;
            PurgeScope::Tasks(named.ids.into_iter().collect())
        };
        let queue = session.open()?;
        if !self.dry_run {
            // Giving room back is tried again at the end, where a failure is reported.
            let _ = queue.give_room_back();
        }
        let count = queue.count_to_purge(purge, &scope)?;
        Ok((scope, count))
    }
}
