//! One report, many formats. Whatever an agent sent stays text in each of them.

pub mod json;
pub mod rule_pages;
pub mod safe;
pub mod style;
pub mod text;

use a2alab_check::report::Report;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    pub const ALL: [Self; 2] = [Self::Text, Self::Json];

    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Json => "json",
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Text => "txt",
            Self::Json => "json",
        }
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
