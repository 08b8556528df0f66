//! Plays one reply, fault and all. It gives frames and pauses, and leaves the waiting to its caller.

use std::iter;
use std::time::Duration;

use axum::http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderMap, HeaderValue, StatusCode};

use crate::Api;
use crate::answer::Step;
use crate::api::Writer;
use crate::failure::Failure;
use crate::pacer::Pacer;
use crate::script::{Fault, Reply};

const JSON: &str = "application/json";
const EVENT_STREAM: &str = "text/event-stream";
/// Dropping a connection discards what has not been flushed yet.
const TIME_TO_FLUSH: Duration = Duration::from_millis(50);

/// Each piece of a body, and the pause before it.
pub(crate) type Frames = Box<dyn Iterator<Item = (Duration, String)> + Send>;

pub(crate) struct Performance {
    /// Before the headers.
    pub wait: Duration,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub frames: Frames,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Clean,
    Dropped { after: Duration },
    Never,
}

impl Performance {
    pub fn new(reply: &Reply, writer: Writer, mut pacer: Pacer, is_streamed: bool) -> Self {
        let failure = match reply.fault {
            Some(Fault::StreamError) if !is_streamed => Some(Failure::internal()),
            fault => fault.and_then(Fault::http_error),
        };
        if let Some(failure) = failure {
            let retry_after = reply.retry_after.map(|pause| pause.0);
            return Self {
                wait: pacer.first_token(),
                ..Self::error(writer.api, &failure, retry_after)
            };
        }
        let mut performance = match reply.fault {
            // With no frame to wait for, nothing is flushed before the drop: not even the headers.
            Some(Fault::ConnectionReset) => Self::bodiless(
                &mut pacer,
                Ending::Dropped {
                    after: Duration::ZERO,
                },
            ),
            Some(Fault::StreamDisconnect) => Self::bodiless(
                &mut pacer,
                Ending::Dropped {
                    after: TIME_TO_FLUSH,
                },
            ),
            Some(Fault::Stall) => Self::bodiless(&mut pacer, Ending::Never),
            Some(Fault::EmptyBody) => Self::bodiless(&mut pacer, Ending::Clean),
            fault if is_streamed => Self::streamed(writer, pacer, fault),
            fault => Self::unstreamed(&writer, pacer, fault),
        };
        if reply.fault == Some(Fault::PartialDisconnect) {
            performance.ending = Ending::Dropped {
                after: TIME_TO_FLUSH,
            };
            performance.headers.remove(CONTENT_LENGTH);
        }
        let is_mislabelled = reply.fault == Some(Fault::WrongContentType);
        let media_type = if is_streamed == is_mislabelled {
            JSON
        } else {
            EVENT_STREAM
        };
        performance
            .headers
            .insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        performance
    }

    fn of(frames: Frames) -> Self {
        let headers = HeaderMap::from_iter([(CACHE_CONTROL, HeaderValue::from_static("no-cache"))]);
        Self {
            wait: Duration::ZERO,
            status: StatusCode::OK,
            headers,
            frames,
            ending: Ending::Clean,
        }
    }

    fn of_body(body: String) -> Self {
        let length = body.len();
        let mut performance = Self::of(Box::new(iter::once((Duration::ZERO, body))));
        performance.headers.insert(CONTENT_LENGTH, length.into());
        performance
    }

    fn bodiless(pacer: &mut Pacer, ending: Ending) -> Self {
        Self {
            wait: pacer.first_token(),
            ending,
            ..Self::of(Box::new(iter::empty()))
        }
    }

    fn error(api: Api, failure: &Failure, retry_after: Option<Duration>) -> Self {
        let mut performance = Self::of_body(failure.to_json(Some(api)).to_string());
        performance
            .headers
            .insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        if let Some(millis) = retry_after.and_then(|wait| u64::try_from(wait.as_millis()).ok()) {
            // The standard header has whole seconds. The official SDKs prefer the other.
            performance
                .headers
                .insert(RETRY_AFTER, millis.div_ceil(1000).into());
            performance.headers.insert("retry-after-ms", millis.into());
        }
        Self {
            status: failure.status(),
            ..performance
        }
    }

    fn streamed(mut writer: Writer, mut pacer: Pacer, fault: Option<Fault>) -> Self {
        let half = || writer.answer.steps_to_half();
        let (healthy_steps, last_step) = match fault {
            Some(Fault::StreamEof) => (1, None),
            Some(Fault::PartialDisconnect | Fault::PartialEof) => (half(), None),
            Some(Fault::StreamError) => (half(), Some(Step::Fail)),
            Some(Fault::MalformedJson | Fault::MalformedEvent) => (half(), Some(Step::Malformed)),
            _ => (usize::MAX, None),
        };
        let steps = writer.answer.steps().take(healthy_steps).chain(last_step);
        Self::of(Box::new(steps.map(move |step| {
            let frames = match (step, fault) {
                (Step::Malformed, Some(Fault::MalformedJson)) => {
                    writer.frames(step).replace('}', "")
                }
                _ => writer.frames(step),
            };
            (pacer.before(step), frames)
        })))
    }

    /// It takes as long as the stream would.
    fn unstreamed(writer: &Writer, mut pacer: Pacer, fault: Option<Fault>) -> Self {
        let mut body = writer.document().to_string();
        match fault {
            Some(Fault::StreamEof) => body.truncate(1),
            Some(Fault::PartialDisconnect | Fault::PartialEof | Fault::MalformedJson) => {
                body.truncate(body.floor_char_boundary(body.len() / 2));
            }
            Some(Fault::MalformedEvent) => body = "{}".to_owned(),
            _ => {}
        }
        let wait = writer.answer.steps().map(|step| pacer.before(step)).sum();
        Self {
            wait,
            ..Self::of_body(body)
        }
    }
}
