//! What differs from team to team: artifact names, flags, markers and rule levels.

mod file;
mod glob;

use std::sync::{Arc, LazyLock};

use a2alab_wire::decoder::Event;
use a2alab_wire::event::Target;
use a2alab_wire::json::Json;
pub use file::Conventions;
use file::{Detect, Level};
pub(crate) use glob::matches;
use glob::{any_matches, flag_matches};

use crate::channel::{Channel, Channels};
use crate::rule::Rule;
use crate::severity::Severity;

/// The built-in conventions. The first, the general ones, are always on.
static BUILT_IN: LazyLock<Arc<[Conventions]>> = LazyLock::new(|| {
    [
        include_str!("general.yaml"),
        include_str!("adk.yaml"),
        include_str!("caipe.yaml"),
    ]
    .map(|text| crate::yaml::parse(text.as_bytes()).expect("built-in conventions are valid"))
    .into()
});

impl Conventions {
    /// Returns the conventions that come with a2alab.
    pub fn built_in() -> &'static [Self] {
        &BUILT_IN
    }

    /// Returns the role of an artifact, if one of these conventions' lists has its name.
    fn role(&self, name: &str) -> Option<ArtifactRole> {
        let artifacts = &self.artifacts;
        if let Some(rank) = artifacts
            .restatement
            .iter()
            .position(|pattern| matches(pattern, name))
        {
            return Some(ArtifactRole::Restatement { rank });
        }
        let lists = [
            (&artifacts.answer, ArtifactRole::Answer),
            (
                &artifacts.narration,
                ArtifactRole::NonAnswer(Channel::Narration),
            ),
            (
                &artifacts.thought,
                ArtifactRole::NonAnswer(Channel::Thought),
            ),
            (&artifacts.tool, ArtifactRole::NonAnswer(Channel::Tool)),
            (&artifacts.plan, ArtifactRole::NonAnswer(Channel::Plan)),
        ];
        let (_, role) = lists
            .into_iter()
            .find(|(list, _)| any_matches(list, name))?;
        Some(role)
    }
}

/// What an artifact holds, going by its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ArtifactRole {
    #[default]
    Unlisted,
    Answer,
    /// The whole answer again. Of several such artifacts, the one with the lowest rank wins.
    Restatement {
        rank: usize,
    },
    NonAnswer(Channel),
}

/// The conventions that apply to one stream. By default they are chosen from its events.
#[derive(Clone, Debug)]
pub struct ActiveConventions {
    all: Arc<[Conventions]>,
    is_on: Vec<bool>,
    /// The role of the last artifact name. Chunk after chunk repeats the name.
    last_name: Cached<ArtifactRole>,
    /// The flags in the last artifact metadata, by its JSON. Chunks repeat that too.
    last_metadata: Cached<Channels>,
}

/// The result of the last look-up, with the text that was looked up.
#[derive(Clone, Debug, Default)]
struct Cached<T> {
    key: String,
    value: T,
}

impl Default for ActiveConventions {
    fn default() -> Self {
        Self::new(BUILT_IN.clone(), 1)
    }
}

impl ActiveConventions {
    /// Uses the general conventions and `chosen`, whatever the stream looks like.
    pub fn exactly(chosen: Vec<Conventions>) -> Self {
        let all: Arc<[Conventions]> = BUILT_IN[..1].iter().cloned().chain(chosen).collect();
        Self::new(all.clone(), all.len())
    }

    fn new(all: Arc<[Conventions]>, on_from_the_start: usize) -> Self {
        let is_on = (0..all.len())
            .map(|index| index < on_from_the_start)
            .collect();
        Self {
            all,
            is_on,
            last_name: Cached::default(),
            last_metadata: Cached::default(),
        }
    }

    /// Iterates over the conventions that are on. Later ones come first, since they override
    /// earlier ones.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Conventions> {
        self.all
            .iter()
            .zip(&self.is_on)
            .rev()
            .filter_map(|(conventions, is_on)| is_on.then_some(conventions))
    }

    /// Returns the names of the conventions that are on, apart from the general ones.
    pub(crate) fn names(&self) -> Vec<String> {
        self.iter()
            .map(|conventions| conventions.name.clone())
            .filter(|name| *name != BUILT_IN[0].name)
            .collect()
    }

    /// Switches on the built-in conventions that an event shows signs of.
    pub(crate) fn detect(&mut self, event: &Event<'_>) {
        let mut artifact_metadata = None;
        for content in event.contents() {
            let Target::Block(block) = &content.target else {
                continue;
            };
            artifact_metadata = content.metadata;
            if let Some(name) = block.name
                && name != self.last_name.key
            {
                self.switch_on(|detect| any_matches(&detect.artifacts, name));
                self.last_name = Cached {
                    key: name.to_owned(),
                    value: self.role(name),
                };
            }
        }
        event.each_metadata(|metadata| {
            if metadata.raw() != self.last_metadata.key {
                self.switch_on(|detect| {
                    metadata
                        .members()
                        .any(|(key, _)| any_matches(&detect.metadata, &key))
                });
            }
        });
        if let Some(metadata) = artifact_metadata
            && metadata.raw() != self.last_metadata.key
        {
            self.last_metadata = Cached {
                key: metadata.raw().to_owned(),
                value: self.flags(Some(metadata)),
            };
        }
    }

    /// Switches on the conventions whose `detect` section passes `is_sign`.
    fn switch_on(&mut self, is_sign: impl Fn(&Detect) -> bool) {
        for (conventions, is_on) in self.all.iter().zip(&mut self.is_on) {
            if !*is_on && is_sign(&conventions.detect) {
                *is_on = true;
                self.last_name = Cached::default();
                self.last_metadata = Cached::default();
            }
        }
    }

    /// Returns what an artifact of this name holds.
    pub(crate) fn role(&self, name: &str) -> ArtifactRole {
        if name == self.last_name.key {
            return self.last_name.value;
        }
        self.iter()
            .find_map(|conventions| conventions.role(name))
            .unwrap_or_default()
    }

    /// Returns the channels that `metadata` flags its content as.
    #[inline]
    pub(crate) fn flags(&self, metadata: Option<Json<'_>>) -> Channels {
        match metadata {
            None => Channels::default(),
            Some(metadata) if metadata.raw() == self.last_metadata.key => self.last_metadata.value,
            Some(metadata) => self.look_up_flags(metadata),
        }
    }

    fn look_up_flags(&self, metadata: Json<'_>) -> Channels {
        let mut found = Channels::default();
        for (key, value) in metadata.members() {
            let value = value.to_text();
            for Conventions { flags, .. } in self.iter() {
                let lists = [
                    (&flags.answer, Channel::Answer),
                    (&flags.narration, Channel::Narration),
                    (&flags.thought, Channel::Thought),
                    (&flags.tool, Channel::Tool),
                    (&flags.plan, Channel::Plan),
                    (&flags.error, Channel::Error),
                ];
                for (list, channel) in lists {
                    if list.iter().any(|flag| flag_matches(flag, &key, &value)) {
                        found = found.with(channel);
                    }
                }
            }
        }
        found
    }

    /// Returns the rule's severity under these conventions, or `None` if it is off.
    pub(crate) fn severity(&self, rule: &Rule) -> Option<Severity> {
        let level = self
            .iter()
            .find_map(|conventions| conventions.rules.get(rule.id));
        match level {
            None => (!rule.opt_in).then_some(rule.level),
            Some(Level::Off) => None,
            Some(Level::Note) => Some(Severity::Note),
            Some(Level::Warning) => Some(Severity::Warning),
            Some(Level::Error) => Some(Severity::Error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_stream_chooses_its_conventions() {
        let run = stream()
            .artifact("a", "Hi")
            .flagged(&["adk_author"])
            .done()
            .run();
        assert_eq!(run.conventions, ["adk"]);
        assert_eq!(answer("Hi").run().conventions, [""; 0]);
    }

    #[test]
    fn given_conventions_replace_the_detected_ones() {
        let stream = stream()
            .artifact("streaming_result", "Hi")
            .artifact("notes", "Busy")
            .done();
        let run = stream
            .under("{name: ours, artifacts: {narration: [note*]}}")
            .run();
        assert_eq!(
            (run.answer.as_str(), run.conventions, run.findings.len()),
            ("Hi", vec!["ours".to_owned()], 0)
        );
    }

    #[test]
    fn a_typo_is_shown_at_its_line_with_a_suggestion() {
        let error = crate::yaml::parse::<Conventions>(b"name: x\r\nflgs: {}\r\n").unwrap_err();
        assert!(error.message.contains("line 2"), "{error}");
        assert_eq!(error.suggestion, Some("flags"));
    }
}
