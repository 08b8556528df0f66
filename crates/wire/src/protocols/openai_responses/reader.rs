//! Reads the events of a response.
//!
//! A stream has everything several times: in deltas, in the events that close a part or an item, and
//! in the last event. Gateways leave out any of these, so the first copy that is not empty counts.

use std::collections::{HashMap, HashSet};

use super::ARGUMENT_KEYS;
use crate::event::{Delta, Kind, StopReason, Usage};
use crate::json::Json;
use crate::protocols::adapter::{EventReader, JsonEvent, Reading};
use crate::protocols::reply::{
    Reply, error_in, list, more_arguments, number, owned_text, reasoning, str_or_empty, text,
};

#[derive(Default)]
pub(super) struct ResponsesReader {
    reply: Reply,
    /// The index of the item that the latest event was about.
    item: u64,
    /// The indexes of the item and the part of each text that has been read.
    read_parts: HashSet<(u64, u64)>,
    has_reasoning: bool,
    /// For each call, whether any of its arguments have been read.
    has_arguments: Vec<bool>,
    /// The position of each item that is a call, by the item's index.
    call_of_item: HashMap<u64, usize>,
    /// The same positions, by the id of the call.
    call_of_id: HashMap<String, usize>,
}

impl EventReader for ResponsesReader {
    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        let root = event.root;
        if str_or_empty(root, "object") == "response" {
            return Some(self.read_whole(root, &str_or_empty(root, "status")));
        }
        if let Some(error) = error_in(root) {
            return Some(error);
        }
        let (kind, _) = text(root, "type")?;
        self.item = number(root, "output_index").unwrap_or(self.item);
        let part = number(root, "content_index").unwrap_or(0);

        let mut deltas = Vec::new();
        match kind.strip_prefix("response.").unwrap_or(&kind) {
            "error" => return Some(Reading::new(Kind::Error, vec![Delta::error(root)])),
            status @ ("completed" | "incomplete" | "failed") => {
                return Some(self.read_whole(root.get("response")?, status));
            }
            "output_text.delta" | "refusal.delta" => {
                deltas.extend(self.read_text(part, root, "delta"));
            }
            "output_text.done" | "refusal.done" => deltas.extend(self.read_part(part, root)),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                self.has_reasoning = true;
                deltas.extend(reasoning(root, "delta"));
            }
            "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
                deltas.extend(self.read_arguments_piece(root));
            }
            "function_call_arguments.done" | "custom_tool_call_input.done" => {
                let position = self.call_of_item.get(&self.item).copied();
                deltas.extend(position.and_then(|position| self.read_arguments(position, root)));
            }
            "output_item.added" => {
                self.open_call(root.get("item")?, &mut deltas);
            }
            "output_item.done" => self.read_item(root.get("item")?, &mut deltas),
            // Clients skip the types that they do not know.
            _ => {}
        }
        Some(Reading::new(Kind::Chunk, deltas))
    }

    /// Some gateways add the end marker of Chat Completions.
    fn read_marker(&mut self, data: &str) -> Option<Reading<'static>> {
        (data == "[DONE]").then(|| Reading::new(Kind::Chunk, Vec::new()))
    }
}

impl ResponsesReader {
    /// Reads a whole response, which stands alone or ends a stream.
    fn read_whole<'a>(&mut self, response: Json<'a>, status: &str) -> Reading<'a> {
        let mut deltas = Vec::new();
        let items = || list(response, "output");
        let parts = || {
            let messages = items().filter(|item| str_or_empty(*item, "type") == "message");
            messages.flat_map(|message| list(message, "content"))
        };
        // The official client returns this copy, so it replaces deltas that came to another length.
        let length: usize = parts()
            .map(|part| str_or_empty(part, text_key(part)).len())
            .sum();
        if length > 0 && length != self.reply.text_length {
            if self.reply.text_length > 0 {
                self.reply.start_over();
            }
            deltas.extend(parts().filter_map(|part| self.reply.text(part, text_key(part))));
        }
        // These items need not have the indexes that they had in the stream.
        self.call_of_item.clear();
        let had_reasoning = self.has_reasoning;
        for (index, item) in (0..).zip(items()) {
            self.item = index;
            self.has_reasoning = had_reasoning;
            if str_or_empty(item, "type") != "message" {
                self.read_item(item, &mut deltas);
            }
        }
        if let Some(usage) = response.get("usage") {
            deltas.push(Delta::Usage(Usage {
                input_tokens: number(usage, "input_tokens"),
                output_tokens: number(usage, "output_tokens"),
            }));
        }

        let error = response.get("error");
        if status == "failed" || error.is_some() {
            let cause = error.or(response.get("status")).unwrap_or(response);
            deltas.push(Delta::error(cause));
            return Reading::new(Kind::Error, deltas);
        }
        let reason = match (status, response.get("incomplete_details")) {
            ("completed" | "incomplete", Some(details)) if details.get("reason").is_some() => {
                StopReason::read(&str_or_empty(details, "reason"))
            }
            ("completed", _) => StopReason::Stop,
            // A response that runs in the background is only `queued` so far.
            _ => StopReason::Other,
        };
        deltas.push(self.reply.finish(reason));
        Reading::new(Kind::Chunk, deltas)
    }

    /// Reads what is new in an item that is whole.
    fn read_item<'a>(&mut self, item: Json<'a>, deltas: &mut Vec<Delta<'a>>) {
        match &*str_or_empty(item, "type") {
            "message" => {
                for (index, part) in (0..).zip(list(item, "content")) {
                    deltas.extend(self.read_part(index, part));
                }
            }
            "reasoning" if !self.has_reasoning => {
                let parts = list(item, "summary").chain(list(item, "content"));
                let thoughts: Vec<_> = parts.filter_map(|part| reasoning(part, "text")).collect();
                self.has_reasoning = !thoughts.is_empty();
                deltas.extend(thoughts);
            }
            "image_generation_call" => {
                if let Some(image) = item.get("result")
                    && self.read_parts.insert((self.item, 0))
                {
                    deltas.push(self.reply.data(image));
                }
            }
            _ => {
                let position = self.open_call(item, deltas);
                deltas.extend(position.and_then(|position| self.read_arguments(position, item)));
            }
        }
    }

    /// Reads the whole text of a part, unless it has been read.
    fn read_part<'a>(&mut self, index: u64, part: Json<'a>) -> Option<Delta<'a>> {
        if self.read_parts.contains(&(self.item, index)) {
            return None;
        }
        self.read_text(index, part, text_key(part))
    }

    fn read_text<'a>(&mut self, part: u64, object: Json<'a>, key: &str) -> Option<Delta<'a>> {
        let delta = self.reply.text(object, key)?;
        self.read_parts.insert((self.item, part));
        Some(delta)
    }

    /// Returns the position of the call that `item` is, if it is one, and begins it if it is new.
    fn open_call(&mut self, item: Json<'_>, deltas: &mut Vec<Delta<'_>>) -> Option<usize> {
        let kind = str_or_empty(item, "type");
        // Only a call that the client has to answer has a `call_id`.
        let id = match &*kind {
            "mcp_approval_request" => owned_text(item, "id")?,
            _ if kind.ends_with("_call") => owned_text(item, "call_id")?,
            _ => return None,
        };
        let position = *self.call_of_id.entry(id).or_insert_with_key(|id| {
            let name = owned_text(item, "name").unwrap_or_else(|| kind.into_owned());
            deltas.push(self.reply.call(Some(id.clone()), name, String::new()));
            self.has_arguments.push(false);
            self.has_arguments.len() - 1
        });
        self.call_of_item.insert(self.item, position);
        Some(position)
    }

    fn read_arguments_piece(&mut self, event: Json<'_>) -> Option<Delta<'static>> {
        let position = *self.call_of_item.get(&self.item)?;
        let (piece, _) = text(event, "delta")?;
        self.has_arguments[position] = true;
        Some(more_arguments(position, piece.into_owned()))
    }

    /// Reads a call's whole arguments, unless they have been read.
    fn read_arguments(&mut self, position: usize, object: Json<'_>) -> Option<Delta<'static>> {
        if self.has_arguments[position] {
            return None;
        }
        let arguments = ARGUMENT_KEYS
            .iter()
            .find_map(|key| owned_text(object, key))?;
        self.has_arguments[position] = !arguments.is_empty();
        Some(more_arguments(position, arguments))
    }
}

/// The key under which a part has its text. A refusal is the model's answer too.
fn text_key(part: Json<'_>) -> &'static str {
    if part.get("refusal").is_some() {
        "refusal"
    } else {
        "text"
    }
}
