//! Follows a turn to its end, over as many connections as that takes.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::Ending;
use a2alab_check::report::Run;
use a2alab_check::{Options, Reader};
use a2alab_wire::a2a::request::{A2aRequest, Waiting};
use a2alab_wire::a2a::types::FileContent;
use a2alab_wire::a2a::{A2aVariant, JsonEncoding, types};
use a2alab_wire::protocols::Protocol;
use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout_at};

use super::{Event, RecordCallback, TurnOptions};
use crate::api::call::{client_options, is_unknown_task, unknown_task};
use crate::api::{Agent, Error, ErrorKind, Finding, Message, State};
use crate::{Exchange, Update};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// How long an agent may be unreachable, or leave a task open that it has answered and closed the stream on.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);

pub(super) enum Opening {
    Message(Box<Message>, Waiting),
    Task(String),
}

pub(super) struct Follower {
    pub agent: Agent,
    pub exchange: Exchange,
    /// The artifact texts that the task had before this turn.
    pub earlier: Vec<String>,
    pub awaits_approval: bool,
    /// Takes the place of the last state that was heard.
    pub ended_as: Option<State>,
    pub events: mpsc::Sender<Event>,
    awaits_decisions: bool,
    on_record: Option<RecordCallback>,
    started: Instant,
    /// The answer as the events have told it.
    pub emitted: String,
    /// No text event is emitted before this time. Each one rebuilds the whole answer, so long answers
    /// are throttled.
    pub quiet_until: Option<Instant>,
    pub findings: Vec<Finding>,
}

impl Follower {
    pub fn new(agent: Agent, options: TurnOptions, events: mpsc::Sender<Event>) -> Self {
        let rules = Options {
            keep_turn_events: true,
            ..client_options(options.rules)
        };
        Self {
            exchange: Exchange::new(&agent.client, Arc::new(rules)),
            agent,
            earlier: Vec::new(),
            awaits_approval: false,
            ended_as: None,
            events,
            awaits_decisions: options.awaits_decisions,
            on_record: options.on_record,
            started: Instant::now(),
            emitted: String::new(),
            quiet_until: None,
            findings: Vec::new(),
        }
    }

    pub async fn run(&mut self, opening: Opening) -> Result<(), Error> {
        match opening {
            Opening::Message(message, waiting) => self.send(*message, waiting).await?,
            Opening::Task(id) => {
                self.agent.require_tasks()?;
                self.follow(&id, false).await?;
            }
        }
        if self.awaits_decisions {
            self.await_decisions().await
        } else {
            Ok(())
        }
    }

    async fn send(
        &mut self,
        Message { prompt, earlier }: Message,
        waiting: Waiting,
    ) -> Result<(), Error> {
        require_parts(&prompt.parts, self.agent.speech())?;
        let has_bytes = |part: &types::Part| {
            matches!(
                part,
                types::Part::File(types::File {
                    content: FileContent::Bytes(_),
                    ..
                })
            )
        };
        if prompt.parts.iter().any(has_bytes)
            && self.agent.speech().a2a().map(A2aVariant::shape) == Some(JsonEncoding::Proto03)
        {
            self.notify(
                "the Python SDK misreads files on HTTP+JSON before 1.0; --transport jsonrpc avoids that"
                    .to_owned(),
            )
            .await;
        }
        let continued = prompt.ids.task.clone();
        self.earlier = earlier;
        let run = self
            .request(A2aRequest::Send(prompt.into_outgoing(waiting)))
            .await;
        self.findings = Finding::all_of(&run);
        if let Some(id) = continued.filter(|_| is_unknown_task(&run, self.reader().error())) {
            return Err(unknown_task(&id));
        }
        if self.reader().is_answered() && !run.details.past_limit {
            return Ok(());
        }
        Error::of_broken(&run)
            .or_else(|| Error::of_refused(&run))
            .map_or(Ok(()), Err)?;
        let Some(id) = self.reader().ids().task else {
            return match run.details.was_cut {
                true => Err(Error::new(
                    ErrorKind::Failed,
                    "the connection was cut before the reply was over",
                    "read the agent's log",
                )),
                false => Ok(()),
            };
        };
        self.notify("the response ended before the task did; following the task".to_owned())
            .await;
        match self.follow(&id, !run.details.was_cut).await {
            // What has come is all there is to be had.
            Err(error) if !run.details.was_cut && error.kind() != ErrorKind::TimedOut => {
                self.notify(format!("the task cannot be followed: {error}"))
                    .await;
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Gets the task and subscribes to it, in turn. Where subscribing fails, that amounts to polling.
    ///
    /// `may_be_done` is for an agent that closed the stream itself, and may just have left out the last status.
    pub async fn follow(&mut self, id: &str, may_be_done: bool) -> Result<(), Error> {
        let mut subscribes =
            self.agent.client.streams() && self.agent.speech().abilities().can_subscribe;
        let (mut pause, mut last_news) = (FIRST_PAUSE, Instant::now());
        loop {
            let before = (self.emitted.len(), self.reader().task_state());
            let mut outcome = self.ask(A2aRequest::Get(id.to_owned()), id).await;
            if subscribes && !self.reader().is_answered() && !is_final(&outcome) {
                let had = self.emitted.clone();
                let subscribed = self.ask(A2aRequest::Subscribe(id.to_owned()), id).await;
                subscribes = subscribed
                    .as_ref()
                    .err()
                    .is_none_or(|error| error.kind() == ErrorKind::Unreachable);
                if self.reader().is_answered() {
                    self.fill_the_gap(id, &had).await;
                    return Ok(());
                }
                if subscribed.is_ok() && pause == FIRST_PAUSE {
                    self.notify("the stream ended before the task did; reconnecting".to_owned())
                        .await;
                }
                outcome = if subscribes || is_final(&subscribed) {
                    subscribed
                } else {
                    outcome
                };
            }
            if before != (self.emitted.len(), self.reader().task_state()) {
                (pause, last_news) = (FIRST_PAUSE, Instant::now());
            }
            let is_out_of_patience = last_news.elapsed() > PATIENCE;
            match outcome {
                _ if self.reader().is_answered() => return Ok(()),
                Err(error) if error.kind() == ErrorKind::Unreachable && !is_out_of_patience => {}
                Err(error) => return Err(error),
                Ok(()) if may_be_done && is_out_of_patience && !self.emitted.is_empty() => {
                    return Ok(());
                }
                Ok(()) => {}
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Before 1.0, a subscription skips what was sent just before it, which only the stored task has.
    async fn fill_the_gap(&mut self, id: &str, had: &str) {
        let Some(rest) = self.emitted.strip_prefix(had) else {
            return;
        };
        let stored = self.agent.task(id).await.map(|task| task.answer).ok();
        let Some(stored) = stored.filter(|stored| *stored != self.reader().answer(&self.earlier))
        else {
            return;
        };
        if stored
            .strip_prefix(had)
            .is_some_and(|stored| stored.ends_with(rest))
        {
            _ = self.ask(A2aRequest::Get(id.to_owned()), id).await;
        } else {
            self.notify(
                "the task that the agent has stored differs from what it streamed".to_owned(),
            )
            .await;
        }
    }

    pub async fn ask(&mut self, ask: A2aRequest, id: &str) -> Result<(), Error> {
        let run = self.request(ask).await;
        if is_unknown_task(&run, self.reader().error()) {
            return Err(unknown_task(id));
        }
        match Error::of_broken(&run).or_else(|| Error::of_refused(&run)) {
            Some(error) if error.kind() == ErrorKind::TimedOut => Err(Error::new(
                ErrorKind::TimedOut,
                format_args!("timed out with the task {id} still going"),
                "raise --timeout, or go on with `a2alab task subscribe`",
            )),
            error => error.map_or(Ok(()), Err),
        }
    }

    pub fn reader(&self) -> &Reader {
        self.exchange.reader()
    }

    /// Sends one request of the turn, and emits its events until its response is over.
    async fn request(&mut self, request: A2aRequest) -> Run {
        let is_subscription = matches!(request, A2aRequest::Subscribe(_));
        let time_left = self
            .agent
            .client
            .timeout()
            .saturating_sub(self.started.elapsed());
        self.exchange.send(&self.agent.client, request, time_left);
        while self.read_next().await {
            // `a2alab serve` keeps a subscription open while its task waits, but the decision may be ours.
            if is_subscription && self.reader().is_answered() && !self.waiting_calls().is_empty() {
                self.exchange.stop(Ending::LeftOpen);
            }
        }
        self.exchange.finish().await
    }

    /// Reads one record or notice, and returns false if the response is over. Events are emitted only
    /// when it would have to wait, so a fast stream comes as fewer, longer events.
    pub async fn read_next(&mut self) -> bool {
        let mut update = self.exchange.next().now_or_never().flatten();
        if update.is_none()
            && let Some(deadline) = self.quiet_until
            && Instant::now() < deadline
        {
            update = timeout_at(deadline, self.exchange.next())
                .await
                .ok()
                .flatten();
        }
        if update.is_none() {
            self.emit_events().await;
            update = self.exchange.next().await;
        }
        match update {
            Some(Update::Notice(notice)) => self.notify(notice).await,
            Some(Update::Record(record)) => {
                if let Some(on_record) = &mut self.on_record {
                    on_record(&record);
                }
            }
            None => return false,
        }
        true
    }
}

/// No other way of asking would fare better.
fn is_final(outcome: &Result<(), Error>) -> bool {
    let kind = outcome.as_ref().err().map(Error::kind);
    matches!(
        kind,
        Some(ErrorKind::NotFound | ErrorKind::TimedOut | ErrorKind::CredentialsRefused)
    )
}

/// A dialect would drop in silence what it cannot carry.
#[doc(hidden)]
pub fn require_parts(parts: &[types::Part], speech: Protocol) -> Result<(), Error> {
    let Some(driver) = speech.driver() else {
        return Ok(());
    };
    if parts.iter().all(|part| driver.carries(part)) {
        return Ok(());
    }
    Err(Error::unsupported(
        format_args!("{speech} takes only {}", driver.carried()),
        "put the content in the message's text",
    ))
}
