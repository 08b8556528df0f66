//! Flags that send traces to an OpenTelemetry collector.

use a2alab_check::report::Run;
use a2alab_otlp::{Collector, Exporter};
use a2alab_runner::Problem;
use clap::Args;

use crate::console::note;

#[derive(Args)]
#[command(next_help_heading = "OpenTelemetry")]
pub struct OtlpArgs {
    /// Send each call as a span to the collector at this address, over OTLP/HTTP
    ///
    /// The spans go to URL/v1/traces, with findings as their events. Headers for the collector come
    /// from OTEL_EXPORTER_OTLP_HEADERS.
    #[arg(long, value_name = "URL")]
    otlp: Option<String>,

    /// Also send prompts, answers, and the arguments and results of tools
    #[arg(long, requires = "otlp")]
    otlp_content: bool,
}

impl OtlpArgs {
    /// Checks the flags and the environment. Returns `None` without `--otlp`.
    pub fn exporter(&self) -> Result<Option<Exporter>, Problem> {
        let start = |address| Exporter::start(Collector::new(address)?, self.otlp_content);
        self.otlp.as_deref().map(start).transpose()
    }
}

/// Sends `last_runs` and all that waits, and says how much that was. Returns the problem if any
/// span was lost.
pub fn finish_export(exporter: Option<Exporter>, last_runs: &[Run]) -> Option<Problem> {
    exporter?.finish(last_runs).map(|text| note(&text)).err()
}
