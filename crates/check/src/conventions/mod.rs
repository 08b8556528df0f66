//! What differs from team to team: artifact names, flags, markers and rule levels.

mod file;

use std::sync::{Arc, LazyLock};

use a2alab_wire::decoder::Event;
use a2alab_wire::event::Target;
use a2alab_wire::json::Json;
pub use file::Conventions;
use file::{Detect, Level};

use crate::channel::{Channel, Channels};
use crate::rule::Rule;
use crate::severity::Severity;

/// The first is always in force.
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
    pub fn built_in() -> &'static [Self] {
        &BUILT_IN
    }
}

/// What an artifact holds, going by its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Unlisted,
    Answer,
    /// The lowest rank wins.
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
    /// The last artifact name and its role, and the last artifact metadata and its flags. Chunk after
    /// chunk repeats both.
    last_name: (String, Role),
    last_metadata: (String, Channels),
}

impl Default for ActiveConventions {
    fn default() -> Self {
        Self::new(BUILT_IN.clone(), 1)
    }
}

impl ActiveConventions {
    /// The general conventions and `chosen`, whatever the stream looks like.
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
            last_name: Default::default(),
            last_metadata: Default::default(),
        }
    }

    /// Later ones come first, since they override earlier ones.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Conventions> {
        self.all
            .iter()
            .zip(&self.is_on)
            .rev()
            .filter_map(|(conventions, is_on)| is_on.then_some(conventions))
    }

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
                && name != self.last_name.0
            {
                self.switch_on(|detect| any_matches(&detect.artifacts, name));
                self.last_name = (name.to_owned(), self.role(name));
            }
        }
        event.each_metadata(|metadata| {
            if metadata.raw() != self.last_metadata.0 {
                self.switch_on(|detect| {
                    metadata
                        .members()
                        .any(|(key, _)| any_matches(&detect.metadata, &key))
                });
            }
        });
        if let Some(metadata) = artifact_metadata
            && metadata.raw() != self.last_metadata.0
        {
            self.last_metadata = (metadata.raw().to_owned(), self.flags(Some(metadata)));
        }
    }

    fn switch_on(&mut self, is_sign: impl Fn(&Detect) -> bool) {
        for (conventions, is_on) in self.all.iter().zip(&mut self.is_on) {
            if !*is_on && is_sign(&conventions.detect) {
                (*is_on, self.last_name, self.last_metadata) =
                    (true, Default::default(), Default::default());
            }
        }
    }

    pub(crate) fn role(&self, name: &str) -> Role {
        if name == self.last_name.0 {
            return self.last_name.1;
        }
        let role = self.iter().find_map(|Conventions { artifacts, .. }| {
            let lists = [
                (&artifacts.answer, Role::Answer),
                (&artifacts.narration, Role::NonAnswer(Channel::Narration)),
                (&artifacts.thought, Role::NonAnswer(Channel::Thought)),
                (&artifacts.tool, Role::NonAnswer(Channel::Tool)),
                (&artifacts.plan, Role::NonAnswer(Channel::Plan)),
            ];
            let rank = artifacts
                .restatement
                .iter()
                .position(|pattern| matches(pattern, name));
            rank.map(|rank| Role::Restatement { rank }).or_else(|| {
                lists
                    .into_iter()
                    .find(|(list, _)| any_matches(list, name))
                    .map(|(_, role)| role)
            })
        });
        role.unwrap_or_default()
    }

    #[inline]
    pub(crate) fn flags(&self, metadata: Option<Json<'_>>) -> Channels {
        match metadata {
            None => Channels::default(),
            Some(metadata) if metadata.raw() == self.last_metadata.0 => self.last_metadata.1,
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

    /// `None` if the rule is off.
    pub(crate) fn severity(&self, rule: &Rule) -> Option<Severity> {
        match self
            .iter()
            .find_map(|conventions| conventions.rules.get(rule.id))
        {
            None => (!rule.opt_in).then_some(rule.level),
            Some(Level::Off) => None,
            Some(Level::Note) => Some(Severity::Note),
            Some(Level::Warning) => Some(Severity::Warning),
            Some(Level::Error) => Some(Severity::Error),
        }
    }
}

fn flag_matches(flag: &str, key: &str, value: &str) -> bool {
    match flag.bytes().position(|byte| byte == b'=') {
        None => value.eq_ignore_ascii_case("true") && matches(flag, key),
        Some(at) => {
            matches(&flag[..at], key)
                && !matches!(value, "" | "null" | "false")
                && matches(&flag[at + 1..], value)
        }
    }
}

fn any_matches(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, text))
}

#[inline]
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    match pattern.as_bytes() {
        [b'*', .., b'*'] => text.contains(&pattern[1..pattern.len() - 1]),
        [b'*', end @ ..] => text.as_bytes().ends_with(end),
        [start @ .., b'*'] => text.as_bytes().starts_with(start),
        _ => pattern == text,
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
    fn a_bare_flag_needs_the_value_true() {
        assert!(flag_matches("thought", "thought", "true"));
        assert!(!flag_matches("thought", "thought", "some text"));
        assert!(flag_matches("*_code=*", "adk_error_code", "Timeout"));
        assert!(!flag_matches("*_code=*", "adk_error_code", "null"));
    }

    #[test]
    fn a_typo_is_shown_at_its_line_with_a_suggestion() {
        let error = crate::yaml::parse::<Conventions>(b"name: x\r\nflgs: {}\r\n").unwrap_err();
        assert!(error.message.contains("line 2"), "{error}");
        assert_eq!(error.suggestion, Some("flags"));
    }
}
