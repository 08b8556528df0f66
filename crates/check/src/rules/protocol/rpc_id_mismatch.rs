use a2alab_wire::json::{Json, Type};
use serde_json::Value;

use crate::rules::prelude::*;

declare_rule! {
    /// An event's JSON-RPC id is not the request's.
    ///
    /// Ids must agree in value and type: 41 is not "41". When the request is not known, each id is
    /// compared with the first.
    ///
    /// An id of 0 is fine, and so is a null id on an error.
    id: "rpc-id-mismatch",
    level: Severity::Error,
    group: Group::Protocol,
    scope: Scope::A2a,
    harm: Harm::Loss,
    effect: "a client that checks ids, as the JavaScript SDK does, ends the stream with an error",
    fix: "copy the request's id, with its type, into every event",
    spec: Some(Spec::General("JSON-RPC 2.0 §5")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    expected: Option<ExpectedId>,
}

/// The id that every event should have.
#[derive(Debug)]
struct ExpectedId {
    json: String,
    /// Where the id comes from, in the words of the finding.
    whose: &'static str,
}

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        let Some(envelope) = event.a2a.and_then(|a2a| a2a.envelope) else {
            return;
        };
        // JSON-RPC gives a null id to an error about a request that could not be read.
        if envelope.id.is_none() && event.kind == Kind::Error {
            return;
        }
        let found = envelope.id.map_or("null", Json::raw);
        let ExpectedId {
            json: expected,
            whose,
        } = self.expected.get_or_insert_with(|| {
            let sent = context
                .exchange
                .call
                .as_ref()
                .and_then(|call| call.rpc_id.as_ref());
            match sent {
                Some(id) => ExpectedId {
                    json: id.to_string(),
                    whose: "the request's",
                },
                None => ExpectedId {
                    json: found.to_owned(),
                    whose: "the first event's",
                },
            }
        });
        if found != expected && !is_respelled(envelope.id, expected) {
            findings.report(&RULE, || {
                let message = format!(
                    "an event has the id {}, but {whose} is {expected}",
                    shortened(found, 60)
                );
                Draft::new(message).at(event, envelope.id.map_or(event.span, Json::span), "")
            });
        }
    }
}

/// Returns whether `found` is the expected id written another way: `1.0` for `1`, or a string with
/// other escapes.
fn is_respelled(found: Option<Json<'_>>, expected: &str) -> bool {
    match (found, serde_json::from_str(expected)) {
        (Some(id), Ok(Value::String(text))) => id.as_str().is_some_and(|found| found == text),
        (Some(id), Ok(Value::Number(number))) => {
            id.kind() == Type::Number && id.raw().parse().ok() == number.as_f64()
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn an_id_is_compared_with_the_first_or_the_requests() {
        answer("Hi").edit(r#""r1""#, "2").fires(&RULE);
        empty()
            .live()
            .message("Hi")
            .edit("r1", "other")
            .fires(&RULE);
    }

    #[test]
    fn the_same_id_spelled_otherwise_is_fine() {
        stream()
            .edit(r#""r1""#, "0")
            .say(Completed, "Hi")
            .edit(r#""r1""#, "0.0")
            .passes();
    }
}
