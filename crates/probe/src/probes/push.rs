//! Checks that the agent posts the end of a task to a webhook.

use a2alab_capture::{Chunk, Record};
use a2alab_check::Reader;
use a2alab_http::{Address, ListenAddress, Server};
use a2alab_wire::a2a::request::Webhook;
use a2alab_wire::protocols::Protocol;
use axum::Router;
use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::routing::post;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::prelude::*;

/// What the webhook read from one push notification.
struct Notification {
    task: Option<String>,
    state: Option<State>,
    token: Option<String>,
}

pub(super) async fn push(context: &ProbeContext) -> ProbeResult {
    let card = context.agent.card.as_ref();
    if !card.is_some_and(|card| a2alab_check::card::has(card, "pushNotifications")) {
        return Err(skip("the card offers no push notifications"));
    }
    let Some(receiver) = &context.push else {
        return Err(skip("it opens a port, so it runs only with --push"));
    };
    let path = format!("/{}", random_id());
    let (router, notifications) = webhook_router(&path, Protocol::A2a(context.protocol));
    let mut address = ListenAddress::new(&receiver.host, receiver.port);
    if let Some(url) = &receiver.url
        && let Ok(Address(url)) = url.parse()
    {
        address
            .allowed_hosts
            .extend(url.domain().map(str::to_owned));
    }
    let server = Server::start(&address, router)
        .await
        .map_err(|error| skip(format!("the receiver cannot listen: {error}")))?;
    let base_url = receiver.url.clone().unwrap_or_else(|| server.url());

    let token = random_id();
    let webhook = Webhook {
        url: format!("{}{path}", base_url.trim_end_matches('/')),
        token: token.clone(),
    };
    let reply = send_with_webhook(context, webhook).await?;
    expect_final_notification(&reply, &token, notifications).await
}

/// Sends the prompt with a webhook, and returns the reply if it has a task.
async fn send_with_webhook(context: &ProbeContext, webhook: Webhook) -> ProbeResult<ProbeExchange> {
    let message = Outgoing {
        webhook: Some(webhook),
        ..context.default_message()
    };
    let reply = context.call(A2aRequest::Send(message)).await;
    if reply.has_error(Code::InvalidParams, context.protocol) {
        return Err(skip(format!(
            "the webhook got {}: agents should refuse private addresses, and --push-url gives \
             another",
            reply.describe()
        )));
    }
    if !reply.was_served() {
        return Err(reply.fail(format!("a message with a webhook got {}", reply.describe())));
    }
    if reply.state().is_none() {
        return Err(no_task());
    }
    Ok(reply)
}

/// Reads notifications until one has the state in which `reply` ended.
async fn expect_final_notification(
    reply: &ProbeExchange,
    token: &str,
    mut notifications: mpsc::UnboundedReceiver<Notification>,
) -> ProbeResult {
    let mut count = 0;
    let mut lacks_token = false;
    while let Ok(Some(notification)) = timeout(MAX_STORE_LAG * 2, notifications.recv()).await {
        count += 1;
        lacks_token |= notification.token.as_deref() != Some(token);
        if notification.task.as_deref() != reply.task_id() {
            return Err(reply.fail("a notification is no A2A event of the task"));
        }
        if notification.state != reply.state() {
            continue;
        }
        if lacks_token {
            return Err(reply.warn(
                "a notification lacks the token, which the SDKs send as X-A2A-Notification-Token",
            ));
        }
        return Ok(pass(format!(
            "the task's end was posted, as notification {count}"
        )));
    }
    let detail = if count == 0 {
        "no notification came; if the agent cannot reach this machine, give --push-url"
    } else {
        "notifications came, but none for the task's end"
    };
    Err(reply.fail(detail))
}

/// Returns a router that reads each notification posted to `path` into the channel.
fn webhook_router(
    path: &str,
    protocol: Protocol,
) -> (Router, mpsc::UnboundedReceiver<Notification>) {
    let (sender, notifications) = mpsc::unbounded_channel();
    let receive = move |headers: HeaderMap, body: Bytes| {
        let mut reader = Reader::expecting(protocol, Default::default());
        reader.feed(&Record::Poll(Chunk::new(None, body)), |_| {});
        let token = headers
            .get("x-a2a-notification-token")
            .and_then(|token| token.to_str().ok())
            .map(str::to_owned);
        _ = sender.send(Notification {
            task: reader.ids().task,
            state: reader.task_state(),
            token,
        });
        std::future::ready(())
    };
    (Router::new().route(path, post(receive)), notifications)
}
