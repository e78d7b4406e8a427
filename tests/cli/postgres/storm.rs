//! Workers on separate networks, while the server is killed, links are cut and commits are lost.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::net::TcpListener;
use std::time::Duration;

use nix::sched::{CloneFlags, setns};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{count, created_at};
use crate::support::postgres::{Server, login};
use crate::support::relay::{Loss, Relay};
use crate::support::{Queue, Running, wait_until};

/// It notes each run, and any other run of its task that is still under way. Quick tasks are claimed ahead.
const COMMAND: &str = r#"echo $CLAIMQ_ID >> runs
exec 9> locks/$CLAIMQ_ID; flock -n 9 || echo $CLAIMQ_ID >> doubled
[ "$CLAIMQ_TYPE" = quick ] && exit
[ $((CLAIMQ_ID % 40)) = 0 ] && sleep 3; sleep 0.05"#;

const QUICK_TASKS: usize = 300;

const SERVER_END: &str = "198.18.0.1";
const MACHINE_END: &str = "198.18.0.2";

/// A network namespace, with a cable to a second one in which a relay to the server listens.
///
/// Neither end is in the host's network. There, packets for a cable that is cut would take the
/// default route and leave the host.
struct Machine {
    name: String,
    queue: Queue,
    relay: Relay,
}

/// A socket stays in the namespace where it was made, so only a passing thread has to enter that.
fn listen_in(namespace: &str) -> TcpListener {
    let namespace = File::open(format!("/run/netns/{namespace}")).unwrap();
    let visitor = std::thread::spawn(|| {
        setns(namespace, CloneFlags::CLONE_NEWNET).unwrap();
        TcpListener::bind((SERVER_END, 0)).unwrap()
    });
    visitor.join().unwrap()
}

impl Machine {
    fn new(number: u32, queue: &Queue, server: &Server) -> Self {
        let name = format!("claimq-{}-{number}", std::process::id());
        queue
            .sh(&format!(
                "set -e; ip netns add {name}; ip netns add {name}-relay
            ip -n {name}-relay link add eth0 type veth peer name eth0 netns {name}
            ip -n {name}-relay address add {SERVER_END}/30 dev eth0; ip -n {name}-relay link set eth0 up
            ip -n {name} address add {MACHINE_END}/30 dev eth0; ip -n {name} link set eth0 up"
            ))
            .success();
        let relay = Relay::on(listen_in(&format!("{name}-relay")), server.port);
        let address = format!(
            "postgres://{}@{SERVER_END}:{}/ops?connect_timeout=2",
            login(),
            relay.port
        );
        Self {
            name,
            queue: queue.with_variable("CLAIMQ_DB", address),
            relay,
        }
    }

    fn start(&self, script: &str) -> Running {
        Running::start(
            self.queue
                .program("ip")
                .args(["netns", "exec", &self.name, "sh", "-c", script]),
        )
    }

    fn set_cable(&self, state: &str) {
        self.queue
            .sh(&format!("ip -n {}-relay link set eth0 {state}", self.name))
            .success();
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.queue.sh(&format!(
            "ip netns delete {0}; ip netns delete {0}-relay",
            self.name
        ));
    }
}

fn numbers(text: &str) -> Vec<i64> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
#[ignore = "needs PostgreSQL's server, iproute2 and root"]
fn nothing_acknowledged_is_lost_and_no_claim_doubles() {
    let server = Server::start("");
    let queue = created_at(&format!(
        "postgres://{}@127.0.0.1:{}/ops",
        login(),
        server.port
    ));
    queue.write("locks/none", "");
    queue.write_script("command", COMMAND);
    let machines = [0, 1, 2].map(|number| Machine::new(number, &queue, &server));
    let work = "exec claimq work --any -j3 --lease 6s --backoff 10ms --json -- ./command";
    let mut workers: Vec<_> = machines.iter().map(|machine| machine.start(work)).collect();
    wait_until("all have started", || {
        queue.json("workers").as_array().unwrap().len() == 3
    });
    let add = "until [ -e calm ]; do claimq add a --max-retries 50 >> added 2>> refused; sleep 0.05; done";
    let adders: Vec<_> = machines.iter().map(|machine| machine.start(add)).collect();

    let rounds = if std::env::var("CLAIMQ_TEST_LONG").is_ok() {
        200
    } else {
        12
    };
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..rounds {
        let machine = &machines[random.usize(..machines.len())];
        queue
            .clone()
            .filled(QUICK_TASKS, "--type quick --max-retries 50");
        match round % 3 {
            0 => {
                let losses = [Some(Loss::Reply), Some(Loss::Request), None];
                machine
                    .relay
                    .rules()
                    .losses
                    .extend((0..12).map(|_| losses[random.usize(..3)]));
            }
            1 => {
                machine.set_cable("down");
                // Some outages are shorter than a lease, and some are longer.
                std::thread::sleep(Duration::from_millis(random.u64(200..9000)));
                machine.set_cable("up");
            }
            _ => {
                let pids = std::fs::read_to_string(server.data().join("postmaster.pid")).unwrap();
                let postmaster = pids.lines().next().unwrap().parse().unwrap();
                kill(Pid::from_raw(postmaster), Signal::SIGKILL).unwrap();
                server.resume();
            }
        }
        let runs = || queue.read("runs").lines().count();
        let before = runs();
        wait_until("work flows again", || runs() >= before + 20);
    }
    queue.write("calm", "");
    for adder in adders {
        adder.finish();
    }
    wait_until("all is done", || count(&queue, "") == 0);
    assert!(workers.iter_mut().all(Running::is_running));

    assert_eq!(queue.read("doubled"), "");
    let resolved = BTreeSet::from_iter(queue.ids("--status resolved"));
    let added = numbers(&queue.read("added"));
    assert_eq!(added.len(), BTreeSet::from_iter(&added).len());
    assert!(added.iter().all(|id| resolved.contains(id)));
    let in_doubt = queue.read("refused").matches("not known whether").count();
    assert!(
        resolved.len() <= added.len() + in_doubt + rounds * QUICK_TASKS,
        "an add that was refused was made"
    );

    let (mut claims, mut holders) = (BTreeMap::<i64, usize>::new(), BTreeSet::new());
    for entry in queue.log("") {
        let id = entry["task"].as_i64().unwrap();
        if entry["event"] == "claimed" {
            assert!(holders.insert(id), "task {id} was claimed twice");
            *claims.entry(id).or_default() += 1;
        } else if entry["to_status"].is_string() && entry["to_status"] != "in_progress" {
            holders.remove(&id);
        }
    }
    for id in numbers(&queue.read("runs")) {
        let left = claims.entry(id).or_default();
        *left = left.checked_sub(1).expect("a run has a claim of its own");
    }
    assert_eq!(queue.log("--event completed").len(), resolved.len());
    queue.ok("check");
    println!(
        "{rounds} faults, {} tasks, {in_doubt} adds left in doubt",
        resolved.len()
    );
}
