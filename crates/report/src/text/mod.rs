//! Renders reports as styled text, for a terminal.

mod artifacts;
pub(crate) mod card;
pub mod chaos;
mod conversation;
pub(crate) mod finding;
mod heading;
pub mod probe;
pub mod proxy;
mod quote;
mod request;
mod run;
mod runs;
pub(crate) mod sheet;
pub mod suite;
mod timeline;
pub mod trace;
mod wire;

pub use heading::{agent_heading, message_heading};
pub use run::{entry_verdict, verdict};
pub(crate) use runs::report;
pub use runs::{entry_report, inner_calls, summary, unjoined_calls};
pub use timeline::TimelinePrinter;
pub use wire::WirePrinter;

pub use crate::style::plain;
