//! Runs the rules on saved traffic, for users of the library.

use std::io::Read;
use std::sync::Arc;

use a2alab_check::Options;
use a2alab_runner::saved;

use crate::{Error, ErrorKind, Verdict};

/// Judges saved traffic in any layout that `a2alab check` reads, and gives a verdict for each
/// exchange.
pub fn check(traffic: impl Read) -> Result<Vec<Verdict>, Error> {
    let options = Arc::new(Options::default());
    let (runs, problem) = saved::judge_input(traffic, "the input", &options);
    if let Some(problem) = problem {
        return Err(Error::new(
            ErrorKind::InvalidInput,
            problem.message,
            problem.help,
        ));
    }
    Ok(runs.into_iter().map(Verdict::of).collect())
}
