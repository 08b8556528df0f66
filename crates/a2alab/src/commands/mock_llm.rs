//! The `mock-llm` command.

use std::path::PathBuf;

use a2alab_check::safe;
use a2alab_mock_llm::{DEFAULT_TEXT, MockModel, ModelScript};
use a2alab_report::style::ERROR;
use a2alab_runner::{Exit, Problem, file, signals};
use clap::Args;

use crate::args::{ListenArgs, required_secret};
use crate::console::Console;

/// Run a scripted model, so that a real agent can be tested offline
///
/// It serves OpenAI's Chat Completions and Responses, Anthropic's Messages and Gemini, streamed or
/// not, with structured output and embeddings. It lists the requests that it has had at /journal.
/// Once it is ready it prints `listening on URL`.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab mock-llm --text \"The capital is Oslo.\"
  a2alab mock-llm model.yaml --port 0 --api-key test-key

Then start your agent with OPENAI_BASE_URL=URL/v1, ANTHROPIC_BASE_URL=URL or
GOOGLE_GEMINI_BASE_URL=URL.")]
pub struct MockLlmCommand {
    /// A YAML file of replies, tool calls and faults; without one, every reply is the same sentence
    script: Option<PathBuf>,

    /// Answer every request with this text
    #[arg(long, conflicts_with = "script", allow_hyphen_values = true)]
    text: Option<String>,

    /// Require this key, as a bearer token or where each vendor's clients send it
    #[arg(long, value_name = "KEY", value_parser = required_secret)]
    api_key: Option<String>,

    #[command(flatten)]
    listen: ListenArgs<8001>,
}

impl MockLlmCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let script = match &self.script {
            Some(path) => file::yaml(path, "docs/mock-llm.md")?,
            None => ModelScript::saying(self.text.as_deref().unwrap_or(DEFAULT_TEXT)),
        };
        let model = MockModel::new(script, self.api_key);
        let mut errors = model.journal().errors();
        signals::serve(async |interrupt| {
            let _server = self.listen.start(model.into_router()).await?;
            // Written from here, so that a full pipe holds up no request.
            while !(interrupt.is_set() && errors.is_empty()) {
                tokio::select! {
                    error = errors.recv() => {
                        let line = error.unwrap_or_else(|_| "more requests failed: see /journal".to_owned());
                        Console::stderr().write(&format!("{ERROR}error{ERROR:#}: {}\n", safe::line(&line)));
                    }
                    () = interrupt.wait() => {}
                }
            }
            Ok(Exit::Passed)
        })
    }
}
