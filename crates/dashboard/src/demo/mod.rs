//! Runs the two-agent example inside this process, with nothing on disk.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use a2alab_agent::peer::PeerClient;
use a2alab_agent::{AgentSetup, Store};
use a2alab_client::api::Agent;
use a2alab_http::{ListenAddress, Server, Settings};
use a2alab_runner::{Problem, parse_address};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::exchange::ExchangeOrigin;
use crate::id::Id;
use crate::sources::LiveRecorder;
use crate::state::{DashboardState, Demo};

// These are copies of `examples/two-agents`, since a package cannot include files from outside its
// folder. A test checks that they are the same.
const CONFIG_A: &str = include_str!("a.yaml");
const CONFIG_B: &str = include_str!("b.yaml");

/// Starts both agents, and records the calls from A to B. They stop when the servers are dropped.
pub(crate) async fn start(state: &Arc<DashboardState>) -> Result<Vec<Server>, Problem> {
    let (server_b, b) = start_agent(state, CONFIG_B, Vec::new()).await?;
    let recorder_state = state.clone();
    let link = PeerClient::new(
        "b".to_owned(),
        settings(&server_b)?,
        None,
        mpsc::channel(1).0,
    )
    .with_call_watcher(move |agent, prompt| {
        let origin = ExchangeOrigin::Hop { chat: b };
        LiveRecorder::new(recorder_state.clone(), agent, origin, prompt).into_callback()
    });
    let (server_a, a) = start_agent(state, CONFIG_A, vec![link]).await?;
    let demo = Demo {
        a,
        b,
        question: "Who keeps the lighthouse?",
    };
    state.update(|data| data.demo = Some(demo));
    Ok(vec![server_a, server_b])
}

/// Starts one agent on a free port, and opens a chat with it.
async fn start_agent(
    state: &DashboardState,
    yaml: &str,
    peer_clients: Vec<PeerClient>,
) -> Result<(Server, Id), Problem> {
    let mut config: Value = a2alab_check::yaml::parse(yaml.as_bytes())
        .map_err(|error| cannot_start(error.in_file("its config")))?;
    // The model is slowed down, so that a viewer can follow the answer as it grows.
    config["model"]["script"]["pace"] =
        json!({"first_token": "500ms", "tokens_per_second": 5, "jitter": 0.4});
    let parts = AgentSetup {
        config: serde_json::from_value(config).map_err(cannot_start)?,
        store: Store::open(Path::new(":memory:")).map_err(cannot_start)?,
        peer_clients,
        model_key: None,
        token: None,
        notes: mpsc::channel(1).0,
    };
    let running = a2alab_agent::start(parts).await.map_err(cannot_start)?;
    let server = Server::start(&ListenAddress::loopback(), running.router())
        .await
        .map_err(cannot_start)?;
    let agent = Agent::with_settings(settings(&server)?).await?;
    Ok((server, state.add_chat(agent)))
}

fn settings(server: &Server) -> Result<Settings, Problem> {
    parse_address(&server.url()).map(Settings::new)
}

fn cannot_start(cause: impl Display) -> Problem {
    Problem::new(
        format_args!("cannot start a demo agent: {cause}"),
        "check the limits on open files and threads",
    )
}
