//! Posts one batch of spans to a collector, and reads its reply.

use std::sync::Arc;
use std::time::Duration;

use a2alab_check::{masked, safe, seconds};
use a2alab_http::address::with_segments;
use a2alab_http::client::{HttpClient, OutgoingRequest, read_body};
use a2alab_http::serve::header;
use a2alab_http::{Address, Header, Settings, TransportError};
use a2alab_runner::Problem;
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use prost::Message;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Method, StatusCode};

use crate::proto::{ExportResponse, PartialSuccess, RpcStatus};

const HEADERS_VARIABLE: &str = "OTEL_EXPORTER_OTLP_HEADERS";
const TIMEOUT_VARIABLE: &str = "OTEL_EXPORTER_OTLP_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// The pause before each further try, unless the collector asks for another.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const MAX_REPLY_SIZE: usize = 64 * 1024;
const QUOTE_COLUMNS: usize = 200;
const ADDRESS_HELP: &str =
    "give --otlp the address of a running collector's OTLP/HTTP port, which is usually 4318";

/// A collector, with a client of its own that has none of the agent's credentials.
pub struct Collector {
    client: HttpClient,
}

/// Why a batch was not taken, and the next step.
#[derive(Clone, PartialEq)]
pub(crate) struct ExportError {
    pub cause: String,
    pub help: &'static str,
}

struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Collector {
    /// Checks the address, and reads the headers and the timeout from the environment.
    pub fn new(address: &str) -> Result<Self, Problem> {
        let Address(mut url) = address.parse::<Address>().map_err(|error| {
            Problem::new(
                format_args!("--otlp is not an address: {error}"),
                ADDRESS_HELP,
            )
        })?;
        if !url.path().trim_end_matches('/').ends_with("/v1/traces") {
            url = with_segments(&url, ["v1", "traces"]);
        }
        let mut settings = Settings::new(Address(url));
        settings.timeout = timeout(&variable(TIMEOUT_VARIABLE))?;
        for (header, value) in headers(&variable(HEADERS_VARIABLE))? {
            settings.credentials.headers.push(header);
            // Whatever its name, it may be a key that a refusal repeats.
            settings.credentials.known_to_agent.push(value);
        }
        let credentials = settings
            .resolve_credentials(None)
            .map_err(|error| Problem::new(format_args!("--otlp: {error}"), ADDRESS_HELP))?;
        Ok(Self {
            client: HttpClient::new(Arc::new(settings), credentials),
        })
    }

    pub(crate) fn address(&self) -> &Address {
        &self.client.settings().address
    }

    /// Sends an encoded request, and tries again where OTLP allows it. A redirect is not followed.
    pub(crate) async fn send(&self, body: Bytes) -> Result<PartialSuccess, ExportError> {
        let limit = self.client.settings().timeout;
        let mut pauses = PAUSES.into_iter();
        loop {
            let Ok(posted) = tokio::time::timeout(limit, self.post(body.clone())).await else {
                return Err(ExportError {
                    cause: format!("it gave no reply in {}", seconds(limit)),
                    help: "check the collector, or raise OTEL_EXPORTER_OTLP_TIMEOUT",
                });
            };
            let pause = pauses.next().and_then(|usual| match &posted {
                Ok(reply) => reply.pause_before_retry(usual),
                Err(_) => Some(usual),
            });
            if let Some(pause) = pause {
                tokio::time::sleep(pause).await;
                continue;
            }
            let reply = posted.map_err(|error| ExportError {
                cause: format!("the connection failed: {error}"),
                help: ADDRESS_HELP,
            })?;
            return self.read(&reply);
        }
    }

    async fn post(&self, body: Bytes) -> Result<Reply, TransportError> {
        let mut request = OutgoingRequest::get(self.address().0.clone());
        request.method = Method::POST;
        let media_type = HeaderValue::from_static("application/x-protobuf");
        request.headers.insert(CONTENT_TYPE, media_type);
        let prepared = self.client.prepare(&request).await?;
        let response = self
            .client
            .send_unchanged(&prepared, &request, body)
            .await?;
        let status = response.status();
        let headers = response.headers().clone();
        let body = read_body(response, MAX_REPLY_SIZE, &self.client.mask).await?;
        Ok(Reply {
            status,
            headers,
            body: body.unwrap_or_default(),
        })
    }

    fn read(&self, reply: &Reply) -> Result<PartialSuccess, ExportError> {
        if !reply.status.is_success() {
            return Err(self.refusal(reply));
        }
        if reply.is_a_page() {
            return Err(ExportError {
                cause: "it answered with a web page".to_owned(),
                help: ADDRESS_HELP,
            });
        }
        // Some backends answer in JSON of their own.
        let response = ExportResponse::decode(&reply.body[..]).unwrap_or_default();
        let mut partial = response.partial_success.unwrap_or_default();
        partial.error_message = self.quote(&partial.error_message);
        Ok(partial)
    }

    fn refusal(&self, reply: &Reply) -> ExportError {
        let text = match RpcStatus::decode(&reply.body[..]) {
            _ if reply.is_a_page() => String::new(),
            Ok(status) if !status.message.is_empty() => status.message,
            _ => String::from_utf8_lossy(&reply.body).into_owned(),
        };
        let mut cause = format!("it answered HTTP {}", reply.status.as_u16());
        if !text.trim().is_empty() {
            cause += &format!(": {}", self.quote(&text));
        }
        let help = match reply.status.as_u16() {
            401 | 403 => "give its credentials in OTEL_EXPORTER_OTLP_HEADERS, as NAME=VALUE",
            300..=399 => "a redirect is not followed: give --otlp the address that it leads to",
            404 | 405 | 415 => ADDRESS_HELP,
            _ => "see the collector's log",
        };
        ExportError { cause, help }
    }

    /// Makes the collector's own words fit to print.
    fn quote(&self, text: &str) -> String {
        safe::start(&masked(&self.client.mask.text(text.trim())), QUOTE_COLUMNS)
    }
}

impl Reply {
    fn is_a_page(&self) -> bool {
        header(&self.headers, CONTENT_TYPE.as_str()).is_some_and(|name| name.contains("html"))
    }

    /// Returns `None` unless the collector is only busy, and will not be for long.
    fn pause_before_retry(&self, usual: Duration) -> Option<Duration> {
        let asked = header(&self.headers, RETRY_AFTER.as_str());
        let asked = asked.and_then(|text| text.trim().parse().ok());
        let pause = asked.map_or(usual, Duration::from_secs);
        (matches!(self.status.as_u16(), 429 | 502..=504) && pause <= LONGEST_PAUSE).then_some(pause)
    }
}

fn variable(name: &str) -> String {
    let value = std::env::var_os(name).unwrap_or_default();
    value.to_string_lossy().trim().to_owned()
}

fn timeout(milliseconds: &str) -> Result<Duration, Problem> {
    match milliseconds.parse::<u64>() {
        Ok(count @ 1..) => Ok(Duration::from_millis(count)),
        _ if milliseconds.is_empty() => Ok(DEFAULT_TIMEOUT),
        _ => Err(Problem::new(
            format_args!("{TIMEOUT_VARIABLE} is not a number above 0"),
            "give it in milliseconds, such as 10000",
        )),
    }
}

/// Reads `name=value,name=value`, and returns each header with its decoded value.
fn headers(list: &str) -> Result<Vec<(Header, String)>, Problem> {
    let read = |pair: &str| {
        let (name, value) = pair
            .split_once('=')
            .filter(|(name, _)| !name.contains(':'))?;
        let value = percent_decode_str(value.trim()).decode_utf8().ok()?;
        let header: Header = format!("{name}: {value}").parse().ok()?;
        Some((header, value.into_owned()))
    };
    let pairs = list.split(',').filter(|pair| !pair.trim().is_empty());
    let headers: Option<Vec<_>> = pairs.map(read).collect();
    headers.ok_or_else(|| {
        Problem::new(
            format_args!("{HEADERS_VARIABLE} is not a list of headers"),
            "write it as NAME=VALUE,NAME=VALUE, with %2C for a comma in a value",
        )
    })
}
