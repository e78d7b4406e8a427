//! Whether a worker on this host is still running, which the system knows sooner than a heartbeat.
//!
//! A process id means something only within one boot and one namespace, and is used again. So a
//! process's birth names those two, and the moment at which it started.

use std::fs;

use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::Pid;

use crate::model::Liveness;

/// The birth of this process, or `None` where there is no /proc.
pub fn own_birth() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
    let (_, started) = state_and_start("self")?;
    Some(format!("{} {} {started}", boot.trim(), namespace.display()))
}

pub fn of_process(pid: u32, birth: Option<&str>, own_birth: Option<&str>) -> Liveness {
    let started = match (birth.and_then(parts), own_birth.and_then(parts)) {
        (Some([boot, ..]), Some([own_boot, ..])) if boot != own_boot => return Liveness::Dead,
        (Some([_, namespace, started]), Some([_, own, _])) if namespace == own => Some(started),
        (None, None) => None,
        _ => return Liveness::Unknown,
    };
    if kill(Pid::from_raw(pid.cast_signed()), None) == Err(Errno::ESRCH) {
        return Liveness::Dead;
    }
    match (state_and_start(&pid.to_string()), started) {
        (Some((state, found)), Some(started)) if state != "Z" && found == started => {
            Liveness::Alive
        }
        (Some(_), Some(_)) => Liveness::Dead,
        _ => Liveness::Unknown,
    }
}

fn parts(birth: &str) -> Option<[&str; 3]> {
    Vec::from_iter(birth.split(' ')).try_into().ok()
}

fn state_and_start(process: &str) -> Option<(String, String)> {
    let bytes = fs::read(format!("/proc/{process}/stat")).ok()?;
    let line = String::from_utf8_lossy(&bytes);
    let mut fields = line.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.to_owned(), fields.nth(18)?.to_owned()))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_process_is_known_by_its_boot_its_namespace_and_its_start() {
        let own = own_birth().unwrap();
        let [boot, namespace, started] = parts(&own).unwrap();
        for (birth, expected) in [
            ([boot, namespace, started], Liveness::Alive),
            ([boot, namespace, "1"], Liveness::Dead),
            (["earlier", namespace, started], Liveness::Dead),
            ([boot, "another", started], Liveness::Unknown),
        ] {
            let found = of_process(std::process::id(), Some(&birth.join(" ")), Some(&own));
            assert_eq!(found, expected, "{birth:?}");
        }
    }
}
