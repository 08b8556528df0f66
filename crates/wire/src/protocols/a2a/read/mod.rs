//! Reads JSON into an A2A event. Reading never fails: a fault becomes a defect on the event.

mod envelope;
mod fields;
mod parts;
mod payload;
pub(crate) mod shape;

use fields::FieldReader;
use serde_json::Value;

use super::request::Operation;
use super::types::{Item, Message, Task};
use super::{A2aEvent, A2aVariant, Binding, DetectedVersion};
use crate::event::Defect;
use crate::frames::Carrier;
use crate::json::{Json, Parser, Type};

/// What is known of an event before it is read.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub carrier: Carrier,
    pub detected: &'a DetectedVersion,
    pub operation: Option<Operation>,
}

/// Reads one event of a response into `event`.
#[inline]
pub(crate) fn response<'a>(root: Json<'a>, context: Context<'_>, event: &mut A2aEvent<'a>) {
    FieldReader::new(event, context).response(root);
}

/// Reads a task that stands alone, such as one in a database.
pub fn task(json: &str) -> Option<Task> {
    match item(json, None)? {
        Item::Task(task) => Some(task),
        _ => None,
    }
}

/// Reads the message of a request as leniently as one in a reply.
pub(crate) fn message(json: &Value, variant: A2aVariant) -> Option<Message> {
    match item(&format!("{{\"message\":{json}}}"), Some(variant))? {
        Item::Message(message) => Some(message),
        _ => None,
    }
}

fn item(json: &str, requested: Option<A2aVariant>) -> Option<Item> {
    let mut parser = Parser::default();
    let document = parser.parse(json, 0).ok()?;
    let detected = DetectedVersion::new(requested);
    let mut event = A2aEvent::default();
    response(document.root(), Context::alone(&detected), &mut event);
    event.to_item()
}

/// What is wrong with the message in a request's `body`, held to the encoding of `variant`.
pub fn message_defects(body: &str, variant: A2aVariant) -> Vec<Defect> {
    let mut parser = Parser::default();
    let Ok(document) = parser.parse(body, 0) else {
        return Vec::new();
    };
    let params = match variant.binding {
        Binding::JsonRpc => document.root().get("params"),
        _ => Some(document.root()),
    };
    let message = params.and_then(|params| params.get("message"));
    let detected = DetectedVersion::default();
    let mut event = A2aEvent::default();
    if let Some(message) = message.filter(|message| message.kind() == Type::Object) {
        FieldReader::new(&mut event, Context::alone(&detected))
            .request_message(body, message, variant);
    }
    event.defects
}

impl<'a> Context<'a> {
    /// For JSON that is no part of a stream.
    fn alone(detected: &'a DetectedVersion) -> Self {
        Self {
            carrier: Carrier::Separate,
            detected,
            operation: None,
        }
    }
}
