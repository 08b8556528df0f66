//! The dashboard's server. It computes all that the page shows, so the page knows no protocol.
//!
//! `sources` and `turn` put exchanges and conversations into the `state`, `judge` joins the
//! exchanges, `views` turns the state into JSON, and `routes` serves that to the page.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod advice;
mod call_tree;
mod conversation;
mod credentials;
mod demo;
mod exchange;
mod guard;
mod id;
mod judge;
mod passage;
mod playbacks;
mod routes;
mod sources;
mod state;
mod time;
mod turn;
mod verdict;
mod views;

use std::path::PathBuf;
use std::sync::Arc;

use a2alab_check::{Limits, Options};
use a2alab_client::api::Agent;
use a2alab_http::{ListenAddress, Server, Settings};
use a2alab_runner::Problem;
use a2alab_runner::signals::Interrupt;
use sources::PathWatcher;
use state::DashboardState;

/// How many runtime threads the dashboard needs. One serves the page while the other waits on a
/// lock or records a fast stream.
pub const WORKERS: usize = 2;

/// The settings that the dashboard starts with.
#[derive(Default)]
pub struct DashboardOptions {
    /// The options that every run is checked with.
    pub options: Options,
    /// The files and folders to show and to watch. Nothing else on disk is read.
    pub paths: Vec<PathBuf>,
    /// The folder that gets a capture of each run that is recorded here.
    pub save: Option<PathBuf>,
    /// An agent to connect to at once.
    pub agent: Option<Settings>,
    /// The HTTP settings for agents that the page connects to. Their address and credentials are
    /// not used.
    pub reach: Option<Settings>,
    /// Whether to start the two demo agents.
    pub with_demo: bool,
}

/// A running dashboard. Dropping it stops its servers.
pub struct Dashboard {
    /// The address to open in a browser, token included.
    pub url: String,
    _servers: Vec<Server>,
}

/// Starts to serve the page, and watches the paths of `config` until `interrupt` is set.
pub async fn start(
    config: DashboardOptions,
    address: &ListenAddress,
    interrupt: &Interrupt,
) -> Result<Dashboard, Problem> {
    let mut options = config.options;
    options.limits.artifacts = Limits::FEWER_ARTIFACTS;
    let state = Arc::new(DashboardState::new(options, config.reach, config.save));
    let watcher = PathWatcher::new(state.clone(), config.paths)?;
    if let Some(settings) = config.agent {
        let id = state.add_chat(Agent::with_settings(settings).await?);
        credentials::check(&state, id).await?;
    }
    let mut servers = if config.with_demo {
        demo::start(&state).await?
    } else {
        Vec::new()
    };

    let token = guard::new_token();
    // A browser never sends the fragment, so the token reaches no proxy's log.
    let fragment = format!("/#token={token}");
    let server = Server::start(address, routes::router(state, token))
        .await
        .map_err(|error| Problem::cannot_listen(&address.host, address.port, &error))?;
    let url = server.url() + &fragment;
    servers.push(server);
    watcher.spawn(interrupt.clone());
    Ok(Dashboard {
        url,
        _servers: servers,
    })
}
