//! One request with one reply, and the error that the reply amounts to.

use std::sync::Arc;

use a2alab_capture::Record;
use a2alab_check::report::Run;
use a2alab_check::{AgentError, Options, Reader};
use a2alab_wire::MIB;
use a2alab_wire::a2a::A2aVariant;
use a2alab_wire::a2a::error_code::Code;
use a2alab_wire::a2a::grpc::Codec;
use a2alab_wire::a2a::request::A2aRequest;
use a2alab_wire::frames::DEFAULT_MAX_EVENT_SIZE;
use a2alab_wire::protocols::Protocol;
use serde_json::Value;

use super::{Agent, Error, ErrorKind};
use crate::{Exchange, Request, Update};

pub(super) struct Answered {
    pub(super) run: Run,
    pub(super) reader: Reader,
    pub(super) body: Vec<u8>,
}

/// `rules` as a client needs them: with the whole task, and nothing that only a report shows.
pub(super) fn client_options(rules: Options) -> Options {
    Options {
        keep_task: true,
        keep_entries: false,
        mirror_clients: false,
        keep_no_body: true,
        ..rules
    }
}

impl Agent {
    /// Fails only if no reply came, or if it refuses the credentials.
    pub(super) async fn call(&self, request: impl Into<Request>) -> Result<Answered, Error> {
        let request = request.into();
        let operation = request.ask().map(A2aRequest::operation);
        let mut exchange =
            Exchange::new(&self.client, Arc::new(client_options(Options::default())));
        exchange.send(&self.client, request, self.client.timeout());
        let mut body = Vec::new();
        while let Some(update) = exchange.next().await {
            if let Update::Record(Record::Chunk(chunk)) = update {
                body.extend_from_slice(&chunk.bytes);
            }
            if body.len() > DEFAULT_MAX_EVENT_SIZE {
                let message = format!(
                    "the reply from {} is past a limit: a reply may be {} MiB",
                    self.client.address(),
                    DEFAULT_MAX_EVENT_SIZE / MIB
                );
                return Err(Error::new(
                    ErrorKind::InvalidInput,
                    message,
                    "check that the address is the agent's",
                ));
            }
        }
        if let Some(json) = operation
            .filter(|_| self.speech() == Protocol::A2a(A2aVariant::GRPC))
            .and_then(|it| Codec::of_reply(it).read(&body).ok())
        {
            body = json.to_string().into_bytes();
        }
        let run = exchange.finish().await;
        let refused =
            Error::of_refused(&run).filter(|error| error.kind() == ErrorKind::CredentialsRefused);
        Error::of_broken(&run).or(refused).map_or(
            Ok(Answered {
                run,
                reader: exchange.analysis.reader,
                body,
            }),
            Err,
        )
    }
}

impl Answered {
    pub(super) fn succeeded(self) -> Result<Self, Error> {
        Error::of_refused(&self.run).map_or(Ok(self), Err)
    }

    /// The body, or the `result` in it. Null if it is not JSON.
    pub(super) fn json(&self) -> Value {
        let mut json: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        if json.get("jsonrpc").is_some() {
            json["result"].take()
        } else {
            json
        }
    }

    pub(super) fn code(&self) -> Option<Code> {
        Code::of(&self.reader.error()?.json)
    }

    pub(super) fn lacks_the_operation(&self) -> bool {
        matches!(
            self.code(),
            Some(Code::MethodNotFound | Code::UnsupportedOperation)
        ) || self
            .reader
            .error()
            .is_some_and(|error| error.json["code"] == "UNIMPLEMENTED")
            || matches!(self.run.http_status, Some(404 | 405 | 501))
    }
}

/// Servers without error codes say it by HTTP status, or in words.
pub(super) fn is_unknown_task(run: &Run, error: Option<&AgentError>) -> bool {
    match error.and_then(|error| Code::of(&error.json)) {
        Some(code) => code == Code::TaskNotFound,
        None => error.is_some_and(|error| {
            let words = error.message.to_lowercase();
            (run.http_status == Some(404) && words != "not found")
                || (words.contains("task") && words.contains("not found"))
        }),
    }
}

pub(super) fn unknown_task(id: &str) -> Error {
    let help = "check the id with `a2alab task list`; an agent that restarts may forget its tasks";
    Error::new(
        ErrorKind::NotFound,
        format_args!("the agent has no task \"{id}\""),
        help,
    )
}
