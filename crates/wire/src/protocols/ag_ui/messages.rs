//! The messages of one turn, as the client builds them.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::event::{Defect, DefectKind, Delta, Gravity, Part, ToolUse};
use crate::json::{Json, parse_within_limit};
use crate::protocols::adapter::Reading;
use crate::protocols::asked::{items, string, text_of};
use crate::protocols::official_client::shortened_id;
use crate::protocols::reply::{list, more_arguments, owned_text, str_or_empty, text};

const ASSISTANT: &str = "assistant";
const NEW_ID_FIX: &str = "give each message of a thread a new `messageId`";
const ONCE_FIX: &str = "send a message's text once: if it was streamed or was in a snapshot, do not send it again when the model is done";

#[derive(Default)]
pub(super) struct Messages {
    /// The ids that the request had, up to the user's latest message.
    earlier: HashSet<String>,
    /// The text of that message.
    prompt: Option<String>,
    own: IndexMap<String, Message>,
    calls: IndexMap<String, Call>,
    has_streamed: bool,
}

#[derive(Default)]
struct Message {
    is_from_the_agent: bool,
    text: String,
    /// The length of `text` when the message was last opened.
    opened_at: usize,
    /// The positions of the tool calls that were streamed into it.
    calls: Vec<usize>,
    /// The whole message, if a snapshot or a tool's result gave it.
    json: Option<String>,
}

struct Call {
    name: String,
    arguments: String,
    /// The call was opened again, and its arguments are known.
    is_repeated: bool,
}

impl Messages {
    pub fn expect(&mut self, request: &Value) {
        let sent: Vec<_> = items(&request["messages"]).collect();
        let Some(latest) = sent.iter().rposition(|message| message["role"] == "user") else {
            return;
        };
        self.prompt = Some(text_of(&sent[latest]["content"]));
        let ids = sent[..=latest].iter();
        self.earlier = ids.filter_map(|message| string(&message["id"])).collect();
    }

    pub fn open_text<'a>(&mut self, id: &str, event: Json<'a>, reading: &mut Reading<'a>) {
        if self.earlier.contains(id) {
            let message = format!(
                "the id '{}' is that of an earlier message, so the client adds the answer to that one",
                shortened_id(id)
            );
            let defect = defect(DefectKind::Order, event, message);
            reading.defects.push(defect.with_fix(NEW_ID_FIX));
        }
        let message = self.own.entry(id.to_owned()).or_insert_with(|| Message {
            is_from_the_agent: matches!(&*str_or_empty(event, "role"), "" | ASSISTANT),
            ..Message::default()
        });
        message.opened_at = message.text.len();
        if message.is_from_the_agent {
            reading.append(id, Vec::new());
        }
    }

    pub fn add_text<'a>(&mut self, id: &str, event: Json<'a>, reading: &mut Reading<'a>) {
        let Some((delta, json)) = text(event, "delta") else {
            return;
        };
        if !self.own.contains_key(id) {
            self.own.insert(id.to_owned(), Message::of_the_agent());
        }
        let message = &mut self.own[id];
        message.text.push_str(&delta);
        if message.is_from_the_agent {
            self.has_streamed = true;
            // A first chunk has just begun the block with no parts.
            reading.deltas.clear();
            reading.append(id, vec![Part::of_text(delta, json)]);
        }
    }

    pub fn close_text(&self, id: &str, event: Json<'_>, reading: &mut Reading<'_>) {
        let Some(message) = self.own.get(id).filter(|it| it.is_from_the_agent) else {
            return;
        };
        let (before, again) = message.text.split_at(message.opened_at);
        if again.contains(char::is_alphabetic) && before.trim() == again.trim() {
            let message = format!(
                "the message '{}' already had this text, and the client adds it a second time",
                shortened_id(id)
            );
            let defect = defect(DefectKind::Doubling, event, message);
            reading.defects.push(defect.with_fix(ONCE_FIX));
        }
    }

    pub fn open_call(&mut self, id: &str, event: Json<'_>, reading: &mut Reading<'_>) {
        if let Some(call) = self.calls.get_mut(id) {
            call.is_repeated = !call.arguments.is_empty();
            return;
        }
        let position = self.calls.len();
        let name = str_or_empty(event, "toolCallName").into_owned();
        reading.deltas.push(Delta::Tool(Box::new(ToolUse {
            position: Some(position),
            id: Some(id.to_owned()),
            name: name.clone(),
            ..ToolUse::default()
        })));
        let call = Call {
            name,
            arguments: String::new(),
            is_repeated: false,
        };
        self.calls.insert(id.to_owned(), call);
        let holder = owned_text(event, "parentMessageId").unwrap_or_else(|| id.to_owned());
        let holder = self.own.entry(holder).or_insert_with(Message::of_the_agent);
        holder.calls.push(position);
    }

    pub fn add_arguments(&mut self, id: &str, event: Json<'_>, reading: &mut Reading<'_>) {
        if let Some((position, _, call)) = self.calls.get_full_mut(id)
            && !call.is_repeated
            && let Some((delta, _)) = text(event, "delta")
        {
            call.arguments.push_str(&delta);
            let delta = more_arguments(position, delta.into_owned());
            reading.deltas.push(delta);
        }
    }

    pub fn add_result(&mut self, event: Json<'_>, reading: &mut Reading<'_>) {
        let call_id = str_or_empty(event, "toolCallId");
        let name = self.calls.get(&*call_id).map(|call| call.name.clone());
        reading.deltas.push(Delta::Tool(Box::new(ToolUse {
            is_result: true,
            id: Some(call_id.to_string()),
            name: name.unwrap_or_default(),
            ..ToolUse::default()
        })));
        let id = str_or_empty(event, "messageId");
        let json = format!(
            r#"{{"id":{},"role":"tool","toolCallId":{},"content":{}}}"#,
            json!(id),
            json!(call_id),
            event.get("content").map_or("null", Json::raw)
        );
        let result = Message {
            json: Some(json),
            ..Message::default()
        };
        // Some servers give a result the id of the message with its call.
        self.own.insert(format!("{id} for {call_id}"), result);
    }

    /// Takes a snapshot, which replaces the messages that it lists and removes the others.
    pub fn replace_all<'a>(&mut self, snapshot: Json<'a>, reading: &mut Reading<'a>) {
        let listed: Vec<_> = list(snapshot, "messages").collect();
        let turn_start = self.turn_start_in(&listed);
        let mut replaced = std::mem::take(&mut self.own);
        let mut emptied = Vec::new();
        for (index, json) in listed.into_iter().enumerate() {
            let id = str_or_empty(json, "id").into_owned();
            let old = replaced.swap_remove(&id);
            if old.is_none() && (index < turn_start || self.earlier.contains(&id)) {
                continue;
            }
            let is_from_the_agent = str_or_empty(json, "role") == ASSISTANT;
            let content = text(json, "content").filter(|_| is_from_the_agent);
            let new_text = content.as_ref().map_or("", |(text, _)| text).to_owned();
            let old_text = old.filter(|old| old.is_from_the_agent).map(|old| old.text);
            if old_text.as_deref().unwrap_or_default() != new_text {
                if new_text.is_empty() {
                    emptied.extend(old_text.map(|text| (json, text)));
                }
                let parts = content.map(|(text, json)| Part::of_text(text, json));
                reading.replace(&id, parts.into_iter().collect());
            }
            let message = Message {
                is_from_the_agent,
                text: new_text,
                json: Some(json.raw().to_owned()),
                ..Message::default()
            };
            self.own.insert(id, message);
        }
        for (id, dropped) in &replaced {
            if dropped.is_from_the_agent && !dropped.text.is_empty() {
                reading.replace(id, Vec::new());
            }
        }
        if let Some((json, text)) = emptied.first()
            && self.own.values().any(|message| message.text == *text)
        {
            let message = "the snapshot gives the id of a streamed text to another message, and the text a new one, so the text moves or is drawn anew";
            let moved = defect(DefectKind::Order, *json, message.to_owned());
            let moved = moved.with_fix("keep the id of each streamed message in the snapshot");
            reading.defects.push(moved.with_gravity(Gravity::Risks));
        }
    }

    /// Returns where the messages of this turn begin in a snapshot.
    fn turn_start_in(&self, listed: &[Json<'_>]) -> usize {
        let is_from_the_user = |message: &Json<'_>| str_or_empty(*message, "role") == "user";
        let Some(latest) = listed.iter().rposition(is_from_the_user) else {
            return 0;
        };
        // A server may first send its stored history, which does not have this turn yet.
        let is_of_an_earlier_turn = !self.has_streamed
            && self.prompt.as_ref().is_some_and(|prompt| {
                text(listed[latest], "content").is_some_and(|(text, _)| !text.contains(prompt))
            });
        if is_of_an_earlier_turn {
            listed.len()
        } else {
            latest + 1
        }
    }

    /// Returns the messages as the next request has them.
    pub fn to_json(&self) -> Vec<Value> {
        let call = |position: &usize| {
            let (id, call) = self.calls.get_index(*position)?;
            let function = json!({"name": call.name, "arguments": call.arguments});
            Some(json!({"id": id, "type": "function", "function": function}))
        };
        let message = |(id, message): (&String, &Message)| {
            let whole = message.json.as_ref();
            let whole = whole.and_then(|json| parse_within_limit(json.as_bytes()));
            if !message.is_from_the_agent {
                return whole;
            }
            let mut json = whole.unwrap_or_else(|| json!({"id": id, "role": ASSISTANT}));
            if !message.text.is_empty() {
                json["content"] = message.text.as_str().into();
            }
            if !message.calls.is_empty() {
                json["toolCalls"] = message.calls.iter().filter_map(call).collect();
            }
            Some(json)
        };
        self.own.iter().filter_map(message).collect()
    }
}

impl Message {
    fn of_the_agent() -> Self {
        Self {
            is_from_the_agent: true,
            ..Self::default()
        }
    }
}

fn defect(kind: DefectKind, json: Json<'_>, message: String) -> Defect {
    Defect::new(kind, json.span().range(), message)
}
