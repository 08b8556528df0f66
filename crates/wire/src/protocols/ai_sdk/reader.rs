//! Reads the chunks of one response, and notes where the chat would throw.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::chunks::{self, ChunkType, DATA, INTERRUPTED, NEW_IN_VERSION_7};
use super::message::UiMessage;
use super::{EVERY_VERSION, VERSION_6, messages_in};
use crate::event::{Defect, DefectKind, Delta, Gravity, Kind, Signal, StopReason};
use crate::json::{Json, Span, parse_within_limit};
use crate::protocols::adapter::{EventReader, JsonEvent, Reading};
use crate::protocols::asked::{Asked, string};
use crate::protocols::fields::first_defect;
use crate::protocols::official_client::{Throwers, Thrown, shortened_id};
use crate::protocols::reply::{is_true, owned_text, reasoning, str_or_empty};
use crate::state::State;

const VALIDATION_ERROR: &str = "AI_TypeValidationError";
const SAME_ID_FIX: &str = "send `start` first and once, and keep the id of a message that the reply continues, as `originalMessages` does";
/// How often the texts are repeated for a new message id. That is enough to show the fault.
const MAX_REPEATS: u32 = 4;

#[derive(Default)]
pub(super) struct AiSdkReader {
    message: UiMessage,
    /// The chat's id, until the first chunk has told it.
    chat_id: Option<String>,
    knows_the_request: bool,
    state: Option<State>,
    /// The open parts, by their ids.
    texts: HashMap<String, OpenPart>,
    reasonings: HashMap<String, OpenPart>,
    /// The ids of the calls whose input may come in pieces.
    streamed_calls: HashSet<String>,
    is_in_a_step: bool,
    finished_steps: u32,
    repeats: u32,
    is_done: bool,
    /// Version 6 has thrown, or every version has. What is then out of order is mostly a consequence.
    version_6_has_thrown: bool,
    has_thrown: bool,
}

#[derive(Clone, Copy)]
struct OpenPart {
    /// Its index in the message, if it is a text.
    index: usize,
    /// How many steps had finished when it began.
    step: u32,
}

impl EventReader for AiSdkReader {
    fn expect(&mut self, body: &str, _asked: Option<&Asked>) {
        let request = parse_within_limit(body.as_bytes()).unwrap_or_default();
        self.chat_id = string(&request["id"]);
        let Some(last) = messages_in(&request).last() else {
            return;
        };
        self.knows_the_request = true;
        if last["role"] == "assistant" && request["trigger"] != "regenerate-message" {
            self.message = UiMessage::continuing(last);
        }
    }

    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        let chunk = event.root;
        if chunk.get("jsonrpc").is_some() {
            return None;
        }
        let mut reading = Reading::new(Kind::Chunk, Vec::new());
        reading.context_id = self.chat_id.take().map(Into::into);
        let name = str_or_empty(chunk, "type");
        match chunks::find(&name) {
            Some(chunk_type) => {
                reading.name = Some(chunk_type.name);
                validate(chunk_type, chunk, &mut reading);
                self.note_thrown(&reading);
                self.apply(chunk_type.name, chunk, &mut reading);
            }
            None => {
                reading.kind = Kind::Foreign;
                let message = match shortened_id(&name) {
                    "" => "a chunk has no `type`".to_owned(),
                    name => format!("the AI SDK has no chunk of the type {name}"),
                };
                let defect = Defect::new(DefectKind::Schema, chunk.span().range(), message);
                reading.refuse(&EVERY_VERSION, defect, VALIDATION_ERROR);
            }
        }
        self.note_thrown(&reading);
        if self.state.is_none() && reading.kind.is_reply() {
            self.state = Some(State::Working);
            let working = Delta::state(State::Working, chunk.span(), None);
            reading.deltas.push(working);
        }
        Some(reading)
    }

    /// A server that writes its own chunks need not send `finish`, if it leaves nothing open.
    fn read_marker(&mut self, data: &str) -> Option<Reading<'static>> {
        if data != "[DONE]" {
            return None;
        }
        self.is_done = true;
        let is_whole = self.texts.is_empty() && self.reasonings.is_empty() && !self.is_in_a_step;
        let state = match self.state {
            Some(state) if state.ends_turn() || !is_whole => state,
            _ => self.final_state(),
        };
        self.state = Some(state);
        let deltas = vec![Delta::state(state, Span::new(0..data.len()), None)];
        Some(Reading {
            name: Some("[DONE]"),
            ..Reading::new(Kind::Status, deltas)
        })
    }

    fn kept(&self) -> Value {
        json!({"id": self.message.id, "parts": self.message.parts_to_json()})
    }
}

fn validate(chunk_type: &ChunkType, chunk: Json<'_>, reading: &mut Reading<'_>) {
    let is_interrupted =
        chunk_type.name == "finish" && str_or_empty(chunk, "finishReason") == INTERRUPTED;
    if let Some(mut defect) = first_defect(chunk, chunk_type.fields) {
        defect.message = format!("in a {} chunk, {}", chunk_type.name, defect.message);
        reading.refuse(&EVERY_VERSION, defect, VALIDATION_ERROR);
    } else if is_interrupted || NEW_IN_VERSION_7.contains(&chunk_type.name) {
        let message = format!("this {} chunk needs version 7", chunk_type.name);
        let defect = Defect::new(DefectKind::Schema, chunk.span().range(), message);
        let defect = defect.with_gravity(Gravity::Harmless);
        reading.refuse(&VERSION_6, defect, VALIDATION_ERROR);
    }
}

impl AiSdkReader {
    fn note_thrown(&mut self, reading: &Reading<'_>) {
        for thrown in &reading.thrown {
            self.version_6_has_thrown = true;
            self.has_thrown |= thrown.clients == EVERY_VERSION.clients;
        }
    }

    fn apply<'a>(&mut self, name: &str, chunk: Json<'a>, reading: &mut Reading<'a>) {
        // The chat stops reading at an error.
        if self.state == Some(State::Failed) && !self.is_done {
            return;
        }
        match name {
            "start" => self.start(chunk, reading),
            "finish" => self.finish(chunk, reading),
            "abort" => self.set_state(State::Canceled, chunk, chunk.get("reason"), reading),
            "error" => {
                self.set_state(State::Failed, chunk, chunk.get("errorText"), reading);
                reading.thrown.push(Thrown {
                    clients: EVERY_VERSION.clients,
                    error: str_or_empty(chunk, "errorText").into_owned(),
                });
            }
            "start-step" => {
                self.is_in_a_step = true;
                self.message.start_step();
            }
            "finish-step" => {
                self.is_in_a_step = false;
                self.finished_steps += 1;
            }
            "reset-step" => {
                self.texts = HashMap::new();
                self.reasonings = HashMap::new();
                self.streamed_calls = HashSet::new();
                self.message.reset_step(reading);
            }
            DATA if is_true(chunk, "transient") => {
                reading.deltas.push(Delta::Signal(Signal::AppData));
            }
            DATA | "file" => self.message.add_attachment(chunk, reading),
            _ => match name.split_once('-') {
                Some((
                    part_type @ ("text" | "reasoning"),
                    action @ ("start" | "delta" | "end"),
                )) => {
                    self.apply_to_part(part_type, action, chunk, reading);
                }
                Some(("tool", action)) => self.apply_to_call(action, chunk, reading),
                _ => {}
            },
        }
    }

    fn start<'a>(&mut self, chunk: Json<'a>, reading: &mut Reading<'a>) {
        if self.is_done {
            *self = Self::default();
            reading.deltas.push(Delta::Signal(Signal::NewReply));
        }
        self.set_state(State::Working, chunk, None, reading);
        let id = owned_text(chunk, "messageId");
        if id.is_none() || id == self.message.id {
            return;
        }
        self.message.id = id;
        let gravity = match (self.message.has_text_or_calls, self.message.has_other_parts) {
            (true, _) => Gravity::Breaks,
            (false, true) => Gravity::Risks,
            (false, false) => return,
        };
        let message = "`start` gives a new id to a message that has begun, so the chat shows its parts again in a second message";
        let defect = Defect::new(DefectKind::Doubling, chunk.span().range(), message);
        reading
            .defects
            .push(defect.with_gravity(gravity).with_fix(SAME_ID_FIX));
        if self.repeats < MAX_REPEATS {
            self.repeats += 1;
            self.message.repeat_texts(chunk, reading);
        }
    }

    fn finish<'a>(&mut self, chunk: Json<'a>, reading: &mut Reading<'a>) {
        let reason = owned_text(chunk, "finishReason").map(|reason| StopReason::read(&reason));
        reading.deltas.extend(reason.map(Delta::Finish));
        let state = match (self.state, reason) {
            (Some(State::Canceled), _) => State::Canceled,
            (_, Some(StopReason::Error)) => State::Failed,
            _ => self.final_state(),
        };
        self.set_state(state, chunk, None, reading);
        // A server may merge another stream into this one, or add data at its own pace.
        reading.deltas.push(Delta::Signal(Signal::MoreMayFollow));
    }

    fn final_state(&self) -> State {
        if self.message.waits_for_approval() {
            State::InputRequired
        } else {
            State::Completed
        }
    }

    fn set_state<'a>(
        &mut self,
        state: State,
        chunk: Json<'a>,
        reason: Option<Json<'a>>,
        reading: &mut Reading<'a>,
    ) {
        self.state = Some(state);
        reading.set_state(state, chunk, reason);
    }

    /// Takes a chunk of a text or of reasoning, which `part_type` names.
    fn apply_to_part<'a>(
        &mut self,
        part_type: &str,
        action: &str,
        chunk: Json<'a>,
        reading: &mut Reading<'a>,
    ) {
        let is_text = part_type == "text";
        let id = str_or_empty(chunk, "id");
        let open = if is_text {
            &mut self.texts
        } else {
            &mut self.reasonings
        };
        let known = match action {
            "end" => open.remove(&*id),
            _ => open.get(&*id).copied(),
        };
        let mut part = known;
        if action == "start" || (action == "delta" && known.is_none()) {
            let index = is_text.then(|| self.message.start_text(reading));
            let new = OpenPart {
                index: index.unwrap_or_default(),
                step: self.finished_steps,
            };
            open.insert(id.to_string(), new);
            part = Some(new);
        }
        match (action, part) {
            ("start", _) => return,
            ("delta", Some(part)) if is_text => self.message.add_text(part.index, chunk, reading),
            ("delta", _) => reading.deltas.extend(reasoning(chunk, "delta")),
            _ => {}
        }

        let (throwers, when) = match known {
            None => (&EVERY_VERSION, "that is not open"),
            Some(part) if part.step != self.finished_steps && !self.version_6_has_thrown => {
                (&VERSION_6, "after the `finish-step` that closed it")
            }
            Some(_) => return,
        };
        let id = shortened_id(&id);
        let reason = format!("a {part_type}-{action} comes for a part {when}");
        let error =
            format!("Received {part_type}-{action} for missing {part_type} part with ID \"{id}\"");
        self.refuse(throwers, reason, &error, chunk, reading);
    }

    fn apply_to_call(&mut self, action: &str, chunk: Json<'_>, reading: &mut Reading<'_>) {
        let id = str_or_empty(chunk, "toolCallId");
        let found = match action {
            "input-start" | "input-available" | "input-error" => {
                if action == "input-start" {
                    self.streamed_calls.insert(id.to_string());
                }
                self.message.put_call(chunk, reading);
                if action == "input-error" {
                    self.message.end_call("output-error", chunk, reading);
                }
                return;
            }
            "input-delta" if self.streamed_calls.contains(&*id) => {
                return self.message.add_arguments(chunk, reading);
            }
            "input-delta" => None,
            "approval-request" => self.message.request_approval(chunk),
            "approval-response" => self.message.decide(chunk),
            _ => self.message.end_call(action, chunk, reading),
        };
        if found.is_some() {
            return;
        }
        let id = shortened_id(&id);
        let error = match action {
            "input-delta" => {
                format!("Received tool-input-delta for missing tool call with ID \"{id}\"")
            }
            "approval-response" => "No tool invocation found for approval ID".to_owned(),
            _ => format!("No tool invocation found for tool call ID \"{id}\""),
        };
        let mut reason = format!("a tool-{action} comes for a call that has not begun");
        if !self.knows_the_request && !self.message.has_text_or_calls {
            reason += " (unless the request had it, which a HAR file would show)";
        }
        self.refuse(&EVERY_VERSION, reason, &error, chunk, reading);
    }

    fn refuse(
        &self,
        throwers: &Throwers,
        reason: String,
        error: &str,
        chunk: Json<'_>,
        reading: &mut Reading<'_>,
    ) {
        if !self.has_thrown {
            let defect = Defect::new(DefectKind::Order, chunk.span().range(), reason);
            reading.refuse(throwers, defect, error);
        }
    }
}
