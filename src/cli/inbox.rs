//! `inbox`.

use clap::Args;

use super::Session;
use super::output::{self, Spool};
use crate::error::Result;
use crate::render::timeline;
use crate::wire;

#[derive(Args)]
pub struct Inbox {
    /// Mark them as read, once they have been printed
    #[arg(long)]
    mark_read: bool,
}

impl Inbox {
    pub fn run(self, session: &Session) -> Result<()> {
        let (queue, screen) = (session.open()?, output::screen());
        let (mut spool, mut last) = (Spool::new(), None);
        queue.read(|reader| {
            reader.inbox(|item| {
                last = Some(item.notice.id);
                if session.json {
                    spool.push_item(&wire::notice(&item))
                } else {
                    spool.push(&timeline::notice(&item, screen))
                }
            })
        })?;
        if session.json { spool.print_array() } else { spool.print() }?;
        last.filter(|_| self.mark_read).map_or(Ok(()), |last| queue.write(|writer| writer.mark_read(last)))
    }
}
