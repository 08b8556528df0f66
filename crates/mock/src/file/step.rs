//! One step of a scripted reply.

use a2alab_capture::from_base64;
use a2alab_wire::a2a::types;
use a2alab_wire::a2a::types::FileContent;
use a2alab_wire::state::State;
use a2alab_wire::values::Pause;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// One action, and any details of it. `{{message}}` in a text is the user's message.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Step")]
pub(super) struct Fields {
    /// Streams this text into an artifact, a word at a time.
    say: Option<String>,
    /// Streams exactly these pieces into an artifact.
    chunks: Option<Vec<String>>,
    /// Adds this data part to an artifact.
    data: Option<Value>,
    /// Adds this file to an artifact.
    file: Option<File>,
    /// Sends this state: submitted, working, input-required, auth-required, completed, failed, canceled or rejected.
    status: Option<String>,
    /// Asks this, as `input-required`. The steps after it are the reply to the user's answer.
    ask: Option<String>,
    /// Fails the task, for this reason.
    fail: Option<String>,
    /// Sends a bare Message. As the only action of a reply, there is no task.
    message: Option<String>,
    /// Waits this long.
    wait: Option<Pause>,
    /// Sends an internal error with this message, and ends the stream.
    error: Option<String>,
    /// Writes these bytes into an event stream as they are.
    raw: Option<String>,
    /// Ends the response with the task still open: `close` ends the body, `cut` drops the connection.
    end: Option<End>,
    /// As the first step, answers with this HTTP error and nothing else.
    http_status: Option<u16>,

    /// With `say`, `chunks`, `data` or `file`: the artifact's name. By default `answer`.
    artifact: Option<String>,
    /// With those four: the artifact's metadata, such as `{is_narration: true}`.
    metadata: Option<Map<String, Value>>,
    /// With those four: whether each piece is appended. By default all but an artifact's first are.
    append: Option<bool>,
    /// With `status`: its message.
    text: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum End {
    Close,
    Cut,
}

/// It has one of `text`, `base64` and `url`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct File {
    name: Option<String>,
    media_type: Option<String>,
    text: Option<String>,
    base64: Option<String>,
    url: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Fields")]
pub(super) enum Step {
    Content {
        pieces: Pieces,
        artifact: String,
        metadata: Map<String, Value>,
        append: Option<bool>,
    },
    Status(State, Option<String>),
    Message(String),
    Wait(Pause),
    Error(String),
    Raw(String),
    End(End),
    HttpStatus(StatusCode),
}

#[derive(Clone, Debug)]
pub(super) enum Pieces {
    Texts(Vec<String>),
    Part(types::Part),
}

impl TryFrom<Fields> for Step {
    type Error = String;

    fn try_from(fields: Fields) -> Result<Self, String> {
        let Fields {
            artifact,
            metadata,
            append,
            mut text,
            ..
        } = fields.clone();
        let has_artifact_details = artifact.is_some() || metadata.is_some() || append.is_some();
        let content = |pieces| Self::Content {
            pieces,
            artifact: artifact.clone().unwrap_or("answer".to_owned()),
            metadata: metadata.clone().unwrap_or_default(),
            append,
        };
        let words = |text: String| {
            text.split_inclusive(char::is_whitespace)
                .map(str::to_owned)
                .collect()
        };
        let actions = [
            fields.say.map(|text| content(Pieces::Texts(words(text)))),
            fields.chunks.map(|texts| content(Pieces::Texts(texts))),
            fields
                .data
                .map(|data| content(Pieces::Part(types::Part::Data(data)))),
            fields
                .file
                .map(File::into_part)
                .transpose()?
                .map(|part| content(Pieces::Part(part))),
            fields
                .status
                .as_deref()
                .map(state)
                .transpose()?
                .map(|state| Self::Status(state, text.take())),
            fields
                .ask
                .map(|question| Self::Status(State::InputRequired, Some(question))),
            fields
                .fail
                .map(|reason| Self::Status(State::Failed, Some(reason))),
            fields.message.map(Self::Message),
            fields.wait.map(Self::Wait),
            fields.error.map(Self::Error),
            fields.raw.map(Self::Raw),
            fields.end.map(Self::End),
            fields
                .http_status
                .map(http_error)
                .transpose()?
                .map(Self::HttpStatus),
        ];
        match <[Self; 1]>::try_from(actions.into_iter().flatten().collect::<Vec<_>>()) {
            Ok(_) if text.is_some() => {
                Err("`text` goes with `status`; `say` streams an answer".to_owned())
            }
            Ok([step]) if has_artifact_details && !matches!(step, Self::Content { .. }) => Err(
                "`artifact`, `metadata` and `append` go with say, chunks, data or file".to_owned(),
            ),
            Ok([step]) => Ok(step),
            Err(actions) if actions.is_empty() => {
                Err("a step needs an action, such as say, status, ask or wait".to_owned())
            }
            Err(_) => Err("a step has one action: start a new one with `-`".to_owned()),
        }
    }
}

fn state(name: &str) -> Result<State, String> {
    Some(State::from_name(name)).filter(|state| *state != State::Unknown).ok_or_else(|| {
        format!("\"{name}\" is no state: use working, input-required, auth-required, completed, failed, canceled or rejected")
    })
}

fn http_error(code: u16) -> Result<StatusCode, &'static str> {
    StatusCode::from_u16(code)
        .ok()
        .filter(|_| (400..600).contains(&code))
        .ok_or("give an HTTP status from 400 to 599")
}

impl File {
    fn into_part(self) -> Result<types::Part, &'static str> {
        let content = match (self.text, self.base64, self.url) {
            (Some(text), None, None) => FileContent::Bytes(text.into_bytes()),
            (None, Some(encoded), None) => {
                FileContent::Bytes(from_base64(&encoded).ok_or("this is not base64")?)
            }
            (None, None, Some(url)) => FileContent::Url(url),
            _ => return Err("a file has one of text, base64 and url"),
        };
        Ok(types::Part::File(types::File {
            name: self.name,
            media_type: self.media_type,
            content,
        }))
    }
}
