//! What a run holds for people and for the commands, beyond its JSON.

use std::sync::Arc;
use std::time::Duration;

use a2alab_wire::a2a::request::EarlierTurn;
use a2alab_wire::import::LineMap;

use super::placement::{AnswerChunks, Placement};
use crate::options::Limits;
use crate::profile::Profile;
use crate::summary::CallSummary;
use crate::text::found_secrets::Secrets;
use crate::timeline::TimelineRow;

/// What people are shown beyond the JSON.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub limits: Limits,
    pub tools_ran: bool,
    /// What the rules on several calls need of this one. A bare body has none.
    pub summary: Option<Arc<CallSummary>>,
    /// Its place in a trace, once the calls are joined.
    pub place: Option<Placement>,
    pub chunks: AnswerChunks,
    /// It is a stream that stays open for whatever may come, and that nobody waits for.
    pub is_standing: bool,
    /// Its caller dealt with whatever went wrong, so that a failure to finish does not count.
    pub is_excused: bool,
    /// Rules that the conventions or the flags left off, and those that need several calls.
    pub rules_off: Vec<&'static str>,
    /// Where the body's lines stand in the source file, if they are lines of it.
    pub lines: Option<Arc<LineMap>>,
    /// The events were framed by the importer, since the file did not keep their framing.
    pub is_reframed: bool,
    /// Text that is kept out of the answer, with what it is.
    pub non_answer: Vec<(&'static str, String)>,
    /// The answer has data or a file.
    pub has_attachment: bool,
    /// The timeline. It is empty unless the options ask for it.
    pub timeline: Vec<TimelineRow>,
    /// The profile of all events, if the timeline has only the first ones.
    pub(crate) whole_profile: Option<Arc<Profile>>,
    /// An event or the stream was past a limit, so the rest was not read.
    pub past_limit: bool,
    /// The request was a send, not a look at a task.
    pub is_message: bool,
    /// A probe sent the request.
    pub is_probe: bool,
    /// The connection was cut before the response ended.
    pub was_cut: bool,
    /// The time from the last event to the end, if the response ended before its turn did.
    pub final_silence: Option<Duration>,
    pub refusal: Option<NoReply>,
    pub refuses_credentials: bool,
    /// What the next request is built on. Only a live run of our own client has it.
    pub earlier_turn: Option<Arc<EarlierTurn>>,
    /// The start of the input, if it held nothing that an agent would send.
    pub not_traffic: Option<String>,
    /// Where each piece of the answer came from. Only the runs of a playback have it.
    pub(crate) provenance: Option<Arc<Provenance>>,
}

impl Details {
    /// Sums up all events, even if the timeline does not have them all.
    pub fn profile(&self) -> Profile {
        match &self.whole_profile {
            Some(profile) => Profile::clone(profile),
            None => Profile::of(&self.timeline),
        }
    }

    /// Returns whether the timeline has only the first events.
    pub fn is_timeline_cut(&self) -> bool {
        self.whole_profile.is_some()
    }

    /// Keeps only as many of the timeline's first rows as fit in `size` bytes, and returns how many
    /// bytes they take.
    pub fn cut_timeline(&mut self, size: usize) -> usize {
        let mut used = 0;
        for (index, row) in self.timeline.iter().enumerate() {
            if used + row.size() > size {
                self.whole_profile = Some(Arc::new(self.profile()));
                self.timeline.truncate(index);
                self.timeline.shrink_to_fit();
                break;
            }
            used += row.size();
        }
        used
    }
}

/// Why a response is no reply at all, such as an HTTP error. No flag or convention switches it off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoReply {
    pub message: String,
    /// The next step.
    pub help: String,
}

/// What a run has to remember to be traced back to its bytes.
#[derive(Debug, Default)]
pub(crate) struct Provenance {
    /// The length of each piece of the answer, and the event that brought it.
    pub pieces: Vec<(usize, u32)>,
    pub secrets: Secrets,
}
