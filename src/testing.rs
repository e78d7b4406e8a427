//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use crate::model::{
    Account, Action, Context, Edit, Handoff, Host, NewTask, Overrides, Priority, Role, Secret,
    SecretHash, Settings, Status, Task, TaskId, Terms, Title, Via,
};
use crate::queue::{Access, AccountChange, Identity, Location, Queue};
use crate::time::{Clock, Span};

pub fn is_long_run() -> bool {
    std::env::var("CLAIMQ_TEST_LONG").is_ok_and(|value| value == "1")
}

/// Every run has the same cases, so a failure needs no file to reproduce it.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases: if is_long_run() { cases * 200 } else { cases },
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

pub const START: &str = "2027-01-04T10:00:00Z";

pub fn context(caller: &str, role: Role) -> Context {
    Context {
        caller: Account::trusted(caller),
        role,
        settings: Settings::default(),
        via: Via::Cli,
        over_http: false,
        add_only: None,
        now: START.parse().unwrap(),
        host: Host::trusted("here"),
        worker: None,
    }
}

pub fn titled(title: &str) -> NewTask {
    NewTask {
        title: Some(Title::trusted(title)),
        ..NewTask::default()
    }
}

/// Returns task 1, written by `author`. If the status is a held one, `holder`
/// has a personal claim with the token `token`.
pub fn task_in(status: Status, holder: &str) -> Task {
    let now = START.parse().unwrap();
    let terms = Terms {
        personal: true,
        ..Terms::default()
    };
    let grant = || terms.grant(SecretHash::of("token"), &context(holder, Role::Member));
    let claim = status.is_held().then(grant);
    Task {
        id: TaskId(1),
        status,
        claim,
        ..titled("task")
            .build(Account::trusted("author"), now)
            .unwrap()
    }
}

/// Returns the action that the tables of the tests call `word`.
pub fn action(word: &str) -> Action {
    let edit = |edit| Action::Edit(Box::new(edit));
    match word {
        "start" => Action::Start,
        "renew" => Action::Renew { lease: None },
        "exec" => Action::Step { success: true },
        "done" => Action::Done { result: None },
        "fail" | "permanent" => Action::Fail {
            retry_in: None,
            permanent: word == "permanent",
        },
        "human" => Action::Ask { to: None },
        "answer" => Action::Answer,
        "reassign" => Action::Reassign(Handoff {
            to: None,
            lane: None,
            status: Status::New,
        }),
        "release" => Action::Release { delay: None },
        "note" => Action::Note,
        "accept" => Action::Accept,
        "return" => Action::Return,
        "retry" => Action::Retry,
        "cancel" => Action::Cancel,
        "close" => Action::Close,
        "defer" => Action::Defer,
        "reopen" => Action::Reopen,
        "trash" => Action::Trash,
        "restore" => Action::Restore,
        "edit" => edit(Edit {
            priority: Some(Priority::High),
            ..Edit::default()
        }),
        "override" => edit(Edit {
            overrides: Overrides {
                release: true,
                ..Overrides::default()
            },
            ..Edit::default()
        }),
        _ => panic!("no action is called {word}"),
    }
}

/// The rows of a table that is written as text, each as its label and its cells.
pub fn rows(table: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    table.lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        Some((words.next()?, words.collect()))
    })
}

/// A real queue, with a clock that stands still until it is moved.
pub struct Fixture {
    /// The file is deleted when this is dropped.
    pub folder: TempDir,
    pub access: Access,
    /// The queue as the file's owner has opened it.
    pub staff: Queue,
}

impl Fixture {
    pub fn new() -> Self {
        Self::at(postgres::address_if_asked_for())
    }

    /// Makes a queue in SQLite, whichever store the other tests are run on.
    pub fn in_file() -> Self {
        Self::at(None)
    }

    fn at(address: Option<String>) -> Self {
        let folder = TempDir::new().unwrap();
        let place = address.map_or(folder.path().join("queue.db"), Into::into);
        let access = Access {
            start_delivery: |_, _| {},
            location: Location::parse(place.as_os_str()).unwrap(),
            identity: Identity::of_process(),
            via: Via::Cli,
            over_http: false,
            busy_timeout: Span::MINUTE,
            clock: Clock::manual(START.parse().unwrap()),
        };
        Self {
            staff: access.open_or_create().unwrap().0,
            access,
            folder,
        }
    }

    pub fn member(&self, name: &str) -> Queue {
        let name = Account::trusted(name);
        let key = Secret::new_key().hash();
        for change in [
            AccountChange::Add(Role::Member),
            AccountChange::AddKey(key, None),
        ] {
            self.staff.change_account(&name, change).unwrap();
        }
        Access {
            identity: Identity::key(key),
            ..self.access.clone()
        }
        .open()
        .unwrap()
    }

    pub fn forward(&self, span: &str) {
        let clock = &self.access.clock;
        clock.set(clock.now() + span.parse().unwrap());
    }

    pub fn back(&self, span: &str) {
        let clock = &self.access.clock;
        clock.set(clock.now() - span.parse().unwrap());
    }
}

#[expect(dead_code, reason = "the tests of the binary use the rest")]
#[path = "../tests/cli/support/postgres.rs"]
pub mod postgres;
