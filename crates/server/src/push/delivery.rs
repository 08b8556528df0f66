//! Posts a task's updates to one webhook, through all its turns (A2A 1.0 §3.1.7).

use std::sync::Arc;
use std::time::Duration;

use a2alab_wire::a2a::JsonEncoding;
use a2alab_wire::a2a::types::{Ids, Item, Status};
use a2alab_wire::a2a::write::Writer;
use futures_util::StreamExt;

use super::Webhook;
use crate::{Backend, TaskUpdates};

const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

struct Delivery<B> {
    webhook: Webhook,
    backend: Arc<B>,
    client: reqwest::Client,
    /// The last status that the webhook was told of.
    posted: Option<Status>,
}

/// Posts the task as it stands, and then its updates until it is over or has no more.
pub(super) async fn deliver<B: Backend>(webhook: Webhook, backend: Arc<B>) {
    let client = reqwest::Client::builder()
        .no_proxy()
        // A notification that meets a closed connection would be lost.
        .pool_max_idle_per_host(0)
        .tls_certs_only([])
        .timeout(DELIVERY_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none())
        .build();
    let Ok(client) = client else { return };
    let delivery = Delivery {
        webhook,
        backend,
        client,
        posted: None,
    };
    delivery.run().await;
}

impl<B: Backend> Delivery<B> {
    async fn run(mut self) {
        // A subscription ends with its turn, so each turn takes a new one.
        while let Ok(updates) = self.backend.subscribe(&self.webhook.task).await {
            let had_news = self.post_turn(updates).await;
            let is_over = |status: &Status| status.state.is_terminal();
            if !had_news || self.posted.as_ref().is_some_and(is_over) {
                return;
            }
        }
        // The task ended while no subscription was open.
        self.post_stored_task().await;
    }

    /// Posts what one subscription brings, and returns whether any of it was new.
    async fn post_turn(&mut self, mut updates: TaskUpdates) -> bool {
        let mut had_news = false;
        while let Some(update) = updates.stream.next().await {
            let Some(item) = update.item() else { continue };
            let status = match item {
                Item::Task(task) if self.posted.as_ref() == Some(&task.status) => continue,
                Item::Task(task) => Some(&task.status),
                Item::Status(status) => Some(status),
                Item::Message(_) | Item::Artifact { .. } => None,
            };
            had_news = true;
            // 1.0 posts each event. Earlier versions post the task, whenever its status changes.
            if self.webhook.encoding == JsonEncoding::Proto10 || matches!(item, Item::Task(_)) {
                self.post(&updates.ids, item).await;
            } else if status.is_some() {
                self.post_stored_task().await;
            }
            if let Some(status) = status {
                self.posted = Some(status.clone());
            }
        }
        had_news
    }

    async fn post_stored_task(&self) {
        if let Ok(task) = self.backend.task(&self.webhook.task).await {
            self.post(&task.ids.clone(), &Item::Task(task)).await;
        }
    }

    /// Posts one notification. It is tried once, which is all that the specification asks.
    async fn post(&self, ids: &Ids, item: &Item) {
        let Webhook {
            encoding,
            url,
            config,
            ..
        } = &self.webhook;
        let writer = Writer {
            encoding: *encoding,
            ids,
        };
        let media_type = if *encoding == JsonEncoding::Proto10 {
            "application/a2a+json"
        } else {
            "application/json"
        };
        let mut request = self
            .client
            .post(url.clone())
            .header("content-type", media_type)
            .body(writer.item(item).to_string());
        if let Some(token) = config["token"].as_str() {
            request = request.header("x-a2a-notification-token", token);
        }
        let authentication = &config["authentication"];
        let scheme = authentication["scheme"]
            .as_str()
            .or(authentication["schemes"][0].as_str());
        if let Some((scheme, credentials)) = scheme.zip(authentication["credentials"].as_str()) {
            request = request.header("authorization", format!("{scheme} {credentials}"));
        }
        _ = request.send().await;
    }
}
