//! Push notifications (A2A 1.0 §4.3). They go only to this machine, so that no caller can aim
//! them elsewhere.

use std::sync::Arc;
use std::time::Duration;

use a2alab_wire::a2a::JsonEncoding;
use a2alab_wire::a2a::request::{Operation, ParsedRequest};
use a2alab_wire::a2a::types::{Ids, Item};
use a2alab_wire::a2a::write::Writer;
use futures_util::StreamExt;
use parking_lot::Mutex;
use reqwest::Url;
use serde_json::{Value, json};
use tokio::task::AbortHandle;

use super::{A2aService, Backend, Code, Refusal};

/// The most webhooks that are kept. Past it, the oldest are dropped.
const MAX_WEBHOOKS: usize = 1000;
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

/// The registered webhooks, each with the task that delivers to it.
#[derive(Default)]
pub(super) struct Webhooks(Mutex<Vec<(Webhook, DeliveryTask)>>);

/// Where a task's updates are to be sent.
#[derive(Clone)]
pub(super) struct Webhook {
    task: String,
    encoding: JsonEncoding,
    url: Url,
    /// The configuration as the caller gave it, with an `id` added if it had none.
    config: Value,
}

/// The task that posts to one webhook. Dropping this stops it.
struct DeliveryTask(AbortHandle);

impl Drop for DeliveryTask {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Webhook {
    pub fn read(mut config: Value, encoding: JsonEncoding) -> Result<Self, Refusal> {
        let url = config["url"].as_str().and_then(|url| Url::parse(url).ok());
        let url = url.filter(|url| url.scheme() == "http" && a2alab_wire::url_host::is_local(url));
        let url = url.ok_or(Refusal::new(
            Code::InvalidParams,
            "a webhook must be an http URL on this machine",
        ))?;
        if config["id"].as_str().is_none_or(str::is_empty) {
            config["id"] = json!(uuid::Uuid::new_v4().to_string());
        }
        Ok(Self {
            task: String::new(),
            encoding,
            url,
            config,
        })
    }

    /// Writes the configuration as a response in `shape` has it.
    fn to_json(&self, encoding: JsonEncoding) -> Value {
        let mut config = self.config.clone();
        match encoding {
            JsonEncoding::Proto10 => config["taskId"] = json!(self.task),
            JsonEncoding::Tagged => {
                config = json!({"taskId": self.task, "pushNotificationConfig": config})
            }
            JsonEncoding::Proto03 => {
                let name = format!(
                    "tasks/{}/pushNotificationConfigs/{}",
                    self.task,
                    config["id"].as_str().unwrap_or_default()
                );
                config = json!({"name": name, "pushNotificationConfig": config});
            }
        }
        config
    }

    /// Posts a turn's updates: in 1.0 each event, and before it the task when its status changes.
    async fn deliver<B: Backend>(self, backend: Arc<B>) -> Option<()> {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .timeout(DELIVERY_TIMEOUT);
        let client = client
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .ok()?;
        let stored = async || backend.task(&self.task).await.ok();
        let Ok(mut updates) = backend.subscribe(&self.task).await else {
            let task = stored().await?;
            return self
                .post(&client, &task.ids.clone(), &Item::Task(task))
                .await;
        };
        while let Some(update) = updates.stream.next().await {
            match (update.item(), self.encoding) {
                (Some(item), JsonEncoding::Proto10) => self.post(&client, &updates.ids, item).await,
                (Some(Item::Status(_)), _) => {
                    self.post(&client, &updates.ids, &Item::Task(stored().await?))
                        .await
                }
                _ => None,
            };
        }
        Some(())
    }

    async fn post(&self, client: &reqwest::Client, ids: &Ids, item: &Item) -> Option<()> {
        let body = Writer {
            encoding: self.encoding,
            ids,
        }
        .item(item)
        .to_string();
        let media_type = if self.encoding == JsonEncoding::Proto10 {
            "application/a2a+json"
        } else {
            "application/json"
        };
        let mut request = client
            .post(self.url.clone())
            .header("content-type", media_type)
            .body(body);
        if let Some(token) = self.config["token"].as_str() {
            request = request.header("x-a2a-notification-token", token);
        }
        let authentication = &self.config["authentication"];
        let scheme = authentication["scheme"]
            .as_str()
            .or(authentication["schemes"][0].as_str());
        if let Some((scheme, credentials)) = scheme.zip(authentication["credentials"].as_str()) {
            request = request.header("authorization", format!("{scheme} {credentials}"));
        }
        request.send().await.ok().map(drop)
    }
}

impl<B: Backend> A2aService<B> {
    pub(super) fn require_push(&self) -> Result<(), Refusal> {
        if self.profile.pushes {
            return Ok(());
        }
        Err(Refusal::new(
            Code::PushNotSupported,
            "this agent sends no push notifications",
        ))
    }

    /// Starts delivering a new turn to the task's webhooks, and to `new`. A delivery ends with its
    /// turn, but a webhook lasts as long as its task (A2A 1.0 §3.1.7).
    pub(super) fn resume_push(&self, task: &str, new: Option<Webhook>) {
        let known: Vec<_> = self
            .webhooks
            .0
            .lock()
            .iter()
            .filter(|(webhook, _)| webhook.task == task)
            .map(|(webhook, _)| webhook.clone())
            .collect();
        for webhook in known.into_iter().chain(new) {
            self.register(webhook, task);
        }
    }

    fn register(&self, webhook: Webhook, task: &str) -> Webhook {
        let webhook = Webhook {
            task: task.to_owned(),
            ..webhook
        };
        let delivery = DeliveryTask(
            tokio::spawn(webhook.clone().deliver(self.backend.clone())).abort_handle(),
        );
        let mut all = self.webhooks.0.lock();
        all.retain(|(known, _)| known.task != task || known.config["id"] != webhook.config["id"]);
        all.push((webhook.clone(), delivery));
        let excess = all.len().saturating_sub(MAX_WEBHOOKS);
        all.drain(..excess);
        webhook
    }

    /// Sets, gets, lists or deletes the webhooks of a task.
    pub(super) async fn configure_push(
        &self,
        call: &ParsedRequest,
        task: &str,
    ) -> Result<Value, Refusal> {
        self.require_push()?;
        self.backend.task(task).await?;
        let encoding = call.protocol.encoding();
        let params = &call.params;
        let is_meant = |webhook: &Webhook| {
            webhook.task == task
                && call
                    .config_id
                    .as_ref()
                    .is_none_or(|id| webhook.config["id"] == **id)
        };
        let found: Vec<_> = self
            .webhooks
            .0
            .lock()
            .iter()
            .filter(|(webhook, _)| is_meant(webhook))
            .map(|(webhook, _)| webhook.to_json(encoding))
            .collect();
        Ok(match call.operation {
            Operation::SetPush => {
                let nested = [
                    &params["pushNotificationConfig"],
                    &params["config"]["pushNotificationConfig"],
                ];
                let config = nested
                    .into_iter()
                    .find(|config| config.is_object())
                    .unwrap_or(params);
                let mut config = config.clone();
                if config["id"].is_null()
                    && let Some(id) = params.get("configId")
                {
                    config["id"] = id.clone();
                }
                self.register(Webhook::read(config, encoding)?, task)
                    .to_json(encoding)
            }
            // Before 1.0, a get may leave out the configuration's id.
            operation
                if call.config_id.is_none()
                    && (operation == Operation::DeletePush
                        || (operation == Operation::GetPush
                            && encoding == JsonEncoding::Proto10)) =>
            {
                return Err(Refusal::new(
                    Code::InvalidParams,
                    "the request names no configuration",
                ));
            }
            Operation::GetPush => found
                .into_iter()
                .next()
                .ok_or(Refusal::new(Code::TaskNotFound, "configuration not found"))?,
            Operation::ListPush if encoding == JsonEncoding::Tagged => found.into(),
            Operation::ListPush => json!({"configs": found}),
            _ => {
                self.webhooks
                    .0
                    .lock()
                    .retain(|(webhook, _)| !is_meant(webhook));
                if encoding == JsonEncoding::Tagged {
                    Value::Null
                } else {
                    json!({})
                }
            }
        })
    }
}
