use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{at, count, created_at, new_queue, over_tcp};
use crate::support::postgres::{self, Server, free_port, login, unprivileged};
use crate::support::{Queue, assert_says, wait_until};

#[test]
fn a_server_that_is_not_there_is_exit_1_with_the_cause_and_without_the_password() {
    let queue = at(&format!(
        "postgres://ada:hush@127.0.0.1:{}/ops",
        free_port()
    ));
    for line in ["add a", "list", "init", "work --any -- true"] {
        let error = queue.refused(line, "unreachable");
        assert_says(&error, &["127.0.0.1", "refused"]);
        assert!(!error.to_string().contains("hush"), "{error}");
    }
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!(
        "postgres://{}/ops?connect_timeout=1",
        silent.local_addr().unwrap()
    );
    assert_says(
        &at(&address).refused("list", "unreachable"),
        &["no answer in 1 s"],
    );
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn only_init_and_a_restore_create_a_queue_and_each_schema_is_one() {
    let server = postgres::shared();
    let queue = at(&server.new_address());
    for line in [
        "add a",
        "list",
        "claim",
        "mcp",
        "import --format lines /dev/null",
    ] {
        assert_says(&queue.refused(line, "not_found"), &["claimq init"]);
    }
    let racers: Vec<_> = (0..6).map(|_| queue.spawn("init --json")).collect();
    let answers = racers.into_iter().map(|racer| racer.finish().success());
    assert_eq!(
        answers
            .filter(|answer| answer.contains(r#""created":true"#))
            .count(),
        1
    );
    queue.add("first");
    let odd = created_at(&over_tcp(server.port, "A%20%22b';--"));
    assert_eq!(
        (odd.add("other"), count(&queue, ""), count(&odd, "")),
        (1, 1, 1)
    );

    server.sql(&format!(
        "CREATE SCHEMA theirs AUTHORIZATION \"{}\" CREATE TABLE tasks (a int)",
        login()
    ));
    at(&over_tcp(server.port, "theirs")).refused("init", "damaged");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn an_older_binary_is_told_that_the_queue_is_too_new_even_while_it_works() {
    let (queue, schema) = new_queue();
    let worker = queue.spawn("--json work --any -- true");
    wait_until("it is there", || queue.json("workers") != json!([]));
    postgres::shared().sql(&format!(
        "UPDATE {schema}.settings SET format = 4; UPDATE {schema}.versions SET number = number + 1"
    ));
    queue.refused("add a", "too_new");
    worker.finish().refused("too_new");
}

#[test]
#[ignore = "needs PostgreSQL's server and faketime"]
fn a_client_whose_clock_is_wrong_goes_by_the_server_s() {
    let (queue, _) = new_queue();
    queue.add("held --lane held");
    let claim = queue.claim("--lane held --lease 10m");
    for offset in ["+1h", "-1h"] {
        let skewed = |line: &str| {
            queue
                .sh(&format!("faketime -f {offset} claimq {line}"))
                .success()
        };
        let (later, now) = (skewed("add later --at 30m"), skewed("add now"));
        skewed("work --any --drain --lease 1m -- sleep 0.2");
        assert_eq!(
            [&later, &now].map(|id| queue.status(id.parse().unwrap())),
            ["new", "resolved"]
        );
        let task = queue.task(later.parse().unwrap());
        let time = |field: &str| {
            chrono::DateTime::parse_from_rfc3339(task[field].as_str().unwrap()).unwrap()
        };
        assert!(
            (29..=30).contains(&(time("scheduled_for") - time("created_at")).num_minutes()),
            "{task}"
        );
        assert!(
            (chrono::Utc::now() - time("created_at").to_utc())
                .num_minutes()
                .abs()
                < 10
        );
        assert_eq!(
            skewed("--json purge --older-than 30m --dry-run")
                .matches(['1', '2'])
                .count(),
            0
        );
    }
    queue.ok(&format!("done {claim}"));
}

/// It wants a password and TLS over TCP. Its certificate is for `localhost`.
pub fn guarded_server(folder: &Queue) -> Server {
    let server = Server::start("");
    folder.sh("set -e
        new() { name=$1; shift; openssl req -new -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout $name.key \"$@\"; }
        new root -x509 -subj /CN=root -out root.crt
        new stranger -x509 -subj /CN=stranger -out stranger.crt
        new own -x509 -subj /CN=localhost -addext subjectAltName=DNS:localhost -out own.crt
        new server -subj /CN=localhost -out server.csr
        echo subjectAltName=DNS:localhost > names
        openssl x509 -req -in server.csr -CA root.crt -CAkey root.key -extfile names -out server.crt
        echo basicConstraints=CA:FALSE > nameless
        openssl x509 -req -in server.csr -CA root.crt -CAkey root.key -extfile nameless -out nameless.crt
        new rare -x509 -subj /CN=localhost -pkeyopt ec_paramgen_curve:P-521 -out rare.crt
        openssl x509 -req -in server.csr -CA root.crt -CAkey root.key -out old.crt").success();
    server.sql("CREATE ROLE ada LOGIN PASSWORD 'hush:@/'; GRANT CREATE ON DATABASE ops TO ada");
    let rules = "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n";
    std::fs::write(server.data().join("pg_hba.conf"), rules).unwrap();
    serve_certificate(&server, folder, "server.crt", "server.key");
    server
}

pub fn serve_certificate(server: &Server, folder: &Queue, certificate: &str, key: &str) {
    for (name, target) in [(certificate, "server.crt"), (key, "server.key")] {
        let mut copy = unprivileged("sh");
        copy.args(["-c", "umask 077; cat > \"$0\""])
            .arg(server.data().join(target));
        assert!(
            copy.stdin(std::fs::File::open(folder.path(name)).unwrap())
                .status()
                .unwrap()
                .success()
        );
    }
    server.configure("ssl = on");
    server.control("restart");
}

#[test]
#[ignore = "needs PostgreSQL's server and openssl"]
fn a_command_has_its_own_pg_variables_and_reaches_the_queue_without_seeing_a_password() {
    let folder = Queue::missing();
    let server = guarded_server(&folder);
    let address = format!("postgres://ada:hush:%40%2F@localhost:{}/ops", server.port);
    let submitter = folder.with_variable("CLAIMQ_DB", &address);
    submitter.ok("init");
    let settings = format!(
        "CLAIMQ_DB=postgres:// PGHOST=localhost PGPORT={} PGUSER=ada PGDATABASE=ops \
         PGPASSWORD=hush:@/ PGSSLMODE=verify-full PGSSLROOTCERT=root.crt",
        server.port
    );
    folder.write_script("job", "env; cd /; claimq note reached");
    let own = "--env PGDATABASE=other --env PGUSER=bob --env PGSERVICE=x";
    for worker in [
        format!("{settings} claimq work --commands --drain"),
        format!("claimq work --commands --drain --db {address}"),
    ] {
        let id = submitter.ok(&format!("submit {own} -- ./job"));
        folder.sh(&worker).success();
        let output = submitter.ok(&format!("output {id}"));
        let mut of_pg = Vec::from_iter(output.lines().filter(|line| line.starts_with("PG")));
        of_pg.sort_unstable();
        assert_eq!(of_pg, ["PGDATABASE=other", "PGSERVICE=x", "PGUSER=bob"]);
    }
    submitter.ok("submit --start -- ./job");
    submitter.ok("wait 3");
    submitter.clone().filled(2, "");
    submitter
        .with_variable("PGAPPNAME", "inherited")
        .ok("work --any --once -- ./job");
    assert!(submitter.ok("output 4").contains("PGAPPNAME=inherited"));
    assert!(
        !submitter
            .ok(&format!("exec {} -- ./job", submitter.claim("")))
            .contains("hush")
    );
    assert_eq!(submitter.log("--event note").len(), 5);
    for id in 1..=4 {
        assert!(!submitter.ok(&format!("output {id}")).contains("hush"));
    }
    wait_until("no file has the password", || {
        folder.sh("grep -rq hush .local").code == Some(1)
    });
}

#[test]
#[ignore = "needs PostgreSQL's server and openssl"]
fn it_logs_in_as_psql_does_and_never_shows_the_password() {
    let folder = Queue::missing();
    let server = guarded_server(&folder);
    let port = server.port;
    let with = |address: &str| folder.with_variable("CLAIMQ_DB", address);
    let plain = format!("postgres://ada@localhost:{port}/ops");
    assert_says(
        &with(&plain).refused("init", "unreachable"),
        &["asks for a password", ".pgpass"],
    );

    let given = format!("postgres://ada:hush:%40%2F@localhost:{port}/ops?channel_binding=require");
    let queue = with(&given);
    let said = queue.sh("claimq init --json; claimq whoami; claimq add a; claimq submit -- true; claimq export; claimq log; claimq work --help");
    assert!(
        !format!("{said:?}").contains("hush") && said.stdout.contains(&plain),
        "{said:?}"
    );
    let assignments = queue.ok("claim --shell");
    assert!(!assignments.contains("hush"), "{assignments}");
    folder
        .sh(&format!("{assignments}\nclaimq note reached"))
        .success();
    let wrong = with(&given.replace("hush", "hushed")).refused("list", "unreachable");
    assert_says(&wrong, &["password authentication failed"]);
    assert!(!wrong.to_string().contains("hush"));

    let by_variables = [
        ("PGHOST", "localhost"),
        ("PGPORT", &port.to_string()),
        ("PGUSER", "ada"),
        ("PGDATABASE", "ops"),
        ("PGPASSWORD", "hush:@/"),
    ]
    .iter()
    .fold(with("postgres://"), |queue, (name, value)| {
        queue.with_variable(name, value)
    });
    let id = by_variables.ok("submit -- claimq note reached");
    by_variables.ok("work --commands --drain --trust me");
    assert_eq!(queue.status(id.parse().unwrap()), "resolved");

    folder.write(".pgpass", format!("localhost:{port}:*:ada:hush\\:@/\n"));
    assert_says(&with(&plain).refused("list", "unreachable"), &["chmod 600"]);
    std::fs::set_permissions(folder.path(".pgpass"), PermissionsExt::from_mode(0o600)).unwrap();
    with(&plain).ok("list");

    let tls = |host: &str, terms: &str| {
        with(&format!("postgres://ada@{host}:{port}/ops?{terms}"))
            .with_variable("PGPASSWORD", "hush:@/")
    };
    let full = "sslmode=verify-full&sslrootcert=root.crt";
    tls("localhost", full).ok("list");
    tls("127.0.0.1", "sslmode=verify-ca&sslrootcert=root.crt").ok("list");
    for (host, terms, cause) in [
        ("127.0.0.1", full, "subjectAltName"),
        ("localhost", "sslmode=verify-full", "root certificate"),
        (
            "localhost",
            "sslmode=require&sslrootcert=stranger.crt",
            "authority",
        ),
        ("localhost", "sslrootcert=system", "certificate"),
        ("localhost", "sslmode=disable", "no encryption"),
    ] {
        assert_says(&tls(host, terms).refused("list", "unreachable"), &[cause]);
    }
    serve_certificate(&server, &folder, "own.crt", "own.key");
    tls("localhost", "sslmode=verify-full&sslrootcert=own.crt").ok("list");
    tls("localhost", full).refused("list", "unreachable");
}
