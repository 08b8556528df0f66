//! The artifacts of a task, as updates and Task snapshots leave them.

use std::ops::Range;

use a2alab_wire::a2a::types;
use a2alab_wire::decoder::Event;
use a2alab_wire::event::{Body, Kind, Part};
use indexmap::IndexMap;
use serde_json::Value;

use super::budget;
use super::sourced_text::{EventPosition, SourcedText};
use crate::channel::Channel;
use crate::content::{ArtifactUpdate, ClassifiedContent};
use crate::conventions::ArtifactRole;

/// The most bytes of a data part that is kept as the latest.
const MAX_LATEST_DATA_SIZE: usize = 16 * 1024;

/// One artifact, as its updates have left it.
#[derive(Debug)]
pub struct Artifact {
    pub name: Option<String>,
    pub role: ArtifactRole,
    /// The text meant for the user.
    pub text: SourcedText,
    /// The stretches of `text` that are flagged as the answer.
    pub flagged: Vec<Range<usize>>,
    /// Characters of text of any kind.
    pub characters: usize,
    /// Bytes of text that replacements have discarded.
    pub replaced_bytes: usize,
    pub has_attachment: bool,
    /// The size of its data and files.
    pub attachment_size: usize,
    /// All its parts, if they are kept.
    pub parts: Vec<types::Part>,
    pub updates: u32,
    pub was_appended_to: bool,
    pub is_sealed: bool,
    pub last_update: EventPosition,
}

/// Text that is about to be replaced.
#[derive(Debug)]
pub struct Replacement<'a> {
    pub old: &'a Artifact,
    pub new: &'a ClassifiedContent<'a>,
    /// The sender says that the new text is the artifact's last.
    pub is_last: bool,
    pub event: &'a Event<'a>,
}

impl Replacement<'_> {
    pub fn keeps_old_text(&self) -> bool {
        self.new.text.starts_with(self.old.text.as_str())
    }
}

/// A task's artifacts, in the order in which they first appeared.
#[derive(Debug, Default)]
pub struct Artifacts {
    by_id: IndexMap<String, Artifact, foldhash::fast::RandomState>,
    /// The latest text that was shown, and then taken back or flagged as an error.
    pub withdrawn: SourcedText,
    /// The JSON of the latest small data part, in which a model's text may be passed on.
    pub latest_data: String,
    /// Each artifact keeps its parts, and not only its text.
    pub keeps_parts: bool,
    /// Null stands for each data or file part that is kept.
    pub skips_attachments: bool,
}

fn small_data<'a>(part: &'a Part<'_>) -> Option<&'a str> {
    match &part.body {
        Body::Data(data) => Some(data.raw()).filter(|raw| raw.len() <= MAX_LATEST_DATA_SIZE),
        _ => None,
    }
}

impl Artifacts {
    pub fn get(&self, id: &str) -> Option<&Artifact> {
        self.by_id
            .get_index(self.index_of(id)?)
            .map(|(_, artifact)| artifact)
    }

    /// The position of an artifact. Most updates are for the newest, which is found without
    /// hashing.
    #[inline]
    fn index_of(&self, id: &str) -> Option<usize> {
        match self.by_id.last()? {
            (newest, _) if newest == id => Some(self.by_id.len() - 1),
            _ => self.by_id.get_index_of(id),
        }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.by_id.len()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Artifact> {
        self.by_id.values()
    }

    pub(super) fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Artifact> {
        self.by_id.values_mut()
    }

    /// Each artifact with its id.
    pub fn with_ids(&self) -> impl Iterator<Item = (&str, &Artifact)> {
        self.by_id
            .iter()
            .map(|(id, artifact)| (id.as_str(), artifact))
    }

    /// Takes in an update, or one artifact of a Task.
    pub fn update(
        &mut self,
        event: &Event<'_>,
        update: &ArtifactUpdate<'_>,
        on_replace: &mut impl FnMut(&Replacement<'_>),
    ) {
        let ArtifactUpdate {
            block,
            sent,
            content,
        } = update;
        let place = EventPosition::of(event);
        let index = match self.index_of(&block.id) {
            Some(index) => index,
            None => {
                // Most tasks have one artifact, and a load holds thousands of them.
                if self.by_id.is_empty() {
                    self.by_id.reserve_exact(1);
                }
                self.by_id
                    .insert_full(block.id.to_string(), Artifact::new(place))
                    .0
            }
        };
        let artifact = &mut self.by_id[index];
        if self.keeps_parts {
            artifact.keep_parts(&sent.parts, block.appends, self.skips_attachments);
        }
        if !block.appends {
            artifact.attachment_size = 0;
        }
        artifact.attachment_size += budget::attachment_size(&sent.parts);
        if content.has_attachment
            && let Some(data) = sent.parts.iter().rev().find_map(small_data)
        {
            data.clone_into(&mut self.latest_data);
        }

        let mut start = artifact.text.as_str().len();
        if block.appends {
            artifact.was_appended_to |= artifact.updates > 0;
            artifact.text.push(&content.text, place);
        } else {
            if start > 0 {
                on_replace(&Replacement {
                    old: artifact,
                    new: content,
                    is_last: block.is_last,
                    event,
                });
            }
            // A stored Task has merged the chunks and lost their flags, so the streamed ones stand.
            if event.kind == Kind::Task && content.text == artifact.text.as_str() && start > 0 {
                artifact.has_attachment |= content.has_attachment;
                return;
            }
            if content.text.is_empty() && start > 0 {
                self.withdrawn = std::mem::take(&mut artifact.text);
            } else if content.flags.has(Channel::Error) && self.withdrawn.is_blank() {
                self.withdrawn.replace(&content.error_text(), place);
            }
            artifact.replaced_bytes += start;
            artifact.text.replace(&content.text, place);
            artifact.flagged.clear();
            artifact.characters = 0;
            artifact.has_attachment = false;
            start = 0;
        }
        artifact.take_in(update, start);
        // An update that does not append opens the artifact again, but a snapshot says nothing of that.
        let reopens = event.kind == Kind::Artifact && !block.appends;
        artifact.is_sealed = block.is_last || (artifact.is_sealed && !reopens);
        artifact.last_update = place;
    }

    /// Takes in a Task. If it lists any artifacts, they replace the whole set.
    pub fn replace_all(
        &mut self,
        event: &Event<'_>,
        updates: &[ArtifactUpdate<'_>],
        on_replace: &mut impl FnMut(&Replacement<'_>),
    ) {
        let Some(last) = updates.last() else { return };
        let mut old = std::mem::take(&mut self.by_id);
        for update in updates {
            self.by_id.extend(old.swap_remove_entry(&*update.block.id));
            self.update(event, update, on_replace);
        }
        for dropped in old.values().filter(|dropped| !dropped.text.is_blank()) {
            on_replace(&Replacement {
                old: dropped,
                new: &last.content,
                is_last: false,
                event,
            });
            self.withdrawn.clone_from(&dropped.text);
        }
    }
}

impl Artifact {
    fn new(place: EventPosition) -> Self {
        Self {
            name: None,
            role: ArtifactRole::default(),
            text: SourcedText::default(),
            flagged: Vec::new(),
            characters: 0,
            replaced_bytes: 0,
            has_attachment: false,
            attachment_size: 0,
            parts: Vec::new(),
            updates: 0,
            was_appended_to: false,
            is_sealed: false,
            last_update: place,
        }
    }

    fn keep_parts(&mut self, parts: &[Part<'_>], appends: bool, skips_attachments: bool) {
        if !appends {
            // Most artifacts have one part, and a stream may have a million artifacts.
            self.parts = Vec::with_capacity(1);
        }
        for part in parts {
            let kept = if skips_attachments && part.text().is_none() {
                types::Part::Data(Value::Null)
            } else {
                types::Part::unparsed(part)
            };
            types::push_part(&mut self.parts, kept);
        }
    }

    /// Notes all of an update but its text. `start` is where that text begins in `self.text`.
    fn take_in(
        &mut self,
        ArtifactUpdate {
            block,
            sent,
            content,
        }: &ArtifactUpdate<'_>,
        start: usize,
    ) {
        if block.name.is_some() && block.name != self.name.as_deref() {
            self.name = block.name.map(str::to_owned);
            self.role = content.role;
        }
        if content.flags.has(Channel::Answer) {
            let end = self.text.as_str().len();
            match self.flagged.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => self.flagged.push(start..end),
            }
        }
        self.characters += sent
            .parts
            .iter()
            .filter_map(|part| part.text())
            .map(|text| text.chars().count())
            .sum::<usize>();
        self.has_attachment |= content.has_attachment;
        self.updates = self.updates.saturating_add(1);
    }

    /// Whether it has text that belongs in the answer. Later chunks often carry no name, so an
    /// artifact's own role outlasts that of its content.
    pub fn holds_answer_text(&self) -> bool {
        !matches!(self.role, ArtifactRole::NonAnswer(_)) && !self.text.as_str().is_empty()
    }

    /// Its name in a sentence, such as `the artifact "report"`.
    pub fn described(&self) -> String {
        self.name.as_ref().map_or("an artifact".to_owned(), |name| {
            format!("the artifact {}", crate::text::quoted(name))
        })
    }
}
