//! Links a release build so that it starts sooner. docs/reference/speed.md says what each argument saves.
//!
//! Linkers differ, so an argument is used only if a small program that is linked with it runs.

use std::env::var;
use std::fs;
use std::process::Command;

const HOT_FUNCTIONS: &str = include_str!("link/hot-functions.txt");

/// Loading the shared unwinder costs every process more than carrying a copy of it does.
const OWN_UNWINDER: &str = "-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state";

/// Packed, the relocations take a few pages in place of 120. An older C library cannot read them.
const PACKED_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";

const TRIAL: &str = "fn main() { assert!(std::panic::catch_unwind(|| panic!()).is_err()) }";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name| var(name).unwrap_or_default();
    let target = setting("TARGET");
    if setting("PROFILE") != "release" || target != setting("HOST") || !target.contains("linux") {
        return;
    }
    let folder = setting("OUT_DIR");
    let script = format!("{folder}/hot.ld");
    fs::write(&script, hot_functions_first()).expect("write the linker's script");
    let mut arguments = Vec::new();
    for argument in [&format!("-T{script}"), OWN_UNWINDER, PACKED_RELOCATIONS] {
        arguments.push(argument.to_owned());
        if runs_with(&arguments, &folder) != Some(true) {
            arguments.pop();
        }
    }
    for argument in arguments {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}

/// The kernel maps code 64 KiB at a time, so functions that run together should lie together.
fn hot_functions_first() -> String {
    let sections = |name| format!("*(.text.{name} .text.{name}.* .text.unlikely.{name})\n");
    let sections = String::from_iter(HOT_FUNCTIONS.lines().map(sections));
    // They stay in `.text`, because valgrind, which makes the list, names no function outside it.
    format!("SECTIONS {{ .text : {{\n{sections}*(.text .text.*) }} }} INSERT BEFORE .fini;\n")
}

/// Whether the trial works when it is built as claimq will be, with these arguments to the linker.
fn runs_with(arguments: &[String], folder: &str) -> Option<bool> {
    let (source, program) = (format!("{folder}/trial.rs"), format!("{folder}/trial"));
    fs::write(&source, TRIAL).ok()?;
    let flags = var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let built = Command::new(var("RUSTC").ok()?)
        .args([&source, "-o", &program])
        .args(flags.split_terminator('\x1f'))
        .args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(arguments.iter().map(|one| format!("-Clink-arg={one}")))
        .output()
        .ok()?;
    Some(built.status.success() && Command::new(program).output().ok()?.status.success())
}
