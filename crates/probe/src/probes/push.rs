//! Checks that the agent posts the end of a task to a webhook.

use a2alab_wire::a2a::request::Webhook;
use tokio::time::Instant;

use super::prelude::*;
use crate::webhook::{Notification, WebhookHost};

pub(super) const UNREACHED: &str =
    "no notification came; if the agent cannot reach this machine, give --push-url";

pub(super) fn require_push(context: &ProbeContext) -> ProbeResult<()> {
    if context.declares("pushNotifications")? {
        return Ok(());
    }
    Err(skip("the card offers no push notifications"))
}

pub(super) async fn start_host(context: &ProbeContext) -> ProbeResult<WebhookHost> {
    WebhookHost::start(context.push.as_ref(), context.protocol)
        .await
        .map_err(|error| skip(format!("the receiver cannot listen: {error}")))
}

/// Skips the probe if the agent has turned down the webhook's address, as it may.
pub(super) fn skip_if_address_refused(
    context: &ProbeContext,
    reply: &ProbeExchange,
) -> ProbeResult<()> {
    reply.skip_if_rate_limited()?;
    if reply.has_error(Code::InvalidParams, context.protocol) {
        return Err(skip(format!(
            "the webhook got {}: agents should refuse private addresses, and --push-url gives \
             another",
            reply.describe()
        )));
    }
    Ok(())
}

pub(super) async fn push(context: &ProbeContext) -> ProbeResult {
    require_push(context)?;
    if context.push.is_none() {
        return Err(skip("it opens a port, so it runs only with --push"));
    }
    let mut host = start_host(context).await?;
    let webhook = Webhook {
        token: Some(random_id()),
        bearer: Some(random_id()),
        ..host.webhook("task")
    };
    let message = Outgoing {
        webhook: Some(Box::new(webhook.clone())),
        ..context.default_message()
    };
    let reply = context.call(A2aRequest::Send(message)).await;
    skip_if_address_refused(context, &reply)?;
    if !reply.was_served() {
        return Err(reply.fail(format!("a message with a webhook got {}", reply.describe())));
    }
    if reply.state().is_none() {
        return Err(no_task());
    }
    let notifications = read_to_the_end(&reply, &mut host).await?;
    expect_credentials(context, &reply, &webhook, &notifications)?;
    Ok(pass(format!(
        "the task's end was posted, as notification {}",
        notifications.len()
    )))
}

/// Reads notifications until one has the state in which `reply` ended.
async fn read_to_the_end(
    reply: &ProbeExchange,
    host: &mut WebhookHost,
) -> ProbeResult<Vec<Notification>> {
    let mut notifications = Vec::new();
    while let Some(notification) = host.next_before(Instant::now() + MAX_STORE_LAG * 2).await {
        if notification.task.as_deref() != reply.task_id() {
            return Err(reply.fail("a notification is no A2A event of the task"));
        }
        let is_last = notification.state == reply.state();
        notifications.push(notification);
        if is_last {
            return Ok(notifications);
        }
    }
    if notifications.is_empty() {
        return Err(reply.fail(UNREACHED));
    }
    Err(reply.fail("notifications came, but none for the task's end"))
}

fn expect_credentials(
    context: &ProbeContext,
    reply: &ProbeExchange,
    webhook: &Webhook,
    notifications: &[Notification],
) -> ProbeResult<()> {
    let is_authorized = |notification: &Notification| {
        let header = notification.authorization.as_deref().unwrap_or_default();
        let (scheme, credentials) = header.split_once(' ').unwrap_or_default();
        scheme.eq_ignore_ascii_case("bearer") && Some(credentials) == webhook.bearer.as_deref()
    };
    // Earlier versions leave it to the agent how it gets a credential for the webhook.
    if context.is_v1() && !notifications.iter().all(is_authorized) {
        return Err(reply.fail(
            "a notification lacks the `Authorization` header that the webhook's `authentication` asks for",
        ));
    }
    if notifications
        .iter()
        .any(|notification| notification.token != webhook.token)
    {
        return Err(reply.warn(
            "a notification lacks the token, which the SDKs send as X-A2A-Notification-Token",
        ));
    }
    Ok(())
}
