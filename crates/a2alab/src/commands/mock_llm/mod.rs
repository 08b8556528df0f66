//! The `mock-llm` command.

mod recording;

use std::path::PathBuf;

use a2alab_check::safe;
use a2alab_mock_llm::{DEFAULT_TEXT, MockModel, ModelScript};
use a2alab_report::style::ERROR;
use a2alab_runner::{Exit, Problem, file, signals};
use axum::Router;
use clap::Args;
use tokio::sync::broadcast;

use crate::args::{IgnoreArgs, ListenArgs, required_secret, speed};
use crate::console::Console;

/// Run a scripted or recorded model, so that a real agent can be tested offline
///
/// It serves OpenAI's Chat Completions and Responses, Anthropic's Messages and Gemini, streamed or
/// not, with structured output and embeddings. It lists the requests that it has had at /journal.
/// Once it is ready it prints `listening on URL`.
///
/// Given a folder of captures, it replays those, and refuses each request that matches none.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab mock-llm --text \"The capital is Oslo.\"
  a2alab mock-llm model.yaml --port 0 --api-key test-key
  a2alab mock-llm recordings/model --speed 1

Then start your agent with OPENAI_BASE_URL=URL/v1, ANTHROPIC_BASE_URL=URL or
GOOGLE_GEMINI_BASE_URL=URL.")]
pub struct MockLlmCommand {
    /// A YAML file of replies, tool calls and faults, or a recording's folder; without one, every reply
    /// is the same sentence
    script: Option<PathBuf>,

    /// Answer every request with this text
    #[arg(long, conflicts_with = "script", allow_hyphen_values = true)]
    text: Option<String>,

    /// Require this key, as a bearer token or where each vendor's clients send it
    #[arg(long, value_name = "KEY", value_parser = required_secret)]
    api_key: Option<String>,

    /// Replay a recording this many times as fast as it was made [default: with no pauses]
    #[arg(long, value_name = "FACTOR", value_parser = speed)]
    speed: Option<f64>,

    #[command(flatten)]
    ignore: IgnoreArgs,

    #[command(flatten)]
    listen: ListenArgs<8001>,
}

impl MockLlmCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        if let Some(folder) = self.script.as_ref().filter(|path| path.is_dir()) {
            if self.api_key.is_some() {
                return Err(Problem::new(
                    "a recording takes any key",
                    "leave out --api-key",
                ));
            }
            let speed = self.speed.unwrap_or(0.0);
            let (replay, misses) = recording::read(folder, self.ignore.ignored()?, speed)?;
            let exit = self.serve(replay.clone().router(), misses)?;
            recording::list_unused(&replay);
            return Ok(exit);
        }
        if self.speed.is_some() || self.ignore.are_given() {
            return Err(Problem::new(
                "--speed, --ignore and --ignore-text are for a recording",
                "name its folder, or leave them out",
            ));
        }
        let script = match &self.script {
            Some(path) => file::yaml(path, "docs/mock-llm.md")?,
            None => ModelScript::saying(self.text.as_deref().unwrap_or(DEFAULT_TEXT)),
        };
        let model = MockModel::new(script, self.api_key.clone());
        let errors = model.journal().errors();
        self.serve(model.into_router(), errors)
    }

    /// Serves `router`, and prints the `errors` of its requests.
    fn serve(
        &self,
        router: Router,
        mut errors: broadcast::Receiver<String>,
    ) -> Result<Exit, Problem> {
        signals::serve(async |interrupt| {
            let _server = self.listen.start(router).await?;
            // Written from here, so that a full pipe holds up no request.
            while !(interrupt.is_set() && errors.is_empty()) {
                tokio::select! {
                    error = errors.recv() => {
                        let line = error.unwrap_or_else(|_| "more requests failed than are shown here".to_owned());
                        Console::stderr().write(&format!("{ERROR}error{ERROR:#}: {}\n", safe::block(&line)));
                    }
                    () = interrupt.wait() => {}
                }
            }
            Ok(Exit::Passed)
        })
    }
}
