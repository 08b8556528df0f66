//! Reports the progress of one forwarded call to the queue.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{End, Ending};
use a2alab_http::TransportError;
use a2alab_wire::a2a::card::Card;
use bytes::Bytes;
use http_body_util::BodyExt;

use crate::queue::{EventQueue, ProxyEvent};
use crate::relay::RelayedRequest;

/// How long the agent has to end its body after the client has disconnected.
const DISCONNECT_GRACE: Duration = Duration::from_millis(100);
const CLIENT_DISCONNECTED: &str = "the client went away";

/// Puts the events of one call on the queue. If it is dropped before the end, the client has
/// disconnected.
pub(crate) struct CallRecorder {
    queue: EventQueue,
    /// The call's number. It is `None` for a request that is not a call, and once recording is
    /// over.
    call: Option<u64>,
    pub request: Arc<RelayedRequest>,
}

impl CallRecorder {
    pub fn new(
        queue: &EventQueue,
        mut call: Option<u64>,
        request: Arc<RelayedRequest>,
        card: Option<Arc<Card>>,
    ) -> Self {
        if let Some(number) = call
            && !queue.push(ProxyEvent::Request {
                call: number,
                request: request.clone(),
                card,
            })
        {
            queue.count_missed_call();
            call = None;
        }
        Self {
            queue: queue.clone(),
            call,
            request,
        }
    }

    pub fn head(&mut self, response: &reqwest::Response) {
        let at = self.request.elapsed();
        self.report(|call| ProxyEvent::Head {
            call,
            at,
            version: response.version(),
            status: response.status(),
            headers: response.headers().clone(),
            injected: response.extensions().get().copied(),
        });
    }

    /// Reports a copy of `bytes`, since a slice would keep the connection's whole read buffer
    /// alive.
    pub fn body(&mut self, at: Duration, bytes: &[u8]) {
        if !self.request.keeps_bodies() {
            return;
        }
        self.report(|call| ProxyEvent::Body {
            call,
            at,
            bytes: Bytes::copy_from_slice(bytes),
        });
    }

    pub fn end(&mut self, end: End) {
        if let Some(call) = self.call.take() {
            self.queue.push(ProxyEvent::End { call, end });
        }
    }

    /// Ends the call because its body is whole.
    pub fn close(&mut self) {
        self.end(self.request.end(Ending::Closed));
    }

    /// Ends the recording before the body is whole.
    pub fn interrupt(&mut self, cause: &str) {
        self.end(self.interrupted_now(cause));
    }

    /// Ends a call whose client has disconnected, given the `rest` of the agent's body.
    ///
    /// Many clients hang up at the last event, and may beat the agent's own close. If the body ends
    /// in a moment with no more data, the client had all of it, and the call is closed.
    pub async fn end_after_disconnect(mut self, rest: reqwest::Body) {
        if self.call.is_none() {
            return;
        }
        let interrupted = self.interrupted_now(CLIENT_DISCONNECTED);
        match tokio::time::timeout(DISCONNECT_GRACE, ends_without_data(rest)).await {
            Ok(true) => self.close(),
            Ok(false) | Err(_) => self.end(interrupted),
        }
    }

    fn interrupted_now(&self, cause: &str) -> End {
        self.request
            .end(TransportError::new(Ending::Interrupted, cause))
    }

    fn report(&mut self, event: impl FnOnce(u64) -> ProxyEvent) {
        if let Some(call) = self.call
            && !self.queue.push(event(call))
        {
            self.interrupt("recording fell too far behind, so the rest is forwarded but not read");
        }
    }
}

impl Drop for CallRecorder {
    fn drop(&mut self) {
        self.interrupt(CLIENT_DISCONNECTED);
    }
}

async fn ends_without_data(mut body: reqwest::Body) -> bool {
    while let Some(frame) = body.frame().await {
        let Ok(frame) = frame else { return false };
        if frame.data_ref().is_some_and(|data| !data.is_empty()) {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use std::io;

    use a2alab_http::Settings;
    use a2alab_http::client::OutgoingRequest;
    use futures_util::{StreamExt, stream};
    use http_body::Frame;
    use http_body_util::StreamBody;

    use super::*;
    use crate::queue::HEAD_SIZE;
    use crate::relay::Relay;

    fn request() -> Arc<RelayedRequest> {
        let head = OutgoingRequest::get("http://agent".parse().unwrap());
        let settings = Settings::new("agent".parse().unwrap());
        let relay = Relay::tap(settings, Default::default());
        Arc::new(RelayedRequest::new(&relay, head, Bytes::new(), false))
    }

    #[test]
    fn a_full_queue_ends_the_recording_and_counts_the_calls_that_it_missed() {
        let (queue, events) = EventQueue::with_capacity(HEAD_SIZE + 1000);
        let mut recorder = CallRecorder::new(&queue, Some(1), request(), None);
        for size in [500, 500, 1] {
            recorder.body(Duration::ZERO, &vec![0; size]);
        }
        drop(CallRecorder::new(&queue, Some(2), request(), None));
        drop(recorder);

        let seen: Vec<_> = events.try_iter().map(|queued| queued.event).collect();
        let [
            ProxyEvent::Request { call: 1, .. },
            ProxyEvent::Body { .. },
            ProxyEvent::End { call: 1, end },
        ] = &seen[..]
        else {
            panic!()
        };
        assert!(end.detail.as_ref().unwrap().contains("too far behind"));
        assert_eq!(queue.take_missed_calls(), 1);
        assert_eq!(
            CallRecorder::new(&queue, Some(3), request(), None).call,
            Some(3)
        );
    }

    #[tokio::test(start_paused = true)]
    async fn after_a_disconnect_only_a_body_that_soon_ends_with_no_more_data_is_closed() {
        for (delay, last_frame, expected) in [
            (50, Ok(""), Ending::Closed),
            (50, Ok("more"), Ending::Interrupted),
            (50, Err(io::Error::other("cut")), Ending::Interrupted),
            (150, Ok(""), Ending::Interrupted),
        ] {
            let frames = stream::once(tokio::time::sleep(Duration::from_millis(delay)))
                .zip(stream::iter([last_frame]))
                .map(|((), frame)| frame.map(|data| Frame::data(Bytes::from(data))));
            let (queue, events) = EventQueue::new();
            let recorder = CallRecorder::new(&queue, Some(1), request(), None);
            recorder
                .end_after_disconnect(reqwest::Body::wrap(StreamBody::new(frames)))
                .await;
            let ProxyEvent::End { end, .. } = events.try_iter().last().unwrap().event else {
                panic!()
            };
            assert_eq!(end.how, expected);
        }
    }
}
