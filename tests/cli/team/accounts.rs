//! Identity, keys, roles and what a member can see.

use serde_json::json;

use crate::support::{Queue, assert_has, assert_says};

#[test]
fn a_key_that_is_wrong_empty_or_unreadable_never_falls_back_to_the_login() {
    let queue = Queue::new();
    queue.write("empty", "\n");
    for (name, value) in [
        ("CLAIMQ_KEY", "wrong"),
        ("CLAIMQ_KEY", ""),
        ("CLAIMQ_KEY_FILE", "missing"),
        ("CLAIMQ_KEY_FILE", "empty"),
        ("CLAIMQ_KEY_FILE", "/dev/zero"),
    ] {
        for line in ["whoami", "list", "add x", "add x --db new.db"] {
            queue.with_variable(name, value).refused(line, "forbidden");
        }
    }
    assert!(queue.ids("").is_empty() && !queue.path("new.db").exists());
}

#[test]
fn a_key_is_printed_once_stored_as_a_hash_and_can_be_revoked() {
    let queue = Queue::in_file();
    queue.ok("account add agent --staff");
    let key = queue.ok("account key agent");
    assert!(!queue.read("queue.db").contains(&key) && !queue.ok("export").contains(&key));
    assert!(
        !queue
            .with_variable("CLAIMQ_KEY_FILE", &key)
            .run("whoami")
            .stderr
            .contains(&key)
    );
    queue.write("key", format!("\u{feff}{key}\r\n"));
    let agent = queue.with_variable("CLAIMQ_KEY_FILE", "key");
    assert_has(
        &agent.json("whoami"),
        json!({"account": "agent", "role": "staff"}),
    );
    queue.ok("account role agent member");
    assert_eq!(agent.json("whoami")["role"], "member");
    queue.ok("account revoke agent");
    agent.refused("whoami", "forbidden");
    queue.write("key", b"\xff\xfec\0q\0");
    assert!(agent.run("whoami").stderr.contains("is not UTF-8"));
}

#[test]
fn a_key_may_come_through_a_pipe_which_can_be_read_only_once() {
    let queue = Queue::new();
    queue.ok("account add agent --staff");
    queue.write("key", queue.ok("account key agent"));
    queue.write("rows.csv", "title\nimported\n");
    for line in [
        "add first",
        "add second --parent 1 --due tomorrow",
        "submit -- true",
        "import rows.csv",
        "schedule add nightly sweep --every 1d",
        "work --any --drain -- true",
        "list",
    ] {
        let script = format!("cat key | CLAIMQ_KEY_FILE=/dev/stdin claimq {line}");
        queue.sh(&script).success();
    }
    assert_eq!(queue.ids("--all --author agent").len(), 4);
}

#[test]
fn only_staff_run_the_queue_and_its_owner_is_always_staff() {
    let queue = Queue::new();
    let member = queue.member("member");
    for line in [
        "account add x",
        "account key member",
        "account revoke member",
        "account role member staff",
        "lane pause a",
        "lane resume a",
        "lane limit a 1",
        "init --visibility all",
        "export",
        "backup copy.db",
        "check",
        "purge --trash --yes",
    ] {
        member.refused(line, "forbidden");
    }
    assert_eq!(member.json("account list").as_array().unwrap().len(), 2);
    queue.refused("account role me member", "conflict");
}

#[test]
fn an_unknown_account_is_refused_with_the_nearest_match() {
    let queue = Queue::with_tasks(1, "");
    queue.member("researcher");
    for line in [
        "add x --assign",
        "edit 1 --assign",
        "reassign 1 --note x --to",
        "list --assigned",
        "account key",
    ] {
        assert_says(
            &queue.refused(&format!("{line} reseacher"), "invalid"),
            &["did you mean researcher?"],
        );
    }
    assert_eq!(
        Queue::in_file().json("add x --assign nobody")["assigned_to"],
        "nobody",
        "a Unix user needs no account first"
    );
}

#[test]
fn no_text_of_a_hidden_task_reaches_a_member() {
    let staff = Queue::new();
    let (member, other) = (staff.member("member"), staff.member("other"));
    staff.add(
        "SECRET --description SECRET --set SECRET=SECRET --key shared --source SECRET --due 2001-01-01 --assign member",
    );
    staff.ok("edit 1 --assign other --note SECRET");
    member.add("mine");
    staff.ok("edit 2 --block-on 1");
    staff.add("SECRET --blocked-by 2 --stage draft --assign member");
    staff.ok("schedule add nightly SECRET --every 1d");
    staff.ok("account role member staff");
    other.add("SECRET --stage proposed");
    staff.ok("account role member member");
    for line in [
        "list --all",
        "list --all --format csv",
        "list secret --count",
        "list --overdue",
        "list --ready",
        "list secret --words --in notes,payload --all",
        "list --parent 1",
        "claim 1 --resume",
        "edit 1 --title x --dry-run",
        "log",
        "log 1",
        "show 1",
        "show 2",
        "show 2 --tree",
        "show 3",
        "status",
        "inbox",
        "add x --key shared",
        "add x --blocked-by 1",
        "claim 1",
        "start 3",
        "done 1",
        "note 1 x",
        "edit 1 --title x",
        "edit 2 --block-on 3",
        "wait 1",
        "cancel 2 1",
        "schedule list",
        "claim 2",
    ] {
        for format in ["", "--json"] {
            let outcome = member.run(&format!("{line} {format}"));
            assert!(
                !format!("{outcome:?}").contains("SECRET"),
                "{line}: {outcome:?}"
            );
        }
    }
    assert_eq!(member.ok("list secret --count"), "0");
    assert_eq!(member.task(2)["blocked_by"], json!([1]));
    assert_has(&member.json("inbox")[0], json!({"task": 4, "title": null}));
    let about = |id| {
        member
            .refused(&format!("claim {id}"), "not_found")
            .to_string()
            .replace(id, "N")
    };
    assert_eq!(about("1"), about("9"));
}

#[test]
fn a_member_can_claim_what_they_cannot_see_and_sees_it_then() {
    let staff = Queue::with_tasks(2, "");
    let member = staff.member("member");
    assert!(member.ids("").is_empty());
    let claim = member.claim("");
    assert_eq!(member.ids(""), [1]);
    staff.ok("edit 1 --release");
    member.refused(&format!("done {claim}"), "claim_lost");
    staff.ok("init --visibility all");
    assert_eq!(member.ids(""), [1, 2]);
}

#[test]
fn a_repeated_done_shows_nothing_of_a_task_that_has_since_been_hidden() {
    let staff = Queue::with_tasks(1, "");
    let member = staff.member("member");
    let done = format!("done {}", member.claim(""));
    member.ok(&done);
    staff.ok("edit 1 --stage private");
    member.refused(&done, "claim_lost");
}

#[test]
fn a_name_matches_in_any_case_unless_two_accounts_share_it() {
    let queue = Queue::new();
    queue.ok("account add Builder");
    assert_eq!(
        queue.json("add x --assign BUILDER")["assigned_to"],
        "Builder"
    );
    queue.ok("account add builder");
    assert_eq!(
        queue.json("add x --assign builder")["assigned_to"],
        "builder"
    );
    let error = queue.refused("add x --assign BUILDER", "invalid");
    assert_eq!(error["message"], "'BUILDER' could be Builder or builder");
}

#[test]
fn a_disabled_account_is_refused_every_way_in_until_it_is_enabled() {
    let queue = Queue::with_tasks(2, "");
    let agent = queue.member("agent");
    queue.add("given --assign agent");
    agent.ok("schedule add tick tock --every 1h");
    let claim = agent.claim("2");
    let mut client = crate::mcp::Client::of(&agent);
    agent.refused("account disable agent", "forbidden");
    queue.refused("account disable me", "conflict");

    assert_eq!(
        queue.ok("account disable Agent"),
        "2 tasks still assigned to or held by agent: #2 #3"
    );
    for line in [
        "list",
        "add x",
        &format!("renew {claim}"),
        "mcp",
        "work --any --once -- true",
    ] {
        agent.refused(line, "forbidden");
    }
    client.refused("claim-next-task", json!({}), "forbidden");
    queue.sql("UPDATE schedules SET next_at = next_at - 3600000");
    assert_eq!(queue.json("sweep")["scheduled"], 0);

    let copy = Queue::missing();
    copy.feed("import --restore", queue.ok("export")).success();
    assert_eq!(copy.json("account list")[0]["disabled"], true);

    assert_eq!(
        queue.json("account enable agent")["assigned"],
        json!([2, 3])
    );
    agent.ok(&format!("done {claim}"));
}
