//! `init` and `whoami`.

use clap::Args;
use nix::unistd::{Gid, Group};
use serde_json::json;

use super::Session;
use super::session::create_folder_of;
use crate::error::{Error, Result, quoted};
use crate::model::Visibility;
use crate::render::text::one_line;

#[derive(Args)]
pub struct Init {
    /// Whether members see only their own tasks, or every active one; a new queue has own
    #[arg(long)]
    visibility: Option<Visibility>,
    /// Share the queue, and its folder, with this Unix group
    #[arg(long, value_parser = unix_group)]
    group: Option<Group>,
}

fn unix_group(name: &str) -> Result<Group> {
    let by_number = || Group::from_gid(Gid::from_raw(name.parse().ok()?)).ok().flatten();
    Group::from_name(name).ok().flatten().or_else(by_number).ok_or_else(|| {
        Error::invalid(format!("there is no Unix group {}", quoted(name)))
            .hint("`id -Gn` lists the groups that you are in")
    })
}

impl Init {
    pub fn run(self, session: &Session) -> Result<()> {
        let access = session.access()?;
        let created = access.is_missing();
        if created {
            // The group must be able to pass through the folders above its own.
            create_folder_of(&access.path, if self.group.is_some() { 0o755 } else { 0o700 })?;
            self.group.as_ref().map_or(Ok(()), |group| access.share_folder(group))?;
        }
        let queue = session.open_or_create()?;
        let visibility = queue.write(|writer| {
            self.visibility.map_or(Ok(()), |visibility| writer.set_visibility(visibility))?;
            self.group.as_ref().map_or(Ok(()), |group| writer.share_with(group))?;
            Ok(self.visibility.unwrap_or(writer.context.visibility))
        })?;
        let (path, group) = (queue.path().to_string_lossy(), self.group.map(|group| group.name));
        let sharing = group.as_ref().map(|group| format!(", and the group {group} shares it")).unwrap_or_default();
        let seen = if visibility == Visibility::All { "every active task" } else { "their own tasks" };
        session.confirm(
            &json!({ "db": path, "created": created, "visibility": visibility, "group": group }),
            &format!("Members of {path} see {seen}{sharing}"),
        )
    }
}

pub fn whoami(session: &Session) -> Result<()> {
    let queue = session.open_or_empty()?;
    let (account, role) = queue.read(|reader| Ok((reader.context.caller.clone(), reader.context.role)))?;
    let path = queue.path().to_string_lossy();
    session.answer(&json!({ "account": account, "role": role, "db": path }), || {
        format!("account  {}\nrole     {role}\ndb       {}\n", one_line(&account), one_line(&path))
    })
}
