//! Finds events that reach the client twice, for the rule `repeated-chunk`.
//!
//! Words repeat, and so do progress notes. The first and last chunk of an artifact and the end of a
//! task do not, so a copy of one of those shows that the events around it are copies too.

use std::hash::{BuildHasher, Hash, Hasher};

use a2alab_wire::event::Kind;
use a2alab_wire::state::State;
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::{chunk_after_last, chunks_overwritten, repeated_chunk};
use crate::findings::{Draft, Findings};
use crate::rules::check::EventContext;
use crate::rules::content::duplicate_answer;
use crate::rules::lifecycle::{event_after_terminal, final_flag, stray_message};
use crate::transcript::{EventPosition, SourcedText};

pub(super) const FIX: &str = "look for two subscribers that forward the task's events to one response, \
    or for code that puts each event on the queue twice";

/// The most events that are remembered, at four bytes each.
const MAX_EVENTS: usize = 1 << 16;
/// The most places at which a stream is tried for starting again.
const MAX_RESTARTS: usize = 16;

/// What an event does in a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    Task,
    Message,
    /// A status with no text, of a task that is still active.
    Heartbeat,
    Note,
    FirstChunk,
    Chunk,
    LastChunk,
    End,
    Other,
}

/// What an event says, without the ids and times that each copy may get anew.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Fingerprint {
    step: Step,
    hash: [u8; 3],
}

/// The way in which events came twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pattern {
    EachEvent,
    /// The one Message that is the whole reply.
    Reply,
    WholeStream,
    Run,
}

/// Events that were delivered twice.
#[derive(Debug)]
pub(super) struct DoubleDelivery {
    pattern: Pattern,
    /// The number of the first event that is a copy.
    first_copy: u32,
    /// Nothing but copies came after the task had ended.
    explains_late_events: bool,
}

/// The events of one response.
#[derive(Debug, Default)]
pub(super) struct Deliveries {
    events: Vec<Fingerprint>,
}

impl Deliveries {
    pub fn observe(&mut self, context: &EventContext<'_>) {
        if self.events.len() < MAX_EVENTS {
            self.events.push(Fingerprint::of(context));
        }
    }

    pub fn find_double(&self) -> Option<DoubleDelivery> {
        let (pattern, index) = self
            .doubled_reply()
            .or_else(|| self.doubled_events())
            .or_else(|| self.restart())
            .or_else(|| self.copies_after_the_end())?;
        Some(DoubleDelivery {
            pattern,
            first_copy: index as u32 + 1,
            explains_late_events: self.has_only_copies_after_the_end(),
        })
    }

    fn doubled_reply(&self) -> Option<(Pattern, usize)> {
        matches!(self.events[..], [first, second] if first == second && first.step == Step::Message)
            .then_some((Pattern::Reply, 1))
    }

    /// Finds events in a row that each come at least twice, of which one cannot repeat by chance.
    fn doubled_events(&self) -> Option<(Pattern, usize)> {
        let mut index = 0;
        let mut first_copy = None;
        let mut previous = None;
        for copies in self.events.chunk_by(|a, b| a == b) {
            let step = copies[0].step;
            if copies.len() == 1 || step == Step::Other {
                first_copy = None;
                previous = None;
            } else {
                let first_copy = *first_copy.get_or_insert(index + 1);
                if matches!(
                    (previous, step),
                    (Some(_), Step::LastChunk | Step::End) | (Some(Step::FirstChunk), Step::Chunk)
                ) {
                    return Some((Pattern::EachEvent, first_copy));
                }
                previous = Some(step);
            }
            index += copies.len();
        }
        None
    }

    /// Finds a Task that comes again with the chunks that followed it, or a whole artifact that
    /// does. An unfinished artifact may start again, since that is how a model is retried.
    fn restart(&self) -> Option<(Pattern, usize)> {
        let mut starts = HashMap::default();
        let repeated_starts = self.events.iter().enumerate().filter_map(|(index, event)| {
            let is_start = matches!(event.step, Step::Task | Step::FirstChunk);
            let first = *is_start.then(|| starts.entry(event).or_insert(index))?;
            (first + 1 < index).then_some((first, index))
        });
        repeated_starts
            .take(MAX_RESTARTS)
            .find_map(|(first, again)| {
                let pairs = self.events[first..again].iter().zip(&self.events[again..]);
                let length = pairs.take_while(|(a, b)| a == b).count();
                let copies = &self.events[again..again + length];
                let has = |step| copies.iter().any(|event| event.step == step);
                if first == 0 && has(Step::End) {
                    return Some((Pattern::WholeStream, again));
                }
                let is_replay =
                    has(Step::LastChunk) || (copies[0].step == Step::Task && has(Step::Chunk));
                is_replay.then_some((Pattern::Run, again))
            })
    }

    /// Finds the end of a second copy of the stream that lags behind the first.
    fn copies_after_the_end(&self) -> Option<(Pattern, usize)> {
        let (early, late) = self.split_after_the_end()?;
        let is_content = |event: &Fingerprint| {
            !matches!(
                event.step,
                Step::Task | Step::Heartbeat | Step::End | Step::Other
            )
        };
        let ends_again = late.iter().any(|event| event.step == Step::End);
        (ends_again && late.iter().any(is_content) && self.has_only_copies_after_the_end())
            .then_some((Pattern::Run, early.len()))
    }

    fn has_only_copies_after_the_end(&self) -> bool {
        let Some((early, late)) = self.split_after_the_end() else {
            return true;
        };
        let known: HashSet<_> = early.iter().collect();
        late.iter()
            .all(|event| matches!(event.step, Step::Task | Step::Other) || known.contains(event))
    }

    fn split_after_the_end(&self) -> Option<(&[Fingerprint], &[Fingerprint])> {
        let end = self
            .events
            .iter()
            .position(|event| event.step == Step::End)?;
        Some(self.events.split_at(end + 1))
    }
}

impl DoubleDelivery {
    /// Reports double delivery, in place of what the copies make other rules report.
    pub fn report(&self, answer: &SourcedText, findings: &mut Findings) {
        let mut consequences = vec![
            &chunk_after_last::RULE,
            &chunks_overwritten::RULE,
            &duplicate_answer::RULE,
        ];
        if self.explains_late_events {
            consequences.extend([&event_after_terminal::RULE, &final_flag::RULE]);
        }
        if self.pattern == Pattern::Reply {
            consequences.push(&stray_message::RULE);
        }
        let what = match self.pattern {
            Pattern::EachEvent => "each event arrives twice",
            Pattern::Reply => "the reply arrives twice",
            Pattern::WholeStream => "the whole stream arrives again",
            Pattern::Run => "a run of events arrives again",
        };
        let mut draft = Draft::new(format!("double delivery: {what}"))
            .in_event(Some(self.first_copy))
            .effect("appended text appears twice, and a client acts twice on each update")
            .fix(FIX);
        let is_copy = |place: EventPosition| place.event >= self.first_copy;
        if let Some(index) = answer.pieces().position(|(_, place)| is_copy(place)) {
            draft = draft.at_text(answer, answer.piece_range(index), "");
        }
        findings.report_cause(&repeated_chunk::RULE, consequences, draft);
    }
}

impl Fingerprint {
    fn of(context: &EventContext<'_>) -> Self {
        let event = context.event;
        let update = context.content.artifacts.first();
        let mut hasher = FixedState::default().build_hasher();
        event.state().map(State::name).hash(&mut hasher);
        update.map(|update| &update.block.id).hash(&mut hasher);
        for part in event.contents().flat_map(|content| content.parts.iter()) {
            let said = part.text().or_else(|| event.text.get(part.span.range()));
            said.hash(&mut hasher);
        }
        let [a, b, c, ..] = hasher.finish().to_le_bytes();

        let is_end = event
            .state()
            .is_some_and(|state| state.is_terminal() || state == State::InputRequired);
        let step = match (event.kind, update) {
            (Kind::Task, _) => Step::Task,
            (Kind::Message, _) => Step::Message,
            (Kind::Status, _) if is_end => Step::End,
            (Kind::Status, _) if event.message().is_some() => Step::Note,
            (Kind::Status, _) => Step::Heartbeat,
            (Kind::Artifact, Some(update)) if update.block.is_last => Step::LastChunk,
            (Kind::Artifact, Some(update)) if update.block.appends => Step::Chunk,
            (Kind::Artifact, Some(_)) => Step::FirstChunk,
            _ => Step::Other,
        };
        Self {
            step,
            hash: [a, b, c],
        }
    }
}
