//! Sends the probes' requests, each marked with what it is for.

use std::sync::atomic::Ordering;
use std::time::Duration;

use a2alab_capture::{Ending, ProbePurpose};
use a2alab_client::{Connection, Request};
use a2alab_wire::a2a::request::{A2aRequest, HttpRequest, Operation, Outgoing, PushRequest};
use serde_json::Value;
use tokio::time::timeout;

use crate::context::ProbeContext;
use crate::exchange::{ProbeExchange, SharedState};

/// The timeout of a request that makes the agent call no model.
pub(crate) const QUICK_TIMEOUT: Duration = Duration::from_secs(10);

impl ProbeContext {
    /// Sends a request, perhaps with other credentials or over another binding, and returns before
    /// any of its response is read.
    pub(crate) fn start_as(
        &self,
        agent: &Connection,
        request: impl Into<Request>,
        purpose: ProbePurpose,
    ) -> ProbeExchange {
        let request = request.into();
        let is_message = matches!(request.a2a(), Some(A2aRequest::Send(_)));
        if is_message {
            self.messages_sent.fetch_add(1, Ordering::Relaxed);
        }
        let takes_long = is_message || matches!(request.a2a(), Some(A2aRequest::Subscribe(_)));
        let limit = if takes_long {
            agent.timeout()
        } else {
            agent.timeout().min(QUICK_TIMEOUT)
        };
        let shared = SharedState {
            probe: *self.current_probe.lock(),
            ..self.shared.clone()
        };
        ProbeExchange::start(agent, request, limit, purpose, shared)
    }

    /// Sends a request whose reply is not the ordinary answer to the prompt, and reads none of it.
    pub(crate) fn start(&self, request: A2aRequest) -> ProbeExchange {
        let purpose = if request.operation().streams() {
            ProbePurpose::Disturbed
        } else {
            ProbePurpose::Query
        };
        self.start_as(&self.agent, request, purpose)
    }

    /// Like [`Self::start`], and reads the whole response.
    pub(crate) async fn call(&self, request: A2aRequest) -> ProbeExchange {
        self.start(request).finished().await
    }

    /// Sends the user's prompt, and reads the whole reply. Every rule applies to it.
    pub(crate) async fn send_prompt(&self, agent: &Connection, message: Outgoing) -> ProbeExchange {
        let request = A2aRequest::Send(message);
        let exchange = self.start_as(agent, request, ProbePurpose::Ordinary);
        exchange.finished().await
    }

    /// Sends a message that should be refused, and reads just far enough to see whether it is.
    pub(crate) async fn try_to_send(&self, message: Outgoing) -> ProbeExchange {
        let request = A2aRequest::Send(message);
        let mut exchange = self.start_as(&self.agent, request, ProbePurpose::Query);
        exchange.read_first_reply().await;
        exchange
    }

    /// Makes a subscription that should be refused at once, and hangs up if it stays open.
    pub(crate) async fn try_to_subscribe(&self, id: &str) -> ProbeExchange {
        let request = A2aRequest::Subscribe(id.to_owned());
        let mut exchange = self.start_as(&self.agent, request, ProbePurpose::Query);
        if timeout(QUICK_TIMEOUT / 2, exchange.finish()).await.is_err() {
            exchange.hang_up(Ending::TimedOut).await;
        }
        exchange
    }

    /// Writes a request with any parameters, valid or not, in the protocol that the agent speaks.
    pub(crate) fn write(&self, operation: Operation, params: Value) -> HttpRequest {
        let tenant = self.agent.tenant();
        operation.write(params, self.protocol, tenant.as_deref(), "probe")
    }

    /// Sends a request as it is written, and reads its whole response.
    pub(crate) async fn call_raw(&self, request: HttpRequest) -> ProbeExchange {
        let exchange = self.start_as(&self.agent, Request::Raw(request), ProbePurpose::Query);
        exchange.finished().await
    }

    pub(crate) async fn get_task(&self, id: &str) -> ProbeExchange {
        self.call(A2aRequest::Get(id.to_owned())).await
    }

    pub(crate) async fn cancel_task(&self, id: &str) -> ProbeExchange {
        self.call(A2aRequest::Cancel(id.to_owned())).await
    }

    pub(crate) async fn configure_push(&self, task: &str, request: &PushRequest) -> ProbeExchange {
        let params = request.params(task, self.protocol.encoding());
        self.call_raw(self.write(request.operation(), params)).await
    }
}
