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

use super::greeting::{self, AuthMethod};
use super::parameters::{self, Parameters};
use super::tls::TlsSettings;
use crate::error::{Error, Result};
use crate::keyword::keywords;
use crate::queue::store::caller::unix_account;

/// Where Debian's and the upstream servers keep their sockets.
pub const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
/// The key under which `Address::settings` has the address itself.
const TEXT: &str = "CLAIMQ_DB";
const DEFAULT_PORT: u16 = 5432;
const DEFAULT_SCHEMA: &str = "claimq";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
/// PostgreSQL would cut a longer name short, and two queues could end up as one.
const LONGEST_SCHEMA: usize = 63;

/// The parameters whose values no error may repeat a part of.
const SECRETS: [&str; 5] = [
    "password",
    "sslpassword",
    "oauth_client_secret",
    "scram_client_key",
    "scram_server_key",
];

keywords!(
    Balancing as "load_balance_hosts" {
        Disable = "disable", Random = "random",
    }
);

keywords!(
    SessionKind as "target_session_attrs" {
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
    /// A name, an IP address, or the folder of a Unix socket. An empty host is the usual socket.
    pub host: String,
    /// The address to dial in place of `host`, which the certificate and the password file still go by.
    pub ip: Option<String>,
    pub port: u16,
}

impl Server {
    pub fn is_socket(&self) -> bool {
        self.ip.is_none() && (self.host.is_empty() || self.host.starts_with('/'))
    }

    pub fn socket(&self) -> PathBuf {
        let within = |folder: &str| Path::new(folder).join(format!(".s.PGSQL.{}", self.port));
        if !self.host.is_empty() {
            return within(&self.host);
        }
        let found = SOCKET_FOLDERS
            .into_iter()
            .map(within)
            .find(|path| path.exists());
        found.unwrap_or_else(|| within(SOCKET_FOLDERS[0]))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_socket() {
            self.socket().display().fmt(f)
        } else {
            write!(f, "{} port {}", self.host, self.port)
        }
    }
}

#[derive(Clone)]
pub struct Address {
    shown: String,
    /// Whether `shown` leads another process here, in any folder. It lacks a password, and has a
    /// relative path as it was given.
    pub is_portable: bool,
    /// The text and each variable that it was read with, from which `of_settings` reads it again.
    pub settings: BTreeMap<OsString, OsString>,
    pub(super) given: Parameters,
    pub servers: Vec<Server>,
    pub user: String,
    pub database: String,
    pub schema: String,
    pub password_file: PathBuf,
    /// The ways in which a server may ask for the login.
    pub methods: Vec<AuthMethod>,
    pub tls: TlsSettings,
    pub channel_binding: ChannelBinding,
    pub timeout: Duration,
    pub application: String,
    pub target: SessionKind,
    /// Whether the servers, and the IP addresses of each, are tried in a random order.
    pub is_balanced: bool,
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

    /// Returns `None` if the settings have no address.
    pub fn of_settings(settings: &BTreeMap<OsString, OsString>) -> Result<Option<Self>> {
        let variable = |name: &str| Some(settings.get(OsStr::new(name))?.to_str()?.to_owned());
        let text = variable(TEXT);
        text.map(|text| Self::parse(&text, variable)).transpose()
    }

    /// The default role is the Unix user. A relative path starts from `PWD`.
    pub fn parse(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let (mut given, shown) = split(text.trim())?;
        let has_password = given.get("password").is_some();
        let mut settings = BTreeMap::from([(TEXT.into(), text.into())]);
        let mut setting = |name: &str| {
            let value = variable(name)?;
            settings.insert(name.into(), (&value).into());
            Some(value)
        };
        given.complete(&mut setting)?;
        let home = setting("HOME").filter(|home| !home.is_empty());
        let home = home.map(PathBuf::from).or_else(std::env::home_dir);
        given.home = home.unwrap_or_default();
        given.folder = setting("PWD").unwrap_or_default().into();
        let user = given.get("user").map_or_else(login, str::to_owned);
        let schema = given.get("schema").unwrap_or(DEFAULT_SCHEMA).to_owned();
        if schema.len() > LONGEST_SCHEMA {
            return Err(refuse("has a schema name of more than 63 bytes"));
        }
        let application = given.get("application_name");
        let application = application.or(given.get("fallback_application_name"));
        Ok(Self {
            shown,
            is_portable: !has_password && !given.has_relative_path(),
            settings,
            servers: servers(&given)?,
            database: given.get("dbname").unwrap_or(&user).to_owned(),
            user,
            schema,
            password_file: given.file("passfile").unwrap_or(given.home.join(".pgpass")),
            methods: greeting::allowed_methods(&given)?,
            tls: TlsSettings::read(&given)?,
            channel_binding: given.choice("channel_binding", ChannelBinding::Prefer)?,
            timeout: timeout(&given)?,
            application: application.unwrap_or("claimq").to_owned(),
            target: given.choice("target_session_attrs", SessionKind::Any)?,
            is_balanced: given.choice("load_balance_hosts", Balancing::Disable)?
                == Balancing::Random,
            given,
        })
    }
}

fn login() -> String {
    unix_account(nix::unistd::geteuid().as_raw()).to_string()
}

fn timeout(given: &Parameters) -> Result<Duration> {
    let seconds = given.get("connect_timeout");
    match seconds.map(|text| text.trim().parse::<i32>()) {
        None => Ok(DEFAULT_TIMEOUT),
        Some(Ok(..=0)) => Ok(Duration::from_secs(u32::MAX.into())),
        Some(Ok(seconds)) => Ok(Duration::from_secs(seconds.unsigned_abs().into())),
        Some(Err(_)) => Err(given
            .wrong("connect_timeout", "is not a number of seconds")
            .hint("give a whole number, or 0 for no limit")),
    }
}

/// The address's parameters, and the address without its password.
fn split(text: &str) -> Result<(Parameters, String)> {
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
    parts.extend([("host", &*names), ("dbname", path.trim_start_matches('/'))]);
    if ports.bytes().any(|byte| byte != b',') {
        parts.push(("port", &ports));
    }
    // A password with an unescaped ? or & goes on into what looks like a parameter.
    let (mut separator, mut may_be_secret) = ('?', query.contains('@'));
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let Some(name) = parameters::known(name) else {
            let is_word = name
                .chars()
                .all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
            let is_shown = is_word && pair.contains('=') && !may_be_secret;
            return Err(parameters::unknown(is_shown.then_some(name)));
        };
        may_be_secret |= SECRETS.contains(&name);
        parts.push((name, value));
        if name != "password" {
            shown += &format!("{separator}{pair}");
            separator = '&';
        }
    }
    let mut given = Parameters::default();
    for (name, value) in parts {
        given.set(name, decoded(value)?)?;
    }
    Ok((given, shown))
}

fn host_and_port(text: &str) -> (&str, &str) {
    match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((ip, rest)) => (ip, rest.strip_prefix(':').unwrap_or(rest)),
        None => text.split_once(':').unwrap_or((text, "")),
    }
}

fn servers(given: &Parameters) -> Result<Vec<Server>> {
    let list = |name: &str| {
        let items = given.get(name).into_iter().flat_map(|text| text.split(','));
        Vec::from_iter(items.map(str::trim))
    };
    let (hosts, ips, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = hosts.len().max(ips.len()).max(1);
    let fits = |list: &[&str]| list.is_empty() || list.len() == count;
    if !(fits(&hosts) && fits(&ips) && (fits(&ports) || ports.len() == 1)) {
        return Err(refuse(
            "has different numbers of hosts and of ports or IP addresses",
        ));
    }
    let server = |place: usize| {
        let ip = ips.get(place).copied().unwrap_or_default();
        let port = match ports.get(place).or(ports.first()) {
            None | Some(&"") => Ok(DEFAULT_PORT),
            Some(port) => port.parse(),
        };
        Ok(Server {
            host: hosts.get(place).unwrap_or(&ip).to_string(),
            ip: (!ip.is_empty()).then(|| ip.to_owned()),
            port: port.map_err(|_| refuse("has a port that is not a number up to 65535"))?,
        })
    };
    (0..count).map(server).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str, variables: &[(&str, &str)]) -> Result<Address> {
        Address::parse(text, |name| {
            let found = variables.iter().find(|(known, _)| *known == name);
            found.map(|(_, value)| (*value).to_owned())
        })
    }

    fn with_query(query: &str, variables: &[(&str, &str)]) -> Result<Address> {
        parse(&format!("postgres://h/d?{query}"), variables)
    }

    fn places(address: &Address) -> Vec<(&str, u16)> {
        let servers = address.servers.iter();
        servers.map(|server| (&*server.host, server.port)).collect()
    }

    fn names(address: &Address) -> [&str; 3] {
        [&address.user, &address.database, &address.schema]
    }

    #[test]
    fn the_address_comes_before_the_variables_and_those_before_the_defaults() {
        let bare = parse("postgres://", &[]).unwrap();
        assert_eq!(places(&bare), [("", 5432)]);
        assert_eq!(names(&bare), [&login(), &login(), "claimq"]);
        let variables = [("PGHOST", "v"), ("PGPORT", "7"), ("PGUSER", "bob")];
        let mixed = parse("postgresql://a,[::1]/d%20b?schema=Q", &variables).unwrap();
        assert_eq!(places(&mixed), [("a", 7), ("::1", 7)]);
        assert_eq!(names(&mixed), ["bob", "d b", "Q"]);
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
            assert_eq!(address.given.get("password"), Some("s@cret"));
            assert_eq!((&*address.to_string(), address.is_portable), (shown, false));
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
        let settings = with_query("sslcert=c", &variables).unwrap().settings;
        let again = Address::of_settings(&settings).unwrap().unwrap();
        assert_eq!(again.password_file, Path::new("/h/.pgpass"));
        assert_eq!(again.given.get("password"), Some("p"));
        assert_eq!(again.given.file("sslcert"), Some("/a/c".into()));
        assert_eq!(again.given.file("sslkey"), Some("/a/k".into()));
    }

    #[test]
    fn older_spellings_require_tls_unless_sslmode_says_otherwise() {
        let required = [("PGREQUIRESSL", "1")];
        let not_required = [("PGREQUIRESSL", "0")];
        for (query, variables, mode) in [
            ("", &required[..], "require"),
            ("sslmode=disable", &required, "disable"),
            ("", &[required[0], ("PGSSLMODE", "allow")], "allow"),
            ("", &not_required, "prefer"),
            ("sslrootcert=system", &not_required, "verify-full"),
            ("requiressl=1", &[("PGSSLMODE", "allow")], "require"),
            ("ssl=true", &[], "require"),
        ] {
            let address = with_query(query, variables).unwrap();
            assert_eq!(address.tls.mode.to_string(), mode, "{query} {variables:?}");
        }
    }

    #[test]
    fn harmless_parameters_are_accepted_and_the_rest_are_refused_by_name() {
        let harmless = "keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3&\
            tcp_user_timeout=9000&client_encoding=UTF8&gssencmode=disable&sslsni=0&\
            load_balance_hosts=random&sslcertmode=disable&min_protocol_version=3.0";
        with_query(harmless, &[]).unwrap();
        for pair in [
            "gssencmode=require",
            "sslcertmode=require",
            "min_protocol_version=3.2",
            "sslpassword=hush",
            "oauth_client_secret=hush",
            "replication=database",
            "require_auth=md5,!password",
            "require_auth=telepathy",
            "sslnegotiation=direct",
            "ssl_max_protocol_version=TLSv1.1",
            "ssl=false",
            "sslmode=",
            "channel_binding=",
            "pgbouncer=true",
        ] {
            let error = with_query(pair, &[]).unwrap_err();
            let name = pair.split('=').next().unwrap();
            assert!(error.message.contains(name), "{pair}: {error}");
            assert!(!error.message.contains("hush") && error.hint.is_some());
        }
        let error = parse("postgres://h/d", &[("PGGSSENCMODE", "require")]).unwrap_err();
        assert!(error.message.contains("PGGSSENCMODE"), "{error}");
        let error = parse("postgres://h/d", &[("PGSSLMODE", "")]).unwrap_err();
        assert!(error.message.contains("PGSSLMODE"), "{error}");
        for query in [
            "password=a&hush=b",
            "sslpassword=a&hush=b",
            "password:hush",
            "password:hush==",
            "hush",
        ] {
            let error = with_query(query, &[]).unwrap_err();
            assert!(!error.message.contains("hush"), "{error}");
        }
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
