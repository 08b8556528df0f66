//! Flags that say where a server listens.

use std::io;

use a2alab_http::{ListenAddress, Server};
use a2alab_runner::Problem;
use axum::Router;
use clap::Args;

use super::InvalidValue;
use crate::console::Console;

/// The address that a server binds. `PORT` is the default port.
#[derive(Debug, Args)]
#[command(mut_arg("port", |flag| flag.default_value(PORT.to_string())))]
pub struct ListenArgs<const PORT: u16> {
    /// The address to bind
    #[arg(long, default_value = "127.0.0.1")]
    pub host: String,

    /// The port to bind; 0 picks a free one
    #[arg(short, long, required = false)]
    pub port: u16,

    /// Also answer requests for this host name, such as a tunnel's or an ingress's (repeatable)
    #[arg(long, value_name = "NAME", value_parser = host_name)]
    allow_host: Vec<String>,
}

impl<const PORT: u16> ListenArgs<PORT> {
    pub fn address(&self) -> ListenAddress {
        ListenAddress {
            allowed_hosts: self.allow_host.clone(),
            ..ListenAddress::new(&self.host, self.port)
        }
    }

    /// Serves `router` at this address, and prints its URL.
    pub async fn start(&self, router: Router) -> Result<Server, Problem> {
        self.announce(Server::start(&self.address(), router).await, "")
    }

    /// Prints the URL of a server that has started, followed by `path`, or says why it could not.
    pub fn announce(&self, started: io::Result<Server>, path: &str) -> Result<Server, Problem> {
        let server =
            started.map_err(|error| Problem::cannot_listen(&self.host, self.port, &error))?;
        announce_url(&format!("{}{path}", server.url()));
        Ok(server)
    }
}

/// Parses a host's name, which may be given with a port or as a URL.
fn host_name(text: &str) -> Result<String, InvalidValue> {
    let address = text.parse::<a2alab_http::Address>().ok();
    let host = address.as_ref().and_then(|address| address.0.host_str());
    match host {
        Some(host) if !host.contains(['*', ',']) => Ok(host.to_owned()),
        _ => Err(InvalidValue::new(
            "give one whole name, such as agent.example.com",
        )),
    }
}

/// Prints the line that scripts wait for.
pub fn announce_url(url: &str) {
    Console::stdout().write(&format!("listening on {url}\n"));
}
