//! `whoami`.

use clap::Args;
use serde_json::json;

use crate::cli::Session;
use crate::cli::help::examples;
use crate::error::Result;
use crate::render::text::one_line;

/// Print your account, your role and where the queue is
#[derive(Args)]
#[command(after_help = examples!("whoami --json"))]
pub struct WhoamiArgs {}

impl WhoamiArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let queue = session.open_or_empty()?;
        let context = queue.whoami()?;
        let (account, role) = (context.caller, context.role);
        let path = queue.location().to_string();
        let json = json!({ "account": account, "role": role, "db": path });
        let (account, path) = (one_line(&account), one_line(&path));
        let text = format!("account  {account}\nrole     {role}\ndb       {path}\n");
        session.answer(&json, || text)
    }
}
