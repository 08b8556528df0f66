//! A baseline is a folder with the capture of each case, which a later run is compared with.

use std::path::Path;
use std::sync::Arc;

use a2alab_check::Options;
use a2alab_check::compare::{Comparison, SlowerLimit, TimingChange};
use a2alab_check::report::{Run, Severity};
use a2alab_runner::saved;

use super::expectations::quoted;
use super::report::Mismatch;

/// What is worse than in the baseline, and notes on what is merely different.
pub fn compare(
    file: &Path,
    runs: &[Run],
    options: &Options,
    limits: &[SlowerLimit],
    line: u32,
) -> (Vec<Mismatch>, Vec<String>) {
    if !file.exists() {
        return (
            Vec::new(),
            vec!["the baseline does not have this case".to_owned()],
        );
    }
    let (earlier, problem) = saved::judge(file, &Arc::new(options.clone()));
    if let Some(problem) = problem.filter(|_| !runs.is_empty()) {
        return (
            vec![Mismatch::new(
                line,
                "the baseline",
                "to be readable",
                problem.message,
            )],
            Vec::new(),
        );
    }
    let earlier = earlier.into_iter().filter(|run| run.details.is_message);
    let (mut worse, mut notes) = (Vec::new(), Vec::new());
    for (old, new) in earlier.zip(runs) {
        let Some(comparison) = Comparison::new(&[old], std::slice::from_ref(new), limits) else {
            continue;
        };
        let introduced = new
            .findings
            .iter()
            .filter(|it| comparison.introduced.contains(&it.rule) && it.severity > Severity::Note);
        worse.extend(introduced.map(|it| {
            Mismatch::new(
                line,
                format!("the rule {}", it.rule),
                "no finding, as in the baseline",
                &it.message,
            )
        }));
        let slower = comparison
            .timings
            .iter()
            .filter(|timing| timing.breaks_limit)
            .filter_map(TimingChange::described);
        worse.extend(slower.map(|actual| {
            Mismatch::new(
                line,
                "the time",
                "within --max-slower of the baseline",
                actual,
            )
        }));
        notes.extend(
            comparison
                .fixed
                .iter()
                .map(|rule| format!("{rule} is fixed since the baseline")),
        );
        notes.extend((!comparison.same_answer).then(|| {
            format!(
                "the answer has changed from {}",
                quoted(&comparison.a.answer)
            )
        }));
    }
    (worse, notes)
}
