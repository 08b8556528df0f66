//! Starts programs, stops them, and puts taps between them, for `--start` and for suites.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod agent;
mod announced_port;
mod call_log;
mod names;
mod output;
mod port;
mod process;
mod secrets;
mod tapped_variables;
mod taps;

pub use agent::{AgentLaunch, StartedAgent, refuse_if_listening};
pub use call_log::{CallLog, TappedCall};
pub use names::is_service_name;
pub use output::ServiceOutput;
pub use port::ChosenPort;
pub use process::{
    NotReady, POLL_INTERVAL, ProcessTree, READY_TIMEOUT, STOP_GRACE, run_watchdog_if_asked,
    stop_all,
};
pub use secrets::ServiceSecrets;
pub use tapped_variables::TappedVariable;
pub use taps::{TapTarget, Taps, bypass_proxy};
