//! Asks a model by OpenAI's Chat Completions. A scripted one is asked in the same way, without a socket.

mod built_in;
mod reply;
mod request;
mod transport;

use a2alab_capture::mask::Mask;
use a2alab_capture::{Chunk, End, Ending, Record};
use futures_util::StreamExt;
use reply::ModelReply;
use serde_json::Value;
use tokio::time::timeout;
use transport::{Body, Remote, Response};

use crate::config::Limits;
use crate::tools::Tool;
use crate::work::{Round, Work};
use crate::{Config, clipped};

pub(crate) struct Model {
    pub name: String,
    source: Source,
    instructions: Option<String>,
    /// Servers quote the key that they refuse, and a debugging gateway may echo it.
    mask: Mask,
    limits: Limits,
}

enum Source {
    Remote(Remote),
    Scripted(axum::Router),
    BuiltIn,
}

impl Model {
    pub fn new(config: &Config, key: Option<String>) -> Result<Self, String> {
        let (source, name) = match (&config.model.url, &config.model.script) {
            (Some(url), _) => (
                Source::Remote(Remote::new(&url.0, key.as_deref())?),
                "default",
            ),
            (None, Some(script)) => (
                Source::Scripted(transport::scripted(script.clone())),
                "scripted",
            ),
            (None, None) => (Source::BuiltIn, "scripted"),
        };
        let name = config.model.name.as_deref().unwrap_or(name).to_owned();

        Ok(Self {
            name,
            source,
            instructions: config.instructions.clone(),
            mask: Mask::from_iter(key),
            limits: config.limits,
        })
    }

    /// `on_text` gets the text as it comes, in pieces that are never empty. The error is the cause in words.
    pub async fn ask(
        &self,
        earlier: &[Work],
        work: &Work,
        tools: &[Tool],
        on_text: impl FnMut(&str),
    ) -> Result<Round, String> {
        let body = request::body(
            &self.name,
            self.instructions.as_deref(),
            earlier,
            work,
            tools,
        );
        let exchange = async {
            let response = match &self.source {
                Source::Remote(remote) => self.unless_silent(remote.post(body)).await?,
                Source::Scripted(model) => {
                    self.unless_silent(transport::call(model.clone(), body))
                        .await?
                }
                Source::BuiltIn => {
                    transport::call(transport::scripted(built_in::script(work, tools)?), body).await
                }
            };
            self.read(response?, on_text).await
        };
        let limit = self.limits.timeout();
        let outcome = timeout(limit, exchange).await;
        outcome.map_err(|_| format!("the model timed out after {limit:?} (--timeout)"))?
    }

    async fn unless_silent<T>(&self, news: impl Future<Output = T>) -> Result<T, String> {
        let limit = self.limits.stall();
        let stalled =
            |_| format!("the model stalled: it sent nothing for {limit:?} (--stall-timeout)");
        timeout(limit, news).await.map_err(stalled)
    }

    async fn read(
        &self,
        Response { status, mut body }: Response,
        mut on_text: impl FnMut(&str),
    ) -> Result<Round, String> {
        if !status.is_success() {
            return Err(format!(
                "the model answered HTTP {status}: {}",
                self.complaint(body).await
            ));
        }
        let mut reply = ModelReply::new();
        let mut masker = self.mask.body(a2alab_wire::masking::json_format());
        while !reply.is_over() {
            let bytes = self.unless_silent(body.next()).await?.transpose();
            let bytes = bytes.map_err(|cause| format!("the model's reply was cut off: {cause}"))?;
            let take = |chunk| reply.feed(&Record::Chunk(chunk), &mut on_text);
            let Some(bytes) = bytes else {
                masker.flush(take);
                reply.feed(&Record::End(End::new(None, Ending::Closed)), &mut on_text);
                break;
            };
            masker.feed(Chunk::new(None, bytes), take);
            // A model that is always ready would otherwise keep the thread from every other task.
            tokio::task::consume_budget().await;
        }
        reply
            .into_round()
            .map_err(|cause| self.quoted(&cause.to_string()))
    }

    /// What an error page says.
    async fn complaint(&self, mut body: Body) -> String {
        let mut page = Vec::new();
        while let (true, Ok(Some(Ok(bytes)))) = (
            page.len() < 64 * 1024,
            self.unless_silent(body.next()).await,
        ) {
            page.extend_from_slice(&bytes);
        }
        let json: Value = serde_json::from_slice(&page).unwrap_or_default();
        self.quoted(&error_in(&json).unwrap_or_else(|| String::from_utf8_lossy(&page).into_owned()))
    }

    fn quoted(&self, text: &str) -> String {
        clipped(&self.mask.text(text)).to_owned()
    }
}

/// The message of the error in a reply, if it has one.
fn error_in(json: &Value) -> Option<String> {
    let error = json.get("error").filter(|error| !error.is_null())?;
    Some(
        error["message"]
            .as_str()
            .or(error.as_str())
            .map_or_else(|| error.to_string(), str::to_owned),
    )
}
