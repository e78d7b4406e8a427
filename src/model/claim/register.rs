//! The rules of the register of workers: whether one more may start, and whom `workers stop` reaches.

use itertools::Itertools;

use super::worker::{Origin, Outlook, Worker};
use crate::error::{Error, Result, quoted};
use crate::model::{Context, Host, Name};

/// Finds the one of the `live` workers that makes `new` needless, or refuses `new` if it would get in
/// another's way. With `resize`, the jobs of `new` were asked for by name.
pub fn stand_in<'a>(
    new: &Worker,
    resize: bool,
    live: impl Iterator<Item = &'a Worker>,
) -> Result<Option<&'a Worker>> {
    let near = Vec::from_iter(live.filter(|other| other.host == new.host));
    let alike = near.iter().filter(|other| stands_in_for(other, new));
    if let Some(found) = alike.max_by_key(|other| other.origin == new.origin) {
        require_setup(found, new)?;
        if let Some(slot_env) = &found.setup.slot_env
            && resize
        {
            slot_env.require_room_for(new.jobs)?;
        }
        return Ok(Some(found));
    }
    near.into_iter()
        .try_for_each(|other| require_peace(other, new))?;
    Ok(None)
}

fn stands_in_for(other: &Worker, new: &Worker) -> bool {
    let (offered, needed) = (&other.wanted, &new.wanted);
    let is_same = |a: &[Name], b: &[Name]| a.iter().sorted().eq(b.iter().sorted());
    other.outlook == Outlook::Stays
        && other.account == new.account
        && offered.commands_of.contains(&new.account)
        && match new.origin {
            Origin::ByHand => false,
            Origin::ForLane => offered.accepts(needed.lanes.first(), None),
            // A lane's worker leaves once it is idle, so the schedules cannot count on it.
            Origin::Standing => {
                other.origin != Origin::ForLane
                    && is_same(&offered.lanes, &needed.lanes)
                    && is_same(&offered.kinds, &needed.kinds)
            }
        }
}

/// A running worker cannot take on a flag, and the flag must not be dropped in silence.
fn require_setup(found: &Worker, new: &Worker) -> Result<()> {
    if new.setup.slot_env.is_some() {
        require_same_values(found, new)?;
    }
    let accounts = new.wanted.commands_of.iter();
    let untrusted = accounts
        .filter(|account| !found.wanted.commands_of.contains(account))
        .map(|account| format!("--trust={account}"));
    let flags = new.setup.flags.iter();
    let missing = flags.filter(|flag| !found.setup.flags.contains(flag));
    match missing.cloned().chain(untrusted).next() {
        Some(flag) if new.origin == Origin::Standing => Err(Error::conflict(format!(
            "{} is running without {}",
            named(found),
            quoted(&flag)
        ))
        .hint(format!("{}, and run this command again", stopping(found)))),
        _ => Ok(()),
    }
}

fn require_peace(other: &Worker, new: &Worker) -> Result<()> {
    if let Some((own, others)) = (new.setup.slot_env.as_ref()).zip(other.setup.slot_env.as_ref())
        && own.overlaps(others)
        && new.setup.lock_folder != other.setup.lock_folder
    {
        return Err(Error::conflict(format!(
            "{} hands out {}, and cannot share those values with a worker that has another Unix \
             user or state folder",
            named(other),
            quoted(&others.to_string())
        ))
        .hint("give other values, or wait until that worker has left"));
    }
    let (own, others) = (&new.wanted, &other.wanted);
    let meet = |a: &[Name], b: &[Name]| {
        a.is_empty() || b.is_empty() || a.iter().any(|name| b.contains(name))
    };
    let takes_the_same = other.outlook != Outlook::Stopping
        && (own.commands_of.iter()).any(|author| others.commands_of.contains(author))
        && meet(&own.lanes, &others.lanes)
        && meet(&own.kinds, &others.kinds);
    // A worker that is started by hand may bring other devices, but not run their commands with none.
    if takes_the_same && (new.origin != Origin::ByHand || new.setup.slot_env.is_none()) {
        require_same_values(other, new)?;
    }
    Ok(())
}

/// Of two workers that take the same commands, either may get the one that needs a value.
fn require_same_values(other: &Worker, new: &Worker) -> Result<()> {
    let has = match &other.setup.slot_env {
        same if *same == new.setup.slot_env => return Ok(()),
        Some(slot_env) => format!("--slot-env {}", quoted(&slot_env.to_string())),
        None => "no --slot-env".to_owned(),
    };
    let fault = format!("{} takes the same commands, and has {has}", named(other));
    Err(Error::conflict(fault).hint(format!(
        "give both workers the same --slot-env, give them different lanes, or {}",
        stopping(other)
    )))
}

fn named(worker: &Worker) -> String {
    format!("the worker of {} with pid {}", worker.account, worker.pid)
}

fn stopping(worker: &Worker) -> String {
    format!("stop that worker with `claimq workers stop {}`", worker.pid)
}

/// Which workers are asked to stop. With no `pid`, those are all of the caller's own.
pub struct StopRequest {
    pub pid: Option<u32>,
    pub host: Option<Host>,
}

impl StopRequest {
    /// Each of `workers` comes with whether it is lost. A lost one is asked too, as it may come back.
    pub fn choose<'a>(
        &self,
        workers: impl Iterator<Item = (&'a Worker, bool)>,
        context: &Context,
    ) -> Result<Vec<&'a Worker>> {
        let mut found = Vec::from_iter(workers.filter(|(worker, _)| {
            self.host.as_ref().is_none_or(|host| worker.host == *host)
                && match self.pid {
                    Some(pid) => worker.pid == pid,
                    None => worker.account == context.caller,
                }
        }));
        if let Some(pid) = self.pid {
            let Some((first, _)) = found.first().copied() else {
                let place = self.host.iter().map(|host| format!(" on {}", quoted(host)));
                let fault = format!("no worker{} has the pid {pid}", String::from_iter(place));
                return Err(Error::not_found(fault).hint("`claimq workers` lists them"));
            };
            found.retain(|(worker, _)| context.is_staff_or(&worker.account));
            if found.is_empty() {
                let fault = format!("{} is not yours to stop", named(first));
                return Err(Error::forbidden(fault).hint(format!("ask {} or staff", first.account)));
            }
            if found.iter().any(|(_, is_lost)| !is_lost) {
                found.retain(|(_, is_lost)| !is_lost);
            }
            let hosts = Vec::from_iter(found.iter().map(|(worker, _)| &worker.host).unique());
            if hosts.len() > 1 {
                let hosts = hosts.iter().join(" and ");
                return Err(
                    Error::invalid(format!("workers on {hosts} have the pid {pid}"))
                        .hint("choose one with --host"),
                );
            }
        }
        Ok(found.into_iter().map(|(worker, _)| worker).collect())
    }
}
