//! Follows a turn to its end, over as many connections as that takes.

use std::time::Duration;

use a2alab_capture::{End, Ending, Record};
use a2alab_check::report::Run;
use a2alab_check::{Limits, Listener};
use a2alab_wire::a2a::request::{A2aRequest, Waiting};
use a2alab_wire::a2a::types::FileContent;
use a2alab_wire::a2a::{A2aVariant, JsonEncoding, types};
use a2alab_wire::protocols::Protocol;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout_at};

use super::{Event, TurnOptions};
use crate::api::call::{is_unknown_task, session, unknown_task};
use crate::api::{Agent, Error, ErrorKind, Finding, Message, State};
use crate::{Recording, Update};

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
    pub listener: Listener,
    /// The connection that is open.
    pub recording: Option<Recording>,
    pub awaits_approval: bool,
    /// Takes the place of the last state that was heard.
    pub ended_as: Option<State>,
    pub events: mpsc::Sender<Event>,
    manner: TurnOptions,
    started: Instant,
    /// The answer as the events have told it.
    pub told: String,
    /// Telling costs as much as the answer is long, so a long one is told less often.
    pub quiet_until: Option<Instant>,
    pub findings: Vec<Finding>,
}

impl Follower {
    pub fn new(agent: Agent, manner: TurnOptions, events: mpsc::Sender<Event>) -> Self {
        Self {
            agent,
            listener: Listener::default(),
            recording: None,
            awaits_approval: false,
            ended_as: None,
            events,
            manner,
            started: Instant::now(),
            told: String::new(),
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
        if self.manner.awaits_decisions {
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
        self.listener = Listener::default().after(earlier);
        let run = self
            .exchange(A2aRequest::Send(prompt.into_outgoing(waiting)))
            .await;
        self.findings = Finding::all_of(&run);
        if let Some(id) = continued.filter(|_| is_unknown_task(&run, self.listener.error())) {
            return Err(unknown_task(&id));
        }
        if self.listener.is_settled() && !run.details.past_limit {
            return Ok(());
        }
        Error::of_broken(&run)
            .or_else(|| Error::of_refused(&run))
            .map_or(Ok(()), Err)?;
        let Some(id) = self.listener.ids().task.clone() else {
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
        let mut subscribes = self.agent.client.streams() && self.agent.speech() != Protocol::SHAKER;
        let (mut pause, mut last_news) = (FIRST_PAUSE, Instant::now());
        loop {
            let before = (self.told.len(), self.listener.state());
            let mut outcome = self.ask(A2aRequest::Get(id.to_owned()), id).await;
            if subscribes && !self.listener.is_settled() && !is_final(&outcome) {
                let had = self.told.clone();
                let subscribed = self.ask(A2aRequest::Subscribe(id.to_owned()), id).await;
                subscribes = subscribed
                    .as_ref()
                    .err()
                    .is_none_or(|error| error.kind() == ErrorKind::Unreachable);
                if self.listener.is_settled() {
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
            if before != (self.told.len(), self.listener.state()) {
                (pause, last_news) = (FIRST_PAUSE, Instant::now());
            }
            let is_out_of_patience = last_news.elapsed() > PATIENCE;
            match outcome {
                _ if self.listener.is_settled() => return Ok(()),
                Err(error) if error.kind() == ErrorKind::Unreachable && !is_out_of_patience => {}
                Err(error) => return Err(error),
                Ok(()) if may_be_done && is_out_of_patience && !self.told.is_empty() => {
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
        let Some(rest) = self.told.strip_prefix(had) else {
            return;
        };
        let stored = self.agent.task(id).await.map(|task| task.answer).ok();
        let Some(stored) = stored.filter(|stored| *stored != self.listener.answer()) else {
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
        let run = self.exchange(ask).await;
        if is_unknown_task(&run, self.listener.error()) {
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

    async fn exchange(&mut self, ask: A2aRequest) -> Run {
        let is_subscription = matches!(ask, A2aRequest::Subscribe(_));
        let time_left = self
            .agent
            .client
            .timeout()
            .saturating_sub(self.started.elapsed());
        self.recording = Some(self.agent.client.start_within(time_left, ask));
        let (mut session, mut closes_at) = (session(self.agent.client.card.clone()), None);
        loop {
            let record = match closes_at {
                Some(deadline) => timeout_at(deadline, self.next_record()).await.ok(),
                None => Some(self.next_record().await),
            };
            let Some(record) = record else {
                closes_at = None;
                self.stop(Ending::LeftOpen);
                continue;
            };
            if let Some(run) = session.feed(record) {
                self.tell().await;
                return run;
            }
            // A host keeps a subscription open while its task waits, but someone here may have to decide.
            if is_subscription && self.listener.is_settled() && !self.waiting_calls().is_empty() {
                self.stop(Ending::LeftOpen);
            }
            let Some(analysis) = session.current() else {
                continue;
            };
            if analysis.is_past_limit() {
                self.stop(Ending::TooLarge);
            }
            closes_at = analysis
                .settled_at()
                .map(|_| closes_at.unwrap_or(Instant::now() + Limits::CLOSE_GRACE));
        }
    }

    /// Tells the news whenever it would have to wait, so a fast stream comes as fewer, longer events.
    pub async fn next_record(&mut self) -> Record {
        loop {
            let mut update = self.recording.as_mut().and_then(Recording::try_next);
            if let (None, Some(recording), Some(deadline)) =
                (&update, &mut self.recording, self.quiet_until)
                && Instant::now() < deadline
            {
                update = timeout_at(deadline, recording.next()).await.ok().flatten();
            }
            if update.is_none() {
                self.tell().await;
            }
            if let (None, Some(recording)) = (&update, &mut self.recording) {
                update = recording.next().await;
            }
            match update {
                Some(Update::Notice(notice)) => self.notify(notice).await,
                Some(Update::Record(record)) => {
                    self.listener.feed(&record);
                    self.manner
                        .witness
                        .iter_mut()
                        .for_each(|witness| witness(&record));
                    self.recording.take_if(|_| matches!(record, Record::End(_)));
                    return record;
                }
                None => return Record::End(End::new(None, Ending::Interrupted)),
            }
        }
    }

    fn stop(&mut self, how: Ending) {
        self.recording
            .iter_mut()
            .for_each(|recording| recording.stop(how));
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
    let is_carried = |part: &types::Part| match (part, speech) {
        (types::Part::Text(_), _) | (_, Protocol::A2a(_)) => true,
        (types::Part::Data(data), Protocol::SHAKER) => data.is_object(),
        _ => false,
    };
    let carried = if speech == Protocol::NOVA {
        "text"
    } else {
        "text, and data that is a JSON object"
    };
    match parts.iter().all(is_carried) {
        true => Ok(()),
        false => Err(Error::unsupported(
            format_args!("{speech} takes only {carried}"),
            "put the content in the message's text",
        )),
    }
}
