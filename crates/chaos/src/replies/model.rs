//! Replies of a model. The mock model writes them, in the API of the request.

use a2alab_http::player::{Piece, ResponsePlan};
use a2alab_mock_llm::{Api, plan_one_reply};
use a2alab_replay::{ReadRequest, ReplyContent};
use axum::http::StatusCode;
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt};
use serde_json::{Value, json};

use super::ollama;
use crate::fault::Fault;

/// What a model is to say. The default says nothing.
#[derive(Default)]
pub(super) struct ModelReply {
    pub text: String,
    /// The name and the arguments of each call.
    pub tool_calls: Vec<(String, String)>,
    pub hits_token_limit: bool,
    /// The text is prose, which is put into JSON if the request demands that.
    is_prose: bool,
}

impl ModelReply {
    pub fn saying(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            is_prose: true,
            ..Self::default()
        }
    }

    /// Cuts the real reply in its last tool call, or else in the middle of its text.
    pub fn stopped_half_way(real: &ReplyContent) -> Option<Self> {
        let cut = Self::with_cut_arguments(real).or_else(|| {
            let text = first_half(&real.text)?.to_owned();
            Some(Self {
                text,
                ..Self::default()
            })
        })?;
        Some(Self {
            hits_token_limit: true,
            ..cut
        })
    }

    /// Cuts the arguments of the real reply's last tool call.
    pub fn with_cut_arguments(real: &ReplyContent) -> Option<Self> {
        let mut tool_calls: Vec<_> = real.tool_calls.values().cloned().collect();
        let (_, arguments) = tool_calls.last_mut()?;
        *arguments = cut_in_a_value(arguments)?.to_owned();
        Some(Self {
            text: real.text.clone(),
            tool_calls,
            ..Self::default()
        })
    }

    /// Returns the reply as a model script has it.
    fn scripted(&self) -> Value {
        let call =
            |(name, arguments): &(String, String)| json!({"name": name, "arguments": arguments});
        let mut reply = json!({"tool_calls": self.tool_calls.iter().map(call).collect::<Value>()});
        if self.is_prose {
            reply["text"] = self.text.as_str().into();
        } else {
            reply["chunks"] = self.text.split_inclusive(' ').collect();
        }
        if self.hits_token_limit {
            reply["fault"] = Fault::MaxTokens.name().into();
        } else if self.text.is_empty() && self.tool_calls.is_empty() {
            reply["fault"] = Fault::Empty.name().into();
        }
        reply
    }
}

/// Returns the first half of a text, up to the end of a word that ends no sentence if there is one.
fn first_half(text: &str) -> Option<&str> {
    let half = &text[..text.floor_char_boundary(text.len() / 2)];
    let mut word_ends = half.rmatch_indices(' ').map(|(at, _)| &half[..at]);
    let whole_words = word_ends.find(|start| start.ends_with(char::is_alphanumeric));
    Some(whole_words.unwrap_or(half)).filter(|half| !half.trim().is_empty())
}

/// Cuts JSON in the middle of its last string value, or else just before its last value.
fn cut_in_a_value(json: &str) -> Option<&str> {
    let parsed: Value = serde_json::from_str(json).ok()?;
    let mut values = parsed.as_object()?.values().rev();
    let in_a_string = values.find_map(|value| {
        let text = value.as_str().filter(|text| text.chars().count() > 1)?;
        let start = json.rfind(&value.to_string())? + 1;
        let kept = &text[..text.ceil_char_boundary(text.len() / 2)];
        Some(start + Value::from(kept).to_string().len() - 2)
    });
    let end = in_a_string.or_else(|| Some(json.rfind("\":")? + 2))?;
    json.get(..end)
}

fn api_of(request: &ReadRequest<'_>) -> Option<Api> {
    match request.protocol.other()?.id() {
        "openai-chat" => Some(Api::ChatCompletions),
        "openai-responses" => Some(Api::Responses),
        "anthropic" => Some(Api::Messages),
        "gemini" => Some(Api::Gemini),
        _ => None,
    }
}

fn play_script(api: Api, request: &ReadRequest<'_>, reply: &Value) -> Option<ResponsePlan> {
    let script = serde_json::from_value(json!({"replies": [reply]})).ok()?;
    let uri = format!("{}?{}", request.path, request.query).parse().ok()?;
    Some(plan_one_reply(
        script,
        api,
        &uri,
        request.request.body.as_bytes(),
    ))
}

pub(super) fn reply(request: &ReadRequest<'_>, reply: &ModelReply) -> Option<ResponsePlan> {
    let Some(api) = api_of(request) else {
        return ollama::reply(request, reply);
    };
    // In a whole message, this API has arguments only as an object.
    let has_no_cut_arguments = api == Api::Messages && request.body["stream"] != true;
    if has_no_cut_arguments && !reply.tool_calls.is_empty() {
        return None;
    }
    play_script(api, request, &reply.scripted())
}

pub(super) fn error(
    request: &ReadRequest<'_>,
    fault: Fault,
    status: StatusCode,
) -> Option<ResponsePlan> {
    match api_of(request) {
        Some(api) => play_script(api, request, &json!({"fault": fault})),
        None => Some(ResponsePlan::of_json(
            status,
            ollama::error(&fault.raw_error()?),
        )),
    }
}

/// Returns the event with which a stream reports an error.
pub(super) fn error_event(request: &ReadRequest<'_>, message: &str) -> Option<Bytes> {
    let Some(api) = api_of(request) else {
        return Some(ollama::error(message).into());
    };
    let plan = play_script(api, request, &json!({"fault": Fault::StreamError}))?;
    // A script's plan never waits: only the player does.
    let last = plan.body.collect::<Vec<_>>().now_or_never()?.pop()?;
    match last.piece {
        Piece::Data(event) => Some(event),
        _ => None,
    }
}

#[test]
fn arguments_are_cut_inside_a_value() {
    for (whole, cut) in [
        (r#"{"city": "Oslo"}"#, Some(r#"{"city": "Os"#)),
        (r#"{"city":"Tromsø","days":3}"#, Some(r#"{"city":"Tro"#)),
        (r#"{"days": 3}"#, Some(r#"{"days":"#)),
        ("{}", None),
    ] {
        assert_eq!(cut_in_a_value(whole), cut);
    }
}
