//! Builds small streams for tests, an event at a time.

pub mod calls;
pub mod hops;

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{Chunk, End, Ending, Record, Request, Response};
use a2alab_wire::a2a::request::{A2aRequest, Outgoing};
use a2alab_wire::a2a::types::{Artifact, Ids, Item, Message, Part, Status, Task};
use a2alab_wire::a2a::write::{Writer, envelope};
use a2alab_wire::a2a::{A2aVariant, Binding, JsonEncoding, Version};
pub use a2alab_wire::state::State;
pub use a2alab_wire::state::State::*;

use crate::conventions::ActiveConventions;
use crate::report::{Finding, Run};
use crate::rules::Rule;
use crate::{Analysis, Options, Session};

/// The user's message in every test stream.
pub const PROMPT: &str = "What is the weather in Oslo today?";

/// A builder for the response of an agent.
pub struct Stream {
    protocol: A2aVariant,
    /// The records that come before the body.
    head: Vec<Record>,
    /// The text of each event, with its time.
    frames: Vec<(Duration, String)>,
    now: Duration,
    /// The id of the artifact that was last written.
    artifact: String,
    ending: Ending,
    options: Options,
}

/// Starts a 1.0 JSON-RPC stream that has sent its Task.
pub fn stream() -> Stream {
    empty().snapshot(Submitted, &[])
}

/// Starts a 0.3 JSON-RPC stream that has sent its Task.
pub fn stream_0_3() -> Stream {
    empty()
        .speaking(Version::V03, Binding::JsonRpc)
        .snapshot(Submitted, &[])
}

/// Builds a completed task with `text` as its one artifact.
pub fn answer(text: &str) -> Stream {
    stream().artifact("answer", text).done()
}

/// Starts a 1.0 JSON-RPC stream with no events.
pub fn empty() -> Stream {
    Stream {
        protocol: A2aVariant {
            version: Version::V10,
            binding: Binding::JsonRpc,
        },
        head: Vec::new(),
        frames: Vec::new(),
        now: Duration::ZERO,
        artifact: "answer".to_owned(),
        ending: Ending::Closed,
        options: Options::default(),
    }
}

fn artifact(id: &str, text: &str) -> Artifact {
    Artifact {
        id: id.to_owned(),
        name: Some(id.to_owned()),
        parts: vec![Part::Text(text.to_owned())],
        ..Artifact::default()
    }
}

fn status(state: State, message: Option<Message>) -> Status {
    Status {
        state,
        message,
        timestamp: Some("2026-01-01T00:00:00Z".to_owned()),
    }
}

impl Stream {
    /// Sets the version and binding of the events that follow.
    pub fn speaking(self, version: Version, binding: Binding) -> Self {
        Self {
            protocol: A2aVariant { version, binding },
            ..self
        }
    }

    /// Adds `text` to the body as it is.
    pub fn raw(mut self, text: &str) -> Self {
        self.frames.push((self.now, text.to_owned()));
        self
    }

    fn item(self, item: Item) -> Self {
        let ids = Ids {
            task: Some("t1".to_owned()),
            context: Some("c1".to_owned()),
        };
        let json = Writer {
            encoding: self.protocol.encoding(),
            ids: &ids,
        }
        .item(&item);
        let json = if self.protocol.binding == Binding::Rest {
            json
        } else {
            envelope(&"r1".into(), "result", json)
        };
        self.raw(&format!("data: {json}\n\n"))
    }

    fn text(&self, text: &str, from_user: bool) -> Message {
        Message::of_text(format!("m{}", self.frames.len()), from_user, text)
    }

    /// Adds a Task, with an artifact for each id and text.
    pub fn snapshot(self, state: State, artifacts: &[(&str, &str)]) -> Self {
        let artifacts = artifacts
            .iter()
            .map(|(id, text)| artifact(id, text))
            .collect();
        let history = vec![self.text(PROMPT, true)];
        self.item(Item::Task(Task {
            status: status(state, None),
            artifacts,
            history,
            ..Task::default()
        }))
    }

    pub fn status(self, state: State) -> Self {
        self.item(Item::Status(status(state, None)))
    }

    pub fn done(self) -> Self {
        self.status(Completed)
    }

    /// Adds a status update with a message.
    pub fn say(self, state: State, text: &str) -> Self {
        let message = self.text(text, false);
        self.item(Item::Status(status(state, Some(message))))
    }

    /// Adds a bare Message.
    pub fn message(self, text: &str) -> Self {
        let message = self.text(text, false);
        self.item(Item::Message(message))
    }

    /// Adds an artifact update without `append`. `id` is also the artifact's name.
    pub fn artifact(mut self, id: &str, text: &str) -> Self {
        id.clone_into(&mut self.artifact);
        self.item(Item::Artifact {
            artifact: artifact(id, text),
            append: false,
            last_chunk: false,
        })
    }

    /// Appends to the artifact that was last written.
    pub fn append(self, text: &str) -> Self {
        let artifact = artifact(&self.artifact, text);
        self.item(Item::Artifact {
            artifact,
            append: true,
            last_chunk: false,
        })
    }

    /// Streams the artifact "answer" and seals it.
    pub fn chunks(self, texts: &[&str]) -> Self {
        let mut stream = self.artifact("answer", texts[0]);
        for text in &texts[1..] {
            stream = stream.append(text);
        }
        stream.sealed()
    }

    /// Adds one chunk of an answer, as CAIPE streams it.
    pub fn caipe_answer(self, text: &str) -> Self {
        self.artifact("streaming_result", text)
            .flagged(&["is_final_answer"])
    }

    /// Sets `lastChunk` on the last event.
    pub fn sealed(self) -> Self {
        match self.protocol.encoding() {
            JsonEncoding::Tagged => self.edit(r#""lastChunk":false"#, r#""lastChunk":true"#),
            _ => self.edit(r#""artifact":"#, r#""lastChunk":true,"artifact":"#),
        }
    }

    /// Sets metadata flags on the last event's artifact or message.
    pub fn flagged(self, flags: &[&str]) -> Self {
        let metadata: serde_json::Value = flags.iter().map(|flag| (*flag, true)).collect();
        self.edit(r#""parts":"#, &format!(r#""metadata":{metadata},"parts":"#))
    }

    /// Changes the text of the last event.
    #[track_caller]
    pub fn edit(mut self, from: &str, to: &str) -> Self {
        let (_, frame) = self.frames.last_mut().unwrap();
        assert!(frame.contains(from), "{from} is not in {frame}");
        *frame = frame.replacen(from, to, 1);
        self
    }

    /// Lets time pass before the next event.
    pub fn after(self, seconds: f64) -> Self {
        Self {
            now: self.now + Duration::from_secs_f64(seconds),
            ..self
        }
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    pub fn with_timeline(mut self) -> Self {
        self.options.keep_timeline = true;
        self
    }

    pub fn with_clients(mut self) -> Self {
        self.options.mirror_clients = true;
        self
    }

    /// Judges the stream under the conventions in this YAML.
    pub fn under(mut self, conventions: &str) -> Self {
        self.options.conventions =
            ActiveConventions::exactly(vec![crate::yaml::parse(conventions.as_bytes()).unwrap()]);
        self
    }

    /// Adds a streaming request with the id "r1", and the response head.
    pub fn served(mut self, status: u16, headers: &[(&str, &str)]) -> Self {
        let written = A2aRequest::Send(Outgoing {
            message: self.text(PROMPT, true),
            ..Outgoing::default()
        })
        .write(self.protocol, None, "r1");
        let url = format!("http://agent/{}", written.route);
        let method = written.method.to_owned();
        let headers = headers
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        self.head.push(Record::Request(Request {
            url,
            method,
            body: written.body,
            ..Request::default()
        }));
        self.head.push(Record::Response(Response {
            at: None,
            http_version: "HTTP/1.1".into(),
            injected: None,
            status,
            headers,
        }));
        self
    }

    /// Adds a request, and a response head that announces an event stream.
    pub fn live(self) -> Self {
        self.served(200, &[("content-type", "text/event-stream; charset=utf-8")])
    }

    /// Like `live`, with another message than [`PROMPT`].
    pub fn asked(self, message: &str) -> Self {
        let mut live = self.live();
        for record in &mut live.head {
            if let Record::Request(request) = record {
                request.body = request.body.replace(PROMPT, message);
            }
        }
        live
    }

    /// Like `live`, with a request from another client, which `edit` may break.
    pub fn relayed(self, edit: impl FnOnce(&mut Request)) -> Self {
        let version = self.protocol.version;
        let mut live = self.live();
        if let Some(Record::Request(request)) = live.head.first_mut() {
            request.relayed = true;
            request
                .headers
                .push(("content-type".into(), "application/json".into()));
            if version == Version::V10 {
                request.headers.push(("a2a-version".into(), "1.0".into()));
            }
            edit(request);
        }
        live
    }

    /// Like `relayed`, with `from` replaced in the request's body.
    pub fn relayed_with(self, from: &str, to: &str) -> Self {
        self.relayed(|request| {
            assert!(request.body.contains(from), "no {from} in {}", request.body);
            request.body = request.body.replace(from, to);
        })
    }

    pub fn with_card(mut self, card: serde_json::Value) -> Self {
        self.head.insert(0, Record::Card(card));
        self
    }

    /// Ends the stream and judges it.
    pub fn run(self) -> Run {
        let mut session = Session::new(Arc::new(self.options));
        let chunks = self
            .frames
            .into_iter()
            .map(|(at, text)| Record::Chunk(Chunk::new(Some(at), text)));
        let end = Record::End(End::new(Some(self.now), self.ending));
        self.head
            .into_iter()
            .chain(chunks)
            .chain([end])
            .find_map(|record| session.feed(record))
            .unwrap()
    }

    /// Returns the analysis after the last event, with the response not yet closed.
    pub fn still_open(self) -> Analysis {
        let mut analysis = Analysis::new(Arc::new(self.options), None);
        let chunks = self
            .frames
            .into_iter()
            .map(|(at, text)| Record::Chunk(Chunk::new(Some(at), text)));
        for record in self.head.into_iter().chain(chunks) {
            analysis.feed(&record);
        }
        analysis
    }

    /// Asserts that `rule` fires and nothing else does.
    #[track_caller]
    pub fn fires(self, rule: &Rule) -> Finding {
        let mut run = self.run();
        let fired: Vec<_> = run.findings.iter().map(|finding| finding.rule).collect();
        assert_eq!(fired, [rule.id], "the answer was {:?}", run.answer);
        run.findings.remove(0)
    }

    /// Asserts that no rule fires.
    #[track_caller]
    pub fn passes(self) {
        let run = self.run();
        assert_eq!(run.findings, [], "the answer was {:?}", run.answer);
    }
}
