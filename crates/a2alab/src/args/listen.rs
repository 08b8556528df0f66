//! Flags that say where the dashboard listens.

use a2alab_server::Server;
use axum::Router;
use clap::Args;

use crate::problem::Problem;

#[derive(Debug, Args)]
pub struct ListenArgs {
    /// The address to bind
    #[arg(long, default_value = "127.0.0.1")]
    pub host: String,

    /// The port to bind; 0 picks a free one
    #[arg(short, long, default_value_t = 8220)]
    port: u16,
}

impl ListenArgs {
    pub async fn start(&self, router: Router) -> Result<Server, Problem> {
        let started = Server::start(&self.host, self.port, router).await;
        started.map_err(|error| Problem::cannot_listen(&self.host, self.port, &error))
    }
}
