//! `claim`.

use std::time::Instant;

use clap::{Args, value_parser};

use crate::cli::flags::WantedFlags;
use crate::cli::help::examples;
use crate::cli::{Session, complete, exit, key, output, targets};
use crate::error::{Code, Error, Result};
use crate::json::{self, TaskJson};
use crate::model::{Json, Terms};
use crate::queue::{ClaimRequest, Claimed, Queue};
use crate::render::{detail, shell};
use crate::retry::unless_transient;
use crate::secrets::access;
use crate::selection::TaskRef;
use crate::time::Span;

/// The tasks of `--count` are claimed in one transaction, which must be brief.
const MOST_AT_ONCE: i64 = 1000;

/// Take the best ready task, and get its token
///
/// The task with the highest priority comes first. Within a priority, your own tasks that were
/// answered or sent back come first, and then the oldest task. `claim` exits 3 if no task is ready.
#[derive(Args)]
#[command(after_help = examples!(
    "claim --lane images --shell",
    "claim --wait --timeout 1s --json",
    "claim --lane images --count 10 --json",
    "claim --resume",
))]
pub struct ClaimArgs {
    /// Claim this task, in place of the best ready task
    #[arg(add = complete::tasks())]
    id: Option<TaskRef>,
    #[command(flatten)]
    wanted: WantedFlags,
    /// Lose the task after this long without a renewal [default: the queue's lease, at first 15m]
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
    /// Hold the task as a person does: with no token, and with no lease unless you give --lease
    #[arg(long)]
    personal: bool,
    /// Get a new token for a claim that you hold; the id is optional if you hold only one task
    #[arg(long, conflicts_with_all = ["wait", "personal", "count", "WantedFlags"])]
    resume: bool,
    /// Take up to N tasks at once, each with its token; with --json they are an array
    #[arg(long, value_name = "N", conflicts_with_all = ["id", "shell"])]
    #[arg(value_parser = value_parser!(u16).range(1..=MOST_AT_ONCE))]
    count: Option<u16>,
}

impl ClaimArgs {
    pub fn run(self, session: &Session) -> Result<u8> {
        if self.shell && session.json {
            return Err(
                Error::invalid("--shell and --json cannot be used together").hint("choose one")
            );
        }
        let queue = session.open()?;
        let terms = Terms {
            lease: self.lease,
            max_lease: self.max_lease,
            personal: self.personal,
        };
        let request = ClaimRequest {
            id: targets::find(session, self.id.as_ref())?,
            wanted: self.wanted.into(),
            terms,
            without_log: self.shell,
        };
        let take = || match self.resume {
            true => queue.resume(request.id, terms).map(Vec::from_iter),
            false => queue.claim(&request, self.count.unwrap_or(1).into()),
        };
        let claims = if self.wait {
            wait_for(&queue, &request, self.timeout, take)
        } else {
            take()
        }?;
        let Some(first) = claims.first() else {
            session.remark(match self.resume {
                true => "You hold no task. `claimq claim` takes one.",
                false => "No task is ready to claim. `claimq list` shows why tasks wait.",
            });
            return Ok(exit::NOTHING);
        };
        let printed = if self.shell {
            assignments(first, &queue).and_then(|text| output::print(&text))
        } else if self.count.is_some() {
            let json = Vec::from_iter(claims.iter().map(TaskJson::claimed));
            session.answer(&json, || Vec::from_iter(claims.iter().map(text)).join("\n"))
        } else {
            session.answer(&TaskJson::claimed(first), || text(first))
        };
        if let Err(error) = printed {
            return Err(give_back(&queue, &claims, error));
        }
        if !self.shell && claims.len() == 1 {
            advise(session, first);
        }
        Ok(exit::SUCCESS)
    }
}

fn wait_for(
    queue: &Queue,
    request: &ClaimRequest,
    timeout: Option<Span>,
    take: impl Fn() -> Result<Vec<Claimed>>,
) -> Result<Vec<Claimed>> {
    let (started, mut watch) = (Instant::now(), queue.watch(&request.wanted.lanes)?);
    // Time can make a task ready, but it moves none into the lanes and types that were asked for.
    let may_come = |id| {
        queue.task(id).is_ok_and(|task| {
            task.is_unfinished()
                && request
                    .wanted
                    .accepts(task.lane.as_ref(), task.kind.as_ref())
        })
    };
    loop {
        let tried = queue.now();
        match take() {
            Ok(claims) if claims.is_empty() => {}
            Err(error) if error.code == Code::Conflict && request.id.is_some_and(may_come) => {}
            outcome => return outcome,
        }
        unless_transient(watch.expect_deadline(tried))?;
        // This loop only reads until there is a task to be had, so that waiting delays nobody.
        loop {
            if !watch.wait(started, timeout)? {
                return Ok(Vec::new());
            }
            if request.id.is_some()
                || unless_transient(watch.may_claim(&request.wanted))? == Some(true)
            {
                break;
            }
        }
    }
}

fn assignments(Claimed { detail, token, .. }: &Claimed, queue: &Queue) -> Result<String> {
    let (view, location) = (&detail.view, queue.location());
    let payload = view.texts.payload.as_ref();
    let mut variables = json::variables(&view.task, payload, token.reveal(), location).to_vec();
    variables.push(("CLAIMQ_PAYLOAD", payload.map_or("", Json::as_str).into()));
    // A large payload in the environment would stop every later command, so only these are exported.
    let mut exported = vec!["CLAIMQ_ID", "CLAIMQ_TOKEN", "CLAIMQ_DB"];
    if let Some(path) = access::lasting_connection_file(location)? {
        variables.push((access::CONNECTION_FILE, path.into()));
        exported.push(access::CONNECTION_FILE);
    }
    // No binding applies to a queue that CLAIMQ_DB names, so the shell would go on as its login.
    if let Some(path) = key::bound_file() {
        variables.push((access::KEY_FILE, path.into()));
        exported.push(access::KEY_FILE);
    }
    Ok(shell::assignments(&variables, &exported))
}

fn text(claimed: &Claimed) -> String {
    let mut text = detail::detail(&claimed.detail, &[], output::screen());
    if !is_personal(claimed) {
        text += &format!("\nToken     {}\n", claimed.token.reveal());
    }
    if !claimed.also_held.is_empty() {
        let ids = claimed.also_held.iter().map(|id| format!("#{id}"));
        text += &format!("Also held {}\n", Vec::from_iter(ids).join(" "));
    }
    text
}

fn is_personal(claimed: &Claimed) -> bool {
    let claim = &claimed.detail.view.task.claim;
    claim.as_ref().is_some_and(|claim| claim.personal)
}

fn advise(session: &Session, claimed: &Claimed) {
    let mut task = claimed.detail.view.task.id.to_string();
    if let Some(path) = &session.db {
        task += &format!(" --db {}", shell::quote(path.as_os_str()));
    }
    if !is_personal(claimed) {
        task += &format!(" --token {}", claimed.token.reveal());
    }
    session.remark("");
    session.remark("End the claim with one of:");
    session.remark(&format!("  claimq done {task}"));
    session.remark(&format!("  claimq fail {task} --reason TEXT"));
    session.remark(&format!("  claimq release {task}"));
}

fn give_back(queue: &Queue, claims: &[Claimed], error: Error) -> Error {
    let id = |claimed: &Claimed| claimed.detail.view.task.id;
    let mut are_released = true;
    for claimed in claims {
        are_released &= queue.give_back(id(claimed), claimed.token.hash()).is_ok();
    }
    error.hint(match (claims, are_released) {
        ([only], true) => format!("task {} was released", id(only)),
        ([only], false) => format!("task {} stays claimed until its lease ends", id(only)),
        (_, true) => format!("the {} tasks were released", claims.len()),
        (_, false) => "some of the tasks stay claimed until their leases end".to_owned(),
    })
}
