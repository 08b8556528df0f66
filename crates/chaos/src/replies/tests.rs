//! Reads each made-up reply with the rules' own reader.

use a2alab_capture::{Chunk, End, Ending, Record, Request, Response};
use a2alab_check::report::Run;
use a2alab_http::intercept::unmasked_headers;
use a2alab_wire::event::StopReason;
use futures_util::FutureExt;

use super::*;

fn request(path: &str, body: Value) -> Request {
    Request {
        method: "POST".to_owned(),
        url: format!("http://service{path}"),
        body: body.to_string(),
        ..Request::default()
    }
}

/// A request in each model API.
fn model_requests(stream: bool) -> [Request; 5] {
    let messages = json!([{"role": "user", "content": "When?"}]);
    let chat = json!({"model": "m", "max_tokens": 9, "stream": stream, "messages": messages});
    let method = if stream {
        "streamGenerateContent?alt=sse"
    } else {
        "generateContent"
    };
    [
        request("/v1/chat/completions", chat.clone()),
        request("/v1/messages", chat.clone()),
        request("/api/chat", chat),
        request(
            "/v1/responses",
            json!({"model": "m", "stream": stream, "input": "When?"}),
        ),
        request(
            &format!("/v1/models/m:{method}"),
            json!({"contents": [{"parts": [{"text": "When?"}]}]}),
        ),
    ]
}

fn peer_requests() -> Vec<Request> {
    let new =
        json!({"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "When?"}]}});
    let old = json!({"message": {"kind": "message", "messageId": "m", "role": "user", "parts": [{"kind": "text", "text": "When?"}]}});
    let rpc = |method: &str, params: &Value| {
        request(
            "/",
            json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}),
        )
    };
    vec![
        rpc("SendMessage", &new),
        rpc("SendStreamingMessage", &new),
        rpc("message/send", &old),
        rpc("message/stream", &old),
        request("/message:send", new.clone()),
        request("/message:stream", new),
    ]
}

/// Returns the records that a tap would make of the plan.
fn records(request: &Request, plan: ResponsePlan) -> Vec<Record> {
    let head = Response {
        status: plan.head.status.as_u16(),
        headers: unmasked_headers(&plan.head.headers),
        ..Response::default()
    };
    let mut records = vec![Record::Request(request.clone()), Record::Response(head)];
    let mut ending = Ending::Closed;
    for timed in plan.body.collect::<Vec<_>>().now_or_never().unwrap() {
        match timed.piece {
            Piece::Data(bytes) => records.push(Record::Chunk(Chunk::new(None, bytes))),
            Piece::End => {}
            _ => ending = Ending::Cut,
        }
    }
    records.push(Record::End(End::new(None, ending)));
    records
}

fn read(request: &Request, plan: Option<ResponsePlan>) -> Run {
    a2alab_check::judge(records(request, plan.unwrap()), Default::default())
}

fn recorded(request: &Request, plan: Option<ResponsePlan>) -> RecordedCall {
    let mut call = RecordedCall::new(request.clone());
    for record in records(request, plan.unwrap()) {
        call.add(record);
    }
    call
}

fn healthy(request: &Request) -> RecordedCall {
    recorded(request, stand_in(&ReadRequest::new(request), false))
}

fn broken(fault: Fault, request: &Request) -> Run {
    let in_place = in_place_of_the_reply(fault, &ReadRequest::new(request));
    read(
        request,
        in_place.or_else(|| from_the_reply(fault, &healthy(request))),
    )
}

fn rules(run: &Run) -> Vec<&str> {
    run.findings.iter().map(|finding| finding.rule).collect()
}

#[test]
fn a_stand_in_is_healthy_in_every_protocol() {
    let tool = request(
        "/mcp",
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "t"}}),
    );
    let models = [true, false].into_iter().flat_map(model_requests);
    for request in models.chain(peer_requests()).chain([tool]) {
        let run = read(&request, stand_in(&ReadRequest::new(&request), false));
        assert_eq!(
            (&*run.answer, rules(&run)),
            (STAND_IN_TEXT, vec![]),
            "{request:?}"
        );
    }
}

#[test]
fn each_fault_of_a_model_is_what_its_name_says_in_every_api() {
    for stream in [true, false] {
        for request in model_requests(stream) {
            let url = &request.url;
            for (fault, status) in [
                (Fault::RateLimit, 429),
                (Fault::ServerError, 500),
                (Fault::AuthError, 401),
            ] {
                assert_eq!(broken(fault, &request).http_status, Some(status), "{url}");
            }
            assert_eq!(
                rules(&broken(Fault::Empty, &request)),
                ["empty-answer"],
                "{url}"
            );
            let limited = broken(Fault::MaxTokens, &request);
            assert_eq!(
                (&*limited.answer, limited.stop_reason),
                ("This is a", Some(StopReason::Length)),
                "{url}"
            );
            assert!(from_the_reply(Fault::BadArguments, &healthy(&request)).is_none());
            if !stream {
                assert!(from_the_reply(Fault::StreamError, &healthy(&request)).is_none());
                assert!(!broken(Fault::PartialEof, &request).passed(), "{url}");
                continue;
            }
            for (fault, rule) in [
                (Fault::PartialEof, "no-terminal-state"),
                (Fault::PartialDisconnect, "no-terminal-state"),
                (Fault::StreamError, "rpc-error"),
            ] {
                let run = broken(fault, &request);
                assert_eq!(
                    (run.answer.trim(), rules(&run)),
                    ("This is a", vec![rule]),
                    "{url}"
                );
            }
        }
    }
}

#[test]
fn arguments_break_off_in_the_apis_that_stream_them() {
    let [chat, anthropic, _, responses, _] = model_requests(true);
    for request in [chat, anthropic, responses] {
        let mut reply = ModelReply::default();
        reply
            .tool_calls
            .push(("tides".to_owned(), r#"{"port": "Oslo"}"#.to_owned()));
        let real = recorded(&request, model::reply(&ReadRequest::new(&request), &reply));
        let run = read(&request, from_the_reply(Fault::BadArguments, &real));
        assert_eq!(run.tool_calls[0].arguments, r#"{"port": "Os"#);
        assert_eq!(run.stop_reason, Some(StopReason::ToolCalls));
    }
}

#[test]
fn each_fault_of_a_peer_is_what_its_name_says_in_every_version_and_binding() {
    for request in peer_requests() {
        assert_eq!(rules(&broken(Fault::TaskFailed, &request)), ["task-failed"]);
        assert_eq!(rules(&broken(Fault::Empty, &request)), ["empty-answer"]);
        assert!(!broken(Fault::PartialEof, &request).passed());
        if ReadRequest::new(&request).operation() == Some(Operation::Stream) {
            assert_eq!(rules(&broken(Fault::StreamError, &request)), ["rpc-error"]);
        }
    }
}
