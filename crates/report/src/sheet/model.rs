//! The types that a sheet is made of.

use std::fmt;

use a2alab_check::report::{Finding, Run, Severity};
use schemars::JsonSchema;
use serde::Serialize;

use super::trace_picture::TracePicture;

/// The content of a whole report.
#[derive(Debug)]
pub struct Sheet<'a> {
    pub(crate) title: &'static str,
    /// What was compared or checked. It is untrusted.
    pub(crate) subject: String,
    /// The errors that left the report incomplete.
    pub(crate) errors: Vec<Sentence>,
    pub overview: Option<SheetOverview>,
    pub pages: Vec<SheetPage<'a>>,
}

/// The opening of a report on several things: the overall verdict, and a row for each thing.
#[derive(Debug)]
pub struct SheetOverview {
    pub verdict: Sentence,
    pub(crate) table: Table,
}

/// The part of a report that is about one run, comparison, probe or case.
#[derive(Debug)]
pub struct SheetPage<'a> {
    /// The user's message. It is untrusted.
    pub message: Option<String>,
    pub verdict: Sentence,
    /// The sentences that are listed under the verdict.
    pub reasons: Vec<Sentence>,
    pub sections: Vec<Section<'a>>,
}

/// A titled part of a page.
#[derive(Debug)]
pub struct Section<'a> {
    pub title: String,
    /// Whether the section is collapsed, or in a terminal left out unless the view is verbose.
    pub is_detail: bool,
    pub body: SheetBlock<'a>,
}

/// The content of a section.
#[derive(Debug)]
pub enum SheetBlock<'a> {
    Table(Table),
    /// Untrusted text, such as an agent's answer.
    Quote(&'a str),
    /// A command for the user to copy, which is never wrapped. It is untrusted.
    Command(&'a str),
    /// A diff of the words in running text.
    WordDiff(Vec<Edit>),
    /// A diff with one edit on each line.
    LineDiff(Vec<Edit>),
    /// Findings, each with the run that it is about.
    Findings(Vec<(&'a Finding, &'a Run)>),
    /// Named runs, drawn on one time axis.
    Plot(Vec<(&'a str, &'a Run)>),
    Charts(Vec<Chart>),
    /// The calls that a request caused.
    Trace(TracePicture),
}

/// A line chart over the seconds of a load.
#[derive(Debug)]
pub struct Chart {
    pub(crate) title: &'static str,
    /// The end of the time axis, in seconds.
    pub(crate) span: f64,
    pub(crate) series: Vec<ChartSeries>,
}

/// One line of a chart.
#[derive(Debug)]
pub struct ChartSeries {
    /// The line's name in the legend. A chart's only line has an empty one.
    pub(crate) name: &'static str,
    pub(crate) points: Vec<ChartPoint>,
}

/// A value at one second of a run.
#[derive(Debug)]
pub struct ChartPoint {
    pub(crate) second: f64,
    pub(crate) value: f64,
}

/// A sentence of ours, perhaps followed by untrusted text.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Line")]
pub struct Sentence {
    pub(crate) tone: Tone,
    pub(crate) text: String,
    pub(crate) quoted: Option<String>,
}

/// Whether a text is good news or bad, which sets its colour.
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

/// Rows of cells under a header.
#[derive(Debug, Default)]
pub struct Table {
    /// Words of ours, or the names of services, which have no character that a format acts on.
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

/// One cell of a table.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Cell {
    pub(crate) text: String,
    pub(crate) tone: Tone,
    pub(crate) kind: CellKind,
    /// The index of the page that tells more.
    #[serde(skip)]
    pub(crate) page: Option<usize>,
}

/// What a cell holds, which decides how it is aligned and escaped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CellKind {
    #[default]
    Ours,
    Number,
    /// From an agent, or from the command line.
    Untrusted,
}

/// One stretch of text in the difference between two answers.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Edit {
    pub change: EditKind,
    pub text: String,
}

/// Whether a stretch of text is in both answers or in only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Change")]
pub enum EditKind {
    Kept,
    Removed,
    Added,
}

impl<'a> Sheet<'a> {
    /// Returns the pages with their indexes: those that fail, those that warn, and then the rest.
    pub fn failures_first(&self) -> Vec<(usize, &SheetPage<'a>)> {
        let mut pages: Vec<_> = self.pages.iter().enumerate().collect();
        pages.sort_by_key(|(_, page)| page.verdict.tone.rank());
        pages
    }
}

impl<'a> Section<'a> {
    pub(super) fn new(title: impl Into<String>, body: SheetBlock<'a>) -> Self {
        Self {
            title: title.into(),
            is_detail: false,
            body,
        }
    }

    pub(super) fn table(title: &str, table: Table) -> Self {
        Self::new(title, SheetBlock::Table(table))
    }

    pub(super) fn into_detail(self) -> Self {
        Self {
            is_detail: true,
            ..self
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        match &self.body {
            SheetBlock::Table(table) => table.rows.is_empty(),
            SheetBlock::Quote(text) | SheetBlock::Command(text) => text.trim().is_empty(),
            SheetBlock::WordDiff(edits) | SheetBlock::LineDiff(edits) => edits.is_empty(),
            SheetBlock::Findings(findings) => findings.is_empty(),
            SheetBlock::Charts(charts) => charts.is_empty(),
            SheetBlock::Trace(picture) => picture.lines.is_empty(),
            SheetBlock::Plot(runs) => runs
                .iter()
                .all(|(_, run)| run.metrics.first_event.is_none()),
        }
    }
}

impl SheetBlock<'_> {
    /// Returns whether this is a picture, which the text and Markdown layouts leave out.
    pub(crate) fn is_drawing(&self) -> bool {
        matches!(self, Self::Plot(_) | Self::Charts(_))
    }
}

impl Sentence {
    pub(super) fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self {
            tone,
            text: text.into(),
            quoted: None,
        }
    }

    /// Builds "Passed: `detail`" or "Failed: `detail`".
    pub(super) fn verdict(passed: bool, detail: &str) -> Self {
        let word = if passed { "Passed" } else { "Failed" };
        Self::new(Tone::of_success(passed), format!("{word}: {detail}"))
    }

    /// Adds untrusted text after the sentence.
    pub(super) fn quoting(self, quoted: &str) -> Self {
        Self {
            quoted: Some(quoted.to_owned()),
            ..self
        }
    }
}

impl fmt::Display for Sentence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.quoted {
            Some(quoted) => write!(formatter, "{} {quoted}", self.text),
            None => formatter.write_str(&self.text),
        }
    }
}

impl Cell {
    /// Builds a cell of a2alab's own words, which a layout need not fence off.
    pub(super) fn trusted(text: impl ToString) -> Self {
        Self {
            text: text.to_string(),
            ..Self::default()
        }
    }

    pub(super) fn number(number: impl ToString) -> Self {
        Self {
            kind: CellKind::Number,
            ..Self::trusted(number)
        }
    }

    pub(super) fn untrusted(text: &str) -> Self {
        Self {
            kind: CellKind::Untrusted,
            ..Self::trusted(text)
        }
    }

    pub(super) fn with_tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub(super) fn linking_to(self, page: Option<usize>) -> Self {
        Self { page, ..self }
    }
}

impl Table {
    pub(super) fn new(header: &[impl ToString], rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        Self {
            header: header.iter().map(ToString::to_string).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    /// Returns a copy with the rows that fail first, and then those that warn.
    pub(crate) fn failures_first(&self) -> Self {
        let mut rows = self.rows.clone();
        rows.sort_by_key(|row| row.iter().map(|cell| cell.tone.rank()).min());
        Self::new(&self.header, rows)
    }

    /// Returns whether `column` holds a number in any row, and so is aligned to the right.
    pub(crate) fn is_numeric(&self, column: usize) -> bool {
        let mut cells = self.rows.iter().filter_map(|row| row.get(column));
        cells.any(|cell| cell.kind == CellKind::Number)
    }
}

impl Tone {
    /// Returns whether it marks a failure or a warning.
    pub(crate) fn is_bad_news(self) -> bool {
        matches!(self, Self::Bad | Self::Warning)
    }

    /// The worse the news, the lower its rank.
    fn rank(self) -> u8 {
        match self {
            Self::Bad => 0,
            Self::Warning => 1,
            Self::Plain | Self::Quiet | Self::Good => 2,
        }
    }

    pub(super) fn of_success(passed: bool) -> Self {
        if passed { Self::Good } else { Self::Bad }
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

impl Edit {
    /// Returns the text between its [markers](EditKind::markers).
    pub(crate) fn with_markers(&self) -> String {
        let (open, close) = self.change.markers();
        [open, &self.text, close].concat()
    }
}

impl EditKind {
    /// Returns the brackets of `git diff --word-diff`, which show an edit without colour.
    pub(crate) fn markers(self) -> (&'static str, &'static str) {
        match self {
            Self::Kept => ("", ""),
            Self::Removed => ("[-", "-]"),
            Self::Added => ("{+", "+}"),
        }
    }

    /// Returns the character that starts a line of a unified diff.
    pub(crate) fn sign(self) -> char {
        match self {
            Self::Kept => ' ',
            Self::Removed => '-',
            Self::Added => '+',
        }
    }
}
