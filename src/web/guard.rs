//! Keeping other sites out, and finding the secret that a request brings.

use hyper::header::{AUTHORIZATION, COOKIE, HOST, HeaderName, ORIGIN};
use hyper::{HeaderMap, StatusCode};

use super::reply::Refusal;
use crate::error::{Error, Result, quoted};
use crate::model::{Secret, SecretKind, Site};
use crate::secrets::digest;

pub struct Guard {
    url: Option<Site>,
    cookie_name: String,
}

impl Guard {
    /// A host's ports share their cookies, so the cookie is named after the `queue`. Its prefix keeps a
    /// sibling domain from setting it.
    pub fn new(url: Option<Site>, queue: &[u8]) -> Self {
        let is_https = url.as_ref().is_some_and(Site::is_https);
        let prefix = if is_https { "__Host-" } else { "" };
        let cookie_name = format!("{prefix}claimq-{}", &digest(queue)[..8]);
        Self { url, cookie_name }
    }

    /// A name that an attacker has pointed at this machine would be in both `Host` and `Origin`. So the
    /// first must be a name that is known, and only then can the second be compared with it.
    pub fn require_own_site(&self, headers: &HeaderMap) -> Result<()> {
        let host = only(headers, HOST).unwrap_or_default();
        let is_known = |site: &Site| {
            site.has_fixed_host()
                || self
                    .url
                    .as_ref()
                    .is_some_and(|url| url.host() == site.host())
        };
        let Some(site) = format!("http://{host}").parse().ok().filter(is_known) else {
            let fault = format!("this server does not answer to the name {}", quoted(host));
            return Err(Error::forbidden(fault).hint("start the server with that address in --url"));
        };
        if !headers.contains_key(ORIGIN) {
            return Ok(());
        }
        let origin = only(headers, ORIGIN).and_then(|origin| origin.parse::<Site>().ok());
        match origin {
            Some(origin) if self.url.as_ref() == Some(&origin) => Ok(()),
            Some(origin) if origin == site && site.has_fixed_host() => Ok(()),
            _ => Err(Error::forbidden("the request comes from another site")
                .hint("open the page at the address that the server was given in --url")),
        }
    }

    /// A key that is given is the only secret that counts, even if it is wrong.
    pub fn secret(&self, headers: &HeaderMap) -> Result<(SecretKind, Secret), Refusal> {
        let (kind, secret) = if headers.contains_key(AUTHORIZATION) {
            let words = only(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
            let bearer = words.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
            (SecretKind::Key, bearer.map(|(_, key)| key))
        } else {
            (SecretKind::Session, cookie(headers, &self.cookie_name))
        };
        let missing = || {
            let error = Error::forbidden("the request has no key, and is not signed in");
            let hint = "send an account's key in the header `Authorization: Bearer KEY`";
            Refusal::new(StatusCode::UNAUTHORIZED, error.hint(hint))
        };
        Ok((kind, Secret::given(secret.ok_or_else(missing)?.to_owned())))
    }

    /// The value of `Set-Cookie` that stores a `session`, or else deletes it. `Lax` lets a link in a
    /// mail open a page, and still keeps the cookie from other sites' forms.
    pub fn session_cookie(&self, session: Option<&Secret>) -> String {
        let lifetime = session.and(SecretKind::Session.lifetime());
        let is_https = self.url.as_ref().is_some_and(Site::is_https);
        format!(
            "{}={}; Max-Age={}; Path=/; HttpOnly; SameSite=Lax{}",
            self.cookie_name,
            session.map_or("", Secret::reveal),
            lifetime.map_or(0, |lifetime| lifetime.duration().as_secs()),
            if is_https { "; Secure" } else { "" }
        )
    }
}

/// The header's value, unless it is missing or repeated.
fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    let first = values.next().filter(|_| values.next().is_none())?;
    first.to_str().ok()
}

/// Other programs on this host set cookies too, which need not be text.
pub fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let lines = headers.get_all(COOKIE).into_iter();
    let mut pairs = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs.find_map(|pair| {
        let (found, value) = str::from_utf8(pair).ok()?.trim().split_once('=')?;
        (found == name).then_some(value)
    })
}

/// What each form carries to show that it was drawn for this secret. Nothing has to be stored for it,
/// so a form outlives a restart.
pub fn form_token(secret: &Secret) -> String {
    digest(format!("form {}", secret.reveal().trim()).as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_host_and_its_own_origin_pass() {
        let url = "https://queue.example";
        let guard = Guard::new(url.parse().ok(), b"");
        for (host, origin, passes) in [
            ("127.0.0.1:7878", None, true),
            ("localhost:9000", Some("http://localhost:9000"), true),
            ("[::1]:7878", Some("http://[::1]:7878"), true),
            ("queue.example", Some(url), true),
            ("127.0.0.1:7878", Some(url), true),
            ("queue.example", Some("http://queue.example"), false),
            ("127.0.0.1:7878", Some("http://127.0.0.1:3000"), false),
            ("127.0.0.1:7878", Some("null"), false),
            ("evil.example:7878", Some("http://evil.example:7878"), false),
            ("localhost.evil.example", None, false),
            ("evil.example@localhost", None, false),
            ("", None, false),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert(HOST, host.parse().unwrap());
            headers.extend(origin.map(|origin| (ORIGIN, origin.parse().unwrap())));
            let outcome = guard.require_own_site(&headers);
            assert_eq!(outcome.is_ok(), passes, "{host} {origin:?}");
        }
    }
}
