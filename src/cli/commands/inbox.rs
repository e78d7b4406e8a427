//! `inbox`.

use clap::Args;

use crate::cli::Session;
use crate::cli::help::examples;
use crate::cli::output::{self, Spool};
use crate::error::Result;
use crate::json;
use crate::render::timeline;

const NOTICES_AT_A_TERMINAL: u32 = 20;
/// A footnote counts no further, so that a page costs the same in any inbox.
const MOST_COUNTED: i64 = 10_000;

/// List your unread notices, oldest first
///
/// A notice is withdrawn once its cause is gone.
#[derive(Args)]
#[command(after_help = examples!("inbox --mark-read", "inbox --limit 5"))]
pub struct InboxArgs {
    /// Mark the notices as read, once they have been printed
    #[arg(long)]
    mark_read: bool,
    /// Only the latest N notices [default: 20 as text at a terminal, or else all]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
}

impl InboxArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let (queue, screen) = (session.open()?, output::screen());
        let is_for_a_person = !session.json && screen.width.is_some();
        let limit = self
            .limit
            .or(is_for_a_person.then_some(NOTICES_AT_A_TERMINAL));
        let (mut spool, mut shown) = (Spool::array_if(session.json), Vec::new());
        queue.inbox(limit, |item| {
            shown.push(item.notice.id);
            if session.json {
                spool.push_json(&json::notice(&item))
            } else {
                spool.push(&timeline::notice(&item, screen))
            }
        })?;
        spool.print()?;
        if is_for_a_person && limit == Some(shown.len() as u32) {
            let unread = queue.count_unread(shown.len() as i64 + MOST_COUNTED)?;
            match unread - shown.len() as i64 {
                ..=0 => {}
                MOST_COUNTED.. => output::tell(&format!(
                    "… and at least {MOST_COUNTED} earlier. `claimq inbox | less` shows them all."
                )),
                earlier => output::tell(&format!(
                    "… and {earlier} earlier. --limit {unread} shows them all."
                )),
            }
        }
        if self.mark_read {
            queue.mark_read(&shown)?;
        }
        Ok(())
    }
}
