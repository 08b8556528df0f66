//! The routes that connect to agents and talk to them.

use std::sync::Arc;

use a2alab_check::card::CardReport;
use a2alab_check::masked;
use a2alab_client::api::{Agent, History, Message, Part, Status};
use a2alab_http::{Credentials, Settings};
use a2alab_report::{Versioned, json};
use a2alab_runner::{Problem, parse_address};
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use schemars::JsonSchema;
use serde::Deserialize;

use super::response::{Download, JsonResult, ProblemResponse, SafeJson};
use crate::conversation::{Conversation, ConversationTurn};
use crate::id::Id;
use crate::state::DashboardState;
use crate::{credentials, turn};

/// The limit on a message's request body. It has room for the largest file as base64.
const MAX_MESSAGE_SIZE: usize = a2alab_client::MAX_FILE_SIZE / 2 * 3;

pub(super) fn routes() -> Router<Arc<DashboardState>> {
    Router::new()
        .route("/chats", post(connect))
        .route("/chats/{id}", delete(disconnect))
        .route("/chats/{id}/token", post(change_token))
        .route("/chats/{id}/card", get(card))
        .route("/chats/{id}/status", get(status))
        .route(
            "/chats/{id}/messages",
            post(send).layer(DefaultBodyLimit::max(MAX_MESSAGE_SIZE)),
        )
        .route("/chats/{id}/cancel", post(cancel))
        .route("/chats/{id}/cancel-task", post(cancel_task))
        .route("/chats/{id}/decision", post(decide))
        .route("/chats/{id}/reset", post(reset))
        .route("/chats/{id}/history", get(history))
        .route("/chats/{id}/export", get(export))
        .route(
            "/chats/{id}/turns/{turn}/attachments/{index}",
            get(attachment),
        )
}

/// A request to connect to an agent.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Connection")]
pub(crate) struct ConnectBody {
    address: String,
    token: Option<String>,
}

/// A request to use another bearer token.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "NewToken")]
pub(crate) struct TokenBody {
    token: String,
}

/// A request to send a message.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Outgoing")]
pub(crate) struct MessageBody {
    text: String,
    files: Vec<OutgoingFile>,
}

#[derive(Deserialize, JsonSchema)]
struct OutgoingFile {
    name: String,
    base64: String,
}

/// A request to approve or deny a tool call.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Decision")]
pub(crate) struct DecisionBody {
    call: Id,
    approves: bool,
}

/// A request to start a new conversation.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Reset")]
pub(crate) struct ResetBody {
    /// The agent is asked to forget the conversation, too.
    forgets: bool,
}

/// Connects to the agent that the page names.
///
/// It is sent only the page's token. The credentials of the command line are for another agent.
async fn connect(
    State(state): State<Arc<DashboardState>>,
    Json(body): Json<ConnectBody>,
) -> JsonResult<Id> {
    let defaults = Settings::new(parse_address(&body.address)?);
    let settings = Settings {
        address: defaults.address.clone(),
        endpoint: None,
        credentials: Credentials {
            token: body.token.as_deref().and_then(token_in),
            ..Credentials::default()
        },
        ..state.http_settings.clone().unwrap_or(defaults)
    };
    let id = state.add_chat(Agent::with_settings(settings).await?);
    credentials::check(&state, id).await?;
    Ok(SafeJson(id))
}

/// Connects to a chat's agent again with another token, and keeps the conversation.
async fn change_token(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
    Json(body): Json<TokenBody>,
) -> JsonResult<()> {
    let mut settings = agent_of(&state, id)?.client.settings().clone();
    settings.credentials.token = token_in(&body.token);
    let agent = Agent::with_settings(settings)
        .await?
        .with_rules(state.options.clone());
    state.update(|data| data.chat_mut(id).map(|chat| chat.agent = agent))?;
    Ok(SafeJson(credentials::check(&state, id).await?))
}

fn token_in(typed: &str) -> Option<String> {
    Some(typed.trim().to_owned()).filter(|token| !token.is_empty())
}

async fn disconnect(State(state): State<Arc<DashboardState>>, Path(id): Path<Id>) -> SafeJson<()> {
    if let Some(mut chat) = state.update(|data| data.chats.remove(&id)) {
        chat.cancel();
    }
    SafeJson(())
}

async fn card(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
) -> JsonResult<Option<CardReport>> {
    let client = agent_of(&state, id)?.client;
    let source = client.address();
    let origin = source.parse().ok();
    let report = client
        .card
        .map(|card| CardReport::new(card, source, origin.as_ref(), None));
    Ok(SafeJson(report))
}

async fn status(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
) -> JsonResult<Status> {
    Ok(SafeJson(agent_of(&state, id)?.status().await?))
}

async fn send(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
    Json(body): Json<MessageBody>,
) -> JsonResult<()> {
    turn::start(&state, id, message_of(body)?)?;
    Ok(SafeJson(()))
}

fn message_of(body: MessageBody) -> Result<Message, Problem> {
    let mut message = if body.text.is_empty() {
        Message::default()
    } else {
        Message::from(body.text)
    };
    for OutgoingFile { name, base64 } in body.files {
        let bytes = BASE64.decode(base64).map_err(|error| {
            Problem::new(
                format_args!("cannot read {name}: {error}"),
                "attach it again",
            )
        })?;
        message = message.file(&name, bytes);
    }
    if message.prompt.parts.is_empty() {
        return Err(Problem::new(
            "the message is empty",
            "write something, or attach a file",
        ));
    }
    Ok(message)
}

async fn cancel(State(state): State<Arc<DashboardState>>, Path(id): Path<Id>) -> JsonResult<()> {
    state.update(|data| data.chat_mut(id).map(Conversation::cancel))?;
    Ok(SafeJson(()))
}

/// Cancels the task that the latest turn left open.
async fn cancel_task(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
) -> JsonResult<()> {
    if let Some(task) = state.read(|data| data.chat(id).map(|chat| chat.open_task.clone()))? {
        let task = agent_of(&state, id)?.cancel(&task).await?;
        state.update(|data| data.chat_mut(id).map(|chat| chat.close_task(task.state)))?;
    }
    Ok(SafeJson(()))
}

/// Approves or denies the tool call that waits.
async fn decide(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
    Json(decision): Json<DecisionBody>,
) -> JsonResult<()> {
    let call = state.read(|data| data.chat(id)?.pending_call(decision.call))?;
    agent_of(&state, id)?
        .decide(&call.id, decision.approves)
        .await?;
    state.update(|data| {
        let chat = data.chat_mut(id)?;
        chat.record_decision(decision.call, &call.tool, decision.approves);
        Ok(SafeJson(()))
    })
}

/// Starts the chat's conversation anew.
async fn reset(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
    Json(body): Json<ResetBody>,
) -> JsonResult<()> {
    state.read(|data| data.chat(id)?.require_idle())?;
    let (agent, context) = agent_and_context(&state, id)?;
    if body.forgets && has_conversation(&agent, context.as_deref()) {
        agent.reset_history(context.as_deref()).await?;
    }
    state.update(|data| {
        let chat = data.chat_mut(id)?;
        chat.require_idle()?;
        chat.restart();
        Ok(SafeJson(()))
    })
}

async fn history(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
) -> JsonResult<History> {
    let (agent, context) = agent_and_context(&state, id)?;
    if !has_conversation(&agent, context.as_deref()) {
        return Ok(SafeJson(History::default()));
    }
    let replies: Vec<_> =
        state.read(|data| data.chat(id).map(|chat| chat.replies().cloned().collect()))?;
    Ok(SafeJson(
        agent.history_with(context.as_deref(), &replies).await?,
    ))
}

/// Sends the history as the file that `history export` writes.
async fn export(
    state: State<Arc<DashboardState>>,
    id: Path<Id>,
) -> Result<Download, ProblemResponse> {
    let SafeJson(history) = history(state, id).await?;
    let document = json::to_string(&Versioned::new(history));
    Ok(Download(masked(&document).into_bytes()))
}

/// Sends a file that came with a reply.
async fn attachment(
    State(state): State<Arc<DashboardState>>,
    Path((id, turn, index)): Path<(Id, usize, usize)>,
) -> Result<Download, ProblemResponse> {
    state.read(|data| {
        let reply = data
            .chat(id)?
            .turns
            .get(turn)
            .and_then(ConversationTurn::reply);
        if let Some(reply) = reply
            && let Some(Part::File(file)) = reply.attachments.get(index)
            && let Some(bytes) = &file.bytes
        {
            return Ok(Download(bytes.clone()));
        }
        Err(Problem::new("there is no such file", "reload the page").into())
    })
}

fn agent_of(state: &DashboardState, id: Id) -> Result<Agent, Problem> {
    state.read(|data| Ok(data.chat(id)?.agent.clone()))
}

fn agent_and_context(state: &DashboardState, id: Id) -> Result<(Agent, Option<String>), Problem> {
    state.read(|data| {
        let chat = data.chat(id)?;
        Ok((chat.agent.clone(), chat.context_id.clone()))
    })
}

/// Returns whether there is a conversation of this chat's own to ask the agent about.
///
/// Without a context, an A2A agent uses its latest conversation, which may be someone else's.
fn has_conversation(agent: &Agent, context: Option<&str>) -> bool {
    context.is_some() || agent.wire_protocol().abilities().has_control_routes
}
