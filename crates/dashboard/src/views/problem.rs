//! An error as the page shows it.

use a2alab_runner::Problem;
use schemars::JsonSchema;
use serde::Serialize;

use crate::advice::for_the_page;

/// An error, with the next step.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Trouble")]
pub(crate) struct ProblemView {
    message: String,
    /// The next step.
    help: String,
}

impl ProblemView {
    pub fn of(problem: &Problem) -> Self {
        Self {
            message: problem.message.clone(),
            help: for_the_page(&problem.help),
        }
    }
}
