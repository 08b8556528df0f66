//! The artifacts of a task, as updates and Task snapshots leave them.

use std::ops::Range;

use a2alab_wire::event;
use a2alab_wire::event::Event;
use indexmap::IndexMap;

use super::sourced_text::{EventPosition, SourcedText};
use crate::content::{Channel, Content};
use crate::conventions::Role;

#[derive(Debug)]
pub struct Artifact {
    pub name: Option<String>,
    pub role: Role,
    /// The text meant for the user.
    pub text: SourcedText,
    /// The stretches of `text` that are flagged as the answer.
    pub flagged: Vec<Range<usize>>,
    /// Characters of text of any kind.
    pub characters: usize,
    /// Bytes of text that replacements have discarded.
    pub replaced_bytes: usize,
    pub has_attachment: bool,
    pub updates: u32,
    pub was_appended_to: bool,
    pub is_sealed: bool,
    pub last_update: EventPosition,
}

/// Text that is about to be replaced.
#[derive(Debug)]
pub struct Replacement<'a> {
    pub old: &'a Artifact,
    pub new: &'a Content<'a>,
    pub event: &'a Event<'a>,
}

impl Replacement<'_> {
    pub fn keeps_old_text(&self) -> bool {
        self.new.text.starts_with(self.old.text.as_str())
    }
}

#[derive(Debug, Default)]
pub struct Artifacts {
    by_id: IndexMap<String, Artifact, foldhash::fast::RandomState>,
}

impl Artifacts {
    pub fn get(&self, id: &str) -> Option<&Artifact> {
        self.by_id
            .get_index(self.index_of(id)?)
            .map(|(_, artifact)| artifact)
    }

    /// Most updates are for the newest artifact, which is found without hashing.
    #[inline]
    fn index_of(&self, id: &str) -> Option<usize> {
        match self.by_id.last()? {
            (newest, _) if newest == id => Some(self.by_id.len() - 1),
            _ => self.by_id.get_index_of(id),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Artifact> {
        self.by_id.values()
    }

    /// Takes in an update, or one artifact of a Task.
    pub fn update(
        &mut self,
        event: &Event<'_>,
        sent: &event::Artifact<'_>,
        content: &Content<'_>,
        on_replace: &mut impl FnMut(&Replacement<'_>),
    ) {
        let place = EventPosition::of(event);
        let index = self.index_of(&sent.id.value);
        let index = index.unwrap_or_else(|| {
            self.by_id
                .insert_full(sent.id.value.to_string(), Artifact::new(place))
                .0
        });
        let artifact = &mut self.by_id[index];
        let mut start = artifact.text.as_str().len();
        if event.append.is_set {
            artifact.was_appended_to |= artifact.updates > 0;
            artifact.text.push(&content.text, place);
        } else {
            if start > 0 {
                on_replace(&Replacement {
                    old: artifact,
                    new: content,
                    event,
                });
            }
            // A stored Task has merged the chunks and lost their flags, so the streamed ones stand.
            if event.kind == event::Kind::Task
                && content.text == artifact.text.as_str()
                && start > 0
            {
                artifact.has_attachment |= content.has_attachment;
                return;
            }
            artifact.replaced_bytes += start;
            artifact.text.replace(&content.text, place);
            artifact.flagged.clear();
            (start, artifact.characters, artifact.has_attachment) = (0, 0, false);
        }
        artifact.take_in(sent, content, start);
        // A new non-append update opens the artifact again, but a snapshot says nothing of that.
        let reopens = event.kind == event::Kind::Artifact && !event.append.is_set;
        artifact.is_sealed = event.last_chunk.is_set || (artifact.is_sealed && !reopens);
        artifact.last_update = place;
    }

    /// A Task that lists artifacts replaces the whole set.
    pub fn replace_all(
        &mut self,
        event: &Event<'_>,
        contents: &[Content<'_>],
        on_replace: &mut impl FnMut(&Replacement<'_>),
    ) {
        let mut old = std::mem::take(&mut self.by_id);
        for (sent, content) in event.artifacts.iter().zip(contents) {
            self.by_id.extend(old.swap_remove_entry(&*sent.id.value));
            self.update(event, sent, content, on_replace);
        }
        let Some(new) = contents.last() else { return };
        for dropped in old.values().filter(|dropped| !dropped.text.is_blank()) {
            on_replace(&Replacement {
                old: dropped,
                new,
                event,
            });
        }
    }
}

impl Artifact {
    fn new(place: EventPosition) -> Self {
        Self {
            name: None,
            role: Role::default(),
            text: SourcedText::default(),
            flagged: Vec::new(),
            characters: 0,
            replaced_bytes: 0,
            has_attachment: false,
            updates: 0,
            was_appended_to: false,
            is_sealed: false,
            last_update: place,
        }
    }

    /// `start` is where the new content's text begins in `self.text`.
    fn take_in(&mut self, sent: &event::Artifact<'_>, content: &Content<'_>, start: usize) {
        if sent.name.is_some() && sent.name.as_deref() != self.name.as_deref() {
            (self.name, self.role) = (sent.name.as_deref().map(str::to_owned), content.role);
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

    /// Later chunks often carry no name, so an artifact's own role outlasts that of its content.
    pub fn holds_answer_text(&self) -> bool {
        !matches!(self.role, Role::Aside(_)) && !self.text.as_str().is_empty()
    }

    /// "the artifact \"name\"", for a sentence.
    pub fn described(&self) -> String {
        self.name.as_ref().map_or("an artifact".to_owned(), |name| {
            format!("the artifact {}", crate::text::quoted(name))
        })
    }
}
