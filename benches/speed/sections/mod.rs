//! The measurements. Each section builds what it needs, so that it can run alone.

mod commands;
mod contention;
mod import;
mod latency;
mod memory;
mod scale;
mod work;

use crate::machine;
use crate::queue::{BINARY, Queue};
use crate::report::Report;

type Section = (&'static str, fn(&mut Bench));

pub const SECTIONS: [Section; 7] = [
    ("commands", commands::measure),
    ("scale", scale::measure),
    ("contention", contention::measure),
    ("work", work::measure),
    ("latency", latency::measure),
    ("import", import::measure),
    ("memory", memory::measure),
];

pub struct Bench {
    pub report: Report,
    quick: bool,
}

impl Bench {
    pub fn new(quick: bool) -> Self {
        eprintln!("(measuring {})\n", BINARY.display());
        let machine = machine::describe();
        println!("# {}\n\nMeasured on {machine}.\n", Queue::empty().run(&["--version"]).stdout.trim());
        if quick {
            println!("This is a quick run, too small for its figures to mean anything.\n");
        }
        Self { report: Report::default(), quick }
    }

    fn size(&self, full: u32, quick: u32) -> u32 {
        if self.quick { quick } else { full }
    }
}
