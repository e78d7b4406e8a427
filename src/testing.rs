//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// The same cases in every run, so a failure needs no file to reproduce it.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
