//! One message and the reply to it.

mod approvals;
mod cancel;
mod events;
mod follower;

use std::pin::Pin;
use std::task::{Context, Poll};

use a2alab_capture::Record;
use a2alab_check::{Options, TurnEvent};
use a2alab_wire::a2a::request::Waiting;
pub use follower::require_parts;
use follower::{Follower, Opening};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::{Agent, Approval, Error, ErrorKind, Finding, Message, Part, State};

/// Events that may wait for a slow reader before the agent is made to.
const QUEUE_LENGTH: usize = 64;

/// Something that happens during a [`Turn`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// More of the answer.
    Text(String),
    /// The agent took back what it had said. This is the whole answer so far.
    Replaced(String),
    /// Text in a working task's status. If it turns out to be the answer, it comes again as `Text`.
    Progress(String),
    /// The task's state changed.
    State(State),
    /// The agent called this tool.
    ToolCall(String),
    /// Nothing more comes until this is decided, here or anywhere else.
    Approval(Approval),
    /// Something about how the agent is being reached, such as a reconnection.
    Notice(String),
}

/// What a [`Turn`] came to. A task that failed is a reply too: see its `state`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Reply {
    /// The text that a user ends up with.
    pub answer: String,
    /// Null if there was no task.
    pub state: Option<State>,
    /// The agent's question, or why the task failed.
    pub status_message: Option<String>,
    /// The task that the message started or continued.
    pub task_id: Option<String>,
    /// The conversation that it belongs to.
    pub context_id: Option<String>,
    /// The data and files that came with the answer.
    pub attachments: Vec<Part>,
    /// The tool calls that the task still waits on, at an agent that `a2alab serve` runs.
    pub approvals: Vec<Approval>,
    /// What the rules say of the response to the message.
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub(super) artifact_texts: Vec<String>,
}

/// A reply on its way, as a [`Stream`](futures_util::Stream) of events.
///
/// Dropping it closes the connection, but does not cancel the task.
#[derive(Debug)]
#[must_use]
pub struct Turn {
    events: mpsc::Receiver<Event>,
    stop: Option<oneshot::Sender<Stop>>,
    outcome: JoinHandle<Result<Reply, Error>>,
}

/// What becomes of the task when its turn is ended early.
#[derive(Debug)]
enum Stop {
    Cancel,
    Leave,
}

/// How a turn is run, beyond what it asks.
#[derive(Default)]
#[doc(hidden)]
pub struct TurnOptions {
    /// A host's task that waits for approval is followed past the decisions.
    #[doc(hidden)]
    pub awaits_decisions: bool,
    /// Sees the records of every exchange.
    #[doc(hidden)]
    pub on_record: Option<RecordCallback>,
    /// The conventions that the answer is assembled under, and the rules that judge it.
    pub rules: Options,
}

#[doc(hidden)]
pub type RecordCallback = Box<dyn FnMut(&Record) + Send + Sync>;

impl TurnOptions {
    fn new(awaits_decisions: bool) -> Self {
        Self {
            awaits_decisions,
            on_record: None,
            rules: Options::default(),
        }
    }
}

impl Event {
    fn of(event: TurnEvent) -> Self {
        match event {
            TurnEvent::State(state) => Self::State(State::of(state)),
            TurnEvent::Progress(text) => Self::Progress(text),
            TurnEvent::ToolCall(tool) => Self::ToolCall(tool),
            TurnEvent::Approval(approval) => Self::Approval(Approval::of(approval)),
        }
    }
}

impl Agent {
    /// Sends a message without streaming, and waits for the whole reply.
    ///
    /// It returns when a task of `a2alab serve` waits on [`Reply::approvals`]. Nova's tool calls show only
    /// in [`Self::stream`].
    pub async fn send(&self, message: impl Into<Message>) -> Result<Reply, Error> {
        self.begin(message.into(), false, false).reply().await
    }

    /// Sends a message, and gives the reply as it comes. An agent that does not stream gives it in one piece.
    ///
    /// If the connection is lost while the task goes on, the task is followed over a new one.
    pub fn stream(&self, message: impl Into<Message>) -> Turn {
        self.begin(message.into(), true, true)
    }

    /// Like [`Self::stream`], with a callback for each event.
    pub async fn stream_with(
        &self,
        message: impl Into<Message>,
        mut on_event: impl AsyncFnMut(Event),
    ) -> Result<Reply, Error> {
        let mut turn = self.stream(message);
        while let Some(event) = turn.next().await {
            on_event(event).await;
        }
        turn.reply().await
    }

    /// Follows a task from its start until it is over or waits for input other than an approval.
    pub fn subscribe(&self, task_id: &str) -> Turn {
        Turn::start(
            self.clone(),
            Opening::Task(task_id.to_owned()),
            TurnOptions::new(true),
        )
    }

    #[doc(hidden)]
    pub fn begin(&self, message: Message, streams: bool, awaits_decisions: bool) -> Turn {
        let waiting = if streams && self.client.streams() {
            Waiting::Stream
        } else {
            Waiting::Block
        };
        self.begin_as(message, waiting, TurnOptions::new(awaits_decisions))
    }

    #[doc(hidden)]
    pub fn begin_as(&self, message: Message, waiting: Waiting, options: TurnOptions) -> Turn {
        Turn::start(
            self.clone(),
            Opening::Message(Box::new(message), waiting),
            options,
        )
    }
}

impl Turn {
    fn start(agent: Agent, opening: Opening, options: TurnOptions) -> Self {
        let (sender, events) = mpsc::channel(QUEUE_LENGTH);
        let (stop, stopped) = oneshot::channel();
        let outcome = tokio::spawn(async move {
            let mut follower = Follower::new(agent, options, sender);
            tokio::select! {
                outcome = follower.run(opening) => outcome?,
                Ok(stop) = stopped => match stop {
                    Stop::Cancel => follower.cancel().await?,
                    Stop::Leave => {}
                },
            }
            Ok(follower.into_reply().await)
        });
        Self {
            events,
            stop: Some(stop),
            outcome,
        }
    }

    /// `None` once the turn is over. Nothing is lost if this future is dropped.
    pub async fn next(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// Asks the agent to stop. The turn then ends, and [`Self::reply`] says how.
    pub fn cancel(&mut self) {
        self.stop.take().map(|stop| stop.send(Stop::Cancel));
    }

    /// Lets the task go on. [`Self::reply`] then has what had come.
    #[doc(hidden)]
    pub fn leave(&mut self) {
        self.stop.take().map(|stop| stop.send(Stop::Leave));
    }

    /// Waits for the end, skipping any events that are left.
    pub async fn reply(mut self) -> Result<Reply, Error> {
        self.events.close();
        let stopped = |error| {
            Error::new(
                ErrorKind::Failed,
                error,
                "keep the runtime alive until the turn ends",
            )
        };
        (&mut self.outcome).await.map_err(stopped)?
    }
}

impl futures_util::Stream for Turn {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.events.poll_recv(context)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.outcome.abort();
    }
}
