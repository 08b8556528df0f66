//! The dashboard's server. It works out all that the page shows, so the page knows no protocol.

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
use a2alab_client::Settings;
use a2alab_server::Server;
use board::Board;
use guard::Guard;

use crate::api::Agent;
use crate::console::note;
use crate::exit::Exit;
use crate::problem::Problem;
use crate::signals::{self, Interrupt};

/// One serves the page while the other waits on a lock or records a fast stream.
const WORKERS: usize = 2;

pub type ListenArgs = crate::args::ListenArgs<8220>;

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

/// Serves until it is interrupted.
pub fn run(launch: Launch, listen: &ListenArgs) -> Result<Exit, Problem> {
    signals::block_on(WORKERS, async |interrupt| {
        let _servers = interrupt.unless(start(launch, listen, &interrupt)).await?;
        interrupt.wait().await;
        Ok(Exit::Passed)
    })
}

async fn start(
    launch: Launch,
    listen: &ListenArgs,
    interrupt: &Interrupt,
) -> Result<Vec<Server>, Problem> {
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
    let guard = Guard::new(&listen.host);
    // A fragment is never sent, so the token reaches no proxy's log.
    let fragment = format!("/#token={}", guard.token());
    let started = Server::start(&listen.host, listen.port, routes::all(board, guard)).await;
    let server = listen.announce(started, &fragment)?;
    note("open that address in a browser; Ctrl-C stops everything");
    follower.follow(interrupt.clone());
    servers.push(server);
    Ok(servers)
}
