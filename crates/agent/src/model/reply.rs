//! Puts a model's reply together from its events. Only one that is whole and says something is a reply.

use a2alab_wire::MIB;
use serde_json::Value;

use crate::work::{Call, Round};

pub(super) const LONGEST_REPLY: usize = 16 * MIB;
const MOST_CALLS: usize = 64;

#[derive(Default)]
pub(super) struct Reply {
    text: String,
    /// How much of the text has been passed on.
    told: usize,
    reasoning: String,
    /// Each with the index that the model gave it.
    calls: Vec<(Option<u64>, Call)>,
    size: usize,
    ending: Option<Result<(), String>>,
}

impl Reply {
    pub fn is_over(&self) -> bool {
        self.ending.is_some()
    }

    pub fn take(&mut self, data: &[u8], on_text: &mut impl FnMut(&str)) {
        if !self.is_over() {
            self.ending = self
                .read(data, on_text)
                .map(|is_last| is_last.then_some(()))
                .transpose();
        }
    }

    /// Whether it is the last event.
    fn read(&mut self, data: &[u8], on_text: &mut impl FnMut(&str)) -> Result<bool, String> {
        match data.trim_ascii() {
            b"" => return Ok(false),
            b"[DONE]" => return Ok(true),
            _ => {}
        }
        let event: Value = serde_json::from_slice(data)
            .map_err(|error| format!("the model sent an event that is not JSON: {error}"))?;
        if let Some(message) = error_in(&event) {
            return Err(format!("the model reported an error: {message}"));
        }
        if !event["choices"].is_array() && !event["usage"].is_object() {
            return Err("the model sent an event with no `choices`".to_owned());
        }
        let choice = &event["choices"][0];
        // A server that does not stream sends the whole message.
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        self.add_text(
            delta["content"]
                .as_str()
                .or(delta["refusal"].as_str())
                .unwrap_or_default(),
            on_text,
        );
        let reasoning = delta["reasoning_content"].as_str().unwrap_or_default();
        self.reasoning += reasoning;
        self.size += reasoning.len();
        delta["tool_calls"]
            .as_array()
            .into_iter()
            .flatten()
            .for_each(|piece| self.add_to_call(piece));
        if self.size > LONGEST_REPLY || self.calls.len() > MOST_CALLS {
            return Err(format!(
                "the model's reply passed {} MiB or {MOST_CALLS} tool calls",
                LONGEST_REPLY / MIB
            ));
        }
        match choice["finish_reason"].as_str().unwrap_or_default() {
            "length" => Err("the model's reply was cut off at its token limit".to_owned()),
            reason @ ("content_filter" | "error" | "abort") => {
                Err(format!("the model's reply was cut off: {reason}"))
            }
            reason => Ok(!reason.is_empty()),
        }
    }

    /// Blank space is held back until words follow, since a reply may have nothing else.
    fn add_text(&mut self, text: &str, on_text: &mut impl FnMut(&str)) {
        self.text += text;
        self.size += text.len();
        if !text.is_empty() && (self.told > 0 || !text.trim().is_empty()) {
            on_text(&self.text[self.told..]);
            self.told = self.text.len();
        }
    }

    fn add_to_call(&mut self, piece: &Value) {
        let (id, function) = (piece["id"].as_str().unwrap_or_default(), &piece["function"]);
        let name = function["name"].as_str().unwrap_or_default();
        let index = piece["index"].as_u64();
        let latest = self
            .calls
            .iter()
            .rposition(|(known, _)| index.is_none() || *known == index);
        // Some servers give every call no index, or the same one. Then a name starts the next.
        let goes_on =
            |call: &Call| name.is_empty() || (index.is_some() && (id.is_empty() || id == call.id));
        let position = latest
            .filter(|latest| goes_on(&self.calls[*latest].1))
            .unwrap_or_else(|| {
                self.calls.push((index, Call::new(id)));
                self.calls.len() - 1
            });
        let call = &mut self.calls[position].1;
        if let Some(extra) = piece.get("extra_content").map(Value::to_string) {
            self.size += extra.len();
            call.extra_content = Some(extra);
        }
        if call.tool.is_empty() {
            name.clone_into(&mut call.tool);
        }
        let before = call.arguments.len();
        match &function["arguments"] {
            Value::Null => {}
            Value::String(more) => call.arguments += more,
            whole => call.arguments += &whole.to_string(),
        }
        self.size += call.arguments.len() - before;
    }

    pub fn into_round(self) -> Result<Round, String> {
        self.ending
            .ok_or("the model's reply was cut off: it ended with no finish reason")??;
        if self.told == 0 && self.calls.is_empty() {
            return Err("the model said nothing: its reply was empty".to_owned());
        }
        // Only a reply with calls has to be sent back with its reasoning.
        let reasoning = if self.calls.is_empty() {
            String::new()
        } else {
            self.reasoning
        };
        Ok(Round {
            text: self.text,
            reasoning,
            calls: self.calls.into_iter().map(|(_, call)| call).collect(),
        })
    }
}

pub(super) fn error_in(json: &Value) -> Option<String> {
    let error = json.get("error").filter(|error| !error.is_null())?;
    Some(
        error["message"]
            .as_str()
            .or(error.as_str())
            .map_or_else(|| error.to_string(), str::to_owned),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(choices: &[Value]) -> (Result<Round, String>, String) {
        let (mut reply, mut told) = (Reply::default(), String::new());
        for choice in choices {
            reply.take(
                json!({"choices": [choice]}).to_string().as_bytes(),
                &mut |text| told += text,
            );
        }
        (reply.into_round(), told)
    }

    #[test]
    fn blank_space_alone_is_no_reply_and_is_never_told() {
        let (round, told) = read(&[json!({"delta": {"content": " \n"}, "finish_reason": "stop"})]);
        assert!(round.unwrap_err().contains("said nothing"));
        assert_eq!(told, "");
    }

    #[test]
    fn a_whole_message_whose_calls_have_no_index_or_id_is_read() {
        let call = |name| json!({"function": {"name": name, "arguments": {"city": "Oslo"}}});
        let message = json!({"content": "Wait.", "tool_calls": [call("a"), call("b")]});
        let (round, told) = read(&[json!({"message": message, "finish_reason": "tool_calls"})]);
        let calls = round.unwrap().calls;
        assert_eq!([&told, &calls[0].tool, &calls[1].tool], ["Wait.", "a", "b"]);
        assert_eq!(calls[1].read_arguments().unwrap()["city"], "Oslo");
        assert_ne!(calls[0].id, calls[1].id);
    }

    #[test]
    fn calls_are_told_apart_by_index_or_else_by_id() {
        let piece = |index, id, name, arguments| json!({"delta": {"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}});
        let end = json!({"finish_reason": "tool_calls"});
        let pieces = [
            piece(0, "1", "a", "["),
            piece(1, "2", "b", "{}"),
            piece(0, "1", "a", "]"),
            piece(0, "3", "c", "4"),
            piece(0, "", "", "2"),
            end,
        ];
        let calls = read(&pieces).0.unwrap().calls;
        let said: Vec<_> = calls
            .iter()
            .map(|call| format!("{}{}", call.tool, call.arguments))
            .collect();
        assert_eq!(said, ["a[]", "b{}", "c42"]);
    }

    #[test]
    fn what_a_server_needs_back_with_a_call_is_sent_back() {
        let extra = json!({"google": {"thought_signature": "s"}});
        let call = json!({"id": "1", "function": {"name": "a"}, "extra_content": extra});
        let delta = json!({"reasoning_content": "Hm.", "tool_calls": [call]});
        let (round, told) = read(&[json!({"delta": delta, "finish_reason": "tool_calls"})]);
        let sent = crate::model::request::reply(&round.unwrap());
        assert_eq!(
            (
                &sent["reasoning_content"],
                &sent["tool_calls"][0]["extra_content"]
            ),
            (&json!("Hm."), &extra)
        );
        assert_eq!(told, "");
    }
}
