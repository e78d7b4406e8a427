//! Borrowing the terminal, and giving it back as it was however the program ends or stops.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use console::{Key, Term};
use nix::errno::Errno;
use nix::sys::select::{FdSet, select};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, kill, sigaction};
use nix::sys::termios::tcdrain;
use nix::sys::time::{TimeVal, TimeValLike};
use nix::unistd::Pid;
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::crossterm::cursor::{Hide, MoveTo, Show};
use ratatui::crossterm::execute;
use ratatui::crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::layout::Rect;
use ratatui::style::Color;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::Signals;

use crate::error::{OrCannot, Result};

const ENDING_SIGNALS: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
const USING: &str = "use the terminal";

pub struct FullScreen {
    signals: Signals,
    /// While the terminal is given back there is nothing to restore, so a signal ends the process.
    is_given_back: Arc<AtomicBool>,
    /// What the screen shows, if that is known.
    shown: Option<Buffer>,
}

impl FullScreen {
    pub fn open() -> Result<Self> {
        let is_given_back = Arc::new(AtomicBool::new(true));
        for signal in ENDING_SIGNALS {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_given_back))
                .or_cannot(USING)?;
        }
        let heard = ENDING_SIGNALS
            .into_iter()
            .chain([SIGTSTP, SIGCONT, SIGWINCH]);
        let mut terminal = Self {
            signals: Signals::new(heard).or_cannot(USING)?,
            is_given_back,
            shown: None,
        };
        terminal.take()?;
        Ok(terminal)
    }

    fn take(&mut self) -> Result<()> {
        // In the background, this stops the process until it is brought forward.
        while tcdrain(io::stdin()) == Err(Errno::EINTR) {}
        self.is_given_back.store(false, SeqCst);
        self.forget_screen();
        enable_raw_mode().or_cannot(USING)?;
        execute!(io::stdout(), EnterAlternateScreen, Hide).or_cannot(USING)
    }

    /// A terminal that has hung up refuses all this, and needs none of it.
    fn give_back(&mut self) {
        if !self.is_given_back.load(SeqCst) {
            // Without the clearing, tmux keeps part of a screen that has grown, and a console all
            // of it.
            let _ = execute!(io::stdout(), Clear(ClearType::All), MoveTo(0, 0));
            let _ = execute!(io::stdout(), LeaveAlternateScreen, Show);
            let _ = disable_raw_mode();
            self.is_given_back.store(true, SeqCst);
        }
    }

    pub fn area(&self) -> Rect {
        let (height, width) = Term::stdout().size();
        Rect::new(0, 0, width, height)
    }

    pub fn forget_screen(&mut self) {
        self.shown = None;
    }

    /// Sends only the cells that differ from those on the screen, in one piece.
    pub fn show(&mut self, mut buffer: Buffer) -> Result<()> {
        if !console::colors_enabled() {
            for cell in &mut buffer.content {
                cell.fg = Color::Reset;
            }
        }
        let mut bytes = Vec::new();
        let mut backend = CrosstermBackend::new(&mut bytes);
        let shown = match self.shown.take() {
            Some(shown) if shown.area == buffer.area => shown,
            _ => {
                backend.clear().or_cannot(USING)?;
                Buffer::empty(buffer.area)
            }
        };
        backend
            .draw(shown.diff(&buffer).into_iter())
            .or_cannot(USING)?;
        self.shown = Some(buffer);
        let mut stdout = io::stdout();
        let written = stdout.write_all(&bytes).and_then(|()| stdout.flush());
        self.unless_signalled(written)
    }

    /// Returns `None` if time has passed, or the screen must be drawn anew. Signals are obeyed
    /// here, where no transaction is open.
    pub fn wait(&mut self, most: Duration) -> Result<Option<Key>> {
        if self.obey_signals()? {
            return Ok(None);
        }
        // `poll` does not work on a terminal under macOS.
        let stdin = io::stdin();
        let mut readable = FdSet::new();
        readable.insert(stdin.as_fd());
        let mut timeout = TimeVal::microseconds(most.as_micros() as i64);
        let ready = select(None, &mut readable, None, None, &mut timeout);
        if self.obey_signals()? || matches!(ready, Ok(0) | Err(Errno::EINTR)) {
            return Ok(None);
        }
        ready.or_cannot(USING)?;
        // crossterm's reader would spin for ever on a terminal that has hung up.
        let key = Term::stdout().read_key_raw();
        self.unless_signalled(key).map(Some)
    }

    /// A hangup is both a signal and an error, and the signal says it better.
    fn unless_signalled<T>(&mut self, outcome: io::Result<T>) -> Result<T> {
        if outcome.is_err() {
            self.obey_signals()?;
        }
        outcome.or_cannot(USING)
    }

    /// Obeys the pending signals, and returns whether there were any.
    fn obey_signals(&mut self) -> Result<bool> {
        let pending = Vec::from_iter(self.signals.pending());
        for signal in pending.iter().flat_map(|number| Signal::try_from(*number)) {
            match signal {
                Signal::SIGTSTP => self.stop(Pid::this())?,
                // After a STOP, which cannot be heard, the shell has put its own modes in place.
                Signal::SIGCONT => {
                    self.give_back();
                    self.take()?;
                }
                Signal::SIGWINCH => self.forget_screen(),
                _ => self.die_of(signal),
            }
        }
        Ok(!pending.is_empty())
    }

    pub fn die_of(&mut self, signal: Signal) {
        self.give_back();
        crate::worker::die_of(signal as i32);
    }

    /// Stops the whole job, as Ctrl-Z does outside raw mode, and returns when it is continued.
    pub fn suspend(&mut self) -> Result<()> {
        self.stop(Pid::from_raw(0))
    }

    fn stop(&mut self, processes: Pid) -> Result<()> {
        self.give_back();
        // Unlike STOP, a real TSTP does nothing where no shell is left to continue this process.
        let default = SigAction::new(SigHandler::SigDfl, SaFlags::empty(), SigSet::empty());
        // SAFETY: the only handler that is installed is the one that was there.
        unsafe {
            let own = sigaction(Signal::SIGTSTP, &default).or_cannot(USING)?;
            kill(processes, Signal::SIGTSTP).or_cannot(USING)?;
            sigaction(Signal::SIGTSTP, &own).or_cannot(USING)?;
        }
        // The CONT that ended this stop asks for nothing more, and any other signal was fatal.
        self.signals.pending().for_each(drop);
        self.take()
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        self.give_back();
    }
}
