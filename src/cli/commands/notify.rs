//! `notify`.

use std::ffi::OsString;

use clap::{Args, Subcommand, ValueHint};

use crate::cli::flags::keywords;
use crate::cli::help::examples;
use crate::cli::output::{self, quiet_if_closed};
use crate::cli::recording::CommandFlags;
use crate::cli::{Session, background, complete, courier};
use crate::error::{Code, Error, Result};
use crate::model::{Account, MessageFormat, Name, NoticeKind, NoticeScope};
use crate::queue::{NewRule, Queue, RuleSummary};
use crate::render::text::many_lines;
use crate::render::{counted, rules};
use crate::secrets::senders::Sender;
use crate::selection::NameList;
use crate::{json, retry, secrets};

/// Send notices by mail or to a chat, through a command
#[derive(Subcommand)]
#[command(defer = true)]
#[command(after_help = examples!("notify list"))]
pub enum NotifyCommand {
    /// Add a rule, or replace your rule of the same name
    ///
    /// The command gets each message on stdin, and a subject line in CLAIMQ_SUBJECT. The command
    /// runs as your Unix user, in this folder and with this environment. A delivery is retried
    /// until the command exits 0. The command is stored in a private file, and never in the queue.
    #[command(after_help = examples!(
        "notify add log -- tee -a notices.log",
        "notify add alerts --format json --on failed,needs_human --lane ops -- tee -a alerts.jsonl",
    ))]
    Add(Box<AddRule>),
    /// List your rules and their undelivered notices; staff see everyone's rules
    #[command(after_help = examples!("notify list"))]
    List,
    /// Run a rule's command now, with a test message
    #[command(after_help = examples!("notify test log"))]
    Test(RuleName),
    /// Remove a rule and its undelivered notices
    #[command(after_help = examples!("notify remove log"))]
    Remove {
        #[command(flatten)]
        named: RuleName,
        /// Remove this account's rule; staff only
        #[arg(long, value_name = "ACCOUNT", add = complete::accounts())]
        author: Option<Account>,
    },
    /// Be the courier of the rule that has this private file
    #[command(hide = true)]
    Deliver { file: String },
}

#[derive(Args)]
pub struct RuleName {
    /// The rule's name
    #[arg(add = complete::rules())]
    name: Name,
}

#[derive(Args)]
pub struct AddRule {
    #[command(flatten)]
    named: RuleName,
    /// Only these kinds of notice, like failed,needs_human; may be repeated
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    #[arg(value_parser = keywords::parser::<NoticeKind>())]
    on: Vec<NoticeKind>,
    /// Only notices about these lanes, like a,b; may be repeated
    #[arg(long, short, add = complete::lanes())]
    lane: Vec<NameList>,
    /// Only notices about tasks that have this tag; may be repeated
    #[arg(long, add = complete::tags())]
    tag: Vec<Name>,
    /// The form of each message: plain text, JSON, or a mail with headers for sendmail
    #[arg(long, default_value = "text", value_parser = keywords::parser::<MessageFormat>())]
    format: MessageFormat,
    /// Send this account's notices in place of yours; staff only
    #[arg(long = "for", value_name = "ACCOUNT", add = complete::accounts())]
    recipient: Option<Account>,
    /// Send every account's notices; staff only
    #[arg(long, conflicts_with = "recipient")]
    all: bool,
    /// Run LINE in a shell, for pipes and redirections
    ///
    /// The shell is your $SHELL if that is bash, zsh or ksh. Otherwise the shell is sh.
    #[arg(long)]
    shell: bool,
    /// With --shell, the command line
    line: Option<OsString>,
    /// The program and its arguments
    #[arg(last = true, value_hint = ValueHint::CommandName)]
    command: Vec<OsString>,
}

impl NotifyCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Add(arguments) => arguments.run(session),
            Self::List => quiet_if_closed(list(session)),
            Self::Test(RuleName { name }) => test(session, &name),
            Self::Remove { named, author } => remove(session, &named.name, author.as_ref()),
            Self::Deliver { file } => {
                let access = session.access()?;
                background::detach()?;
                courier::run(&retry::while_busy(|| access.open())?, &file)
            }
        }
    }
}

impl AddRule {
    fn run(self, session: &Session) -> Result<()> {
        let flags = CommandFlags::of_words(self.shell, self.line, self.command);
        let sender = flags.recorder()?.for_schedule(None).sender()?;
        let to = self.recipient.unwrap_or(Account::trusted("me"));
        let new = NewRule {
            name: self.named.name,
            scope: NoticeScope {
                to: (!self.all).then_some(to),
                kinds: self.on,
                lanes: NameList::flatten(self.lane),
                tags: self.tag,
            },
            format: self.format,
        };
        let queue = session.open_or_create()?;
        let (summary, replaces) = add_rule(&queue, &new, &sender)?;
        if let Err(unknown) = queue.require_known_lanes(&new.scope.lanes) {
            session.remark(&format!("So far {}.", unknown.message));
        }
        let (name, verb) = (&new.name, if replaces { "replaced" } else { "added" });
        let line = format!("The rule {name} is {verb}. `claimq notify test {name}` tries it.");
        session.confirm(&json::rule(&summary), &line)
    }
}

/// Adds a rule whose messages `sender` sends, and says whether it replaced one.
pub fn add_rule(queue: &Queue, new: &NewRule, sender: &Sender) -> Result<(RuleSummary, bool)> {
    let added = sender.save_for(queue, |file| queue.add_notice_rule(new, &file));
    // The file of a rule that was refused or replaced has a secret that nobody needs.
    secrets::tidy(queue);
    let _ = queue.start_deliveries();
    added
}

fn list(session: &Session) -> Result<()> {
    let summaries = session.open_or_empty()?.notice_rules()?;
    if summaries.is_empty() {
        session.remark("There is no rule. `claimq notify add` adds one.");
    }
    let json = Vec::from_iter(summaries.iter().map(json::rule));
    session.answer(&json, || rules::list(&summaries, output::screen()))
}

fn test(session: &Session, name: &Name) -> Result<()> {
    let queue = session.open()?;
    let summary = queue.notice_rule(name, None)?;
    let rule = &summary.rule;
    if let Some(why) = summary.off {
        let fault = format!("the rule {name} is off, because {}", rules::why_off(why));
        return Err(Error::conflict(fault).hint("add the rule again, or remove it"));
    }
    if !summary.is_runnable {
        let (uid, host) = (rule.file.uid, &rule.host);
        let fault = format!("only uid {uid} on {host} can run the command of the rule {name}");
        return Err(Error::forbidden(fault)
            .hint("test the rule as that user on that host, or add the rule again here"));
    }
    if let Err(failure) = courier::send_test(&queue, rule)? {
        if !failure.output.is_empty() {
            session.tell(&many_lines(&failure.output));
        }
        let fault = format!("the rule {name} cannot deliver: {}", failure.fault);
        return Err(Error::new(Code::Io, fault).hint("fix the cause, or add the rule again"));
    }
    if rule.pace.tries > 0 {
        queue.retry_delivery(rule)?;
    }
    queue.start_deliveries()?;
    let line = format!("The rule {name} works: its command accepted the test message");
    session.confirm(&json::rule(&queue.notice_rule(name, None)?), &line)
}

fn remove(session: &Session, name: &Name, author: Option<&Account>) -> Result<()> {
    let queue = session.open()?;
    let summary = queue.remove_notice_rule(name, author)?;
    secrets::tidy(&queue);
    let mut line = format!("The rule {name} is removed");
    if summary.waiting > 0 {
        line += &format!(", with {}", counted(summary.waiting, "undelivered notice"));
    }
    session.confirm(&json::rule(&summary), &line)
}
