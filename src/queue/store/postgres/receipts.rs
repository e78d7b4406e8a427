//! Finding out whether a commit happened, when its reply was lost.
//!
//! Every write inserts a receipt, whose id the client made. To settle a doubt, the client inserts a
//! void receipt with the same id. That waits for the old transaction if it is still there, finds its
//! receipt if it committed, and otherwise makes sure that it never can.

use std::time::{Duration, Instant};

use super::Postgres;
use super::connect::Statement;
use super::statements::{identifier, only_row};
use super::transaction::DURABLY;
use crate::error::{Code, Error, Result};
use crate::queue::store::backend::{Failed, Receipt, Remedy};
use crate::queue::store::columns::Value;
use crate::time::{Span, Timestamp};

/// A client deletes its receipt with its next write. Its last one is left for this long.
const KEPT: Span = Span::DAY;
/// One write in so many deletes old receipts.
const WRITES_FOR_EACH_TIDYING: u32 = 100;
const TRY_AGAIN: Duration = Duration::from_millis(200);

fn values(receipt: Receipt) -> [Value<'static>; 2] {
    [receipt.at.millis(), receipt.id].map(Value::Integer)
}

impl Postgres {
    pub(super) fn new_receipt(&self) -> (Receipt, Statement) {
        let id = uuid::Uuid::new_v4().as_u64_pair().1.cast_signed();
        let receipt = Receipt {
            at: Timestamp::now(),
            id,
        };
        let last = self.last_receipt.get().unwrap_or(receipt);
        let mut before = "last AS (DELETE FROM receipts WHERE at = $3 AND id = $4)".to_owned();
        if fastrand::u32(..WRITES_FOR_EACH_TIDYING) == 0 {
            before += &format!(
                ", old AS (DELETE FROM receipts WHERE (at, id) IN (SELECT at, id FROM receipts \
                 WHERE at < $1 - {} ORDER BY at LIMIT {} FOR UPDATE SKIP LOCKED))",
                KEPT.millis(),
                WRITES_FOR_EACH_TIDYING * 10
            );
        }
        let sql = format!("WITH {before} INSERT INTO receipts (at, id, void) VALUES ($1, $2, 0)");
        (
            receipt,
            Statement::new(&sql, &[values(receipt), values(last)].concat()),
        )
    }

    /// Succeeds if the commit did, and fails with `lost` if it did not.
    pub(super) fn settle_lost_commit(&self, receipt: Receipt, lost: Error) -> Result<(), Failed> {
        let started = Instant::now();
        loop {
            match self.ask_for_receipt(receipt) {
                Ok(true) => return Ok(()),
                Ok(false) => return Err(lost.into()),
                Err(error) if started.elapsed() >= self.busy_timeout => {
                    let fault = format!("it is not known whether the change was made: {error}");
                    let error = Error::new(Code::Unreachable, fault).hint(
                        "the connection was lost during the commit; once the server is back, look \
                         at `claimq log` before you repeat this",
                    );
                    let remedy = Some(Remedy::AskLater(receipt));
                    return Err(Failed { error, remedy });
                }
                Err(_) => std::thread::sleep(TRY_AGAIN),
            }
        }
    }

    /// Whether the commit happened.
    pub(super) fn ask_for_receipt(&self, receipt: Receipt) -> Result<bool> {
        // The update makes this a write, so its answer is as durable as a commit.
        let sql = format!(
            "INSERT INTO {}.receipts AS found (at, id, void) VALUES ($1, $2, 1) \
             ON CONFLICT (at, id) DO UPDATE SET void = found.void RETURNING void, {DURABLY}",
            identifier(&self.address.schema)
        );
        let rows = self.aside(|| Statement::new(&sql, &values(receipt)))?;
        let is_void: bool = only_row(&rows, |row| row.get(0))?;
        if !is_void {
            self.last_receipt.set(Some(receipt));
        }
        Ok(!is_void)
    }
}
