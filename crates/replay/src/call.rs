//! One call, as it is kept for a replay.

use a2alab_capture::{Chunk, End, Ending, Record, Request, Response};
use a2alab_http::player::{BodyEdit, RecordedBody, RecordedResponse, ResponsePlan};
use a2alab_wire::protocols::Expectation;
use jiff::Timestamp;

use crate::content::ReplyContent;
use crate::request::{CallKind, ReadRequest};

/// A request, and what came back.
#[derive(Clone, Debug)]
pub struct RecordedCall {
    pub request: Request,
    /// Its status is 0 if no response came.
    pub response: Response,
    pub body: RecordedBody,
    pub end: End,
    /// The name of the file that it was read from.
    pub file: Option<String>,
}

impl RecordedCall {
    /// Begins a call. Until it is given another end, it counts as one that its caller has left.
    pub fn new(request: Request) -> Self {
        Self {
            request,
            response: Response::default(),
            body: RecordedBody::default(),
            end: End::new(None, Ending::Interrupted),
            file: None,
        }
    }

    /// Takes in a record of the response.
    pub fn add(&mut self, record: Record) {
        match record {
            Record::Response(response) => self.response = response,
            Record::Chunk(chunk) => self.body.push(&chunk),
            Record::End(end) => self.end = end,
            Record::Card(_) | Record::Request(_) | Record::Poll(_) | Record::Trailers { .. } => {}
        }
    }

    pub fn has_response(&self) -> bool {
        self.response.status != 0
    }

    pub fn started(&self) -> Option<Timestamp> {
        self.request.start_time()
    }

    /// Returns the name of its case, which is empty if it has none.
    pub fn case(&self) -> &str {
        self.request.case.as_ref().map_or("", |case| &case.name)
    }

    pub fn service(&self) -> &str {
        self.request.service.as_deref().unwrap_or_default()
    }

    pub(crate) fn chunks(&self) -> impl Iterator<Item = Chunk> {
        let chunks = self.body.chunks(Vec::new()).into_iter();
        chunks.map(|(at, bytes)| Chunk::new(Some(at), bytes))
    }

    pub fn content(&self) -> ReplyContent {
        ReplyContent::read(&ReadRequest::new(&self.request), &self.body.bytes)
    }

    /// Plans the response with the `edits` made, at `speed` times its pace.
    pub fn plan(&self, edits: Vec<BodyEdit>, speed: f64) -> ResponsePlan {
        let response = RecordedResponse {
            head: &self.response,
            body: &self.body,
            trailers: None,
            end: &self.end,
        };
        response.plan(edits, speed)
    }

    /// Says what went wrong, if the service failed to answer. An error from a tool, or a peer's task
    /// that failed, is an answer.
    pub fn failure(&self) -> Option<String> {
        let request = ReadRequest::new(&self.request);
        if request.expectation() == Expectation::Nothing {
            return None;
        }
        let does_work = request.kind() != CallKind::Other;
        let cause = || self.end.detail.as_deref().unwrap_or("the caller hung up");
        match self.response.status {
            0 => Some(format!("got no response ({})", cause())),
            status @ (401 | 403 | 408 | 429 | 500..) => Some(format!("got HTTP {status}")),
            status @ 400.. if does_work => Some(format!("got HTTP {status}")),
            300..400 if self.redirects_elsewhere() => {
                Some("was redirected to another host, which a replay would reach".to_owned())
            }
            300.. => None,
            _ => match self.end.how {
                Ending::Interrupted => None,
                Ending::Closed if does_work => self.failure_in_body(&request),
                Ending::Closed => None,
                _ => Some(format!("broke off ({})", cause())),
            },
        }
    }

    fn failure_in_body(&self, request: &ReadRequest<'_>) -> Option<String> {
        if request.kind() != CallKind::Model {
            return None;
        }
        let content = ReplyContent::read(request, &self.body.bytes);
        match content.error {
            Some(message) => Some(format!("ended in an error ({message})")),
            None if !content.is_finished => Some("ended before its reply did".to_owned()),
            None => None,
        }
    }

    /// The recorder has made a redirect within the service relative.
    fn redirects_elsewhere(&self) -> bool {
        let target = self.response.header("location");
        target.is_some_and(|target| target.contains("//"))
    }
}
