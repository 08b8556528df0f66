//! Requests that must be refused, each with its own error.

use a2alab_client::Request;
use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::request::{HttpRequest, Operation};
use serde_json::{Value, json};

use super::prelude::*;
use crate::errors::expected;

fn written(bench: &Bench, operation: Operation, params: Value) -> HttpRequest {
    operation.write(
        params,
        bench.protocol,
        bench.agent.tenant().as_deref(),
        "probe",
    )
}

async fn refused(bench: &Bench, what: &str, request: HttpRequest, code: Code) -> Checked {
    bench.ask(Request::Raw(request)).await.expect_error(
        what,
        code,
        bench.protocol,
        Outcome::Fail,
    )?;
    Ok(pass(format!(
        "refused with {}",
        expected(code, bench.protocol)
    )))
}

pub(super) async fn invalid_json(bench: &Bench) -> Checked {
    if bench.protocol.binding == Binding::Grpc {
        return Err(skip("gRPC carries no JSON"));
    }
    let request = HttpRequest {
        body: r#"{"message": {"#.to_owned(),
        ..written(bench, Operation::Send, json!({}))
    };
    refused(bench, "a body that is not JSON", request, Code::Parse).await
}

pub(super) async fn unknown_method(bench: &Bench) -> Checked {
    let mut request = written(bench, Operation::Send, json!({}));
    for known in ["SendMessage", "message/send", "message:send"] {
        (request.route, request.body) = [&request.route, &request.body]
            .map(|it| it.replace(known, "NoSuchMethod"))
            .into();
    }
    refused(bench, "an unknown method", request, Code::MethodNotFound).await
}

pub(super) async fn missing_params(bench: &Bench) -> Checked {
    let blocking = refused(
        bench,
        "a send with no message",
        written(bench, Operation::Send, json!({})),
        Code::InvalidParams,
    )
    .await;
    if blocking.is_err() || !bench.agent.streams() {
        return blocking;
    }
    refused(
        bench,
        "a streaming send with no message",
        written(bench, Operation::Stream, json!({})),
        Code::InvalidParams,
    )
    .await
}

pub(super) async fn unknown_task(bench: &Bench) -> Checked {
    let check = |exchange: Exchange, what, otherwise| {
        exchange.expect_error(what, Code::TaskNotFound, bench.protocol, otherwise)
    };
    check(
        bench.ask(A2aRequest::Get(made_up_id())).await,
        "getting an unknown task",
        Outcome::Fail,
    )?;
    // An agent that cannot cancel at all may say that first, and before 1.0 HTTP+JSON has no errors for streams.
    let canceled = bench.ask(A2aRequest::Cancel(made_up_id())).await;
    if !canceled.has_error(Code::UnsupportedOperation, bench.protocol) {
        check(canceled, "canceling an unknown task", Outcome::Fail)?;
    }
    if bench.agent.streams() {
        let otherwise = if bench.protocol.binding == Binding::Rest {
            bench.must_since_1_0()
        } else {
            Outcome::Fail
        };
        check(
            bench.try_to_subscribe(&made_up_id()).await,
            "subscribing to an unknown task",
            otherwise,
        )?;
    }
    Ok(pass(format!(
        "refused with {}",
        expected(Code::TaskNotFound, bench.protocol)
    )))
}

pub(super) async fn version(bench: &Bench) -> Checked {
    if !bench.is_new() {
        return Err(skip("versions are negotiated only from A2A 1.0"));
    }
    let request = HttpRequest {
        claimed_version: Some("9.9"),
        ..written(bench, Operation::Get, json!({"id": made_up_id()}))
    };
    let exchange = bench.ask(Request::Raw(request)).await;
    let is_ignored =
        exchange.has_error(Code::TaskNotFound, bench.protocol) || exchange.was_served();
    let otherwise = if is_ignored {
        Outcome::Fail
    } else {
        Outcome::Warn
    };
    exchange.expect_error(
        "a request in version 9.9",
        Code::VersionNotSupported,
        bench.protocol,
        otherwise,
    )?;
    Ok(pass(format!(
        "9.9 is refused with {}",
        expected(Code::VersionNotSupported, bench.protocol)
    )))
}
