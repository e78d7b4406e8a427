//! The measurements. Each section builds what it needs, so that it can run alone.

mod axes;
mod cliffs;
mod commands;
mod contention;
mod floods;
mod import;
mod latency;
mod memory;
mod postgres;
mod scale;
mod web;
mod work;

use crate::machine;
use crate::queue::{BINARY, Queue};
use crate::report::Report;

type Section = (&'static str, fn(&mut Bench));

pub const SECTIONS: [Section; 14] = [
    ("commands", commands::measure),
    ("scale", scale::measure),
    ("ten-million", scale::measure_ten_million),
    ("axes", axes::measure),
    ("cliffs", cliffs::measure),
    ("floods", floods::measure),
    ("contention", contention::measure),
    ("work", work::measure),
    ("latency", latency::measure),
    ("import", import::measure),
    ("memory", memory::measure),
    ("web", web::measure),
    ("postgres", postgres::measure_rates),
    ("postgres-scale", postgres::measure_scale),
];

pub struct Bench {
    pub report: Report,
    quick: bool,
}

impl Bench {
    pub fn new(quick: bool) -> Self {
        eprintln!("(measuring {})\n", BINARY.display());
        let machine = machine::describe();
        println!(
            "# {}\n\nMeasured on {machine}.\n",
            Queue::empty().run(&["--version"]).stdout.trim()
        );
        if quick {
            println!("This is a quick run, too small for its figures to mean anything.\n");
        }
        Self {
            report: Report::default(),
            quick,
        }
    }

    fn size(&self, full: u32, quick: u32) -> u32 {
        if self.quick { quick } else { full }
    }
}
