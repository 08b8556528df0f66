//! Lists and decides the tool calls that wait for a person.

use a2alab_wire::a2a::extension::LIST_OPERATIONS;
use a2alab_wire::a2a::request::{A2aRequest, HttpRequest};
use a2alab_wire::event;
use a2alab_wire::protocols::{Protocol, control};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::agent::Agent;
use super::call::server_route;
use super::error::{Error, ErrorKind};
use crate::recorder::Request;

/// A tool call that waits for [`Agent::approve`] or [`Agent::deny`].
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Approval {
    /// The operation's id. Some servers use it again for a later call.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The call's arguments. Some servers do not send them.
    pub arguments: Option<Value>,
}

impl Approval {
    #[doc(hidden)]
    pub fn of(call: event::Approval) -> Self {
        Self {
            id: call.id,
            tool: call.tool,
            arguments: call.arguments,
        }
    }
}

impl Agent {
    /// Lists the tool calls that wait. Some servers have no route for this, and name a call only in
    /// the stream that waits for it.
    pub async fn approvals(&self) -> Result<Vec<Approval>, Error> {
        self.require_approvals()?;
        if !self.is_host() {
            return Err(Error::unsupported(
                format_args!(
                    "{} has no way to list the tool calls that wait",
                    self.wire_protocol()
                ),
                "`send`, `chat` and `trace` print each call's id as it comes; \
                 `approval reset` abandons them all",
            ));
        }
        let response = self.call(server_route("GET", LIST_OPERATIONS)).await?;
        let json = response.error_for_refusal()?.json();
        let listed = json["operations"]
            .as_array()
            .ok_or_else(|| Error::unexpected_reply("a list of tool calls"))?;
        let calls = listed.iter().filter_map(event::Approval::from_json);
        Ok(calls.map(Approval::of).collect())
    }

    /// Lists the tool calls that one task of `a2alab serve` waits on.
    #[doc(hidden)]
    pub async fn approvals_of(&self, task_id: &str) -> Result<Vec<Approval>, Error> {
        let response = self
            .call_on_task(A2aRequest::Get(task_id.to_owned()), task_id)
            .await?;
        let calls = response.reader.waiting_calls();
        Ok(calls.into_iter().map(Approval::of).collect())
    }

    /// Lets a waiting tool call run. Its stream then goes on, wherever it is being read.
    pub async fn approve(&self, id: &str) -> Result<(), Error> {
        self.decide(id, true).await
    }

    /// Skips a waiting tool call. The model is told, and the stream goes on.
    pub async fn deny(&self, id: &str) -> Result<(), Error> {
        self.decide(id, false).await
    }

    /// Abandons every waiting tool call. Returns how many there were, if the server says so.
    pub async fn reset_approvals(&self) -> Result<Option<u64>, Error> {
        let reply = self
            .post_approval_route(control::RESET_OPERATIONS, json!({}))
            .await?;
        Ok(control::reset_count(&reply))
    }

    /// Approves or denies a waiting tool call.
    #[doc(hidden)]
    pub async fn decide(&self, id: &str, approves: bool) -> Result<(), Error> {
        let route = if approves {
            control::APPROVE
        } else {
            control::DENY
        };
        let reply = self
            .post_approval_route(route, json!({"operation_id": id}))
            .await?;
        // An unknown id gets HTTP 200 too, so only the text of the reply tells them apart.
        match control::was_decided(&reply) {
            Some(true) => Ok(()),
            Some(false) => Err(Error::new(
                ErrorKind::NotFound,
                format_args!("the operation \"{id}\" was not found: no such tool call is waiting"),
                "it may have been decided already; take the id from the latest tool notice",
            )),
            None => Err(Error::unexpected_reply("a decision")),
        }
    }

    /// Posts to one of the approval routes, and returns the text of the server's reply.
    async fn post_approval_route(&self, route: &str, body: Value) -> Result<String, Error> {
        self.require_approvals()?;
        let request = Request::ServerRoute(HttpRequest::post(route, &body));
        let response = self.call(request).await?.error_for_refusal()?;
        Ok(control::reply_in(&response.body))
    }

    fn require_approvals(&self) -> Result<(), Error> {
        if self.has_control_routes() {
            return Ok(());
        }
        match self.wire_protocol() {
            Protocol::Other(protocol) => Err(Error::unsupported(
                format_args!("{protocol} has no tool approvals"),
                "it runs every task unasked",
            )),
            Protocol::A2a(_) => Err(Error::unsupported(
                "this agent has no routes for tool approvals",
                "A2A asks by the state input-required: answer with \
                 `a2alab send --task-id ID`, or in `a2alab chat`",
            )),
        }
    }
}
