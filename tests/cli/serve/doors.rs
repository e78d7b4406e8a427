//! Each route with no key, a member's key and an add-only key, and from other sites.

use serde_json::{Value, json};

use super::client::{Caller, Server};
use crate::support::Queue;

/// Each route, with the status that a member gets. Task 1 is hidden from members, and task 2 is the member's.
const ROUTES: &[(&str, u16)] = &[
    ("GET /", 200),
    ("GET /tasks", 200),
    ("GET /board", 200),
    ("GET /overview", 200),
    ("GET /tasks/new", 200),
    ("GET /tasks/1", 404),
    ("GET /tasks/2", 200),
    ("GET /tasks/1/edit", 404),
    ("GET /tasks/2/edit", 200),
    ("GET /live", 200),
    ("GET /live/tasks/2", 200),
    ("GET /live/overview", 200),
    ("GET /metrics", 200),
    ("GET /openapi.json", 200),
    ("GET /mcp", 405),
    ("GET /api/prime", 405),
    ("GET /nothing", 404),
    ("GET /static/nothing", 404),
    ("DELETE /tasks/2", 405),
    ("OPTIONS /api/prime", 405),
    ("POST /api/nothing", 404),
    ("POST /tasks/new", 400),
    ("POST /tasks/1/edit", 404),
    ("POST /tasks/1/cancel", 404),
    ("POST /tasks/2/nothing", 404),
    ("POST /tasks/retry", 404),
    ("POST /lanes/pause", 403),
    ("POST /lanes/resume", 403),
    ("POST /notices/read", 303),
    ("POST /sign-out", 400),
];

fn queue_of_two() -> Queue {
    let queue = Queue::new();
    queue.add("the secret plan --lane ci");
    queue.member("ann").add("her own");
    queue
}

fn tools(staff: &Caller) -> Vec<String> {
    let paths = staff.get("/openapi.json").json()["paths"].take();
    let paths = Vec::from_iter(paths.as_object().unwrap().keys().cloned());
    assert_eq!(paths.len(), 20);
    paths
}

#[test]
fn each_route_asks_for_a_key_and_acts_as_its_account() {
    let queue = queue_of_two();
    let (server, before) = (Server::of(&queue), queue.contents());
    let (ann, adder) = (
        server.with_key("ann"),
        server.with_key("me --add-only --lane ci"),
    );
    let strangers = [
        server.stranger(),
        server.stranger().with("Authorization", "Bearer cq_wrong"),
        server.stranger().with("Authorization", "Bearer "),
        // A wrong key does not fall back on a session.
        server
            .signed_in("me")
            .with("Authorization", "Basic cm9vdDo="),
    ];
    let form = format!("token={}&ids=1&lane=ci", ann.get("/").field("token"));
    for (route, status) in ROUTES {
        let body = if route.starts_with("POST") { &form } else { "" };
        let mut replies = Vec::from_iter(strangers.iter().map(|one| (one.send(route, body), 401)));
        replies.extend([(ann.send(route, body), *status)]);
        let is_for_tools = route.contains("/mcp") || route.contains("/api/");
        replies.extend([(
            adder.send(route, body),
            if is_for_tools { *status } else { 403 },
        )]);
        for (reply, status) in replies {
            assert_eq!(reply.status, status, "{route}: {reply:?}");
            assert!(!reply.body.contains("secret plan"), "{route}");
            assert!(
                reply
                    .header("content-security-policy")
                    .starts_with("default-src 'none';")
            );
        }
    }
    assert_eq!(queue.contents(), before);
    assert_eq!(strangers[0].mcp("{}").status, 401);
}

#[test]
fn no_tool_reaches_a_hidden_task_and_only_one_takes_an_add_only_key() {
    let queue = queue_of_two();
    queue.ok("edit 1 --assign me");
    let (server, before) = (Server::of(&queue), queue.contents());
    let (ann, adder) = (
        server.with_key("ann"),
        server.with_key("me --add-only --lane ci"),
    );
    for path in tools(&ann) {
        let reply = ann.post(&path, r#"{"id":1}"#);
        assert!(matches!(reply.status, 400 | 404), "{path}: {reply:?}");
        assert_eq!(
            server.stranger().post(&path, "{}").refusal(),
            "401 forbidden"
        );
        if let Some(tool) = path
            .strip_prefix("/api/")
            .filter(|tool| *tool != "create-task")
        {
            assert_eq!(
                adder.call(tool, json!({"id": 1})).refusal(),
                "403 forbidden"
            );
            let call = crate::mcp::tool_call(1, tool, json!({"id": 1}));
            let result = &adder.mcp(&call).json()["result"];
            assert_eq!(result["structuredContent"]["error"]["code"], "forbidden");
        }
    }
    assert_eq!(queue.contents(), before);
}

#[test]
fn only_health_sign_in_and_static_files_are_open() {
    let server = Server::of(&queue_of_two());
    let stranger = server.stranger();
    assert_eq!(stranger.get("/healthz").body, "ok\n");
    for path in [
        "/sign-in",
        "/static/page.css",
        "/static/page.js",
        "/static/icon.svg",
    ] {
        assert_eq!(stranger.get(path).status, 200, "{path}");
    }
}

#[test]
fn another_site_can_neither_read_nor_change_anything() {
    let queue = queue_of_two();
    let (server, before) = (Server::of(&queue), queue.contents());
    let (me, link) = (server.signed_in("me"), server.link("me"));
    let form = format!("token={}", me.get("/").field("token"));
    let rebound = me
        .with("Host", "evil.example")
        .with("Origin", "http://evil.example");
    let origins = ["http://evil.example", "null", "http://127.0.0.1:1"];
    for forger in origins
        .map(|origin| me.with("Origin", origin))
        .iter()
        .chain([&rebound])
    {
        for route in [
            "GET /",
            "GET /live",
            "POST /tasks/1/cancel",
            "POST /mcp",
            &format!("POST {link}"),
        ] {
            let reply = forger.send(route, &form);
            assert_eq!(reply.status, 403, "{route}");
            assert_eq!(reply.header("access-control-allow-origin"), "");
        }
    }
    let others_form = format!("token={}", server.signed_in("me").get("/").field("token"));
    for form in ["", "token=", &others_form] {
        assert_eq!(me.post("/tasks/1/cancel", form).status, 403);
    }
    assert_eq!(
        me.call("cancel-task", json!({"id": 1})).refusal(),
        "403 forbidden"
    );
    assert_eq!(me.get("/tasks/1/cancel").status, 404);
    assert_eq!(queue.contents(), before);

    let own = me.with("Origin", &format!("http://{}", server.address));
    assert_eq!(own.post("/tasks/1/cancel", &form).status, 303);
    assert_eq!(queue.status(1), "cancelled");
}

#[test]
fn an_add_only_key_adds_to_its_lanes_and_names_nothing_else() {
    let queue = queue_of_two();
    queue.add("elsewhere --lane ops --key theirs");
    let server = Server::of(&queue);
    let adder = server.with_key("me --add-only --lane ci");
    let add = |mut arguments: Value| {
        arguments["title"] = "Build 812 failed".into();
        adder.call("create-task", arguments)
    };
    assert_eq!(
        add(json!({"key": "812"})).json(),
        json!({"id": 4, "created": true})
    );
    assert_eq!(
        add(json!({"key": "812"})).json(),
        json!({"id": 4, "created": false})
    );
    assert_eq!(queue.task(4)["lane"], "ci");

    let before = queue.contents();
    assert_eq!(add(json!({"key": "theirs"})).refusal(), "409 conflict");
    let refusals = [
        json!({"parent": 1}),
        json!({"parent": 999}),
        json!({"parent": "key:theirs"}),
        json!({"blocked_by": ["key:nobodys"]}),
        json!({"blocked_by": [1]}),
        json!({"after": [1]}),
        json!({"mutex": "deploy"}),
        json!({"assigned_to": "ann"}),
        json!({"reviewer": "nobody"}),
    ]
    .map(|arguments| add(arguments).body);
    assert!(refusals[0].contains("can only add tasks, to the lane ci"));
    assert!(
        refusals.iter().all(|body| body.contains("\"forbidden\"")),
        "{refusals:?}"
    );
    assert_eq!(refusals[0], refusals[1]);
    assert_eq!(refusals[2], refusals[3]);
    for lane in ["ops", "(none)"] {
        assert_eq!(add(json!({"lane": lane})).refusal(), "403 forbidden");
    }
    let of_two = server.with_key("ann --add-only --lane ci,ops");
    assert_eq!(
        of_two.call("create-task", json!({"title": "x"})).refusal(),
        "403 forbidden"
    );
    assert_eq!(queue.contents(), before);
}

#[test]
fn an_add_only_key_is_no_wider_on_the_command_line_or_on_stdio() {
    let queue = queue_of_two();
    queue.refused("account key me --add-only", "invalid");
    queue.refused("account key me --lane ci", "invalid");
    let key = queue.ok("account key me --add-only --lane ci");
    let (adder, before) = (queue.with_variable("CLAIMQ_KEY", key), queue.contents());
    queue.write("rows.csv", "title,lane\na,ci\n");
    for line in [
        "list",
        "show 1",
        "status",
        "whoami",
        "claim",
        "cancel 1",
        "note 1 x",
        "log",
        "export",
        "sweep",
        "import rows.csv",
        "submit --lane ci -- true",
        "add x --parent 1",
        "add x --lane ops",
        "account key me",
        "account link me",
        "work --any --drain -- true",
        "serve --listen 0",
        "schedule add s x --every 1h --lane ci",
        "notify add n -- cat",
        "backup copy.db",
    ] {
        adder.refused(line, "forbidden");
    }
    assert_eq!(queue.contents(), before);
    assert_eq!(adder.json("add x"), json!({"id": 3, "created": true}));

    let mut agent = crate::mcp::Client::of(&adder);
    let listed = agent.ask("tools/list", json!({}));
    assert_eq!(listed["result"]["tools"].as_array().unwrap().len(), 1);
    let call = json!({"name": "create-task", "arguments": {"title": "y"}});
    let added = agent.ask("tools/call", call);
    assert_eq!(
        added["result"]["structuredContent"],
        json!({"id": 4, "created": true})
    );
}
