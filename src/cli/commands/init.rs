//! `init`.

use clap::Args;
use serde_json::json;

use crate::cli::Session;
use crate::cli::help::examples;
use crate::cli::session::create_folder_of;
use crate::error::Result;
use crate::model::Visibility;

/// Create a queue, or change who shares it
#[derive(Args)]
#[command(after_help = examples!("init --visibility all", "init --db team/queue.db --group users"))]
pub struct InitArgs {
    /// Whether members see only their own tasks, or every active one; a new queue has own
    #[arg(long)]
    visibility: Option<Visibility>,
    /// Share the queue, and its folder, with this Unix group; on PostgreSQL, with this role
    #[arg(long)]
    group: Option<String>,
}

impl InitArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let access = session.access()?;
        if let Some(path) = access.location.file().filter(|_| access.is_missing()) {
            // The group must be able to pass through the folders above its own.
            create_folder_of(path, if self.group.is_some() { 0o755 } else { 0o700 })?;
            if let Some(group) = &self.group {
                access.share_folder(group)?;
            }
        }
        let (queue, created) = session.create()?;
        let (visibility, group) = queue.share(self.visibility, self.group.as_deref())?;
        let path = queue.location().to_string();
        let mut line = match visibility {
            Visibility::All => format!("Members of {path} see every active task"),
            Visibility::Own => format!("Members of {path} see their own tasks"),
        };
        if let Some(group) = &group {
            line += &format!(", and the group {group} shares it");
        }
        let json =
            json!({ "db": path, "created": created, "visibility": visibility, "group": group });
        session.confirm(&json, &line)
    }
}
