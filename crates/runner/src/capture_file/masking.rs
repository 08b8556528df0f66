//! Masks credentials in the part of a capture that is on disk already.
//!
//! A mask keeps the length, so each line is overwritten where it stands.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::ops::Range;

use a2alab_capture::mask::{BodyFormat, merge_ranges};
use a2alab_capture::{Chunk, MaskedLeak, Record, edit_line};
use a2alab_check::{FoundSecrets, SecretWatch};
use a2alab_wire::masking;

/// How often an exchange is masked while it runs. Each time reads all of it, so the rest waits for its end.
const MAX_EARLY_PASSES: u32 = 16;

/// What has to be masked in one exchange of a capture.
pub(super) struct ExchangeMasking {
    /// The offset of the exchange in the file.
    start: u64,
    format: BodyFormat,
    watch: SecretWatch,
    /// The ranges of the body that still have to be masked.
    ranges: Vec<Range<u64>>,
    early_passes: u32,
}

impl ExchangeMasking {
    pub fn begin(file: &mut File) -> io::Result<Self> {
        Ok(Self {
            start: file.stream_position()?,
            format: masking::json_format(),
            watch: SecretWatch::default(),
            ranges: Vec::new(),
            early_passes: 0,
        })
    }

    /// Masks a record that is about to be written, and the pieces of credentials that it confirms.
    pub fn feed(&mut self, record: &mut Record, file: &mut File) -> io::Result<()> {
        self.watch.feed(record);
        match record {
            Record::Response(response) => self.format = masking::format_of(response),
            Record::Chunk(chunk) => {
                let pieces = chunk.confirmed_pieces().iter();
                self.ranges.extend(pieces.map(|piece| piece.range.clone()));
            }
            _ => {}
        }
        if !self.ranges.is_empty() && self.early_passes < MAX_EARLY_PASSES {
            self.early_passes += 1;
            mask_body(file, self.start, std::mem::take(&mut self.ranges))?;
        }
        Ok(())
    }

    /// Returns whether the agent has replied, as far as the records so far show.
    pub fn has_reply(&self) -> bool {
        self.watch.has_reply()
    }

    /// Masks all that is left, and returns the leaks that the capture no longer shows.
    pub fn finish(mut self, file: &mut File) -> io::Result<Vec<MaskedLeak>> {
        let mut leaks = Vec::new();
        if let Some(found) = self.watch.finish() {
            self.ranges
                .extend(search_body(file, self.start, self.format, &found)?);
            leaks = found.leaks;
        }
        if !self.ranges.is_empty() {
            mask_body(file, self.start, self.ranges)?;
        }
        Ok(leaks)
    }
}

/// Returns the ranges of the body that hold what was `found`. A poll is whole, and is masked here.
fn search_body(
    file: &mut File,
    start: u64,
    format: BodyFormat,
    found: &FoundSecrets,
) -> io::Result<Vec<Range<u64>>> {
    let mut masker = found.mask.body(format);
    let mut ranges = Vec::new();
    let mut offset = 0;
    let mut collect = |chunk: Chunk| {
        let short = FoundSecrets::short_ones_in(&chunk.bytes);
        let in_chunk = chunk.masked.iter().chain(&short);
        ranges.extend(in_chunk.map(|range| offset + range.start as u64..offset + range.end as u64));
        ranges.extend(
            chunk
                .confirmed_pieces()
                .iter()
                .map(|piece| piece.range.clone()),
        );
        offset += chunk.bytes.len() as u64;
    };
    edit_records(file, start, |record| match record {
        Record::Chunk(chunk) => masker.feed(Chunk::new(None, chunk.bytes.clone()), &mut collect),
        Record::Poll(reply) => {
            reply.bytes = found
                .mask
                .whole(reply.clone(), masking::json_format())
                .bytes
        }
        _ => {}
    })?;
    masker.flush(collect);
    Ok(ranges)
}

fn mask_body(file: &mut File, start: u64, mut ranges: Vec<Range<u64>>) -> io::Result<()> {
    merge_ranges(&mut ranges);
    let mut offset = 0;
    edit_records(file, start, |record| {
        if let Record::Chunk(chunk) = record {
            chunk.overwrite(offset, &ranges);
            offset += chunk.bytes.len() as u64;
        }
    })
}

/// Lets `edit` overwrite bytes in each record from `start` on. It leaves the file at its end.
fn edit_records(file: &mut File, start: u64, mut edit: impl FnMut(&mut Record)) -> io::Result<()> {
    let mut reader = BufReader::new(file);
    let mut position = reader.seek(SeekFrom::Start(start))?;
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line)? > 0 {
        // A write that failed may have left half a line.
        if line.ends_with(b"\n")
            && let Some(edited) = edit_line(&line, &mut edit)?
        {
            // Seeking empties the reader's buffer, so it goes on after the line that was written.
            reader.seek(SeekFrom::Start(position))?;
            reader.get_mut().write_all(&edited)?;
        }
        position += line.len() as u64;
        line.clear();
    }
    Ok(())
}
