//! Every connection parameter that libpq 18 has, and what claimq does with it.
//!
//! A parameter that bears on safety is never passed over: it is honoured, or it is refused by its name.

use std::collections::BTreeMap;
use std::path::PathBuf;

use self::Handling::{File, Honoured, Needless, Unsupported};
use crate::error::{Error, Result, quoted};
use crate::keyword::{Keyword, nearest};

enum Handling {
    Honoured,
    /// The parameter is honoured, and names a file or a folder.
    File,
    /// The parameter is ignored, since claimq is as safe without it.
    Needless,
    /// The parameter is refused with a hint, unless it has one of the values that ask for nothing.
    Unsupported(&'static [&'static str], &'static str),
}

const LEAVE_OUT: Handling = Unsupported(&[], "leave it out");
const NO_OAUTH: Handling = Unsupported(&[], "log in with a password or a certificate");

/// Each parameter with the variable that stands in for it, if there is one.
#[rustfmt::skip]
const PARAMETERS: &[(&str, &str, Handling)] = &[
    ("schema", "", Honoured),
    ("host", "PGHOST", Honoured),
    ("hostaddr", "PGHOSTADDR", Honoured),
    ("port", "PGPORT", Honoured),
    ("dbname", "PGDATABASE", Honoured),
    ("user", "PGUSER", Honoured),
    ("password", "PGPASSWORD", Honoured),
    ("passfile", "PGPASSFILE", File),
    ("require_auth", "PGREQUIREAUTH", Honoured),
    ("requirepeer", "PGREQUIREPEER", Honoured),
    ("channel_binding", "PGCHANNELBINDING", Honoured),
    ("sslmode", "PGSSLMODE", Honoured),
    ("requiressl", "PGREQUIRESSL", Honoured),
    ("ssl", "", Honoured),
    ("sslnegotiation", "PGSSLNEGOTIATION", Honoured),
    ("sslrootcert", "PGSSLROOTCERT", File),
    ("sslcrl", "PGSSLCRL", File),
    ("sslcrldir", "PGSSLCRLDIR", File),
    ("sslcert", "PGSSLCERT", File),
    ("sslkey", "PGSSLKEY", File),
    ("sslsni", "PGSSLSNI", Honoured),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", Honoured),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Honoured),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Honoured),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Honoured),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Honoured),
    ("application_name", "PGAPPNAME", Honoured),
    ("fallback_application_name", "", Honoured),
    ("options", "PGOPTIONS", Honoured),
    // Leases depend on how soon a cut link is noticed, so claimq keeps its own probes.
    ("keepalives", "", Needless),
    ("keepalives_idle", "", Needless),
    ("keepalives_interval", "", Needless),
    ("keepalives_count", "", Needless),
    ("tcp_user_timeout", "", Needless),
    ("client_encoding", "PGCLIENTENCODING", Needless),
    ("sslcompression", "PGSSLCOMPRESSION", Needless),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION", Needless),
    ("krbsrvname", "PGKRBSRVNAME", Needless),
    ("gsslib", "PGGSSLIB", Needless),
    ("gssdelegation", "PGGSSDELEGATION", Needless),
    ("service", "PGSERVICE", Unsupported(&[], "put the host and the database in the address")),
    ("gssencmode", "PGGSSENCMODE", Unsupported(&["disable", "prefer"], "encrypt with sslmode=verify-full")),
    ("sslcertmode", "PGSSLCERTMODE", Unsupported(&["disable", "allow"], "use allow or disable")),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", Unsupported(&["3.0"], "claimq speaks version 3.0")),
    ("replication", "", Unsupported(&["0", "false", "off", "no"], "leave it out")),
    ("sslpassword", "", Unsupported(&[], "decrypt the key into a file that only you can read")),
    ("sslkeylogfile", "", LEAVE_OUT),
    ("scram_client_key", "", LEAVE_OUT),
    ("scram_server_key", "", LEAVE_OUT),
    ("oauth_issuer", "", NO_OAUTH),
    ("oauth_client_id", "", NO_OAUTH),
    ("oauth_client_secret", "", NO_OAUTH),
    ("oauth_scope", "", NO_OAUTH),
];

/// An empty value stands for the default, except where that would drop a guard. There `psql` refuses it
/// too, because it is most likely a shell variable that was not set.
fn counts(name: &str, value: &str) -> bool {
    !value.is_empty() || ["sslmode", "channel_binding", "gssencmode"].contains(&name)
}

/// The values that an address and the variables give.
#[derive(Clone, Default)]
pub struct Parameters {
    values: BTreeMap<&'static str, String>,
    /// The variable that a value came from, which an error then names.
    variables: BTreeMap<&'static str, &'static str>,
    /// The folder from which a relative path starts.
    pub folder: PathBuf,
    pub home: PathBuf,
}

/// The table's own spelling of `name`.
pub fn known(name: &str) -> Option<&'static str> {
    names().find(|known| *known == name)
}

fn names() -> impl Iterator<Item = &'static str> {
    PARAMETERS.iter().map(|(name, ..)| *name)
}

/// The error leaves out a `name` that could be part of a mistyped password.
pub fn unknown(name: Option<&str>) -> Error {
    let named = name.map(|name| format!(" {}", quoted(name)));
    let fault = format!(
        "the PostgreSQL address has an unknown parameter{}",
        named.unwrap_or_default()
    );
    Error::invalid(fault).hint(match name.and_then(|name| nearest(name, names())) {
        Some(nearest) => format!("did you mean {nearest}?"),
        None => "claimq takes psql's parameters, and schema; in a password, write ? as %3F and & \
                 as %26"
            .to_owned(),
    })
}

impl Parameters {
    /// A later value replaces an earlier one.
    pub fn set(&mut self, name: &'static str, value: String) -> Result<()> {
        if counts(name, &value) {
            let (name, value) = as_current(name, value)?;
            self.values.insert(name, value);
        }
        Ok(())
    }

    /// Takes from the variables what the address left out, and refuses what claimq cannot honour.
    pub fn complete(&mut self, mut variable: impl FnMut(&str) -> Option<String>) -> Result<()> {
        for (name, existing, _) in PARAMETERS {
            if !existing.is_empty()
                && let Some(value) = variable(existing).filter(|value| counts(name, value))
                && (*name != "requiressl" || value.starts_with('1'))
                && let (name, value) = as_current(name, value)?
                && self.get(name).is_none()
            {
                self.values.insert(name, value);
                self.variables.insert(name, existing);
            }
        }
        for (name, _, handling) in PARAMETERS {
            if let (Unsupported(harmless, hint), Some(value)) = (handling, self.values.get(name))
                && !harmless.contains(&value.as_str())
            {
                let which = if harmless.is_empty() {
                    ""
                } else {
                    "this value of "
                };
                let fault = format!("claimq does not support {which}{}", self.source(name));
                return Err(Error::invalid(fault).hint(*hint));
            }
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        debug_assert!(known(name).is_some(), "{name}");
        self.values.get(name).map(String::as_str)
    }

    pub fn file(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(|path| self.folder.join(path))
    }

    pub fn has_relative_path(&self) -> bool {
        let files = PARAMETERS.iter().filter(|row| matches!(row.2, File));
        let mut paths = files.filter_map(|(name, ..)| self.get(name));
        paths.any(|path| !path.starts_with('/') && path != "system")
    }

    pub fn choice<T: Keyword>(&self, name: &str, default: T) -> Result<T> {
        let value = self.get(name);
        value.map_or(Ok(default), |value| self.word(name, value))
    }

    /// Reads `value`, which is all or part of the parameter `name`.
    pub fn word<T: Keyword>(&self, name: &str, value: &str) -> Result<T> {
        let mut all = T::ALL.iter().copied();
        all.find(|known| known.as_str().eq_ignore_ascii_case(value))
            .ok_or_else(|| {
                self.wrong(name, "has an unknown value")
                    .hint(format!("use one of {}", T::words().join(", ")))
            })
    }

    pub fn wrong(&self, name: &str, fault: &str) -> Error {
        Error::invalid(format!("{} {fault}", self.source(name)))
    }

    fn source(&self, name: &str) -> String {
        match self.variables.get(name) {
            Some(variable) => format!("{name} (from {variable})"),
            None => format!("{name} in the PostgreSQL address"),
        }
    }
}

/// libpq reads two older parameters as `sslmode`.
fn as_current(name: &'static str, value: String) -> Result<(&'static str, String)> {
    let mode = match name {
        "requiressl" if value.starts_with('1') => "require",
        "requiressl" => "prefer",
        "ssl" if value == "true" => "require",
        "ssl" => {
            return Err(
                Error::invalid("ssl in the PostgreSQL address can only be true")
                    .hint("use sslmode in its place"),
            );
        }
        _ => return Ok((name, value)),
    };
    Ok(("sslmode", mode.to_owned()))
}
