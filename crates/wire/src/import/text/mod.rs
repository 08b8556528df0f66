//! Reads a response that was saved as text, from the bytes of `curl -N` to a log or a script's output.
//!
//! The bytes are known to be the wire's if a response head stands before them, or if the file is
//! named `.sse`. Elsewhere, what a common tool does to a stream is undone, and noted.

/// Declares a regular expression over bytes, which is compiled on first use.
macro_rules! pattern {
    ($name:ident, $pattern:literal) => {
        static $name: std::sync::LazyLock<regex::bytes::Regex> = std::sync::LazyLock::new(|| {
            regex::bytes::RegexBuilder::new($pattern)
                .unicode(false)
                .build()
                .expect("the pattern is valid")
        });
    };
}

mod describe;
mod found;
pub(super) mod heads;
mod lines;
mod notes;
mod search;
mod select;
mod shape;
mod split;
mod stream;
mod terminal;
mod values;
mod wrappers;

use std::path::Path;

use a2alab_capture::{End, Ending, Response};
use heads::Section;
use lines::Line;
use notes::Notes;

use super::records::{SavedExchange, mask_of, operation_of, other_protocol_of};
use super::source::{LineMap, Source};
use super::{BUFFER_SIZE, ImportError, turns};
use crate::a2a::request::Operation;

const OTHER_TEXT: &str = "text that is no event";
pattern!(
    CAPTURE_HEADER,
    r#"(?m)^[\s\[]*\{\s*"kind":\s*"capture",\s*"version""#
);

const NAMED_SSE: &str = "a file named .sse counts as the bytes that were sent; \
                         give it another name if a tool wrote it";
/// The most lines of other text before a head that has no events after it.
const MAX_LINES_BEFORE_HEAD: usize = 3;

/// What a file's name says of its bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Naming {
    Sse,
    Other,
    /// It has no extension, as a pipe has none.
    Unknown,
}

pub(super) fn read(bytes: &[u8], name: &Path) -> Result<Vec<SavedExchange>, ImportError> {
    // Its chunks could be read as events, but its requests, times and endings would be lost.
    if CAPTURE_HEADER.is_match(bytes) {
        return Err(ImportError::WrappedCapture);
    }
    let naming = match name.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("sse") => Naming::Sse,
        Some(_) => Naming::Other,
        None => Naming::Unknown,
    };
    let mut notes = Notes::default();
    if naming == Naming::Sse && bytes.trim_ascii().is_empty() {
        notes.remark("the file is empty, and one named .sse counts as the bytes that were sent");
        return Ok(vec![exchange(Section::default(), &notes)]);
    }
    let cleaned = terminal::clean(lines::of_file(bytes)?, &mut notes);
    let lines = wrappers::unfence(cleaned.lines, &mut notes);

    let mut exchanges = Vec::new();
    for lines in wrappers::split_log(lines, &mut notes) {
        let mut notes = notes.clone();
        let lines = wrappers::unquote_bytes(lines, &mut notes);
        let sections = heads::split(lines, &mut notes);
        exchanges.extend(read_sections(sections, naming, &notes)?);
    }
    let count = exchanges.len();
    let Some(last) = exchanges.last_mut() else {
        let start = cleaned.curl_error.as_ref().map_or(bytes, String::as_bytes);
        return Err(ImportError::not_traffic(start));
    };
    if let Some(error) = cleaned.curl_error.filter(|_| !turns::is_over(&last.body)) {
        last.end = ending_of_curl(error);
    }
    for (number, exchange) in (1..).zip(&mut exchanges).filter(|_| count > 1) {
        let lines = exchange.source.lines.as_ref();
        let place = lines.and_then(|lines| lines.line(1));
        let place = place.map_or(String::new(), |line| format!(", from line {line}"));
        let note = format!("turn {number} of {count} in the file{place}");
        exchange.source.notes.insert(0, note);
    }
    Ok(exchanges)
}

fn read_sections(
    sections: Vec<Section<'_>>,
    naming: Naming,
    file_notes: &Notes,
) -> Result<Vec<SavedExchange>, ImportError> {
    let mut exchanges = Vec::new();
    let mut other_lines = 0;
    let is_whole_file = sections.len() == 1;
    for mut section in sections {
        let mut notes = file_notes.clone();
        if let Some(head) = &section.response {
            let has_events = stream::is_sse(&section.body);
            if has_events {
                section.body = tidy_stream(section.body, Some(head), naming, &mut notes);
            } else if values::are_a_streamed_array(&section.body) {
                section.body = values::rebuild(&section.body, &mut notes)?;
            }
            // A manual may show a head among its prose.
            if has_events || section.request.is_some() || other_lines <= MAX_LINES_BEFORE_HEAD {
                exchanges.push(exchange(section, &notes));
            }
            continue;
        }
        other_lines += section.body.iter().filter(|line| !line.is_blank()).count();
        let body = read_bare(section.body, naming, is_whole_file, &mut notes)?;
        for body in split::by_turn(body, naming, &mut notes) {
            let turn = Section {
                body,
                ..Section::default()
            };
            exchanges.push(exchange(turn, &notes));
        }
    }
    Ok(exchanges)
}

/// Returns the body that lines with no head before them hold. It is empty if they hold none.
fn read_bare<'a>(
    lines: Vec<Line<'a>>,
    naming: Naming,
    is_whole_file: bool,
    notes: &mut Notes,
) -> Result<Vec<Line<'a>>, ImportError> {
    if stream::is_sse(&lines) {
        let lines = tidy_stream(lines, None, naming, notes);
        return match stream::first_wrapped_line(&lines) {
            Some(line) if naming == Naming::Other => Err(ImportError::DamagedEvent { line }),
            _ => Ok(lines),
        };
    }
    let is_untouched = is_whole_file && notes.is_empty();
    let mut written = lines.iter().filter(|line| !line.is_blank());
    let first = written.next().map_or(&b""[..], |line| line.content());
    let first = first.strip_prefix(b"\x1e").unwrap_or(first).trim_ascii();
    let is_rpc_line =
        first.starts_with(b"{") && memchr::memmem::find(first, b"\"jsonrpc\"").is_some();
    let is_misspelled = stream::is_misspelled(first);
    if naming == Naming::Sse && is_untouched && (is_rpc_line || is_misspelled) {
        if written.next().is_some() {
            notes.remark(NAMED_SSE);
        }
        return Ok(lines);
    }
    let is_json = first.starts_with(b"{");
    let body = values::rebuild(&lines, notes)?;
    // JSON that only resembles an event may be a faulty agent's, which the rules can tell.
    if body.is_empty() && is_json && is_untouched && values::resemble_events(&lines) {
        return Ok(lines);
    }
    Ok(body)
}

fn tidy_stream<'a>(
    mut lines: Vec<Line<'a>>,
    head: Option<&Response>,
    naming: Naming,
    notes: &mut Notes,
) -> Vec<Line<'a>> {
    let is_wire = head.is_some() || naming == Naming::Sse;
    if naming != Naming::Sse && stream::is_from_httpie(&lines, head) {
        notes.read_as("HTTPie's output");
        stream::prefix_continuations(&mut lines);
    }
    let mut lines = stream::remove_other_text(lines, is_wire, notes);
    if head.is_none() && !notes.is_reframed() && stream::has_no_blank_lines(&lines) {
        match naming {
            Naming::Other => notes.read_as("`data:` lines with the blank lines removed"),
            Naming::Sse => {
                notes.remark(NAMED_SSE);
                return lines;
            }
            Naming::Unknown => {}
        }
    }
    if notes.is_reframed() {
        lines = stream::restore_blank_lines(lines);
    }
    if !notes.is_empty() {
        stream::end_last_event(&mut lines);
    }
    lines
}

fn exchange(mut section: Section<'_>, notes: &Notes) -> SavedExchange {
    let mut map = LineMap::default();
    for line in &section.body {
        map.push(line.number, line.shift);
    }
    let body = lines::joined(&section.body);
    let ends = (0..body.len()).step_by(BUFFER_SIZE);
    let borders = ends.map(|start| (body.len().min(start + BUFFER_SIZE), None));
    SavedExchange {
        mask: section.request.as_mut().map(mask_of).unwrap_or_default(),
        // `curl -v` does not print a request's body, and only a subscription is whole without one.
        request: section.request.filter(|request| {
            if request.body.is_empty() {
                operation_of(request) == Some(Operation::Subscribe)
            } else {
                operation_of(request).is_some() || other_protocol_of(request).is_some()
            }
        }),
        response: section.response,
        borders: borders.collect(),
        body,
        end: End::new(None, Ending::Closed),
        source: Source {
            caller: 0,
            notes: notes.sentences(),
            lines: Some(map),
            is_reframed: notes.is_reframed(),
            has_skipped_calls: false,
        },
    }
}

/// How a reply ended on which curl gave up. Its codes 23 and 28 are a closed pipe and `--max-time`.
fn ending_of_curl(error: String) -> End {
    let how = if error.contains("(23)") || error.contains("(28)") {
        Ending::Interrupted
    } else {
        Ending::Cut
    };
    End {
        detail: Some(error),
        ..End::new(None, how)
    }
}
