//! Renders a2alab's results as text, JSON, Markdown, HTML, JUnit XML and SARIF.
//!
//! [`Concluded::render`] renders a result that has a verdict, and [`Versioned::render`] any other.
//! Every format escapes what an agent sent, so that it cannot become markup or a terminal command.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

pub mod clip;
mod conclusion;
pub mod facts;
mod format;
mod html;
pub mod json;
mod judged;
mod junit;
mod macros;
mod markdown;
pub mod rule_pages;
mod run_list;
mod sarif;
pub mod sheet;
pub mod style;
pub mod text;
mod versioned;
mod view;

pub use conclusion::Concluded;
pub use format::Format;
pub use judged::{ChaosDocument, ComparedLoads, Judged, NoResult, TestDocument};
pub use run_list::{RunEntry, RunList};
pub use versioned::{ApprovalList, Done, Printable, TaskList, Versioned};
pub use view::View;
