//! Masks credentials in a body as it streams, keeping every chunk's borders and time.
//!
//! A credential may be cut by a chunk border, or by a model that repeats it a token at a time, one
//! event each. So it is looked for in the bytes, and in the `"text"` values laid end to end: those
//! of all messages, those of all artifacts, and those of each artifact alone.

use std::collections::VecDeque;
use std::ops::Range;

use super::lexer::{Decoded, Lane, Lexer};
use super::protobuf::ProtobufLexer;
use crate::Chunk;

/// Chunks are held for a match across events only from this length on, since any text may end in
/// a credential's first letters. So this many characters, less one, can reach a capture.
const HELD_FROM: usize = 4;

/// How many artifacts that take turns are each followed alone.
const FOLLOWED_ARTIFACTS: usize = 16;

pub struct BodyMasker {
    /// With no escape undone: in a body that is not JSON, a backslash is just that.
    verbatim: Vec<Matcher>,
    in_bytes: Vec<Matcher>,
    /// By lane.
    in_text: [Vec<Matcher>; 2],
    /// By artifact id, the latest first.
    in_artifact: VecDeque<(u64, Vec<Matcher>)>,
    lexer: Lexer,
    /// Takes the place of `lexer`.
    protobuf: Option<ProtobufLexer>,
    held: VecDeque<Held>,
    length: u64,
}

struct Held {
    start: u64,
    chunk: Chunk,
    hits: Vec<usize>,
}

impl BodyMasker {
    pub(super) fn new(spellings: &[String], is_protobuf: bool) -> Self {
        let matchers = || {
            spellings
                .iter()
                .map(|secret| Matcher::new(secret.as_bytes()))
                .collect()
        };
        Self {
            verbatim: matchers(),
            in_bytes: matchers(),
            in_text: [matchers(), matchers()],
            in_artifact: VecDeque::new(),
            lexer: Lexer::default(),
            protobuf: is_protobuf.then(ProtobufLexer::default),
            held: VecDeque::new(),
            length: 0,
        }
    }

    /// Releases every chunk that cannot hold the start of a credential.
    pub fn feed(&mut self, chunk: Chunk, mut release: impl FnMut(Chunk)) {
        if self.in_bytes.is_empty() {
            return release(chunk);
        }
        let mut hits = Vec::new();
        for (offset, &byte) in (self.length..).zip(&chunk.bytes) {
            let plain = Decoded {
                byte,
                place: offset..offset + 1,
                lane: None,
            };
            self.verbatim
                .iter_mut()
                .for_each(|matcher| matcher.push(&plain, &mut hits));
            let decoded = match &mut self.protobuf {
                Some(lexer) => Some(Decoded {
                    lane: lexer.push(byte, offset),
                    ..plain
                }),
                None => self.lexer.push(byte, offset),
            };
            let Some(decoded) = decoded else { continue };
            let in_text = decoded
                .lane
                .map_or(&mut [][..], |lane| &mut self.in_text[lane as usize]);
            self.in_bytes
                .iter_mut()
                .chain(in_text)
                .for_each(|matcher| matcher.push(&decoded, &mut hits));
            if decoded.lane == Some(Lane::Artifacts) {
                self.current_artifact()
                    .iter_mut()
                    .for_each(|matcher| matcher.push(&decoded, &mut hits));
            }
        }
        let start = self.length;
        self.length += chunk.bytes.len() as u64;
        self.held.push_back(Held {
            start,
            chunk,
            hits: Vec::new(),
        });
        for hit in hits {
            if let Some(held) = self.held.iter_mut().rfind(|held| held.start <= hit) {
                held.hits.push((hit - held.start) as usize);
            }
        }

        let in_text = self
            .in_text
            .iter()
            .chain(self.in_artifact.iter().map(|(_, matchers)| matchers));
        let open = self.in_bytes.iter().chain(&self.verbatim).chain(
            in_text
                .flatten()
                .filter(|matcher| matcher.places.len() >= HELD_FROM),
        );
        let safe_until = open
            .filter_map(|matcher| Some(matcher.places.first()?.start))
            .fold(self.length - self.lexer.undecided(), u64::min);
        while let Some(held) = self
            .held
            .pop_front_if(|held| held.start + held.chunk.bytes.len() as u64 <= safe_until)
        {
            release(held.masked());
        }
    }

    pub fn finish(&mut self, release: impl FnMut(Chunk)) {
        self.held.drain(..).map(Held::masked).for_each(release);
    }

    fn current_artifact(&mut self) -> &mut [Matcher] {
        let id = self.lexer.artifact_id();
        let known = self.in_artifact.iter().position(|(known, _)| *known == id);
        if known != Some(0) {
            let fresh = || {
                (
                    id,
                    self.in_bytes
                        .iter()
                        .map(|it| Matcher::new(&it.secret))
                        .collect(),
                )
            };
            let followed = known
                .and_then(|index| self.in_artifact.remove(index))
                .unwrap_or_else(fresh);
            self.in_artifact.push_front(followed);
            self.in_artifact.truncate(FOLLOWED_ARTIFACTS);
        }
        &mut self.in_artifact[0].1
    }
}

impl Held {
    fn masked(self) -> Chunk {
        let Self {
            mut chunk,
            mut hits,
            ..
        } = self;
        if hits.is_empty() {
            return chunk;
        }
        let mut bytes = chunk.bytes.to_vec();
        hits.iter().for_each(|hit| bytes[*hit] = b'*');
        hits.sort_unstable();
        chunk.masked = hits
            .chunk_by(|a, b| a + 1 >= *b)
            .map(|run| run[0]..run[run.len() - 1] + 1)
            .collect();
        Chunk {
            bytes: bytes.into(),
            ..chunk
        }
    }
}

struct Matcher {
    secret: Vec<u8>,
    /// Where in the body each byte of the match so far lies.
    places: Vec<Range<u64>>,
}

impl Matcher {
    fn new(secret: &[u8]) -> Self {
        Self {
            secret: secret.to_vec(),
            places: Vec::new(),
        }
    }

    #[inline]
    fn push(
        &mut self,
        &Decoded {
            byte, ref place, ..
        }: &Decoded,
        hits: &mut Vec<u64>,
    ) {
        let (secret, matched) = (&self.secret, self.places.len());
        // The longest end of the match so far that this byte still continues.
        let kept = (0..=matched).rev().find(|&kept| {
            secret[kept] == byte && secret[..kept] == secret[matched - kept..matched]
        });
        let Some(kept) = kept else {
            return self.places.clear();
        };
        self.places.drain(..matched - kept);
        self.places.push(place.clone());
        if self.places.len() == secret.len() {
            hits.extend(self.places.drain(..).flatten());
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SECRET: &str = "abab/abc-12345";

    fn masked<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<Chunk> {
        let (mut masker, mut out) = (BodyMasker::new(&[SECRET.to_owned()], false), Vec::new());
        pieces.into_iter().for_each(|piece| {
            masker.feed(Chunk::new(None, piece.to_vec()), |chunk| out.push(chunk))
        });
        masker.finish(|chunk| out.push(chunk));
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
            .flat_map(|it| it.bytes)
            .collect();
        assert_eq!(kept, b"no user OFFICE\\**************");
    }

    #[test]
    fn a_secret_is_followed_through_grpc_messages() {
        use a2alab_wire::a2a::grpc::Codec;
        let codec = Codec::of_reply(a2alab_wire::a2a::request::Operation::Stream);
        let parts = |text: &str| serde_json::json!([{"text": text, "metadata": {"n": 1.5}}]);
        let artifact = |text| serde_json::json!({"artifactUpdate": {"append": true, "artifact": {"parts": parts(text)}}});
        let status = |text| serde_json::json!({"statusUpdate": {"status": {"message": {"parts": parts(text)}}}});
        // A text of 92 bytes has a backslash for its length.
        let whole = format!("{SECRET:92}");
        let events = [
            artifact("is abab/"),
            status("Working"),
            artifact("abc-12345."),
            status(&whole),
        ];
        let (mut masker, mut out) = (BodyMasker::new(&[SECRET.to_owned()], true), Vec::new());
        events.into_iter().for_each(|json| {
            masker.feed(Chunk::new(None, codec.write(json).unwrap()), |chunk| {
                out.push(chunk)
            })
        });
        let read: String = out
            .iter()
            .map(|chunk| codec.read(&chunk.bytes).unwrap().to_string())
            .collect();
        assert!(
            !read.contains("abab") && !read.contains("123") && read.contains("\"*********.\""),
            "{read}"
        );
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
