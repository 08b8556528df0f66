//! Connecting to agents, and talking to them.

use std::sync::Arc;

use a2alab_check::card::CardReport;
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

use super::Shared;
use super::reply::{Answer, Download, ErrorReply, Safe};
use crate::board::{Board, Id};
use crate::chat;
use crate::chat::Turn;

/// Room for the largest file as base64.
const MAX_MESSAGE_SIZE: usize = a2alab_client::MAX_FILE_SIZE / 2 * 3;

pub fn routes() -> Router<Arc<Board>> {
    Router::new()
        .route("/chats", post(connect))
        .route("/chats/{id}", delete(disconnect))
        .route("/chats/{id}/card", get(card))
        .route("/chats/{id}/status", get(status))
        .route(
            "/chats/{id}/messages",
            post(send).layer(DefaultBodyLimit::max(MAX_MESSAGE_SIZE)),
        )
        .route("/chats/{id}/cancel", post(cancel))
        .route("/chats/{id}/decision", post(decide))
        .route("/chats/{id}/reset", post(reset))
        .route("/chats/{id}/history", get(history))
        .route("/chats/{id}/export", get(export))
        .route(
            "/chats/{id}/turns/{turn}/attachments/{index}",
            get(attachment),
        )
}

#[derive(Deserialize, JsonSchema)]
pub struct Connection {
    address: String,
    token: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Outgoing {
    text: String,
    files: Vec<OutgoingFile>,
}

#[derive(Deserialize, JsonSchema)]
struct OutgoingFile {
    name: String,
    base64: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Decision {
    call: Id,
    approves: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct Reset {
    /// The agent is asked to forget the conversation, too.
    forgets: bool,
}

/// The credentials of the command line are for another agent, so only the page's own go here.
async fn connect(
    State(board): Shared,
    Json(Connection { address, token }): Json<Connection>,
) -> Answer<Id> {
    let plain = Settings::new(parse_address(&address)?);
    let token = token
        .map(|token| token.trim().to_owned())
        .filter(|token| !token.is_empty());
    let settings = Settings {
        address: plain.address.clone(),
        endpoint: None,
        credentials: Credentials {
            token,
            ..Credentials::default()
        },
        ..board.reach.clone().unwrap_or(plain)
    };
    Ok(Safe(chat::open(
        &board,
        Agent::with_settings(settings).await?,
    )))
}

async fn disconnect(State(board): Shared, Path(id): Path<Id>) -> Safe<()> {
    board
        .change(|contents| contents.chats.remove(&id))
        .inspect(chat::Chat::cancel);
    Safe(())
}

fn agent_of(board: &Board, id: Id) -> Result<(Agent, Option<String>), Problem> {
    board.read(|contents| {
        contents
            .chat(id)
            .map(|chat| (chat.agent.clone(), chat.context_id.clone()))
    })
}

async fn card(State(board): Shared, Path(id): Path<Id>) -> Answer<Option<CardReport>> {
    let client = agent_of(&board, id)?.0.client;
    let (source, origin) = (client.address(), client.address().parse().ok());
    Ok(Safe(client.card.map(|card| {
        CardReport::new(card, source, origin.as_ref(), None)
    })))
}

async fn status(State(board): Shared, Path(id): Path<Id>) -> Answer<Status> {
    Ok(Safe(agent_of(&board, id)?.0.status().await?))
}

async fn send(
    State(board): Shared,
    Path(id): Path<Id>,
    Json(outgoing): Json<Outgoing>,
) -> Answer<()> {
    let mut message = if outgoing.text.is_empty() {
        Message::default()
    } else {
        Message::from(outgoing.text)
    };
    for OutgoingFile { name, base64 } in outgoing.files {
        let unreadable = |error| {
            Problem::new(
                format_args!("cannot read {name}: {error}"),
                "attach it again",
            )
        };
        message = message.file(&name, BASE64.decode(base64).map_err(unreadable)?);
    }
    if message.prompt.parts.is_empty() {
        return Err(
            Problem::new("the message is empty", "write something, or attach a file").into(),
        );
    }
    Ok(chat::send(&board, id, message).map(Safe)?)
}

async fn cancel(State(board): Shared, Path(id): Path<Id>) -> Answer<()> {
    Ok(board.read(|contents| contents.chat(id).map(chat::Chat::cancel).map(Safe))?)
}

async fn decide(
    State(board): Shared,
    Path(id): Path<Id>,
    Json(decision): Json<Decision>,
) -> Answer<()> {
    let call = board.read(|contents| contents.chat(id)?.waiting_call(decision.call))?;
    agent_of(&board, id)?
        .0
        .decide(&call.id, decision.approves)
        .await?;
    Ok(board.change(|contents| {
        contents
            .chat_mut(id)
            .map(|chat| chat.decided(decision.call, &call.tool, decision.approves))
            .map(Safe)
    })?)
}

/// With no context, an A2A agent would take the latest conversation, which may be someone else's.
fn has_conversation(agent: &Agent, context: Option<&str>) -> bool {
    context.is_some() || agent.speech().abilities().has_control_routes
}

async fn reset(State(board): Shared, Path(id): Path<Id>, Json(reset): Json<Reset>) -> Answer<()> {
    board.read(|contents| contents.chat(id)?.require_idle())?;
    let (agent, context) = agent_of(&board, id)?;
    if reset.forgets && has_conversation(&agent, context.as_deref()) {
        agent.reset_history(context.as_deref()).await?;
    }
    board.change(|contents| {
        let chat = contents.chat_mut(id)?;
        chat.require_idle()?;
        (chat.context_id, chat.turns) = Default::default();
        Ok(Safe(()))
    })
}

async fn history(State(board): Shared, Path(id): Path<Id>) -> Answer<History> {
    let (agent, context) = agent_of(&board, id)?;
    if !has_conversation(&agent, context.as_deref()) {
        return Ok(Safe(History::default()));
    }
    Ok(Safe(agent.history(context.as_deref()).await?))
}

/// The document of `history export`.
async fn export(board: Shared, id: Path<Id>) -> Result<Download, ErrorReply> {
    let Safe(history) = history(board, id).await?;
    Ok(Download(
        a2alab_check::masked(&json::to_string(&Versioned::new(history))).into_bytes(),
    ))
}

async fn attachment(
    State(board): Shared,
    Path((id, turn, index)): Path<(Id, usize, usize)>,
) -> Result<Download, ErrorReply> {
    board.read(|contents| {
        let part = match contents.chat(id)?.turns.get(turn) {
            Some(Turn {
                outcome: Some(Ok(reply)),
                ..
            }) => reply.attachments.get(index),
            _ => None,
        };
        let bytes = if let Some(Part::File(file)) = part {
            file.bytes.clone()
        } else {
            None
        };
        bytes
            .map(Download)
            .ok_or_else(|| Problem::new("there is no such file", "reload the page").into())
    })
}
