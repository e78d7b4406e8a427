//! A `postgres://` address, read as `psql` reads it, with the `PG*` variables for what it leaves out.
//!
//! An address may hold a password, and a mistyped one may hold it anywhere. So no error here repeats
//! any of it, and what is shown of an address is put together again from its other parts.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;

use crate::error::{Error, Result};
use crate::keyword::{Keyword, keywords};

/// Each parameter, and the variable that stands in for it.
const PARAMETERS: [(&str, &str); 17] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("application_name", "PGAPPNAME"),
    ("options", "PGOPTIONS"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("service", "PGSERVICE"),
];
/// The name of the text among an address's settings.
const TEXT: &str = "CLAIMQ_DB";
const DEFAULT_PORT: u16 = 5432;
const DEFAULT_SCHEMA: &str = "claimq";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
/// PostgreSQL would cut a longer name short, and two queues could end up as one.
const LONGEST_SCHEMA: usize = 63;

keywords!(
    SslMode as "sslmode" {
        Disable = "disable", Allow = "allow", Prefer = "prefer", Require = "require",
        VerifyCa = "verify-ca", VerifyFull = "verify-full",
    }
);

keywords!(
    Target as "target_session_attrs" {
        Any = "any", ReadWrite = "read-write", ReadOnly = "read-only", Primary = "primary",
        Standby = "standby", PreferStandby = "prefer-standby",
    }
);

keywords!(
    ChannelBinding as "channel_binding" {
        Disable = "disable", Prefer = "prefer", Require = "require",
    }
);

#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    /// A name, an IP address, or the folder of a Unix socket. Empty for this machine's usual socket.
    pub host: String,
    /// Dialled in place of `host`, which the certificate and the password file still go by.
    pub ip: Option<String>,
    pub port: u16,
}

impl Server {
    pub fn is_socket(&self) -> bool {
        self.ip.is_none() && (self.host.is_empty() || self.host.starts_with('/'))
    }
}

#[derive(Clone)]
pub struct Address {
    shown: String,
    /// Whether the text had a password, which `shown` leaves out.
    pub has_password: bool,
    /// The text and each variable that it was read with, from which `of_settings` reads it again.
    pub settings: BTreeMap<OsString, OsString>,
    home: Option<PathBuf>,
    pub servers: Vec<Server>,
    pub user: String,
    pub password: Option<String>,
    pub database: String,
    pub schema: String,
    pub password_file: Option<PathBuf>,
    pub ssl_mode: SslMode,
    pub root_certificate: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub private_key: Option<PathBuf>,
    pub channel_binding: ChannelBinding,
    pub timeout: Duration,
    pub application: String,
    pub options: Option<String>,
    pub target: Target,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

fn refuse(fault: impl fmt::Display) -> Error {
    Error::invalid(format!("the PostgreSQL address {fault}")).hint(
        "write it like postgres://USER@HOST:PORT/DATABASE?schema=NAME, with %40, %2F and %3F for \
         @, / and ? in a password, or keep the password in ~/.pgpass",
    )
}

fn decoded(text: &str) -> Result<String> {
    match percent_decode_str(text).decode_utf8() {
        Ok(text) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(refuse("has a % escape that is not text")),
    }
}

fn after_scheme(text: &str) -> Option<&str> {
    let (scheme, rest) = text.split_once("://")?;
    ["postgres", "postgresql"]
        .iter()
        .any(|known| scheme.trim_start().eq_ignore_ascii_case(known))
        .then_some(rest)
}

impl Address {
    pub fn is_one(text: &str) -> bool {
        after_scheme(text).is_some()
    }

    /// `None` if the settings have no address.
    pub fn of_settings(
        settings: &BTreeMap<OsString, OsString>,
        login: &str,
    ) -> Result<Option<Self>> {
        let variable = |name: &str| Some(settings.get(OsStr::new(name))?.to_str()?.to_owned());
        let text = variable(TEXT);
        text.map(|text| Self::parse(&text, login, variable))
            .transpose()
    }

    /// A file in the home folder of whoever gave the address.
    pub fn in_home(&self, path: &str) -> PathBuf {
        let home = self.home.clone().or_else(std::env::home_dir);
        home.unwrap_or_default().join(path)
    }

    /// `login` is the Unix user, who is the default role. A relative path starts from `PWD`.
    pub fn parse(
        text: &str,
        login: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let (mut values, shown) = split(text.trim())?;
        let has_password = values.contains_key("password");
        let mut settings = BTreeMap::from([(TEXT.into(), text.into())]);
        let mut setting = |name: &str| {
            let value = variable(name)?;
            settings.insert(name.into(), (&value).into());
            Some(value)
        };
        for (parameter, name) in PARAMETERS {
            if let Some(value) = setting(name) {
                values.entry(parameter).or_insert(value);
            }
        }
        let (home, folder) = (setting("HOME"), setting("PWD").unwrap_or_default());
        let file = |path: String| Path::new(&folder).join(path);
        let mut take = |name: &str| values.remove(name).filter(|value| !value.is_empty());
        if take("service").is_some() {
            return Err(
                Error::invalid("claimq does not read PostgreSQL's service files")
                    .hint("unset PGSERVICE, and put the host and the database in the address"),
            );
        }
        let user = take("user").unwrap_or_else(|| login.to_owned());
        let schema = take("schema").unwrap_or_else(|| DEFAULT_SCHEMA.to_owned());
        if schema.len() > LONGEST_SCHEMA {
            return Err(refuse("has a schema name of more than 63 bytes"));
        }
        let root_certificate = take("sslrootcert");
        // Anybody can get a certificate that the system trusts, so only its name proves anything.
        let trusts_system = root_certificate.as_deref() == Some("system");
        let ssl_mode = match choice("sslmode", take("sslmode"))? {
            None if trusts_system => SslMode::VerifyFull,
            Some(mode) if trusts_system && mode != SslMode::VerifyFull => {
                return Err(refuse(
                    "has sslrootcert=system, which needs sslmode=verify-full",
                ));
            }
            mode => mode.unwrap_or(SslMode::Prefer),
        };
        Ok(Self {
            shown,
            has_password,
            settings,
            home: home.map(PathBuf::from),
            servers: servers(take("host"), take("hostaddr"), take("port"))?,
            password: take("password"),
            database: take("dbname").unwrap_or_else(|| user.clone()),
            user,
            schema,
            password_file: take("passfile").map(file),
            ssl_mode,
            root_certificate: root_certificate.map(|path| {
                if trusts_system {
                    path.into()
                } else {
                    file(path)
                }
            }),
            certificate: take("sslcert").map(file),
            private_key: take("sslkey").map(file),
            channel_binding: choice("channel_binding", take("channel_binding"))?
                .unwrap_or(ChannelBinding::Prefer),
            timeout: match take("connect_timeout").map(|text| text.trim().parse::<u32>()) {
                None => DEFAULT_TIMEOUT,
                Some(Ok(0)) => Duration::from_secs(u32::MAX.into()),
                Some(Ok(seconds)) => Duration::from_secs(seconds.into()),
                Some(Err(_)) => return Err(refuse("has a connect_timeout that is not seconds")),
            },
            application: take("application_name").unwrap_or_else(|| "claimq".to_owned()),
            options: take("options"),
            target: choice("target_session_attrs", take("target_session_attrs"))?
                .unwrap_or(Target::Any),
        })
    }
}

fn choice<T: Keyword>(parameter: &str, value: Option<String>) -> Result<Option<T>> {
    let Some(value) = value else { return Ok(None) };
    let found = T::ALL.iter().find(|known| known.as_str() == value);
    found.copied().map(Some).ok_or_else(|| {
        let known: Vec<_> = T::ALL.iter().map(|known| known.as_str()).collect();
        Error::invalid(format!("the PostgreSQL address has an unknown {parameter}"))
            .hint(format!("use one of {}", known.join(", ")))
    })
}

/// The address's parameters, and the address without its password.
fn split(text: &str) -> Result<(BTreeMap<&'static str, String>, String)> {
    let rest = after_scheme(text).ok_or_else(|| refuse("does not begin with postgres://"))?;
    let mut shown = text[..text.len() - rest.len()].to_owned();
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    if path.contains('@') {
        return Err(refuse("has an @ after its host"));
    }
    let mut parts = Vec::new();
    let hosts = match authority.rsplit_once('@') {
        None => authority,
        Some((login, hosts)) => {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            parts.extend([("user", user), ("password", password)]);
            shown += &format!("{user}@");
            hosts
        }
    };
    shown += &format!("{hosts}{path}");
    let (names, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(host_and_port).unzip();
    let (names, ports) = (names.join(","), ports.join(","));
    parts.extend([
        ("host", names.as_str()),
        (
            "port",
            if ports.bytes().all(|byte| byte == b',') {
                ""
            } else {
                &ports
            },
        ),
        ("dbname", path.trim_start_matches('/')),
    ]);
    let mut separator = '?';
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let known = || PARAMETERS.iter().map(|(name, _)| *name).chain(["schema"]);
        let Some(name) = known().find(|known| *known == name) else {
            let known: Vec<_> = known().filter(|name| *name != "service").collect();
            return Err(refuse(format!(
                "has a parameter that is none of {}",
                known.join(", ")
            )));
        };
        parts.push((name, value));
        if name != "password" {
            shown += &format!("{separator}{pair}");
            separator = '&';
        }
    }
    let mut values = BTreeMap::new();
    for (name, value) in parts.into_iter().filter(|(_, value)| !value.is_empty()) {
        values.insert(name, decoded(value)?);
    }
    Ok((values, shown))
}

fn host_and_port(text: &str) -> (&str, &str) {
    match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((ip, rest)) => (ip, rest.strip_prefix(':').unwrap_or(rest)),
        None => text.split_once(':').unwrap_or((text, "")),
    }
}

fn servers(
    hosts: Option<String>,
    ips: Option<String>,
    ports: Option<String>,
) -> Result<Vec<Server>> {
    let list = |text: Option<String>| -> Vec<String> {
        let items = text.iter().flat_map(|text| text.split(','));
        items.map(|item| item.trim().to_owned()).collect()
    };
    let (hosts, ips, ports) = (list(hosts), list(ips), list(ports));
    let count = hosts.len().max(ips.len()).max(1);
    if ![&hosts, &ips]
        .iter()
        .all(|list| [0, count].contains(&list.len()))
        || ![0, 1, count].contains(&ports.len())
    {
        return Err(refuse(
            "has different numbers of hosts and of ports or IP addresses",
        ));
    }
    let server = |place: usize| {
        let port = ports.get(place).or(ports.first());
        let ip = ips.get(place).filter(|ip| !ip.is_empty()).cloned();
        Ok(Server {
            host: hosts
                .get(place)
                .or(ip.as_ref())
                .cloned()
                .unwrap_or_default(),
            ip,
            port: match port.filter(|port| !port.is_empty()) {
                None => DEFAULT_PORT,
                Some(port) => port
                    .parse()
                    .map_err(|_| refuse("has a port that is not a number up to 65535"))?,
            },
        })
    };
    (0..count).map(server).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str, variables: &[(&str, &str)]) -> Result<Address> {
        Address::parse(text, "ada", |name| {
            let found = variables.iter().find(|(known, _)| *known == name);
            found.map(|(_, value)| (*value).to_owned())
        })
    }

    fn places(address: &Address) -> Vec<(&str, u16)> {
        let servers = address.servers.iter();
        servers.map(|server| (&*server.host, server.port)).collect()
    }

    #[test]
    fn the_address_comes_before_the_variables_and_those_before_the_defaults() {
        let bare = parse("postgres://", &[]).unwrap();
        assert_eq!(
            (places(&bare), &*bare.user, &*bare.database, &*bare.schema),
            (vec![("", 5432)], "ada", "ada", "claimq")
        );
        let variables = [("PGHOST", "v"), ("PGPORT", "7"), ("PGUSER", "bob")];
        let mixed = parse("postgresql://a,[::1]/d%20b?schema=Q", &variables).unwrap();
        assert_eq!(
            (
                places(&mixed),
                &*mixed.user,
                &*mixed.database,
                &*mixed.schema
            ),
            (vec![("a", 7), ("::1", 7)], "bob", "d b", "Q")
        );
        let ports = parse("postgres://a:1,b,%2Frun:3", &variables).unwrap();
        assert_eq!(places(&ports), [("a", 1), ("b", 5432), ("/run", 3)]);
    }

    #[test]
    fn a_password_is_read_and_never_shown() {
        for (given, shown) in [
            ("postgres://u:s%40cret@h/d", "postgres://u@h/d"),
            ("postgres://u:s@cret@h/d", "postgres://u@h/d"),
            (
                "postgres://h/d?password=s@cret&schema=q",
                "postgres://h/d?schema=q",
            ),
        ] {
            let address = parse(given, &[]).unwrap();
            assert_eq!(address.password.as_deref(), Some("s@cret"));
            assert_eq!((&*address.to_string(), address.has_password), (shown, true));
        }
    }

    #[test]
    fn its_settings_give_the_same_address_in_any_folder() {
        let variables = [
            ("PGPASSWORD", "p"),
            ("PGSSLKEY", "k"),
            ("PWD", "/a"),
            ("HOME", "/h"),
        ];
        let settings = parse("postgres://h/d?sslcert=c", &variables)
            .unwrap()
            .settings;
        let again = Address::of_settings(&settings, "ada").unwrap().unwrap();
        assert_eq!(again.in_home(".pgpass"), Path::new("/h/.pgpass"));
        assert_eq!(
            (again.password, again.certificate, again.private_key),
            (Some("p".into()), Some("/a/c".into()), Some("/a/k".into()))
        );
    }

    #[test]
    fn no_mistyped_password_panics_or_is_repeated() {
        let mut random = fastrand::Rng::with_seed(1);
        let marks = [
            "@", "/", "?", ":", ",", "&", "=", "%", "%00", "[", "]", "#", "é", "1", "",
        ];
        for _ in 0..20_000 {
            let mut mark = || {
                marks[random.usize(..marks.len())].to_owned() + marks[random.usize(..marks.len())]
            };
            let given = format!("postgres://u:{}hush{}hush{}@h/d", mark(), mark(), mark());
            let said = match parse(&given, &[]) {
                Ok(address) => format!("{address} {:?}", address.servers),
                Err(error) => format!("{error} {:?}", error.hint),
            };
            assert!(!said.contains("hush"), "{given} gives {said}");
        }
    }
}
