//! Renders the calls that passed the taps of `trace`.

use a2alab_check::report::Run;
use a2alab_check::safe;
use unicode_width::UnicodeWidthStr;

use super::finding;
use super::proxy::outcome_line;
use crate::macros::put;
use crate::style::{ACCENT, BOLD, DIM, HEADING};
use crate::view::View;

/// Renders a line for each of `runs` from `first` on, with its findings under it.
pub fn tapped_calls(runs: &[Run], first: usize, view: View) -> String {
    let mut out = String::new();
    if first >= runs.len() {
        return out;
    }
    let service_of = |run: &Run| safe::line(run.service.as_deref().unwrap_or_default());
    let widths = runs[first..].iter().map(|run| service_of(run).width());
    let width = widths.max().unwrap_or(0);
    put!(out, "\n{HEADING}Tapped calls{HEADING:#}");
    for (index, run) in runs.iter().enumerate().skip(first) {
        let number = format!("#{}", index + 1);
        let service = safe::cell(&service_of(run), width);
        let protocol = run.spoken().map(|protocol| format!("{protocol}  "));
        put!(
            out,
            "{ACCENT}{number:>4}{ACCENT:#} {BOLD}{service}{BOLD:#}  {DIM}{}{DIM:#}{}",
            protocol.unwrap_or_default(),
            outcome_line(run)
        );
        for finding in &run.findings {
            put!(out, "\n{}", finding::render(finding, run, view));
        }
    }
    out
}
