//! Prints a line for each untouched run and each trial, as it ends.

use a2alab_report::text::chaos as text;
use a2alab_suite::ChaosEvent;

use crate::console::{Console, note};

pub struct Progress {
    console: Console,
    case_count: usize,
    /// The case of the latest trial.
    case: Option<String>,
}

impl Progress {
    pub fn new(console: Console) -> Self {
        Self {
            console,
            case_count: 0,
            case: None,
        }
    }

    pub fn show(&mut self, event: ChaosEvent<'_>) {
        match event {
            ChaosEvent::Untouched(case) => {
                self.case_count += 1;
                self.console.write(&text::untouched(case));
            }
            ChaosEvent::Planned { trials } => self.console.write(&text::planned(trials)),
            ChaosEvent::Tried { trial, done, total } => {
                let earlier_case = self.case.replace(trial.case.clone());
                if self.case_count > 1 && earlier_case != self.case {
                    self.console.write(&text::case_heading(trial));
                }
                let view = self.console.view(false);
                self.console
                    .write(&text::progress(trial, done, total, view));
            }
            ChaosEvent::Note(text) => note(text),
        }
    }
}
