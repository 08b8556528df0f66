//! The assistant's message, as the chat builds it from chunks.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::event::{Delta, Part, ToolUse};
use crate::json::{Json, parse_within_limit};
use crate::protocols::adapter::Reading;
use crate::protocols::asked::{items, string};
use crate::protocols::reply::{
    is_true, member_or_null, more_arguments, owned_text, str_or_empty, text,
};

pub(super) const APPROVAL_REQUESTED: &str = "approval-requested";

#[derive(Default)]
pub(super) struct UiMessage {
    /// `None` while it has the id that the chat made up.
    pub id: Option<String>,
    parts: Vec<UiPart>,
    /// The index of the part for each call's id, and for each approval's id.
    calls: HashMap<String, usize>,
    approvals: HashMap<String, usize>,
    /// The indexes of the calls that wait for a person.
    waiting: HashSet<usize>,
    /// How many blocks and calls have been numbered.
    block_count: usize,
    call_count: usize,
    pub has_text_or_calls: bool,
    pub has_other_parts: bool,
}

enum UiPart {
    StepStart,
    Text {
        block: String,
        text: String,
    },
    Call(Box<Call>),
    /// A part that the message had when the request was sent.
    Earlier(Value),
}

struct Call {
    /// The part, apart from the two values below. They may be large, and are kept as text.
    json: Value,
    input: Option<String>,
    output: Option<String>,
    name: String,
    /// Its position among the calls of this reply. An earlier one has none.
    position: Option<usize>,
    has_arguments: bool,
}

impl UiMessage {
    /// Starts from an assistant's message that the reply continues.
    pub fn continuing(message: &Value) -> Self {
        let mut continued = Self {
            id: string(&message["id"]),
            ..Self::default()
        };
        for (index, part) in items(&message["parts"]).enumerate() {
            continued.has_text_or_calls |= part["type"] == "text";
            let Some(id) = string(&part["toolCallId"]) else {
                continued.parts.push(UiPart::Earlier(part.clone()));
                continue;
            };
            continued.has_text_or_calls = true;
            continued.calls.insert(id, index);
            let approval = string(&part["approval"]["id"]);
            continued.approvals.extend(approval.map(|id| (id, index)));
            let in_type = part["type"]
                .as_str()
                .and_then(|it| it.strip_prefix("tool-"));
            let name = in_type.or(part["toolName"].as_str()).unwrap_or_default();
            let call = Call::new(part.clone(), name.to_owned(), None);
            continued.parts.push(UiPart::Call(Box::new(call)));
        }
        continued
    }

    pub fn start_step(&mut self) {
        self.parts.push(UiPart::StepStart);
    }

    /// Removes the parts of the present step.
    pub fn reset_step(&mut self, reading: &mut Reading<'_>) {
        let is_in_the_step = |part: &mut UiPart| !matches!(part, UiPart::StepStart);
        while let Some(part) = self.parts.pop_if(is_in_the_step) {
            self.waiting.remove(&self.parts.len());
            match part {
                UiPart::Text { block, .. } => reading.replace(&block, Vec::new()),
                UiPart::Call(call) => {
                    self.calls
                        .remove(call.json["toolCallId"].as_str().unwrap_or_default());
                }
                UiPart::StepStart | UiPart::Earlier(_) => {}
            }
        }
    }

    /// Begins a text, and returns its index.
    pub fn start_text(&mut self, reading: &mut Reading<'_>) -> usize {
        let block = self.new_block();
        reading.append(&block, Vec::new());
        self.parts.push(UiPart::Text {
            block,
            text: String::new(),
        });
        self.parts.len() - 1
    }

    pub fn add_text<'a>(&mut self, index: usize, chunk: Json<'a>, reading: &mut Reading<'a>) {
        if let Some(UiPart::Text { block, text: whole }) = self.parts.get_mut(index)
            && let Some((delta, json)) = text(chunk, "delta")
        {
            self.has_text_or_calls = true;
            whole.push_str(&delta);
            reading.append(block, vec![Part::of_text(delta, json)]);
        }
    }

    /// Adds data or a file. Data with an id replaces what that id had.
    pub fn add_attachment<'a>(&mut self, chunk: Json<'a>, reading: &mut Reading<'a>) {
        self.has_other_parts = true;
        let block = match text(chunk, "id") {
            Some((id, _)) => format!("{} {id}", str_or_empty(chunk, "type")),
            None => self.new_block(),
        };
        let data = chunk.get("data").unwrap_or(chunk);
        reading.replace(&block, vec![Part::of_data(data)]);
    }

    /// Shows the texts again, as the chat does in a second message. Later text goes to the copies.
    pub fn repeat_texts<'a>(&mut self, cause: Json<'a>, reading: &mut Reading<'a>) {
        for index in 0..self.parts.len() {
            let new_block = self.new_block();
            if let UiPart::Text { block, text } = &mut self.parts[index] {
                *block = new_block;
                reading.append(block, vec![Part::of_text(text.clone().into(), cause)]);
            }
        }
    }

    fn new_block(&mut self) -> String {
        self.block_count += 1;
        format!("part {}", self.block_count)
    }

    /// Takes a chunk that begins a call, or gives all its input.
    pub fn put_call(&mut self, chunk: Json<'_>, reading: &mut Reading<'_>) {
        let id = str_or_empty(chunk, "toolCallId");
        if self.call(&id).is_none_or(|call| call.is_over()) {
            self.add_call(&id, chunk, reading);
        }
        let (Some(call), Some(input)) = (self.call(&id), member_or_null(chunk, "input")) else {
            return;
        };
        call.input = Some(input.raw().to_owned());
        call.json["state"] = "input-available".into();
        if !call.has_arguments {
            call.add_arguments(input.raw(), reading);
        }
    }

    fn add_call(&mut self, id: &str, chunk: Json<'_>, reading: &mut Reading<'_>) {
        let name = str_or_empty(chunk, "toolName").into_owned();
        let mut json =
            json!({"type": format!("tool-{name}"), "toolCallId": id, "state": "input-streaming"});
        if is_true(chunk, "dynamic") {
            json["type"] = "dynamic-tool".into();
            json["toolName"] = name.as_str().into();
        }
        reading.deltas.push(Delta::Tool(Box::new(ToolUse {
            position: Some(self.call_count),
            id: Some(id.to_owned()),
            name: name.clone(),
            ..ToolUse::default()
        })));
        let call = Call::new(json, name, Some(self.call_count));
        self.call_count += 1;
        self.has_text_or_calls = true;
        self.calls.insert(id.to_owned(), self.parts.len());
        self.parts.push(UiPart::Call(Box::new(call)));
    }

    pub fn add_arguments(&mut self, chunk: Json<'_>, reading: &mut Reading<'_>) {
        if let Some(call) = self.call(&str_or_empty(chunk, "toolCallId")) {
            call.add_arguments(&str_or_empty(chunk, "inputTextDelta"), reading);
        }
    }

    /// Gives a call its end, which `state` names. Returns `None` if there is no such call.
    pub fn end_call(
        &mut self,
        state: &str,
        chunk: Json<'_>,
        reading: &mut Reading<'_>,
    ) -> Option<()> {
        let id = str_or_empty(chunk, "toolCallId");
        self.waiting.remove(self.calls.get(&*id)?);
        let call = self.call(&id)?;
        if is_true(chunk, "preliminary") {
            return Some(());
        }
        call.json["state"] = state.into();
        call.output = member_or_null(chunk, "output").map(|output| output.raw().to_owned());
        if let Some(error) = owned_text(chunk, "errorText") {
            call.json["errorText"] = error.into();
        }
        reading.deltas.push(Delta::Tool(Box::new(ToolUse {
            is_result: true,
            id: Some(id.into_owned()),
            name: call.name.clone(),
            ..ToolUse::default()
        })));
        Some(())
    }

    /// Returns `None` if there is no such call.
    pub fn request_approval(&mut self, chunk: Json<'_>) -> Option<()> {
        let id = str_or_empty(chunk, "toolCallId");
        let index = *self.calls.get(&*id)?;
        let approval_id = str_or_empty(chunk, "approvalId").into_owned();
        let call = self.call(&id)?;
        call.json["state"] = APPROVAL_REQUESTED.into();
        call.json["approval"] = json!({"id": approval_id});
        if let Some(signature) = owned_text(chunk, "signature") {
            call.json["approval"]["signature"] = signature.into();
        }
        self.approvals.insert(approval_id, index);
        self.waiting.insert(index);
        Some(())
    }

    /// Returns `None` if no call has asked for that approval.
    pub fn decide(&mut self, chunk: Json<'_>) -> Option<()> {
        let index = self.approvals.get(&*str_or_empty(chunk, "approvalId"))?;
        self.waiting.remove(index);
        if let Some(UiPart::Call(call)) = self.parts.get_mut(*index) {
            call.json["approval"]["approved"] = is_true(chunk, "approved").into();
        }
        Some(())
    }

    pub fn waits_for_approval(&self) -> bool {
        !self.waiting.is_empty()
    }

    fn call(&mut self, id: &str) -> Option<&mut Call> {
        match self.parts.get_mut(*self.calls.get(id)?)? {
            UiPart::Call(call) => Some(call),
            _ => None,
        }
    }

    /// Returns the parts as the next request has them.
    pub fn parts_to_json(&self) -> Vec<Value> {
        let to_json = |part: &UiPart| match part {
            UiPart::StepStart => json!({"type": "step-start"}),
            UiPart::Text { text, .. } => json!({"type": "text", "text": text, "state": "done"}),
            UiPart::Call(call) => call.to_json(),
            UiPart::Earlier(json) => json.clone(),
        };
        self.parts.iter().map(to_json).collect()
    }
}

impl Call {
    fn new(json: Value, name: String, position: Option<usize>) -> Self {
        Self {
            json,
            input: None,
            output: None,
            name,
            position,
            has_arguments: false,
        }
    }

    fn is_over(&self) -> bool {
        has_outcome(&self.json)
    }

    fn add_arguments(&mut self, arguments: &str, reading: &mut Reading<'_>) {
        self.has_arguments |= !arguments.is_empty();
        let more = |position| more_arguments(position, arguments.to_owned());
        reading.deltas.extend(self.position.map(more));
    }

    fn to_json(&self) -> Value {
        let mut json = self.json.clone();
        for (key, text) in [("input", &self.input), ("output", &self.output)] {
            if let Some(value) = text
                .as_ref()
                .and_then(|it| parse_within_limit(it.as_bytes()))
            {
                json[key] = value;
            }
        }
        json
    }
}

/// Whether a tool's part has its output, its error or its denial.
pub(super) fn has_outcome(part: &Value) -> bool {
    let state = part["state"].as_str();
    state.is_some_and(|state| state.starts_with("output-"))
}
