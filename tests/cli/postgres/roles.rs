//! Who is staff, who counts as able to write, and what a role without rights is told.

use serde_json::json;

use super::{as_role, new_queue};
use crate::support::postgres::{self, login};
use crate::support::{Queue, assert_has, assert_says};

#[test]
#[ignore = "needs PostgreSQL's server"]
fn the_caller_is_the_role_and_the_owner_shares_the_queue_with_a_group() {
    let (server, (owner, schema)) = (postgres::shared(), new_queue());
    server.sql("CREATE ROLE crew; CREATE ROLE ann LOGIN IN ROLE crew");
    let ann = as_role("ann", server.port, "ops", &format!("schema={schema}"));
    assert_says(&ann.refused("list", "forbidden"), &["init --group"]);
    owner.refused("init --group nobody-has-this", "invalid");
    owner.ok("work --commands --drain");

    owner.ok("init --group crew");
    assert_has(
        &owner.json("whoami"),
        json!({"account": login(), "role": "staff"}),
    );
    assert_has(
        &ann.json("whoami"),
        json!({"account": "ann", "role": "member"}),
    );
    let id = owner.add("review --assign ann");
    assert_eq!(ann.claim("").id, id);
    ann.refused("export", "forbidden");
    owner.refused("add a --assign nobody", "invalid");
    assert_says(
        &owner.refused("work --commands --drain", "forbidden"),
        &["--trust"],
    );
    assert_eq!(owner.member("bot").json("whoami")["account"], "bot");
}

fn assert_is_staff(queue: &Queue) {
    assert_eq!(queue.json("whoami")["role"], "staff");
    queue.ok("backup copy.db --force");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn the_owner_of_the_database_is_staff_in_its_public_schema() {
    let server = postgres::shared();
    server.sql("CREATE ROLE pia LOGIN; CREATE ROLE pals; CREATE ROLE pat LOGIN IN ROLE pals");
    server.sql("CREATE DATABASE pias OWNER pia");
    let [pia, pat] = ["pia", "pat"].map(|role| as_role(role, server.port, "pias", "schema=public"));
    pia.ok("init --group pals");
    assert_is_staff(&pia);
    pat.add("idea --stage proposed");
    assert_eq!(pia.json("inbox").as_array().unwrap().len(), 1);
    let accounts = pat.json("account list");
    assert_eq!(accounts.as_array().unwrap().len(), 2, "{accounts}");
    assert_has(&accounts[1], json!({"name": "pia", "role": "staff"}));
    pia.refused("account role pia member", "conflict");
    let key = pia.with_variable("CLAIMQ_KEY", pia.ok("account key pia"));
    assert_is_staff(&key);
    assert_eq!(pia.member("bot").json("whoami")["role"], "member");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn each_role_that_has_the_owner_s_rights_is_staff_for_as_long_as_it_has_them() {
    let server = postgres::shared();
    server.sql(
        "CREATE ROLE app; GRANT CREATE ON DATABASE ops TO app; CREATE ROLE users;
         CREATE ROLE sets LOGIN NOINHERIT IN ROLE app; ALTER ROLE sets SET role = app;
         CREATE ROLE heir LOGIN IN ROLE app, users; CREATE SCHEMA ready AUTHORIZATION app",
    );
    for (schema, first, second) in [("made", "sets", "heir"), ("ready", "heir", "sets")] {
        let [first, second] = [first, second]
            .map(|role| as_role(role, server.port, "ops", &format!("schema={schema}")));
        first.ok("init");
        second.ok("init --group users");
        assert_is_staff(&first);
        assert_is_staff(&second);
    }
    let heir = as_role("heir", server.port, "ops", "schema=made");
    heir.add("a");
    let mut agent = crate::mcp::Client::of(&heir);
    let as_staff = agent.tools().len();
    server.sql("REVOKE app FROM heir");
    assert!(agent.tools().len() < as_staff);
    heir.refused("export", "forbidden");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn an_owner_who_is_no_superuser_can_follow_each_hint_and_the_queue_has_staff() {
    let server = postgres::shared();
    let owner = format!("SET ROLE \"{}\"", login());
    server.sql(&format!(
        "CREATE ROLE guest LOGIN; {owner}; CREATE SCHEMA lent"
    ));
    for schema in ["lent", "guests"] {
        let guest = as_role("guest", server.port, "ops", &format!("schema={schema}"));
        let error = guest.refused("init", "forbidden");
        let grant = error["hint"].as_str().unwrap().split('`').nth(1).unwrap();
        server.sql(&format!("{owner}; {grant}"));
        guest.ok("init");
        assert_is_staff(&guest);
    }
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn whoever_made_the_queue_in_another_s_schema_is_staff_until_it_changes_hands() {
    let server = postgres::shared();
    server.sql(
        "CREATE ROLE pair; CREATE ROLE tenant LOGIN IN ROLE pair; CREATE ROLE next LOGIN IN ROLE pair;
         CREATE SCHEMA rented; GRANT USAGE ON SCHEMA rented TO pair; GRANT CREATE ON SCHEMA rented TO tenant",
    );
    let queues = ["tenant", "next"].map(|role| as_role(role, server.port, "ops", "schema=rented"));
    queues[0].ok("init --group pair");
    assert_is_staff(&queues[0]);
    let mut agents = queues.each_ref().map(crate::mcp::Client::of);
    let mut tools = || agents.each_mut().map(|agent| agent.tools().len());
    let [of_staff, of_member] = tools();
    assert!(of_member < of_staff);
    server.sql("REASSIGN OWNED BY tenant TO next");
    assert_eq!(tools(), [of_member, of_staff]);
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_worker_needs_trust_however_another_login_comes_to_write() {
    let server = postgres::shared();
    server.sql("CREATE ROLE gang; CREATE ROLE aloof LOGIN NOINHERIT IN ROLE gang");
    for grant in [
        "GRANT UPDATE ON SCHEMA.tasks TO gang",
        "GRANT UPDATE (command) ON SCHEMA.task_texts TO aloof",
        "GRANT INSERT ON SCHEMA.schedules TO aloof",
    ] {
        let (queue, schema) = new_queue();
        queue.sql("GRANT SELECT ON tasks TO gang");
        queue.ok("work --commands --drain");
        server.sql(&grant.replace("SCHEMA", &schema));
        let error = queue.refused("work --commands --drain", "forbidden");
        assert_says(&error, &["--trust"]);
    }
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_primary_that_takes_no_writes_is_not_called_a_standby() {
    let (queue, _) = new_queue();
    let queue = queue.with_variable("PGOPTIONS", "-c default_transaction_read_only=on");
    queue.ok("list");
    let error = queue.refused("add a", "unreachable");
    assert_says(&error, &["default_transaction_read_only"]);
    assert!(!error.to_string().contains("standby"), "{error}");
}
