//! Asks a model through OpenAI's Chat Completions API.
//!
//! A scripted model gets the same requests, but without a socket.

mod built_in;
mod error;
mod reasoning_filter;
mod reply;
mod request;
mod transport;

use a2alab_capture::mask::Mask;
use a2alab_capture::{Chunk, End, Ending, Record};
pub(crate) use error::{ModelError, ModelSetupError};
use futures_util::StreamExt;
use reply::IncomingReply;
use serde_json::Value;
use tokio::time::timeout;
use transport::{ModelBody, ModelResponse, RemoteModel};

use crate::config::{AgentConfig, LimitsConfig};
use crate::dialogue::{Dialogue, ModelRound};
use crate::text::excerpt;
use crate::tools::OfferedTool;

/// Reading an error response stops once it has this many bytes.
const MAX_ERROR_BODY: usize = 64 * 1024;

/// The client for the agent's model.
pub(crate) struct ModelClient {
    pub name: String,
    endpoint: ModelEndpoint,
    instructions: Option<String>,
    /// Masks the key in responses. Servers quote a key that they refuse, and a gateway may echo it.
    mask: Mask,
    limits: LimitsConfig,
}

/// Where the requests go.
enum ModelEndpoint {
    Remote(RemoteModel),
    Scripted(axum::Router),
    BuiltIn,
}

impl ModelClient {
    pub fn new(config: &AgentConfig, key: Option<String>) -> Result<Self, ModelSetupError> {
        let model = &config.model;
        let endpoint = match (&model.url, &model.script) {
            (Some(url), _) => ModelEndpoint::Remote(RemoteModel::new(&url.0, key.as_deref())?),
            (None, Some(script)) => {
                ModelEndpoint::Scripted(transport::scripted_router(script.clone()))
            }
            (None, None) => ModelEndpoint::BuiltIn,
        };
        let default_name = match endpoint {
            ModelEndpoint::Remote(_) => "default",
            ModelEndpoint::Scripted(_) | ModelEndpoint::BuiltIn => "scripted",
        };

        Ok(Self {
            name: model.name.as_deref().unwrap_or(default_name).to_owned(),
            endpoint,
            instructions: config.instructions.clone(),
            mask: Mask::from_iter(key),
            limits: config.limits,
        })
    }

    /// Asks for the next reply in `dialogue`, after the `earlier` tasks of its conversation.
    ///
    /// `on_text` gets the text as it arrives, in pieces that are never empty.
    pub async fn ask(
        &self,
        earlier: &[Dialogue],
        dialogue: &Dialogue,
        tools: &[OfferedTool],
        on_text: impl FnMut(&str),
    ) -> Result<ModelRound, ModelError> {
        let instructions = self.instructions.as_deref();
        let body = request::body(&self.name, instructions, earlier, dialogue, tools);
        let exchange = async {
            let response = self.post(body, dialogue, tools).await?;
            self.read_response(response, on_text).await
        };
        let limit = self.limits.timeout();
        timeout(limit, exchange)
            .await
            .map_err(|_| ModelError::Timeout(limit))?
    }

    async fn post(
        &self,
        body: String,
        dialogue: &Dialogue,
        tools: &[OfferedTool],
    ) -> Result<ModelResponse, ModelError> {
        match &self.endpoint {
            ModelEndpoint::Remote(remote) => self.with_stall_timeout(remote.post(body)).await?,
            ModelEndpoint::Scripted(router) => {
                let response = transport::post_in_process(router.clone(), body);
                self.with_stall_timeout(response).await?
            }
            ModelEndpoint::BuiltIn => {
                let router = transport::scripted_router(built_in::script(dialogue, tools)?);
                transport::post_in_process(router, body).await
            }
        }
    }

    /// Waits for the model's next output, but no longer than the model may be silent.
    async fn with_stall_timeout<T>(
        &self,
        output: impl Future<Output = T>,
    ) -> Result<T, ModelError> {
        let limit = self.limits.stall();
        timeout(limit, output)
            .await
            .map_err(|_| ModelError::Stalled(limit))
    }

    async fn read_response(
        &self,
        response: ModelResponse,
        mut on_text: impl FnMut(&str),
    ) -> Result<ModelRound, ModelError> {
        let ModelResponse { status, mut body } = response;
        if !status.is_success() {
            let message = self.read_error_message(body).await;
            return Err(ModelError::Status { status, message });
        }
        let mut reply = IncomingReply::new();
        let mut masker = self.mask.cautious_body(a2alab_wire::masking::json_format());
        while !reply.is_over() {
            let bytes = self.with_stall_timeout(body.next()).await?.transpose()?;
            let on_masked = |chunk| reply.feed(&Record::Chunk(chunk), &mut on_text);
            let Some(bytes) = bytes else {
                masker.flush(on_masked);
                reply.feed(&Record::End(End::new(None, Ending::Closed)), &mut on_text);
                break;
            };
            masker.feed(Chunk::new(None, bytes), on_masked);
            // A model that is always ready would otherwise keep the thread from every other task.
            tokio::task::consume_budget().await;
        }
        reply
            .into_round()
            .map_err(|error| ModelError::UnusableReply(self.masked_excerpt(&error.to_string())))
    }

    /// Returns the message in an error response's JSON, or else the start of its body.
    async fn read_error_message(&self, mut body: ModelBody) -> String {
        let mut bytes = Vec::new();
        while let Ok(Some(Ok(chunk))) = self.with_stall_timeout(body.next()).await
            && bytes.len() < MAX_ERROR_BODY
        {
            bytes.extend_from_slice(&chunk);
        }
        let json: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let message =
            error_message(&json).unwrap_or_else(|| String::from_utf8_lossy(&bytes).into_owned());
        self.masked_excerpt(&message)
    }

    /// Makes text from the server fit for an error message: short, and with the key masked.
    fn masked_excerpt(&self, text: &str) -> String {
        excerpt(&self.mask.text(text)).to_owned()
    }
}

/// Returns the message of the `error` in a JSON body, if it has one.
fn error_message(json: &Value) -> Option<String> {
    let error = &json["error"];
    if error.is_null() {
        return None;
    }
    match error["message"].as_str().or(error.as_str()) {
        Some(message) => Some(message.to_owned()),
        None => Some(error.to_string()),
    }
}
