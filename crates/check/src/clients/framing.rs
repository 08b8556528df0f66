//! How the official clients cut a body into events. None of them recovers anything.

use a2alab_wire::json::{Document, Parser, SyntaxProblem};

use super::{Delivery, Raised, Reply};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Python,
    JavaScript,
}

pub(super) struct Frame {
    pub data: String,
    /// It came as `event: error`.
    pub is_error: bool,
}

pub(super) fn frames(reply: &Reply<'_>, language: Language) -> Vec<Frame> {
    let body = String::from_utf8_lossy(reply.body);
    match reply.delivery {
        Delivery::Stream => events(&body, language),
        Delivery::Documents => documents(body.trim_start_matches('\u{feff}')),
        _ => vec![Frame {
            data: body.into_owned(),
            is_error: false,
        }],
    }
}

/// Python keeps a byte order mark, and so loses the first line. JavaScript does not end a line at
/// a lone CR, and hands over a last event that lacks its blank line.
fn events(body: &str, language: Language) -> Vec<Frame> {
    let body = match language {
        Language::Python => body.replace("\r\n", "\n").replace('\r', "\n"),
        Language::JavaScript => body.trim_start_matches('\u{feff}').replace("\r\n", "\n"),
    };
    let whole_lines = body
        .split_inclusive('\n')
        .filter_map(|line| line.strip_suffix('\n'));
    let flush = (language == Language::JavaScript).then_some("");
    let (mut frames, mut data, mut is_error) = (Vec::new(), Vec::new(), false);
    for line in whole_lines.chain(flush) {
        let (name, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match name {
            _ if line.is_empty() => {
                frames.extend(
                    Some(Frame {
                        data: data.join("\n"),
                        is_error,
                    })
                    .filter(|frame| !frame.data.is_empty()),
                );
                (data, is_error) = (Vec::new(), false);
            }
            "data" => data.push(value),
            "event" => is_error = value == "error",
            _ => {}
        }
    }
    frames
}

fn documents(mut rest: &str) -> Vec<Frame> {
    let (mut frames, mut parser) = (Vec::new(), Parser::default());
    while !rest.trim_start().is_empty() {
        let end = parser
            .parse(rest, 0)
            .map_or(rest.len(), |document| document.root().span().range().end);
        frames.push(Frame {
            data: rest[..end].to_owned(),
            is_error: false,
        });
        rest = &rest[end..];
    }
    frames
}

/// `json.loads` also takes NaN and Infinity.
pub(super) fn parse<'a>(
    parser: &'a mut Parser,
    data: &'a str,
    language: Language,
) -> Result<Document<'a>, Raised> {
    let is_accepted = |document: &Document<'_>| {
        data[document.root().span().range().end..]
            .trim_ascii()
            .is_empty()
            && document.lapse.is_none_or(|lapse| {
                language == Language::Python && lapse.problem == SyntaxProblem::NotFinite
            })
    };
    parser
        .parse(data, 0)
        .ok()
        .filter(is_accepted)
        .ok_or_else(Raised::not_json)
}
