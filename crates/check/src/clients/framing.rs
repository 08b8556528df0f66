//! Cuts a body into events as the official clients do. None of them recovers from bad framing.

use std::borrow::Cow;

use a2alab_wire::json::{Document, Parser, SyntaxProblem};

use super::error::SdkError;
use super::response::{Delivery, ReceivedResponse};

/// The language of an official client, which decides how it cuts events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Python,
    JavaScript,
    /// JavaScript in a page, which cuts events as the standard does.
    Browser,
}

/// One event, as a client's framing hands it to its JSON parser.
pub(super) struct SdkFrame<'a> {
    pub data: Cow<'a, str>,
    /// The frame came as `event: error`.
    pub is_error: bool,
}

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Cuts a response's body into frames, one at a time, since the body may be hundreds of megabytes.
pub(super) fn frames<'a>(
    response: &ReceivedResponse<'a>,
    language: Language,
) -> Box<dyn Iterator<Item = SdkFrame<'a>> + 'a> {
    match response.delivery {
        Delivery::Stream => Box::new(sse_frames(response.body, language)),
        Delivery::Documents => Box::new(json_frames(String::from_utf8_lossy(response.body))),
        _ => Box::new(std::iter::once(SdkFrame {
            data: String::from_utf8_lossy(response.body),
            is_error: false,
        })),
    }
}

/// Cuts an SSE body into frames. JavaScript hands over a last event that lacks its blank line.
pub(super) fn sse_frames(body: &[u8], language: Language) -> impl Iterator<Item = SdkFrame<'_>> {
    let implied_blank_line = (language == Language::JavaScript).then_some(&b""[..]);
    let mut lines = whole_lines(body, language).chain(implied_blank_line);
    std::iter::from_fn(move || {
        let mut data: Option<Cow<'_, str>> = None;
        let mut is_error = false;
        loop {
            let line = lines.next()?;
            if line.is_empty() {
                let is_kept =
                    |data: &Cow<'_, str>| !data.is_empty() || language == Language::Browser;
                if let Some(data) = data.take().filter(is_kept) {
                    return Some(SdkFrame { data, is_error });
                }
                is_error = false;
                continue;
            }
            let colon = memchr::memchr(b':', line).unwrap_or(line.len());
            let value = line.get(colon + 1..).unwrap_or_default();
            let value = value.strip_prefix(b" ").unwrap_or(value);
            match (&line[..colon], &mut data) {
                (b"data", None) => data = Some(String::from_utf8_lossy(value)),
                (b"data", Some(data)) => {
                    data.to_mut().push('\n');
                    data.to_mut().push_str(&String::from_utf8_lossy(value));
                }
                (b"event", _) => is_error = value == b"error",
                _ => {}
            }
        }
    })
}

/// Returns the data between each two LF LF. What is left at the end counts if the body `is_whole`.
pub(super) fn between_blank_lines(
    body: &[u8],
    is_whole: bool,
) -> impl Iterator<Item = Cow<'_, str>> {
    let body = body
        .strip_prefix(BYTE_ORDER_MARK.as_bytes())
        .unwrap_or(body);
    let ends = memchr::memmem::find_iter(body, b"\n\n").chain(is_whole.then_some(body.len()));
    let mut start = 0;
    ends.filter_map(move |end| {
        let event = String::from_utf8_lossy(&body[std::mem::replace(&mut start, end + 2)..end]);
        let values = event
            .split('\n')
            .filter_map(|line| line.strip_prefix("data:"));
        let values: Vec<_> = values
            .map(|it| it.strip_prefix(' ').unwrap_or(it))
            .collect();
        (!values.is_empty()).then(|| values.join("\n").into())
    })
}

/// Cuts a body into the lines that have an ending. Python keeps a byte order mark, and so loses the
/// first line. JavaScript does not end a line at a lone CR.
fn whole_lines(mut rest: &[u8], language: Language) -> impl Iterator<Item = &[u8]> {
    while language != Language::Python
        && let Some(after) = rest.strip_prefix(BYTE_ORDER_MARK.as_bytes())
    {
        rest = after;
    }
    std::iter::from_fn(move || {
        let end = match language {
            Language::Python | Language::Browser => memchr::memchr2(b'\n', b'\r', rest)?,
            Language::JavaScript => memchr::memchr(b'\n', rest)?,
        };
        let (line, ending) = rest.split_at(end);
        rest = ending.strip_prefix(b"\r\n").unwrap_or(&ending[1..]);
        Some(line.strip_suffix(b"\r").unwrap_or(line))
    })
}

/// Cuts a body of JSON values, one after another, into frames.
fn json_frames(body: Cow<'_, str>) -> impl Iterator<Item = SdkFrame<'_>> {
    let mut parser = Parser::default();
    let mut start = body.len() - body.trim_start_matches(BYTE_ORDER_MARK).len();
    std::iter::from_fn(move || {
        let rest = &body[start..];
        if rest.trim_start().is_empty() {
            return None;
        }
        let length = parser
            .parse(rest, 0)
            .map_or(rest.len(), |document| document.root().span().range().end);
        let range = start..start + length;
        start = range.end;
        let data = match &body {
            Cow::Borrowed(body) => Cow::Borrowed(&body[range]),
            Cow::Owned(body) => Cow::Owned(body[range].to_owned()),
        };
        Some(SdkFrame {
            data,
            is_error: false,
        })
    })
}

/// Parses a frame as strict JSON, except that Python's `json.loads` also takes NaN and Infinity.
pub(super) fn parse<'a>(
    parser: &'a mut Parser,
    data: &'a str,
    language: Language,
) -> Result<Document<'a>, SdkError> {
    let document = parser.parse(data, 0).map_err(|_| SdkError::not_json())?;
    let rest = &data[document.root().span().range().end..];
    let is_valid = document.lapse.is_none_or(|lapse| {
        language == Language::Python && lapse.problem == SyntaxProblem::NotFinite
    });
    if !is_valid || !rest.trim_ascii().is_empty() {
        return Err(SdkError::not_json());
    }
    Ok(document)
}
