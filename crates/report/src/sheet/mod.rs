//! What a report says, apart from how it is laid out. Markdown, HTML and text all draw from this.
//!
//! Nothing here is escaped: each layout does that for its own format.

mod comparison;
mod diff;
mod load;
mod probe;
mod run;
mod suite;
mod tables;
mod verdict;

use a2alab_check::report::{Finding, Run, Severity};
pub use comparison::of_comparisons;
pub use load::{Chart, of_compared_loads, of_load};
pub use probe::of_probes;
use run::clients;
pub use run::of_runs;
use schemars::JsonSchema;
use serde::Serialize;
pub use suite::of_tests;
pub use verdict::{reasons, timing};

#[derive(Debug)]
pub struct Sheet<'a> {
    pub title: &'static str,
    /// What was compared or checked. It is untrusted.
    pub subject: String,
    /// What kept the report from being whole.
    pub troubles: Vec<Line>,
    /// With several pages: the overall verdict, and a row for each.
    pub overview: Option<(Line, Table)>,
    pub pages: Vec<Page<'a>>,
}

/// One run, or one comparison.
#[derive(Debug)]
pub struct Page<'a> {
    /// The user's message. It is untrusted.
    pub message: Option<String>,
    pub verdict: Line,
    pub reasons: Vec<Line>,
    pub sections: Vec<Section<'a>>,
}

#[derive(Debug)]
pub struct Section<'a> {
    pub title: String,
    /// Folded away, or left out unless the view is verbose.
    pub is_detail: bool,
    pub body: Body<'a>,
}

#[derive(Debug)]
pub enum Body<'a> {
    Table(Table),
    /// An agent's text.
    Quote(&'a str),
    /// Words within running text.
    WordDiff(Vec<Edit>),
    /// One step to a line.
    LineDiff(Vec<Edit>),
    Findings(Vec<(&'a Finding, &'a Run)>),
    /// Named runs on one time axis. Only HTML draws it.
    Plot(Vec<(&'a str, &'a Run)>),
    /// Numbers over the seconds of a load. Only HTML draws them.
    Charts(Vec<Chart>),
}

/// A sentence of ours, perhaps followed by untrusted text.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Line {
    pub tone: Tone,
    pub text: String,
    pub quoted: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    #[default]
    Plain,
    Quiet,
    Good,
    Warning,
    Bad,
}

#[derive(Debug, Default)]
pub struct Table {
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Cell {
    pub text: String,
    pub tone: Tone,
    pub kind: CellKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CellKind {
    #[default]
    Ours,
    Number,
    /// From an agent, or from the command line.
    Untrusted,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Edit {
    pub change: Change,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Kept,
    Removed,
    Added,
}

impl<'a> Section<'a> {
    fn new(title: impl Into<String>, body: Body<'a>) -> Self {
        Self {
            title: title.into(),
            is_detail: false,
            body,
        }
    }

    fn detail(self) -> Self {
        Self {
            is_detail: true,
            ..self
        }
    }

    fn is_empty(&self) -> bool {
        match &self.body {
            Body::Table(table) => table.rows.is_empty(),
            Body::Quote(text) => text.trim().is_empty(),
            Body::WordDiff(edits) | Body::LineDiff(edits) => edits.is_empty(),
            Body::Findings(findings) => findings.is_empty(),
            Body::Charts(charts) => charts.is_empty(),
            Body::Plot(lanes) => lanes
                .iter()
                .all(|(_, run)| run.metrics.first_event.is_none()),
        }
    }
}

impl Line {
    fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self {
            tone,
            text: text.into(),
            quoted: None,
        }
    }

    fn quoting(self, quoted: &str) -> Self {
        Self {
            quoted: Some(quoted.to_owned()),
            ..self
        }
    }
}

impl std::fmt::Display for Line {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}", self.text)?;
        self.quoted
            .iter()
            .try_for_each(|quoted| write!(formatter, " {quoted}"))
    }
}

impl Cell {
    fn ours(text: impl ToString) -> Self {
        Self {
            text: text.to_string(),
            ..Self::default()
        }
    }

    fn number(number: impl ToString) -> Self {
        Self {
            kind: CellKind::Number,
            ..Self::ours(number)
        }
    }

    fn untrusted(text: &str) -> Self {
        Self {
            kind: CellKind::Untrusted,
            ..Self::ours(text)
        }
    }

    fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

impl Table {
    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| {
            row.get(column)
                .is_some_and(|cell| cell.kind == CellKind::Number)
        })
    }
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Error => Self::Bad,
            Severity::Warning => Self::Warning,
            Severity::Note => Self::Quiet,
        }
    }
}

/// Which release made the report, and when.
pub fn colophon() -> String {
    format!(
        "a2alab {}, {}",
        env!("CARGO_PKG_VERSION"),
        jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M UTC")
    )
}

/// Marks edits as `git diff --word-diff` does, so that they show without colour.
pub fn marked(edit: &Edit) -> (&'static str, &'static str) {
    match edit.change {
        Change::Kept => ("", ""),
        Change::Removed => ("[-", "-]"),
        Change::Added => ("{+", "+}"),
    }
}

impl Change {
    pub fn sign(self) -> char {
        match self {
            Self::Kept => ' ',
            Self::Removed => '-',
            Self::Added => '+',
        }
    }
}
