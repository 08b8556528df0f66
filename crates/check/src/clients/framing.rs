//! Cuts a body into events as the official clients do. None of them recovers from bad framing.

use a2alab_wire::json::{Document, Parser, SyntaxProblem};

use super::error::SdkError;
use super::response::{Delivery, ReceivedResponse};

/// The language of an official client, which decides how it cuts events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Python,
    JavaScript,
}

/// One event, as a client's framing hands it to its JSON parser.
pub(super) struct SdkFrame {
    pub data: String,
    /// The frame came as `event: error`.
    pub is_error: bool,
}

/// Cuts a response's body into frames.
pub(super) fn frames(response: &ReceivedResponse<'_>, language: Language) -> Vec<SdkFrame> {
    let body = String::from_utf8_lossy(response.body);
    match response.delivery {
        Delivery::Stream => sse_frames(&body, language),
        Delivery::Documents => json_frames(body.trim_start_matches('\u{feff}')),
        _ => vec![SdkFrame {
            data: body.into_owned(),
            is_error: false,
        }],
    }
}

/// Cuts an SSE body into frames. Python keeps a byte order mark, and so loses the first line.
/// JavaScript does not end a line at a lone CR, and hands over a last event that lacks its blank
/// line.
fn sse_frames(body: &str, language: Language) -> Vec<SdkFrame> {
    let body = match language {
        Language::Python => body.replace("\r\n", "\n").replace('\r', "\n"),
        Language::JavaScript => body.trim_start_matches('\u{feff}').replace("\r\n", "\n"),
    };
    let whole_lines = body
        .split_inclusive('\n')
        .filter_map(|line| line.strip_suffix('\n'));
    let implied_blank_line = (language == Language::JavaScript).then_some("");
    let mut frames = Vec::new();
    let mut data_lines = Vec::new();
    let mut is_error = false;
    for line in whole_lines.chain(implied_blank_line) {
        if line.is_empty() {
            let data = data_lines.join("\n");
            if !data.is_empty() {
                frames.push(SdkFrame { data, is_error });
            }
            data_lines.clear();
            is_error = false;
            continue;
        }
        let (name, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match name {
            "data" => data_lines.push(value),
            "event" => is_error = value == "error",
            _ => {}
        }
    }
    frames
}

/// Cuts a body of JSON values, one after another, into frames.
fn json_frames(mut rest: &str) -> Vec<SdkFrame> {
    let mut frames = Vec::new();
    let mut parser = Parser::default();
    while !rest.trim_start().is_empty() {
        let end = parser
            .parse(rest, 0)
            .map_or(rest.len(), |document| document.root().span().range().end);
        frames.push(SdkFrame {
            data: rest[..end].to_owned(),
            is_error: false,
        });
        rest = &rest[end..];
    }
    frames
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
