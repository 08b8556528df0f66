//! Masks secrets in a body as it streams, and keeps every chunk's boundaries and time.
//!
//! A secret may be split by a chunk boundary, or by a model that repeats it one token to an event.
//! So it is searched for in the bytes, and also in each text that the events add up to.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::json::{DecodedByte, JsonLexer};
use super::layout::{BodyFormat, TextId};
use super::protobuf::ProtobufLexer;
use super::search::{Patterns, Search};
use crate::Chunk;

/// Chunks are held back for a match across events only from this length on, since any text may end
/// in a secret's first letters. So this many characters, less one, can reach a capture.
const MIN_HELD_MATCH: usize = 4;

/// How many interleaved blocks are each searched on their own.
const MAX_BLOCKS: usize = 16;

/// Masks one body, a chunk at a time. With no secret to look for, it allocates nothing.
#[derive(Default)]
pub struct BodyMasker(Option<Box<Scanner>>);

impl BodyMasker {
    pub(super) fn new(spellings: &[Arc<str>], format: BodyFormat) -> Self {
        if spellings.is_empty() {
            return Self(None);
        }
        let lexer = match format {
            BodyFormat::Json(layout) => Lexer::Json(JsonLexer::new(layout)),
            BodyFormat::Protobuf(texts) => Lexer::Protobuf(ProtobufLexer::new(texts)),
        };
        Self(Some(Box::new(Scanner {
            patterns: Patterns::new(spellings),
            lexer,
            raw: Search::default(),
            unescaped: Search::default(),
            texts: TextSearches::default(),
            held: VecDeque::new(),
            length: 0,
        })))
    }

    /// Takes the next chunk, and releases every chunk that cannot hold the start of a secret.
    pub fn feed(&mut self, chunk: Chunk, mut release: impl FnMut(Chunk)) {
        let Some(scanner) = &mut self.0 else {
            return release(chunk);
        };
        scanner.scan(chunk);
        let safe_until = scanner.safe_until();
        while let Some(held) = scanner.held.pop_front_if(|held| held.end() <= safe_until) {
            release(held.into_masked());
        }
    }

    /// Releases the chunks that are still held back.
    pub fn flush(&mut self, mut release: impl FnMut(Chunk)) {
        let Some(scanner) = &mut self.0 else { return };
        for held in scanner.held.drain(..) {
            release(held.into_masked());
        }
    }
}

enum Lexer {
    Json(JsonLexer),
    Protobuf(ProtobufLexer),
}

struct Scanner {
    patterns: Patterns,
    lexer: Lexer,
    /// Searches the bytes with no escape undone, since outside JSON a backslash is just that.
    raw: Search,
    unescaped: Search,
    texts: TextSearches,
    held: VecDeque<HeldChunk>,
    /// How many bytes have been scanned.
    length: u64,
}

impl Scanner {
    fn scan(&mut self, chunk: Chunk) {
        let patterns = &self.patterns;
        let mut hits = Vec::new();
        for (offset, &byte) in (self.length..).zip(&chunk.bytes) {
            let range = offset..offset + 1;
            self.raw.push(patterns, byte, &range, &mut hits);
            let decoded = match &mut self.lexer {
                Lexer::Protobuf(lexer) => DecodedByte {
                    byte,
                    range,
                    text: lexer.push(byte, offset),
                },
                Lexer::Json(lexer) => {
                    let Some(decoded) = lexer.push(byte, offset) else {
                        continue;
                    };
                    self.unescaped
                        .push(patterns, decoded.byte, &decoded.range, &mut hits);
                    decoded
                }
            };
            self.texts.push(patterns, &decoded, &mut hits);
        }
        let start = self.length;
        self.length += chunk.bytes.len() as u64;
        self.held.push_back(HeldChunk {
            start,
            chunk,
            hits: Vec::new(),
        });
        for hit in hits {
            if let Some(held) = self.held.iter_mut().rfind(|held| held.start <= hit) {
                held.hits.push((hit - held.start) as usize);
            }
        }
    }

    /// Returns the offset before which no byte can still turn out to be part of a secret.
    fn safe_until(&self) -> u64 {
        let decided = match &self.lexer {
            Lexer::Json(lexer) => self.length - lexer.pending_length(),
            Lexer::Protobuf(_) => self.length,
        };
        let in_bytes = [&self.raw, &self.unescaped]
            .into_iter()
            .filter_map(|search| search.partial_match_start(1));
        let in_texts = self
            .texts
            .iter()
            .filter_map(|search| search.partial_match_start(MIN_HELD_MATCH));
        in_bytes.chain(in_texts).fold(decided, u64::min)
    }
}

/// One search for each text of a body.
#[derive(Default)]
struct TextSearches {
    by_key: Vec<Search>,
    /// Searches all blocks as one text, since some agents give each piece a new id.
    all_blocks: Search,
    /// The searches by block id, the latest first.
    by_block: VecDeque<(u64, Search)>,
}

impl TextSearches {
    #[inline]
    fn push(&mut self, patterns: &Patterns, decoded: &DecodedByte, hits: &mut Vec<u64>) {
        let search = match decoded.text {
            None => return,
            Some(TextId::Key(index)) => self.of_key(index),
            Some(TextId::Block(id)) => {
                self.all_blocks
                    .push(patterns, decoded.byte, &decoded.range, hits);
                self.of_block(id)
            }
        };
        search.push(patterns, decoded.byte, &decoded.range, hits);
    }

    fn of_key(&mut self, index: usize) -> &mut Search {
        if self.by_key.len() <= index {
            self.by_key.resize_with(index + 1, Search::default);
        }
        &mut self.by_key[index]
    }

    fn of_block(&mut self, id: u64) -> &mut Search {
        let position = self.by_block.iter().position(|(known, _)| *known == id);
        if position != Some(0) {
            let known = position.and_then(|index| self.by_block.remove(index));
            self.by_block
                .push_front(known.unwrap_or((id, Search::default())));
            self.by_block.truncate(MAX_BLOCKS);
        }
        &mut self.by_block[0].1
    }

    fn iter(&self) -> impl Iterator<Item = &Search> {
        let by_block = self.by_block.iter().map(|(_, search)| search);
        self.by_key.iter().chain([&self.all_blocks]).chain(by_block)
    }
}

struct HeldChunk {
    /// The chunk's offset in the body.
    start: u64,
    chunk: Chunk,
    /// The offsets in the chunk that belong to a secret.
    hits: Vec<usize>,
}

impl HeldChunk {
    fn end(&self) -> u64 {
        self.start + self.chunk.bytes.len() as u64
    }

    fn into_masked(mut self) -> Chunk {
        if self.hits.is_empty() {
            return self.chunk;
        }
        self.hits.sort_unstable();
        let runs = self.hits.chunk_by(|hit, next| hit + 1 >= *next);
        let masked: Vec<Range<usize>> = runs.map(|run| run[0]..run[run.len() - 1] + 1).collect();
        let mut bytes = self.chunk.bytes.to_vec();
        for range in &masked {
            bytes[range.clone()].fill(b'*');
        }
        Chunk {
            at: self.chunk.at,
            bytes: bytes.into(),
            masked,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::mask::layout::{BlockKeys, TextLayout};

    static LAYOUT: LazyLock<TextLayout> = LazyLock::new(|| TextLayout {
        keys: vec!["text", "content", "reasoning_content"],
        blocks: BlockKeys {
            object: "artifact",
            ids: &["artifactId"],
            text: "text",
        },
    });

    const SECRET: &str = "abab/abc-12345";

    fn masked<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<Chunk> {
        let mut masker = BodyMasker::new(&[SECRET.into()], BodyFormat::Json(&LAYOUT));
        let mut out = Vec::new();
        for piece in pieces {
            masker.feed(Chunk::new(None, piece.to_vec()), |chunk| out.push(chunk));
        }
        masker.flush(|chunk| out.push(chunk));
        out
    }

    fn text_of(chunks: &[Chunk]) -> String {
        String::from_utf8(
            chunks
                .iter()
                .flat_map(|chunk| chunk.bytes.to_vec())
                .collect(),
        )
        .unwrap()
    }

    #[test]
    fn a_backslash_does_not_hide_a_credential() {
        let body = format!("no user OFFICE\\{SECRET}");
        let kept: Vec<_> = masked(body.as_bytes().chunks(3))
            .into_iter()
            .flat_map(|chunk| chunk.bytes)
            .collect();
        assert_eq!(kept, b"no user OFFICE\\**************");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn only_the_secret_changes_wherever_the_chunks_are_cut(
            body in "(ab|abab/abc-12345|abab/abc-1|x){0,12}",
            size in 1..9usize,
        ) {
            let chunks = masked(body.as_bytes().chunks(size));
            prop_assert_eq!(text_of(&chunks), body.replace(SECRET, &"*".repeat(SECRET.len())));
            prop_assert_eq!(chunks.len(), body.len().div_ceil(size));
            prop_assert_eq!(chunks.iter().any(|chunk| !chunk.masked.is_empty()), body.contains(SECRET));
        }
    }

    #[test]
    fn a_secret_is_masked_when_escaped_or_spread_over_events() {
        assert_eq!(
            text_of(&masked([br"abab\/abc-12345".as_slice()])),
            "*".repeat(15)
        );
        assert_eq!(
            text_of(&masked(br"\u0061bab\u002Fabc-12345".chunks(3))),
            "*".repeat(24)
        );
        let around_a_note = "{\"artifact\":{\"text\":\"abab/\"}}\n\n{\"text\":\"busy\"}\n\n{\"artifact\":{\"text\":\"abc-12345\"}}";
        assert!(!text_of(&masked(around_a_note.as_bytes().chunks(5))).contains("ab"));
        let events = [
            r#"{"text":"key abab"}"#,
            r#"{"kind":"text","text": "/abc-"}"#,
            r#"{"text":"12345."}"#,
        ];
        let expected = r#"{"text":"key ****"}{"kind":"text","text": "*****"}{"text":"*****."}"#;
        assert_eq!(text_of(&masked(events.map(str::as_bytes))), expected);
    }

    #[test]
    fn the_text_of_one_key_does_not_interrupt_that_of_another() {
        let stream = |pieces: [&str; 2]| {
            let event = |piece| format!(r#"{{"reasoning_content": "{piece}", "content": "x"}}"#);
            pieces.map(event).join("\n\n")
        };
        let sent = stream(["abab/", "abc-12345"]);
        assert_eq!(
            text_of(&masked(sent.as_bytes().chunks(7))),
            stream(["*****", "*********"])
        );
    }

    #[test]
    fn a_secret_is_masked_when_its_artifact_takes_turns_with_another() {
        let stream = |chunks: [(&str, &str); 3]| {
            let event =
                |(id, text)| format!(r#"{{"artifact":{{"artifactId":"{id}","text":"{text}"}}}}"#);
            chunks.map(event).join("\n\n")
        };
        let sent = stream([("a", "key abab/"), ("b", "other"), ("a", "abc-12345")]);
        let expected = stream([("a", "key *****"), ("b", "other"), ("a", "*********")]);
        assert_eq!(text_of(&masked(sent.as_bytes().chunks(7))), expected);

        let unrelated = stream([("a", "key abab/"), ("b", "other"), ("c", "abc-12345")]);
        assert_eq!(text_of(&masked(unrelated.as_bytes().chunks(7))), unrelated);
    }
}
