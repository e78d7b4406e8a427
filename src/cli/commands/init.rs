//! `init`.

use clap::Args;
use serde_json::json;

use crate::cli::flags::keywords;
use crate::cli::help::examples;
use crate::cli::session::{QueueSource, create_folder_of};
use crate::cli::{Session, output};
use crate::error::{Error, OrCannot, Result};
use crate::model::{ReviewPolicy, Settings, SettingsChange, Visibility};
use crate::repository::Repository;
use crate::time::Span;

/// Create a queue, or change its settings and who shares it
#[derive(Args)]
#[command(after_help = examples!(
    "init --here",
    "init --lease 1h --review always",
    "init --db team/queue.db --group users",
))]
pub struct InitArgs {
    /// Give this git repository its own queue, or trust the queue that it already has
    #[arg(long)]
    here: bool,
    /// Whether members see only their own tasks, or all active tasks
    ///
    /// A new queue starts with `own`. A new queue that --here creates starts with `all`.
    #[arg(long)]
    visibility: Option<Visibility>,
    /// The default lease for `claim`; a new queue starts with 15m
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
    lease: Option<Span>,
    /// Which finished tasks go to review
    ///
    /// A new queue starts with `assigned`. A task's own --review or --no-review overrides this
    /// setting.
    #[arg(long, value_name = "WHEN", value_parser = keywords::parser::<ReviewPolicy>())]
    review: Option<ReviewPolicy>,
    /// Share the queue, and its folder, with this Unix group; on PostgreSQL, with this role
    #[arg(long)]
    group: Option<String>,
}

impl InitArgs {
    pub fn run(self, given: &Session) -> Result<()> {
        let repository = self.here.then(|| repository_here(given)).transpose()?;
        // An agent of a superproject has no account in the queue that a submodule is about to get.
        let found = given.repository().map(Repository::queue);
        if repository
            .as_ref()
            .is_none_or(|here| Some(here.queue()) == found)
        {
            given.follow_binding();
        }
        let session = &Session {
            db: (repository.as_ref().map(Repository::queue)).or(given.db.clone()),
            ..given.clone()
        };
        let (access, group) = (session.access()?, self.group.as_deref());
        if let Some(path) = access.location.file().filter(|_| access.is_missing()) {
            // The group must be able to pass through the folders above its own.
            create_folder_of(path, if group.is_some() { 0o755 } else { 0o700 })?;
            if let Some(group) = group {
                access.share_folder(group)?;
            }
        }
        let (queue, created) = session.create()?;
        let change = SettingsChange {
            visibility: (self.visibility).or((self.here && created).then_some(Visibility::All)),
            lease: self.lease,
            review: self.review,
        };
        let (settings, group) = queue.configure(change, group)?;
        if let Some(repository) = &repository {
            repository.trust()?;
        }

        let path = queue.location().to_string();
        session.remark(&describe(&path, &settings, group.as_deref()));
        match given.source() {
            QueueSource::Variable if self.here => {
                output::warn(
                    "CLAIMQ_DB is set, and other commands use that queue until you unset it",
                );
            }
            QueueSource::User if !self.here && repository_here(given).is_ok() => {
                session.remark(
                    "This is your personal queue. `claimq init --here` gives this repository its \
                     own queue.",
                );
            }
            _ => {}
        }
        let json = json!({
            "db": path,
            "created": created,
            "visibility": settings.visibility,
            "group": group,
            "lease": settings.lease,
            "review": settings.review,
        });
        session.answer(&json, String::new)
    }
}

/// In a submodule, this is the superproject while its queue is refused for want of trust.
fn repository_here(session: &Session) -> Result<Repository> {
    if session.db.is_some() {
        return Err(Error::invalid("--here and --db each name a queue").hint("choose one"));
    }
    let folder = std::env::current_dir().or_cannot("find the current folder")?;
    let refused =
        Repository::with_queue_for(&folder)?.filter(|found| found.require_usable().is_err());
    refused.or(Repository::around(&folder)?).ok_or_else(|| {
        Error::invalid(format!("{} is not in a git worktree", folder.display()))
            .hint("run `git init` first, or leave out --here")
    })
}

fn describe(path: &str, settings: &Settings, group: Option<&str>) -> String {
    let seen = match settings.visibility {
        Visibility::All => "every active task",
        Visibility::Own => "their own tasks",
    };
    let mut line = format!("Members of {path} see {seen}");
    if let Some(group) = group {
        line += &format!(". The queue is shared with the group {group}");
    }
    let reviewed = match settings.review {
        ReviewPolicy::Assigned => "assigned",
        ReviewPolicy::Always => "all",
        ReviewPolicy::Never => "no",
    };
    format!(
        "{line}. By default a claim's lease is {}, and {reviewed} work goes to review.",
        settings.lease
    )
}
