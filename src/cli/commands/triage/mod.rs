//! `triage`. `groups` asks about tasks that failed alike, and `single` about one task.

mod groups;
mod single;

use clap::Args;

use self::single::{Flow, walk};
use crate::cli::help::examples;
use crate::cli::{Session, complete};
use crate::error::{Error, Result};
use crate::model::{Filter, Status};
use crate::queue::{NeedKind, TaskQuery};
use crate::render::counted;
use crate::selection::NameList;

/// Go through failed, pending and review tasks, with a menu for each
///
/// Tasks that failed alike come first, with one menu for the whole group.
#[derive(Args)]
#[command(after_help = examples!("triage --lane images"))]
pub struct TriageArgs {
    /// Only these lanes, like a,b; may be repeated
    #[arg(long, short, alias = "queue", add = complete::lanes())]
    lane: Vec<NameList>,
}

impl TriageArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        if !session.can_prompt() {
            return Err(Error::invalid("triage needs a terminal").hint(
                "in a script, pipe `claimq list --status failed --format ids` \
                 into `claimq retry -` or the like",
            ));
        }
        let queue = session.open()?;
        let context = queue.whoami()?;
        let lanes = NameList::flatten(self.lane);
        let filter = |kind: NeedKind| Filter {
            lanes: lanes.clone(),
            ..kind.filter(&context)
        };
        let mut seen = 0;
        if groups::walk_failures(session, &queue, filter(NeedKind::Failed), &mut seen)?
            == Flow::Quit
        {
            return Ok(());
        }
        for (kind, status) in [
            (NeedKind::Pending, Status::Pending),
            (NeedKind::ToReview, Status::Review),
        ] {
            let mut ids = Vec::new();
            queue.list(TaskQuery::Matching(&filter(kind)), |listed| {
                ids.push(listed.task.id);
                Ok(())
            })?;
            seen += ids.len();
            if walk(session, &queue, &ids, status)? == Flow::Quit {
                return Ok(());
            }
        }
        session.remark(&match seen {
            0 => "No task waits for your decision.".to_owned(),
            count => format!("That was all: {}.", counted(count, "task")),
        });
        Ok(())
    }
}
