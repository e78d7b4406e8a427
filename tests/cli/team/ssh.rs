//! The recipes of docs/guides/ssh.md, taken from the page and run against an sshd on loopback.

use std::net::TcpListener;
use std::path::Path;

use serde_json::{Value, json};

use crate::mcp::Client;
use crate::support::{BINARY, Outcome, Queue, Running, wait_until};

const PAGE: &str = include_str!("../../../docs/guides/ssh.md");
const HOSTILE: &str = r#"it's "$(echo ran)" `echo ran`; echo $HOME \' * 語"#;

/// A queue's host with its sshd, and another machine that reaches it.
struct Network {
    host: Queue,
    elsewhere: Queue,
    sshd: Option<Running>,
}

impl Network {
    fn start() -> Self {
        let elsewhere = Queue::missing();
        let path = format!("{}:/usr/bin:/bin", elsewhere.path("bin").display());
        let mut network = Self {
            host: Queue::in_file(),
            elsewhere: elsewhere.with_variable("PATH", path),
            sshd: None,
        };
        let keygen = "ssh-keygen -q -t ed25519 -N '' -f";
        network.host.sh(&format!("{keygen} host_key")).success();
        elsewhere
            .sh(&format!("{keygen} worker && {keygen} writer"))
            .success();
        let restricted = network
            .block("PUBLIC_KEY")
            .replace("PUBLIC_KEY", elsewhere.read("writer.pub").trim());
        network.host.write(
            "authorized_keys",
            elsewhere.read("worker.pub") + &restricted,
        );
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        network.start_sshd(port);
        network.configure_ssh(port);
        network
    }

    fn start_sshd(&mut self, port: u16) {
        let (folder, binaries) = (
            self.host.path(""),
            Path::new(BINARY).parent().unwrap().display(),
        );
        let folder = folder.display();
        let config = format!(
            "ListenAddress 127.0.0.1:{port}
            HostKey {folder}/host_key
            PidFile {folder}/sshd.pid
            AuthorizedKeysFile {folder}/authorized_keys
            AuthenticationMethods publickey
            StrictModes no
            PermitUserRC no
            SetEnv PATH={binaries}:/usr/bin:/bin HOME={folder}\n"
        );
        self.host.write("sshd_config", config);
        let mut sshd = self.host.program("/usr/sbin/sshd");
        let mut sshd = Running::start(
            sshd.args(["-D", "-e", "-f"])
                .arg(self.host.path("sshd_config")),
        );
        wait_until("sshd listens", || {
            self.host.path("sshd.pid").exists() || !sshd.is_running()
        });
        assert!(sshd.is_running(), "{:#?}", sshd.finish());
        self.sshd = Some(sshd);
    }

    /// ssh keeps the first value of each option, so these come before the page's own.
    fn configure_ssh(&self, port: u16) {
        let (known, user) = (
            self.elsewhere.path("known_hosts"),
            self.host.sh("id -un").success(),
        );
        let ours = format!(
            "HostName 127.0.0.1\nPort {port}\nUser {user}\nUserKnownHostsFile {}\nUpdateHostKeys no\n",
            known.display()
        );
        self.elsewhere.write(
            "known_hosts",
            format!("[127.0.0.1]:{port} {}", self.host.read("host_key.pub")),
        );
        // As many people's does, the usual file offers the owner's own key to every host.
        let for_all = format!(
            "Host *\nIdentityFile {}\n",
            self.elsewhere.path("worker").display()
        );
        self.elsewhere.write(
            "config",
            ours.clone() + &for_all + &self.block("Host queue\n"),
        );
        self.elsewhere
            .write("writer.config", ours + &self.block("Host queue-writer"));
        // ssh finds its usual file by the user database, and not by HOME. A later -F replaces this.
        self.elsewhere
            .write_script("bin/ssh", r#"exec /usr/bin/ssh -F "$HOME/config" "$@""#);
    }

    /// The page's code block that contains `mark`, with this test's folders in it.
    fn block(&self, mark: &str) -> String {
        let block = PAGE
            .split("```")
            .skip(1)
            .step_by(2)
            .find(|block| block.contains(mark))
            .unwrap();
        let (_language, code) = block.split_once('\n').unwrap();
        code.replace("/srv/claimq/", self.host.path("").to_str().unwrap())
            .replace("/home/ann/.ssh/", "~/.ssh/")
            .replace("~/.ssh/", self.elsewhere.path("").to_str().unwrap())
    }

    fn with_remote(&self, script: &str) -> Outcome {
        self.elsewhere
            .with_variable("TEXT", HOSTILE)
            .sh(&(self.block("remote() (") + script))
    }
}

/// The shared connection would outlive the test.
impl Drop for Network {
    fn drop(&mut self) {
        self.elsewhere.sh("ssh -O exit queue");
    }
}

#[test]
#[ignore = "needs OpenSSH's client and server"]
fn the_remote_worker_drains_a_lane_and_task_text_stays_text() {
    let network = Network::start();
    let (host, elsewhere) = (&network.host, &network.elsewhere);
    let adding = r#"remote add "$TEXT" --lane images --set "file=$TEXT" --description "$TEXT

" && remote add broken --lane images && remote add quiet --lane images"#;
    assert_eq!(network.with_remote(adding).success(), "1\n2\n3");
    elsewhere.write_script(
        "resize",
        r#"case $1 in broken) exit 9;; quiet) exit;; esac; printf '%s %s ' "${CLAIMQ_DB-unset}" "$1"; cat"#,
    );
    let worked = network.with_remote(&network.block("while true"));
    assert_eq!((worked.code, worked.stderr.as_str()), (Some(0), ""));

    let task = host.task(1);
    assert_eq!(
        (&task["title"], &task["description"]),
        (&json!(HOSTILE), &json!(format!("{HOSTILE}\n\n")))
    );
    assert_eq!(
        task["result"],
        format!("unset {HOSTILE} {}", json!({"file": HOSTILE}))
    );
    assert_eq!(task["completed_by"], host.sh("id -un").success());
    assert_eq!(host.task(2)["result"]["error"]["message"], "exit 9");
    assert_eq!(
        [1, 2, 3].map(|id| host.status(id)),
        ["resolved", "new", "resolved"]
    );
}

#[test]
#[ignore = "needs OpenSSH's client and server"]
fn exit_codes_cross_but_variables_do_not_and_an_unknown_ssh_key_gets_nothing() {
    let network = Network::start();
    let identity = network
        .with_remote("export CLAIMQ_KEY=local; remote whoami --json")
        .success();
    assert_eq!(
        identity.parse::<Value>().unwrap(),
        network.host.json("whoami --db queue.db")
    );
    network
        .with_remote("remote show 9 --json")
        .refused("not_found");

    network.host.add("waiting --lane images");
    network.host.write("authorized_keys", "");
    network.elsewhere.sh("ssh -O exit queue").success();
    assert_eq!(
        network.with_remote(&network.block("while true")).code,
        Some(1)
    );
    assert_eq!(network.host.status(1), "new");
}

#[test]
#[ignore = "needs OpenSSH's client and server"]
fn a_remote_agent_is_the_account_of_its_ssh_key_and_can_start_nothing_else() {
    let network = Network::start();
    let host = &network.host;
    host.sh(&network.block("account add writer")).success();
    host.add("Draft the notes --assign writer");

    let first_connection = network.elsewhere.sh(&network.block("BatchMode=no"));
    assert_eq!(first_connection.success(), "");

    let server =
        network.block("mcpServers").parse::<Value>().unwrap()["mcpServers"]["claimq"].take();
    let mut command = network
        .elsewhere
        .program(server["command"].as_str().unwrap());
    command.args(
        server["args"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(Value::as_str),
    );
    let mut client = Client::start(command);
    client.initialize();
    let claim = client.claim(json!({})).unwrap();
    let task = client.task("complete-task", claim);
    assert_eq!(
        [&task["status"], &task["completed_by"]],
        ["review", "writer"]
    );
    client.close().success();
}
