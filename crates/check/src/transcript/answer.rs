//! Assembles the answer: the text that the user ends up with.

use std::borrow::Cow;
use std::ops::Range;

use super::artifacts::Artifact;
use super::notes::without_notes;
use super::restatement;
use super::restatement::Restated;
use super::sourced_text::{EventPosition, SourcedText};
use super::state::Transcript;

use crate::conventions::ArtifactRole;

/// What stands between two artifacts in the answer.
const SEPARATOR: &str = "\n\n";

/// Where the answer was found, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnswerSource {
    Artifacts,
    Messages,
    Closing,
    Progress,
    History,
}

/// The text that the user ends up with, and how it came about.
#[derive(Debug)]
pub struct Answer<'a> {
    pub text: Cow<'a, SourcedText>,
    pub source: AnswerSource,
    /// The artifacts that `text` joins. It is empty unless the answer is made of whole artifacts.
    pub artifacts: Vec<&'a Artifact>,
    /// The artifact that conventions declare to be the whole answer again.
    pub declared: Option<&'a Artifact>,
    /// Artifacts that are counted once, though nothing declares them restatements.
    pub restated: Vec<Restated<'a>>,
    /// The answer as status messages streamed it, if they did.
    pub streamed: Option<SourcedText>,
    /// Other artifact text that people saw.
    superseded: Vec<&'a SourcedText>,
    /// The event that first showed the answer's opening words.
    pub first_seen: Option<EventPosition>,
}

/// An artifact as the last turn of its task left it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EarlierArtifact {
    id: String,
    text: String,
}

impl EarlierArtifact {
    /// Lists the artifacts of `transcript`, sorted by id.
    pub(crate) fn all_of(transcript: &Transcript) -> Vec<Self> {
        let artifacts = transcript.artifacts.with_ids().map(|(id, artifact)| Self {
            id: id.to_owned(),
            text: artifact.text.as_str().to_owned(),
        });
        let mut artifacts: Vec<_> = artifacts.collect();
        artifacts.sort_unstable();
        artifacts
    }
}

impl<'a> Answer<'a> {
    pub fn assemble(transcript: &'a Transcript) -> Self {
        Self::apart_from(transcript, &[])
    }

    /// What is known to be the answer before the turn is over. Text in statuses may yet prove a mere note.
    pub fn so_far(transcript: &Transcript, earlier: &[EarlierArtifact]) -> String {
        let text = Answer::from_artifacts(&new_artifacts(transcript, earlier)).text;
        let known = if text.is_blank() {
            &transcript.messages.text
        } else {
            &text
        };
        known.as_str().to_owned()
    }

    /// Assembles the answer without the artifacts that are as the `earlier` turn left them.
    pub fn apart_from(transcript: &'a Transcript, earlier: &[EarlierArtifact]) -> Self {
        Self::of_turn(transcript, earlier, transcript.went_wrong())
    }

    /// Like [`Self::apart_from`], for a task that was stopped though its stream may not say so.
    pub fn of_stopped_task(transcript: &'a Transcript, earlier: &[EarlierArtifact]) -> Self {
        Self::of_turn(transcript, earlier, true)
    }

    fn of_turn(transcript: &'a Transcript, earlier: &[EarlierArtifact], went_wrong: bool) -> Self {
        let artifacts = new_artifacts(transcript, earlier);
        let mut answer = Self::from_artifacts(&artifacts);
        if answer.text.is_blank() {
            answer.fall_back(transcript, went_wrong);
        }
        let streams = [
            (AnswerSource::Progress, &transcript.progress.text),
            (AnswerSource::Messages, &transcript.messages.text),
        ];
        answer.streamed = streams
            .into_iter()
            .filter(|(source, _)| *source != answer.source)
            .find_map(|(_, stream)| restatement::streamed_form(stream, answer.text.as_str()));
        let text = answer.text.as_str();
        // Joining artifacts forgets where replaced text first appeared, so the first is asked too.
        let candidates = answer
            .everything_seen()
            .chain(artifacts.first().map(|artifact| &artifact.text));
        answer.first_seen = candidates
            .filter_map(|seen| seen.first_showing(text))
            .min_by_key(|place| place.event);
        answer
    }

    /// The answer, and any other form of it that was on screen.
    pub fn everything_seen(&self) -> impl Iterator<Item = &SourcedText> {
        std::iter::once(&*self.text)
            .chain(self.superseded.iter().copied())
            .chain(&self.streamed)
    }

    /// Returns each of `self.artifacts` with its place in the text.
    pub fn artifact_ranges(&self) -> impl Iterator<Item = (&'a Artifact, Range<usize>)> {
        let mut start = 0;
        self.artifacts.iter().map(move |artifact| {
            let range = start..start + artifact.text.as_str().len();
            start = range.end + SEPARATOR.len();
            (*artifact, range)
        })
    }

    fn from_artifacts(artifacts: &[&'a Artifact]) -> Self {
        let ranked = artifacts
            .iter()
            .rev()
            .filter(|artifact| !artifact.text.is_blank())
            .filter_map(|artifact| {
                if let ArtifactRole::Restatement { rank } = artifact.role {
                    Some((rank, *artifact))
                } else {
                    None
                }
            });
        let declared = ranked
            .min_by_key(|(rank, _)| *rank)
            .map(|(_, artifact)| artifact);
        let is_flagged = artifacts
            .iter()
            .any(|artifact| !artifact.flagged.is_empty());
        let mut restated = Vec::new();
        let mut superseded = Vec::new();
        let mut kept = Vec::new();
        let text = if declared.is_some() || is_flagged {
            superseded.extend(artifacts.iter().map(|artifact| &artifact.text));
            declared.map_or_else(
                || Cow::Owned(flagged_text(artifacts)),
                |artifact| Cow::Borrowed(&artifact.text),
            )
        } else {
            (kept, restated) = restatement::count_once(artifacts);
            join(&kept)
        };
        Self {
            text,
            source: AnswerSource::Artifacts,
            artifacts: kept,
            declared,
            restated,
            streamed: None,
            superseded,
            first_seen: None,
        }
    }

    fn fall_back(&mut self, transcript: &'a Transcript, went_wrong: bool) {
        let messages = (
            AnswerSource::Messages,
            Cow::Borrowed(&transcript.messages.text),
        );
        let progress = &transcript.progress.text;
        let sources = if went_wrong {
            // The closing message says why it went wrong, and servers copy that into history.
            vec![
                messages,
                (AnswerSource::Progress, Cow::Owned(without_notes(progress))),
            ]
        } else {
            vec![
                messages,
                (AnswerSource::Closing, Cow::Borrowed(&transcript.closing)),
                (AnswerSource::Progress, Cow::Borrowed(progress)),
                (AnswerSource::History, Cow::Borrowed(&transcript.history)),
            ]
        };
        if let Some((source, text)) = sources.into_iter().find(|(_, text)| !text.is_blank()) {
            self.source = source;
            self.artifacts.clear();
            self.text = text;
        }
    }
}

fn new_artifacts<'a>(transcript: &'a Transcript, earlier: &[EarlierArtifact]) -> Vec<&'a Artifact> {
    let is_earlier = |id: &str, artifact: &Artifact| {
        let index = earlier.binary_search_by_key(&id, |earlier| &earlier.id);
        index.is_ok_and(|index| earlier[index].text == artifact.text.as_str())
    };
    transcript
        .artifacts
        .with_ids()
        .filter(|(id, artifact)| artifact.holds_answer_text() && !is_earlier(id, artifact))
        .map(|(_, artifact)| artifact)
        .collect()
}

fn join<'a>(artifacts: &[&'a Artifact]) -> Cow<'a, SourcedText> {
    if let [only] = artifacts {
        return Cow::Borrowed(&only.text);
    }
    let mut joined = SourcedText::default();
    for artifact in artifacts {
        joined.push_separator(SEPARATOR);
        joined.extend_from(&artifact.text, 0..artifact.text.as_str().len());
    }
    Cow::Owned(joined)
}

fn flagged_text(artifacts: &[&Artifact]) -> SourcedText {
    let mut joined = SourcedText::default();
    for artifact in artifacts
        .iter()
        .filter(|artifact| !artifact.flagged.is_empty())
    {
        joined.push_separator(SEPARATOR);
        for range in &artifact.flagged {
            joined.extend_from(&artifact.text, range.clone());
        }
    }
    joined
}
