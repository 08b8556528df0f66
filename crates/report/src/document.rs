//! Chooses the renderer for each kind of result and each format.

use a2alab_check::card::CardReport;
use a2alab_check::compare::Comparisons;
use a2alab_check::report::Report;
use a2alab_load::{LoadComparison, LoadResult};
use a2alab_probe::ProbeReport;
use a2alab_suite::report::TestReport;

use crate::format::Format;
use crate::sheet::Sheet;
use crate::versioned::{Printable, Versioned};
use crate::view::View;
use crate::{html, json, junit, markdown, sarif, sheet, text};

/// A command's result, which can be printed or written to a report file.
pub trait Renderable {
    /// Renders the result. One that has no such `format` is rendered as text.
    fn render(&self, format: Format, view: View) -> String;
}

/// The result of `a2alab test`.
pub type TestDocument = Versioned<TestReport>;

/// A comparison of two load results, with the results themselves for the charts.
pub struct ComparedLoads {
    pub comparison: LoadComparison,
    pub results: [LoadResult; 2],
}

impl Renderable for Report {
    fn render(&self, format: Format, view: View) -> String {
        match format {
            Format::Text => text::report(&self.runs, view),
            Format::Json => json::to_string(self),
            Format::Markdown => markdown::render(&sheet::of_runs(&self.runs)),
            Format::Html => html::render(&sheet::of_runs(&self.runs)),
            Format::Junit => junit::of_runs(&self.runs),
            Format::Sarif => sarif::of_runs(&self.runs),
        }
    }
}

impl Renderable for Comparisons {
    fn render(&self, format: Format, view: View) -> String {
        match format {
            Format::Text => text::sheet::render_comparison(&sheet::of_comparisons(self), view),
            Format::Json => json::to_string(self),
            Format::Markdown => markdown::render(&sheet::of_comparisons(self)),
            Format::Html => html::render(&sheet::of_comparisons(self)),
            Format::Junit => junit::of_comparisons(self),
            Format::Sarif => sarif::of_comparisons(self),
        }
    }
}

impl Renderable for ProbeReport {
    fn render(&self, format: Format, view: View) -> String {
        match format {
            Format::Text => text::probe::render(self, view),
            Format::Json => json::to_string(self),
            Format::Markdown => markdown::render(&sheet::of_probes(self)),
            Format::Html => html::render(&sheet::of_probes(self)),
            Format::Junit => junit::of_probes(self),
            Format::Sarif => sarif::of_probes(self),
        }
    }
}

impl Renderable for TestDocument {
    fn render(&self, format: Format, view: View) -> String {
        let report = &self.body;
        match format {
            Format::Text => text::suite::render(report, view),
            Format::Json => json::to_string(self),
            Format::Markdown => markdown::render(&sheet::of_tests(report)),
            Format::Html => html::render(&sheet::of_tests(report)),
            Format::Junit => junit::of_tests(report),
            Format::Sarif => sarif::of_tests(report),
        }
    }
}

impl Renderable for CardReport {
    fn render(&self, format: Format, view: View) -> String {
        match format {
            Format::Json => json::to_string(self),
            _ => text::card::render(self, view),
        }
    }
}

impl<T: Printable> Renderable for Versioned<T> {
    fn render(&self, format: Format, view: View) -> String {
        match format {
            Format::Json => json::to_string(self),
            _ => self.body.text(view),
        }
    }
}

impl Renderable for LoadResult {
    fn render(&self, format: Format, view: View) -> String {
        match format {
            Format::Json => json::to_string(self),
            _ => render_load_sheet(&sheet::of_load(self), format, view),
        }
    }
}

impl Renderable for ComparedLoads {
    fn render(&self, format: Format, view: View) -> String {
        if format == Format::Json {
            return json::to_string(&self.comparison);
        }
        let sheet = sheet::of_compared_loads(&self.comparison, &self.results);
        render_load_sheet(&sheet, format, view)
    }
}

fn render_load_sheet(sheet: &Sheet<'_>, format: Format, view: View) -> String {
    match format {
        Format::Markdown => markdown::render(sheet),
        Format::Html => html::render(sheet),
        Format::Junit => junit::of_sheet(sheet),
        _ => text::sheet::render(sheet, view),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::style::plain;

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
