//! Claims, their leases and their tokens.

use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::Account;
use crate::time::{Span, Timestamp};

/// A claim's token or an account's key. It cannot be printed or serialised by accident.
#[derive(Clone)]
pub struct Secret(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SecretHash(pub [u8; 32]);

impl Secret {
    pub fn new_token() -> Self {
        Self(Uuid::new_v4().to_string())
    }

    pub fn new_key() -> Self {
        Self(format!("cq_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple()))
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

#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub holder: Account,
    pub token: SecretHash,
    pub since: Timestamp,
    /// Its holder acts without the token.
    pub personal: bool,
    pub lease: Option<Lease>,
    /// Writes other than `renew` do not extend the lease past this.
    pub ceiling: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lease {
    pub length: Span,
    pub expires_at: Timestamp,
}

/// What a claimer asks for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    pub lease: Option<Span>,
    pub max_lease: Option<Span>,
    pub personal: bool,
}

impl Terms {
    const LEASE: Span = Span::MINUTE.times(15);
    const MAX_LEASE: Span = Span::DAY;

    pub fn grant(self, holder: Account, token: SecretHash, now: Timestamp) -> Claim {
        let max_lease = self.max_lease.unwrap_or(Self::MAX_LEASE);
        let length = self.lease.or((!self.personal).then_some(Self::LEASE.min(max_lease)));
        let lease = length.map(|length| Lease { length, expires_at: now + length });
        Claim { holder, token, since: now, personal: self.personal, lease, ceiling: now + max_lease }
    }
}

impl Claim {
    pub fn expires_at(&self) -> Option<Timestamp> {
        self.lease.map(|lease| lease.expires_at)
    }

    pub fn is_expired(&self, now: Timestamp) -> bool {
        self.expires_at().is_some_and(|expiry| expiry <= now)
    }

    /// An explicit renewal, which has no ceiling. A `length` sets the lease anew, and so may shorten it.
    pub(super) fn renew(&mut self, length: Option<Span>, now: Timestamp) {
        match (length, &mut self.lease) {
            (Some(length), lease) => *lease = Some(Lease { length, expires_at: now + length }),
            (None, Some(lease)) => lease.expires_at = lease.expires_at.max(now + lease.length),
            (None, None) => {}
        }
    }

    /// The renewal that comes with any other write under the token.
    pub(super) fn touch(&mut self, now: Timestamp) {
        if let Some(lease) = &mut self.lease {
            lease.expires_at = lease.expires_at.max((now + lease.length).min(self.ceiling));
        }
    }
}
