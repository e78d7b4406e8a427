//! A command whose arguments have placeholders for a task's values.
//!
//! `pieces` finds each `placeholder`, and this file decides whether it is safe to replace. A value
//! never becomes more than one argument, nor a part of one that `script` finds to be code.

mod pieces;
mod placeholder;
mod script;
mod short_forms;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use self::pieces::{Piece, could_be_code, placeholders};
use self::placeholder::Placeholder;
use crate::error::{Error, Result, quoted};
use crate::model::{Json, Task};
use crate::render::shell::is_plain_word;

#[derive(Debug)]
pub struct CommandTemplate {
    words: Vec<Vec<Piece>>,
    /// From this word on, a shell behind `ssh` reads the values again, and nobody vouched for them.
    read_again_from: Option<usize>,
}

impl CommandTemplate {
    /// With `expand`, the short forms count too, and so does a placeholder among spaces or quotes.
    pub fn new(arguments: &[OsString], expand: bool) -> Result<Self> {
        let words = arguments.iter().map(|argument| split(argument, expand));
        let mut words: Vec<_> = words.collect::<Result<_>>()?;
        if !expand {
            short_forms::keep_as_text(arguments, &mut words)?;
        }
        for script in script::find(arguments) {
            let pieces = &words[script.place];
            // Whoever writes `sh -c {title}` has tasks that are scripts.
            if let Some(placeholder) = placeholders(pieces).next()
                && (expand || pieces.len() > 1)
            {
                return Err(Error::invalid(format!(
                    "{placeholder} is inside the script of {}, where a task's text would run as code",
                    quoted(script.program)
                ))
                .hint(script.safe_form(placeholder)));
            }
        }
        for (argument, pieces) in arguments.iter().zip(&words) {
            if let Some(placeholder) = placeholders(pieces).next()
                && !expand
                && could_be_code(pieces)
            {
                return Err(Error::invalid(format!(
                    "{placeholder} is inside {}, which the program might run as code, as ssh and \
                     psql -c do",
                    quoted(&argument.to_string_lossy())
                ))
                .hint(format!(
                    "give --expand if a task's text is safe there, as it is in a path or a URL; pass \
                     it as an argument of its own; or write {{{placeholder}}} to keep the braces"
                )));
            }
        }
        // Whoever writes `ssh host {title}` has tasks that are scripts too.
        let is_script = |start: &usize| matches!(&words[*start..], [only] if only.len() == 1);
        let read_again_from =
            script::remote_command(arguments).filter(|start| !expand && !is_script(start));
        Ok(Self {
            words,
            read_again_from,
        })
    }

    /// The words of a command that serves many tasks. An argument that `new` would fill is refused.
    pub fn without_values(arguments: &[OsString]) -> Result<Vec<OsString>> {
        let mut words = Vec::new();
        for argument in arguments {
            let pieces = pieces::split(argument.as_bytes()).unwrap_or_default();
            let is_code = could_be_code(&pieces);
            if !is_code && let Some(placeholder) = placeholders(&pieces).find(|one| one.is_named())
            {
                return Err(Error::invalid(format!(
                    "{placeholder} cannot be replaced with --pipe, where one process has many tasks"
                ))
                .hint("read the value from the task's line on stdin, or leave out --pipe"));
            }
            words.push(match &pieces[..] {
                [Piece::Text(text)] if !is_code => OsStr::from_bytes(text).into(),
                _ => argument.clone(),
            });
        }
        Ok(words)
    }

    pub fn task_names_program(&self) -> bool {
        let program = self.words.first();
        program.is_some_and(|pieces| placeholders(pieces).next().is_some())
    }

    /// An error is the reason why this task can never run.
    pub fn fill(
        &self,
        task: &Task,
        payload: Option<&Json>,
        slot: usize,
    ) -> Result<Vec<OsString>, String> {
        let mut words = Vec::new();
        for (place, pieces) in self.words.iter().enumerate() {
            let is_read_again = self.read_again_from.is_some_and(|start| start <= place);
            let mut word = OsString::new();
            for piece in pieces {
                match piece {
                    Piece::Text(text) => word.push(OsStr::from_bytes(text)),
                    Piece::Value(placeholder) => {
                        let value = placeholder.value(task, payload, slot)?;
                        if is_read_again && !is_plain_word(&value) {
                            return Err(format!(
                                "the value for {placeholder} has a space or a sign that the shell \
                                 behind ssh would read as code; send it on stdin, which has the payload"
                            ));
                        }
                        word.push(value);
                    }
                }
            }
            words.push(word);
        }
        Ok(words)
    }
}

/// In a whole argument, what follows a colon may be more of a field's name.
fn split(argument: &OsStr, expand: bool) -> Result<Vec<Piece>> {
    pieces::split(argument.as_bytes()).or_else(|refusal| {
        let inside = || argument.to_str()?.strip_prefix('{')?.strip_suffix('}');
        let whole = inside().filter(|inside| !expand && !inside.contains('}'));
        let placeholder = whole.and_then(Placeholder::with_colons).ok_or(refusal)?;
        Ok(vec![Piece::Value(placeholder)])
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{Status, TaskId, Title};
    use crate::testing::{seeded, task_in};

    fn words(line: &str) -> Vec<OsString> {
        let words = shell_words::split(line).unwrap();
        words.into_iter().map(OsString::from).collect()
    }

    fn titled(title: &str) -> Task {
        Task {
            id: TaskId(7),
            title: Title::trusted(title),
            ..task_in(Status::Claimed, "ada")
        }
    }

    fn filled(line: &str, title: &str, expand: bool) -> Vec<OsString> {
        let payload = r#"{"file":"in/a.png","og:title":"x"}"#.parse().unwrap();
        let template = CommandTemplate::new(&words(line), expand).unwrap();
        template.fill(&titled(title), Some(&payload), 3).unwrap()
    }

    #[test]
    fn placeholders_are_replaced_inside_arguments_and_values_are_not_read_again() {
        let line = "cp {} out/{title}.{attempt} {payload.file:stem}.jpg";
        let expected = words("cp 'a {id}' 'out/a {id}.1' a.jpg");
        assert_eq!(filled(line, "a {id}", true), expected);
    }

    #[test]
    fn each_part_of_a_path_can_be_named() {
        let parts = "{title:name} {title:stem} {title:dir} {:noext}";
        for (title, expected) in [
            ("a.b/c.tar.gz", "c.tar.gz c.tar a.b a.b/c.tar"),
            ("a.b/c", "c c a.b a.b/c"),
            (".profile", ".profile .profile . .profile"),
            ("/x.y", "x.y x / /x"),
            ("a/b/", "b b a a/b/"),
        ] {
            assert_eq!(filled(parts, title, true), words(expected), "{title}");
        }
        let error = CommandTemplate::new(&words("echo {title:base}"), true).unwrap_err();
        assert!(error.hint_text().contains("noext"));
    }

    #[test]
    fn the_short_forms_are_those_of_gnu_parallel() {
        assert_eq!(
            filled("{} out/{.}.jpg {/} {/.} {//} {%} x{#}", "in/a.tar.gz", true),
            words("in/a.tar.gz out/in/a.tar.jpg a.tar.gz a.tar in 3 x7")
        );
    }

    #[test]
    fn other_braces_are_kept_with_or_without_expand() {
        let kept =
            r#"x ${title} {{.State}} '{{json .}}' {{.}} '{id: .id}' {print} { } '{"a":{"b":1}}'"#;
        let doubled = "x {{title}} {{}} a{{id:b}} {{{title}}} ${id}/{id}";
        let single = "x {title} {} a{id:b} {t} ${id}/7";
        for expand in [false, true] {
            assert_eq!(filled(kept, "t", expand), words(kept));
            assert_eq!(filled(doubled, "t", expand), words(single));
        }
        let in_json = filled(r#"'{"a":{"b":"{}"}}'"#, "t", true);
        assert_eq!(in_json, words(r#"'{"a":{"b":"t"}}'"#));
    }

    #[test]
    fn a_placeholder_in_a_script_is_refused_and_one_after_it_is_not() {
        for line in [
            "sh -c 'cp {} out'",
            "sh -c {title}",
            "/bin/bash -euo pipefail -c 'cp {title} out'",
            "bash -c -o pipefail 'cp {title} out'",
            "nice -n 5 env A=b dash -ec -- 'echo {id}'",
            "su ada -c 'echo {}'",
            "su --command='echo {}' ada",
            "flock lock -c 'echo {}'",
            "python3.12 -c 'open(\"{}\")'",
            "perl -ne'print \"{}\"'",
            "node --eval 'read(\"{}\")'",
            "awk -v a=b '/{title}/'",
        ] {
            let error = CommandTemplate::new(&words(line), true).expect_err(line);
            assert!(error.message.contains("inside the script"), "{line}");
        }
        for line in [
            "sh -c 'cp \"$1\" ${id}' sh out/{}",
            "sh job.sh -c {}.txt",
            "python3 job.py -c {}.txt",
            "perl -I{title:dir} job.pl",
            "gcc -c {}.c",
            "flock lock gcc -c {}.c",
            "awk -v a={} '{print a}' {}.txt",
            "awk -f job.awk {}.txt",
        ] {
            assert!(CommandTemplate::new(&words(line), true).is_ok(), "{line}");
        }
    }

    #[test]
    fn without_expand_a_name_is_replaced_among_plain_text() {
        for (line, expected) in [
            ("cp {title} out/{payload.file}", "cp 'a b' out/in/a.png"),
            ("x -o={payload.file:stem}.{attempt}", "x -o=a.1"),
            (
                "x https://h/p?id={id} {payload.og:title}",
                "x https://h/p?id=7 x",
            ),
            ("sh -c {title}", "sh -c 'a b'"),
            (
                r#"curl -d {{}} -d '{"a":{}}' {id}"#,
                r#"curl -d {} -d '{"a":{}}' 7"#,
            ),
            (
                "ssh -i {title} -vp2 h job {id}",
                "ssh -i 'a b' -vp2 h job 7",
            ),
            ("ssh -p 2 h {title}", "ssh -p 2 h 'a b'"),
            (
                "x %{time} HEAD^{tree} a{2} {{titel}}",
                "x %{time} HEAD^{tree} a{2} {titel}",
            ),
        ] {
            assert_eq!(filled(line, "a b", false), words(expected), "{line}");
        }
        for kept in [
            "find . -exec mv {} {}.old ;",
            "sh -c 'ls|xargs -I{} cp {} {.}'",
            "jq '.a // {}'",
            "python3 -c 'a = {}'",
            r#"sh -c "echo '{}' [{}]""#,
        ] {
            assert_eq!(filled(kept, "a b", false), words(kept), "{kept}");
        }
    }

    #[test]
    fn without_expand_what_could_be_code_or_would_stay_unreplaced_is_refused() {
        for (line, why) in [
            ("ssh host 'gzip {title}'", "might run as code"),
            ("psql -c select({id})", "might run as code"),
            ("x a;{id}", "might run as code"),
            ("x `{id}`", "might run as code"),
            ("sh -c ./{title}", "inside the script"),
            ("sh -c 'gzip {title}'", "inside the script"),
            ("rm -f {}", "only with --expand"),
            ("convert {title} out/{.}.jpg", "only with --expand"),
            ("cp {title} out/{}", "only with --expand"),
            ("cp {title} {}", "only with --expand"),
            ("cp {title} 'my out/{}'", "only with --expand"),
            ("sh -c 'date > {}.txt'", "only with --expand"),
            ("ssh host 'gzip \"{}\"'", "only with --expand"),
            ("cp {Title} out", "not a placeholder"),
            ("cp a out/{title.stem}", "not a placeholder"),
            ("cp a out/{paylod.file}", "not a placeholder"),
            ("cp out/{payload.file:base}", "no part of a path"),
        ] {
            let error = CommandTemplate::new(&words(line), false).expect_err(line);
            assert!(error.message.contains(why), "{line}: {error}");
        }
    }

    #[test]
    fn a_value_that_the_shell_behind_ssh_would_read_as_code_is_not_sent() {
        let template = CommandTemplate::new(&words("ssh -p 2 host rm -f {title}"), false).unwrap();
        let is_sent = |title| template.fill(&titled(title), None, 3).is_ok();
        assert!(is_sent("in/é-1.txt"));
        for title in ["a b", "*", "a;b"] {
            assert!(!is_sent(title), "{title}");
        }
    }

    #[test]
    fn a_command_for_many_tasks_keeps_its_code_and_its_doubled_braces_become_single() {
        let given = words("x {{title}} {} 'f({{id}}, {id})'");
        assert_eq!(
            CommandTemplate::without_values(&given).unwrap(),
            words("x {title} {} 'f({{id}}, {id})'")
        );
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn any_arguments_stay_as_many_and_a_title_never_reaches_a_script(
            program in prop::sample::select(&["cp --", "sh -c", "env A=b perl -e"][..]),
            rest in prop::collection::vec("([{}$:./é]|title|id|payload|stem|dir|\\{\\}){0,8}", 1..4),
            title in "@[a./ {}$é]{0,6}@",
        ) {
            let mut arguments = words(program);
            let script = (program != "cp --").then_some(arguments.len());
            arguments.extend(rest.iter().map(OsString::from));
            match CommandTemplate::new(&arguments, true).map(|template| template.fill(&titled(&title), None, 3)) {
                Ok(Ok(filled)) => {
                    prop_assert_eq!(filled.len(), arguments.len());
                    prop_assert!(script.is_none_or(|place| !filled[place].as_bytes().contains(&b'@')));
                }
                Ok(Err(reason)) => prop_assert!(reason.contains("{payload"), "{reason}"),
                Err(error) => prop_assert!(error.hint.is_some()),
            }
        }
    }
}
