//! The dashboard's server. It works out all that the page shows, so the page knows no protocol.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod board;
mod chat;
mod demo;
mod guard;
mod playbacks;
mod routes;
mod sources;
mod tape;
mod views;

use std::path::PathBuf;
use std::sync::Arc;

use a2alab_check::Options;
use a2alab_client::api::Agent;
use a2alab_http::{Server, Settings};
use a2alab_runner::Problem;
use a2alab_runner::signals::Interrupt;
use board::Board;
use guard::Guard;

/// One serves the page while the other waits on a lock or records a fast stream.
pub const WORKERS: usize = 2;

/// What the dashboard has when it starts.
#[derive(Default)]
pub struct Launch {
    pub options: Options,
    /// Files, and folders to follow. Nothing else on disk is read.
    pub paths: Vec<PathBuf>,
    pub agent: Option<Settings>,
    /// How to reach an agent that is named on the page. Its address and credentials are not used.
    pub reach: Option<Settings>,
    pub with_demo: bool,
}

/// A running dashboard. Dropping it stops its servers.
pub struct Dashboard {
    /// The address to open in a browser, token included.
    pub url: String,
    _servers: Vec<Server>,
}

/// Starts to serve the page, and follows the launch's paths until `interrupt` is set.
pub async fn start(
    launch: Launch,
    host: &str,
    port: u16,
    interrupt: &Interrupt,
) -> Result<Dashboard, Problem> {
    let board = Arc::new(Board::new(launch.options, launch.reach));
    let follower = sources::Follower::new(board.clone(), launch.paths)?;
    if let Some(settings) = launch.agent {
        chat::open(&board, Agent::with_settings(settings).await?);
    }
    let mut servers = if launch.with_demo {
        demo::start(&board).await?
    } else {
        Vec::new()
    };

    let guard = Guard::new(host);
    // A fragment is never sent, so the token reaches no proxy's log.
    let fragment = format!("/#token={}", guard.token());
    let server = Server::start(host, port, routes::all(board, guard))
        .await
        .map_err(|error| Problem::cannot_listen(host, port, &error))?;
    let url = server.url() + &fragment;
    servers.push(server);
    follower.follow(interrupt.clone());
    Ok(Dashboard {
        url,
        _servers: servers,
    })
}
