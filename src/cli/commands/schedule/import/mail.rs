//! Mailing what a crontab's jobs print, as cron does.
//!
//! `MAILTO` can change from line to line, and a job may be moved to another lane. So each value of
//! `MAILTO` has a tag, and a rule of the same name that chooses its notices by that tag.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use super::cron::Cron;
use crate::cli::commands::notify::add_rule;
use crate::error::{Error, Result, quoted};
use crate::exchange::crontab::Job;
use crate::model::{Command, MessageFormat, NAME_CHARS, Name, NoticeKind, NoticeScope, Umask};
use crate::queue::{NewRule, Queue, ScheduleSummary};
use crate::secrets::digest;
use crate::secrets::senders::Sender;
use crate::worker::find_program;

/// Few users have these on their `PATH`.
const SENDMAIL_FOLDERS: &str = "/usr/sbin:/usr/lib";

/// The last two tell of a job that has stopped running, and so would otherwise fall silent.
const MAILED: [NoticeKind; 4] = [
    NoticeKind::Failed,
    NoticeKind::Printed,
    NoticeKind::StuckSchedule,
    NoticeKind::SchedulePaused,
];

/// Who is mailed about a job.
pub enum Mail<'a> {
    ToUser,
    To(Vec<&'a str>),
    Off,
}

impl<'a> Mail<'a> {
    pub fn of(job: &'a Job) -> Result<Self> {
        let Some(list) = job.variables.get("MAILTO") else {
            return Ok(Self::ToUser);
        };
        let addresses = list.split([',', ' ', '\t']).filter(|word| !word.is_empty());
        let addresses = Vec::from_iter(addresses);
        match addresses.iter().find(|address| !is_address(address)) {
            Some(word) => Err(Error::invalid(format!(
                "{} in MAILTO is not an address",
                quoted(word)
            ))
            .hint("write plain addresses with commas between them, like ann,ops@example.org")),
            None if addresses.is_empty() => Ok(Self::Off),
            None => Ok(Self::To(addresses)),
        }
    }

    pub fn tag(&self) -> Option<Name> {
        let name = match self {
            Self::ToUser => "cron-mail".to_owned(),
            Self::To(addresses) => format!("cron-to-{}", addresses.join("+").to_lowercase()),
            Self::Off => return None,
        };
        if name.len() <= NAME_CHARS {
            return Some(Name::trusted(name));
        }
        let start = String::from_iter(name.chars().take(NAME_CHARS / 2));
        Some(Name::trusted(format!("{start}-{}", mark(&name))))
    }
}

/// Adds each rule that the jobs lack, and returns a sentence about each rule or the lack of it.
pub fn add_rules<'a>(
    queue: &Queue,
    cron: &Cron,
    jobs: impl Iterator<Item = (&'a Job, &'a ScheduleSummary)>,
) -> Result<Vec<String>> {
    let mut tags = BTreeMap::new();
    for (job, summary) in jobs {
        let mail = Mail::of(job)?;
        // A schedule that an earlier import made under another `MAILTO` has kept its tag.
        let own_tags = &summary.schedule.template.task.tags;
        if let Some(tag) = mail.tag().filter(|tag| own_tags.contains(tag)) {
            let addresses = match mail {
                Mail::To(addresses) => addresses,
                _ => vec![&*cron.user],
            };
            tags.entry(tag).or_insert((job, addresses));
        }
    }
    let (caller, mut rules) = (queue.whoami()?.caller, queue.notice_rules()?);
    rules.retain(|summary| summary.rule.creator == caller && summary.off.is_none());
    let mut sentences = Vec::new();
    for (tag, (job, addresses)) in tags {
        let to = addresses.join(", ");
        sentences.push(if rules.iter().any(|summary| summary.rule.name == tag) {
            format!("The rule {tag} is already there, and is left as it is.")
        } else if let Some(sender) = sendmail(cron, job, &addresses) {
            let new = NewRule {
                name: tag.clone(),
                scope: NoticeScope {
                    to: Some(caller.clone()),
                    kinds: MAILED.into(),
                    lanes: Vec::new(),
tags: vec![tag.clone()],
                },
                format: MessageFormat::Mail,
            };
            add_rule(queue, &new, &sender)?;
            format!("The rule {tag} mails failures and output to {to} through sendmail.")
        } else {
            format!(
                "There is no sendmail, so nothing is mailed to {to}: failures and output go only to \
                 `claimq inbox`. Install one and import again, or use `claimq notify add`."
            )
        });
    }
    Ok(sentences)
}

/// The command that mails as cron would for `job`, with the job's variables and its `MAILFROM`.
fn sendmail(cron: &Cron, job: &Job, addresses: &[&str]) -> Option<Sender> {
    let search_paths = [
        job.setting("PATH").map(OsString::from),
        std::env::var_os("PATH"),
        Some(SENDMAIL_FOLDERS.into()),
    ];
    let program = search_paths.into_iter().flatten().find_map(|folders| {
        let found = find_program("sendmail".as_ref(), Some(&folders), Path::new(""));
        found.filter(|path| path.is_absolute())
    })?;
    let from = job.setting("MAILFROM").filter(|word| is_address(word));
    let mut argv = vec![program.to_str()?, "-i"];
    argv.extend(from.into_iter().flat_map(|address| ["-f", address]));
    argv.push("--");
    argv.extend(addresses);
    let home = cron.folder(job);
    let command = Command {
        argv: argv.into_iter().map(str::to_owned).collect(),
        // A job fails if its folder is missing, and that failure must be mailed too.
        cwd: if Path::new(&home).is_dir() {
            home
        } else {
            "/".to_owned()
        },
        host: None,
        env: BTreeMap::new(),
        timeout: None,
        umask: Umask::default(),
        stdin: None,
        spares_leftovers: true,
    };
    let variables = cron.environment(job);
    Some(Sender { command, variables })
}

/// cron too mails only to a word of these characters.
fn is_address(word: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "@!:%-._+=".contains(c);
    word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && word.chars().all(is_allowed)
}

/// Six characters that tell `text` from others in a name.
pub fn mark(text: &str) -> String {
    digest(text.as_bytes())[..6].to_owned()
}
