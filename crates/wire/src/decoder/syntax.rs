//! Finds the JSON in a frame, and words what is wrong around it.

use crate::event::{Defect, DefectKind};
use crate::frames::{Carrier, Close, Frame};
use crate::json::{SyntaxError, SyntaxProblem};

/// Skips stray bytes in front of a JSON object, such as a record separator or a byte order mark.
pub(super) fn json_start(text: &str, defects: &mut Vec<Defect>) -> usize {
    let is_stray = |c: char| c.is_control() || c.is_whitespace() || c == '\u{feff}';
    let rest = text.trim_start_matches(is_stray);
    let start = text.len() - rest.len();
    match text[..start]
        .char_indices()
        .find(|(_, c)| !matches!(c, ' ' | '\t' | '\n' | '\r'))
    {
        Some((at, stray)) => {
            let message = format!(
                "an event's data starts with U+{:04X}, so it is not JSON",
                u32::from(stray)
            );
            defects.push(Defect::new(DefectKind::Json, at..start, message));
            start
        }
        None => 0,
    }
}

/// Judges what follows an event's JSON, and returns where a second object begins.
pub(super) fn after_json(
    text: &str,
    end: usize,
    frame: Frame<'_>,
    defects: &mut Vec<Defect>,
) -> Option<usize> {
    let rest = text[end..].trim_ascii_start();
    if rest.is_empty() {
        if frame.close == Close::EndOfBody && frame.carrier == Carrier::Sse {
            let message = "the last event is not followed by a blank line";
            defects.push(Defect::new(DefectKind::Unterminated, end - 1..end, message));
        }
        return None;
    }
    let rest_span = text.len() - rest.len()..text.len();
    defects.push(if rest.starts_with("data:") {
        Defect::new(DefectKind::Framing, rest_span, "two events share one line")
    } else {
        Defect::new(
            DefectKind::Json,
            rest_span,
            "an event's data goes on after its JSON value",
        )
    });
    text[end..].find("{\"").map(|offset| end + offset)
}

pub(super) fn syntax_defect(
    SyntaxError { problem, offset }: SyntaxError,
    text: &str,
    close: Close,
) -> Defect {
    let is_sentinel = text.trim_ascii() == "[DONE]";
    let last_character = text.floor_char_boundary(text.len().saturating_sub(1))..text.len();
    let here = if offset < text.len() {
        offset..offset + 1
    } else {
        last_character.clone()
    };
    match problem {
        SyntaxProblem::TooDeep => Defect::new(DefectKind::Limit, here, problem),
        _ if is_sentinel => Defect::new(
            DefectKind::Json,
            0..text.len(),
            "`[DONE]` is not JSON: A2A has no end marker",
        ),
        _ if close == Close::EndOfBody
            && (problem == SyntaxProblem::Unfinished || !text.starts_with('{')) =>
        {
            Defect::new(
                DefectKind::Truncated,
                last_character,
                "the body ends in the middle of an event",
            )
        }
        _ if text.trim_ascii().is_empty() => {
            Defect::new(DefectKind::Json, 0..0, "an event's data is blank")
        }
        _ => Defect::new(
            DefectKind::Json,
            here,
            format!("an event's data is not JSON: {problem}"),
        ),
    }
}
