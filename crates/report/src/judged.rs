//! Chooses the renderer for each format of the results that have a verdict.

use a2alab_chaos::report::ChaosReport;
use a2alab_check::card::CardReport;
use a2alab_check::compare::Comparisons;
use a2alab_check::report::Report;
use a2alab_load::{LoadComparison, LoadResult};
use a2alab_probe::ProbeReport;
use a2alab_suite::report::TestReport;
use quick_junit::TestCase;
use schemars::JsonSchema;
use serde::Serialize;

use crate::sarif::SarifLog;
use crate::sheet::Sheet;
use crate::versioned::Versioned;
use crate::view::View;
use crate::{junit, sarif, sheet, text};

/// A result that passes or fails. It is rendered as a [`Concluded`](crate::Concluded), which adds
/// the exit code.
pub trait Judged: Serialize {
    /// Whether the result's own text says that it failed.
    fn has_failure(&self) -> bool;

    /// Clears the `passed` of a result that has one, since its command fails for another reason.
    fn mark_failed(&mut self) {}

    /// Whether nothing was measured, so that this must not be all that is left of a stored result.
    fn is_blank(&self) -> bool {
        false
    }

    fn text(&self, view: View) -> String;

    /// The content of the Markdown and HTML reports.
    fn sheet(&self) -> Sheet<'_>;

    fn junit_cases(&self) -> Vec<TestCase> {
        junit::of_sheet(&self.sheet())
    }

    fn sarif_log(&self) -> SarifLog {
        SarifLog::default()
    }
}

/// The result of `a2alab test`.
pub type TestDocument = Versioned<TestReport>;

/// The result of `a2alab chaos`.
pub type ChaosDocument = Versioned<ChaosReport>;

/// A comparison of two load results, with the results themselves for the charts.
#[derive(Serialize)]
pub struct ComparedLoads {
    #[serde(flatten)]
    pub comparison: LoadComparison,
    #[serde(skip)]
    pub results: [LoadResult; 2],
}

/// What a command writes to its report files if it stops before it has a result.
#[derive(Debug, Serialize, JsonSchema)]
pub struct NoResult {
    /// Such as `a2alab load`.
    command: String,
    /// Always false.
    passed: bool,
}

impl NoResult {
    pub fn of(command: &str) -> Versioned<Self> {
        let body = Self {
            command: command.to_owned(),
            passed: false,
        };
        Versioned::of_kind("error", body)
    }
}

impl Judged for Versioned<NoResult> {
    fn has_failure(&self) -> bool {
        false
    }

    fn is_blank(&self) -> bool {
        true
    }

    fn text(&self, _: View) -> String {
        format!("{} has no result.\n", self.body.command)
    }

    fn sheet(&self) -> Sheet<'_> {
        sheet::empty(&self.body.command)
    }
}

impl Judged for Report {
    fn has_failure(&self) -> bool {
        self.runs.iter().any(|run| !run.passed())
    }

    fn text(&self, view: View) -> String {
        text::report(&self.runs, view)
    }

    fn sheet(&self) -> Sheet<'_> {
        sheet::of_runs(&self.runs)
    }

    fn junit_cases(&self) -> Vec<TestCase> {
        junit::of_runs(&self.runs)
    }

    fn sarif_log(&self) -> SarifLog {
        sarif::of_runs(&self.runs)
    }
}

impl Judged for Comparisons {
    fn has_failure(&self) -> bool {
        self.worse
    }

    fn text(&self, view: View) -> String {
        text::sheet::render_comparison(&self.sheet(), view)
    }

    fn sheet(&self) -> Sheet<'_> {
        sheet::of_comparisons(self)
    }

    fn junit_cases(&self) -> Vec<TestCase> {
        junit::of_comparisons(self)
    }

    fn sarif_log(&self) -> SarifLog {
        sarif::of_comparisons(self)
    }
}

impl Judged for ProbeReport {
    fn has_failure(&self) -> bool {
        !self.passed()
    }

    fn text(&self, view: View) -> String {
        text::probe::render(self, view)
    }

    fn sheet(&self) -> Sheet<'_> {
        sheet::of_probes(self)
    }

    fn junit_cases(&self) -> Vec<TestCase> {
        junit::of_probes(self)
    }

    fn sarif_log(&self) -> SarifLog {
        sarif::of_probes(self)
    }
}

impl Judged for TestDocument {
    fn has_failure(&self) -> bool {
        !self.body.passed
    }

    fn mark_failed(&mut self) {
        self.body.passed = false;
    }

    fn text(&self, view: View) -> String {
        text::suite::render(&self.body, view)
    }

    fn sheet(&self) -> Sheet<'_> {
        sheet::of_tests(&self.body)
    }

    fn junit_cases(&self) -> Vec<TestCase> {
        junit::of_tests(&self.body)
    }

    fn sarif_log(&self) -> SarifLog {
        sarif::of_tests(&self.body)
    }
}

impl Judged for ChaosDocument {
    fn has_failure(&self) -> bool {
        !self.body.passed
    }

    fn mark_failed(&mut self) {
        self.body.passed = false;
    }

    fn text(&self, view: View) -> String {
        text::chaos::render(&self.body, view)
    }

    fn sheet(&self) -> Sheet<'_> {
        sheet::of_chaos(&self.body)
    }

    fn junit_cases(&self) -> Vec<TestCase> {
        junit::of_chaos(&self.body)
    }

    fn sarif_log(&self) -> SarifLog {
        sarif::of_chaos(&self.body)
    }
}

impl Judged for CardReport {
    fn has_failure(&self) -> bool {
        !self.passed()
    }

    fn text(&self, view: View) -> String {
        text::card::render(self, view)
    }

    fn sheet(&self) -> Sheet<'_> {
        sheet::of_card(self)
    }

    fn junit_cases(&self) -> Vec<TestCase> {
        junit::of_card(self)
    }

    fn sarif_log(&self) -> SarifLog {
        sarif::of_card(self)
    }
}

impl Judged for LoadResult {
    fn has_failure(&self) -> bool {
        !self.passed
    }

    fn mark_failed(&mut self) {
        self.passed = false;
    }

    fn is_blank(&self) -> bool {
        self.counts.streams.completed == 0
    }

    fn text(&self, view: View) -> String {
        text::sheet::render(&self.sheet(), view)
    }

    fn sheet(&self) -> Sheet<'_> {
        sheet::of_load(self)
    }
}

impl Judged for ComparedLoads {
    fn has_failure(&self) -> bool {
        self.comparison.worse
    }

    fn text(&self, view: View) -> String {
        text::sheet::render(&self.sheet(), view)
    }

    fn sheet(&self) -> Sheet<'_> {
        sheet::of_compared_loads(&self.comparison, &self.results)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::style::plain;
    use crate::{html, markdown};

    #[test]
    fn a_models_reply_shows_its_stop_reason_and_token_counts() {
        let choice = json!({"index": 0, "delta": {"content": "Hi"}, "finish_reason": "length"});
        let chunk = json!({"object": "chat.completion.chunk", "choices": [choice]});
        let usage = json!({"choices": [], "usage": {"prompt_tokens": 12, "completion_tokens": 1}});
        let body = format!("data: {chunk}\n\ndata: {usage}\n\ndata: [DONE]\n\n");
        let (runs, _) = a2alab_runner::saved::judge_with_callback(
            body.as_bytes(),
            "reply.txt",
            &Default::default(),
            |_| {},
        );

        let tokens = "12 input tokens, 1 output token";
        let view = View {
            columns: None,
            verbose: false,
        };
        let text = plain(&text::report(&runs, view));
        assert!(
            text.contains(&format!("stop reason: length, {tokens}, 2 characters")),
            "{text}"
        );

        let sheet = sheet::of_runs(&runs);
        for page in [markdown::render(&sheet), html::render(&sheet)] {
            assert!(page.contains("Stop reason: length"), "{page}");
            assert!(page.contains(&format!("Usage: {tokens}")), "{page}");
        }
    }
}
