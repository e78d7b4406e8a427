use serde_json::json;

use super::{assert_mentions, each, imported, notes};
use crate::support::{assert_has, assert_says};

const JIRA: &str = "\
Summary,Issue key,Issue id,Issue Type,Status,Priority,Resolution,Assignee,Created,Resolved,Due date,\
Labels,Labels,Description,Inward issue link (Blocks),Outward issue link (Blocks),Comment,Parent,Status Category
Oil the chain,BIKE-3,203,Sub-task,Workshop,Highest,,Ann Lee,2/Feb/27 9:07 AM,,9/Feb/27 12:00 AM,\
parts,Dirty,h2. How,BIKE-2,CAR-9,03/Feb/27 1:00 PM;ann;Wax; not oil,201,In Progress
Buy a bell,BIKE-2,202,Task,Done,Minor,Won't Do,,01/Feb/27 14:00,02/Feb/27 15:30,,,,,,BIKE-3,,,Done
Service the bike,BIKE-1,201,Epic,Parked outside,Medium,,,01/Feb/2027 8:00 AM,,,,,,,,,,To Do
";

#[test]
fn jira() {
    let (queue, said) = imported("export.csv", JIRA, "");
    assert_has(
        &queue.task(1),
        json!({
            "title": "Oil the chain", "status": "new", "priority": "urgent", "lane": "bike", "type": "sub-task",
            "tags": ["dirty", "parts"], "description": "## How", "parent": 3, "blocked_by": [2], "assigned_to": null,
            "created_at": "2027-02-02T09:07:00.000Z", "due_at": "2027-02-09T23:59:59.999Z",
            "source": "jira", "source_id": "BIKE-3", "key": "jira:BIKE-3",
        }),
    );
    assert_has(
        &queue.task(2),
        json!({"status": "cancelled", "priority": "low", "finished_at": "2027-02-02T15:30:00.000Z"}),
    );
    assert_eq!(queue.task(1)["payload"]["Assignee"], "Ann Lee");
    assert_eq!(notes(&queue, 1), ["Wax; not oil\n(ann, 03/Feb/27 1:00 PM)"]);
    assert_mentions(
        &said,
        &["Jira", "'Ann Lee'", "Dropped 1 link to a record outside"],
    );
    // Its cancelled prerequisite neither holds it back nor parks it, and its parent waits for it.
    assert_eq!(queue.ids("--ready"), [1]);
}

#[test]
fn jira_gives_the_same_tasks_as_a_spreadsheet_saves_it() {
    let tasks = |content: &str| {
        let (queue, _) = imported("export.csv", content, "--date-order dmy");
        ["key", "status", "parent", "tags", "created_at", "due_at"].map(|field| each(&queue, field))
    };
    for variant in [
        format!("\u{feff}{}", JIRA.replace('\n', "\r\n")),
        format!("Open issues\n\n{}", JIRA.replace(',', "\t")),
        JIRA.replace("/Feb/", "/02/").replace(",201,", ",201.0,"),
        JIRA.replace("/Feb/", "-Feb-"),
    ] {
        assert_eq!(tasks(&variant), tasks(JIRA), "{variant}");
    }
}

#[test]
fn jira_without_categories_goes_by_the_status_and_the_resolution() {
    let rows = "Issue key,Summary,Status,Resolution\nA-1,a,Reopened,Unresolved\nA-2,b,Live,Fixed\n\
        A-3,c,Closed,Duplicate\nA-4,d,Limbo,Unresolved\n";
    let (queue, said) = imported("export.csv", rows, "");
    assert_eq!(
        each(&queue, "status"),
        json!(["new", "resolved", "cancelled", "pending"])
    );
    assert_mentions(&said, &["--map status:Limbo=new"]);
    let (queue, _) = imported(
        "export.csv",
        rows,
        "--map status:limbo=deferred --map status:Live=new",
    );
    assert_eq!(
        each(&queue, "status"),
        json!(["new", "new", "cancelled", "deferred"])
    );
}

#[test]
fn jira_in_other_languages() {
    for rows in [
        "Tipo de Incidencia,Clave de incidencia,Resumen,Estado,Resolución,Fecha de vencimiento,Clave principal\n\
         Tarea,A-1,a,Tareas por hacer,,04/ago/27 12:00 AM,A-2\nEpic,A-2,b,Entregada,Listo,,\nTarea,A-3,c,Rara,Sin resolver,,\n",
        "Resumo,Chave da item,Status,Data limite,Categoria do status,Chave pai\n\
         a,A-1,Fila,04/ago/27 12:00 AM,Itens Pendentes,A-2\nb,A-2,No ar,,Itens concluídos,\nc,A-3,Rara,,,\n",
        "Résumé,Clé de ticket,ID de ticket,État,Date d'échéance,Parent\n\
         a,A-1,7,À faire,04/août/27 12:00 AM,8\nb,A-2,8,Terminé(e),,\nc,A-3,9,Rare,,\n",
        "Zusammenfassung;Vorgangsschlüssel:;Vorgangs-ID;Status;Fälligkeitsdatum;Übergeordnet\n\
         a;A-1;7;In Arbeit;04/Aug./27 00:00;8\nb;A-2;8;Fertig;;\nc;A-3;9;Selten;;\n",
        "Issue Type,Key,Summary,Status,Due date,Parent\n\
         Task,A-1,a,Open,2027-08-04,A-2\nEpic,A-2,b,Done,,\nTask,A-3,c,Odd,,\n",
    ] {
        let (queue, _) = imported("Jira.csv", rows, "");
        assert_has(
            &queue.task(1),
            json!({"title": "a", "key": "jira:A-1", "parent": 2, "due_at": "2027-08-04T23:59:59.999Z"}),
        );
        assert_eq!(
            each(&queue, "status"),
            json!(["new", "resolved", "pending"]),
            "{rows}"
        );
    }
}

#[test]
fn jira_with_thousands_of_columns_or_with_its_repeats_numbered() {
    let custom: String = (0..6000)
        .map(|number| format!("Custom field (What else should the reviewer know? {number}),"))
        .collect();
    let gap = ",".repeat(6000);
    let rows =
        format!("Summary,Issue key,{custom}Labels,Labels.1,Status Category\na,A-1,{gap}x,y,Done\n");
    let (queue, _) = imported("Jira.csv", &rows, "");
    assert_has(
        &queue.task(1),
        json!({"status": "resolved", "tags": ["x", "y"]}),
    );
}

#[test]
fn jira_with_brackets_of_full_width_keeps_its_links() {
    let wide = JIRA.replace(" (Blocks)", "（Blocks）");
    let (queue, _) = imported("export.csv", &wide, "");
    assert_eq!(each(&queue, "blocked_by"), json!([[2], [], [1]]));
    let (unclear, flag) = (
        wide.replace("Inward issue link", "Linkki"),
        "--map 'blocked_by=Linkki（Blocks）'",
    );
    let refusal = queue
        .feed("import --json", unclear.clone())
        .refused("invalid");
    assert_says(&refusal, &[flag]);
    let (queue, _) = imported("export.csv", &unclear, flag);
    assert_eq!(each(&queue, "blocked_by"), json!([[2], [], [1]]));
}

#[test]
fn a_due_day_of_linear_is_the_same_east_and_west_of_greenwich() {
    let rows = "ID,Team,Title,Cycle Number,Due Date\n\
        W-1,Web,a,,Thu Feb 04 2027 21:00:00 GMT+0000 (GMT+00:00)\nW-2,Web,b,,2027-02-05T05:00:00.000Z\n";
    let (queue, _) = imported("export.csv", rows, "");
    assert_eq!(
        each(&queue, "due_at"),
        json!(vec!["2027-02-05T23:59:59.999Z"; 2])
    );
}

#[test]
fn linear() {
    let rows = "\
ID,Team,Title,Status,Priority,Project,Labels,Cycle Number,Created,Started,Completed,Canceled,Archived,Due Date,Parent issue,Blocked by
W-1,Web,'-x is ignored,Polishing,No priority,Big Launch,\"Bug, two words\",,Mon Feb 01 2027 09:00:00 GMT+0100 (CET),2027-02-02T08:00:00Z,,,,Fri Feb 05 2027 00:00:00 GMT+0000 (GMT),,\"W-2, W-3\"
W-2,Web,b,Shipped,Urgent,,,,,,2027-02-03T10:00:00.000Z,,2027-02-04T10:00:00.000Z,,W-1,
W-3,Web,c,Duplicate,Medium,,,,,,,2027-02-03T10:00:00.000Z,,,,
W-4,Web,d,Backlog,Low,,,,,,,,2027-02-04T10:00:00.000Z,,,
";
    let (queue, _) = imported("export.csv", rows, "");
    assert_has(
        &queue.task(1),
        json!({
            "title": "-x is ignored", "lane": "big launch", "tags": ["bug", "two words"], "blocked_by": [2, 3],
            "created_at": "2027-02-01T08:00:00.000Z", "due_at": "2027-02-05T23:59:59.999Z", "priority": "normal",
        }),
    );
    assert_eq!(
        each(&queue, "status"),
        json!(["new", "resolved", "cancelled", "deferred"])
    );
    assert_eq!(each(&queue, "parent"), json!([null, 1, null, null]));
}

#[test]
fn todoist() {
    let rows = "TYPE,CONTENT,PRIORITY,INDENT,AUTHOR,DATE,TIMEZONE,DEADLINE\nmeta,view_style=list,,,,,,\n\
        task,Mail me@example.org @desk,1,1,Ann (1),2099-02-01 09:00,Asia/Tokyo,2099-02-03\n\
        note,First,,,Bo (2),,,\n,,,,,,,\n,,,,x,,,\ntask,Rinse,4.0,2.0,,every day,,\ntask,Dry,3,3,,,,\n\
        section,Later,,,,,,\ntask,Rinse,2,,,,,\n";
    let (queue, said) = imported("Home.csv", rows, "");
    assert_has(
        &queue.task(1),
        json!({
            "title": "Mail me@example.org", "tags": ["desk"],
            "scheduled_for": "2099-02-01T00:00:00.000Z", "due_at": "2099-02-03T14:59:59.999Z",
        }),
    );
    assert_eq!(notes(&queue, 1), ["First\n(Bo)"]);
    assert_eq!(
        each(&queue, "priority"),
        json!(["urgent", "low", "normal", "high"])
    );
    assert_eq!(each(&queue, "parent"), json!([null, 1, 2, null]));
    assert_eq!(queue.task(2)["payload"]["DATE"], "every day");
    assert_eq!(queue.task(4)["payload"]["section"], "Later");
    assert_mentions(&said, &["Todoist", "'every day'"]);
    assert_eq!(
        queue.json("import Home.csv"),
        json!({"created": 0, "skipped": 4, "created_ids": []})
    );
}

#[test]
fn a_todoist_date_with_no_year_is_in_this_one_even_if_it_is_past() {
    let rows = "TYPE,CONTENT,DATE\ntask,a,1 Jan\ntask,@bo calls @desk,31 Dec\n";
    let (queue, _) = imported("Home.csv", rows, "");
    let year = queue.task(1)["created_at"].as_str().unwrap()[..4].to_owned();
    let days = ["01-01", "12-31"].map(|day| format!("{year}-{day}T23:59:59.999Z"));
    assert_eq!(each(&queue, "due_at"), json!(days));
    assert_eq!(queue.task(2)["title"], "@bo calls");
}

#[test]
fn github_issues_that_may_lack_comments_are_counted() {
    let issue = |number, count| json!({"number": number, "title": "a", "comments": vec![json!({"body": "b"}); count]});
    let issues = json!([issue(1, 100), issue(2, 99), issue(3, 100)]);
    let (_, said) = imported("issues.json", &issues.to_string(), "");
    assert_mentions(&said, &["2 issues came with 100 comments"]);
}

#[test]
fn github() {
    let url = |number| format!("https://github.com/ann/kite/issues/{number}");
    let issues = json!([
        {"number": 3, "title": "a", "body": "x\r\ny", "state": "OPEN", "stateReason": "REOPENED", "url": url(3),
         "labels": [{"name": "a, b"}], "milestone": {"dueOn": "2099-03-31T07:00:00Z"},
         "blockedBy": {"nodes": [{"number": 1}, {"number": 2, "url": "https://github.com/bo/other/issues/2"}]},
         "comments": [{"author": {"login": "bo"}, "body": "Seen", "createdAt": "2027-02-01T10:00:00Z"}]},
        {"number": 2, "title": "b", "state": "CLOSED", "stateReason": "NOT_PLANNED", "url": url(2), "milestone": null},
        {"number": 1, "title": "c", "state": "CLOSED", "closedAt": "2027-02-02T10:00:00Z", "url": url(1)},
    ]);
    let (queue, _) = imported("issues.json", &issues.to_string(), "");
    assert_has(
        &queue.task(1),
        json!({
            "description": "x\ny", "lane": "kite", "tags": ["a, b"], "key": "github:ann/kite#3",
            "blocked_by": [3], "due_at": "2099-03-31T23:59:59.999Z",
        }),
    );
    assert_eq!(
        each(&queue, "status"),
        json!(["new", "cancelled", "resolved"])
    );
    assert_eq!(notes(&queue, 1), ["Seen\n(bo, 2027-02-01 10:00 UTC)"]);
    let mut plain_payload = issues[0].clone();
    plain_payload.as_object_mut().unwrap().shift_remove("title");
    assert_eq!(queue.task(1)["payload"], plain_payload);

    queue.write(
        "other.json",
        issues.to_string().replace("ann/kite", "ann/sail"),
    );
    assert_eq!(queue.json("import other.json")["created"], 3);
    assert_eq!(queue.json("import issues.json")["created"], 0);
}

#[test]
fn github_issues_of_two_repositories_stay_apart_without_their_addresses() {
    let (queue, said) = imported("a.json", r#"[{"number":14,"title":"One"}]"#, "");
    assert_mentions(&said, &["no statuses"]);
    queue.write(
        "b.json",
        r#"[{"number":14,"title":"Another"},{"number":14,"title":"One"}]"#,
    );
    assert_eq!(
        queue.json("import b.json"),
        json!({"created": 1, "skipped": 1, "created_ids": ["2"]})
    );
}

#[test]
fn github_pages_of_the_web_api() {
    let page = |number| {
        json!([{
            "url": format!("https://api.github.com/repos/ann/kite/issues/{number}"), "number": number,
            "title": "a", "state": "closed", "state_reason": "not_planned", "comments": 2, "type": {"name": "Bug"},
        }])
    };
    let (queue, _) = imported("issues.json", &format!("{}{}", page(1), page(2)), "");
    assert_has(
        &queue.task(2),
        json!({"key": "github:ann/kite#2", "status": "cancelled", "type": "bug"}),
    );
}

#[test]
fn a_github_issue_with_a_time_of_creation_is_known_under_a_new_title() {
    let issue = r#"[{"number":14,"title":"Old","createdAt":"2027-02-01T10:00:00Z"}]"#;
    let (queue, _) = imported("a.json", issue, "");
    queue.write("a.json", issue.replace("Old", "New"));
    queue.ok("import a.json --update");
    assert_eq!(each(&queue, "title"), json!(["New"]));
}

#[test]
fn taskwarrior_in_its_older_form() {
    let lines = r#"{"uuid":"a","description":"Sow","entry":"20270201T090000Z","status":"waiting","wait":"20990301T000000Z","scheduled":"20990201T000000Z","depends":"b,gone","priority":"H","project":"Farm.Field","parent":"c","type":"mine","annotations":[{"entry":"20270202T090000Z","description":"Deep"}]}
{"uuid":"b","description":"Plough","entry":"20270101T090000Z","status":"completed","end":"20270102T090000Z"}
{"uuid":"c","description":"Sow","entry":"20270101T090000Z","status":"recurring"}
{"uuid":"gone","description":"Flood","entry":"20270101T090000Z","status":"deleted"}"#;
    let (queue, said) = imported("tasks.json", &lines.replace('\n', ",\n"), "");
    assert_has(
        &queue.task(1),
        json!({
            "title": "Sow", "description": null, "lane": "farm.field", "priority": "high", "blocked_by": [2],
            "parent": null, "type": null, "scheduled_for": "2099-03-01T00:00:00.000Z",
        }),
    );
    assert_eq!(
        each(&queue, "status"),
        json!(["new", "resolved", "deferred"])
    );
    assert_eq!(notes(&queue, 1), ["Deep\n(2027-02-02 09:00 UTC)"]);
    assert_mentions(&said, &["1 deleted record", "Dropped 1 link"]);
}

#[test]
fn beads() {
    let lines = r#"{"_type":"memory","key":"k","value":"v"}
{"id":"p-1.1","title":"a","issue_type":"bug","status":"in_progress","priority":0,"description":"What","acceptance_criteria":"Green","dependencies":[{"depends_on_id":"p-1","type":"parent-child"},{"depends_on_id":"p-2","type":"blocks"},{"depends_on_id":"p-3","type":"related"}]}
{"id":"p-1","title":"b","issue_type":"epic","status":"blocked","priority":4}
{"id":"p-2","title":"c","issue_type":"task","status":"closed","closed_at":"2027-02-01T10:00:00.123456789-08:00"}
{"id":"p-3","title":"d","issue_type":"task","status":"marinating"}
{"id":"p-4","title":"e","issue_type":"task","status":"tombstone"}"#;
    let (queue, _) = imported("issues.jsonl", lines, "");
    assert_has(
        &queue.task(1),
        json!({
            "priority": "urgent", "type": "bug", "parent": 2, "blocked_by": [3],
            "description": "What\n\n## Acceptance criteria\n\nGreen",
        }),
    );
    assert_eq!(
        each(&queue, "status"),
        json!(["new", "pending", "resolved", "pending"])
    );
    assert_eq!(queue.task(3)["finished_at"], "2027-02-01T18:00:00.123Z");
}

#[test]
fn todo_txt() {
    let lines = "(A) 2027-02-01 @car Drive @bo to 3+4 at 10:30 +trip +2027 due:2099-02-03 t:2099-02-01\n\
        x 2027-02-02 2027-01-01 Pack +trip pri:B\nx\u{a0}Pack\nPack\nxylophone (B) https://example.org\n";
    let (queue, _) = imported("list.txt", lines, "");
    assert_has(
        &queue.task(1),
        json!({
            "title": "@car Drive @bo to 3+4 at 10:30 +trip +2027", "lane": "trip", "tags": ["bo", "car"], "priority": "urgent",
            "created_at": "2027-02-01T00:00:00.000Z", "due_at": "2099-02-03T23:59:59.999Z",
            "scheduled_for": "2099-02-01T00:00:00.000Z",
        }),
    );
    assert_has(
        &queue.task(2),
        json!({
            "title": "Pack", "priority": "high", "created_at": "2027-01-01T00:00:00.000Z",
            "finished_at": "2027-02-02T00:00:00.000Z",
        }),
    );
    assert_has(
        &queue.task(5),
        json!({"title": "xylophone (B) https://example.org", "priority": "normal", "payload": null}),
    );
    assert_eq!(
        each(&queue, "status"),
        json!(["new", "resolved", "resolved", "new", "new"])
    );
    assert_eq!(
        queue.json("import list.txt"),
        json!({"created": 0, "skipped": 5, "created_ids": []})
    );
}

#[test]
fn only_the_tags_at_the_end_of_a_todo_txt_line_leave_its_title_and_its_key_stays() {
    let (queue, _) = imported("todo.txt", "@Fix +login page\n@a +b\nPay @town +home\n", "");
    assert_eq!(
        each(&queue, "title"),
        json!(["@Fix +login page", "@a +b", "Pay"])
    );
    // Format 2 gave these keys, so a list that it imported is not added again.
    assert_eq!(
        each(&queue, "key"),
        json!([
            "todo.txt:3b54a005e0f41a6f",
            "todo.txt:5894e998ad1aed56",
            "todo.txt:a7f4b06ab738b10b"
        ])
    );
}

#[test]
fn a_relative_date_in_todo_txt_counts_from_the_day_on_which_its_task_was_created() {
    let lines =
        "2021-03-01 a due:+1w t:tomorrow\n2021-03-01 b due:1m\nc due:+1w\nd due:2021-03-01\n";
    let (queue, said) = imported("todo.txt", lines, "");
    let end_of = |day| format!("2021-{day}T23:59:59.999Z");
    assert_eq!(
        each(&queue, "due_at"),
        json!([end_of("03-08"), end_of("04-01"), null, end_of("03-01")])
    );
    assert_eq!(queue.task(1)["scheduled_for"], "2021-03-02T00:00:00.000Z");
    assert_mentions(&said, &["1 task had a date", "'+1w'"]);
}

#[test]
fn a_markdown_checklist() {
    let page = "---\nitems:\n- [ ] front matter\n---\n# Trip\n1. [ ] Pack\n   Lightly.\n\t* [X] Socks\n\n   Then weigh it.\n\
        - plain\n  + [ ] Test\n- [x](https://example.org)\n<!--\n- [ ] hidden\n-->\n\
        ## Return\n- [ ] Test\n~~~\n- [ ] code\n~~~\n";
    let (queue, _) = imported("plan.md", page, "");
    assert_eq!(
        each(&queue, "title"),
        json!(["Pack", "Socks", "Test", "Test"])
    );
    assert_eq!(
        each(&queue, "status"),
        json!(["new", "resolved", "new", "new"])
    );
    assert_eq!(each(&queue, "parent"), json!([null, 1, null, null]));
    assert_eq!(queue.task(1)["description"], "Lightly.\n\nThen weigh it.");
}

#[test]
fn code_in_a_checklist_ends_where_markdown_ends_it() {
    let page = "Fields: id, title, body\n1. ```sh\n   - [ ] code\n   ```\n- [ ] a\n\
        > ```\n> - [ ] code\n> ```\n```\n```md\n- [ ] code\n```\n- [ ] b\n";
    let (queue, _) = imported("plan.md", page, "");
    assert_eq!(each(&queue, "title"), json!(["a", "b"]));
    queue.write("other.md", "- [ ] a\n- [ ] c\n");
    assert_mentions(
        &queue.run("import other.md").stderr,
        &["no ids", "--source"],
    );
    assert_eq!(queue.json("import other.md --source other")["created"], 2);
}

#[test]
fn lh_tasks() {
    let rows = json!([
        {"ID": 7, "post_title": "a", "post_content": "<b>One</b>\n\nTwo", "post_status": "lh_tasks-active",
         "status": "lh_tasks-prog_task", "queue": "mail", "task_type": "send", "skip_review": "1", "blocked_by": [8],
         "progress_log": [{"time": "2027-02-01 10:00:00", "user": "ann", "note": "Halfway"}]},
        {"ID": 8, "post_title": "b", "post_status": "lh_tasks-res_task", "post_date_gmt": "2027-01-01 10:00:00"},
        {"ID": 9, "post_title": "c", "post_status": "pending", "skip_review": false},
        {"ID": 10, "post_title": "d", "post_status": "trash"},
    ]);
    let (queue, _) = imported("rows.json", &rows.to_string(), "");
    assert_has(
        &queue.task(1),
        json!({
            "description": "**One**\n\nTwo", "status": "new", "stage": "active", "lane": "mail", "type": "send",
            "requires_review": false, "blocked_by": [2], "key": "lh-tasks:7",
        }),
    );
    assert_eq!(notes(&queue, 1), ["Halfway\n(ann, 2027-02-01 10:00:00)"]);
    assert_has(
        &queue.task(2),
        json!({"status": "resolved", "created_at": "2027-01-01T10:00:00.000Z"}),
    );
    assert_has(
        &queue.task(3),
        json!({"status": "new", "stage": "proposed", "requires_review": null}),
    );
    queue.refused("show 4", "not_found");
}
