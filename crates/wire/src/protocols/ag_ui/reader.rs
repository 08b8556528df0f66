//! Reads the events of one response, and notes where the client would throw.

use serde_json::{Value, json};

use super::CLIENT;
use super::chunks::Chunks;
use super::events::{self, Action, COMMON_FIELDS, Effect, EventType, Item};
use super::messages::Messages;
use super::order::{Change, Misplaced, Order, Run};
use super::state::SharedState;
use crate::event::{Defect, DefectKind, Delta, Gravity, Kind, Part, Signal, Usage};
use crate::json::{Json, parse_within_limit};
use crate::protocols::adapter::{EventReader, JsonEvent, Reading};
use crate::protocols::asked::Asked;
use crate::protocols::fields::first_defect;
use crate::protocols::official_client::shortened_id;
use crate::protocols::reply::{list, number, owned_text, reasoning, str_or_empty, text, total};
use crate::state::State;

const LINE_END_FIX: &str = r#"end each line with LF alone, as `sep="\n"` makes sse-starlette do; if an editor changed this file's line ends, save the stream again"#;

#[derive(Default)]
pub(super) struct AgUiReader {
    order: Order,
    chunks: Chunks,
    messages: Messages,
    state: SharedState,
    /// The ids of the interrupts that the run ended with.
    interrupts: Vec<String>,
    last_ended_in_cr: bool,
    /// The client has thrown. What is out of order after that is mostly a consequence.
    has_thrown: bool,
}

impl EventReader for AgUiReader {
    fn expect(&mut self, body: &str, _asked: Option<&Asked>) {
        let request = parse_within_limit(body.as_bytes()).unwrap_or_default();
        self.messages.expect(&request);
        self.state.replace(&request["state"].to_string());
    }

    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        let root = event.root;
        if root.get("jsonrpc").is_some() {
            return None;
        }
        let schema_defect = |message| Defect::new(DefectKind::Schema, root.span().range(), message);
        let mut reading = Reading::new(Kind::Chunk, Vec::new());
        if std::mem::replace(&mut self.last_ended_in_cr, event.ends_in_cr) && !self.has_thrown {
            let defect =
                schema_defect("the lines end in CRLF, and only LF separates events".into());
            let defect = defect.with_fix(LINE_END_FIX);
            let error = "Unexpected non-whitespace character after JSON";
            reading.refuse(&CLIENT, defect, error);
        }
        match text(root, "type") {
            Some((name, _)) if let Some(event_type) = events::find(&name) => {
                self.read_known(event_type, root, &mut reading);
            }
            Some((name, _)) => {
                let name = shortened_id(&name);
                let message =
                    format!("AG-UI has no event of the type {name}, so the client drops it");
                let defect = schema_defect(message).with_gravity(Gravity::Harmless);
                reading.defects.push(defect);
            }
            None => {
                reading.kind = Kind::Foreign;
                let defect = schema_defect("an event has no `type`".into());
                reading.refuse(&CLIENT, defect, "Invalid event");
            }
        }
        self.has_thrown |= !reading.thrown.is_empty();
        Some(reading)
    }

    fn read_marker(&mut self, data: &str) -> Option<Reading<'static>> {
        (data == "[DONE]").then(|| {
            let mut reading = Reading::new(Kind::Unreadable, Vec::new());
            let message = "AG-UI has no end marker, and `[DONE]` is no event";
            let defect = Defect::new(DefectKind::Schema, 0..data.len(), message);
            let defect = defect.with_fix("end the response after `RUN_FINISHED`");
            reading.refuse(&CLIENT, defect, "is not valid JSON");
            reading
        })
    }

    fn kept(&self) -> Value {
        json!({
            "messages": self.messages.to_json(),
            "state": self.state.to_json(),
            "interrupts": self.interrupts,
        })
    }
}

impl AgUiReader {
    fn read_known<'a>(
        &mut self,
        event_type: &EventType,
        event: Json<'a>,
        reading: &mut Reading<'a>,
    ) {
        reading.name = Some(event_type.name);
        let defect =
            first_defect(event, event_type.fields).or_else(|| first_defect(event, COMMON_FIELDS));
        if let Some(mut defect) = defect {
            defect.message = format!("in {}, {}", event_type.name, defect.message);
            reading.refuse(&CLIENT, defect, "ZodError");
        }

        let mut changes = Vec::new();
        let mut checked = self.chunks.expand(event_type, event, &mut changes);
        checked = checked.and(self.order.admit(event_type.name, event_type.effect));
        for change in &changes {
            checked = checked.and(self.order.apply(change));
            self.apply(change, event, reading);
        }
        if event_type.effect == Effect::FinishRun {
            checked = checked.and(self.order.may_finish());
        }
        if let Err(Misplaced { reason, error }) = checked
            && !self.has_thrown
            && reading.thrown.is_empty()
        {
            let defect = Defect::new(DefectKind::Order, event.span().range(), reason);
            reading.refuse(&CLIENT, defect, &error);
        }
        self.take_effect(event_type.effect, event, reading);
    }

    fn apply<'a>(&mut self, change: &Change, event: Json<'a>, reading: &mut Reading<'a>) {
        let id = &change.id;
        match (change.item, change.action) {
            (Item::Message, Action::Open) => self.messages.open_text(id, event, reading),
            (Item::Message, Action::Add) => self.messages.add_text(id, event, reading),
            (Item::Message, Action::Close) => self.messages.close_text(id, event, reading),
            (Item::ToolCall, Action::Open) => self.messages.open_call(id, event, reading),
            (Item::ToolCall, Action::Add) => self.messages.add_arguments(id, event, reading),
            (Item::Reasoning, Action::Add) => reading.deltas.extend(reasoning(event, "delta")),
            _ => {}
        }
    }

    fn take_effect<'a>(&mut self, effect: Effect, event: Json<'a>, reading: &mut Reading<'a>) {
        match effect {
            Effect::StartRun => {
                if matches!(self.order.run, Run::Finished | Run::Failed) {
                    reading.deltas.push(Delta::Signal(Signal::NewReply));
                }
                self.order.start_run();
                reading.context_id = text(event, "threadId").map(|(id, _)| id);
                reading.set_state(State::Working, event, None);
            }
            // A failure stands, whatever follows it.
            Effect::FinishRun if self.order.run == Run::Failed => {}
            Effect::FinishRun => self.finish(event, reading),
            Effect::FailRun => {
                self.order.run = Run::Failed;
                reading.set_state(State::Failed, event, event.get("message"));
            }
            Effect::ToolResult => self.messages.add_result(event, reading),
            Effect::Messages => self.messages.replace_all(event, reading),
            Effect::WholeState | Effect::StatePatch | Effect::Custom => {
                match (effect, event.get("snapshot"), event.get("delta")) {
                    (Effect::WholeState, Some(whole), _) => self.state.replace(whole.raw()),
                    (Effect::StatePatch, _, Some(patch)) => self.state.patch(patch),
                    _ => {}
                }
                reading.deltas.push(Delta::Signal(Signal::AppData));
            }
            Effect::Activity => {
                let parts = event.get("content").map(Part::of_data);
                reading.replace(
                    &str_or_empty(event, "messageId"),
                    parts.into_iter().collect(),
                );
            }
            Effect::Piece(..) | Effect::Chunk(_) | Effect::Nothing => {}
        }
    }

    fn finish<'a>(&mut self, event: Json<'a>, reading: &mut Reading<'a>) {
        self.order.run = Run::Finished;
        if let Some(result) = event.get("result") {
            reading.replace("result", vec![Part::of_data(result)]);
        }
        if event.get("usage").is_some() {
            let sum = |key| total(list(event, "usage").map(|usage| number(usage, key)));
            reading.deltas.push(Delta::Usage(Usage {
                input_tokens: sum("inputTokens"),
                output_tokens: sum("outputTokens"),
            }));
        }
        let outcome = event.get("outcome").unwrap_or(event);
        let interrupts = || list(outcome, "interrupts");
        self.interrupts = interrupts().filter_map(|it| owned_text(it, "id")).collect();
        let question = interrupts().find_map(|it| it.get("message").or(it.get("reason")));
        let state = match &*str_or_empty(outcome, "type") {
            "interrupt" => State::InputRequired,
            "cancelled" => State::Canceled,
            _ => State::Completed,
        };
        reading.set_state(state, event, question);
    }
}
