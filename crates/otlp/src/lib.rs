//! Turns runs into spans, and sends them to an OpenTelemetry collector as OTLP/HTTP protobuf.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod attributes;
mod collector;
mod content;
mod exporter;
mod ids;
mod proto;
mod spans;

pub use collector::Collector;
pub use exporter::Exporter;
pub use spans::SuiteCase;
