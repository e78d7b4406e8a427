//! Stdout and stderr. A result that cannot be written is an error, and no transaction waits for its
//! reader.

pub mod long_table;
pub mod progress;

use std::io::{self, BufRead, BufWriter, IsTerminal, Seek, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde::Serialize;
use tempfile::SpooledTempFile;

use crate::error::{Error, OrCannot, Result};
use crate::model::TaskId;
use crate::render::Screen;
use crate::render::text::{inert_json, many_lines, one_line};
use crate::spool::{SPOOLING, spool};
use crate::time::Timestamp;

const WRITING: &str = "write to stdout";

static STDOUT_WAS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Before `main`, Rust puts /dev/null in place of a closed stdout, and a claim's token would vanish
/// into it. This runs earlier still.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static NOTICE_CLOSED_STDOUT: extern "C" fn() = {
    extern "C" fn notice() {
        // SAFETY: asking for a descriptor's flags is harmless, whether it is open or not.
        let flags = unsafe { nix::libc::fcntl(1, nix::libc::F_GETFD) };
        STDOUT_WAS_CLOSED.store(flags == -1, Ordering::Relaxed);
    }
    notice
};

/// `io::stdout` would buffer, and would hide a bad descriptor.
struct RawStdout;

impl Write for RawStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if STDOUT_WAS_CLOSED.load(Ordering::Relaxed) {
            return Err(nix::Error::EBADF.into());
        }
        Ok(nix::unistd::write(io::stdout(), bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn print(text: &str) -> Result<()> {
    print_bytes(text.as_bytes())
}

pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    RawStdout.write_all(bytes).or_cannot(WRITING)
}

/// Lets a follower that is piped into `head` end without waiting for one more line.
pub fn reader_has_gone() -> bool {
    let stdout = io::stdout();
    let mut watched = [PollFd::new(stdout.as_fd(), PollFlags::empty())];
    // Under macOS a terminal answers POLLNVAL, which says nothing of its reader.
    let gone = PollFlags::POLLERR | PollFlags::POLLHUP;
    poll(&mut watched, PollTimeout::ZERO) == Ok(1)
        && watched[0]
            .revents()
            .is_some_and(|events| events.intersects(gone))
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&json_line(value)?)
}

pub fn print_ids(ids: &[TaskId]) -> Result<()> {
    print(&String::from_iter(ids.iter().map(|id| format!("{id}\n"))))
}

pub fn json_line(value: &impl Serialize) -> Result<String> {
    Ok(json(value)? + "\n")
}

fn json(value: &impl Serialize) -> Result<String> {
    Ok(inert_json(&serde_json::to_string(value).or_cannot("write JSON")?).into_owned())
}

/// Writes one line to stderr, in one write. If that fails, there is nowhere left to say so.
pub fn tell(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Warns of a likely mistake, whether a person is there or not.
pub fn warn(line: &str) {
    tell(&format!("warning: {}", one_line(line)));
}

pub fn screen() -> Screen {
    let size = || console::Term::stdout().size_checked();
    let width = || size().map_or(80, |(_, width)| width.into());
    Screen {
        width: io::stdout().is_terminal().then(width),
        now: Timestamp::now(),
    }
}

/// A spool gathers output during a transaction, to be printed after it.
pub struct Spool {
    file: BufWriter<SpooledTempFile>,
    /// How many values the JSON array has so far, if the output is one.
    items: Option<usize>,
}

impl Spool {
    pub fn new() -> Self {
        Self::array_if(false)
    }

    /// With `is_array`, the values of `push_json` make one array. Otherwise each is a line.
    pub fn array_if(is_array: bool) -> Self {
        Self {
            file: BufWriter::new(spool()),
            items: is_array.then_some(0),
        }
    }

    pub fn writer(&mut self) -> &mut impl Write {
        &mut self.file
    }

    pub fn push(&mut self, text: &str) -> Result<()> {
        self.file.write_all(text.as_bytes()).or_cannot(SPOOLING)
    }

    pub fn push_json(&mut self, value: &impl Serialize) -> Result<()> {
        let Some(items) = self.items else {
            return self.push(&json_line(value)?);
        };
        self.items = Some(items + 1);
        self.push(if items == 0 { "[" } else { "," })?;
        self.push(&json(value)?)
    }

    pub fn print(mut self) -> Result<()> {
        if let Some(items) = self.items {
            self.push(if items == 0 { "[]\n" } else { "]\n" })?;
        }
        io::copy(&mut self.into_reader()?, &mut RawStdout).or_cannot(WRITING)?;
        Ok(())
    }

    /// Prints JSON Lines byte for byte to a file, and makes them safe only for a terminal.
    pub fn print_raw_json(self) -> Result<()> {
        if !io::stdout().is_terminal() {
            return self.print();
        }
        for line in self.into_reader()?.lines() {
            print(&inert_json(&(line.or_cannot(SPOOLING)? + "\n")))?;
        }
        Ok(())
    }

    pub fn into_reader(self) -> Result<impl BufRead> {
        let mut file = self.file.into_inner().or_cannot(SPOOLING)?;
        file.rewind().or_cannot(SPOOLING)?;
        Ok(io::BufReader::with_capacity(64 << 10, file))
    }
}

/// Prints an error on stderr.
pub fn report(error: &Error, json: bool) {
    if json {
        return tell(&inert_json(&crate::json::error(error).to_string()));
    }
    let label = |text: &'static str| console::style(text).for_stderr().bold();
    let message = many_lines(&error.message);
    tell(&format!("{} {message}", label("error:").red()));
    if let Some(hint) = &error.hint {
        let hint = hint.to_string();
        tell(&format!("{} {}", label("hint:").cyan(), many_lines(&hint)));
    }
}

/// The reader of a listing may stop whenever it has seen enough. The default of an exit code is
/// success.
pub fn quiet_if_closed<T: Default>(outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(error) if error.closed_pipe => Ok(T::default()),
        outcome => outcome,
    }
}
