//! Builds several calls for tests, and judges them together in each version and binding.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{Chunk, End, Ending, Headers, Record, Request, Response};
use a2alab_wire::a2a::request::{A2aRequest, ListQuery, Outgoing, Waiting, Webhook};
use a2alab_wire::a2a::types::{Artifact, Ids, Item, Message, Status, Task};
use a2alab_wire::a2a::write::{Writer, envelope};
use a2alab_wire::a2a::{A2aVariant, Binding};
use a2alab_wire::protocols::Protocol;
use a2alab_wire::state::State;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::calls::{Extent, judge_saved};
use crate::report::{Finding, Party, Run};
use crate::rules::Rule;
use crate::summary::RecordedBy;

/// A builder for a request and its reply, which is one Task or an error.
#[derive(Clone)]
pub struct TestCall {
    request: A2aRequest,
    /// Values to set in the request's parameters, each at a JSON pointer.
    params: Vec<(&'static str, Value)>,
    headers: Headers,
    url: String,
    recorder: RecordedBy,
    /// The seconds from the end of the call before.
    pause: f64,
    seconds: f64,
    task: Task,
    error: Option<i32>,
    ending: Ending,
}

fn call(request: A2aRequest) -> TestCall {
    TestCall {
        request,
        params: Vec::new(),
        headers: Vec::new(),
        url: "http://agent".to_owned(),
        recorder: RecordedBy::Other,
        pause: 1.0,
        seconds: 1.0,
        task: Task::default(),
        error: None,
        ending: Ending::Closed,
    }
}

pub fn stream(text: &str) -> TestCall {
    call(A2aRequest::Send(Outgoing {
        message: Message::of_text("", true, text),
        ..Outgoing::default()
    }))
}

pub fn send(text: &str) -> TestCall {
    stream(text).edit(|outgoing| outgoing.waiting = Waiting::Block)
}

pub fn get(task: &str) -> TestCall {
    call(A2aRequest::Get(task.to_owned()))
}

pub fn cancel(task: &str) -> TestCall {
    call(A2aRequest::Cancel(task.to_owned()))
}

pub fn subscribe(task: &str) -> TestCall {
    call(A2aRequest::Subscribe(task.to_owned()))
}

pub fn list() -> TestCall {
    call(A2aRequest::List(ListQuery::default()))
}

/// The request.
impl TestCall {
    fn edit(mut self, edit: impl FnOnce(&mut Outgoing)) -> Self {
        let A2aRequest::Send(outgoing) = &mut self.request else {
            panic!("the call sends no message")
        };
        edit(outgoing);
        self
    }

    pub fn at_once(self) -> Self {
        self.edit(|outgoing| outgoing.waiting = Waiting::ReturnAtOnce)
    }

    pub fn for_task(self, id: &str) -> Self {
        self.edit(|outgoing| outgoing.ids.task = Some(id.to_owned()))
    }

    /// Names a context. Otherwise the agent replies in the context "c".
    pub fn in_context(self, id: &str) -> Self {
        self.edit(|outgoing| outgoing.ids.context = Some(id.to_owned()))
    }

    pub fn message_id(self, id: &str) -> Self {
        self.edit(|outgoing| outgoing.message.id = id.to_owned())
    }

    pub fn with_webhook(self) -> Self {
        let webhook = Webhook {
            url: "https://hooks.invalid".to_owned(),
            token: Some(String::new()),
            ..Webhook::default()
        };
        self.edit(|outgoing| outgoing.webhook = Some(Box::new(webhook)))
    }

    pub fn history_length(self, length: u32) -> Self {
        match self.request {
            A2aRequest::Send(_) => self.param("/configuration/historyLength", length.into()),
            _ => self.param("/historyLength", length.into()),
        }
    }

    pub fn param(mut self, pointer: &'static str, value: Value) -> Self {
        self.params.push((pointer, value));
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn at(self, url: &str) -> Self {
        let url = url.to_owned();
        Self { url, ..self }
    }

    pub fn recorded_by(self, recorder: RecordedBy) -> Self {
        Self { recorder, ..self }
    }

    /// Sets the seconds since the last call's end. With a negative number, the two overlap.
    pub fn after(self, pause: f64) -> Self {
        Self { pause, ..self }
    }

    pub fn lasting(self, seconds: f64) -> Self {
        Self { seconds, ..self }
    }
}

/// The reply.
impl TestCall {
    pub fn task(mut self, id: &str, state: State) -> Self {
        self.task.ids.task = Some(id.to_owned());
        self.task.status = Status {
            state,
            ..Status::default()
        };
        self
    }

    /// Makes `text` the only artifact.
    pub fn answer(mut self, text: &str) -> Self {
        self.task.artifacts.clear();
        self.artifact("answer", "answer", text)
    }

    pub fn artifact(mut self, id: &str, name: &str, text: &str) -> Self {
        self.task.artifacts.push(Artifact {
            name: (!name.is_empty()).then(|| name.to_owned()),
            ..super::artifact(id, text)
        });
        self
    }

    /// Sets the history. A text is the user's, unless it starts with "agent: ".
    pub fn history(mut self, texts: &[&str]) -> Self {
        let message = |text: &&str| Message::of_text(*text, !text.starts_with("agent: "), *text);
        self.task.history = texts.iter().map(message).collect();
        self
    }

    pub fn error(self, code: i32) -> Self {
        let error = Some(code);
        Self { error, ..self }
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }
}

impl TestCall {
    fn written_request(&self, protocol: A2aVariant, started: Timestamp) -> Request {
        let mut request = self.request.clone();
        if let A2aRequest::Send(outgoing) = &mut request
            && outgoing.message.id.is_empty()
        {
            outgoing.message.id = format!("m-{started}");
        }
        let written = request.write(protocol, None, "r1");
        let mut url = written.url(&self.url.parse().unwrap());
        let mut body: Value = serde_json::from_str(&written.body).unwrap_or_default();
        for (pointer, value) in &self.params {
            let mut field = match protocol.binding {
                Binding::Rest if written.method == "GET" => {
                    url.query_pairs_mut()
                        .append_pair(&pointer[1..], &value.to_string());
                    continue;
                }
                Binding::Rest => &mut body,
                _ => &mut body["params"],
            };
            for key in pointer.split('/').skip(1) {
                field = &mut field[key];
            }
            *field = value.clone();
        }
        Request {
            started: Some(started.to_string()),
            method: written.method.to_owned(),
            url: url.into(),
            headers: self.headers.clone(),
            body: body.to_string(),
            protocol: (self.recorder == RecordedBy::Client).then(|| Protocol::A2a(protocol).tag()),
            relayed: self.recorder == RecordedBy::Proxy,
            to_an_agent: false,
            probe: None,
            service: None,
            caller: None,
            client_tag: None,
            case: None,
        }
    }

    fn written_reply(&self, protocol: A2aVariant) -> (u16, Value) {
        let is_rest = protocol.binding == Binding::Rest;
        if let Some(code) = self.error {
            let error = json!({"code": code, "message": "No."});
            if is_rest {
                return (400, json!({"error": error}));
            }
            return (200, envelope(&"r1".into(), "error", error));
        }
        let mut task = self.task.clone();
        task.ids.context = match &self.request {
            A2aRequest::Send(Outgoing {
                ids:
                    Ids {
                        context: Some(context),
                        ..
                    },
                ..
            }) => Some(context.clone()),
            _ => Some("c".to_owned()),
        };
        let ids = task.ids.clone();
        let writer = Writer {
            encoding: protocol.encoding(),
            ids: &ids,
        };
        let mut result = writer.item(&Item::Task(task));
        if self.request.operation().looks_up_a_task()
            && let Some(bare) = result.get_mut("task")
        {
            result = bare.take();
        }
        if is_rest {
            return (200, result);
        }
        (200, envelope(&"r1".into(), "result", result))
    }

    /// Judges the call alone. `clock` is the end of the call before, and becomes this one's.
    pub fn run(&self, protocol: A2aVariant, clock: &mut Timestamp) -> Run {
        let started = *clock + SignedDuration::from_secs_f64(self.pause);
        let duration = Duration::from_secs_f64(self.seconds);
        *clock = started + duration;
        let (status, reply) = self.written_reply(protocol);
        let (media_type, body) = if self.request.operation().streams() && status == 200 {
            ("text/event-stream", format!("data: {reply}\n\n"))
        } else {
            ("application/json", reply.to_string())
        };
        let records = [
            Record::Request(self.written_request(protocol, started)),
            Record::Response(Response {
                at: None,
                http_version: "HTTP/1.1".into(),
                injected: None,
                status,
                headers: vec![("content-type".into(), media_type.into())],
            }),
            Record::Chunk(Chunk::new(None, body)),
            Record::End(End::new(Some(duration), self.ending)),
        ];
        let mut run = crate::judge(records, Arc::default());
        "calls".clone_into(&mut run.source);
        run
    }
}

/// Judges the calls one by one, as the calls of one file.
pub fn judged_alone(calls: &[TestCall], protocol: A2aVariant) -> Vec<Run> {
    let mut clock = Timestamp::UNIX_EPOCH;
    calls
        .iter()
        .map(|call| call.run(protocol, &mut clock))
        .collect()
}

/// Judges the calls one by one, and then together.
pub fn judged(calls: &[TestCall], protocol: A2aVariant) -> Vec<Run> {
    let mut runs = judged_alone(calls, protocol);
    judge_saved(&mut runs, Extent::Whole, &Arc::default());
    runs
}

/// Returns the findings about several calls, each with the number of its call.
pub fn found_together(runs: &[Run]) -> Vec<(usize, Finding)> {
    let findings = (1..).zip(runs).flat_map(|(number, run)| {
        let findings = run.findings.iter().cloned();
        findings.map(move |finding| (number, finding))
    });
    findings
        .filter(|(_, finding)| finding.at_fault.is_some())
        .collect()
}

fn protocols() -> impl Iterator<Item = A2aVariant> {
    A2aVariant::all().filter(|protocol| protocol.binding != Binding::Grpc)
}

fn listed(calls: &[TestCall]) -> String {
    let requests: Vec<_> = calls.iter().map(|call| &call.request).collect();
    format!("{requests:?}")
}

/// Asserts that the only finding about several calls is of `rule`, on call `number`.
#[track_caller]
pub fn fires(
    calls: &[TestCall],
    rule: &Rule,
    number: usize,
    at_fault: Party,
    related: &[u64],
) -> Finding {
    let mut last = None;
    for protocol in protocols() {
        let mut found = found_together(&judged(calls, protocol));
        let facts: Vec<_> = found
            .iter()
            .map(|(number, finding)| {
                let related = finding.related_calls.iter().map(|call| call.number);
                (finding.rule, *number, finding.at_fault, related.collect())
            })
            .collect();
        let expected = (rule.id, number, Some(at_fault), related.to_vec());
        assert_eq!(facts, [expected], "{protocol}: {}", listed(calls));
        last = found.pop();
    }
    last.unwrap().1
}

/// Asserts that there is no finding about several calls.
#[track_caller]
pub fn passes(calls: &[TestCall]) {
    for protocol in protocols() {
        let found = found_together(&judged(calls, protocol));
        assert_eq!(found, [], "{protocol}: {}", listed(calls));
    }
}
