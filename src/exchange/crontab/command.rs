//! The command of a crontab's line: its text for stdin, its subject, and whether it must stay with cron.

use super::Assignments;
use crate::secrets::is_claimqs;

/// A command that starts with one of these only prepares for the next.
const PRELUDES: &str = "cd pushd test [ [[ command which type sleep . source export set umask ulimit \
    if for while pgrep pidof mkdir";
/// These programs run the one that their arguments name.
const WRAPPERS: &str = "env exec nice ionice nohup setsid time timeout chronic cronic flock run-one \
    sudo then do ! sh bash dash zsh ksh python perl php ruby node";
const SUBJECT_CHARS: usize = 24;

/// The first `%` ends the command, and each later one ends a line of its stdin. A backslash makes a
/// `%` plain, and is otherwise kept.
pub fn split_at_percent(text: &str) -> (String, Option<String>) {
    let (mut command, mut stdin) = (String::new(), None::<String>);
    let mut chars = text.trim_start().chars().peekable();
    while let Some(c) = chars.next() {
        let is_command = stdin.is_none();
        let part = stdin.as_mut().unwrap_or(&mut command);
        match c {
            '\\' if chars.next_if_eq(&'%').is_some() => part.push('%'),
            // Only in the command does cron let one backslash escape another.
            '\\' if is_command && chars.next_if_eq(&'\\').is_some() => part.push_str(r"\\"),
            '%' if is_command => stdin = Some(String::new()),
            '%' => part.push('\n'),
            c => part.push(c),
        }
    }
    let with_last_break = |text: String| match text.ends_with('\n') {
        true => text,
        false => text + "\n",
    };
    let stdin = stdin.filter(|text| !text.is_empty());
    (command, stdin.map(with_last_break))
}

/// The words of each simple command, roughly: quotes are dropped, and not heeded.
fn simple_commands(line: &str) -> impl Iterator<Item = impl Iterator<Item = &str>> {
    let commands = line.split([';', '&', '|', '`']);
    commands.map(|command| {
        let words = command.split_whitespace();
        let before_redirection = words.take_while(|word| !word.starts_with(['<', '>', '#']));
        before_redirection.map(|word| word.trim_matches(['"', '\'', '{', '}', '(', ')']))
    })
}

fn file_name(word: &str) -> &str {
    word.rsplit(['/', '(']).next().unwrap_or(word)
}

pub fn reason_to_leave(command: &str, variables: &Assignments) -> Option<&'static str> {
    let is_redirected = variables.keys().any(|name| is_claimqs(name.as_ref()));
    simple_commands(command).find_map(|mut words| {
        words.find(|word| file_name(word) == "claimq")?;
        let mut arguments = words.take_while(|word| *word != "--");
        if arguments.any(|word| matches!(word, "work" | "sweep" | "serve" | "status")) {
            Some("the job runs or monitors claimq itself, so the job cannot depend on a worker")
        } else {
            is_redirected.then_some("a worker would replace the job's CLAIMQ_ variables")
        }
    })
}

pub fn subject(command: &str) -> String {
    let is_among = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let is_subject = |word: &&str| {
        let unversioned =
            file_name(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        unversioned.contains(|c: char| c.is_ascii_alphabetic())
            && !is_among(WRAPPERS, unversioned)
            && !word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            && !word.contains('=')
            && !word.ends_with("lock")
    };
    let program = simple_commands(command).find_map(|words| {
        let mut words = words.take_while(|word| !is_among(PRELUDES, file_name(word)));
        words.find(is_subject)
    });
    let name = file_name(program.unwrap_or_default()).trim_start_matches('.');
    let stem = name.split('.').next().unwrap_or(name).to_ascii_lowercase();
    let parts = stem.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut subject = Vec::from_iter(parts.filter(|part| !part.is_empty())).join("-");
    subject.truncate(SUBJECT_CHARS);
    match subject.trim_end_matches('-') {
        "" => "job".to_owned(),
        subject => subject.to_owned(),
    }
}
