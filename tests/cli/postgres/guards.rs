//! The settings with which `psql` protects a login, and where it does without TLS.

use std::net::TcpListener;

use super::connecting::{guarded_server, serve_certificate};
use super::{at, new_queue};
use crate::support::postgres::{self, Server, login};
use crate::support::relay::Relay;
use crate::support::{Queue, assert_says, wait_until};

struct Guarded {
    folder: Queue,
    server: Server,
}

impl Guarded {
    fn new() -> Self {
        let folder = Queue::missing();
        let server = guarded_server(&folder);
        let guarded = Self { folder, server };
        guarded.with("").ok("init");
        guarded
    }

    fn with(&self, query: &str) -> Queue {
        let address = format!("postgres://ada@localhost:{}/ops?{query}", self.server.port);
        (self.folder.with_variable("CLAIMQ_DB", address)).with_variable("PGPASSWORD", "hush:@/")
    }

    /// Makes this the only rule of `pg_hba.conf` for TCP.
    fn allow(&self, kind: &str, method: &str) {
        let rules = format!("local all all trust\n{kind} all all 127.0.0.1/32 {method}\n");
        std::fs::write(self.server.data().join("pg_hba.conf"), rules).unwrap();
        self.server.control("restart");
    }

    #[track_caller]
    fn assert_refuses(&self, query: &str, words: &[&str]) {
        assert_says(&self.with(query).refused("list", "unreachable"), words);
    }
}

#[test]
#[ignore = "needs PostgreSQL's server and openssl"]
fn require_auth_keeps_the_password_from_a_server_that_asks_in_another_way() {
    let guarded = Guarded::new();
    for allowed in ["scram-sha-256", "md5,scram-sha-256", "!password,!none"] {
        guarded.with(&format!("require_auth={allowed}")).ok("list");
    }
    guarded.assert_refuses("require_auth=!scram-sha-256", &["require_auth"]);

    guarded.allow("host", "password");
    guarded.assert_refuses("require_auth=scram-sha-256", &["require_auth", "password"]);
    let relay = Relay::to(guarded.server.port);
    let watched = guarded.with(&format!("sslmode=disable&port={}", relay.port));
    let was_sent = || String::from_utf8_lossy(&relay.rules().sent).contains("hush");
    (watched.with_variable("PGREQUIREAUTH", "!password")).refused("list", "unreachable");
    assert!(!was_sent());
    watched.ok("list");
    assert!(was_sent());

    guarded.allow("host", "trust");
    guarded.assert_refuses("require_auth=scram-sha-256", &["no authentication"]);
    guarded.with("require_auth=none").ok("list");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_server_without_tls_or_of_another_user_is_refused_where_that_is_asked_for() {
    let (queue, schema) = new_queue();
    let socket = postgres::shared().folder.join("data").metadata().unwrap();
    let runner = nix::unistd::User::from_uid(std::os::unix::fs::MetadataExt::uid(&socket).into());
    (queue.with_variable("PGREQUIREPEER", runner.unwrap().unwrap().name)).ok("list");
    let error = (queue.with_variable("PGREQUIREPEER", "another")).refused("list", "unreachable");
    assert_says(&error, &["requirepeer", "another"]);

    let queue = at(&super::over_tcp(postgres::shared().port, &schema));
    let error = (queue.with_variable("PGREQUIRESSL", "1")).refused("list", "unreachable");
    assert_says(&error, &["does not offer TLS"]);
    let error = (queue.with_variable("PGGSSENCMODE", "require")).refused("list", "invalid");
    assert_says(&error, &["gssencmode"]);
    let error = (queue.with_variable("PGSSLMODE", "")).refused("list", "invalid");
    assert_says(&error, &["PGSSLMODE"]);
    (queue.with_variable("PGSSLROOTCERT", "")).ok("list");
}

#[test]
#[ignore = "needs PostgreSQL's server and openssl"]
fn a_revoked_certificate_is_refused_wherever_its_list_is() {
    let guarded = Guarded::new();
    let script = "set -e; touch index; echo 01 > number; mkdir lists .postgresql
        printf '[ca]\\ndefault_ca=a\\n[a]\\ndatabase=index\\ncrlnumber=number\\ndefault_md=sha256\\n' > ca.cnf
        ca() { name=$1; shift; openssl ca -config ca.cnf -keyfile $name.key -cert $name.crt -crldays 1 \"$@\"; }
        ca root -gencrl -out clean.crl; ca stranger -gencrl -out foreign.crl
        ca root -gencrl -crl_lastupdate 20900101000000Z -crl_nextupdate 20910101000000Z -out early.crl
        ca root -revoke server.crt; ca root -gencrl -out revoked.crl
        cp clean.crl revoked.crl lists; openssl rehash lists; cat clean.crl revoked.crl > both.crl
        cat root.crt revoked.crl > bundle.crt";
    guarded.folder.sh(script).success();
    let verified = "sslmode=verify-ca&sslrootcert=root.crt";
    guarded
        .with(&format!("{verified}&sslcrl=clean.crl"))
        .ok("list");
    for (list, word) in [
        ("sslcrl=revoked.crl", "revoked"),
        ("sslcrl=both.crl", "revoked"),
        ("sslcrldir=lists", "revoked"),
        ("sslcrl=clean.crl&sslrootcert=bundle.crt", "revoked"),
        ("sslcrl=early.crl", "current list"),
        ("sslcrl=foreign.crl", "each authority"),
        ("sslcrl=missing.crl", "missing.crl"),
    ] {
        guarded.assert_refuses(&format!("{verified}&{list}"), &[word]);
    }
    guarded.assert_refuses("sslmode=require&sslcrl=revoked.crl", &["root certificate"]);
    (guarded.folder.sh("cp revoked.crl .postgresql/root.crl")).success();
    guarded.assert_refuses(verified, &["revoked"]);
}

#[test]
#[ignore = "needs PostgreSQL's server and openssl"]
fn an_expired_root_and_a_certificate_for_another_use_are_refused() {
    let guarded = Guarded::new();
    let script = "set -e; openssl x509 -in root.crt -signkey root.key -days -1 -out expired.crt
        cat expired.crt root.crt > renewed.crt; echo keyUsage=cRLSign >> names
        openssl x509 -req -in server.csr -CA root.crt -CAkey root.key -extfile names -out unfit.crt";
    guarded.folder.sh(script).success();
    let [expired, renewed] =
        ["expired", "renewed"].map(|root| format!("sslmode=verify-full&sslrootcert={root}.crt"));
    guarded.assert_refuses(&expired, &["dates"]);
    guarded.with(&renewed).ok("list");
    serve_certificate(&guarded.server, &guarded.folder, "unfit.crt", "server.key");
    guarded.assert_refuses(&renewed, &["keyUsage"]);
}

#[test]
#[ignore = "needs PostgreSQL's server and openssl"]
fn prefer_does_without_tls_where_psql_would_and_not_for_a_limit_of_its_own() {
    let guarded = Guarded::new();
    guarded.allow("hostnossl", "scram-sha-256");
    guarded.with("").ok("list");
    guarded.assert_refuses("sslmode=require", &["pg_hba.conf"]);

    guarded
        .server
        .configure("ssl_max_protocol_version = 'TLSv1.2'");
    guarded.allow("host", "scram-sha-256");
    for (query, word) in [
        ("sslrootcert=stranger.crt", "authority"),
        (
            "ssl_min_protocol_version=TLSv1.3",
            "ssl_min_protocol_version",
        ),
    ] {
        guarded.with(query).ok("list");
        guarded.assert_refuses(&format!("sslmode=require&{query}"), &[word]);
    }
    guarded.server.configure("ssl_max_protocol_version = ''");
    for (certificate, key, query, word) in [
        ("old.crt", "server.key", "", "version 1"),
        ("rare.crt", "rare.key", "", "P-521"),
        (
            "nameless.crt",
            "server.key",
            "sslmode=verify-full&sslrootcert=root.crt",
            "Common Name",
        ),
    ] {
        serve_certificate(&guarded.server, &guarded.folder, certificate, key);
        guarded.assert_refuses(query, &[word]);
    }
}

#[test]
#[ignore = "needs PostgreSQL's server and openssl"]
fn a_private_key_that_others_can_read_is_refused() {
    let guarded = Guarded::new();
    let own = "sslcert=server.crt&sslkey=server.key";
    guarded.with(own).ok("list");
    guarded.folder.sh("chmod 644 server.key").success();
    guarded.assert_refuses(own, &["chmod 600"]);
    guarded
        .with(&format!("{own}&sslcertmode=disable"))
        .ok("list");
}

#[test]
#[ignore = "needs PostgreSQL's server and openssl"]
fn a_relative_root_certificate_serves_workers_and_commands_in_any_folder() {
    let guarded = Guarded::new();
    let queue = guarded.with("sslmode=verify-full&sslrootcert=root.crt");
    let note = "sh -c 'cd /; claimq note reached'";
    let id = queue.ok(&format!("submit --start -- {note}"));
    queue.ok(&format!("wait {id}"));
    queue.clone().filled(3, "");
    queue.ok(&format!("work --any --once -- {note}"));
    queue.ok(&format!("exec {} -- {note}", queue.claim("")));
    (queue.sh("eval \"$(claimq claim --shell)\"; cd /; claimq note reached")).success();
    assert_eq!(queue.log("--event note").len(), 4);
    wait_until("the worker has gone", || queue.ok("workers --json") == "[]");
}

#[test]
#[ignore = "needs PostgreSQL's server, and root for a mount namespace"]
fn each_ip_address_of_a_name_has_the_whole_timeout() {
    let (queue, schema) = new_queue();
    let silent = TcpListener::bind("127.0.0.2:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    let listener = TcpListener::bind(("127.0.0.3", port)).unwrap();
    let _relay = Relay::on(listener, postgres::shared().port);
    queue.write("hosts", "127.0.0.2 pair.test\n127.0.0.3 pair.test\n");
    queue.write("host.conf", "multi on\n");
    let address = format!(
        "postgres://{}@pair.test:{port}/ops?schema={schema}&connect_timeout=1",
        login()
    );
    let script = "mount --bind hosts /etc/hosts && RESOLV_HOST_CONF=host.conf claimq add a";
    let outcome =
        (queue.with_variable("CLAIMQ_DB", address)).sh(&format!("unshare -m sh -c '{script}'"));
    assert_eq!(outcome.success(), "1");
    silent.set_nonblocking(true).unwrap();
    assert!(silent.accept().is_ok(), "the first address was not tried");
}
