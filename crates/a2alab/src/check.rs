//! The rules, on saved bytes.

use std::io::Read;
use std::sync::Arc;

use a2alab_check::Options;

use crate::{Error, ErrorKind, Verdict};

/// Judges saved traffic in any layout that `a2alab check` reads, and gives a verdict for each exchange.
pub fn check(traffic: impl Read) -> Result<Vec<Verdict>, Error> {
    match a2alab_runner::saved::judge_input(traffic, "the input", &Arc::new(Options::default())) {
        (_, Some(problem)) => Err(Error::new(
            ErrorKind::InvalidInput,
            problem.message,
            problem.help,
        )),
        (runs, None) => Ok(runs.into_iter().map(Verdict::of).collect()),
    }
}
