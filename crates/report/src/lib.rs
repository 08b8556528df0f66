//! One report, many formats. Whatever an agent sent stays text in each of them.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod html;
pub mod json;
mod junit;
mod load;
mod markdown;
pub mod rule_pages;
mod sarif;
pub mod sheet;
pub mod style;
pub mod text;
mod versioned;

use a2alab_check::card::CardReport;
use a2alab_check::compare::Comparisons;
use a2alab_check::report::Report;
use a2alab_probe::ProbeReport;
use a2alab_suite::report::TestReport;
pub use load::ComparedLoads;
pub use versioned::{ApprovalList, Done, Shown, TaskList, Versioned};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Html,
    Junit,
    Sarif,
}

impl Format {
    pub const ALL: [Self; 6] = [
        Self::Text,
        Self::Json,
        Self::Markdown,
        Self::Html,
        Self::Junit,
        Self::Sarif,
    ];

    pub fn name(self) -> &'static str {
        ["text", "json", "markdown", "html", "junit", "sarif"][self as usize]
    }

    pub fn extension(self) -> &'static str {
        ["txt", "json", "md", "html", "xml", "sarif"][self as usize]
    }
}

/// How much to show, and how wide.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// `None` off a terminal, where prose is left unwrapped so that it can be searched.
    pub columns: Option<usize>,
    pub verbose: bool,
}

impl View {
    /// The width for tables and previews.
    pub fn width(self) -> usize {
        self.columns.unwrap_or(120).min(160)
    }

    /// Breaks `text` into lines that fit beside `indent` columns.
    pub fn wrap(self, text: &str, indent: usize) -> Vec<String> {
        match self.columns {
            Some(_) => textwrap::wrap(text, self.width().saturating_sub(indent + 1).max(20))
                .into_iter()
                .map(Into::into)
                .collect(),
            None => text.split('\n').map(Into::into).collect(),
        }
    }
}

pub trait Document {
    fn render(&self, format: Format, view: View) -> String;
}

impl Document for Report {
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

impl Document for Comparisons {
    fn render(&self, format: Format, view: View) -> String {
        match format {
            Format::Text => text::sheet(&sheet::of_comparisons(self), view),
            Format::Json => json::to_string(self),
            Format::Markdown => markdown::render(&sheet::of_comparisons(self)),
            Format::Html => html::render(&sheet::of_comparisons(self)),
            Format::Junit => junit::of_comparisons(self),
            Format::Sarif => sarif::of_comparisons(self),
        }
    }
}

impl Document for ProbeReport {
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

pub type TestDocument = Versioned<TestReport>;

impl Document for TestDocument {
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

/// A card has only text and JSON.
impl Document for CardReport {
    fn render(&self, format: Format, view: View) -> String {
        if format == Format::Json {
            json::to_string(self)
        } else {
            text::card::render(self, view)
        }
    }
}

/// Appends a formatted line to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr) => { $out.push('\n') };
    ($out:expr, $($format:tt)+) => {{
        use std::fmt::Write as _;
        _ = writeln!($out, $($format)+);
    }};
}
use put;
