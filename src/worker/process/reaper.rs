//! Ending the commands of a worker that was killed.
//!
//! The reaper is a shell that waits for the end of a pipe from the worker, and then kills the
//! process groups listed in a table. It never wakes while the worker lives, so it costs a task
//! nothing but two writes to that table.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use crate::error::{OrCannot, Result};

/// The table is the script's standard output, which is open for reading too.
const SCRIPT: &str = r#"trap '' HUP INT TERM; read -r _
while read -r group; do [ -z "$group" ] || kill -s KILL -- "-$group"; done <&1"#;
const LINE_BYTES: usize = 12;

pub struct Reaper {
    process: Child,
    table: Arc<File>,
}

/// One line of the table, which one command uses at a time.
#[derive(Clone)]
pub struct ReaperEntry {
    table: Arc<File>,
    offset: u64,
}

impl Reaper {
    pub fn start(slots: usize) -> Result<Self> {
        let start = || {
            let table = new_table()?;
            table.write_all_at(&line(None).repeat(slots), 0)?;
            let process = Command::new("/bin/sh")
                .args(["-c", SCRIPT])
                .env_clear()
                .current_dir("/")
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(table.try_clone()?)
                .stderr(Stdio::null())
                .spawn()?;
            io::Result::Ok(Self {
                process,
                table: Arc::new(table),
            })
        };
        start().or_cannot("start the process that ends commands if this one is killed")
    }

    pub fn entry(&self, slot: usize) -> ReaperEntry {
        ReaperEntry {
            table: Arc::clone(&self.table),
            offset: (slot * LINE_BYTES) as u64,
        }
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.process.wait();
    }
}

impl ReaperEntry {
    /// This allocates nothing, so a child can call it between fork and exec.
    pub fn set(&self, group: Option<u32>) -> io::Result<()> {
        self.table.write_all_at(&line(group), self.offset)
    }
}

fn line(group: Option<u32>) -> [u8; LINE_BYTES] {
    let mut line = [b' '; LINE_BYTES];
    line[LINE_BYTES - 1] = b'\n';
    if let Some(group) = group {
        let _ = write!(&mut line[..], "{group}");
    }
    line
}

#[cfg(target_os = "linux")]
fn new_table() -> io::Result<File> {
    use nix::sys::memfd::{MFdFlags, memfd_create};
    Ok(memfd_create("claimq-groups", MFdFlags::MFD_CLOEXEC)?.into())
}

#[cfg(not(target_os = "linux"))]
fn new_table() -> io::Result<File> {
    tempfile::tempfile()
}
