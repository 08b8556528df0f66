//! Gives each call of a tree its times and its bytes.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{Chunk, End, Ending, Record, Request, Response};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Kind, Outcome, TestHop};
use crate::report::Run;
use crate::spaced_words;

/// The seconds that a service takes between two steps.
const STEP: f64 = 0.01;
const USUAL_SECONDS: f64 = 0.2;

/// The runs of some calls, each before those that it made.
#[derive(Default)]
pub struct RecordedRuns {
    pub runs: Vec<Run>,
    /// The index of each run's true parent.
    pub parents: Vec<Option<usize>>,
}

/// A call with its place in the tree, and its times in seconds.
struct Timed<'a> {
    call: &'a TestHop,
    number: usize,
    parent: Option<usize>,
    /// The number of the call to a model whose tool calls it answers.
    answers: usize,
    start: f64,
    /// From its first chunk of text to its last.
    text: (f64, f64),
    end: f64,
}

impl RecordedRuns {
    pub fn of(calls: &[TestHop], names_callers: bool) -> Self {
        let mut all = Vec::new();
        schedule(calls, None, 0.0, &mut all);
        let run = |timed: &Timed<'_>| {
            let caller = timed.parent.filter(|_| names_callers);
            let caller = caller.map(|parent| all[parent].call.service.clone());
            crate::judge(timed.records(caller), Arc::default())
        };
        Self {
            runs: all.iter().map(run).collect(),
            parents: all.iter().map(|timed| timed.parent).collect(),
        }
    }

    pub fn found_parents(&self) -> Vec<Option<usize>> {
        self.runs.iter().map(|run| run.parent).collect()
    }
}

/// Adds `calls` to `all`. Returns when they are all over, and when the last text among them came.
fn schedule<'a>(
    calls: &'a [TestHop],
    parent: Option<usize>,
    from: f64,
    all: &mut Vec<Timed<'a>>,
) -> (f64, Option<(f64, f64)>) {
    let mut start = from;
    let mut all_over = from;
    let mut last_text = None;
    let mut answers = 0;
    for call in calls {
        start = call.overlap.map_or(all_over + STEP, |after| start + after);
        let number = all.len();
        all.push(Timed {
            call,
            number,
            parent,
            answers,
            start,
            text: (0.0, 0.0),
            end: 0.0,
        });
        let (calls_over, relayed) = schedule(&call.children, Some(number), start, all);
        let own_seconds = call.seconds.unwrap_or(USUAL_SECONDS);
        let text = match relayed {
            _ if call.holds_back => (calls_over + STEP, calls_over + STEP),
            Some((first, last)) if call.seconds.is_none() => (first + 0.001, last + 0.001),
            _ => (calls_over + STEP, calls_over + own_seconds),
        };
        let end = match call.outcome {
            Outcome::CanceledAfter(seconds) | Outcome::LeftAfter(seconds) => start + seconds,
            _ => text.1.max(calls_over) + STEP,
        };
        all[number].text = text;
        all[number].end = end;
        all_over = all_over.max(end);
        if !call.text.is_empty() {
            last_text = Some(text);
        }
        if !call.wanted.is_empty() {
            answers = number;
        }
    }
    (all_over, last_text)
}

impl Timed<'_> {
    fn records(&self, caller: Option<String>) -> Vec<Record> {
        let call = self.call;
        let (path, body, events) = match call.kind {
            Kind::Agent => ("/", self.agent_request(), self.agent_events()),
            Kind::Model if call.previous_response.is_some() => self.responses_exchange(),
            Kind::Model => (
                "/v1/chat/completions",
                self.chat_request(),
                self.chat_events(),
            ),
            Kind::Tool => self.tool_exchange(),
        };
        let mut headers = vec![("content-type".to_owned(), "application/json".to_owned())];
        if call.kind == Kind::Agent {
            headers.push(("a2a-version".into(), "1.0".into()));
        }
        if let Some(id) = call.trace_id {
            let value = format!("00-{id:032x}-{:016x}-01", self.number + 1);
            headers.push(("traceparent".into(), value));
        }
        let started = Timestamp::UNIX_EPOCH + Duration::from_secs_f64(self.start);
        let request = Request {
            started: Some(started.to_string()),
            method: "POST".to_owned(),
            url: format!("http://{}{path}", call.service),
            headers,
            body: body.to_string(),
            relayed: true,
            service: Some(call.service.clone()),
            caller,
            ..Request::default()
        };
        let mut records = vec![Record::Request(request)];
        records.extend(self.response(events));
        records
    }

    fn response(&self, events: Vec<(f64, Value)>) -> Vec<Record> {
        let since_start = |time: f64| Some(Duration::from_secs_f64(time - self.start));
        let whole = |json: &Value| vec![Chunk::new(since_start(self.end), json.to_string())];
        let (status, media_type, chunks) = match self.call.outcome {
            Outcome::Status(status) => {
                let error = json!({"error": {"message": "No."}});
                (status, "application/json", whole(&error))
            }
            _ if self.call.is_blocking => (200, "application/json", whole(&events[0].1)),
            _ => {
                let chunk = |(at, json)| Chunk::new(since_start(at), format!("data: {json}\n\n"));
                (
                    200,
                    "text/event-stream",
                    events.into_iter().map(chunk).collect(),
                )
            }
        };
        let head = Response {
            at: since_start(self.start),
            http_version: "HTTP/1.1".into(),
            injected: None,
            status,
            headers: vec![("content-type".into(), media_type.into())],
        };
        let ending = match self.call.outcome {
            Outcome::IsLeft | Outcome::LeftAfter(_) => Ending::Interrupted,
            _ => Ending::Closed,
        };
        let mut records = vec![Record::Response(head)];
        records.extend(chunks.into_iter().map(Record::Chunk));
        records.push(Record::End(End::new(since_start(self.end), ending)));
        records
    }

    /// The text a word at a time, each with its moment.
    fn chunks(&self) -> Vec<(f64, String)> {
        let mut chunks: Vec<String> = Vec::new();
        for word in spaced_words(&self.call.text) {
            match chunks.last_mut() {
                Some(last) if !word.starts_with(char::is_whitespace) => *last += word,
                _ => chunks.push(word.to_owned()),
            }
        }
        let (first, last) = self.text;
        let pause = (last - first) / chunks.len().saturating_sub(1).max(1) as f64;
        let times = (0..).map(|number| first + pause * f64::from(number));
        times.zip(chunks).collect()
    }

    fn is_unfinished(&self) -> bool {
        matches!(
            self.call.outcome,
            Outcome::BreaksOff | Outcome::IsLeft | Outcome::LeftAfter(_)
        )
    }

    fn agent_request(&self) -> Value {
        let call = self.call;
        let parts = [&[json!({"text": call.prompt})][..], &call.parts].concat();
        let id = format!("m{}", self.number);
        let mut message = json!({"messageId": id, "role": "ROLE_USER", "parts": parts});
        if let Some(context) = &call.context {
            message["contextId"] = context.as_str().into();
        }
        let method = ["SendStreamingMessage", "SendMessage"][usize::from(call.is_blocking)];
        json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}})
    }

    fn agent_events(&self) -> Vec<(f64, Value)> {
        let call = self.call;
        let task = format!("t{}", self.number);
        let context = call.context.clone().or(call.given_context.clone());
        let context = context.unwrap_or(format!("c{}", self.number));
        let state = match call.outcome {
            Outcome::Fails => "TASK_STATE_FAILED",
            Outcome::CanceledAfter(_) => "TASK_STATE_CANCELED",
            _ => "TASK_STATE_COMPLETED",
        };
        let artifact = |text: &str| json!({"artifactId": "a", "parts": [{"text": text}]});
        let opening = |state| json!({"id": task, "contextId": context, "status": {"state": state}});
        let update = |kind: &str, mut fields: Value| {
            fields["taskId"] = task.as_str().into();
            fields["contextId"] = context.as_str().into();
            json!({kind: fields})
        };
        let mut results = vec![(self.start, json!({"task": opening("TASK_STATE_WORKING")}))];
        let chunks = self.chunks();
        for (index, (at, text)) in chunks.iter().enumerate() {
            let is_last = index + 1 == chunks.len();
            let fields =
                json!({"artifact": artifact(text), "append": index > 0, "lastChunk": is_last});
            results.push((*at, update("artifactUpdate", fields)));
        }
        if let Some(data) = &call.data {
            let fields = json!({"artifact": {"artifactId": "d", "parts": [{"data": data}]}});
            results.push((self.text.1, update("artifactUpdate", fields)));
        }
        if !self.is_unfinished() {
            let fields = json!({"status": {"state": state}});
            results.push((self.end, update("statusUpdate", fields)));
        }
        if call.is_blocking {
            let mut whole = opening(state);
            whole["artifacts"] = json!([artifact(&call.text)]);
            results = vec![(self.end, json!({"task": whole}))];
        }
        let enveloped = |(at, result)| (at, json!({"jsonrpc": "2.0", "id": 1, "result": result}));
        results
            .into_iter()
            .map(enveloped)
            .collect::<Vec<(f64, Value)>>()
    }

    fn chat_request(&self) -> Value {
        let mut messages = self.call.history.clone();
        messages.push(json!({"role": "user", "content": self.call.prompt}));
        let results = self.call.results.iter().enumerate();
        let id = |position| format!("call_{}_{position}", self.answers);
        let calls = results.clone().map(|(position, (name, _))| {
            json!({"id": id(position), "function": {"name": name, "arguments": "{}"}})
        });
        if !self.call.results.is_empty() {
            messages.push(json!({"role": "assistant", "tool_calls": calls.collect::<Vec<_>>()}));
        }
        messages.extend(results.map(|(position, (_, result))| {
            json!({"role": "tool", "tool_call_id": id(position), "content": result})
        }));
        json!({"model": "m", "stream": true, "messages": messages, "max_tokens": self.call.max_tokens})
    }

    fn chat_events(&self) -> Vec<(f64, Value)> {
        let event = |delta: Value, reason: Option<&str>| {
            let choice = json!({"index": 0, "delta": delta, "finish_reason": reason});
            json!({"object": "chat.completion.chunk", "choices": [choice]})
        };
        let chunks = self.chunks().into_iter();
        let mut events: Vec<_> = chunks
            .map(|(at, text)| (at, event(json!({"content": text}), None)))
            .collect();
        for (index, (name, arguments)) in self.call.wanted.iter().enumerate() {
            let id = format!("call_{}_{index}", self.number);
            let call = json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
            events.push((self.text.1, event(json!({"tool_calls": [call]}), None)));
        }
        let reason = match self.call.outcome {
            Outcome::Stops(reason) => reason,
            _ if self.call.wanted.is_empty() => "stop",
            _ => "tool_calls",
        };
        if !self.is_unfinished() {
            events.push((self.end, event(json!({}), Some(reason))));
        }
        events
    }

    fn responses_exchange(&self) -> (&'static str, Value, Vec<(f64, Value)>) {
        let call = self.call;
        let request = json!({"model": "m", "input": call.prompt, "previous_response_id": call.previous_response});
        let content = json!([{"type": "output_text", "text": call.text}]);
        let output = json!([{"type": "message", "role": "assistant", "content": content}]);
        let response = json!({"object": "response", "status": "completed", "output": output});
        let event = json!({"type": "response.completed", "response": response});
        ("/v1/responses", request, vec![(self.end, event)])
    }

    fn tool_exchange(&self) -> (&'static str, Value, Vec<(f64, Value)>) {
        let call = self.call;
        let params = json!({"name": call.tool, "arguments": {"text": call.prompt}});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let content = json!([{"type": "text", "text": call.text}]);
        let result = json!({"content": content, "isError": call.outcome == Outcome::Fails});
        let event = json!({"jsonrpc": "2.0", "id": 1, "result": result});
        ("/mcp", request, vec![(self.end, event)])
    }
}
