//! The address at which people reach `serve`.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use hyper::Uri;

use crate::error::{Error, Result, quoted};
use crate::keyword::serde_as_text;
use crate::model::{Secret, TaskId};

pub const DEFAULT_LISTEN: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 7878);

/// A scheme, a host and a port, spelled as a browser spells them in `Origin`.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    is_https: bool,
    /// An IPv6 address keeps its brackets.
    host: String,
    port: u16,
}

impl Site {
    pub fn of_socket(socket: SocketAddr) -> Self {
        Self {
            is_https: false,
            host: match socket.ip() {
                IpAddr::V4(ip) => ip.to_string(),
                IpAddr::V6(ip) => format!("[{ip}]"),
            },
            port: socket.port(),
        }
    }

    pub fn is_https(&self) -> bool {
        self.is_https
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// Whether the host is `localhost` or an IP address, which nobody can point at another machine.
    pub fn has_fixed_host(&self) -> bool {
        self.host == "localhost" || self.host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    }

    pub fn task_page(&self, id: TaskId) -> String {
        format!("{self}/tasks/{id}")
    }

    pub fn sign_in_link(&self, code: &Secret) -> String {
        format!("{self}/sign-in/{}", code.reveal())
    }
}

fn usual_port(is_https: bool) -> u16 {
    if is_https { 443 } else { 80 }
}

/// `Uri` lets brackets stand anywhere, so a host that it finds may not read back.
fn is_plain_host(host: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    match host
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
    {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => !host.is_empty() && host.chars().all(is_plain),
    }
}

impl FromStr for Site {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |fault: &str| {
            Error::invalid(format!("the address {} {fault}", quoted(text)))
                .hint("give a scheme and a host, like https://queue.example.com")
        };
        let uri: Uri = (text.trim().to_lowercase().parse()).map_err(|_| refuse("is not a URL"))?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (uri.scheme_str(), uri.authority())
        else {
            return Err(refuse("starts with neither http:// nor https://"));
        };
        if uri.path() != "/" || text.contains(['?', '#']) {
            return Err(refuse("has a path, and the page needs a host to itself"));
        }
        let (is_https, host) = (scheme == "https", authority.host());
        let port = match authority.as_str().strip_prefix(host) {
            Some("") => Some(usual_port(is_https)),
            Some(rest) if !rest.contains('+') => {
                rest.strip_prefix(':').and_then(|port| port.parse().ok())
            }
            _ => None,
        };
        match port {
            Some(port) if is_plain_host(host) => Ok(Self {
                is_https,
                host: host.to_owned(),
                port,
            }),
            _ => Err(refuse("is not a plain host and port")),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.is_https { "https" } else { "http" };
        write!(f, "{scheme}://{}", self.host)?;
        if self.port != usual_port(self.is_https) {
            write!(f, ":{}", self.port)?;
        }
        Ok(())
    }
}

serde_as_text!(Site);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_spelled_as_a_browser_spells_its_origin() {
        for (typed, origin) in [
            (" HTTPS://Queue.Example.com/ ", "https://queue.example.com"),
            ("https://a.example:443", "https://a.example"),
            ("https://a.example:80", "https://a.example:80"),
            ("http://[::1]:7878/", "http://[::1]:7878"),
        ] {
            assert_eq!(typed.parse::<Site>().unwrap().to_string(), origin);
        }
    }

    #[test]
    fn anything_more_or_less_than_an_origin_is_refused() {
        for typed in [
            "",
            "null",
            "a.example",
            "ftp://a.example",
            "https://",
            "https://a.example/queue",
            "https://a.example?x",
            "https://a.example/#x",
            "https://ann@a.example",
            "https://a.example:99999",
            "https://a b.example",
            "https://a.example:+80",
            "http://n[:]:0",
            "http://a[b]",
            "http://[]",
            "http://[127.0.0.1]",
            "http://[::1]x:80",
        ] {
            assert!(typed.parse::<Site>().is_err(), "{typed}");
        }
    }
}
