//! Finds the credentials of a known form, such as a vendor's key, in records that are being saved.
//!
//! One that comes in pieces shows only in the assembled text, so this runs the analysis itself. A
//! capture is therefore masked in the same way whatever the command, its flags and its conventions.

use std::ops::Range;
use std::sync::Arc;

use a2alab_capture::mask::{MIN_SECRET_LENGTH, Mask, for_each_string};
use a2alab_capture::{Headers, MaskedLeak, Record};

use foldhash::HashSet;

use crate::analysis::Analysis;
use crate::options::Options;
use crate::text::secrets;

/// The most values that are collected for one exchange, apart from those that are reported.
const MAX_VALUES: usize = 4096;

/// Watches the records of one exchange.
pub struct SecretWatch {
    analysis: Analysis,
    /// The credentials that stand whole in a record, the user's own messages included.
    values: HashSet<String>,
}

/// The credentials of one exchange.
pub struct FoundSecrets {
    pub mask: Mask,
    /// What `secret-leak` reported, which the masked capture can no longer show.
    pub leaks: Vec<MaskedLeak>,
}

impl Default for SecretWatch {
    fn default() -> Self {
        let mut options = Options {
            keep_no_body: true,
            ..Options::default()
        };
        options.limits.event_size = a2alab_wire::frames::LARGEST_MAX_EVENT_SIZE;
        Self {
            analysis: Analysis::new(Arc::new(options), None),
            values: HashSet::default(),
        }
    }
}

impl SecretWatch {
    /// Takes the next record, and masks it unless it is part of the body. The body has to be masked
    /// afterwards, with what [`Self::finish`] returns.
    pub fn feed(&mut self, record: &mut Record) {
        self.analysis.feed(record);
        match record {
            Record::Chunk(chunk) | Record::Poll(chunk) => {
                self.collect(&String::from_utf8_lossy(&chunk.bytes))
            }
            Record::Card(card) => for_each_string(card, &mut secrets::mask),
            Record::Request(request) => {
                self.collect(&request.body);
                secrets::mask(&mut request.url);
                secrets::mask(&mut request.body);
                mask_headers(&mut request.headers);
            }
            Record::Response(response) => mask_headers(&mut response.headers),
            Record::Trailers { headers, .. } => mask_headers(headers),
            Record::End(end) => {
                if let Some(detail) = &mut end.detail {
                    secrets::mask(detail);
                }
            }
        }
    }

    /// Returns whether any event so far was a part of a reply, which an error is not.
    pub fn has_reply(&self) -> bool {
        self.analysis.reader.has_reply()
    }

    fn collect(&mut self, text: &str) {
        let room = MAX_VALUES.saturating_sub(self.values.len());
        let found = secrets::find(text).take(room);
        self.values
            .extend(found.map(|secret| text[secret.range].to_owned()));
    }

    /// Returns the credentials of the exchange, if it had any.
    pub fn finish(mut self) -> Option<FoundSecrets> {
        self.analysis.verdict();
        let (leaks, reported): (Vec<_>, Vec<_>) = self.analysis.leaks().iter().cloned().unzip();
        self.values.extend(reported);
        if self.values.is_empty() {
            return None;
        }
        let mask = secrets::mask_of(self.values.iter().map(String::as_str));
        Some(FoundSecrets { mask, leaks })
    }
}

impl FoundSecrets {
    /// Finds the passwords in `bytes` that are too short for the mask to search for.
    pub fn short_ones_in(bytes: &[u8]) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        let mut start = 0;
        for part in bytes.utf8_chunks() {
            let found = secrets::find(part.valid()).map(|secret| secret.range);
            let short = found.filter(|range| range.len() < MIN_SECRET_LENGTH);
            ranges.extend(short.map(|range| start + range.start..start + range.end));
            start += part.valid().len() + part.invalid().len();
        }
        ranges
    }
}

fn mask_headers(headers: &mut Headers) {
    for (_, value) in headers {
        secrets::mask(value);
    }
}
