//! Listening in on what a server says during the login.
//!
//! tokio-postgres answers any request for a password, and keeps the session's process id to itself.
//! So it reads through a `Stream`, which stops a request that `require_auth` forbids before it is seen.

use std::cell::Cell;
use std::future::{Ready, ready};
use std::io;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};

use super::parameters::Parameters;
use crate::error::Result;
use crate::keyword::{Keyword, keywords};

keywords!(
    AuthMethod as "require_auth" {
        Password = "password", Md5 = "md5", Gss = "gss", Sspi = "sspi", Scram = "scram-sha-256",
        OAuth = "oauth", None = "none",
    }
);

/// `require_auth` lists either the methods that are allowed, or with `!` those that are not.
pub fn allowed_methods(given: &Parameters) -> Result<Vec<AuthMethod>> {
    const NAME: &str = "require_auth";
    let Some(list) = given.get(NAME) else {
        return Ok(AuthMethod::ALL.to_vec());
    };
    let (forbids, mut named) = (list.starts_with('!'), Vec::new());
    for item in list.split(',') {
        if item.starts_with('!') != forbids {
            return Err(given
                .wrong(NAME, "mixes methods with and without !")
                .hint("list only the allowed methods, or only the forbidden methods"));
        }
        named.push(given.word::<AuthMethod>(NAME, item.strip_prefix('!').unwrap_or(item))?);
    }
    let all = AuthMethod::ALL.iter().copied();
    Ok(Vec::from_iter(
        all.filter(|method| named.contains(method) != forbids),
    ))
}

/// What the server has said so far.
#[derive(Default)]
pub struct LoginFacts {
    /// The method that the server asked for, if that was not allowed.
    pub forbidden: OnceLock<AuthMethod>,
    pub accepted: OnceLock<()>,
    /// The process id with which to cancel a statement. A pooler makes one up.
    pub process: OnceLock<i32>,
}

struct Greeting {
    /// The methods that the server may ask for, until its first request takes them.
    allowed: Option<Vec<AuthMethod>>,
    /// The start of a message that is not yet whole.
    unread: Vec<u8>,
    facts: Arc<LoginFacts>,
}

impl Greeting {
    /// Returns whether the login is over.
    fn read(&mut self, bytes: &[u8]) -> io::Result<bool> {
        self.unread.extend(bytes);
        while let [kind, rest @ ..] = &self.unread[..]
            && let Some(length) = rest.first_chunk().copied().map(u32::from_be_bytes)
            && let Some(message) = rest.get(..length as usize)
        {
            let first = message.get(4..).and_then(|body| body.first_chunk());
            let (kind, end) = (*kind, 1 + message.len());
            match (kind, first.copied().map(i32::from_be_bytes)) {
                (b'R', Some(request)) => self.judge(request)?,
                (b'K', Some(process)) => drop(self.facts.process.set(process)),
                (b'Z', _) => return Ok(true),
                _ => {}
            }
            self.unread.drain(..end);
        }
        Ok(false)
    }

    fn judge(&mut self, request: i32) -> io::Result<()> {
        let method = match request {
            0 => AuthMethod::None,
            3 => AuthMethod::Password,
            5 => AuthMethod::Md5,
            // Of the mechanisms of SASL, tokio-postgres answers only this one.
            10 => AuthMethod::Scram,
            9 => AuthMethod::Sspi,
            _ => AuthMethod::Gss,
        };
        if (self.allowed.take()).is_some_and(|allowed| !allowed.contains(&method)) {
            let _ = self.facts.forbidden.set(method);
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        if method == AuthMethod::None {
            let _ = self.facts.accepted.set(());
        }
        Ok(())
    }
}

pub trait Transport: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Transport for T {}

/// A socket, with or without TLS.
pub struct Stream {
    transport: Box<dyn Transport>,
    binding: Cell<Option<ChannelBinding>>,
    /// The greeting is dropped once the login is over.
    greeting: Option<Greeting>,
}

impl Stream {
    pub fn new(
        transport: Box<dyn Transport>,
        binding: Option<ChannelBinding>,
        allowed: &[AuthMethod],
    ) -> (Self, Arc<LoginFacts>) {
        let facts = Arc::<LoginFacts>::default();
        let greeting = Greeting {
            allowed: Some(allowed.to_vec()),
            unread: Vec::new(),
            facts: Arc::clone(&facts),
        };
        let stream = Self {
            transport,
            binding: binding.into(),
            greeting: Some(greeting),
        };
        (stream, facts)
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let earlier = buffer.filled().len();
        ready!(Pin::new(&mut self.transport).poll_read(context, buffer))?;
        if let Some(greeting) = &mut self.greeting
            && greeting.read(&buffer.filled()[earlier..])?
        {
            self.greeting = None;
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.transport).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.transport).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.transport).poll_shutdown(context)
    }
}

impl TlsStream for Stream {
    fn channel_binding(&self) -> ChannelBinding {
        self.binding.take().unwrap_or_else(ChannelBinding::none)
    }
}

/// Stands in for tokio-postgres's TLS handshake, since a `Stream` has had its own, or needs none.
pub struct Negotiated;

impl TlsConnect<Stream> for Negotiated {
    type Stream = Stream;
    type Error = io::Error;
    type Future = Ready<io::Result<Stream>>;

    fn connect(self, stream: Stream) -> Self::Future {
        ready(Ok(stream))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forbidden_request_is_stopped_before_its_last_byte_is_passed_on_however_it_is_split() {
        let notice_then_request = b"N\0\0\0\x05\0R\0\0\0\x08\0\0\0\x03";
        for split in 0..notice_then_request.len() {
            let mut greeting = Greeting {
                allowed: Some(vec![AuthMethod::Scram]),
                unread: Vec::new(),
                facts: Arc::default(),
            };
            let (first, last) = notice_then_request.split_at(split);
            assert!(greeting.read(first).is_ok() && greeting.read(last).is_err());
            assert_eq!(greeting.facts.forbidden.get(), Some(&AuthMethod::Password));
        }
    }
}
