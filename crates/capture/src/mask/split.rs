//! Follows a secret that is spread over several strings, as when a model repeats it token by token.
//!
//! A string that ends with the start of a secret opens a *partial match*. A later string with
//! the same key carries it on if it holds the next bytes, or says the last ones again as a snapshot
//! does.

use std::ops::Range;

use super::index::{Index, Stretch, common_length};
use super::spelling::Spelling;
use super::strings::{BodyString, TextId};
use crate::SecretPiece;

/// A piece of this many bytes is unlikely to fit by chance, so it may come after unrelated strings.
const DISTINCT_PIECE: usize = 3;
/// A shorter secret may be two ordinary words, so its pieces count only where they join up.
const DISTINCT_SECRET: usize = 16;
/// The most partial matches that are followed at once.
const MAX_MATCHES: usize = 256;
/// The most pieces that are kept of a match that only repeats itself, as the end of an id does.
const MAX_REPEATS: usize = 16;

/// The partial matches of one body.
#[derive(Default)]
pub(super) struct SplitSearch {
    matches: Vec<PartialMatch>,
}

#[derive(Clone)]
struct PartialMatch {
    spelling: usize,
    /// The text of the latest piece.
    text_id: TextId,
    /// The part of the spelling that the latest piece holds.
    latest: Range<usize>,
    /// How many bytes came before the first piece in its string. A snapshot has the same ones.
    lead: usize,
    /// Enough has matched to give the secret away.
    is_sure: bool,
    /// No string of the field has come since the latest piece.
    is_last_in_field: bool,
    /// No string of the same text has come since the latest piece.
    is_last_in_text: bool,
    /// The pieces so far, until the match is sure.
    pieces: Vec<SecretPiece>,
}

/// A string, with the offset in the body of the bytes in which it was read.
struct Located<'a> {
    string: &'a BodyString<'a>,
    offset: u64,
}

impl SplitSearch {
    /// Takes the next string, which was read in bytes at `offset`. Each piece that is now known to
    /// be part of a secret goes to `found`.
    ///
    /// Returns whether it had an effect: it carried on a match, or began a distinct one.
    pub fn read(
        &mut self,
        index: &Index,
        string: &BodyString<'_>,
        offset: u64,
        found: &mut Vec<SecretPiece>,
    ) -> bool {
        if string.text.is_empty() {
            return false;
        }
        let located = Located { string, offset };
        let mut extended = Vec::new();
        self.matches.retain_mut(|known| {
            if known.text_id.key != string.text_id.key {
                return true;
            }
            let is_same_field = known.text_id.field() == string.text_id.field();
            let spelling = &index.spellings[known.spelling];
            let is_same_text = known.text_id == string.text_id;
            if let Some(stretch) = known.next_piece(spelling, string) {
                extended.push(known.clone().with_piece(spelling, stretch, &located));
                // A string of another block may have fitted by chance, so that match stays too.
                if is_same_text {
                    return false;
                }
            }
            known.is_last_in_field &= !is_same_field;
            known.is_last_in_text &= !is_same_text;
            known.is_last_in_text || known.can_skip_strings(spelling)
        });
        let mut has_effect = !extended.is_empty();
        index.find_unfinished(&string.text, |stretch| {
            has_effect |= stretch.in_spelling.end >= DISTINCT_PIECE;
            let spelling = &index.spellings[stretch.spelling];
            extended.push(PartialMatch::new(&stretch).with_piece(spelling, stretch, &located));
        });
        if extended.is_empty() {
            return false;
        }
        for new in extended {
            self.keep(new);
        }
        for sure in self.matches.iter_mut().filter(|known| known.is_sure) {
            found.append(&mut sure.pieces);
        }
        has_effect
    }

    fn keep(&mut self, mut new: PartialMatch) {
        let is_same = |known: &&mut PartialMatch| {
            known.is_last_in_field
                && (known.spelling, known.text_id) == (new.spelling, new.text_id)
                && known.latest.end == new.latest.end
        };
        if let Some(known) = self.matches.iter_mut().find(is_same) {
            known.is_sure |= new.is_sure;
            if new.pieces.len() > known.pieces.len() {
                std::mem::swap(&mut known.pieces, &mut new.pieces);
            }
            for piece in new.pieces {
                let has_room = known.is_sure || known.pieces.len() < MAX_REPEATS;
                if has_room && !known.pieces.contains(&piece) {
                    known.pieces.push(piece);
                }
            }
            return;
        }
        if self.matches.len() == MAX_MATCHES {
            let shortest = (0..MAX_MATCHES).min_by_key(|number| self.matches[*number].latest.end);
            self.matches.remove(shortest.unwrap_or_default());
        }
        self.matches.push(new);
    }

    /// Returns the pieces that look like the start of a secret, though that is not sure yet.
    pub fn undecided(&self, index: &Index) -> Vec<SecretPiece> {
        if self.matches.is_empty() {
            return Vec::new();
        }
        let telling = self.matches.iter().filter(|known| {
            known.is_last_in_text
                && index.spellings[known.spelling].is_suggested_by_start(known.latest.end)
        });
        let mut pieces: Vec<_> = telling.flat_map(|known| known.pieces.clone()).collect();
        // Several spellings of a secret may begin alike.
        pieces.sort_by_key(|piece| (piece.range.start, piece.range.end));
        pieces.dedup();
        pieces
    }
}

impl PartialMatch {
    fn new(first: &Stretch) -> Self {
        Self {
            spelling: first.spelling,
            text_id: TextId::default(),
            latest: 0..0,
            lead: first.in_text.start,
            is_sure: first.in_spelling.start > 0,
            is_last_in_field: true,
            is_last_in_text: true,
            pieces: Vec::new(),
        }
    }

    /// Returns whether the match is distinct enough to be carried on after unrelated strings.
    fn can_skip_strings(&self, spelling: &Spelling) -> bool {
        let is_distinct = self.latest.end >= DISTINCT_PIECE && spelling.len() >= DISTINCT_SECRET;
        (self.is_sure || is_distinct) && self.latest.end < spelling.len()
    }

    /// Returns the part of `string` that carries on the match, if it has one.
    fn next_piece(&self, spelling: &Spelling, string: &BodyString<'_>) -> Option<Stretch> {
        let is_same_field = self.text_id.field() == string.text_id.field();
        let is_next_in_field = self.is_last_in_field && is_same_field;
        let is_adjacent =
            is_next_in_field || (self.is_last_in_text && self.text_id == string.text_id);
        let continued = self.piece_at(spelling, string, 0, self.latest.end);
        let restated = || {
            let piece = self.piece_at(spelling, string, self.lead, 0)?;
            (piece.in_spelling.end > self.latest.end).then_some(piece)
        };
        let repeated = || {
            let piece = self.piece_at(spelling, string, 0, self.latest.start)?;
            (piece.in_text.len() >= DISTINCT_PIECE && piece.in_spelling.end >= self.latest.end)
                .then_some(piece)
        };
        let piece = continued.or_else(restated).or_else(repeated)?;
        let is_the_rest = is_same_field && piece.in_spelling.end == spelling.len();
        let is_distinct = piece.in_text.len() >= DISTINCT_PIECE || is_the_rest;
        (is_adjacent || (is_distinct && self.can_skip_strings(spelling))).then_some(piece)
    }

    /// Compares `string` from `text_start` with the spelling from `spelling_start`. They must agree
    /// until one of them ends.
    fn piece_at(
        &self,
        spelling: &Spelling,
        string: &BodyString<'_>,
        text_start: usize,
        spelling_start: usize,
    ) -> Option<Stretch> {
        let text = string.text.get(text_start..)?;
        let rest = &spelling.bytes[spelling_start..];
        let length = common_length(text, rest);
        let reaches_an_end = length > 0 && length == text.len().min(rest.len());
        reaches_an_end.then_some(Stretch {
            spelling: self.spelling,
            in_text: text_start..text_start + length,
            in_spelling: spelling_start..spelling_start + length,
        })
    }

    fn with_piece(mut self, spelling: &Spelling, piece: Stretch, located: &Located<'_>) -> Self {
        let Located { string, offset } = located;
        self.is_sure |= spelling.is_given_away_by_start(piece.in_spelling.end);
        let is_repeat = piece.in_spelling.end == self.latest.end;
        if self.is_sure || !is_repeat || self.pieces.len() < MAX_REPEATS {
            let range = string.locate(piece.in_text.clone());
            self.pieces.push(SecretPiece {
                range: offset + range.start as u64..offset + range.end as u64,
                text: String::from_utf8_lossy(&string.text[piece.in_text]).into_owned(),
            });
        }
        Self {
            text_id: string.text_id,
            latest: piece.in_spelling,
            is_last_in_field: true,
            is_last_in_text: true,
            ..self
        }
    }
}
