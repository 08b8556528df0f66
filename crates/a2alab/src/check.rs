//! Runs the rules on saved traffic, for users of the library.

use std::io::Read;
use std::sync::Arc;

use a2alab_check::Options;
use a2alab_check::calls::{Extent, judge_saved};
use a2alab_runner::saved;

use crate::{Error, ErrorKind, Verdict};

/// What messages call the traffic.
const NAME: &str = "the input";

/// Judges saved traffic in any layout that `a2alab check` reads, and gives a verdict for each
/// exchange. The exchanges are judged together too.
pub fn check(traffic: impl Read) -> Result<Vec<Verdict>, Error> {
    let options = Arc::new(Options::default());
    let (mut runs, problem) = saved::judge_input(traffic, NAME, &options);
    if let Some(problem) = problem {
        return Err(Error::new(
            ErrorKind::InvalidInput,
            problem.message,
            problem.help,
        ));
    }
    for run in &mut runs {
        NAME.clone_into(&mut run.source);
    }
    judge_saved(&mut runs, Extent::Selection, &options);
    Ok(runs.into_iter().map(Verdict::of).collect())
}
