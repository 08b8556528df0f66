use a2alab_capture::{Chunk, Record};
use a2alab_check::Reader;
use a2alab_http::Server;
use a2alab_wire::a2a::request::Webhook;
use a2alab_wire::protocols::Protocol;
use axum::Router;
use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::routing::post;
use tokio::sync::mpsc;

use super::prelude::*;
use crate::bench::LAG;

struct Notification {
    task: Option<String>,
    state: Option<State>,
    token: Option<String>,
}

pub(super) async fn push(bench: &Bench) -> Checked {
    if !bench
        .agent
        .card
        .as_ref()
        .is_some_and(|card| a2alab_check::card::has(card, "pushNotifications"))
    {
        return Err(skip("the card offers no push notifications"));
    }
    let receiver = bench
        .push
        .as_ref()
        .ok_or_else(|| skip("it opens a port, so it runs only with --push"))?;
    let (path, token) = (format!("/{}", made_up_id()), made_up_id());
    let (router, mut notifications) = router(&path, Protocol::A2a(bench.protocol));
    let server = Server::start(&receiver.host, receiver.port, router).await;
    let server = server.map_err(|error| skip(format!("the receiver cannot listen: {error}")))?;
    let url = receiver
        .url
        .clone()
        .unwrap_or(server.url())
        .trim_end_matches('/')
        .to_owned()
        + &path;

    let webhook = Some(Webhook {
        url,
        token: token.clone(),
    });
    let sent = bench
        .ask(A2aRequest::Send(Outgoing {
            webhook,
            ..bench.usual_message()
        }))
        .await;
    if sent.has_error(Code::InvalidParams, bench.protocol) {
        return Err(skip(format!(
            "the webhook got {}: agents should refuse private addresses, and --push-url gives another",
            sent.described()
        )));
    } else if !sent.was_served() {
        return Err(sent.fail(format!("a message with a webhook got {}", sent.described())));
    } else if sent.state().is_none() {
        return Err(skip(
            "the agent answers the prompt with a Message, and no task",
        ));
    }
    let (mut count, mut lacks_token) = (0, false);
    while let Ok(Some(notification)) = tokio::time::timeout(LAG * 2, notifications.recv()).await {
        count += 1;
        lacks_token |= notification.token.as_ref() != Some(&token);
        if notification.task.as_deref() != sent.task_id() {
            return Err(sent.fail("a notification is no A2A event of the task"));
        } else if notification.state == sent.state() && lacks_token {
            return Err(sent.warn(
                "a notification lacks the token, which the SDKs send as X-A2A-Notification-Token",
            ));
        } else if notification.state == sent.state() {
            return Ok(pass(format!(
                "the task's end was posted, as notification {count}"
            )));
        }
    }
    Err(sent.fail(match count {
        0 => "no notification came; if the agent cannot reach this machine, give --push-url",
        _ => "notifications came, but none for the task's end",
    }))
}

fn router(path: &str, speech: Protocol) -> (Router, mpsc::UnboundedReceiver<Notification>) {
    let (sender, notifications) = mpsc::unbounded_channel();
    let receive = move |headers: HeaderMap, body: Bytes| {
        let mut reader = Reader::expecting(speech, Default::default());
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
