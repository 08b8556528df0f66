//! Push notifications (A2A 1.0 §4.3). They go only to this machine, so that no caller can aim
//! them elsewhere.

mod delivery;

use a2alab_wire::a2a::JsonEncoding;
use a2alab_wire::a2a::request::{Operation, ParsedRequest};
use parking_lot::Mutex;
use reqwest::Url;
use serde_json::{Value, json};
use tokio::task::AbortHandle;

use super::{A2aService, Backend, Code, Refusal};

/// The most webhooks that are kept. Past it, the oldest are dropped.
const MAX_WEBHOOKS: usize = 1000;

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

    /// Writes the configuration as a response in `encoding` has it.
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

    /// Starts posting the task's updates to `webhook`, which replaces any that has the same id.
    pub(super) fn register(&self, webhook: Webhook, task: &str) -> Webhook {
        let webhook = Webhook {
            task: task.to_owned(),
            ..webhook
        };
        let posting = delivery::deliver(webhook.clone(), self.backend.clone());
        let delivery = DeliveryTask(tokio::spawn(posting).abort_handle());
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
