//! The two-agent example, run within this process and with nothing on disk.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use a2alab_agent::peer::PeerLink;
use a2alab_agent::{Link, Parts, Store};
use a2alab_client::api::Agent;
use a2alab_http::{Server, Settings};
use a2alab_runner::{Problem, parse_address};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::board::{Board, Id};
use super::chat;
use super::sources::Recorder;
use super::tape::Origin;

// Copies of `examples/two-agents`, since a package cannot reach outside its folder. A test keeps them so.
const A: &str = include_str!("a.yaml");
const B: &str = include_str!("b.yaml");

#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct Demo {
    /// The chats of the two agents.
    a: Id,
    b: Id,
    question: &'static str,
}

/// The agents stop when the servers are dropped.
pub async fn start(board: &Arc<Board>) -> Result<Vec<Server>, Problem> {
    let (server_b, b) = host(board, B, Vec::new()).await?;
    let watching = board.clone();
    let link = PeerLink::new(
        "b".to_owned(),
        settings(&server_b)?,
        None,
        mpsc::channel(1).0,
    )
    .watched(move |agent, prompt| {
        Recorder::new(watching.clone(), agent, Origin::Hop { chat: b }, prompt).into_witness()
    });
    let (server_a, a) = host(board, A, vec![("b".to_owned(), Box::new(link))]).await?;
    board.change(|contents| {
        contents.demo = Some(Demo {
            a,
            b,
            question: "Who keeps the lighthouse?",
        })
    });
    Ok(vec![server_a, server_b])
}

async fn host(
    board: &Board,
    yaml: &str,
    links: Vec<(String, Box<dyn Link>)>,
) -> Result<(Server, Id), Problem> {
    let mut config: Value = a2alab_check::yaml::parse(yaml.as_bytes())
        .map_err(|error| cannot_start(error.in_file("its config")))?;
    // Slow enough for the eye to follow.
    config["model"]["script"]["pace"] =
        json!({"first_token": "500ms", "tokens_per_second": 5, "jitter": 0.4});
    let parts = Parts {
        config: serde_json::from_value(config).map_err(cannot_start)?,
        store: Store::open(Path::new(":memory:")).map_err(cannot_start)?,
        links,
        model_key: None,
        token: None,
        notes: mpsc::channel(1).0,
    };
    let router = a2alab_agent::start(parts).await.map_err(cannot_start)?;
    let server = Server::start("127.0.0.1", 0, router)
        .await
        .map_err(cannot_start)?;
    let chat = chat::open(board, Agent::with_settings(settings(&server)?).await?);
    Ok((server, chat))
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
