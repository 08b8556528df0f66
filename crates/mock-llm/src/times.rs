//! Measures when a response began and ended, for the journal.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::response::Response;
use futures_util::TryStreamExt;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

/// The times of a response, in milliseconds after its request came.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub(crate) struct ResponseTimes {
    /// Milliseconds until the first byte of the response's body was sent. Null if none has been.
    pub first_byte_ms: Option<f64>,
    /// Milliseconds until the response ended, or the client left. Null while it is under way.
    pub end_ms: Option<f64>,
}

/// The times of a response that may still be under way.
#[derive(Clone, Debug, Default)]
pub(crate) struct SharedTimes(Arc<Mutex<ResponseTimes>>);

impl Serialize for SharedTimes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let times = *self.0.lock();
        times.serialize(serializer)
    }
}

/// Fills in the times of one response. Dropping it marks the end, however that came about.
pub(crate) struct ResponseTimer {
    start: Instant,
    times: SharedTimes,
}

impl ResponseTimer {
    pub fn start(times: SharedTimes) -> Self {
        Self {
            start: Instant::now(),
            times,
        }
    }

    /// Returns the response with this timer in its body, which the server drops at the end.
    pub fn watch(self, response: Response) -> Response {
        response.map(|body| {
            Body::from_stream(body.into_data_stream().inspect_ok(move |bytes| {
                if !bytes.is_empty() {
                    self.mark_first_byte();
                }
            }))
        })
    }

    fn mark_first_byte(&self) {
        let first_byte = &mut self.times.0.lock().first_byte_ms;
        first_byte.get_or_insert_with(|| self.elapsed_ms());
    }

    fn elapsed_ms(&self) -> f64 {
        self.start.elapsed().as_micros() as f64 / 1000.0
    }
}

impl Drop for ResponseTimer {
    fn drop(&mut self) {
        self.times.0.lock().end_ms = Some(self.elapsed_ms());
    }
}
