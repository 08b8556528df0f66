//! Masks secrets in a body as it streams.
//!
//! No complete event ever waits. Only the bytes of an unfinished line or frame do, which no reader
//! could use yet. The first pieces of a split secret have therefore gone by when the rest shows what
//! they were, and the chunk that shows it names them in its [`SplitSecrets`].

use std::ops::Range;
use std::sync::Arc;

use super::index::Index;
use super::layout::{BodyFormat, Boundaries};
use super::search::Search;
use super::split::SplitSearch;
use super::template::Template;
use crate::{Chunk, MIB, SecretPiece, SplitSecrets};

/// How much of an unfinished line or frame is held. A longer one is searched as plain bytes.
const MAX_HELD: usize = 4 * MIB;

/// Masks one body, a chunk at a time. With no secret to look for, it allocates nothing.
#[derive(Default)]
pub struct BodyMasker(Option<Box<Scanner>>);

struct Scanner {
    index: Arc<Index>,
    format: BodyFormat,
    boundaries: Boundaries,
    split: SplitSearch,
    template: Template,
    held: Vec<Chunk>,
    /// The memory that `held` takes.
    held_size: usize,
    /// The offset in the body of the first held byte.
    offset: u64,
    /// The first held byte is in the middle of a line or frame that was too long to hold.
    is_mid_unit: bool,
    /// The ranges of the body that hold a secret, and have not been released.
    hits: Vec<Range<u64>>,
    /// The last bytes that were released, unless a line break ended them.
    released_end: Vec<u8>,
}

impl BodyMasker {
    pub(super) fn new(index: Option<Arc<Index>>, format: BodyFormat) -> Self {
        Self(index.map(|index| {
            Box::new(Scanner {
                index,
                format,
                boundaries: Boundaries::new(format),
                split: SplitSearch::default(),
                template: Template::default(),
                held: Vec::with_capacity(1),
                held_size: 0,
                offset: 0,
                is_mid_unit: false,
                hits: Vec::new(),
                released_end: Vec::new(),
            })
        }))
    }

    pub(super) fn set_index(&mut self, index: Arc<Index>) {
        if let Some(scanner) = &mut self.0 {
            scanner.index = index;
            // The template may hold one of the new secrets.
            scanner.template = Template::default();
        }
    }

    /// Takes the next chunk, and releases the body up to the end of its last complete line or frame.
    ///
    /// Each byte keeps its time. A chunk that goes on past that end is cut in two there.
    pub fn feed(&mut self, mut chunk: Chunk, mut release: impl FnMut(Chunk)) {
        let Some(scanner) = &mut self.0 else {
            return release(chunk);
        };
        let complete = scanner.boundaries.feed(&chunk.bytes);
        if complete > 0 {
            let whole_lines = chunk.bytes.split_to(complete);
            scanner.held.push(Chunk::new(chunk.at, whole_lines));
            scanner.release_all(&mut release);
        }
        if !chunk.bytes.is_empty() {
            scanner.held_size += size_of::<Chunk>() + chunk.bytes.len();
            scanner.held.push(chunk);
        }
        if scanner.held_size > MAX_HELD {
            scanner.release_all_but_the_tail(&mut release);
        }
    }

    /// Masks a body that comes in one piece.
    pub(super) fn whole(self, body: Chunk) -> Chunk {
        let Some(mut scanner) = self.0 else {
            return body;
        };
        let mut masked = Chunk::new(body.at, Vec::new());
        scanner.held.push(body);
        scanner.release_all(&mut |chunk| masked = chunk);
        masked
    }

    /// Releases the bytes that are still held.
    pub fn flush(&mut self, mut release: impl FnMut(Chunk)) {
        if let Some(scanner) = &mut self.0 {
            scanner.release_all(&mut release);
        }
    }
}

impl Scanner {
    fn release_all(&mut self, release: &mut impl FnMut(Chunk)) {
        let split_secrets = self.search(self.format);
        self.release_first(self.held.len(), split_secrets, release);
        self.is_mid_unit = false;
    }

    /// Releases an overlong line or frame, but for the last chunks, in which a secret may begin.
    fn release_all_but_the_tail(&mut self, release: &mut impl FnMut(Chunk)) {
        let mut count = self.held.len();
        let mut kept = 0;
        while count > 0 && kept < self.index.longest {
            count -= 1;
            kept += self.held[count].bytes.len();
        }
        if count == 0 {
            return;
        }
        let split_secrets = self.search(BodyFormat::Plain);
        self.released_end.clear();
        self.release_first(count, split_secrets, release);
        self.is_mid_unit = true;
    }

    /// Releases `count` chunks. The last of them tells of the `split_secrets`.
    fn release_first(
        &mut self,
        count: usize,
        split_secrets: Option<Box<SplitSecrets>>,
        release: &mut impl FnMut(Chunk),
    ) {
        if let Some(last) = self.held[..count].last_mut() {
            last.split_secrets = split_secrets;
        }
        merge_ranges(&mut self.hits);
        for mut chunk in self.held.drain(..count) {
            chunk.masked = chunk.overwrite(self.offset, &self.hits);
            self.offset += chunk.bytes.len() as u64;
            release(chunk);
        }
        self.hits.retain(|hit| hit.end > self.offset);
        self.held_size = 0;
    }

    /// Searches the held bytes, and adds what it finds in them to `hits`.
    fn search(&mut self, format: BodyFormat) -> Option<Box<SplitSecrets>> {
        let joined;
        let bytes = match &self.held[..] {
            [only] => &only.bytes[..],
            several => {
                let parts: Vec<_> = several.iter().map(|chunk| &chunk.bytes[..]).collect();
                joined = parts.concat();
                &joined
            }
        };
        let offset = self.offset;
        let mut search = Search {
            index: &self.index,
            split: &mut self.split,
            bytes,
            offset,
            found: Vec::new(),
            pieces: search_across_border(&self.index, &mut self.released_end, bytes, offset),
        };
        search.run(format, self.is_mid_unit, &mut self.template);
        let Search { found, pieces, .. } = search;

        let in_body = |range: Range<usize>| offset + range.start as u64..offset + range.end as u64;
        self.hits.extend(found.into_iter().map(in_body));
        let (confirmed, held): (Vec<SecretPiece>, _) = pieces
            .into_iter()
            .partition(|piece| piece.range.start < offset);
        self.hits.extend(held.into_iter().map(|piece| piece.range));
        let undecided = self.split.undecided(&self.index);
        let has_news = !confirmed.is_empty() || !undecided.is_empty();
        has_news.then(|| {
            Box::new(SplitSecrets {
                confirmed,
                undecided,
            })
        })
    }
}

/// Finds a secret that runs from the released bytes into `bytes`, and returns its two parts.
/// `joined` holds the end of the released bytes, before and after the call.
///
/// A bracket in a password, or a broken frame's length, can put a border in the middle of one.
fn search_across_border(
    index: &Index,
    joined: &mut Vec<u8>,
    bytes: &[u8],
    offset: u64,
) -> Vec<SecretPiece> {
    let longest = index.longest;
    let border = joined.len();
    let mut pieces = Vec::new();
    if border > 0 {
        joined.extend(&bytes[..bytes.len().min(longest)]);
        let start = offset - border as u64;
        index.find(joined, |range| {
            if range.start < border && border < range.end {
                pieces.extend(
                    [range.start..border, border..range.end].map(|part| SecretPiece {
                        range: start + part.start as u64..start + part.end as u64,
                        text: String::from_utf8_lossy(&joined[part]).into_owned(),
                    }),
                );
            }
        });
        joined.truncate(border);
    }
    if bytes.ends_with(b"\n") {
        joined.clear();
    } else {
        joined.extend(&bytes[bytes.len().saturating_sub(longest)..]);
        joined.drain(..joined.len().saturating_sub(longest));
    }
    pieces
}

/// Sorts `ranges`, and joins those that overlap or touch.
pub fn merge_ranges(ranges: &mut Vec<Range<u64>>) {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, merged| {
        let touches = next.start <= merged.end;
        if touches {
            merged.end = merged.end.max(next.end);
        }
        touches
    });
}
