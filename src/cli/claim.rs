//! `claim`.

use std::ffi::OsStr;
use std::time::Instant;

use clap::Args;

use super::{NOTHING, SUCCESS, Session, complete, output};
use crate::error::{Code, Error, Result};
use crate::model::{Json, Name, TaskId, Terms, Wanted};
use crate::queue::{ClaimRequest, Claimed, Queue};
use crate::render::{detail, shell};
use crate::time::Span;
use crate::wire::{self, TaskJson};

#[derive(Args)]
pub struct WantedFlags {
    /// Take only from this lane; may be repeated
    #[arg(long, short, alias = "queue", add = complete::lanes())]
    lane: Vec<Name>,
    /// Take only this type; may be repeated
    #[arg(long = "type", value_name = "TYPE")]
    kind: Vec<Name>,
}

impl From<WantedFlags> for Wanted {
    fn from(flags: WantedFlags) -> Self {
        Self { lanes: flags.lane, kinds: flags.kind, except: Vec::new() }
    }
}

#[derive(Args)]
pub struct Claim {
    /// This task, in place of the best
    #[arg(add = complete::tasks())]
    id: Option<TaskId>,
    #[command(flatten)]
    wanted: WantedFlags,
    /// Lose the task after this long without a renewal [default: 15m]
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
    lease: Option<Span>,
    /// After this long, only `renew` extends the lease [default: 24h]
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
    max_lease: Option<Span>,
    /// Wait until a task is ready
    #[arg(long)]
    wait: bool,
    /// Stop waiting after this long
    #[arg(long, value_name = "DURATION", requires = "wait")]
    timeout: Option<Span>,
    /// Print assignments for a POSIX shell to `eval`
    #[arg(long)]
    shell: bool,
    /// Hold it as a person does: with no token, and with no lease unless you give one
    #[arg(long)]
    personal: bool,
}

impl Claim {
    pub fn run(self, session: &Session) -> Result<u8> {
        if self.shell && session.json {
            return Err(Error::invalid("--shell and --json cannot be used together").hint("choose one"));
        }
        let queue = session.open()?;
        let terms = Terms { lease: self.lease, max_lease: self.max_lease, personal: self.personal };
        let request = ClaimRequest { id: self.id, wanted: self.wanted.into(), terms, without_log: self.shell };
        let claimed = if self.wait { wait_for(&queue, &request, self.timeout) } else { queue.claim(&request) }?;
        let Some(claimed) = claimed else {
            session.remark("No task is ready to claim. `claimq list` shows why tasks wait.");
            return Ok(NOTHING);
        };
        let printed = match (self.shell, session.json) {
            (true, _) => output::print(&assignments(&claimed, &queue)),
            (_, true) => output::print_json(&TaskJson::claimed(&claimed)),
            _ => output::print(&text(&claimed)).map(|()| advise(session, &claimed, self.personal)),
        };
        printed.map(|()| SUCCESS).map_err(|error| give_back(&queue, &claimed, error))
    }
}

fn wait_for(queue: &Queue, request: &ClaimRequest, timeout: Option<Span>) -> Result<Option<Claimed>> {
    let (started, mut watch) = (Instant::now(), queue.watch()?);
    let may_come = |id| queue.read(|reader| reader.task(id)).is_ok_and(|task| task.is_unfinished());
    loop {
        match queue.claim(request) {
            Ok(None) => {}
            Err(error) if error.code == Code::Conflict && request.id.is_some_and(may_come) => {}
            outcome => return outcome,
        }
        watch.expect_deadline()?;
        if !watch.wait(started, timeout)? {
            return Ok(None);
        }
    }
}

fn assignments(Claimed { detail, token }: &Claimed, queue: &Queue) -> String {
    let variables = wire::variables(&detail.view.task, token.reveal(), queue.path());
    let payload = OsStr::new(detail.view.texts.payload.as_ref().map_or("", Json::as_str));
    shell::assignments(
        variables.iter().map(|(name, value)| (*name, value.as_os_str())).chain([("CLAIMQ_PAYLOAD", payload)]),
    )
}

fn text(claimed: &Claimed) -> String {
    let personal = claimed.detail.view.task.claim.as_ref().is_some_and(|claim| claim.personal);
    let token = if personal { String::new() } else { format!("\nToken     {}\n", claimed.token.reveal()) };
    detail::detail(&claimed.detail, None, output::screen()) + &token
}

fn advise(session: &Session, claimed: &Claimed, personal: bool) {
    let id = claimed.detail.view.task.id;
    let db = session.db.as_ref().map(|path| format!(" --db {}", shell::quote(path.as_os_str()))).unwrap_or_default();
    let task = if personal { format!("{id}{db}") } else { format!("{id}{db} --token {}", claimed.token.reveal()) };
    for line in
        ["", "End the claim with one of:", "  claimq done @", "  claimq fail @ --reason TEXT", "  claimq release @"]
    {
        session.remark(&line.replace('@', &task));
    }
}

fn give_back(queue: &Queue, claimed: &Claimed, error: Error) -> Error {
    let id = claimed.detail.view.task.id;
    match queue.give_back(id, claimed.token.hash()) {
        Ok(()) => error.hint(format!("task {id} was released")),
        Err(_) => error.hint(format!("task {id} stays claimed until its lease ends")),
    }
}
