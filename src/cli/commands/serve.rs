//! `serve`.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr};

use clap::Args;
use serde_json::json;

use crate::cli::Session;
use crate::cli::help::examples;
use crate::error::{Error, Result, quoted};
use crate::model::{DEFAULT_LISTEN, Secret, Site, Via};
use crate::queue::Access;
use crate::render::text::one_line;
use crate::web::{self, Listener};

/// Serve a web page, an HTTP API and MCP to those who have a key or a link
///
/// At a terminal, `serve` prints a link that signs you in. `claimq account link` makes a link for
/// anybody else. Programs send an account's key as a bearer token to /api/TOOL, /mcp, /metrics and
/// /openapi.json.
///
/// The server also fires schedules, expires leases and delivers notices. It never runs a task's
/// command.
#[derive(Args)]
#[command(after_help = examples!(
    "serve",
    "serve --listen 127.0.0.1:8080 --url https://queue.example.com",
))]
pub struct ServeArgs {
    /// The address and port to listen on, or only a port
    ///
    /// An address that other machines can reach needs an https --url.
    #[arg(long, value_name = "ADDRESS", default_value_t = DEFAULT_LISTEN, value_parser = socket_address)]
    listen: SocketAddr,
    /// The URL at which people reach the server, such as a proxy's
    ///
    /// Notices and sign-in links use this URL.
    #[arg(long)]
    url: Option<Site>,
}

fn socket_address(text: &str) -> Result<SocketAddr> {
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse();
    let on_loopback = port.map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|_| text.parse()).map_err(|_| {
        Error::invalid(format!("{} is not an address to listen on", quoted(text)))
            .hint("give an IP address and a port, like 127.0.0.1:7878 or [::1]:7878")
    })
}

impl ServeArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let listener = Listener::bind(self.listen, self.url.clone())?;
        let (queue, address) = (session.open_or_create()?, listener.address);
        let local = Site::of_socket(address);
        queue.announce_site(self.url.as_ref(), &local)?;
        let mut text = format!("Listening on {local}");
        if let Some(url) = &self.url {
            text += &format!(", for {url}");
        }
        let site = self.url.unwrap_or(local);
        // A log file or a journal must never get a link.
        if !session.json && std::io::stdout().is_terminal() {
            let code = Secret::new_key();
            let name = queue.issue_own_link(code.hash())?;
            let (name, link) = (one_line(&name), site.sign_in_link(&code));
            text += &format!("\nThis link signs you in as {name}, once:\n\n  {link}\n");
        }
        let identity = queue.identity()?;
        drop(queue);
        let access = Access {
            via: Via::Web,
            ..session.access()?
        };
        let json = json!({ "listen": address.to_string(), "url": site });
        web::serve(listener, access, &identity, || {
            session.answer(&json, || text + "\n")
        })
    }
}
