//! Searches whole lines or frames for secrets: in the bytes, in decoded strings and across strings.

use std::ops::Range;

use super::index::Index;
use super::json;
use super::layout::BodyFormat;
use super::split::SplitSearch;
use super::strings::BodyString;
use super::template::Template;
use crate::SecretPiece;

/// One search, of the bytes that are about to be released.
pub(super) struct Search<'a> {
    pub index: &'a Index,
    pub split: &'a mut SplitSearch,
    pub bytes: &'a [u8],
    /// The offset of `bytes` in the body.
    pub offset: u64,
    /// The ranges of `bytes` that give a secret away.
    pub found: Vec<Range<usize>>,
    /// The pieces of split secrets that are now known.
    pub pieces: Vec<SecretPiece>,
}

impl Search<'_> {
    /// Searches the bytes. If they begin `mid_unit`, that line or frame counts as plain bytes.
    pub fn run(&mut self, format: BodyFormat, mid_unit: bool, template: &mut Template) {
        let bytes = self.bytes;
        match format {
            BodyFormat::Json(block_keys) => self.search_lines(block_keys, mid_unit, template),
            _ => {
                self.search_bytes(0..bytes.len());
                if !mid_unit {
                    format.for_each_string(bytes, |string| {
                        self.split
                            .read(self.index, string, self.offset, &mut self.pieces);
                    });
                }
            }
        }
    }

    fn search_lines(&mut self, block_keys: &[&str], mid_line: bool, template: &mut Template) {
        let bytes = self.bytes;
        for line in json::lines(bytes) {
            if mid_line && line.start == 0 {
                self.search_bytes(line);
                continue;
            }
            let earlier = self.found.len();
            // A secret with a line break in it may have no part that a template could show.
            if !self.index.has_line_break
                && let Some(changes) = template.compare(bytes, line.clone())
            {
                for change in &changes {
                    self.search_bytes(change.range.clone());
                }
                let in_bytes = self.sort_found_since(earlier);
                template.read_values(line.start, &changes, |value| {
                    let mut has_effect = false;
                    value.read(bytes, &mut |string| {
                        has_effect |= self.search_string(string, in_bytes.clone());
                    });
                    has_effect
                });
                continue;
            }

            self.search_bytes(line.clone());
            let in_bytes = self.sort_found_since(earlier);
            let values = json::values_of(bytes, line.clone(), block_keys);
            for value in &values {
                value.read(bytes, &mut |string| {
                    self.search_string(string, in_bytes.clone());
                });
            }
            let is_clean = self.found.len() == earlier;
            template.replace(bytes, line, &values, is_clean);
        }
    }

    /// Finds the secrets that lie in `range` or reach into it.
    fn search_bytes(&mut self, range: Range<usize>) {
        self.index
            .find_around(self.bytes, range, |hit| self.found.push(hit));
    }

    /// Sorts the hits after the first `earlier` ones, and returns their places in the list.
    fn sort_found_since(&mut self, earlier: usize) -> Range<usize> {
        self.found[earlier..].sort_unstable_by_key(|hit| hit.start);
        earlier..self.found.len()
    }

    /// Searches a string of JSON, whose line has the hits numbered `in_bytes`. Returns whether it
    /// has an effect on the search for split secrets.
    fn search_string(&mut self, string: &BodyString<'_>, in_bytes: Range<usize>) -> bool {
        if let (Some(first), Some(last)) = (string.escapes.first(), string.escapes.last()) {
            let hits = &mut self.found[in_bytes];
            let before = hits.partition_point(|hit| hit.start < first.written.start);
            let after = hits.partition_point(|hit| hit.start < last.written.end);
            for hit in &mut hits[before.saturating_sub(1)..after] {
                string.widen(hit);
            }
            self.index
                .find(&string.text, |hit| self.found.push(string.locate(hit)));
        }
        self.split
            .read(self.index, string, self.offset, &mut self.pieces)
    }
}
