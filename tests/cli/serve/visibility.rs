//! A member sees what `list` and `show` would show them, and users' text stays text.

use super::client::Server;
use crate::support::Queue;

const PAGES: [&str; 6] = [
    "/",
    "/tasks?status=all",
    "/board",
    "/overview",
    "/tasks/new",
    "/tasks/1",
];

#[test]
fn what_a_member_gets_does_not_depend_on_hidden_tasks() {
    let queue = Queue::new();
    queue
        .member("ann")
        .add("her own --lane shared --status deferred");
    let server = Server::of(&queue);
    let ann = server.signed_in("ann");
    // A slow test may pass from one minute to the next, so the times are left out.
    let without_times = |page: String| {
        let parts = page
            .split("<time")
            .map(|part| part.rsplit("</time>").next().unwrap());
        String::from_iter(parts)
    };
    let all = || {
        PAGES
            .iter()
            .chain(&["/metrics"])
            .map(|path| without_times(ann.get(path).body))
    };
    let before = Vec::from_iter(all());
    for lane in ["shared", "hidden"] {
        let queue = queue.clone().filled(5, &format!("--lane {lane}"));
        queue.ok(&format!("done {}", queue.claim("")));
        queue.ok(&format!(
            "fail {} --permanent --reason secret",
            queue.claim("")
        ));
        queue.claim("");
    }
    queue.ok("lane pause hidden");
    queue.ok("schedule add nightly secret --every 1d");
    assert_eq!(Vec::from_iter(all()), before);
    // A server that has only just started reads its graph from the log.
    let fresh = Server::of(&queue);
    assert!(
        ann.at(&fresh)
            .get("/overview")
            .body
            .contains("0 attempts completed and 0 failed")
    );
    let staff = fresh.with_key("me");
    assert!(
        staff
            .get("/overview")
            .body
            .contains("2 attempts completed and 2 failed")
    );
    let counts = |text: &str| {
        Vec::from_iter(
            text.lines()
                .filter(|line| !line.contains("_age_"))
                .map(str::to_owned),
        )
    };
    assert_eq!(
        counts(&staff.get("/metrics").body),
        counts(&queue.ok("status --format prometheus"))
    );
}

#[test]
fn a_members_metrics_count_their_own_tasks_and_attempts() {
    let queue = Queue::with_tasks(3, "--lane a --assign me");
    let ann = queue.member("ann").filled(2, "--lane a");
    ann.ok(&format!(
        "fail {} --reason no --retry-in 0s",
        ann.claim("4")
    ));
    ann.ok(&format!("done {}", ann.claim("4")));
    let server = Server::of(&queue);
    let metrics = server.with_key("ann").get("/metrics").body;
    for line in [
        r#"claimq_tasks{lane="a",status="new"} 1"#,
        r#"claimq_tasks{lane="a",status="resolved"} 1"#,
        r#"claimq_attempts_total{lane="a",outcome="failed"} 1"#,
        r#"claimq_attempts_total{lane="a",outcome="completed"} 1"#,
    ] {
        assert!(
            metrics.lines().any(|other| other == line),
            "{line}\n{metrics}"
        );
    }
    assert!(!metrics.contains("age_seconds{lane=\"a\"} 0\n"));
}

#[test]
fn a_member_who_sees_every_active_task_has_no_count_of_anothers_drafts() {
    let queue = Queue::with_tasks(3, "--lane a");
    queue.ok("init --visibility all");
    queue.member("ann").add("her draft --lane a --stage draft");
    queue.add("a draft --lane a --stage draft");
    queue.add("a to-do --lane diary --stage private");
    queue.ok("start 6");
    queue.ok("done 6");
    let metrics = Server::of(&queue).with_key("ann").get("/metrics").body;
    assert!(
        metrics.contains("claimq_tasks{lane=\"a\",status=\"new\"} 4\n"),
        "{metrics}"
    );
    assert!(!metrics.contains("diary"), "{metrics}");
}

#[test]
fn a_stream_follows_its_page_and_loses_a_task_that_is_hidden() {
    let queue = Queue::new();
    queue.ok("account add ann");
    queue.ok("account add ben");
    queue.add("the handed task --assign ann");
    let server = Server::of(&queue);
    let ann = server.signed_in("ann");
    let (mut list, mut task) = (ann.stream("/tasks"), ann.stream("/tasks/1"));
    task.until("the handed task");
    queue.ok("edit 1 --assign ben");
    queue.ok("edit 1 --title secret");
    queue.add("another secret");
    queue.add("the last --assign ann");
    assert!(!(list.until("the last") + &task.until("Not found")).contains("secret"));
}

#[test]
fn no_text_of_a_users_becomes_markup() {
    const HOSTILE: &str = "\"'><img src=x onerror=alert(1)></textarea><script>";
    let (queue, text) = (Queue::new(), shell_words::quote(HOSTILE));
    queue.ok(&format!("account add {text} --staff"));
    let fields = format!("--lane {text} --tag {text} --type {text} --key {text} --source {text}");
    let description =
        shell_words::quote("<b onclick=x>[a](javascript:x) ![b](https://a.example/b.png)");
    queue.add(&format!(
        "{text} {fields} --description {description} --set a={text}"
    ));
    queue.ok(&format!(
        "fail {} --needs-human --reason {text}",
        queue.claim("")
    ));
    queue.ok(&format!(
        "submit --parent 1 -- sh -c 'echo \"$0\"; exit 1' {text}"
    ));
    queue.run("work --commands --drain");
    queue.ok(&format!("note 2 {text}"));
    queue.ok(&format!("schedule add {text} {text} --every 1d"));
    let server = Server::of(&queue);
    let reader = server.signed_in(&text);
    let query = String::from_iter(form_urlencoded::byte_serialize(HOSTILE.as_bytes()));
    let typed = [
        format!("/tasks?q={query}&sort={query}"),
        format!("/tasks/new?title={query}"),
    ];
    for path in PAGES
        .into_iter()
        .chain(["/tasks/2", "/tasks/1/edit", &typed[0], &typed[1]])
    {
        let page = reader.get(path).body;
        assert!(page.contains("&lt;img src=x"), "{path}");
        for markup in [
            "<img src=x",
            "<img src=\"http",
            "<script>",
            "<b ",
            "href=\"javascript",
        ] {
            assert!(!page.contains(markup), "{path} has {markup}");
        }
    }
}
