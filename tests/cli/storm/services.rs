//! The storm over `serve`, the delivery of notices, and the purging that a keep asks for.
//!
//! Every task that a client adds is assigned, so it causes a notice. The lane `brief` keeps nothing, the
//! lane `kept` keeps everything, and nobody claims from the lane `open`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};
use std::net::TcpStream;

use fastrand::Rng;
use serde_json::{Value, json};

use super::Figures;
use super::killer::{MANY_LINES, Storm};
use super::testimony::whole_lines;
use crate::support::{Queue, Running, is_alive, wait_until};

/// The rule's command. In turn it fails, kills its courier before or after it has the message, and succeeds.
const DELIVER: &str = r#"message=$(mktemp -p . message.XXXXXX); cat > "$message"
grep -q '"notices":\[{' "$message" || exit 0
echo >> deliveries
case $(($(wc -l < deliveries) % 4)) in
  1) exit 1 ;;
  2) kill -KILL $PPID; exit 1 ;;
  3) mv "$message" "$message.json"; kill -KILL $PPID ;;
  0) mv "$message" "$message.json" ;;
esac"#;

const WORK: &str = "work --lane brief,kept --json -j3 --backoff 0s";
/// It notes each run, since a task that is purged leaves no record.
const COMMAND: &str = "sh -c 'echo $CLAIMQ_ID >> runs'";

/// What the servers answered before they died.
#[derive(Default)]
struct Acknowledged {
    /// The title and the lane of each task.
    added: BTreeMap<i64, (String, &'static str)>,
    claimed: BTreeSet<i64>,
    /// The tasks of `kept` that a client completed, each with its token as the result.
    completed: Vec<(i64, String)>,
    /// Each task in `brief` that an open task needs, and in what way.
    needed: BTreeMap<i64, &'static str>,
    /// A server died as a client made these tasks needed.
    in_doubt: BTreeSet<i64>,
}

#[test]
fn killing_servers_couriers_and_sweeps_loses_no_task_and_no_notice() {
    super::rage(run_round);
}

fn run_round(seed: u64, kills: usize) -> Figures {
    let (queue, storm) = (Queue::new(), Storm::new(seed, kills));
    let keys = ["lead", "doer"].map(|name| {
        queue.ok(&format!("account add {name}"));
        queue.ok(&format!("account key {name}"))
    });
    let doer = queue.with_variable("CLAIMQ_KEY", &keys[1]);
    queue.write_script("deliver", DELIVER);
    queue.ok("notify add post --for doer --on assigned --format json -- ./deliver");
    queue.ok("lane keep brief 1ms");

    let repeat = |caller: &Queue, victim: &str, line: &str| {
        let mut killer = storm.killer(victim);
        killer.enough_lines = MANY_LINES;
        while killer.has_more_to_do() {
            killer.run(caller.command(line));
        }
    };
    let work = format!("{WORK} --drain --lease 300ms -- {COMMAND}");
    let said = std::thread::scope(|scope| {
        scope.spawn(|| repeat(&doer, "work", &work));
        scope.spawn(|| repeat(&queue, "sweep", "sweep"));
        // A test that succeeds ends the rule's rest, so that there are many deliveries.
        scope.spawn(|| repeat(&queue, "notify test", "notify test post"));
        let servers = [(); 2].map(|()| scope.spawn(|| serve(&queue, &storm, &keys)));
        servers.map(|server| server.join().unwrap())
    });

    wait_until("every task has run, and no notice waits", || {
        doer.ok(&format!("{WORK} --drain -- {COMMAND}"));
        queue.ok("notify test post");
        queue.ids("--lane brief,kept").is_empty() && queue.json("notify list")[0]["waiting"] == 0
    });
    queue.ok("sweep");

    let mut outcome = Outcome::read(&queue);
    outcome
        .runs
        .extend(said.iter().flat_map(|said| &said.claimed));
    let faults = Vec::from_iter(said.iter().flat_map(|said| outcome.faults(said)));
    assert!(faults.is_empty(), "in round {seed}:\n{}", faults.join("\n"));
    queue.ok("check");

    let mut figures = storm.figures();
    let mut count = |name: &str, count: &dyn Fn(&Acknowledged) -> usize| {
        let count = said.iter().map(count).sum();
        assert!(count > 0, "there were no {name}");
        figures.insert(name.into(), count);
    };
    count("tasks added", &|said| said.added.len());
    count("tasks completed over HTTP", &|said| said.completed.len());
    count("tasks that an open one needs", &|said| said.needed.len());
    count("tasks purged", &|said| {
        let added = said.added.keys();
        added.filter(|id| !outcome.tasks.contains_key(id)).count()
    });
    let deliveries = queue.read("deliveries").lines().count();
    figures.insert("deliveries, half of which were killed".into(), deliveries);
    figures
}

/// Starts one server after another, and calls each until it is killed.
fn serve(queue: &Queue, storm: &Storm, keys: &[String; 2]) -> Acknowledged {
    let (mut killer, mut rng, mut said) =
        (storm.killer("serve"), storm.rng(), Acknowledged::default());
    killer.enough_lines = 12;
    while killer.has_more_to_do() || said.completed.is_empty() || said.needed.is_empty() {
        killer.run_beside(queue.command("serve --json --listen 0"), |server| {
            wait_until("the server listens or is dead", || {
                server.stdout_so_far().ends_with('\n') || !is_alive(server.pid())
            });
            let [lead, doer] = keys.each_ref().map(|key| Client { server, key });
            let mut steps = 0;
            while said.add(&lead, &mut rng).is_some()
                && (rng.bool() || said.finish(&doer).is_some())
            {
                steps += 1;
            }
            steps
        });
    }
    said
}

struct Client<'a> {
    server: &'a Running,
    key: &'a str,
}

impl Client<'_> {
    /// Returns `None` if the server died before its whole reply came.
    fn call(&self, tool: &str, arguments: Value) -> Option<Value> {
        let started: Value = serde_json::from_str(&self.server.stdout_so_far()).ok()?;
        let (address, body) = (started["listen"].as_str()?, arguments.to_string());
        // Once the server is dead, another test's server may get its port.
        let mut socket = TcpStream::connect(address)
            .ok()
            .filter(|_| is_alive(self.server.pid()))?;
        let request = format!(
            "POST /api/{tool} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Bearer {}\r\n\
             Content-Length: {}\r\n\r\n{body}",
            self.key,
            body.len()
        );
        socket.write_all(request.as_bytes()).ok()?;
        let mut reply = String::new();
        socket.read_to_string(&mut reply).ok()?;
        let reply: Value = serde_json::from_str(reply.split_once("\r\n\r\n")?.1).ok()?;
        // A lease can run out, and a finished task can be purged before another comes to need it.
        let code = reply["error"]["code"].as_str();
        assert!(
            matches!(code, None | Some("claim_lost" | "not_found")),
            "{tool} {body}: {reply}"
        );
        Some(reply["task"].clone())
    }
}

impl Acknowledged {
    /// Adds a task, and at times an open one that needs it.
    fn add(&mut self, lead: &Client, rng: &mut Rng) -> Option<()> {
        let add_open = |field: &str, value: Value| {
            let open = json!({"title": "open", "lane": "open", field: value});
            Some(lead.call("create-task", open)?["id"].as_i64())
        };
        let (lane, need) = (
            ["brief", "kept"][usize::from(rng.u8(..3) == 0)],
            rng.u8(..5),
        );
        let parent = if need == 0 {
            add_open("parent", Value::Null)?
        } else {
            None
        };
        let title = format!("task {}", rng.u64(..));
        let task = json!({"title": title, "lane": lane, "parent": parent, "assigned_to": "doer",
            "requires_review": false, "max_retries": 1000});
        let id = lead.call("create-task", task)?["id"].as_i64().unwrap();
        self.added.insert(id, (title, lane));
        self.in_doubt.insert(id);
        let way = match need {
            0 => Some("a child"),
            1 => add_open("blocked_by", json!([id]))?.and(Some("a prerequisite")),
            2 => add_open("after", json!([id]))?.and(Some("a task to run after")),
            _ => None,
        };
        self.in_doubt.remove(&id);
        self.needed
            .extend(way.filter(|_| lane == "brief").map(|way| (id, way)));
        Some(())
    }

    fn finish(&mut self, doer: &Client) -> Option<()> {
        let claim = json!({"lane": ["brief", "kept"], "lease": "1s"});
        let task = doer.call("claim-next-task", claim)?;
        if let (Some(id), Some(token)) = (task["id"].as_i64(), task["token"].as_str()) {
            self.claimed.insert(id);
            let ending = json!({"id": id, "token": token, "result": token});
            if doer.call("complete-task", ending)?["lane"] == "kept" {
                self.completed.push((id, token.to_owned()));
            }
        }
        Some(())
    }
}

/// What is left when the storm is over.
struct Outcome {
    tasks: BTreeMap<i64, Value>,
    /// The tasks that a worker or a client had.
    runs: BTreeSet<i64>,
    /// The titles with which each task's notice arrived.
    delivered: BTreeMap<i64, Vec<Value>>,
}

impl Outcome {
    fn read(queue: &Queue) -> Self {
        let mut delivered = BTreeMap::<_, Vec<_>>::new();
        for message in queue.sh("cat message.*.json").stdout.lines() {
            let message: Value = serde_json::from_str(message).unwrap();
            for notice in message["notices"].as_array().unwrap() {
                let titles = delivered
                    .entry(notice["task"].as_i64().unwrap())
                    .or_default();
                titles.push(notice["title"].clone());
            }
        }
        Self {
            tasks: super::tasks_by_id(queue),
            runs: whole_lines(&queue.read("runs"))
                .map(|id| id.parse().unwrap())
                .collect(),
            delivered,
        }
    }

    /// Each fault begins with the name of the promise that it breaks.
    fn faults(&self, said: &Acknowledged) -> Vec<String> {
        let mut faults = Vec::new();
        for (id, (title, lane)) in &said.added {
            match (self.tasks.get(id), said.needed.get(id)) {
                (None, Some(way)) => faults.push(format!("needed: task {id}, {way}, is gone")),
                (None, None) if *lane == "kept" || !self.runs.contains(id) => {
                    faults.push(format!("durability: task {id} of {lane} is missing"));
                }
                (Some(_), None) if *lane == "brief" && !said.in_doubt.contains(id) => {
                    faults.push(format!("keep: task {id} was not purged"));
                }
                _ => {}
            }
            match self.delivered.get(id) {
                None => faults.push(format!("notice: that of task {id} never arrived")),
                Some(titles) if titles.iter().any(|told| told != title) => {
                    faults.push(format!("untold: task {id} went before its notice"));
                }
                Some(_) => {}
            }
        }
        for (id, token) in &said.completed {
            if self
                .tasks
                .get(id)
                .is_none_or(|task| task["result"] != *token)
            {
                faults.push(format!("result: task {id} has lost its own"));
            }
        }
        faults
    }
}
