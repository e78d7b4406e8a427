//! Measures claimq beside its peers, and prints the results as Markdown.
//!
//! `cargo bench` runs every section, and `cargo bench -- NAME...` those named. `--quick` shrinks the sizes, to show
//! only that the benchmark works. `CLAIMQ_BENCH_BINARY` names another binary to measure.

mod backlog;
mod crowd;
mod floor;
mod machine;
mod peers;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/cli/support/postgres.rs"]
mod postgres;
mod probe;
mod process;
mod queue;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/cli/support/relay.rs"]
mod relay;
mod report;
mod samples;
mod sections;
mod server;
mod usage;

use std::process::ExitCode;
use std::time::Instant;

use sections::{Bench, SECTIONS};

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match arguments[..] {
        [floor::ARGUMENT, path] => floor::claim(path).expect("the floor claims a row"),
        [usage::ARGUMENT, program, ref rest @ ..] => usage::print_peak_memory(program, rest),
        // Cargo passes this flag under `cargo bench`, and not under `cargo test`.
        _ if arguments.contains(&"--bench") => return run_sections(&arguments),
        _ => {}
    }
    ExitCode::SUCCESS
}

fn run_sections(arguments: &[&str]) -> ExitCode {
    let names = SECTIONS.map(|(name, _)| name);
    let chosen: Vec<_> = arguments
        .iter()
        .filter(|word| !["--bench", "--quick"].contains(word))
        .collect();
    if let Some(unknown) = chosen.iter().find(|word| !names.contains(word)) {
        eprintln!(
            "unknown argument {unknown}\nusage: cargo bench -- [--quick] [{}]...",
            names.join("|")
        );
        return ExitCode::from(2);
    }
    let mut bench = Bench::new(arguments.contains(&"--quick"));
    for (name, measure) in SECTIONS
        .iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.contains(&name))
    {
        let started = Instant::now();
        println!("## {name}\n");
        measure(&mut bench);
        eprintln!("({name} took {:.0} s)\n", started.elapsed().as_secs_f64());
    }
    bench.report.print_summary();
    ExitCode::SUCCESS
}
