//! Two uses of a claim that are no `Action`: replacing a lost token, and adding another task under one.

use super::change::Change;
use crate::error::{Error, Result};
use crate::hint::{Suggest, cli_only};
use crate::model::permission::{can_see, no_such_task};
use crate::model::readiness::wrong_status;
use crate::model::{Context, Event, SecretHash, Task, Terms};

/// Gives the holder's claim a new token, which ends the old one. It is still the same attempt.
pub fn resume<'a>(
    task: &Task,
    terms: Terms,
    token: SecretHash,
    has_live_worker: bool,
    context: &'a Context,
) -> Result<Change<'a>> {
    let id = task.id;
    if !can_see(task, context) {
        return Err(no_such_task(id));
    }
    let Some(mut claim) = task.claim.clone() else {
        return Err(wrong_status(task, "resumed"));
    };
    if claim.holder != context.caller {
        let fault = format!("task {id} is held by {}", claim.holder);
        return Err(Error::forbidden(fault).hint(
            "only they can resume it; staff can end the claim with " + Suggest::EndClaim.on(id),
        ));
    }
    if has_live_worker {
        let fault = format!("task {id} is held by a worker that is still running");
        let hint = cli_only("workers").hint() + " shows it; stop it, or end the claim with ";
        return Err(Error::conflict(fault).hint(hint + Suggest::EndClaim.on(id)));
    }
    (claim.token, claim.worker, claim.via) = (token, None, context.via);
    // The reply has the log, so no note stays new.
    claim.new_notes = 0;
    claim.renew(terms.lease, context.now);
    if let Some(longest) = terms.max_lease {
        claim.ceiling = context.now + longest;
    }
    let mut change = Change::new(task, context);
    change.task.claim = Some(claim);
    change.log(Event::Resumed, None);
    Ok(change.into_activity())
}

/// Counts an `add` as a call of the claim, and renews its lease. `None` unless the caller holds
/// `task` with this token.
pub fn added_under<'a>(task: &Task, token: SecretHash, context: &'a Context) -> Option<Change<'a>> {
    let claim = task.claim.as_ref()?;
    if claim.token != token || claim.holder != context.caller {
        return None;
    }
    let mut change = Change::new(task, context);
    change.record_call(task, "add", true);
    Some(change.into_activity())
}
