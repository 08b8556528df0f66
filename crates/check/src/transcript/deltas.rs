//! Joins a run of messages that may be deltas, growing snapshots, or both.

use super::sourced_text::{EventPosition, SourcedText};

/// A text this long does not come twice in a row by chance.
const DISTINCTIVE_LENGTH: usize = 20;

#[derive(Debug, Default)]
pub struct Deltas {
    pub text: SourcedText,
    /// Where the reply under way began. Each restatement closes one.
    reply_start: usize,
}

impl Deltas {
    pub fn push(&mut self, piece: &str, place: EventPosition) {
        let all = self.text.as_str();
        if self.is_restatement(piece) {
            self.reply_start = all.len();
            return;
        }
        let last_start = all.len() - self.text.piece_from_end(0).map_or(0, str::len);
        // A snapshot repeats the whole reply, or, after a progress note, just the last message.
        let snapshot = [self.reply_start, 0, last_start]
            .into_iter()
            .find_map(|start| Some((start, grown(&all[start..], piece, start == 0)?)));
        if let Some((start, _)) = snapshot {
            self.reply_start = start;
        }
        self.text
            .push(snapshot.map_or(piece, |(_, added)| added), place);
    }

    /// A snapshot that says what the last one said is no new delta, however short.
    pub fn push_snapshot(&mut self, text: &str, place: EventPosition) {
        if !self.text.as_str().ends_with(text) {
            self.push(text, place);
        }
    }

    fn is_restatement(&self, piece: &str) -> bool {
        let restated = piece.trim();
        // Checked first: trimming the text for each of many blank deltas would take quadratic time.
        if restated.is_empty() {
            return false;
        }
        let all = self.text.as_str().trim_end();
        let Some(before) = all.strip_suffix(restated) else {
            return false;
        };
        let first = self.text.index_of(before.len());
        let starts_a_piece = before[self.text.piece_range(first).start..]
            .trim()
            .is_empty();
        let spans_pieces = first < self.text.index_of(all.len() - 1);
        let is_whole_reply = before.len() <= self.reply_start;
        starts_a_piece && (restated.len() >= DISTINCTIVE_LENGTH || (spans_pieces && is_whole_reply))
    }
}

/// What `piece` adds, if it is `earlier` grown longer and not a token that happens to start alike.
fn grown<'a>(earlier: &str, piece: &'a str, is_whole_text: bool) -> Option<&'a str> {
    let added = piece
        .strip_prefix(earlier)
        .filter(|added| !added.is_empty())?;
    let starts_like_a_delta = earlier.starts_with(char::is_whitespace) && !is_whole_text;
    let ends_a_word = !added.starts_with(char::is_alphanumeric) || earlier.ends_with(' ');
    let is_long_enough = earlier.len() >= if is_whole_text { 3 } else { 8 };
    (earlier.contains(char::is_alphanumeric)
        && !starts_like_a_delta
        && (ends_a_word || is_long_enough))
        .then_some(added)
}
