//! `man`: the man pages, from the same definition as the help.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use clap::{Args, ValueHint};
use clap_mangen::roff::{Roff, bold, roman};

use crate::cli::Session;
use crate::cli::help::examples;
use crate::error::{Error, OrCannot, Result, quoted};

const EXIT_STATUS: [(&str, &str); 9] = [
    ("0", "Done."),
    ("1", "The file or the system failed: io, damaged, too_new."),
    ("2", "Bad usage or input, and nothing changed: invalid."),
    ("3", "Nothing to claim, or --timeout passed."),
    (
        "4",
        "No such file or task, or a task that you may not see: not_found.",
    ),
    (
        "5",
        "The task's state does not allow it: conflict, claim_lost, token_required.",
    ),
    ("6", "This account may not, or its key is wrong: forbidden."),
    (
        "7",
        "No write lock within --busy-timeout, and it is safe to repeat: busy.",
    ),
    ("8", "A task that wait or work watched did not succeed."),
];

const ENVIRONMENT: [(&str, &str); 9] = [
    (
        "CLAIMQ_DB",
        "The queue's file or its postgres:// address, unless --db is given.",
    ),
    (
        "CLAIMQ_KEY, CLAIMQ_KEY_FILE",
        "An account's key, or a file that holds it. Without either, you are your Unix account.",
    ),
    (
        "CLAIMQ_SOLE_ACCESS",
        "Set to 1 if every process reaches the file by one name and through one kernel. It allows \
         a hard link, a file that is mounted alone, or a folder shared with a virtual machine.",
    ),
    (
        "CLAIMQ_ID, CLAIMQ_TOKEN",
        "The task and the token of a claim. claim --shell, work and exec set them.",
    ),
    (
        "CLAIMQ_TITLE, CLAIMQ_LANE, CLAIMQ_TYPE, CLAIMQ_ATTEMPT",
        "Set by claim --shell, work and exec. claim --shell also sets CLAIMQ_PAYLOAD.",
    ),
    ("NO_COLOR", "Turns colour off."),
    (
        "TMPDIR",
        "Where large imports, exports and listings are held on their way.",
    ),
    ("TZ", "The zone in which times are read and shown."),
    ("VISUAL, EDITOR", "The editor for descriptions."),
];

const FILES: [(&str, &str); 5] = [
    (
        ".git/claimq/queue.db",
        "A repository's own queue, which init --here creates. It is used in place of the default one.",
    ),
    (
        ".git/claimq-agent",
        "The path of the key file that agent use has bound a worktree to.",
    ),
    (
        "~/.local/share/claimq/queue.db",
        "The default queue. XDG_DATA_HOME moves it. \
         On macOS it is in ~/Library/Application Support/claimq.",
    ),
    (
        "queue.db-wal, queue.db-shm",
        "SQLite's side files, while the queue is open or after a crash. Never delete them.",
    ),
    (
        "queue.db-lock",
        "An empty file on which writers wait their turn.",
    ),
];

/// Show a man page, or write them all to a folder
#[derive(Args)]
#[command(after_help = examples!("man work > claimq-work.1", "man --dir man1"))]
pub struct ManArgs {
    /// The command whose page to print [default: claimq itself]
    command: Vec<String>,
    /// Write every page into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "command", value_hint = ValueHint::DirPath)]
    dir: Option<PathBuf>,
}

impl ManArgs {
    pub fn run(self, session: &Session, definition: clap::Command) -> Result<()> {
        let mut root = definition.disable_help_subcommand(true);
        root.build();
        let Some(folder) = self.dir else {
            let command = self.command.iter().try_fold(&root, |parent, name| {
                let unknown = || {
                    Error::invalid(format!("there is no command {}", quoted(name)))
                        .hint("see `claimq --help`")
                };
                parent.find_subcommand(name).ok_or_else(unknown)
            })?;
            let (name, page) = page(command)?;
            if !session.json && std::io::stdout().is_terminal() {
                return display(&page)
                    .or_cannot("run man")
                    .map_err(|error| error.hint("install man, or use --help"));
            }
            return session.answer(&serde_json::json!({ "name": name, "page": page }), || {
                page.clone()
            });
        };
        let writing = format!("write the man pages in {}", folder.display());
        std::fs::create_dir_all(&folder).or_cannot(&writing)?;
        let (mut unwritten, mut names) = (vec![&root], Vec::new());
        while let Some(command) = unwritten.pop() {
            let (name, page) = page(command)?;
            std::fs::write(folder.join(&name), page).or_cannot(&writing)?;
            unwritten.extend(command.get_subcommands().filter(|one| !one.is_hide_set()));
            names.push(name);
        }
        let line = format!("{} pages written in {}", names.len(), folder.display());
        session.confirm(&names, &line)
    }
}

fn display(page: &str) -> std::io::Result<()> {
    let mut file = tempfile::Builder::new().suffix(".1").tempfile()?;
    file.write_all(page.as_bytes())?;
    std::process::Command::new("man")
        .arg(file.path())
        .status()?;
    Ok(())
}

/// Returns the page's file name and its text.
fn page(command: &clap::Command) -> Result<(String, String)> {
    let man = clap_mangen::Man::new(command.clone())
        .source(concat!("claimq ", env!("CARGO_PKG_VERSION")))
        .manual("claimq manual");
    let mut page = Vec::new();
    let mut render = || {
        man.render_title(&mut page)?;
        man.render_name_section(&mut page)?;
        man.render_synopsis_section(&mut page)?;
        man.render_description_section(&mut page)?;
        man.render_options_section(&mut page)?;
        if command.has_subcommands() {
            man.render_subcommands_section(&mut page)?;
        }
        further_sections(command).to_writer(&mut page)
    };
    render().or_cannot("write a man page")?;
    let page = String::from_utf8_lossy(&page).into_owned();
    Ok((man.get_filename(), page))
}

fn further_sections(command: &clap::Command) -> Roff {
    let mut roff = Roff::default();
    roff.control("SH", ["EXAMPLES"]).control("nf", []);
    let examples = command.get_after_help().map(ToString::to_string);
    for example in examples.unwrap_or_default().lines().skip(1) {
        roff.text([roman(example.trim())]);
    }
    roff.control("fi", []);
    for (heading, items) in [
        ("EXIT STATUS", &EXIT_STATUS[..]),
        ("ENVIRONMENT", &ENVIRONMENT),
        ("FILES", &FILES),
    ] {
        roff.control("SH", [heading]);
        for (term, meaning) in items {
            roff.control("TP", [])
                .text([bold(*term)])
                .text([roman(*meaning)]);
        }
    }
    if command.get_name() != "claimq" {
        roff.control("SH", ["SEE ALSO"])
            .text([bold("claimq"), roman("(1)")]);
    }
    roff
}
