//! Whatever is done to a file, it is imported or refused, and leaves the queue sound.

use std::io::Cursor;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;

use super::*;
use crate::error::Result;
use crate::exchange::Origin;
use crate::keyword::Keyword;
use crate::queue::{Imported, Queue};
use crate::testing::{Fixture, seeded};

fn sample(origin: Origin) -> (&'static str, &'static str) {
    match origin {
        Origin::Backlog => (
            "-",
            "---\nid: TASK-1.2\ntitle: >-\n  é\nstatus: Done\nassignee: [@bo]\ncreated_date: '2027-02-01 09:00'\n\
             labels:\n  - x\ndependencies: [task-3]\n---\n<!-- AC:BEGIN -->\n- [ ] #1 é\n<!-- AC:END -->\n\
             <!-- COMMENTS:BEGIN -->\nauthor: bo\n---\nn\n---\n<!-- COMMENTS:END -->\n",
        ),
        Origin::Jira => (
            "a.csv",
            "Summary,Issue key,Issue id,Status,Created,Labels,Labels,Parent,Inward issue link (Blocks),Comment\n\
             é,A-1,1,Open,2/Feb/27 9:07 AM,x,y,2,A-3,\"2/Feb/27 1:00 PM;bo;{code}*é*{code} [a|http://b]\"\n\
             b,A-2,2,Done,,,,,A-1,\nc,A-3,3,Canceled,,,,1,A-2,\n",
        ),
        Origin::Linear => (
            "a.csv",
            "ID,Team,Title,Status,Labels,Cycle Number,Completed,Due Date,Parent issue,Blocked by\n\
             A-1,T,'-é,Todo,\"x, y\",,,Fri Feb 05 2027 00:00:00 GMT+0000 (GMT),A-2,A-2\n\
             A-2,T,b,Done,,,2027-02-03T10:00:00Z,,,\n",
        ),
        Origin::Todoist => (
            "a.csv",
            "TYPE,CONTENT,PRIORITY,INDENT,RESPONSIBLE,DATE,TIMEZONE\nsection,S,,,,,\n\
             task,é @x,1,1,bo (1),Mar 28 2027 9:00 AM,Asia/Tokyo\nnote,n,,,,,\ntask,b,4,2,,every day,\n",
        ),
        Origin::Taskwarrior => (
            "a.json",
            r#"[{"uuid":"1","description":"é","entry":"20270201T090000Z","status":"pending","depends":"2","tags":["x"]},
               {"uuid":"2","description":"b","entry":"20270201T090000Z","status":"completed","annotations":[{"entry":"1799999999","description":"n"}]}]"#,
        ),
        Origin::Beads => (
            "a.jsonl",
            r#"{"id":"1","title":"é","issue_type":"bug","priority":0,"design":"d","dependencies":[{"depends_on_id":"2","type":"parent-child"}]}
               {"id":"2","title":"b","issue_type":"epic","status":"closed","dependencies":[{"depends_on_id":"1","type":"blocks"}]}"#,
        ),
        Origin::LhTasks => (
            "a.json",
            r#"[{"ID":1,"post_title":"é","post_content":"<b>a</b>\n\nb","post_status":"draft","skip_review":1,"blocked_by":[2]},
               {"ID":2,"post_title":"b","status":"res_task","progress_log":[{"time":1799999999,"note":"n"}]}]"#,
        ),
        Origin::Github => (
            "a.json",
            r#"[{"number":1,"title":"é","state":"OPEN","url":"https://github.com/a/b/issues/1","labels":[{"name":"x"}],"parent":{"number":2}},
               {"number":2,"title":"b","state":"CLOSED","milestone":{"dueOn":"2027-03-31T07:00:00Z"},"comments":[{"body":"n"}]}]"#,
        ),
        Origin::Checklist => (
            "a.md",
            "# é\n- [ ] a\n  text\n\t* [x] é\n  1. ```\n  ```\n> 1. [ ] c\n<!--\n-->\n",
        ),
        Origin::TodoTxt => (
            "todo.txt",
            "(A) 2027-02-01 é +p @c due:2027-02-03 t:2027-02-01\nx 2027-02-02 2027-01-01 b pri:B\n",
        ),
        Origin::Plain => (
            "a.jsonl",
            r#"{"title":"é","key":"1","blocked_by":["2"],"due_at":"+2h","payload":{"a":1},"done":0}
               {"title":"b","key":"2","status":"pending","priority":"high","room":[1]}"#,
        ),
    }
}

/// At a place, so many characters give way to a piece of some format's syntax.
fn mutation() -> impl Strategy<Value = (Index, usize, &'static str)> {
    let pieces = "|||1|2|3|é|\u{1f600}|\0|\n|\r|\t| |,|;|\"|:|-|.|x |(A) |@|+|[|]|{|}|null|[]|\\ud800|\
        9999999999999999999999|- [ ] |```|\u{feff}";
    (
        any::<Index>(),
        0..3usize,
        select(Vec::from_iter(pieces.split('|'))),
    )
}

fn import(queue: &Queue, name: &str, text: String) -> Result<(Origin, Imported)> {
    let options = ImportOptions {
        update: true,
        ..ImportOptions::of_file(Path::new(name))
    };
    let mut checked = CheckedImport::read(Box::new(Cursor::new(text)), options, || ())?;
    Ok((checked.origin, checked.apply(queue, false, || ())?))
}

#[test]
fn a_mutated_file_of_any_tracker_is_imported_or_refused_with_a_hint() {
    for &origin in Origin::ALL {
        let (fixture, (name, text)) = (Fixture::new(), sample(origin));
        let (found, imported) = import(&fixture.staff, name, text.to_owned()).unwrap();
        let fewest = if origin == Origin::Backlog { 1 } else { 2 };
        assert_eq!((found, imported.created.count() >= fewest), (origin, true));
        let mutations = prop::collection::vec(mutation(), 1..4);
        let outcome = TestRunner::new(seeded(80)).run(&mutations, |mutations| {
            let mut letters: Vec<char> = text.chars().collect();
            for (place, length, piece) in mutations {
                let start = place.index(letters.len() - length);
                letters.splice(start..start + length, piece.chars());
            }
            if let Err(error) = import(&fixture.staff, name, String::from_iter(letters)) {
                prop_assert!(error.code.is_refusal() && error.hint.is_some(), "{error:?}");
            }
            Ok(())
        });
        assert_eq!(
            outcome.map_err(|failure| failure.to_string()),
            Ok(()),
            "{origin}"
        );
        assert_eq!(
            fixture.staff.problems().unwrap(),
            Vec::<String>::new(),
            "{origin}"
        );
    }
}
