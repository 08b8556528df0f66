//! Checks that each kind of bad request is refused with its own error.

use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::request::HttpRequest;

use super::prelude::*;
use crate::errors::describe_error;

/// Sends `request`, and passes if it is refused with the error `code`.
async fn expect_refusal(
    context: &ProbeContext,
    description: &str,
    request: HttpRequest,
    code: Code,
) -> ProbeResult {
    let exchange = context.call_raw(request).await;
    exchange.expect_error(description, code, context.protocol, ProbeOutcome::Fail)?;
    let error = describe_error(code, context.protocol);
    Ok(pass(format!("refused with {error}")))
}

pub(super) async fn invalid_json(context: &ProbeContext) -> ProbeResult {
    if context.protocol.binding == Binding::Grpc {
        return Err(skip("gRPC carries no JSON"));
    }
    let mut request = context.write(Operation::Send, json!({}));
    request.body = r#"{"message": {"#.to_owned();
    expect_refusal(context, "a body that is not JSON", request, Code::Parse).await
}

pub(super) async fn unknown_method(context: &ProbeContext) -> ProbeResult {
    let mut request = context.write(Operation::Send, json!({}));
    for method in ["SendMessage", "message/send", "message:send"] {
        request.route = request.route.replace(method, "NoSuchMethod");
        request.body = request.body.replace(method, "NoSuchMethod");
    }
    expect_refusal(context, "an unknown method", request, Code::MethodNotFound).await
}

pub(super) async fn missing_params(context: &ProbeContext) -> ProbeResult {
    let send_empty = |operation, description| {
        let request = context.write(operation, json!({}));
        expect_refusal(context, description, request, Code::InvalidParams)
    };
    let blocking = send_empty(Operation::Send, "a send with no message").await?;
    if !context.agent.streams() {
        return Ok(blocking);
    }
    send_empty(Operation::Stream, "a streaming send with no message").await
}

pub(super) async fn unknown_task(context: &ProbeContext) -> ProbeResult {
    let protocol = context.protocol;
    let expect_not_found = |exchange: ProbeExchange, description, otherwise| {
        exchange.expect_error(description, Code::TaskNotFound, protocol, otherwise)
    };
    let fetched = context.get_task(&random_id()).await;
    expect_not_found(fetched, "getting an unknown task", ProbeOutcome::Fail)?;

    // An agent that cannot cancel at all may say that first.
    let canceled = context.cancel_task(&random_id()).await;
    if !canceled.has_error(Code::UnsupportedOperation, protocol) {
        expect_not_found(canceled, "canceling an unknown task", ProbeOutcome::Fail)?;
    }

    if context.agent.streams() {
        // Before 1.0, HTTP+JSON defines no errors for streams.
        let otherwise = if protocol.binding == Binding::Rest {
            context.fail_since_v1()
        } else {
            ProbeOutcome::Fail
        };
        let subscribed = context.try_to_subscribe(&random_id()).await;
        expect_not_found(subscribed, "subscribing to an unknown task", otherwise)?;
    }
    let error = describe_error(Code::TaskNotFound, protocol);
    Ok(pass(format!("refused with {error}")))
}

pub(super) async fn get_in_unknown_version(context: &ProbeContext) -> ProbeExchange {
    let mut request = context.write(Operation::Get, json!({"id": random_id()}));
    request.claimed_version = Some("9.9");
    context.call_raw(request).await
}

pub(super) async fn version(context: &ProbeContext) -> ProbeResult {
    if !context.is_v1() {
        return Err(skip("versions are negotiated only from A2A 1.0"));
    }
    let exchange = get_in_unknown_version(context).await;
    let is_ignored =
        exchange.has_error(Code::TaskNotFound, context.protocol) || exchange.was_served();
    let otherwise = if is_ignored || exchange.is_internal_error() {
        ProbeOutcome::Fail
    } else {
        ProbeOutcome::Warn
    };
    exchange.expect_error(
        "a request in version 9.9",
        Code::VersionNotSupported,
        context.protocol,
        otherwise,
    )?;
    let error = describe_error(Code::VersionNotSupported, context.protocol);
    Ok(pass(format!("9.9 is refused with {error}")))
}
