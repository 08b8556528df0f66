//! The capture file: one JSON object a line. These types are the format, so they change only with
//! it.

use std::borrow::Cow;
use std::io;
use std::io::Write;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    CaseTag, Chunk, End, Ending, Headers, MaskedLeak, ProbeTag, ProtocolTag, Record, Request,
    Response, TaskAfterwards,
};

/// The newest version of the capture format that this build reads and writes.
pub const FORMAT_VERSION: u32 = 1;

/// One line of an a2alab capture. `us` is microseconds since the request began.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[schemars(title = "a2alab capture line")]
pub enum Line<'a> {
    /// The first line.
    Capture { version: u32, written_by: String },
    /// The agent card, as served. It holds for the exchanges that follow; null says they have none.
    Card { card: Value },
    /// Opens an exchange. Credentials are masked. A gRPC request's body is given as proto-JSON.
    Request {
        started: Option<String>,
        method: String,
        url: String,
        headers: Headers,
        body: String,
        protocol: Option<StoredVariant>,
        /// The name of a protocol other than A2A, such as `nova`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        dialect: Option<String>,
        /// Another client wrote it, and `a2alab proxy` passed it on. Such a request is judged too.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        relayed: bool,
        /// It is in a model's API, but went to an agent under `--protocol`. Its reply is for a person.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        to_an_agent: bool,
        /// Why `a2alab probe` sent it. The agent is not blamed for what a probe does on purpose.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        probe: Option<ProbeTag>,
        /// The name of the service that it went to, in a system with taps.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        service: Option<String>,
        /// The name of the service that sent it, where that is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        caller: Option<String>,
        /// A random number that one run of the proxy gives to all requests with the same credentials.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        client_tag: Option<u32>,
        /// The case during which `a2alab test --record` recorded it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        case: Option<Box<CaseTag>>,
    },
    /// The response head.
    Response {
        us: Option<u64>,
        http: String,
        status: u16,
        headers: Headers,
        /// The fault that a2alab put into the response, or `stand-in` if it made up a healthy one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        injected: Option<String>,
    },
    /// A piece of the body: `text`, or `base64` where it is not UTF-8.
    Chunk(StoredChunk<'a>),
    /// The whole reply to a later request for the task, where a dialect has to be polled.
    Poll(StoredChunk<'a>),
    /// Headers after the body.
    Trailers { us: Option<u64>, headers: Headers },
    /// Closes an exchange.
    End {
        us: Option<u64>,
        how: Ending,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        detail: Option<String>,
        /// The credentials that the agent sent, which are masked in the chunks above.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        masked_leaks: Vec<MaskedLeak>,
        /// What became of the task, if the connection dropped and the agent was then asked.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        task_afterwards: Option<TaskAfterwards>,
    },
}

/// A chunk of a body as a capture stores it: as text if it is UTF-8, and else as base64.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Piece")]
pub struct StoredChunk<'a> {
    us: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
    /// The start and end of each byte range that held a credential.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    masked: Vec<(usize, usize)>,
}

/// An A2A version on a binding.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Protocol")]
pub struct StoredVariant {
    /// `0.2`, `0.3` or `1.0`.
    version: String,
    /// `jsonrpc`, `rest` or `grpc`.
    binding: String,
}

/// Writes the first line of a capture.
pub fn write_header(out: &mut impl Write) -> io::Result<()> {
    let written_by = concat!("a2alab ", env!("CARGO_PKG_VERSION")).to_owned();
    write_line(
        out,
        &Line::Capture {
            version: FORMAT_VERSION,
            written_by,
        },
    )
}

/// Writes one record as one line.
pub fn write_record(out: &mut impl Write, record: &Record) -> io::Result<()> {
    write_line(out, &Line::from(record))
}

/// Lets `edit` overwrite bytes in the chunk or poll that `line` stores. If it does, this returns a
/// line of the same length with those bytes, which can take the old one's place in a file.
pub fn edit_line(line: &[u8], edit: impl FnOnce(&mut Record)) -> io::Result<Option<Vec<u8>>> {
    let stored: Line<'_> = serde_json::from_slice(line)?;
    let was_base64 =
        matches!(&stored, Line::Chunk(chunk) | Line::Poll(chunk) if chunk.text.is_none());
    let Some(original) = stored.into_record().map_err(io::Error::other)? else {
        return Ok(None);
    };
    let mut record = original.clone();
    edit(&mut record);
    let ((Record::Chunk(old), Record::Chunk(new)) | (Record::Poll(old), Record::Poll(new))) =
        (&original, &record)
    else {
        return Ok(None);
    };
    if old.bytes == new.bytes {
        return Ok(None);
    }
    // The line keeps its form, since the other one may be longer.
    let chunk = StoredChunk {
        text: (!was_base64).then(|| Cow::Owned(utf8_or_stars(&new.bytes))),
        base64: was_base64.then(|| BASE64.encode(&new.bytes)),
        ..StoredChunk::from(new)
    };
    let mut edited = serde_json::to_vec(&match record {
        Record::Poll(_) => Line::Poll(chunk),
        _ => Line::Chunk(chunk),
    })?;
    edited.resize(line.len() - 1, b' ');
    edited.push(b'\n');
    Ok(Some(edited))
}

/// Returns `bytes` as text, with asterisks for what is left of a character that was partly masked.
fn utf8_or_stars(bytes: &[u8]) -> String {
    let mut text = String::new();
    for part in bytes.utf8_chunks() {
        text += part.valid();
        text += &"*".repeat(part.invalid().len());
    }
    text
}

/// Writes a line in a single call, so that a killed run loses at most its last line.
fn write_line(out: &mut impl Write, line: &Line<'_>) -> io::Result<()> {
    let mut bytes = serde_json::to_vec(line)?;
    bytes.push(b'\n');
    out.write_all(&bytes)
}

impl<'a> From<&'a Record> for Line<'a> {
    fn from(record: &'a Record) -> Self {
        match record {
            Record::Card(card) => Self::Card { card: card.clone() },
            Record::Request(request) => {
                let Request {
                    started,
                    method,
                    url,
                    headers,
                    body,
                    protocol: tag,
                    relayed,
                    to_an_agent,
                    probe,
                    service,
                    caller,
                    client_tag,
                    case,
                } = request.clone();
                let mut protocol = None;
                let mut dialect = None;
                match tag {
                    Some(ProtocolTag::A2a { version, binding }) => {
                        protocol = Some(StoredVariant {
                            version: version.into(),
                            binding: binding.into(),
                        });
                    }
                    Some(ProtocolTag::Other(name)) => dialect = Some(name.into()),
                    None => {}
                }
                Self::Request {
                    started,
                    method,
                    url,
                    headers,
                    body,
                    protocol,
                    dialect,
                    relayed,
                    to_an_agent,
                    probe,
                    service,
                    caller,
                    client_tag,
                    case,
                }
            }
            Record::Response(response) => {
                let Response {
                    at,
                    http_version,
                    status,
                    headers,
                    injected,
                } = response.clone();
                Self::Response {
                    us: micros(at),
                    http: http_version,
                    status,
                    headers,
                    injected,
                }
            }
            Record::Chunk(chunk) => Self::Chunk(chunk.into()),
            Record::Poll(chunk) => Self::Poll(chunk.into()),
            Record::Trailers { at, headers } => Self::Trailers {
                us: micros(*at),
                headers: headers.clone(),
            },
            Record::End(end) => Self::End {
                us: micros(end.at),
                how: end.how,
                detail: end.detail.clone(),
                masked_leaks: end.masked_leaks.clone(),
                task_afterwards: end.task_afterwards.clone(),
            },
        }
    }
}

impl Line<'_> {
    /// Converts the line to a record. The header line gives `None`.
    pub fn into_record(self) -> Result<Option<Record>, base64::DecodeError> {
        Ok(Some(match self {
            Self::Capture { .. } => return Ok(None),
            Self::Card { card } => Record::Card(card),
            Self::Request {
                started,
                method,
                url,
                headers,
                body,
                protocol,
                dialect,
                relayed,
                to_an_agent,
                probe,
                service,
                caller,
                client_tag,
                case,
            } => {
                let protocol = match protocol {
                    Some(StoredVariant { version, binding }) => Some(ProtocolTag::A2a {
                        version: version.into(),
                        binding: binding.into(),
                    }),
                    None => dialect.map(|name| ProtocolTag::Other(name.into())),
                };
                Record::Request(Request {
                    started,
                    method,
                    url,
                    headers,
                    body,
                    protocol,
                    relayed,
                    to_an_agent,
                    probe,
                    service,
                    caller,
                    client_tag,
                    case,
                })
            }
            Self::Response {
                us,
                http,
                status,
                headers,
                injected,
            } => Record::Response(Response {
                at: time(us),
                http_version: http,
                status,
                headers,
                injected,
            }),
            Self::Chunk(stored) => Record::Chunk(stored.into_chunk()?),
            Self::Poll(stored) => Record::Poll(stored.into_chunk()?),
            Self::Trailers { us, headers } => Record::Trailers {
                at: time(us),
                headers,
            },
            Self::End {
                us,
                how,
                detail,
                masked_leaks,
                task_afterwards,
            } => Record::End(End {
                at: time(us),
                how,
                detail,
                masked_leaks,
                task_afterwards,
            }),
        }))
    }
}

impl<'a> From<&'a Chunk> for StoredChunk<'a> {
    fn from(
        Chunk {
            at, bytes, masked, ..
        }: &'a Chunk,
    ) -> Self {
        let text = str::from_utf8(bytes).ok();
        Self {
            us: micros(*at),
            text: text.map(Cow::Borrowed),
            base64: text.is_none().then(|| BASE64.encode(bytes)),
            masked: masked
                .iter()
                .map(|range| (range.start, range.end))
                .collect(),
        }
    }
}

impl StoredChunk<'_> {
    fn into_chunk(self) -> Result<Chunk, base64::DecodeError> {
        let bytes = match self.text {
            Some(text) => text.into_owned().into_bytes(),
            None => BASE64.decode(self.base64.unwrap_or_default())?,
        };
        let masked = self
            .masked
            .into_iter()
            .map(|(start, end)| start..end)
            .collect();
        Ok(Chunk {
            masked,
            ..Chunk::new(time(self.us), bytes)
        })
    }
}

fn micros(at: Option<Duration>) -> Option<u64> {
    at.map(|at| at.as_micros() as u64)
}

fn time(micros: Option<u64>) -> Option<Duration> {
    micros.map(Duration::from_micros)
}
