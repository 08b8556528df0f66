//! Checks that the webhooks of a task can be created, got, listed and deleted.

use std::time::Duration;

use a2alab_wire::a2a::Version;
use a2alab_wire::a2a::request::{PushRequest, Webhook};
use tokio::time::Instant;

use super::prelude::*;
use super::push::{UNREACHED, require_push, skip_if_address_refused, start_host};
use crate::webhook::WebhookHost;

const KEPT: &str = "kept";
const DELETED: &str = "deleted";
/// How long after one webhook the other may still be told of the same event.
const DELIVERY_SPREAD: Duration = Duration::from_millis(300);

/// The webhooks of one task, as the agent manages them.
struct TaskWebhooks<'a> {
    context: &'a ProbeContext,
    task: &'a str,
}

/// A webhook that the agent has accepted.
struct Created {
    id: String,
    url: String,
}

pub(super) async fn push_config(context: &ProbeContext) -> ProbeResult {
    require_push(context)?;
    if context.protocol.version < Version::V03 {
        return Err(skip("not every A2A 0.2 agent can list and delete webhooks"));
    }
    let (_, first_task) = context.baseline_task().await?;
    let mut host = start_host(context).await?;
    let (mut stream, task) = match context.running_task().await {
        Ok((stream, id)) => (Some(stream), id),
        Err(_) => (None, first_task.to_owned()),
    };
    context.wait_until_stored(&task).await;
    let webhooks = TaskWebhooks {
        context,
        task: &task,
    };

    let mut created = Vec::new();
    let result = webhooks
        .check(&mut host, stream.as_mut(), &mut created)
        .await;
    for id in created {
        webhooks.call(PushRequest::Delete(id)).await;
    }
    if let Some(stream) = &mut stream {
        context.stop_task(stream, &task).await;
    }
    result
}

impl TaskWebhooks<'_> {
    /// Runs every step. The id of each webhook that it creates is added to `created`.
    async fn check(
        &self,
        host: &mut WebhookHost,
        stream: Option<&mut ProbeExchange>,
        created: &mut Vec<String>,
    ) -> ProbeResult {
        let deleted = self.create(host.webhook(DELETED), created).await?;
        let kept = self.create(host.webhook(KEPT), created).await?;
        self.expect_stored(&deleted, &kept).await?;
        self.expect_deletable(&deleted, &kept).await?;
        let is_running = !self.context.get_task(self.task).await.ends_turn();
        self.expect_unknown_ids_refused(host.webhook("unknown"))
            .await?;
        match stream {
            Some(stream) if is_running && self.context.push.is_some() => {
                self.expect_only_kept_notified(stream, host).await?;
                Ok(pass(
                    "webhooks can be created, got, listed and deleted, and a deleted one gets nothing",
                ))
            }
            _ => Ok(pass("webhooks can be created, got, listed and deleted")),
        }
    }

    async fn call(&self, request: PushRequest) -> ProbeExchange {
        self.context.configure_push(self.task, &request).await
    }

    /// Returns each configuration in the result of a call, in the flat form of A2A 1.0.
    fn configs_in(&self, reply: &ProbeExchange, operation: Operation) -> Vec<Value> {
        let result = reply.result(operation, self.context.protocol.binding);
        let listed = result.as_array().or(result["configs"].as_array());
        let configs = listed.map_or(std::slice::from_ref(&result), Vec::as_slice);
        let flat = |config: &Value| {
            config
                .get("pushNotificationConfig")
                .unwrap_or(config)
                .clone()
        };
        configs.iter().map(flat).collect()
    }

    fn shows(&self, reply: &ProbeExchange, operation: Operation, webhook: &Created) -> bool {
        let configs = self.configs_in(reply, operation);
        reply.succeeded() && configs.iter().any(|config| config["url"] == webhook.url)
    }

    fn blame(&self, reply: &ProbeExchange, detail: impl Into<String>) -> Conclusion {
        match reply.skip_if_rate_limited() {
            Ok(()) => reply.conclude(self.context.fail_since_v1(), detail),
            Err(skipped) => skipped,
        }
    }

    /// Like [`Self::blame`], unless the task is over: its webhooks need not outlast it.
    async fn blame_while_running(&self, reply: &ProbeExchange, detail: String) -> Conclusion {
        if self.context.get_task(self.task).await.is_terminal() {
            return too_quick();
        }
        self.blame(reply, detail)
    }

    async fn create(
        &self,
        mut webhook: Webhook,
        created: &mut Vec<String>,
    ) -> ProbeResult<Created> {
        let asked_id = webhook.id.insert(random_id()).clone();
        let url = webhook.url.clone();
        let reply = self.call(PushRequest::Create(webhook)).await;
        skip_if_address_refused(self.context, &reply)?;
        if !reply.succeeded() {
            let detail = format!("creating a webhook got {}", reply.describe());
            let protocol = self.context.protocol;
            if reply.has_error(Code::PushNotSupported, protocol) || reply.is_internal_error() {
                return Err(self.blame(&reply, detail));
            }
            return Err(self.blame_while_running(&reply, detail).await);
        }
        let config = self
            .configs_in(&reply, Operation::SetPush)
            .pop()
            .unwrap_or_default();
        let given_id = config["id"].as_str().filter(|id| !id.is_empty());
        let id = given_id.map_or(asked_id, str::to_owned);
        created.push(id.clone());
        if config["url"] != url || (given_id.is_none() && self.context.is_v1()) {
            return Err(self.blame(
                &reply,
                "creating a webhook does not return it with its URL and an id",
            ));
        }
        Ok(Created { id, url })
    }

    /// Checks that both webhooks can be got and are listed.
    async fn expect_stored(&self, first: &Created, second: &Created) -> ProbeResult<()> {
        for webhook in [second, first] {
            let before = self.call(PushRequest::List).await;
            let got = self.call(PushRequest::Get(webhook.id.clone())).await;
            if !self.shows(&got, Operation::GetPush, webhook) {
                let what = if got.succeeded() {
                    "another one".to_owned()
                } else {
                    got.describe()
                };
                let detail = format!("getting one of the task's two webhooks by its id got {what}");
                // What is still listed has not been dropped with its finished task.
                let after = self.call(PushRequest::List).await;
                if got.succeeded() || self.shows(&after, Operation::ListPush, second) {
                    return Err(self.blame(&got, detail));
                }
                return Err(self.blame_while_running(&got, detail).await);
            }
            if !before.succeeded() {
                return Err(self.blame(
                    &before,
                    format!("listing webhooks got {}", before.describe()),
                ));
            }
            if !self.shows(&before, Operation::ListPush, webhook) {
                return Err(self.blame(
                    &before,
                    "the list of the task's webhooks lacks one of the two",
                ));
            }
        }
        Ok(())
    }

    /// Checks that deleting a webhook removes just that one, and can be repeated.
    async fn expect_deletable(&self, deleted: &Created, kept: &Created) -> ProbeResult<()> {
        let delete = || self.call(PushRequest::Delete(deleted.id.clone()));
        let reply = delete().await;
        if !reply.succeeded() {
            let detail = format!("deleting a webhook got {}", reply.describe());
            if !reply.has_error(Code::TaskNotFound, self.context.protocol) {
                return Err(self.blame(&reply, detail));
            }
            return Err(self.blame_while_running(&reply, detail).await);
        }
        let listed = self.call(PushRequest::List).await;
        if self.shows(&listed, Operation::ListPush, deleted) {
            return Err(self.blame(&listed, "a deleted webhook is still listed"));
        }
        if !self.shows(&listed, Operation::ListPush, kept) {
            let detail = "deleting one webhook removed the task's other one too".to_owned();
            return Err(self.blame_while_running(&listed, detail).await);
        }
        let got = self.call(PushRequest::Get(deleted.id.clone())).await;
        if got.succeeded() {
            return Err(self.blame(&got, "getting a deleted webhook does not fail"));
        }
        if self.context.is_v1() {
            self.context
                .expect_error(&got, "getting a deleted webhook", Code::TaskNotFound)?;
        }
        // Only the effect has to be the same, so the second reply may say that nothing was there.
        let again = delete().await;
        if !again.succeeded() && !again.has_error(Code::TaskNotFound, self.context.protocol) {
            return Err(self.blame(
                &again,
                format!("deleting a webhook again got {}", again.describe()),
            ));
        }
        Ok(())
    }

    async fn expect_unknown_ids_refused(&self, mut webhook: Webhook) -> ProbeResult<()> {
        let id = webhook.id.insert(random_id()).clone();
        let requests = [
            (
                PushRequest::Create(webhook),
                "creating a webhook for an unknown task",
            ),
            (
                PushRequest::Get(id.clone()),
                "getting a webhook of an unknown task",
            ),
            (PushRequest::List, "listing the webhooks of an unknown task"),
            (
                PushRequest::Delete(id),
                "deleting a webhook of an unknown task",
            ),
        ];
        let task = random_id();
        for (request, description) in requests {
            let reply = self.context.configure_push(&task, &request).await;
            if reply.succeeded() {
                return Err(self.blame(&reply, format!("{description} is not refused")));
            }
            self.context
                .expect_error(&reply, description, Code::TaskNotFound)?;
        }
        Ok(())
    }

    /// Lets the task end, and checks which of the two webhooks is told so.
    async fn expect_only_kept_notified(
        &self,
        stream: &mut ProbeExchange,
        host: &mut WebhookHost,
    ) -> ProbeResult<()> {
        self.context.read_until_closed(stream, self.task).await;
        let stored = self.context.poll_to_the_end(self.task).await;
        let mut deadline = Instant::now() + MAX_STORE_LAG * 2;
        let mut was_notified = false;
        while let Some(notification) = host.next_before(deadline).await {
            // Earlier events may have been on their way when the webhook was deleted.
            if !notification.state.is_some_and(State::ends_turn) {
                continue;
            }
            if notification.webhook == DELETED {
                return Err(
                    self.blame(stream, "a deleted webhook was still told of the task's end")
                );
            }
            was_notified = true;
            deadline = deadline.min(Instant::now() + DELIVERY_SPREAD);
        }
        if !was_notified && stored.ends_turn() {
            return Err(self.blame(
                stream,
                format!("for a webhook of a running task, {UNREACHED}"),
            ));
        }
        Ok(())
    }
}
