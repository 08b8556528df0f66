//! Checks that push notifications and the extended card are there if, and only if, the card says so.

use a2alab_http::Credentials;
use a2alab_wire::a2a::Version;
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::request::PushRequest;

use super::auth;
use super::prelude::*;
use super::push::start_host;
use crate::errors::describe_error;

pub(super) async fn push_undeclared(context: &ProbeContext) -> ProbeResult {
    if context.declares("pushNotifications")? {
        return Err(skip("the card offers push notifications"));
    }
    let baseline = context.baseline().await?;
    let known_task = baseline.task_id_with_state();
    let task = known_task.map_or_else(random_id, str::to_owned);
    let host = start_host(context).await?;
    let config_id = random_id();
    let mut webhook = host.webhook("undeclared");
    webhook.id = Some(config_id.clone());
    let requests = [
        (PushRequest::Create(webhook), "creating a webhook"),
        (PushRequest::Get(config_id.clone()), "getting a webhook"),
        (PushRequest::List, "listing webhooks"),
        (PushRequest::Delete(config_id.clone()), "deleting a webhook"),
    ];
    for (request, action) in requests {
        let reply = context.configure_push(&task, &request).await;
        if reply.succeeded() {
            context
                .configure_push(&task, &PushRequest::Delete(config_id))
                .await;
            let detail =
                format!("{action} works, though the card does not offer push notifications");
            return Err(reply.conclude(context.fail_since_v1(), detail));
        }
        if known_task.is_none() && reply.has_error(Code::TaskNotFound, context.protocol) {
            return Err(no_task());
        }
        // Earlier versions let an agent leave these methods out, so any refusal will do.
        if context.is_v1() {
            let description = format!("{action}, which the card does not offer,");
            context.expect_error(&reply, &description, Code::PushNotSupported)?;
        }
    }
    Ok(pass(
        "the card offers no push notifications, and all four calls are refused",
    ))
}

pub(super) async fn extended_card(context: &ProbeContext) -> ProbeResult {
    if context.protocol.version < Version::V03 {
        return Err(skip("the extended card has a method only from A2A 0.3"));
    }
    let is_declared = context.declares("extendedAgentCard")?;
    let reply = context.call(A2aRequest::ExtendedCard).await;
    reply.skip_if_rate_limited()?;
    if !is_declared {
        return expect_no_extended_card(context, &reply);
    }
    if auth::is_refused(context, &reply) {
        return Err(skip(
            "the extended card needs credentials that were not given",
        ));
    }
    let json = reply.result(Operation::ExtendedCard, context.protocol.binding);
    if reply.succeeded() && Card::new(json).is_some() {
        return expect_guarded(context).await;
    }
    let description = "getting the extended card that the card offers";
    context.expect_error(&reply, description, Code::ExtendedCardNotConfigured)?;
    Err(reply.warn("the card offers an extended card, but none is configured"))
}

fn expect_no_extended_card(context: &ProbeContext, reply: &ProbeExchange) -> ProbeResult {
    if reply.succeeded() {
        let detail = "an extended card is served, though the card offers none";
        return Err(reply.conclude(context.fail_since_v1(), detail));
    }
    // Only 1.0 says which error that gets.
    if !context.is_v1() {
        return Ok(pass("the card offers none, and it is refused"));
    }
    let description = "getting an extended card, which the card does not offer,";
    context.expect_error(reply, description, Code::UnsupportedOperation)?;
    let error = describe_error(Code::UnsupportedOperation, context.protocol);
    Ok(pass(format!(
        "the card offers none, and it is refused with {error}"
    )))
}

async fn expect_guarded(context: &ProbeContext) -> ProbeResult {
    let anonymous = context
        .agent
        .with_only_credentials(Credentials::default())
        .map_err(|error| skip(error.to_string()))?;
    let mut reply = auth::try_as(context, &anonymous, A2aRequest::ExtendedCard).await;
    reply.finish().await;
    reply.skip_if_rate_limited()?;
    if !reply.succeeded() {
        return Ok(pass("it is served with credentials, and refused without"));
    }
    // With no credentials in sight, a gateway that we are behind may be what guards it.
    let outcome = if auth::expects_credentials(context) {
        context.fail_since_v1()
    } else {
        ProbeOutcome::Warn
    };
    Err(reply.conclude(
        outcome,
        "the extended card is served to a caller with no credential",
    ))
}
