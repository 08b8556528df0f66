//! Runs a comparison, once the flags or a tool's arguments have said what to compare.

mod side;
mod source;

use std::path::Path;

use a2alab_check::Options;
use a2alab_check::compare::{ComparedRequest, Comparison, Comparisons, SlowerLimit, pair};
use a2alab_client::Prompt;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Exit, Problem};
use side::ComparisonSide;
pub use source::{SideSource, capture_path, is_saved_side};

use crate::console::{Console, note};
use crate::live::Screen;

/// What to send to the two sides of a comparison, and how to judge the difference.
pub struct ComparisonPlan<'a> {
    pub labels: [String; 2],
    /// The messages to send. If there are none, those of a saved side are sent, or else the card's
    /// example.
    pub texts: Vec<String>,
    pub template: Prompt,
    pub repeat: u16,
    /// The folder for the captures of live sides.
    pub save: Option<&'a Path>,
    pub max_slower: &'a [SlowerLimit],
}

impl ComparisonPlan<'_> {
    /// Runs the comparison. The exit code says only what kept a side from being compared fairly.
    pub async fn run(
        self,
        sources: [SideSource; 2],
        options: Options,
        interrupt: &Interrupt,
    ) -> Result<(Comparisons, Exit), Problem> {
        let mut sides = self.gather(sources, options, interrupt).await?;
        if sides.iter().all(ComparisonSide::has_only_refusals) {
            sides[1].report_nothing_to_compare();
        }
        let exit = sides.iter().map(|side| side.exit).max().unwrap_or_default();
        let errors = sides.iter().flat_map(|side| side.errors.clone()).collect();
        let [a, b] = sides.map(ComparisonSide::finish);
        let a = a?;
        let b = b?;
        note_one_sided_taps([&a, &b]);
        let pairs = pair(a, b);
        let comparisons: Vec<_> = pairs
            .matched
            .into_iter()
            .filter_map(|[a, b]| Comparison::of_requests(a, b, self.max_slower))
            .collect();
        let mut comparisons = Comparisons::new(self.labels, errors, comparisons);
        comparisons.left_over = pairs.left_over;
        for text in comparisons.left_out() {
            note(&text);
        }
        Ok((comparisons, exit))
    }

    /// Reads or records both sides.
    async fn gather(
        &self,
        sources: [SideSource; 2],
        options: Options,
        interrupt: &Interrupt,
    ) -> Result<[ComparisonSide; 2], Problem> {
        let save = match self.save {
            Some(folder) => source::capture_paths(folder, &sources)?,
            None => [None, None],
        };
        let [a, b] = sources;
        let mut sides = [
            ComparisonSide::open(a, &self.labels[0], &options, save[0].as_deref(), interrupt)
                .await?,
            ComparisonSide::open(b, &self.labels[1], &options, save[1].as_deref(), interrupt)
                .await?,
        ];
        // Each message costs money, so with one side down the other is recorded only if it is to be
        // kept.
        if sides.iter().any(ComparisonSide::is_missing) && self.save.is_none() {
            return Ok(sides);
        }
        let texts = self.texts_to_send(&sides);
        let mut screen = Screen::quiet(Console::stderr());
        for _ in 0..self.repeat {
            for text in &texts {
                for side in &mut sides {
                    if interrupt.is_set() {
                        break;
                    }
                    side.record(self.template.with_text(text), &mut screen)
                        .await;
                }
            }
        }
        Ok(sides)
    }

    fn texts_to_send(&self, sides: &[ComparisonSide; 2]) -> Vec<String> {
        let Some(agent) = sides.iter().find_map(ComparisonSide::agent) else {
            return Vec::new();
        };
        if !self.texts.is_empty() {
            return self.texts.clone();
        }
        let saved: Vec<_> = sides
            .iter()
            .flat_map(ComparisonSide::saved_messages)
            .collect();
        a2alab_runner::texts_or_example(&saved, agent)
    }
}

fn note_one_sided_taps(sides: [&[ComparedRequest]; 2]) {
    let letter = match sides.map(|side| side.first().map(ComparedRequest::is_traced)) {
        [Some(true), Some(false)] => 'A',
        [Some(false), Some(true)] => 'B',
        _ => return,
    };
    note(&format!(
        "only side {letter} has tapped calls, so they are left out; `trace --start --save` records them"
    ));
}
