//! The `serve` command.

mod database;

use std::path::{Path, PathBuf};
use std::time::Duration;

use a2alab_agent::config::PeerConfig;
use a2alab_agent::peer::PeerClient;
use a2alab_agent::{AgentConfig, AgentSetup, StartError};
use a2alab_http::Settings;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Exit, Problem, file, parse_address, signals};
use a2alab_wire::values::Pause;
use axum::Router;
use clap::Args;
use database::OTHER_DATABASE_HELP;
use tokio::sync::mpsc;

use crate::args;
use crate::args::ListenArgs;
use crate::console::note;

/// How many notes may wait for a slow standard error. Further ones are dropped.
const QUEUED_NOTES: usize = 1024;

/// Run a small real agent: a model, other agents as its tools, approvals, and storage
///
/// With no model given it runs on a scripted one, which calls each tool that a message names and
/// else says one sentence. Once it is ready it prints `listening on URL`.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab serve --confirm-tools    # then: a2alab send 8000 \"echo this\"
  a2alab serve --port 8001 --peer mine=8000    # then: a2alab send 8001 \"ask a2a__mine__chat\"
  a2alab serve agent.yaml --model-url http://localhost:8080/v1 --model qwen3")]
pub struct ServeCommand {
    /// A YAML file with the card, instructions, scripted tools and a model script
    config: Option<PathBuf>,

    /// An OpenAI-compatible server, up to /v1; its key is read from OPENAI_API_KEY
    #[arg(long, value_name = "URL")]
    model_url: Option<String>,

    /// The model to ask for
    #[arg(long, value_name = "NAME")]
    model: Option<String>,

    /// Offer the model each skill of this agent as the tool a2a__NAME__SKILL (repeatable)
    #[arg(long, value_name = "NAME=AGENT")]
    peer: Vec<String>,

    /// Let each tool call wait until a person approves or denies it
    #[arg(long)]
    confirm_tools: bool,

    /// The SQLite database, or :memory: [default: a2alab/serve-PORT.db in the user's data folder]
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,

    /// Delete each task this long after it has finished, such as 30d [default: never]
    #[arg(long, value_name = "DURATION", value_parser = args::duration)]
    prune_after: Option<Duration>,

    /// Delete all but this many finished tasks, the oldest first [default: keep all]
    #[arg(long, value_name = "N")]
    keep_tasks: Option<u32>,

    /// Keep a capture of each call to a peer in this folder
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,

    /// Give up on a request to the model or a call to a peer after this long [default: 300s]
    #[arg(long, value_name = "DURATION", value_parser = args::timeout)]
    timeout: Option<Duration>,

    /// Give up on a model that is silent for this long [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = args::timeout)]
    stall_timeout: Option<Duration>,

    /// Require this bearer token; the card and /health stay public
    #[arg(long, visible_alias = "bearer", env = "A2ALAB_TOKEN", hide_env_values = true, value_parser = args::required_secret)]
    token: Option<String>,

    #[command(flatten)]
    listen: ListenArgs<8000>,
}

impl ServeCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let config = self.config()?;
        let (notes, queued) = mpsc::channel(QUEUED_NOTES);
        if self.save.is_some() && config.peers.is_empty() {
            return Err(Problem::new(
                "--save keeps calls to peers, and there is none",
                "give --peer, or record with `a2alab proxy`",
            ));
        }
        if let Some(folder) = &self.save {
            file::prepare_folder(folder)?;
        }
        let peer_clients = config
            .peers
            .iter()
            .map(|(name, peer)| self.client(&name.0, peer, &config, &notes));
        let peer_clients = peer_clients.collect::<Result<_, _>>()?;
        let model_key = match &config.model.api_key_env {
            Some(name) if config.model.url.is_some() => Some(secret_from_env(name)?),
            _ => secret_from_env("OPENAI_API_KEY").ok(),
        };
        let (store, database) = database::open(config.db.clone(), self.listen.port)?;
        let token = self.token.clone();
        signals::serve(async |interrupt| {
            let started = a2alab_agent::start(AgentSetup {
                config,
                store,
                peer_clients,
                model_key,
                token,
                notes,
            })
            .await;
            let agent = started.map_err(|error| match error {
                StartError::Model(_) => Problem::new(error, "check --model-url and the key"),
                StartError::Store(_) => {
                    Problem::new(error, OTHER_DATABASE_HELP).with_subject(database.display())
                }
            })?;
            let served = self
                .serve(agent.router(), &database, queued, &interrupt)
                .await;
            let stopped = agent.stop().await;
            served?;
            stopped.map_err(|error| database::not_whole(&database, &error))?;
            Ok(Exit::Passed)
        })
    }

    /// Listens and prints the agent's notes, until it is interrupted.
    async fn serve(
        &self,
        router: Router,
        database: &Path,
        mut notes: mpsc::Receiver<String>,
        interrupt: &Interrupt,
    ) -> Result<(), Problem> {
        let _server = self.listen.start(router).await?;
        note(&format!("tasks are kept in {}", database.display()));
        // On a thread of its own, so that a full pipe holds up neither a task nor the exit.
        std::thread::spawn(move || {
            while let Some(line) = notes.blocking_recv() {
                note(&line);
            }
        });
        interrupt.wait().await;
        Ok(())
    }

    /// Reads the configuration file, if there is one, and overrides it with the flags.
    fn config(&self) -> Result<AgentConfig, Problem> {
        let mut config = AgentConfig::default();
        if let Some(path) = &self.config {
            config = file::yaml::<Option<AgentConfig>>(path, "docs/serve.md")?.unwrap_or_default();
            // A path in the file is relative to the file.
            if let Some(db) = &mut config.db
                && db != Path::new(":memory:")
            {
                *db = path.with_file_name("").join(&db);
            }
        }
        // Parsed here, since clap would quote a value that may hold a password.
        if let Some(url) = &self.model_url {
            let url = url
                .parse()
                .map_err(|help| Problem::new("--model-url is wrong", help))?;
            config.model.url = Some(url);
        }
        config.model.name = self.model.clone().or(config.model.name);
        if self.model.is_some() && config.model.url.is_none() {
            note("there is no --model-url, so the scripted model answers under that name");
        }
        config.db = self.db.clone().or(config.db);
        config.prune_after = self.prune_after.map(Pause).or(config.prune_after);
        config.keep_tasks = self.keep_tasks.or(config.keep_tasks);
        config.confirm_tools |= self.confirm_tools;
        config.limits.timeout = self.timeout.map(Pause).or(config.limits.timeout);
        config.limits.stall = self.stall_timeout.map(Pause).or(config.limits.stall);
        for (name, url) in args::peers(&self.peer)? {
            let token_env = config.peers.remove(&name).and_then(|peer| peer.token_env);
            config.peers.insert(
                name,
                PeerConfig {
                    url: url.to_owned(),
                    token_env,
                },
            );
        }
        Ok(config)
    }

    /// Sets up the connection to one peer.
    fn client(
        &self,
        name: &str,
        peer: &PeerConfig,
        config: &AgentConfig,
        notes: &mpsc::Sender<String>,
    ) -> Result<PeerClient, Problem> {
        let about = |problem: Problem| problem.with_subject(format_args!("the peer {name}"));
        let mut settings = Settings::new(parse_address(&peer.url).map_err(about)?);
        if let Some(variable) = &peer.token_env {
            settings.credentials.token = Some(secret_from_env(variable).map_err(about)?);
        }
        settings.timeout = config.limits.timeout();
        let client = PeerClient::new(name.to_owned(), settings, self.save.clone(), notes.clone());
        Ok(client)
    }
}

/// Reads a credential from an environment variable.
fn secret_from_env(variable: &str) -> Result<String, Problem> {
    let value = std::env::var(variable).map(|value| value.trim().to_owned());
    // The name is not quoted, in case the credential itself was written in its place.
    value.ok().filter(|value| !value.is_empty()).ok_or_else(|| {
        let message = "the environment variable that `api_key_env` or `token_env` names is not set";
        Problem::new(message, "export it, with the credential as its value")
    })
}
