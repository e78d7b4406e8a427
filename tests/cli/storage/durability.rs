//! A change is on the disk before it is acknowledged, as the system calls show.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::support::{BINARY, Queue, Running};

/// What a power cut would leave of the files in one folder, going by the calls so far.
#[derive(Clone, Default)]
struct Disk {
    /// The text of the writes to each file that no sync has followed.
    unsynced: BTreeMap<PathBuf, String>,
    synced: BTreeMap<PathBuf, String>,
    /// Files and folders that were made or renamed, and whose folder has not been synced since.
    unsynced_names: BTreeSet<PathBuf>,
}

impl Disk {
    fn follow(&mut self, call: &str, existing: &BTreeSet<PathBuf>) {
        let Some((name, arguments)) = call.split_once('(').filter(|_| !call.contains(") = -1 "))
        else {
            return;
        };
        // strace puts a descriptor's path in angle brackets, and a path that is an argument in quotes.
        let file = PathBuf::from(arguments.split(['<', '>']).nth(1).unwrap_or_default());
        let mut paths = arguments.split('"').skip(1).step_by(2).map(PathBuf::from);
        match name {
            "write" | "pwrite64" => self.unsynced.entry(file).or_default().push_str(arguments),
            "fsync" | "fdatasync" => {
                self.unsynced_names
                    .retain(|path| path.parent() != Some(&file));
                let written = self.unsynced.remove(&file).unwrap_or_default();
                self.synced.entry(file).or_default().push_str(&written);
            }
            "open" | "openat" if arguments.contains("O_CREAT") => {
                self.unsynced_names
                    .extend(paths.next().filter(|path| !existing.contains(path)));
            }
            "mkdir" | "mkdirat" => self.unsynced_names.extend(paths.next()),
            "rename" | "renameat" | "renameat2" => {
                let (from, to) = (paths.next().unwrap(), paths.next().unwrap());
                for writes in [&mut self.synced, &mut self.unsynced] {
                    let moved = writes.remove(&from);
                    writes.extend(moved.map(|text| (to.clone(), text)));
                }
                self.unsynced_names.insert(to);
            }
            _ => {}
        }
    }

    #[track_caller]
    fn assert_holds(&self, file: &Path, text: &str) {
        let name = file.display();
        assert!(
            self.synced
                .get(file)
                .is_some_and(|synced| synced.contains(text)),
            "{text:?} is not synced in {name}"
        );
        assert!(
            !self.unsynced.contains_key(file),
            "{name} was written after its last sync"
        );
        let unnamed: Vec<_> = file
            .ancestors()
            .filter(|path| self.unsynced_names.contains(*path))
            .collect();
        assert!(
            unnamed.is_empty(),
            "the folders that list {unnamed:?} are not synced"
        );
    }
}

/// The disk as it stood at each write to stdout, and last at the exit.
fn acknowledgements(queue: &Queue, line: &str) -> Vec<Disk> {
    let existing = std::fs::read_dir(queue.path(""))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    let mut strace = queue.program("strace");
    strace.args([
        "-f",
        "-y",
        "-s",
        "65536",
        "-o",
        "trace",
        "-e",
        "trace=%file,write,pwrite64,fsync,fdatasync",
        BINARY,
    ]);
    Running::start(strace.args(shell_words::split(line).unwrap()))
        .finish()
        .success();
    let (mut disk, mut moments) = (Disk::default(), Vec::new());
    // A call that another thread's call cuts into is on two lines, and has taken effect only at the second.
    let (trace, mut unfinished) = (queue.read("trace"), BTreeMap::new());
    // The commands are followed and left out here, because strace can hang as it lets go of one.
    let mut commands = BTreeSet::new();
    for (thread, call) in trace
        .lines()
        .skip(1)
        .filter_map(|line| line.split_once(' '))
    {
        let call = call.trim_start();
        if call.starts_with("execve(") {
            commands.insert(thread);
        }
        if commands.contains(thread) {
            continue;
        }
        if call.starts_with("write(1<") {
            moments.push(disk.clone());
        }
        match (
            call.strip_suffix(" <unfinished ...>"),
            call.split_once(" resumed>"),
        ) {
            (Some(start), _) => drop(unfinished.insert(thread, start)),
            (_, Some((_, end))) => disk.follow(
                &format!("{}{end}", unfinished.remove(thread).unwrap_or_default()),
                &existing,
            ),
            _ => disk.follow(call, &existing),
        }
    }
    moments.push(disk);
    moments
}

/// Runs `test` twice. The last process to close the file checkpoints it, and that could hide a commit with no sync,
/// so the second time another connection keeps it open.
fn alone_and_in_company(test: impl Fn(&Queue, &dyn Fn(&Disk, &str))) {
    for in_company in [false, true] {
        let queue = Queue::in_file();
        let other = in_company.then(|| queue.sqlite());
        if let Some(other) = &other {
            other.execute_batch("SELECT count(*) FROM tasks").unwrap();
        }
        test(&queue, &|disk, text| {
            disk.assert_holds(&queue.path("queue.db-wal"), text);
            assert!(
                !in_company || !disk.synced.contains_key(&queue.db()),
                "the file was checkpointed after all"
            );
            assert!(
                !disk.unsynced.contains_key(&queue.db()),
                "a checkpoint was left unsynced"
            );
        });
    }
}

#[test]
#[ignore = "needs strace"]
fn add_syncs_the_task_before_it_prints_the_id() {
    alone_and_in_company(|queue, assert_committed| {
        assert_committed(
            &acknowledgements(queue, "add resize-the-banner")[0],
            "resize-the-banner",
        );
    });
}

#[test]
#[ignore = "needs strace"]
fn claim_syncs_the_claim_before_it_prints_the_token() {
    alone_and_in_company(|queue, assert_committed| {
        queue.add("resize");
        assert_committed(&acknowledgements(queue, "claim --shell")[0], "claimed");
    });
}

#[test]
#[ignore = "needs strace"]
fn done_syncs_the_result_before_it_prints_or_exits() {
    alone_and_in_company(|queue, assert_committed| {
        for (flag, result) in [("--json", "printed-result"), ("", "silent-result")] {
            queue.add("resize");
            let line = format!("done {} --result {result} {flag}", queue.claim(""));
            assert_committed(&acknowledgements(queue, &line)[0], result);
        }
    });
}

#[test]
#[ignore = "needs strace"]
fn work_syncs_each_outcome_before_it_reports_it() {
    alone_and_in_company(|queue, assert_committed| {
        queue.feed("import --format lines", "a\nb\nc\n").success();
        let mut moments = acknowledgements(
            queue,
            "work --any --drain --json -- printf result-of-%s {id}",
        );
        assert_eq!(moments.len(), 4, "three reports and the exit");
        assert_committed(&moments[3], "result-of-3");
        for (id, disk) in (1..=3).zip(&mut moments) {
            // Another thread prints the reports, so the next turn may be half written.
            disk.unsynced.clear();
            assert_committed(disk, &format!("result-of-{id}"));
        }
    });
}

#[test]
#[ignore = "needs strace"]
fn a_new_file_and_its_name_are_synced_before_the_first_id_is_printed() {
    let queue = Queue::missing();
    let disk = &acknowledgements(&queue, "add the-first-task")[0];
    disk.assert_holds(&queue.db(), "SQLite format 3");
    disk.assert_holds(&queue.path("queue.db-wal"), "the-first-task");
}

#[test]
#[ignore = "needs strace"]
fn the_folders_that_init_makes_are_synced_before_it_answers() {
    let queue = Queue::missing();
    let file = queue.path("new/folders/queue.db");
    let disk = &acknowledgements(
        &queue.with_variable("CLAIMQ_DB", file.display()),
        "init --json",
    )[0];
    disk.assert_holds(&file, "SQLite format 3");
}

#[test]
#[ignore = "needs strace"]
fn a_backup_and_its_name_are_synced_before_it_is_confirmed() {
    alone_and_in_company(|queue, _| {
        queue.add("worth-keeping");
        let copy = queue.path("copy.db");
        for flag in ["", "--force"] {
            let line = format!("backup '{}' --json {flag}", copy.display());
            acknowledgements(queue, &line)[0].assert_holds(&copy, "worth-keeping");
        }
    });
}
