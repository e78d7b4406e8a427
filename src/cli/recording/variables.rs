//! Which variables a submitted command takes along.
//!
//! Whoever sees a task sees what the queue has of its command. So the queue gets only `PATH`, the
//! locale and what `--env` names, and the whole environment goes to a private file.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::str::FromStr;

use wildmatch::WildMatch;

use crate::cli::output;
use crate::error::{Error, Result, quoted};
use crate::model::Command;
use crate::secrets::{Variables, is_claimqs};

/// These variables describe one login or its desktop, which will be gone when a schedule runs.
const OF_ONE_LOGIN: &str = "SSH_AUTH_SOCK SSH_AGENT_PID SSH_CLIENT SSH_CONNECTION SSH_TTY \
    SSH_USER_AUTH GPG_AGENT_INFO GPG_TTY GNOME_KEYRING_* KRB5CCNAME SUDO_* XDG_RUNTIME_DIR \
    XDG_SEAT* XDG_SESSION_* XDG_VTNR DBUS_SESSION_BUS_* DISPLAY WAYLAND_DISPLAY XAUTHORITY \
    SESSION_MANAGER I3SOCK SWAYSOCK WSL_INTEROP TERM TERM_* TERMCAP COLORTERM COLUMNS LINES \
    WINDOWID TMUX TMUX_PANE STY WINDOW ZELLIJ* KITTY_* ITERM_* KONSOLE_* GNOME_TERMINAL_* \
    VSCODE_* OLDPWD SHLVL _";

/// The value of one `--env`. A name with no value may be a pattern.
#[derive(Clone)]
pub struct Variable {
    name: String,
    value: Option<String>,
}

const WILDCARDS: [char; 2] = ['*', '?'];

impl FromStr for Variable {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, value) = match text.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (text, None),
        };
        if name.is_empty() || (name.contains(WILDCARDS) && value.is_some()) {
            return Err(Error::invalid(format!("{} is not a name", quoted(name)))
                .hint("write NAME, NAME=VALUE or a pattern like 'AWS_*'"));
        }
        if is_claimqs(name.as_ref()) {
            return Err(
                Error::invalid(format!("{} cannot be recorded", quoted(name)))
                    .hint("leave it out: the worker sets the CLAIMQ_ variables"),
            );
        }
        Ok(Self {
            name: name.to_owned(),
            value: value.map(str::to_owned),
        })
    }
}

/// Returns the variables for the private file. claimq's own are left out, since the worker sets those.
pub fn whole_environment() -> Variables {
    let variables = std::env::vars_os();
    variables.filter(|(name, _)| !is_claimqs(name)).collect()
}

/// Returns `variables` without those of one login.
pub fn lasting(mut variables: Variables) -> Variables {
    let patterns = Vec::from_iter(OF_ONE_LOGIN.split(' ').map(WildMatch::new));
    variables.retain(|name, _| {
        !patterns
            .iter()
            .any(|one| one.matches(&name.to_string_lossy()))
    });
    variables
}

/// Returns the variables for the queue.
pub fn chosen_variables(asked: &[Variable]) -> Result<BTreeMap<String, String>> {
    let mut chosen = BTreeMap::from_iter(variables_where(Command::always_records)?);
    chosen.extend(named_variables(asked)?);
    Ok(chosen)
}

/// Returns the variables that `--env` names.
pub fn named_variables(asked: &[Variable]) -> Result<BTreeMap<String, String>> {
    let mut chosen = BTreeMap::new();
    for Variable { name, .. } in asked.iter().filter(|variable| variable.value.is_none()) {
        let found = variables_where(|other| WildMatch::new(name).matches(other))?;
        if found.is_empty() {
            if !name.contains(WILDCARDS) {
                let fault = format!("the variable {} is not set", quoted(name));
                let hint = format!("export it, or give --env {name}=VALUE");
                return Err(Error::invalid(fault).hint(hint));
            }
            output::warn(&format!("no exported variable matches {}", quoted(name)));
        }
        chosen.extend(found);
    }
    // A value that is spelled out wins over one that a pattern finds, in whichever order they come.
    for Variable { name, value } in asked {
        if let Some(value) = value {
            chosen.insert(name.clone(), value.clone());
        }
    }
    Ok(chosen)
}

fn variables_where(is_wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, String)>> {
    let mut found = Vec::new();
    for (name, value) in whole_environment() {
        let shown = name.to_string_lossy();
        if is_wanted(&shown) {
            let value = exact(&value, &format!("the variable {}", quoted(&shown)))?;
            found.push((exact(&name, "a variable's name")?, value));
        }
    }
    Ok(found)
}

/// A command is stored as JSON, and one with a mangled byte would be another command.
pub fn exact(text: &OsStr, what: &str) -> Result<String> {
    text.to_str().map(str::to_owned).ok_or_else(|| {
        Error::invalid(format!(
            "{what} is not UTF-8, so it cannot be recorded exactly"
        ))
        .hint("rename it, or put the command in a script and submit that")
    })
}
