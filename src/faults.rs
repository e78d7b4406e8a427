//! Many faults of one input, gathered into one error, so that they can all be mended at once.

use crate::error::{Error, Result};

const MOST_SHOWN: usize = 20;
/// Reading stops at this many faults, because such input is hopeless and may be endless.
const MOST_COUNTED: usize = 10_000;

#[derive(Default)]
pub struct Faults {
    causes: Vec<Cause>,
    count: usize,
}

/// The faults that have one hint, and so one remedy.
struct Cause {
    /// The first few faults, of which there is at least one.
    first: Vec<Error>,
    count: usize,
}

impl Faults {
    /// Fails with all of the faults once there are too many to go on.
    pub fn add(&mut self, fault: Error) -> Result<()> {
        self.count += 1;
        let same = |cause: &&mut Cause| cause.first[0].hint == fault.hint;
        let has_room = self.causes.len() < MOST_SHOWN;
        match self.causes.iter_mut().find(same) {
            Some(cause) => {
                cause.count += 1;
                if cause.first.len() < MOST_SHOWN {
                    cause.first.push(fault);
                }
            }
            None if has_room => self.causes.push(Cause {
                first: vec![fault],
                count: 1,
            }),
            None => {}
        }
        if self.count < MOST_COUNTED {
            return Ok(());
        }
        std::mem::take(self).finish(Ok(()))
    }

    /// Returns `outcome`, unless there are faults. An error that ended the reading early joins them.
    pub fn finish<T>(mut self, outcome: Result<T>) -> Result<T> {
        match outcome {
            Err(error) if self.count > 0 && error.code.is_refusal() => self.add(error)?,
            Ok(_) if self.count > 0 => {}
            outcome => return outcome,
        }
        let first = self.causes[0].first[0].clone();
        if self.count == 1 {
            return Err(first);
        }
        Err(Error::new(first.code, self.report())
            .hint("fix these faults, and import the file again"))
    }

    fn report(&self) -> String {
        let or_more = if self.count < MOST_COUNTED {
            ""
        } else {
            " or more"
        };
        let mut report = format!("{} faults{or_more}, so nothing was imported", self.count);
        for (cause, shown) in self.causes.iter().zip(self.shares()) {
            report.push('\n');
            for fault in &cause.first[..shown] {
                report.push_str(&format!("\n  {fault}"));
            }
            if cause.count > shown {
                report.push_str(&format!("\n  and {} more like it", cause.count - shown));
            }
            if let Some(hint) = &cause.first[0].hint {
                report.push_str(&format!("\n  -> {hint}"));
            }
        }
        report + "\n"
    }

    /// Counts the faults to show of each cause. Causes take turns, so a rare one is not hidden.
    fn shares(&self) -> Vec<usize> {
        let (mut shares, mut room) = (vec![0; self.causes.len()], MOST_SHOWN);
        for _ in 0..MOST_SHOWN {
            for (share, cause) in shares.iter_mut().zip(&self.causes) {
                if room > 0 && *share < cause.first.len() {
                    *share += 1;
                    room -= 1;
                }
            }
        }
        shares
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twenty_faults_are_shown_and_a_common_cause_does_not_hide_a_rare_one() {
        let mut faults = Faults::default();
        for line in 1..=50 {
            let fault = Error::invalid(format!("line {line}")).hint("common");
            faults.add(fault).unwrap();
        }
        let last = Error::invalid("line 51").hint("rare");
        let report = faults.finish::<()>(Err(last)).unwrap_err().message;
        assert!(report.starts_with("51 faults"), "{report}");
        assert_eq!(report.matches("line ").count(), 20);
        let end = "line 19\n  and 31 more like it\n  -> common\n\n  line 51\n  -> rare\n";
        assert!(report.ends_with(end));
    }

    #[test]
    fn endless_faults_end_the_reading() {
        let mut faults = Faults::default();
        let stop =
            std::iter::repeat_with(|| faults.add(Error::invalid("bad"))).find_map(Result::err);
        assert!(stop.unwrap().message.starts_with("10000 faults or more"));
    }
}
