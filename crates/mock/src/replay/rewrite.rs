//! Plans a recorded response, and changes the ids in it that have to match the request.

use std::collections::{HashMap, HashSet};

use a2alab_http::player::{BodyEdit, RecordedResponse, ResponsePlan};
use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::request::{Operation, ParsedRequest};
use memchr::memmem;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::exchange::RecordedExchange;

impl RecordedExchange {
    /// Plans the recorded response, with `edits`, at `speed` times its pace.
    pub fn plan(&self, edits: Vec<BodyEdit>, speed: f64) -> ResponsePlan {
        let response = RecordedResponse {
            head: &self.head,
            body: &self.body,
            trailers: self.trailers.as_ref(),
            end: &self.end,
        };
        ResponsePlan {
            separate_writes: true,
            ..response.plan(edits, speed)
        }
    }

    /// Returns the edits that rename each id which the conversation in `request` already has, from an
    /// earlier replay. A page would add the text to that message.
    pub fn new_ids(&self, request: &Value) -> Vec<BodyEdit> {
        let keys = self.protocol.other().map_or(&[][..], |it| it.new_id_keys());
        if keys.is_empty() {
            return Vec::new();
        }
        let taken = ids_in(request);
        let mut edits = Vec::new();
        for id in taken.difference(&ids_in(&self.request)) {
            let new_id = json!(format!("{id}-{}", taken.len())).to_string();
            let places = self.body.find_values(&json!(id).to_string(), keys);
            edits.extend(places.into_iter().map(|place| (place, new_id.clone())));
        }
        edits
    }

    /// Returns the edits that put the ids of `call` into the response.
    pub fn edits(&self, call: &ParsedRequest) -> Vec<BodyEdit> {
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
            (&self.facts.ids.task, &call.ids.task, &["taskId", "id"][..]),
            (&self.facts.ids.context, &call.ids.context, &["contextId"]),
        ];
        for (recorded, asked, keys) in ids {
            let Some((recorded, asked)) = recorded.as_ref().zip(asked.as_ref()) else {
                continue;
            };
            let places = self.body.find_values(&json!(recorded).to_string(), keys);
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

    /// Returns the edits that wrap a saved task in the `task` key, so that it can answer a send.
    fn wrapper(&self) -> Vec<BodyEdit> {
        let body = &self.body.bytes;
        let Ok(json) = serde_json::from_slice::<HashMap<String, &RawValue>>(body) else {
            return Vec::new();
        };
        let task = json
            .get("result")
            .map_or(body.trim_ascii(), |result| result.get().as_bytes());
        let start = memmem::find(body, task).unwrap_or_default();
        let end = start + task.len();
        vec![
            (start..start, "{\"task\":".to_owned()),
            (end..end, "}".to_owned()),
        ]
    }
}

/// Returns the strings under `id` and under the keys that end in `Id`, at any depth.
fn ids_in(json: &Value) -> HashSet<&str> {
    let mut ids = HashSet::new();
    let mut unread = vec![json];
    while let Some(json) = unread.pop() {
        unread.extend(json.as_array().into_iter().flatten());
        for (key, value) in json.as_object().into_iter().flatten() {
            ids.extend(
                value
                    .as_str()
                    .filter(|_| key == "id" || key.ends_with("Id")),
            );
            unread.push(value);
        }
    }
    ids
}
