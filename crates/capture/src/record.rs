//! What happened on the wire, as a sequence of records. Everything else is computed from these.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const GRPC_MEDIA_TYPE: &str = "application/grpc";
/// Marks a healthy response that a2alab made up, for a request that only a fault brought about.
pub const STAND_IN: &str = "stand-in";

/// Header names and values, in the order in which they came.
pub type Headers = Vec<(String, String)>;

/// Returns the first value of the header `name`, in any case.
pub fn header<'a>(headers: &'a Headers, name: &str) -> Option<&'a str> {
    headers
        .iter()
        .find(|(key, _)| key.eq_ignore_ascii_case(name))
        .map(|(_, value)| value.as_str())
}

/// Returns the content type in lower case, without parameters.
pub fn media_type(headers: &Headers) -> Option<String> {
    let content_type = header(headers, "content-type")?;
    let without_parameters = content_type.split(';').next()?;
    Some(without_parameters.trim().to_ascii_lowercase())
}

/// One thing that happened in an exchange.
///
/// Times run from the start of the request, and are `None` where a file does not keep them.
#[derive(Clone, Debug)]
pub enum Record {
    /// The agent card, which applies to the exchanges that follow. Null says that they have none.
    Card(serde_json::Value),
    /// Opens an exchange.
    Request(Request),
    Response(Response),
    Chunk(Chunk),
    /// The task as a later request gave it, where a dialect has to be polled.
    Poll(Chunk),
    /// The headers after the body, in which gRPC gives its status.
    Trailers {
        at: Option<Duration>,
        headers: Headers,
    },
    /// Closes an exchange.
    End(End),
}

/// A request as it was sent, with its credentials masked.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The wall-clock time from which the exchange's other times count, in RFC 3339 form.
    pub started: Option<String>,
    pub method: String,
    pub url: String,
    pub headers: Headers,
    pub body: String,
    /// What the request was written in, if the recorder knew.
    pub protocol: Option<ProtocolTag>,
    /// Another client wrote it, and the proxy passed it on.
    pub relayed: bool,
    /// It is in a model's API, but a2alab sent it to the agent under test.
    pub to_an_agent: bool,
    /// Why `probe` sent it, if it did.
    pub probe: Option<ProbeTag>,
    /// The name of the service that it went to, in a system with taps.
    pub service: Option<String>,
    /// The name of the service that sent it, if its tap was given to only that one.
    pub caller: Option<String>,
    /// Tells the clients of one proxy apart, since their masked credentials look alike.
    pub client_tag: Option<u32>,
    /// The case during which `test --record` recorded it.
    pub case: Option<Box<CaseTag>>,
}

impl Request {
    /// Returns [`Self::started`], if it is a time.
    pub fn start_time(&self) -> Option<jiff::Timestamp> {
        self.started.as_ref()?.parse().ok()
    }
}

/// The suite and the case that a recorded call belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CaseTag {
    /// The suite's file, as a path from the recording's folder.
    pub suite: String,
    /// The case's name and variant. It is empty for a call that all cases share, such as a handshake.
    pub name: String,
}

/// The probe that sent a request, and what it did with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProbeTag {
    /// The probe's id, such as `cancel`.
    pub id: String,
    pub purpose: ProbePurpose,
}

/// What a probe does with a request, which decides what the agent can be blamed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ProbePurpose {
    /// It sends the user's prompt, and reads the whole reply.
    Ordinary,
    /// It sends a message of its own, or it cancels, leaves or joins the task while that runs.
    Disturbed,
    /// It looks something up, or sends what should be refused.
    Query,
    /// It leaves out the credentials, or sends wrong ones.
    Unauthorized,
}

/// The status and headers of a response.
#[derive(Clone, Debug, Default)]
pub struct Response {
    pub at: Option<Duration>,
    /// The version as in a status line: `HTTP/1.1` or `HTTP/2`.
    pub http_version: String,
    pub status: u16,
    pub headers: Headers,
    /// The fault that a2alab put into this response, or [`STAND_IN`].
    pub injected: Option<String>,
}

/// A protocol by its names in a capture. They are plain text, so that this crate knows no protocol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProtocolTag {
    A2a {
        version: Cow<'static, str>,
        binding: Cow<'static, str>,
    },
    Other(Cow<'static, str>),
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    pub fn media_type(&self) -> Option<String> {
        media_type(&self.headers)
    }

    pub fn is_event_stream(&self) -> bool {
        self.media_type().as_deref() == Some("text/event-stream")
    }

    pub fn is_grpc(&self) -> bool {
        self.media_type()
            .is_some_and(|name| name.starts_with(GRPC_MEDIA_TYPE))
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

/// A piece of a response body, as the HTTP library delivered it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub at: Option<Duration>,
    pub bytes: Bytes,
    /// Where the agent sent back a credential of ours, now overwritten with asterisks.
    pub masked: Vec<Range<usize>>,
    /// What this chunk shows of credentials that come in pieces. A capture does not store it.
    pub split_secrets: Option<Box<SplitSecrets>>,
}

/// The pieces of credentials that are in the clear in a body, up to the end of one chunk.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SplitSecrets {
    /// Pieces in earlier chunks that have turned out to be part of a credential. Whoever has kept
    /// those chunks, or their text, has to mask them now.
    pub confirmed: Vec<SecretPiece>,
    /// Pieces that look like the start of a credential. They are not to be shown yet.
    pub undecided: Vec<SecretPiece>,
}

/// A part of a credential.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretPiece {
    /// Its offsets in the body.
    pub range: Range<u64>,
    pub text: String,
}

impl Chunk {
    pub fn new(at: Option<Duration>, bytes: impl Into<Bytes>) -> Self {
        Self {
            at,
            bytes: bytes.into(),
            masked: Vec::new(),
            split_secrets: None,
        }
    }

    /// Returns [`SplitSecrets::confirmed`].
    pub fn confirmed_pieces(&self) -> &[SecretPiece] {
        self.split_secrets
            .as_ref()
            .map_or(&[], |split| &split.confirmed)
    }

    /// Returns [`SplitSecrets::undecided`].
    pub fn undecided_pieces(&self) -> &[SecretPiece] {
        self.split_secrets
            .as_ref()
            .map_or(&[], |split| &split.undecided)
    }

    /// Overwrites with asterisks what this chunk holds of `ranges`, and returns where that is in it.
    ///
    /// The chunk begins at `offset` in the body. The ranges are the body's, sorted and apart.
    pub fn overwrite(&mut self, offset: u64, ranges: &[Range<u64>]) -> Vec<Range<usize>> {
        let end = offset + self.bytes.len() as u64;
        let first = ranges.partition_point(|range| range.end <= offset);
        let within: Vec<_> = ranges[first..]
            .iter()
            .take_while(|range| range.start < end)
            .map(|range| {
                range.start.saturating_sub(offset) as usize..(range.end.min(end) - offset) as usize
            })
            .collect();
        if !within.is_empty() {
            let mut bytes = self.bytes.to_vec();
            for range in &within {
                bytes[range.clone()].fill(b'*');
            }
            self.bytes = bytes.into();
        }
        within
    }
}

/// When and how an exchange ended.
#[derive(Clone, Debug)]
pub struct End {
    pub at: Option<Duration>,
    pub how: Ending,
    /// The cause, in the words of the system or library that gave it.
    pub detail: Option<String>,
    /// The credentials that the agent sent, which were masked when the capture was saved.
    pub masked_leaks: Vec<MaskedLeak>,
    /// What became of the task, if the connection dropped and the agent was then asked.
    pub task_afterwards: Option<TaskAfterwards>,
}

/// What an agent said of a task after its stream had dropped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TaskAfterwards {
    /// The task was in this state, in the spelling of A2A 0.3.
    State(String),
    /// The agent did not know the task.
    NotFound,
    /// The agent could not be reached.
    Unreachable,
}

/// What a capture keeps of a leaked credential in place of the credential itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct MaskedLeak {
    /// What was found, such as "the agent sent an API key".
    pub finding: String,
    /// The number of the event in which it began.
    pub event: Option<u32>,
}

impl End {
    pub fn new(at: Option<Duration>, how: Ending) -> Self {
        Self {
            at,
            how,
            detail: None,
            masked_leaks: Vec::new(),
            task_afterwards: None,
        }
    }
}

/// How an exchange ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// The body came to its end.
    Closed,
    /// The connection broke.
    Cut,
    /// The task was over, but the stream stayed open until a2alab closed it.
    LeftOpen,
    /// `--timeout` ran out.
    TimedOut,
    /// Ctrl-C, the recording was killed, or the proxy's client went away.
    Interrupted,
    /// The response was past a limit.
    TooLarge,
    /// The body is in a `Content-Encoding` that cannot be decoded.
    Undecodable,
    /// Nothing listens at the address.
    Refused,
    /// The host name did not resolve.
    NameLookup,
    /// The TLS handshake failed.
    Tls,
    /// The credentials were refused, by the token server or before any message.
    CredentialsRefused,
    /// No connection could be made, for another reason.
    Unreachable,
}
