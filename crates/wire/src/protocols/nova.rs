//! Nova (SnipWise/nova): one conversation for all clients, with no card and no tasks.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::a2a::request::{A2aRequest, HttpRequest};
use super::a2a::types;
use super::adapter::{Adapter, EventReader, JsonEvent, Reading, Role, SentRequest, TurnEnding};
use super::control;
use super::driver::{Abilities, Driver, Fingerprint};
use super::id::ProtocolId;
use crate::event::{Approval, Block, Delta, Kind, Part, Target};
use crate::frames::Carrier;
use crate::json::{Json, Type};
use crate::state::State;

pub const ID: ProtocolId = ProtocolId::of(&Nova);

/// The route that takes a message.
pub const COMPLETION: &str = "completion";
/// What a tool notice says before the tool's name.
pub const TOOL_NOTICE: &str = "Tool call detected: ";
/// What the server puts before, or around, an answer that follows a tool call.
pub const RULE: &str = "<hr>";

struct Nova;

impl Adapter for Nova {
    fn id(&self) -> &'static str {
        "nova"
    }

    fn title(&self) -> &'static str {
        "Nova"
    }

    fn role(&self) -> Role {
        Role::Agent
    }

    fn turn_ending(&self) -> TurnEnding {
        TurnEnding::Close
    }

    fn recognises_request(&self, request: &SentRequest<'_>) -> bool {
        request.posts_to(COMPLETION) && self.prompt(request.body).is_some()
    }

    fn recognises_event(&self, event: &JsonEvent<'_, '_>) -> bool {
        let root = event.root;
        let has = |key| root.get(key).is_some();
        let has_only = |keys: &[&str]| root.members().all(|(key, _)| keys.contains(&&*key));
        let is_text = has("message") && has_only(&["message", "finish_reason"]);
        let is_tool_notice =
            has("operation_id") && has_only(&["kind", "message", "operation_id", "status"]);
        let is_note = root
            .get("role")
            .is_some_and(|role| role.raw() == "\"information\"");
        let is_error = root.raw().starts_with("\"Error: ");
        let is_unnamed_sse = event.carrier == Carrier::Sse && event.sse_name.is_empty();
        is_unnamed_sse && (is_text || is_tool_notice || is_note || is_error)
    }

    fn prompt(&self, body: &Value) -> Option<String> {
        body["data"]["message"].as_str().map(str::to_owned)
    }

    fn reader(&self) -> Box<dyn EventReader> {
        Box::new(NovaReader::default())
    }

    fn driver(&self) -> Option<&'static dyn Driver> {
        Some(&Self)
    }
}

impl Driver for Nova {
    fn abilities(&self) -> Abilities {
        Abilities {
            has_tasks: false,
            can_subscribe: false,
            has_contexts: false,
            has_control_routes: true,
            only_streams: true,
            ..Abilities::A2A
        }
    }

    fn write(&self, request: &A2aRequest) -> Option<HttpRequest> {
        let A2aRequest::Send(outgoing) = request else {
            return None;
        };
        let body = json!({"data": {"message": outgoing.message.text()}});
        Some(HttpRequest {
            streams: true,
            ..HttpRequest::post(COMPLETION, &body)
        })
    }

    fn carries(&self, part: &types::Part) -> bool {
        matches!(part, types::Part::Text(_))
    }

    fn carried(&self) -> &'static str {
        "text"
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        Some(Fingerprint {
            route: control::MODELS,
            matches: control::lists_its_models,
            message_route: COMPLETION,
        })
    }
}

#[derive(Default)]
struct NovaReader {
    /// The answer has begun, so further text is appended to it.
    has_text: bool,
}

impl EventReader for NovaReader {
    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        let root = event.root;
        let bare_error = (root.kind() == Type::String).then_some(root);
        if let Some(error) = root.get("error").or(bare_error) {
            return Some(Reading::new(Kind::Error, vec![Delta::error(error)]));
        }
        if root.get("role").is_some() && root.get("content").is_some() {
            // This is a note that the history was compressed.
            return Some(Reading::new(Kind::Status, Vec::new()));
        }
        let message = root.get("message")?;
        let text = message.as_str()?;
        if root.get("kind").is_none() {
            return Some(self.read_text(root, message, text));
        }
        let approval = Approval {
            id: root.get("operation_id")?.to_text().into_owned(),
            tool: text.strip_prefix(TOOL_NOTICE).unwrap_or(&text).to_owned(),
            arguments: None,
        };
        let deltas = vec![
            Delta::state(State::InputRequired, root.span(), None),
            Delta::Approval(Box::new(approval)),
        ];
        Some(Reading::new(Kind::Status, deltas))
    }
}

impl NovaReader {
    fn read_text<'a>(
        &mut self,
        root: Json<'a>,
        message: Json<'a>,
        mut text: Cow<'a, str>,
    ) -> Reading<'a> {
        let mut is_finished = root
            .get("finish_reason")
            .is_some_and(|reason| !reason.to_text().is_empty());
        if !self.has_text
            && let Some(rest) = text.strip_prefix(RULE)
        {
            if rest.is_empty() {
                text = Cow::Borrowed("");
            } else if let Some(whole) = rest.strip_suffix(RULE) {
                // No finish frame follows an answer that stands between two rules.
                text = Cow::Owned(whole.to_owned());
                is_finished = true;
            }
        }

        let mut deltas = Vec::new();
        if is_finished {
            deltas.push(Delta::state(State::Completed, root.span(), None));
        } else if !self.has_text {
            deltas.push(Delta::state(State::Working, root.span(), None));
        }
        if text.is_empty() {
            return Reading::new(Kind::Status, deltas);
        }
        let block = Block {
            id: "answer".into(),
            name: Some("answer"),
            appends: self.has_text,
            ..Block::default()
        };
        self.has_text = true;
        deltas.push(Delta::content(
            Target::Block(block),
            vec![Part::of_text(text, message)],
        ));
        Reading::new(Kind::Artifact, deltas)
    }
}
