//! Runs a comparison, once the flags or a tool's arguments have said what to compare.

use std::path::Path;

use a2alab_check::compare::{Comparison, Comparisons, SlowerLimit, pair};
use a2alab_check::{Options, count_of};
use a2alab_client::Prompt;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Exit, Problem};

use super::side;
use super::side::{Side, Source};
use crate::console::{Console, note};
use crate::live::Screen;

pub struct Plan<'a> {
    pub labels: [String; 2],
    pub texts: Vec<String>,
    pub template: Prompt,
    pub repeat: u16,
    pub save: Option<&'a Path>,
    pub max_slower: &'a [SlowerLimit],
}

impl Plan<'_> {
    /// The exit code says only what kept a side from being compared fairly.
    pub async fn run(
        self,
        sources: [Source; 2],
        options: Options,
        interrupt: &Interrupt,
    ) -> Result<(Comparisons, Exit), Problem> {
        let sides = self.gather(sources, options, interrupt).await?;
        let exit = sides.iter().map(|side| side.exit).max().unwrap_or_default();
        let troubles = sides
            .iter()
            .flat_map(|side| side.troubles.clone())
            .collect();
        let [a, b] = sides.map(Side::finish);
        let pairs = pair(a?, b?);
        for (left_over, name) in pairs
            .left_over
            .into_iter()
            .zip(['A', 'B'])
            .filter(|(count, _)| *count > 0 && !pairs.matched.is_empty())
        {
            note(&format!(
                "left out {} of side {name}, whose message the other side does not have",
                count_of(left_over, "run")
            ));
        }
        let comparisons: Vec<_> = pairs
            .matched
            .iter()
            .filter_map(|[a, b]| Comparison::new(a, b, self.max_slower))
            .collect();
        Ok((Comparisons::new(self.labels, troubles, comparisons), exit))
    }

    /// Reads or records both sides.
    async fn gather(
        &self,
        [a, b]: [Source; 2],
        options: Options,
        interrupt: &Interrupt,
    ) -> Result<[Side; 2], Problem> {
        let mut texts = self.texts.clone();
        let save = self
            .save
            .map(|folder| side::capture_paths(folder, [&a, &b]))
            .transpose()?
            .unwrap_or_default();
        let mut sides = [
            Side::open(a, &self.labels[0], &options, save[0].as_deref(), interrupt).await?,
            Side::open(b, &self.labels[1], &options, save[1].as_deref(), interrupt).await?,
        ];
        // Each message costs money, so with one side down the other is recorded only if it is to be kept.
        if sides.iter().any(Side::is_missing) && self.save.is_none() {
            return Ok(sides);
        }
        if texts.is_empty() {
            texts = sides.iter().flat_map(Side::saved_messages).collect();
        }
        let texts = sides
            .iter()
            .find_map(Side::agent)
            .map(|agent| a2alab_runner::texts_or_example(&texts, agent))
            .unwrap_or_default();
        let mut screen = Screen::quiet(Console::stderr());
        for text in (0..self.repeat).flat_map(|_| &texts) {
            for side in sides.iter_mut().filter(|_| !interrupt.is_set()) {
                side.record(self.template.with_text(text), &mut screen)
                    .await;
            }
        }
        Ok(sides)
    }
}
