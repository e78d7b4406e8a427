//! Killing a process at a random moment of its life.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use fastrand::Rng;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::Figures;
use crate::support::{Outcome, Running};

/// A worker never ends by itself, so it has got far enough once it has reported this often.
pub const FEW_LINES: usize = 4;
/// A worker claims ahead only after its first few tasks, so this many let kills fall on claims that wait.
pub const MANY_LINES: usize = 40;

pub struct Storm {
    wanted: usize,
    rng: Mutex<Rng>,
    kills: Mutex<Figures>,
}

impl Storm {
    pub fn new(seed: u64, kills: usize) -> Self {
        Self {
            wanted: kills,
            rng: Rng::with_seed(seed).into(),
            kills: Mutex::default(),
        }
    }

    pub fn rng(&self) -> Rng {
        self.rng.lock().unwrap().fork()
    }

    pub fn killer(&self, victim: &str) -> Killer<'_> {
        let reach = Duration::from_millis(40);
        Killer {
            storm: self,
            victim: victim.to_owned(),
            rng: self.rng(),
            reach,
            enough_lines: FEW_LINES,
            has_killed: false,
            has_spared: false,
        }
    }

    pub fn is_raging(&self) -> bool {
        self.kills.lock().unwrap().values().sum::<usize>() < self.wanted
    }

    pub fn figures(&self) -> Figures {
        let mut figures = self.kills.lock().unwrap().clone();
        figures.insert("kills".into(), figures.values().sum());
        figures
    }
}

pub struct Killer<'a> {
    storm: &'a Storm,
    victim: String,
    rng: Rng,
    /// The longest delay. It follows the victim's lifetime, so that kills fall all through that on any machine.
    reach: Duration,
    pub enough_lines: usize,
    has_killed: bool,
    has_spared: bool,
}

impl Killer<'_> {
    /// It goes on past the end of the storm until it has seen both a kill and finished work.
    pub fn has_more_to_do(&self) -> bool {
        self.storm.is_raging() || !self.has_killed || !self.has_spared
    }

    /// The command is killed, or else it must succeed. A shell dies together with the claimq that it is running.
    pub fn run(&mut self, command: Command) -> Outcome {
        self.run_beside(command, |_| 0)
    }

    /// A `client` uses the process until it dies, and returns how many steps it took. Those count as lines.
    pub fn run_beside(
        &mut self,
        mut command: Command,
        client: impl FnOnce(&Running) -> usize,
    ) -> Outcome {
        let is_shell = command.get_program() == "sh";
        let running = Running::start(if is_shell {
            command.process_group(0)
        } else {
            &mut command
        });
        let (pid, delay) = (
            Pid::from_raw(running.pid()),
            self.reach.mul_f64(self.rng.f64()),
        );
        let steps = std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(delay);
                // The child has not been reaped, so its number cannot have passed to another process.
                let _ = if is_shell {
                    killpg(pid, Signal::SIGKILL)
                } else {
                    kill(pid, Signal::SIGKILL)
                };
            });
            client(&running)
        });
        let outcome = running.finish();
        assert!(
            matches!(outcome.code, None | Some(0)),
            "{command:?} gave {outcome:#?}"
        );

        // A process that had already ended keeps its exit code, and is not counted.
        if outcome.code.is_none() {
            *self
                .storm
                .kills
                .lock()
                .unwrap()
                .entry(format!("kills of {}", self.victim))
                .or_default() += 1;
            self.has_killed = true;
        }
        let got_far =
            outcome.code.is_some() || outcome.stdout.lines().count() + steps >= self.enough_lines;
        self.has_spared |= got_far;
        self.reach = self.reach.mul_f64(if got_far { 0.75 } else { 1.2 });
        assert!(
            self.reach < Duration::from_secs(120),
            "{command:?} gets nowhere: {outcome:#?}"
        );
        outcome
    }
}
