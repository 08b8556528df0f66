//! Builds the values for the picture of a trace.

use a2alab_check::seconds;
use serde_json::{Value, json};

use super::MAX_ROWS;
use crate::sheet::TracePicture;

pub(super) fn draw(picture: &TracePicture) -> Value {
    let lines = picture.lines.iter().take(MAX_ROWS).map(|line| {
        let (start, length) = picture.bar_of(line);
        json!({
            "depth": line.depth,
            "service": line.service,
            "protocol": line.protocol,
            "outcome": line.outcome,
            "left": format!("{:.2}", start * 100.0),
            "width": format!("{:.2}", length * 100.0),
            "time": seconds(line.duration),
            "tokens": line.tokens.as_deref().unwrap_or_default(),
            "marks": line.marks,
        })
    });
    json!({
        "lines": lines.collect::<Value>(),
        "span": seconds(picture.span),
        "hidden": picture.lines.len().saturating_sub(MAX_ROWS),
        "footnote": picture.footnote(),
    })
}
