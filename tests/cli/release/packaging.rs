//! Each way of installing gives a claimq that does its main job outside the checkout.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use crate::support::{BINARY, Queue};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

const MAIN_JOB: &str = r#"
set -e
claimq add "Resize banner" --lane images --payload '{"file":"banner.png"}'
claimq add "Resize logo" --lane images
claimq work --once --lane images -- echo resized {payload.file}
eval "$(claimq claim --lane images --shell)"
claimq done --result "by hand"
claimq show 1 --field result
claimq show 2 --field result"#;

/// Kept between runs, so that the dependencies are built once.
fn workshop() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("packaging")
}

/// With the caller's environment, which says where the toolchain and the registry are.
#[track_caller]
fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
}

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command
        .args(arguments.split(' '))
        .current_dir(ROOT)
        .env("CARGO_TARGET_DIR", workshop());
    command
}

fn install(machine: &Queue, source: [&str; 2]) {
    // Each build leaves its binary at the same path.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let mut install =
        cargo(r#"install --debug --locked --config profile.dev.package."*".opt-level=0"#);
    run(install
        .args(source)
        .arg("--root")
        .arg(machine.path("usr"))
        .env("CARGO_INCREMENTAL", "0"));
}

/// With only the installed binary on the path, and with the default queue.
fn assert_main_job_runs(machine: &Queue) {
    assert!(machine.path("usr/bin/claimq").exists());
    let path = format!("{}:/usr/bin:/bin", machine.path("usr/bin").display());
    let output = machine
        .with_variable("PATH", path)
        .sh(&format!("unset CLAIMQ_DB{MAIN_JOB}"))
        .success();
    assert_eq!(
        output
            .lines()
            .filter(|line| !line.is_empty())
            .collect::<Vec<_>>(),
        ["1", "2", "resized banner.png", "by hand"]
    );
}

#[test]
#[ignore = "needs the crate registry, tar and a second build"]
fn it_runs_when_installed_from_the_packaged_crate() {
    let machine = Queue::missing();
    run(&mut cargo("package --locked --allow-dirty --no-verify"));
    let name = concat!("claimq-", env!("CARGO_PKG_VERSION"));
    let archive = workshop().join(format!("package/{name}.crate"));
    run(machine.program("tar").arg("-xzf").arg(archive));
    install(&machine, ["--path", machine.path(name).to_str().unwrap()]);
    std::fs::remove_dir_all(machine.path(name)).unwrap();
    assert_main_job_runs(&machine);
}

#[test]
#[ignore = "needs the crate registry, git and a second build"]
fn it_runs_when_installed_from_a_git_url() {
    // A repository of its own holds the uncommitted changes too, and does not depend on how the
    // checkout was cloned.
    let (machine, repository) = (Queue::missing(), workshop().join("claimq.git"));
    std::fs::create_dir_all(&repository).unwrap();
    let snapshot = r#"git init -q --bare && export GIT_WORK_TREE="$0" && git add -A &&
        git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m Snapshot"#;
    run(machine
        .shell(snapshot)
        .arg(ROOT)
        .env("GIT_DIR", &repository));
    install(
        &machine,
        ["--git", &format!("file://{}", repository.display())],
    );
    assert_main_job_runs(&machine);
}

#[test]
#[ignore = "needs cargo-deb, dpkg, lintian and man"]
fn the_debian_package_puts_the_binary_man_pages_and_completions_in_place() {
    let machine = Queue::missing();
    // It packs the binary under test, which spares a release build.
    std::fs::create_dir_all(machine.path("target/release")).unwrap();
    std::fs::copy(BINARY, machine.path("target/release/claimq")).unwrap();
    let mut pack = cargo("deb --locked --no-build --no-strip --fast --output");
    run(pack
        .arg(machine.path("claimq.deb"))
        .env("CARGO_TARGET_DIR", machine.path("target")));
    machine.sh("dpkg-deb --extract claimq.deb .").success();
    assert_main_job_runs(&machine);

    // A release build is stripped.
    machine
        .sh("lintian --fail-on error --suppress-tags unstripped-binary-or-object claimq.deb")
        .success();
    let version = concat!("claimq (", env!("CARGO_PKG_VERSION"), "-");
    assert!(include_str!("../../../debian/changelog").starts_with(version));
    assert!(
        machine
            .sh("dpkg-deb --field claimq.deb Depends")
            .success()
            .contains("libc6")
    );
    let count = |folder: PathBuf| std::fs::read_dir(folder).unwrap().count();
    assert_eq!(
        count(machine.path("usr/share/man/man1")),
        count(Path::new(ROOT).join("man"))
    );
    assert!(
        machine
            .sh("man -M usr/share/man claimq-claim")
            .success()
            .contains("--lease")
    );
    for (shell, place) in [
        ("bash", "bash-completion/completions/claimq"),
        ("zsh", "zsh/vendor-completions/_claimq"),
        ("fish", "fish/vendor_completions.d/claimq.fish"),
    ] {
        assert_eq!(
            machine.read(&format!("usr/share/{place}")).trim_end(),
            machine.ok(&format!("completions {shell}"))
        );
    }
}
