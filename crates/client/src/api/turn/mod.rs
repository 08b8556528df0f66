//! A turn: one message and the reply to it, which runs on a task of its own.

mod approvals;
mod cancel;
mod clock;
mod events;
mod follower;
mod options;
mod resume;

use std::pin::Pin;
use std::task::{Context, Poll};

use a2alab_wire::a2a::request::Waiting;
use follower::{TurnFollower, TurnRequest};
pub use options::{Receipt, RecordCallback, TurnOptions};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::agent::Agent;
use super::error::{Error, ErrorKind};
use super::event::Event;
use super::message::Message;
use super::reply::Reply;

/// How many events may queue up for a slow reader before the agent's stream is held up.
const QUEUE_LENGTH: usize = 64;

/// A reply on its way, as a [`Stream`](futures_util::Stream) of events.
///
/// Dropping it closes the connection, but does not cancel the task.
#[derive(Debug)]
#[must_use]
pub struct Turn {
    events: mpsc::Receiver<Event>,
    stop: Option<oneshot::Sender<StopRequest>>,
    result: JoinHandle<Result<Reply, Error>>,
}

/// What becomes of the task when its turn is ended early.
#[derive(Debug)]
enum StopRequest {
    Cancel,
    Leave,
}

impl Agent {
    /// Sends a message without streaming, and waits for the whole reply.
    ///
    /// It returns when a task of `a2alab serve` waits on [`Reply::approvals`]. Some servers show
    /// their tool calls only in [`Self::stream`].
    pub async fn send(&self, message: impl Into<Message>) -> Result<Reply, Error> {
        let turn = self.start_turn_with(message.into(), Waiting::Block, TurnOptions::default());
        turn.reply().await
    }

    /// Sends a message, and gives the reply as it comes. An agent that does not stream gives it in
    /// one piece.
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
        let start = TurnRequest::Task(task_id.to_owned());
        Turn::start(self.clone(), start, TurnOptions::new(true))
    }

    /// Starts a turn. It asks for a stream if `streams` is set and the agent streams.
    #[doc(hidden)]
    pub fn begin(&self, message: Message, streams: bool, awaits_decisions: bool) -> Turn {
        self.start_turn_with(
            message,
            self.waiting(streams),
            TurnOptions::new(awaits_decisions),
        )
    }

    /// Chooses a stream if `streams` is set and the agent streams.
    #[doc(hidden)]
    pub fn waiting(&self, streams: bool) -> Waiting {
        self.client.waiting(Some(streams && self.client.streams()))
    }

    /// Starts a turn, with every setting given.
    #[doc(hidden)]
    pub fn start_turn_with(
        &self,
        message: Message,
        waiting: Waiting,
        options: TurnOptions,
    ) -> Turn {
        let start = TurnRequest::Message(Box::new(message), waiting);
        Turn::start(self.clone(), start, options)
    }
}

impl Turn {
    fn start(agent: Agent, start: TurnRequest, options: TurnOptions) -> Self {
        let (sender, events) = mpsc::channel(QUEUE_LENGTH);
        let (stop, stopped) = oneshot::channel();
        let result = tokio::spawn(async move {
            let mut follower = TurnFollower::new(agent, options, sender);
            tokio::select! {
                result = follower.run(start) => result?,
                Ok(stop) = stopped => match stop {
                    StopRequest::Cancel => follower.cancel().await?,
                    StopRequest::Leave => {}
                },
            }
            Ok(follower.into_reply().await)
        });
        Self {
            events,
            stop: Some(stop),
            result,
        }
    }

    /// Returns the next event, or `None` once the turn is over. Nothing is lost if this future is
    /// dropped.
    pub async fn next(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// Asks the agent to stop. The turn then ends, and [`Self::reply`] says how.
    pub fn cancel(&mut self) {
        self.request_stop(StopRequest::Cancel);
    }

    /// Ends the turn but lets the task go on. [`Self::reply`] then has what had arrived.
    #[doc(hidden)]
    pub fn leave(&mut self) {
        self.request_stop(StopRequest::Leave);
    }

    /// Ends the turn early. Only the first request counts.
    fn request_stop(&mut self, request: StopRequest) {
        if let Some(stop) = self.stop.take() {
            _ = stop.send(request);
        }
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
        (&mut self.result).await.map_err(stopped)?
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
        self.result.abort();
    }
}
