//! Tool calls that wait for a person.

use a2alab_wire::a2a::extension::LIST_OPERATIONS;
use a2alab_wire::a2a::request::{A2aRequest, HttpRequest};
use a2alab_wire::event;
use a2alab_wire::protocols::{Protocol, control};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::tasks::unreadable;
use super::{Agent, Error, ErrorKind};
use crate::Request;

/// A tool call that waits for [`Agent::approve`] or [`Agent::deny`].
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Approval {
    /// The operation's id. Nova may use it again for a later call.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// Nova does not tell them.
    pub arguments: Option<Value>,
}

impl Approval {
    #[doc(hidden)]
    pub fn of(
        event::Approval {
            id,
            tool,
            arguments,
        }: event::Approval,
    ) -> Self {
        Self {
            id,
            tool,
            arguments,
        }
    }
}

impl Agent {
    /// The tool calls that wait. Nova has no route for this: it tells only the stream that waits.
    pub async fn approvals(&self) -> Result<Vec<Approval>, Error> {
        self.require_approvals()?;
        if !self.is_host() {
            return Err(Error::unsupported(
                format_args!(
                    "{} has no way to list the tool calls that wait",
                    self.speech()
                ),
                "`send`, `chat` and `trace` print each call's id as it comes; `approval reset` abandons them all",
            ));
        }
        let json = self
            .call(Request::ServerRoute(HttpRequest::new(
                "GET",
                LIST_OPERATIONS,
            )))
            .await?
            .succeeded()?
            .json();
        let listed = json["operations"]
            .as_array()
            .ok_or_else(|| unreadable("a list of tool calls"))?;
        Ok(listed
            .iter()
            .filter_map(event::Approval::from_json)
            .map(Approval::of)
            .collect())
    }

    /// Those that one task of a host waits on.
    #[doc(hidden)]
    pub async fn approvals_of(&self, task_id: &str) -> Result<Vec<Approval>, Error> {
        let answered = self
            .call_on_task(A2aRequest::Get(task_id.to_owned()), task_id)
            .await?;
        Ok(answered
            .reader
            .waiting_calls()
            .into_iter()
            .map(Approval::of)
            .collect())
    }

    /// Lets a waiting tool call run. Its stream then goes on, wherever it is being read.
    pub async fn approve(&self, id: &str) -> Result<(), Error> {
        self.decide(id, true).await
    }

    /// Skips a waiting tool call. The model is told, and the stream goes on.
    pub async fn deny(&self, id: &str) -> Result<(), Error> {
        self.decide(id, false).await
    }

    /// Abandons every waiting tool call, and returns how many there were, if the server tells.
    pub async fn reset_approvals(&self) -> Result<Option<u64>, Error> {
        Ok(control::reset_count(
            &self.operate(control::RESET_OPERATIONS, json!({})).await?,
        ))
    }

    #[doc(hidden)]
    pub async fn decide(&self, id: &str, approves: bool) -> Result<(), Error> {
        let route = if approves {
            control::APPROVE
        } else {
            control::DENY
        };
        // An unknown id gets 200 too, so only the words tell.
        match control::was_decided(&self.operate(route, json!({"operation_id": id})).await?) {
            Some(true) => Ok(()),
            Some(false) => Err(Error::new(
                ErrorKind::NotFound,
                format_args!("the operation \"{id}\" was not found: no such tool call is waiting"),
                "it may have been decided already; take the id from the latest tool notice",
            )),
            None => Err(unreadable("a decision")),
        }
    }

    /// What the server says to it.
    async fn operate(&self, route: &str, body: Value) -> Result<String, Error> {
        self.require_approvals()?;
        let answered = self
            .call(Request::ServerRoute(HttpRequest::post(route, &body)))
            .await?
            .succeeded()?;
        Ok(control::reply_in(&answered.body))
    }

    fn require_approvals(&self) -> Result<(), Error> {
        match self.speech() {
            _ if self.has_control_routes() => Ok(()),
            Protocol::Other(protocol) => Err(Error::unsupported(
                format_args!("{protocol} has no tool approvals"),
                "it runs every task unasked",
            )),
            Protocol::A2a(_) => Err(Error::unsupported(
                "this agent has no routes for tool approvals",
                "A2A asks by the state input-required: answer with `a2alab send --task-id ID`, or in `a2alab chat`",
            )),
        }
    }
}
