//! Flags that start the agent, with taps in front of what it calls.

use a2alab_runner::Problem;
use a2alab_services::AgentLaunch;
use clap::Args;

use crate::console::note;

#[derive(Args)]
#[command(next_help_heading = "Starting the agent")]
pub struct StartArgs {
    /// Start the agent with this command, and stop it at the end
    ///
    /// The command is split into words, and no shell sees it. The agent gets its port in PORT, and
    /// has 60 s, or the time of --wait, to open it. Each base URL of a model SDK that is set, such
    /// as OPENAI_BASE_URL, leads through a tap that records the calls.
    #[arg(long, value_name = "CMD")]
    start: Option<String>,

    /// Also point this variable at a tap in front of URL, by default its value (repeatable)
    ///
    /// `openai`, `anthropic` and `gemini` stand for that SDK's variable and the provider's own
    /// address.
    #[arg(long, value_name = "VAR[=URL]", requires = "start")]
    tap: Vec<String>,
}

impl StartArgs {
    /// Checks the flags, and tells the user what will be tapped. Returns `None` without `--start`.
    pub fn launch(&self) -> Result<Option<AgentLaunch>, Problem> {
        let Some(command) = &self.start else {
            return Ok(None);
        };
        let launch = AgentLaunch::new(command, &self.tap)?;
        for text in launch.notes() {
            note(&text);
        }
        Ok(Some(launch))
    }
}
