//! The flag that sets how much of a response is read.

use a2alab_client::api::Agent;
use a2alab_wire::frames::DEFAULT_MAX_EVENT_SIZE;
use clap::Args;

use super::values;

#[derive(Clone, Copy, Debug, Args)]
pub struct SizeArgs {
    /// Stop reading at a larger event. The limits on a whole reply grow with it [default: 64MiB]
    #[arg(long, value_name = "SIZE", value_parser = values::event_size)]
    max_event_size: Option<usize>,
}

impl SizeArgs {
    pub fn event_size(self) -> usize {
        self.max_event_size.unwrap_or(DEFAULT_MAX_EVENT_SIZE)
    }

    pub fn apply_to(self, agent: Agent) -> Agent {
        agent.with_max_event_size(self.event_size())
    }
}
