//! The two layouts that CAIPE's `capture_a2a_events.py` writes.

use a2alab_capture::{Chunk, End, Ending, Record};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{ImportError, seconds};
use crate::a2a::write::envelope;

#[derive(Deserialize)]
struct File<'a> {
    format: Format,
    #[serde(borrow, default)]
    events: Vec<Event<'a>>,
    message: Option<String>,
    elapsed_s: Option<f64>,
    #[serde(default)]
    raw_status: Value,
    #[serde(default)]
    artifacts: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Sse,
    JsonRpc,
}

#[derive(Deserialize)]
struct Event<'a> {
    t: Option<f64>,
    #[serde(borrow)]
    data: &'a RawValue,
}

/// Tells CAIPE's file from another that keeps a list under `events`.
pub(super) fn has_its_format(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"\"format\"").is_some()
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Record>, ImportError> {
    let file: File<'_> = serde_json::from_slice(bytes).map_err(|error| ImportError::Malformed {
        what: "a CAIPE capture",
        cause: error.to_string(),
    })?;
    let chunks: Vec<Chunk> = match file.format {
        Format::Sse => file
            .events
            .iter()
            .map(|event| Chunk::new(event.t.and_then(seconds), frame(event)))
            .collect(),
        Format::JsonRpc => vec![Chunk::new(
            file.elapsed_s.and_then(seconds),
            reply(&file).to_string(),
        )],
    };
    let end = End::new(chunks.last().and_then(|chunk| chunk.at), Ending::Closed);
    Ok(chunks
        .into_iter()
        .map(Record::Chunk)
        .chain([Record::End(end)])
        .collect())
}

/// Writes a stored event as SSE. The script stores a frame that was no JSON as a string, and
/// indents the others.
fn frame(event: &Event<'_>) -> String {
    let data = serde_json::from_str::<String>(event.data.get())
        .unwrap_or_else(|_| event.data.get().lines().map(str::trim_ascii).collect());
    crate::frames::write::event(data)
}

/// Rebuilds the reply. The layout drops the envelope and every id, so stand-ins take their place.
fn reply(file: &File<'_>) -> Value {
    if file.raw_status["state"].is_null() && file.artifacts.is_empty() {
        let message = "the capture has no status, which is how CAIPE's script saves an error reply";
        return envelope(&json!("-"), "error", json!({"message": message}));
    }
    let artifacts = file.artifacts.iter().enumerate().map(|(index, artifact)| {
        let parts = match &artifact["parts"] {
            Value::Null => json!([{"kind": "text", "text": artifact["text"]}]),
            parts => parts.clone(),
        };
        json!({
            "artifactId": index.to_string(),
            "name": artifact["artifact_name"],
            "description": artifact["description"],
            "metadata": artifact["metadata"],
            "parts": parts,
        })
    });
    let history = file.message.iter().map(|text| {
        json!({"kind": "message", "messageId": "-", "role": "user", "parts": [{"kind": "text", "text": text}]})
    });
    let task = json!({
        "kind": "task", "id": "-", "contextId": "-", "status": file.raw_status,
        "artifacts": artifacts.collect::<Value>(), "history": history.collect::<Value>(),
    });
    envelope(&json!("-"), "result", task)
}
