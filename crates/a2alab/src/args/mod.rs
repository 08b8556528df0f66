//! Flags that several commands share, and how they become ready objects.

mod agent;
mod credentials;
mod invalid_value;
mod listen;
mod message;
mod otlp;
mod output;
mod peers;
mod size;
mod slower_limit;
mod start;
mod target;
mod values;
mod verdict;

pub use agent::{ClientArgs, ConnectionArgs};
pub use invalid_value::InvalidValue;
pub use listen::{ListenArgs, announce_url};
pub use message::{MessageArgs, data_part};
pub use otlp::{OtlpArgs, finish_export};
pub use output::{OutputArgs, PlainOutputArgs};
pub use peers::peers;
pub use size::SizeArgs;
pub use slower_limit::slower_limit;
pub use start::StartArgs;
pub use target::{AgentArg, TargetArgs};
pub use values::{duration, required_secret, share, timeout};
pub use verdict::{CardRuleArgs, JudgingArgs, RuleArgs, VerdictArgs};
