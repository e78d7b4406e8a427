//! What /proc knows about processes that are not this one's children. It may be missing or empty,
//! so an answer tells only of what was seen there.

use std::fs;
use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;
use nix::unistd::Pid;

/// A wrapper and what it wraps are the first few of a command's processes.
const MOST_DESCENDANTS: usize = 32;

struct Stat {
    /// A label reads like `xz (pid 12)`. The arguments are left out, since they may hold secrets.
    label: String,
    state: char,
    group: Pid,
    /// The signal that stopped the process, if it is stopped.
    exit_code: Option<i32>,
}

impl Stat {
    fn of(process: &Path) -> Option<Self> {
        let bytes = fs::read(process.join("stat")).ok()?;
        let line = String::from_utf8_lossy(&bytes);
        // The name comes first, in brackets, and may hold anything.
        let (start, rest) = line.rsplit_once(") ")?;
        let (pid, name) = start.split_once(" (")?;
        let fields = Vec::from_iter(rest.split_whitespace());
        Some(Self {
            label: format!("{name} (pid {pid})"),
            state: fields.first()?.parse().ok()?,
            group: Pid::from_raw(fields.get(2)?.parse().ok()?),
            exit_code: fields.get(49).and_then(|code| code.parse().ok()),
        })
    }
}

fn members(proc: &Path, group: Pid) -> impl Iterator<Item = Stat> {
    let processes = fs::read_dir(proc).into_iter().flatten().flatten();
    let stats = processes.filter_map(|process| Stat::of(&process.path()));
    stats.filter(move |stat| stat.group == group)
}

/// In a container whose first process reaps no orphans, zombies stay in their group.
pub fn has_only_zombies(proc: &Path, group: Pid) -> bool {
    let mut members = members(proc, group).peekable();
    members.peek().is_some() && members.all(|stat| stat.state == 'Z')
}

/// The name and the id of each process in `group` that is no zombie.
pub fn live_members(proc: &Path, group: Pid) -> Vec<String> {
    let live = members(proc, group).filter(|stat| stat.state != 'Z');
    live.map(|stat| stat.label).collect()
}

/// A process that was started with this variable, as `NAME=VALUE`. Asking `likely` first spares a search.
pub fn process_with_variable(variable: &[u8], likely: Option<Pid>) -> Option<Pid> {
    let has_it = |id: &Pid| {
        let environment = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        (environment.split(|byte| *byte == 0)).any(|other| other == variable)
    };
    likely.filter(has_it).or_else(|| {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ids.map(Pid::from_raw).find(has_it)
    })
}

/// Whether a process under `leader` was stopped for using the terminal. A leader such as `timeout`
/// ignores the signal, and so shows no sign of it.
pub fn has_descendant_stopped_by_terminal(leader: Pid) -> bool {
    let by_terminal = [Some(Signal::SIGTTIN as i32), Some(Signal::SIGTTOU as i32)];
    let mut unseen = vec![leader.to_string()];
    for _ in 0..MOST_DESCENDANTS {
        let Some(id) = unseen.pop() else { break };
        let process = PathBuf::from(format!("/proc/{id}"));
        if let Some(stat) = Stat::of(&process)
            && stat.state == 'T'
            && by_terminal.contains(&stat.exit_code)
        {
            return true;
        }
        if let Ok(children) = fs::read_to_string(process.join(format!("task/{id}/children"))) {
            unseen.extend(children.split_whitespace().map(str::to_owned));
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_counts_as_dead_only_if_its_zombies_are_seen() {
        let proc = tempfile::tempdir().unwrap();
        let add = |id: &str, stat: &str| {
            fs::create_dir(proc.path().join(id)).unwrap();
            fs::write(proc.path().join(id).join("stat"), stat).unwrap();
        };
        let group = Pid::from_raw(7);
        let is_dead = || has_only_zombies(proc.path(), group);
        assert!(!is_dead());
        add("8", "8 (a) S b) Z 1 7 7");
        add("9", "9 (other) S 1 9 9");
        assert!(is_dead());
        add("10", "10 (sleep) S 1 7 7");
        assert!(!is_dead());
        assert_eq!(live_members(proc.path(), group), ["sleep (pid 10)"]);
    }
}
