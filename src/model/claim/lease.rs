//! Claims, their leases and their tokens.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::model::{Account, Context, Entry, Event, Via, WorkerId};
use crate::time::{Span, Timestamp};

/// A claim's token or an account's key. It cannot be printed or serialised by accident.
#[derive(Clone)]
pub struct Secret(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecretHash(pub [u8; 32]);

impl Secret {
    pub fn new_token() -> Self {
        Self(Uuid::new_v4().to_string())
    }

    pub fn new_key() -> Self {
        Self(format!(
            "cq_{}{}",
            Uuid::new_v4().simple(),
            Uuid::new_v4().simple()
        ))
    }

    pub fn given(text: String) -> Self {
        Self(text)
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    pub fn hash(&self) -> SecretHash {
        SecretHash::of(&self.0)
    }
}

impl SecretHash {
    /// Secrets are random and long, so a fast hash with no salt is enough.
    pub fn of(secret: &str) -> Self {
        Self(Sha256::digest(secret.trim()).into())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub holder: Account,
    pub token: SecretHash,
    pub since: Timestamp,
    /// The holder of a personal claim acts without the token.
    pub personal: bool,
    pub lease: Option<Lease>,
    /// Writes other than `renew` do not extend the lease past this.
    pub ceiling: Timestamp,
    /// The run of `work` that holds the claim, if one does.
    pub worker: Option<WorkerId>,
    /// The front end that took the claim.
    pub via: Via,
    /// How many notes others have written since the last reply to its holder.
    pub new_notes: u32,
    /// When the claim's worker was last known alive, if it is lost. Only reads that show a task set this.
    pub lost_since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub length: Span,
    pub expires_at: Timestamp,
}

impl Lease {
    fn starting(now: Timestamp, length: Span) -> Self {
        let expires_at = now + length;
        Self { length, expires_at }
    }
}

/// The kind of claim and the lease that a claimer asks for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    pub lease: Option<Span>,
    pub max_lease: Option<Span>,
    pub personal: bool,
}

impl Terms {
    const MAX_LEASE: Span = Span::DAY;

    pub fn grant(self, token: SecretHash, context: &Context) -> Claim {
        let now = context.now;
        let max_lease = self.max_lease.unwrap_or(Self::MAX_LEASE);
        let usual = context.settings.lease;
        let usual = self.max_lease.map_or(usual, |most| usual.min(most));
        let length = self.lease.or((!self.personal).then_some(usual));
        Claim {
            holder: context.caller.clone(),
            token,
            since: now,
            personal: self.personal,
            lease: length.map(|length| Lease::starting(now, length)),
            ceiling: now + max_lease,
            worker: context.worker,
            via: context.via,
            new_notes: 0,
            lost_since: None,
        }
    }
}

impl Claim {
    pub fn expires_at(&self) -> Option<Timestamp> {
        self.lease.map(|lease| lease.expires_at)
    }

    pub fn is_expired(&self, now: Timestamp) -> bool {
        self.expires_at().is_some_and(|expiry| expiry <= now)
    }

    /// When the claim was taken or last renewed.
    pub fn renewed_at(&self) -> Timestamp {
        let renewal = self.lease.map(|lease| lease.expires_at - lease.length);
        renewal.map_or(self.since, |time| time.max(self.since))
    }

    /// If the claim ends `now`, its worker's command may live on until the worker says that it is gone,
    /// or else until this time.
    pub fn may_run_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.expires_at()
            .filter(|expiry| self.worker.is_some() && *expiry > now)
    }

    /// An agent often has its person's account, and then only the front end tells them apart.
    pub(in crate::model) fn is_holders_voice(&self, account: &Account, via: Via) -> bool {
        self.holder == *account && self.via == via
    }

    /// Whether `entry` is a note by someone other than the holder. `new_notes` counts such entries.
    pub fn is_others_note(&self, entry: &Entry) -> bool {
        use Event::{AdminOverride, Note, Updated};
        let is_another = |actor| !self.is_holders_voice(actor, entry.via);
        matches!(entry.event, Note | Updated | AdminOverride)
            && entry.note.is_some()
            && entry.actor.as_ref().is_some_and(is_another)
    }

    /// Renews the lease on request, with no ceiling. A `length` sets it anew, and so may shorten it.
    pub(in crate::model) fn renew(&mut self, length: Option<Span>, now: Timestamp) {
        match (length, &mut self.lease) {
            (Some(length), lease) => *lease = Some(Lease::starting(now, length)),
            (None, Some(lease)) => lease.expires_at = lease.expires_at.max(now + lease.length),
            (None, None) => {}
        }
    }

    /// Extends the lease up to the ceiling, as any other write under the token does.
    pub(in crate::model) fn touch(&mut self, now: Timestamp) {
        if let Some(lease) = &mut self.lease {
            lease.expires_at = lease.expires_at.max((now + lease.length).min(self.ceiling));
        }
    }
}
