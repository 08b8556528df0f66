//! Joins a run of messages that may be tokens, growing snapshots, or both.
//!
//! "1" and then "1." may be two tokens or two snapshots. Such a message is read in the likelier
//! way, and read again if the next one shows that to be wrong.

use a2alab_capture::SecretPiece;
use a2alab_capture::mask::pieces::mask_in_text;

use super::sourced_text::{EventPosition, SourcedText};
use crate::text::words::{ends_a_sentence, trails_off};

/// A text of this many bytes does not come twice in a row by chance.
const DISTINCTIVE_LENGTH: usize = 20;
/// A token of this many characters is not the start of the next token by chance.
const LONGEST_TOKEN: usize = 8;
/// With nothing else to go by, a start of this many characters makes a snapshot the likelier reading.
const LIKELY_SNAPSHOT_START: usize = 3;

/// The text that a run of messages amounts to.
#[derive(Debug, Default)]
pub struct JoinedMessages {
    pub text: SourcedText,
    /// Where the reply under way began. Each restatement closes one.
    reply_start: usize,
    /// The last message was known to be a snapshot.
    is_in_snapshots: bool,
    /// The last message, if it can be read in both ways.
    pending: Option<Box<Ambiguity>>,
    /// The first message that no later one could settle.
    unsettled: Option<Box<Ambiguity>>,
}

/// A message that starts with the text before it, but is short enough to be a token.
#[derive(Debug)]
pub struct Ambiguity {
    pub message: String,
    pub place: EventPosition,
    pub is_read_as_snapshot: bool,
    /// Where in the text the part that it repeats begins.
    start: usize,
    /// The length of the text before this message.
    end: usize,
    earlier_reply_start: usize,
}

impl JoinedMessages {
    /// Adds a message, and returns how many bytes at its end were new.
    pub fn push(&mut self, message: &str, place: EventPosition) -> usize {
        if message.is_empty() {
            return 0;
        }
        if let Some(pending) = self.pending.take() {
            self.settle(pending, message);
        }
        let end = self.text.as_str().len();
        let Some(start) = self
            .restated_from(message)
            .or_else(|| self.grown_from(message))
        else {
            self.is_in_snapshots = false;
            self.text.push(message, place);
            return message.len();
        };

        let mut ambiguity = Ambiguity {
            message: String::new(),
            place,
            is_read_as_snapshot: true,
            start,
            end,
            earlier_reply_start: self.reply_start,
        };
        if self.is_in_snapshots || !could_be_a_token(&self.text.as_str()[start..], message) {
            self.read_as_snapshot(message, &ambiguity);
            self.is_in_snapshots = self.text.as_str().len() > end;
        } else {
            ambiguity.message = message.to_owned();
            ambiguity.is_read_as_snapshot = self.is_likely_a_snapshot(start, message);
            self.read(&ambiguity);
            self.pending = Some(Box::new(ambiguity));
        }
        self.text.as_str().len() - end
    }

    /// Adds the message of a Task. One that says what the last one said adds nothing, however short.
    pub fn push_snapshot(&mut self, message: &str, place: EventPosition) -> usize {
        if self.text.as_str().ends_with(message) {
            0
        } else {
            self.push(message, place)
        }
    }

    /// Masks pieces of a credential, also in the messages that may be read again.
    pub(super) fn mask_pieces(&mut self, pieces: &[SecretPiece]) {
        self.text.mask_pieces(pieces);
        for ambiguity in self.pending.iter_mut().chain(&mut self.unsettled) {
            mask_in_text(&mut ambiguity.message, pieces);
        }
    }

    /// The first message whose reading is a guess.
    pub fn guess(&self) -> Option<&Ambiguity> {
        self.unsettled.as_deref().or(self.pending.as_deref())
    }

    /// Reads an ambiguous message again, in the light of the one after it.
    fn settle(&mut self, mut pending: Box<Ambiguity>, next: &str) {
        let is_snapshot = next.starts_with(&pending.message);
        // A new remark may follow snapshots and tokens alike.
        if !is_snapshot && next.starts_with(char::is_uppercase) {
            self.unsettled.get_or_insert(pending);
            return;
        }
        self.is_in_snapshots = is_snapshot;
        if is_snapshot != pending.is_read_as_snapshot {
            pending.is_read_as_snapshot = is_snapshot;
            self.text.truncate(pending.end);
            self.reply_start = pending.earlier_reply_start;
            self.read(&pending);
        }
    }

    fn read(&mut self, ambiguity: &Ambiguity) {
        if ambiguity.is_read_as_snapshot {
            self.read_as_snapshot(&ambiguity.message, ambiguity);
        } else {
            self.text.push(&ambiguity.message, ambiguity.place);
        }
    }

    /// Keeps only what `message` adds to the text that it repeats.
    fn read_as_snapshot(
        &mut self,
        message: &str,
        Ambiguity {
            start, end, place, ..
        }: &Ambiguity,
    ) {
        let earlier = &self.text.as_str()[*start..];
        if earlier.trim() == message.trim() && self.restated_from(message).is_some() {
            self.reply_start = *end;
        } else {
            self.reply_start = *start;
            self.text.push(&message[end - start..], *place);
        }
    }

    /// Where the text begins that `message` says again in full.
    fn restated_from(&self, message: &str) -> Option<usize> {
        let restated = message.trim();
        // This comes first, since trimming the text for each of many blank tokens would take quadratic time.
        if restated.is_empty() {
            return None;
        }
        let all = self.text.as_str().trim_end();
        let before = all.strip_suffix(restated)?;
        let first = self.text.index_of(before.len());
        let starts_a_piece = before[self.text.piece_range(first).start..]
            .trim()
            .is_empty();
        let spans_pieces = first < self.text.index_of(all.len() - 1);
        let is_whole_reply = before.len() <= self.reply_start;
        let is_restated = restated.len() >= DISTINCTIVE_LENGTH || (spans_pieces && is_whole_reply);
        (starts_a_piece && is_restated).then_some(before.len())
    }

    /// Where the text begins that `message` repeats and adds to. A snapshot repeats the whole reply
    /// or, after a progress note, just the last message.
    fn grown_from(&self, message: &str) -> Option<usize> {
        let all = self.text.as_str();
        let last_start = all.len() - self.text.piece_from_end(0).map_or(0, str::len);
        [self.reply_start, 0, last_start]
            .into_iter()
            .find(|&start| {
                let earlier = &all[start..];
                let starts_like_a_token = start > 0 && earlier.starts_with(char::is_whitespace);
                message.len() > earlier.len()
                    && message.starts_with(earlier)
                    && earlier.contains(char::is_alphanumeric)
                    && !starts_like_a_token
            })
    }

    /// The reading of an ambiguous message that stands unless a later one corrects it.
    fn is_likely_a_snapshot(&self, start: usize, message: &str) -> bool {
        let (before, earlier) = self.text.as_str().split_at(start);
        let starts_a_reply =
            start <= self.reply_start || ends_a_sentence(before) || trails_off(before);
        let added = message.strip_prefix(earlier).unwrap_or_default();
        let ends_a_word = !added.starts_with(char::is_alphanumeric) || earlier.ends_with(' ');
        let is_long_start = start == 0 && earlier.chars().count() >= LIKELY_SNAPSHOT_START;
        starts_a_reply && (ends_a_word || is_long_start)
    }
}

/// Whether `message`, which repeats `earlier`, may still be the token after it.
fn could_be_a_token(earlier: &str, message: &str) -> bool {
    let added = message.strip_prefix(earlier).unwrap_or_default();
    let is_one_short_word = earlier.chars().nth(LONGEST_TOKEN - 1).is_none()
        && !earlier.trim().contains(char::is_whitespace);
    // As tokens, "It" and "It works" would give "ItIt works".
    is_one_short_word && !added.starts_with(char::is_whitespace)
}
