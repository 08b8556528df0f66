//! A [`Sheet`] is the content of a report, independent of its format: verdicts, sentences, tables
//! and diffs, grouped into pages and sections.
//!
//! Each `of_*` function builds the sheet of one kind of result. The Markdown, HTML and text
//! layouts and the dashboard then draw any sheet, so they all say the same thing.
//!
//! Nothing in a sheet is escaped: each layout does that for its own format.

mod card;
pub(crate) mod chaos;
mod comparison;
mod diff;
mod errors;
mod load;
mod model;
mod probe;
mod run;
mod suite;
mod trace;
mod trace_picture;

pub(crate) use card::of_card;
pub(crate) use chaos::of_chaos;
pub use chaos::trial_facts;
pub use comparison::of_comparisons;
pub(crate) use comparison::reasons as comparison_reasons;
pub(crate) use errors::{add_errors, empty};
pub(crate) use load::{of_compared_loads, of_load};
pub use model::{
    Cell, CellKind, Chart, ChartPoint, ChartSeries, Edit, EditKind, Section, Sentence, Sheet,
    SheetBlock, SheetOverview, SheetPage, Table, Tone,
};
pub(crate) use probe::of_probes;
pub(crate) use run::of_runs;
pub(crate) use suite::of_tests;
pub use trace_picture::{TraceLine, TracePicture};

/// Says which release of a2alab made the report, and when.
pub(crate) fn generated_by() -> String {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M UTC");
    format!("a2alab {}, {now}", env!("CARGO_PKG_VERSION"))
}

/// Lists each suite once, given the suite of every case in order.
fn list_suites<'a>(suites: impl Iterator<Item = &'a str>) -> String {
    let mut suites: Vec<_> = suites.collect();
    suites.dedup();
    suites.join(", ")
}
