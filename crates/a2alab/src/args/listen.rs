//! Flags that say where a server listens.

use std::io;

use a2alab_http::Server;
use a2alab_runner::Problem;
use axum::Router;
use clap::Args;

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
}

impl<const PORT: u16> ListenArgs<PORT> {
    /// Serves `router` at this address, and prints its URL.
    pub async fn start(&self, router: Router) -> Result<Server, Problem> {
        self.announce(Server::start(&self.host, self.port, router).await, "")
    }

    /// Prints the URL of a server that has started, followed by `path`, or says why it could not.
    pub fn announce(&self, started: io::Result<Server>, path: &str) -> Result<Server, Problem> {
        let server =
            started.map_err(|error| Problem::cannot_listen(&self.host, self.port, &error))?;
        announce_url(&format!("{}{path}", server.url()));
        Ok(server)
    }
}

/// Prints the line that scripts wait for.
pub fn announce_url(url: &str) {
    Console::stdout().write(&format!("listening on {url}\n"));
}
