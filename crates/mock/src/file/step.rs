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
pub(super) struct StepFields {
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

/// How a step ends the response.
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

/// A step that has been checked to hold exactly one action.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "StepFields")]
pub(super) enum ScriptStep {
    Content {
        pieces: StepContent,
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

/// The text or the part that a step sends.
#[derive(Clone, Debug)]
pub(super) enum StepContent {
    Texts(Vec<String>),
    Part(types::Part),
}

/// Why a step is not valid.
#[derive(Debug, thiserror::Error)]
pub(super) enum StepError {
    #[error("a step needs an action, such as say, status, ask or wait")]
    NoAction,
    #[error("a step has one action: start a new one with `-`")]
    SeveralActions,
    #[error("`text` goes with `status`; `say` streams an answer")]
    TextWithoutStatus,
    #[error("`artifact`, `metadata` and `append` go with say, chunks, data or file")]
    DetailsWithoutContent,
    #[error(
        "\"{0}\" is no state: use working, input-required, auth-required, completed, failed, \
         canceled or rejected"
    )]
    UnknownState(String),
    #[error("give an HTTP status from 400 to 599")]
    NotAnErrorStatus,
    #[error("this is not base64")]
    NotBase64,
    #[error("a file has one of text, base64 and url")]
    FileContent,
}

impl TryFrom<StepFields> for ScriptStep {
    type Error = StepError;

    fn try_from(fields: StepFields) -> Result<Self, StepError> {
        let StepFields {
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
        let file = fields.file.map(File::into_part).transpose()?;
        let state = fields.status.map(state).transpose()?;
        let http_status = fields.http_status.map(http_error).transpose()?;
        let actions = [
            fields
                .say
                .map(|text| content(StepContent::Texts(words(text)))),
            fields
                .chunks
                .map(|texts| content(StepContent::Texts(texts))),
            fields
                .data
                .map(|data| content(StepContent::Part(types::Part::Data(data)))),
            file.map(|part| content(StepContent::Part(part))),
            state.map(|state| Self::Status(state, text.take())),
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
            http_status.map(Self::HttpStatus),
        ];
        let mut actions = actions.into_iter().flatten();
        let step = actions.next().ok_or(StepError::NoAction)?;
        if actions.next().is_some() {
            Err(StepError::SeveralActions)
        } else if text.is_some() {
            Err(StepError::TextWithoutStatus)
        } else if has_artifact_details && !matches!(step, Self::Content { .. }) {
            Err(StepError::DetailsWithoutContent)
        } else {
            Ok(step)
        }
    }
}

fn state(name: String) -> Result<State, StepError> {
    match State::from_name(&name) {
        State::Unknown => Err(StepError::UnknownState(name)),
        state => Ok(state),
    }
}

fn http_error(code: u16) -> Result<StatusCode, StepError> {
    match StatusCode::from_u16(code) {
        Ok(status) if status.is_client_error() || status.is_server_error() => Ok(status),
        _ => Err(StepError::NotAnErrorStatus),
    }
}

impl File {
    fn into_part(self) -> Result<types::Part, StepError> {
        let content = match (self.text, self.base64, self.url) {
            (Some(text), None, None) => FileContent::Bytes(text.into_bytes()),
            (None, Some(encoded), None) => {
                FileContent::Bytes(from_base64(&encoded).ok_or(StepError::NotBase64)?)
            }
            (None, None, Some(url)) => FileContent::Url(url),
            _ => return Err(StepError::FileContent),
        };
        Ok(types::Part::File(types::File {
            name: self.name,
            media_type: self.media_type,
            content,
        }))
    }
}
