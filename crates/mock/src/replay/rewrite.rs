//! Changes the ids that have to match a request, and keeps every chunk border in its place.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::request::{Operation, ParsedRequest};
use axum::body::Bytes;
use memchr::memmem;
use serde_json::json;
use serde_json::value::RawValue;

use super::exchange::RecordedExchange;

/// A range of the body, and the text that replaces it.
type Edit = (Range<usize>, String);

impl RecordedExchange {
    /// Returns each chunk with the ids of `call` in it, and when it is due.
    pub fn chunks_for(&self, call: Option<&ParsedRequest>) -> Vec<(Duration, Bytes)> {
        let mut edits = call.map(|call| self.edits(call)).unwrap_or_default();
        edits.sort_by_key(|(range, _)| range.start);
        let mut edits = edits.into_iter().peekable();
        let mut copied = 0;
        let chunk = |&(border, at): &(usize, Duration)| {
            let mut bytes = Vec::new();
            let is_in_chunk = |(range, _): &Edit| range.start < border || border == self.body.len();
            while let Some((range, text)) = edits.next_if(is_in_chunk) {
                bytes.extend(self.body.get(copied..range.start).unwrap_or_default());
                bytes.extend(text.as_bytes());
                copied = copied.max(range.end);
            }
            bytes.extend(self.body.get(copied..border).unwrap_or_default());
            copied = copied.max(border);
            (at, bytes.into())
        };
        self.borders.iter().map(chunk).collect()
    }

    fn edits(&self, call: &ParsedRequest) -> Vec<Edit> {
        // Protobuf has no request id, and its lengths would have to change with any other.
        if call.protocol.binding == Binding::Grpc {
            return Vec::new();
        }
        let rpc_id = call.rpc_id.iter().flat_map(|id| {
            self.facts
                .rpc_id_places
                .iter()
                .map(move |place| (place.clone(), id.to_string()))
        });
        let mut edits: Vec<_> = rpc_id.collect();
        let ids = [
            (
                &self.facts.ids.task,
                &call.ids.task,
                &["\"taskId\"", "\"id\""][..],
            ),
            (
                &self.facts.ids.context,
                &call.ids.context,
                &["\"contextId\""],
            ),
        ];
        for (recorded, asked, keys) in ids {
            let Some((recorded, asked)) = recorded.as_ref().zip(asked.as_ref()) else {
                continue;
            };
            let places = self.find_values(&json!(recorded).to_string(), keys);
            let places = places.into_iter().filter(|place| {
                self.facts
                    .rpc_id_places
                    .binary_search_by_key(&place.start, |known| known.start)
                    .is_err()
            });
            edits.extend(places.map(|place| (place, json!(asked).to_string())));
        }
        if self.facts.is_unwrapped_task
            && self.operation.is_none()
            && call.operation == Operation::Send
        {
            edits.extend(self.wrapper());
        }
        edits
    }

    /// Returns where `value` stands under one of the `keys`.
    fn find_values(&self, value: &str, keys: &[&str]) -> Vec<Range<usize>> {
        let is_under_a_key = |at: &usize| {
            let before = self.body[..*at]
                .trim_ascii_end()
                .strip_suffix(b":")
                .unwrap_or_default()
                .trim_ascii_end();
            keys.iter().any(|key| before.ends_with(key.as_bytes()))
        };
        memmem::find_iter(&self.body, value)
            .filter(is_under_a_key)
            .map(|at| at..at + value.len())
            .collect()
    }

    /// Returns the edits that wrap a saved task in the `task` key, so that it can answer a send.
    fn wrapper(&self) -> Vec<Edit> {
        let Ok(json) = serde_json::from_slice::<HashMap<String, &RawValue>>(&self.body) else {
            return Vec::new();
        };
        let task = json
            .get("result")
            .map_or(self.body.trim_ascii(), |result| result.get().as_bytes());
        let start = memmem::find(&self.body, task).unwrap_or_default();
        let end = start + task.len();
        vec![
            (start..start, "{\"task\":".to_owned()),
            (end..end, "}".to_owned()),
        ]
    }
}
