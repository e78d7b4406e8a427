//! A command whose arguments have placeholders for a task's values.
//!
//! `pieces` finds each `placeholder`, and this file decides whether it is safe to replace. A value
//! never becomes more than one argument, nor a part of one that `script` finds to be code.

mod pieces;
mod placeholder;
mod script;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use self::pieces::{Piece, could_be_code, placeholders};
use self::placeholder::Placeholder;
pub use self::placeholder::Values;
use crate::error::{Error, Result, quoted};

/// The programs that give `{}` a meaning of their own.
const OWNERS_OF_BRACES: [&str; 6] = ["find", "gfind", "fd", "fdfind", "xargs", "parallel"];

#[derive(Debug)]
pub struct Template {
    words: Vec<Vec<Piece>>,
}

impl Template {
    /// With `expand`, the short forms count too, and so does a placeholder among spaces or quotes.
    pub fn new(arguments: &[OsString], expand: bool) -> Result<Self> {
        let words = arguments.iter().map(|argument| split(argument, expand));
        let mut words: Vec<_> = words.collect::<Result<_>>()?;
        if !expand {
            keep_short_forms(arguments, &mut words)?;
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
                    "{placeholder} is inside {}, which could be code, as it is for ssh or psql -c",
                    quoted(&argument.to_string_lossy())
                ))
                .hint(format!(
                    "pass it as an argument of its own; give --expand if a task's text is safe \
                     there; or write {{{placeholder}}} to keep the braces"
                )));
            }
        }
        Ok(Self { words })
    }

    /// Refuses an argument that `new` would fill, for a command that serves many tasks.
    pub fn require_none(arguments: &[OsString]) -> Result<()> {
        for argument in arguments {
            let pieces = pieces::split(argument.as_bytes()).unwrap_or_default();
            if let Some(placeholder) = placeholders(&pieces).find(|one| one.is_named())
                && !could_be_code(&pieces)
            {
                return Err(Error::invalid(format!(
                    "{placeholder} cannot be replaced with --pipe, where one process has many tasks"
                ))
                .hint("read the value from the task's line on stdin, or leave out --pipe"));
            }
        }
        Ok(())
    }

    pub fn task_names_program(&self) -> bool {
        let program = self.words.first();
        program.is_some_and(|pieces| placeholders(pieces).next().is_some())
    }

    /// An error is the reason why this task can never run.
    pub fn fill(&self, values: Values) -> Result<Vec<OsString>, String> {
        let mut words = Vec::new();
        for pieces in &self.words {
            let mut word = OsString::new();
            for piece in pieces {
                match piece {
                    Piece::Text(text) => word.push(OsStr::from_bytes(text)),
                    Piece::Value(placeholder) => word.push(placeholder.value(values)?),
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

/// Without `--expand` a short form is text, where something shows that it is meant so. Anywhere
/// else it is refused, since every task would get the same argument.
fn keep_short_forms(arguments: &[OsString], words: &mut [Vec<Piece>]) -> Result<()> {
    let uses_names = words
        .iter()
        .flat_map(|pieces| placeholders(pieces))
        .any(Placeholder::is_named);
    let mut has_owner = false;
    for (argument, pieces) in arguments.iter().zip(words) {
        let (is_whole, is_code) = (pieces.len() == 1, could_be_code(pieces));
        let text = argument.to_string_lossy();
        let mut programs = text.split(|c: char| c.is_whitespace() || "|;&(".contains(c));
        has_owner |= programs.any(|word| {
            OWNERS_OF_BRACES
                .iter()
                .any(|name| Path::new(word).ends_with(name))
        });
        for piece in pieces {
            let placeholder = match piece {
                Piece::Value(placeholder) if !placeholder.is_named() => placeholder,
                _ => continue,
            };
            // An empty object is `{}` too, in JSON and in most languages.
            let is_object = placeholder.is_bare() && (is_code || (is_whole && uses_names));
            if !has_owner && !is_object {
                return Err(Error::invalid(format!(
                    "{placeholder} is replaced only with --expand, so every task would get {}",
                    quoted(&text)
                ))
                .hint(format!(
                    "give --expand, or write {{{placeholder}}} to keep the braces"
                )));
            }
            *piece = Piece::Text(placeholder.to_string().into_bytes());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{Json, Status, Task, TaskId, Title};
    use crate::testing::{seeded, task_in};

    fn words(line: &str) -> Vec<OsString> {
        let words = shell_words::split(line).unwrap();
        words.into_iter().map(OsString::from).collect()
    }

    fn values<'a>(task: &'a Task, payload: Option<&'a Json>) -> Values<'a> {
        let slot = 3;
        Values {
            task,
            payload,
            slot,
        }
    }

    fn filled(line: &str, title: &str, expand: bool) -> Vec<OsString> {
        let task = Task {
            id: TaskId(7),
            title: Title::trusted(title),
            ..task_in(Status::Claimed, "ada")
        };
        let payload = r#"{"file":"in/a.png","og:title":"x"}"#.parse().unwrap();
        let template = Template::new(&words(line), expand).unwrap();
        template.fill(values(&task, Some(&payload))).unwrap()
    }

    fn expanded(line: &str, title: &str) -> Vec<OsString> {
        filled(line, title, true)
    }

    #[test]
    fn placeholders_are_replaced_inside_arguments_and_values_are_not_read_again() {
        assert_eq!(
            expanded(
                "cp {} out/{title}.{attempt} {payload.file:stem}.jpg",
                "a {id}"
            ),
            words("cp 'a {id}' 'out/a {id}.1' a.jpg")
        );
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
            assert_eq!(expanded(parts, title), words(expected), "{title}");
        }
        let error = Template::new(&words("echo {title:base}"), true).unwrap_err();
        assert!(error.hint.unwrap().contains("noext"));
    }

    #[test]
    fn the_short_forms_are_those_of_gnu_parallel() {
        assert_eq!(
            expanded("{} out/{.}.jpg {/} {/.} {//} {%} x{#}", "in/a.tar.gz"),
            words("in/a.tar.gz out/in/a.tar.jpg a.tar.gz a.tar in 3 x7")
        );
    }

    #[test]
    fn other_braces_are_kept_with_or_without_expand() {
        let kept =
            r#"x ${title} {{.State}} '{{json .}}' {{.}} '{id: .id}' {print} { } '{"a":{"b":1}}'"#;
        for expand in [false, true] {
            assert_eq!(filled(kept, "t", expand), words(kept));
            assert_eq!(
                filled(
                    "x {{title}} {{}} a{{id:b}} {{{title}}} ${id}/{id}",
                    "t",
                    expand
                ),
                words("x {title} {} a{id:b} {t} ${id}/7")
            );
        }
        assert_eq!(
            expanded(r#"'{"a":{"b":"{}"}}'"#, "t"),
            words(r#"'{"a":{"b":"t"}}'"#)
        );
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
            let error = Template::new(&words(line), true).expect_err(line);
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
            assert!(Template::new(&words(line), true).is_ok(), "{line}");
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
            ("find . -exec mv {} {}.old ;", "find . -exec mv {} {}.old ;"),
            (
                "sh -c 'ls|xargs -I{} cp {} {.}'",
                "sh -c 'ls|xargs -I{} cp {} {.}'",
            ),
            (
                r#"curl -d {} -d '{"a":{}}' {id}"#,
                r#"curl -d {} -d '{"a":{}}' 7"#,
            ),
        ] {
            assert_eq!(filled(line, "a b", false), words(expected), "{line}");
        }
    }

    #[test]
    fn without_expand_what_could_be_code_or_would_stay_unreplaced_is_refused() {
        for (line, why) in [
            ("ssh host 'gzip {title}'", "could be code"),
            ("psql -c select({id})", "could be code"),
            ("x a;{id}", "could be code"),
            ("x `{id}`", "could be code"),
            ("sh -c ./{title}", "inside the script"),
            ("sh -c 'gzip {title}'", "inside the script"),
            ("rm -f {}", "only with --expand"),
            ("convert {title} out/{.}.jpg", "only with --expand"),
            ("cp {title} out/{}", "only with --expand"),
            ("cp out/{payload.file:base}", "no part of a path"),
        ] {
            let error = Template::new(&words(line), false).expect_err(line);
            assert!(error.message.contains(why), "{line}: {error}");
        }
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
            let task = Task { title: Title::trusted(&title), ..task_in(Status::Claimed, "ada") };
            match Template::new(&arguments, true).map(|template| template.fill(values(&task, None))) {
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
