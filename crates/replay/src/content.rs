//! What a reply says, apart from its ids, its times and how it was cut into chunks.

use std::collections::BTreeMap;

use a2alab_wire::decoder::{Decoder, Detected, Event};
use a2alab_wire::event::{Body, Content, Delta, Kind, Target, ToolUse};
use a2alab_wire::frames::LARGEST_MAX_EVENT_SIZE;

use crate::request::ReadRequest;

/// The content of a reply.
#[derive(Debug, Default)]
pub struct ReplyContent {
    /// The text of a model's answer.
    pub text: String,
    /// The name and the arguments of each tool call, by its position.
    pub tool_calls: BTreeMap<usize, (String, String)>,
    /// The offset at which each event begins that adds to the answer or to a tool call.
    pub piece_starts: Vec<usize>,
    /// Whether the event came that ends the reply.
    pub is_finished: bool,
    pub error: Option<String>,
    /// All else that it says: reasoning, data, states, metadata and usage.
    rest: String,
}

impl ReplyContent {
    /// Reads the `body` of the response to `request`.
    pub fn read(request: &ReadRequest<'_>, body: &[u8]) -> Self {
        let protocol = Some(request.protocol);
        let mut decoder = Decoder::new(LARGEST_MAX_EVENT_SIZE, protocol, request.operation());
        let mut content = Self::default();
        let mut event_start = 0;
        let mut offset = 0;
        // An event is emitted at the line that ends it, which gives the start of the next one.
        for line in body.split_inclusive(|byte| *byte == b'\n') {
            offset += line.len();
            let start = event_start;
            decoder.feed(line, None, &mut |event: &Event<'_>, _: &Detected| {
                content.add_event(event, start);
                event_start = offset;
            });
        }
        decoder.finish(&mut |event: &Event<'_>, _: &Detected| {
            content.add_event(event, event_start);
        });
        content
    }

    /// Returns whether the two replies say the same.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        self.text == other.text && self.tool_calls == other.tool_calls && self.rest == other.rest
    }

    fn add_event(&mut self, event: &Event<'_>, start: usize) {
        let mut is_a_piece = false;
        for delta in event.deltas {
            match delta {
                Delta::Content(content) => is_a_piece |= self.add_content(content),
                Delta::Tool(call) => {
                    self.add_call(call);
                    is_a_piece = true;
                }
                Delta::Approval(approval) => self.note(&approval.tool),
                Delta::Status(status) => {
                    self.is_finished |= status.state.ends_turn();
                    self.note(status.state.name());
                }
                Delta::Signal(_) => {}
                Delta::Usage(usage) => self.note(&format!("{usage:?}")),
                Delta::Error(error) => {
                    self.is_finished = true;
                    self.error = Some(a2alab_check::shortened(&error.message, 200));
                    self.note(&error.message);
                }
                Delta::Finish(reason) => {
                    self.is_finished = true;
                    self.note(reason.name());
                }
            }
        }
        event.each_metadata(|metadata| self.note(metadata.raw()));
        self.is_finished |= event.kind == Kind::Message && event.task_id.is_none();
        if is_a_piece {
            self.piece_starts.push(start);
        }
    }

    /// Returns whether it adds to what the caller takes for the answer.
    fn add_content(&mut self, content: &Content<'_>) -> bool {
        let text = content.text();
        let mut has_data = false;
        for part in content.parts.iter() {
            let json = match &part.body {
                Body::Text(_) => continue,
                Body::Data(json) => *json,
                Body::File(file) => file.json(),
            };
            has_data = true;
            self.note(json.raw());
        }
        let is_answer = match &content.target {
            Target::Block(block) => {
                // What an update replaces still counts, since a caller may have kept it.
                if !block.appends {
                    let replaced = std::mem::take(&mut self.text);
                    self.note(&replaced);
                    self.note(block.name.unwrap_or_default());
                }
                self.text += &text;
                true
            }
            Target::Message { from_user, .. } => {
                self.note(&text);
                !from_user
            }
            Target::Reasoning | Target::Progress | Target::History { .. } => {
                self.rest += &text;
                false
            }
        };
        is_answer && (has_data || !text.is_empty())
    }

    fn add_call(&mut self, call: &ToolUse) {
        let position = call.position.unwrap_or(self.tool_calls.len());
        let (name, arguments) = self.tool_calls.entry(position).or_default();
        if name.is_empty() {
            name.clone_from(&call.name);
        }
        *arguments += &call.arguments;
    }

    fn note(&mut self, text: &str) {
        self.rest += text;
        self.rest.push('\0');
    }
}
