//! Starting, timing and ending the programs under test.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, mkfifo};
use tempfile::TempDir;

/// On a real disk, which the system's temporary folder may not be.
pub const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
pub const PATIENCE: Duration = Duration::from_secs(60);

/// One contender's working folder and home, which is deleted when dropped.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::with_prefix_in("speed-", SCRATCH).expect("create a scratch folder"))
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A bare environment hides the user's own queues, and Cargo's library path, which slows every start.
    pub fn command(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
            .env("HOME", self.0.path())
            .env("TMPDIR", self.0.path());
        command
    }

    pub fn rerun_benchmark(&self, arguments: &[&str]) -> Command {
        self.command(
            std::env::current_exe().expect("find the benchmark's executable"),
            arguments,
        )
    }

    /// The file is synced, so that writing it back disturbs no measurement.
    pub fn write_lines(&self, name: &str, lines: impl IntoIterator<Item = String>) -> PathBuf {
        let write = |path: &Path| {
            let mut file = BufWriter::new(File::create(path)?);
            lines
                .into_iter()
                .try_for_each(|line| writeln!(file, "{line}"))?;
            file.into_inner()?.sync_all()
        };
        let path = self.join(name);
        write(&path).expect("write a scratch file");
        path
    }

    pub fn fifo(&self, name: &str) -> PathBuf {
        let path = self.join(name);
        mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR).expect("create a FIFO");
        path
    }
}

/// A process that has run from start to exit.
pub struct Run {
    pub elapsed: Duration,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).expect("the output is JSON")
    }
}

pub trait Timed {
    fn attempt(&mut self) -> Run;

    /// Any other exit code stops the benchmark, because the time of a failure means nothing.
    fn run_expecting(&mut self, code: i32) -> Run;

    fn run(&mut self) -> Run {
        self.run_expecting(0)
    }
}

impl Timed for Command {
    fn attempt(&mut self) -> Run {
        let started = Instant::now();
        let output = self
            .output()
            .unwrap_or_else(|error| panic!("cannot start {self:?}: {error}"));
        let elapsed = started.elapsed();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Run {
            elapsed,
            code: output.status.code(),
            stdout,
            stderr,
        }
    }

    fn run_expecting(&mut self, code: i32) -> Run {
        let run = self.attempt();
        assert_eq!(run.code, Some(code), "{self:?}\n{}", run.stderr);
        run
    }
}

/// A process that runs until it is dropped.
pub struct Background(Child);

impl Background {
    pub fn start(command: &mut Command) -> Self {
        Self(
            command
                .stdout(Stdio::null())
                .spawn()
                .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}")),
        )
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if self.is_running() {
            terminate(self.0.id().cast_signed());
            let _ = self.0.wait();
        }
    }
}

pub fn terminate(process: i32) {
    let _ = kill(Pid::from_raw(process), Signal::SIGTERM);
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
