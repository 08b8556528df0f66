//! Runs a front agent, a sub-agent, a model and a tool in this process, with taps between them.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use a2alab_agent::peer::PeerClient;
use a2alab_agent::{AgentSetup, Store};
use a2alab_check::Options;
use a2alab_check::calls::judge_finished;
use a2alab_check::report::Run;
use a2alab_http::{ListenAddress, Server, Settings};
use a2alab_mock_llm::MockModel;
use a2alab_proxy::{CallerName, SharedRecording};
use a2alab_runner::{Problem, parse_address};
use a2alab_services::{CallLog, Taps};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::sub_agent::SubAgent;

pub const QUESTION: &str = "When does the ferry leave?";

const MODEL_SCRIPT: &str = include_str!("model.yaml");
const TOOL_TIME: Duration = Duration::from_millis(1500);
const TIMETABLE: &str = "Pier 4: 09:40 and 14:10. The 14:10 does not sail today.";

/// The running services. Dropping this stops them.
pub struct DemoSystem {
    /// How to reach the front agent.
    pub front: Settings,
    log: CallLog,
    _taps: Taps,
    _servers: Vec<Server>,
}

/// Starts services, and gives each a tap.
struct Starter {
    taps: Taps,
    servers: Vec<Server>,
}

impl DemoSystem {
    pub async fn start() -> Result<Self, Problem> {
        let (recording, record_loop) = SharedRecording::new();
        let mut starter = Starter {
            taps: Taps::new(&recording, &Settings::new(parse_address("127.0.0.1:1")?)),
            servers: Vec::new(),
        };
        let script = a2alab_check::yaml::parse(MODEL_SCRIPT.as_bytes())
            .map_err(|error| cannot_start(error.in_file("its script")))?;
        let model = MockModel::new(script, None).into_router();
        let model = starter.tapped("model", model).await? + "/v1";
        let tools = Router::new().route("/", post(timetable));
        let tools = starter.tapped("tools", tools).await?;
        let sub = SubAgent::new(&model, &tools)?.into_router();
        let sub = starter.tapped("sub", sub).await?;
        let front = starter.serve(front_agent(&model, &sub).await?).await?;
        Ok(Self {
            front: Settings {
                service: Some(recording.service("front")),
                ..Settings::new(parse_address(&front)?)
            },
            log: CallLog::start(&recording, record_loop),
            _taps: starter.taps,
            _servers: starter.servers,
        })
    }

    /// Returns the front agent's run and then the calls that it caused, judged together.
    pub async fn finish(mut self, own: Run, options: &Arc<Options>) -> Vec<Run> {
        self.log.settle().await;
        self.log.stop().await;
        let calls = self.log.take_finished_by_start();
        let mut runs = vec![own];
        runs.extend(calls.iter().map(|call| call.judge(options)));
        judge_finished(&mut runs, jiff::Timestamp::now(), options);
        runs
    }
}

impl Starter {
    /// Returns the service's own URL.
    async fn serve(&mut self, router: Router) -> Result<String, Problem> {
        let server = Server::start(&ListenAddress::loopback(), router).await;
        let server = server.map_err(cannot_start)?;
        let url = server.url();
        self.servers.push(server);
        Ok(url)
    }

    /// Returns the URL of the service's tap.
    async fn tapped(&mut self, name: &str, router: Router) -> Result<String, Problem> {
        let target = self.serve(router).await?.parse().map_err(cannot_start)?;
        self.taps
            .open(name, &target, CallerName::default(), Vec::new())
            .await
    }
}

/// The agent of `serve`, which passes each question to the sub-agent.
async fn front_agent(model_url: &str, sub_url: &str) -> Result<Router, Problem> {
    let config = json!({
        "name": "Front desk",
        "model": {"url": model_url},
        "peers": {"sub": {"url": sub_url}},
    });
    let sub = Settings::new(parse_address(sub_url)?);
    let notes = mpsc::channel(1).0;
    let setup = AgentSetup {
        config: serde_json::from_value(config).map_err(cannot_start)?,
        store: Store::open(Path::new(":memory:")).map_err(cannot_start)?,
        peer_clients: vec![PeerClient::new("sub".to_owned(), sub, None, notes.clone())],
        model_key: None,
        token: None,
        notes,
    };
    let running = a2alab_agent::start(setup).await.map_err(cannot_start)?;
    Ok(running.router())
}

/// Answers an MCP call, slowly.
async fn timetable(Json(call): Json<Value>) -> Json<Value> {
    tokio::time::sleep(TOOL_TIME).await;
    let result = json!({"content": [{"type": "text", "text": TIMETABLE}]});
    Json(json!({"jsonrpc": "2.0", "id": call["id"], "result": result}))
}

fn cannot_start(cause: impl Display) -> Problem {
    Problem::new(
        format_args!("cannot start a demo service: {cause}"),
        "check the limits on open files and threads",
    )
}
