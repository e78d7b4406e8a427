//! Links the binary at a fixed address on GNU/Linux.
//!
//! A position-independent one has 22,000 pointers patched at every start, most of them in tables of HTML entities
//! that a claim never reads. docs/speed.md has the cost, and what is given up.

fn main() {
    println!("cargo::rerun-if-changed=src/build.rs");
    println!("cargo::rerun-if-env-changed=CLAIMQ_BUILD_PIE");
    let setting = |name| std::env::var(name).unwrap_or_default();
    let is_gnu_linux = setting("CARGO_CFG_TARGET_OS") == "linux" && setting("CARGO_CFG_TARGET_ENV") == "gnu";
    let is_static = setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if is_gnu_linux && !is_static && setting("CLAIMQ_BUILD_PIE").is_empty() {
        println!("cargo::rustc-link-arg=-no-pie");
    }
}
