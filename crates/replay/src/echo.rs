//! Finds the ids in a recorded reply that have to repeat those of the request.

use std::collections::HashMap;
use std::ops::Range;

use a2alab_http::player::BodyEdit;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::call::RecordedCall;
use crate::request::ReadRequest;

/// The places in a reply at which it repeats its request.
#[derive(Debug, Default)]
pub(crate) struct Echoes {
    /// Each field of the request, as a JSON Pointer, with the places that hold its value.
    fields: Vec<(String, Vec<Range<usize>>)>,
}

impl Echoes {
    pub fn of(call: &RecordedCall) -> Self {
        let request = ReadRequest::new(&call.request);
        let mut fields = Vec::new();
        if let Some(id) = request.rpc_id() {
            fields.push(("/id".to_owned(), rpc_id_places(&call.body.bytes, id)));
        }
        for (path, keys) in request.protocol.request_fields().echoed {
            let pointer = format!("/{path}");
            let Some(value) = request.body.pointer(&pointer) else {
                continue;
            };
            let mut places = call.body.find_values(&value.to_string(), keys);
            places.retain(|place| !fields.iter().any(|(_, taken)| taken.contains(place)));
            fields.push((pointer, places));
        }
        Self { fields }
    }

    /// Returns the edits that put the ids of the request with this `body` in.
    pub fn edits(&self, body: &Value) -> Vec<BodyEdit> {
        let mut edits = Vec::new();
        for (pointer, places) in &self.fields {
            if let Some(value) = body.pointer(pointer) {
                let text = value.to_string();
                edits.extend(places.iter().map(|place| (place.clone(), text.clone())));
            }
        }
        edits
    }

    /// Returns the body of `call` without these ids.
    pub fn blanked(&self, call: &RecordedCall) -> Vec<u8> {
        let places = self.fields.iter().flat_map(|(_, places)| places);
        let edits = places.map(|place| (place.clone(), String::new())).collect();
        let chunks = call.body.chunks(edits).into_iter();
        chunks.flat_map(|(_, bytes)| bytes).collect()
    }
}

/// Returns the JSON texts in a body: the data of each event, or else the whole of it.
pub(crate) fn json_texts(body: &[u8]) -> Vec<&[u8]> {
    let lines = body.split(|byte| *byte == b'\n');
    let data: Vec<_> = lines
        .filter_map(|line| line.strip_prefix(b"data:"))
        .collect();
    if data.is_empty() { vec![body] } else { data }
}

/// Returns where a response of JSON-RPC has `id`. The same value deeper in a result is left alone.
fn rpc_id_places(body: &[u8], id: &Value) -> Vec<Range<usize>> {
    let place_in = |text: &[u8]| {
        let members: HashMap<String, &RawValue> = serde_json::from_slice(text).ok()?;
        let written = members
            .get("id")
            .filter(|_| !members.contains_key("method"))?;
        let is_the_same = serde_json::from_str::<Value>(written.get()).ok()? == *id;
        // The raw value borrows from the body, so its address gives its place.
        let start = written.get().as_ptr().addr() - body.as_ptr().addr();
        is_the_same.then(|| start..start + written.get().len())
    };
    json_texts(body).into_iter().filter_map(place_in).collect()
}
