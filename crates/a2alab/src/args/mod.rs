//! Flags that several commands share, and how they become ready objects.

mod agent;
mod credentials;
mod fault;
mod ignore;
mod invalid_value;
mod listen;
mod message;
mod otlp;
mod output;
mod peers;
mod protocol;
mod size;
mod slower_limit;
mod start;
mod suites;
mod target;
mod values;
mod verdict;

pub use agent::{ClientArgs, ConnectionArgs};
pub use fault::fault_parser;
pub use ignore::IgnoreArgs;
pub use invalid_value::InvalidValue;
pub use listen::{ListenArgs, announce_url};
pub use message::{MessageArgs, data_part};
pub use otlp::{OtlpArgs, finish_export};
pub use output::{OutputArgs, PlainOutputArgs};
pub use peers::peers;
pub use protocol::{only_for_a2a, without_protocol};
pub use size::SizeArgs;
pub use slower_limit::slower_limit;
pub use start::StartArgs;
pub use suites::{DEFAULT_SUITE, SuiteArgs};
pub use target::{AgentArg, TargetArgs};
pub use values::{duration, required_secret, share, speed, timeout};
pub use verdict::{CardRuleArgs, JudgingArgs, RuleArgs, VerdictArgs};
