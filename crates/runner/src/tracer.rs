//! Runs exchanges with one agent, saves their records, and stops them on Ctrl-C.

use std::sync::Arc;

use a2alab_capture::{Ending, Record};
use a2alab_check::Options;
use a2alab_check::report::Run;
use a2alab_client::{ConnectError, Connection, Exchange, ExchangeUpdate, Request, api};
use a2alab_http::Settings;
use a2alab_wire::decoder::Event;
use serde_json::Value;

use crate::dropped_task::HeldEnd;
use crate::signals::Interrupt;
use crate::{CaptureFile, Problem, SavedCapture};

/// Holds what the exchanges of one command share: the rules' options and the capture.
pub struct Tracer {
    options: Arc<Options>,
    capture: Option<CaptureFile>,
    interrupt: Interrupt,
    /// The agent's card, or null.
    card: Value,
    /// The last card in the capture is that of a tapped service.
    is_after_tapped_call: bool,
}

/// The result of looking for an agent.
pub enum AgentLookup {
    Found(Connection),
    /// The run of the card request, which shows why the agent was not found.
    Failed(Box<Run>),
    Interrupted,
}

/// An exchange whose records go to the tracer's capture as they are read.
pub struct TracedExchange<'a> {
    pub exchange: Exchange,
    connection: Connection,
    held_end: Option<HeldEnd>,
    tracer: &'a mut Tracer,
}

impl Tracer {
    pub fn new(options: Options, capture: Option<CaptureFile>, interrupt: Interrupt) -> Self {
        Self {
            options: Arc::new(options),
            capture,
            interrupt,
            card: Value::Null,
            is_after_tapped_call: false,
        }
    }

    pub fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    /// Looks for the agent, and saves its card or the request that failed to get one.
    pub async fn connect(&mut self, settings: Settings) -> Result<AgentLookup, Problem> {
        let settings = Settings {
            starts_traces: true,
            ..settings
        };
        let connected = tokio::select! {
            connected = Connection::connect(settings) => connected,
            () = self.interrupt.wait() => return Ok(AgentLookup::Interrupted),
        };
        match connected {
            Ok(connection) => {
                if let Some(card) = &connection.card {
                    self.card = card.json.clone();
                    self.is_after_tapped_call = false;
                    self.save(&Record::Card(card.json.clone()));
                }
                Ok(AgentLookup::Found(connection))
            }
            Err(ConnectError::NoAnswer(records)) => {
                for record in &records {
                    self.save(record);
                }
                let run = a2alab_check::judge(records, self.options.clone());
                Ok(AgentLookup::Failed(Box::new(run)))
            }
            Err(ConnectError::Credentials(error)) => Err(api::bad_credentials(error).into()),
        }
    }

    /// Sends `request`, and returns the exchange from which to read the response.
    pub fn start(
        &mut self,
        connection: &Connection,
        request: impl Into<Request>,
    ) -> TracedExchange<'_> {
        let mut exchange = Exchange::new(connection, self.options.clone());
        exchange.send(connection, request, connection.timeout());
        TracedExchange {
            exchange,
            connection: connection.clone(),
            held_end: None,
            tracer: self,
        }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Adds a record to the capture, if there is one.
    pub fn save(&mut self, record: &Record) {
        if let Some(capture) = &mut self.capture {
            if std::mem::take(&mut self.is_after_tapped_call) {
                capture.write(&Record::Card(self.card.clone()));
            }
            capture.write(record);
        }
    }

    /// Adds the records of a call through a tap, which begin with its service's card.
    pub fn save_tapped(&mut self, records: impl Iterator<Item = Record>) {
        if let Some(capture) = &mut self.capture {
            for record in records {
                capture.write(&record);
            }
            self.is_after_tapped_call = true;
        }
    }

    /// Closes the capture, and says where it is if one was kept.
    pub fn finish(self) -> Result<Option<SavedCapture>, Problem> {
        self.capture.map(CaptureFile::finish).transpose()
    }
}

impl TracedExchange<'_> {
    /// The next record or notice, or `None` after the last. Nothing is lost if this future is
    /// dropped.
    pub async fn next(&mut self) -> Option<ExchangeUpdate> {
        self.next_visiting(|_| {}).await
    }

    /// Like [`Self::next`], and `visit` sees each event that the record completes.
    pub async fn next_visiting(
        &mut self,
        mut visit: impl FnMut(&Event<'_>),
    ) -> Option<ExchangeUpdate> {
        let interrupt = self.tracer.interrupt.clone();
        let update = tokio::select! {
            biased;
            update = self.receive() => update,
            () = interrupt.wait() => {
                self.interrupt();
                self.receive().await
            }
        }?;
        self.exchange.take_in(&update, &mut visit);
        // A fast stream always has a record ready, so the branch above would never see Ctrl-C.
        if interrupt.is_set() {
            self.interrupt();
        }
        if let ExchangeUpdate::Record(record) = &update {
            self.tracer.save(record);
        }
        Some(update)
    }

    /// Waits for the next update. The end of a dropped stream comes with what became of its task.
    async fn receive(&mut self) -> Option<ExchangeUpdate> {
        if self.held_end.is_none() {
            let update = self.exchange.receive().await?;
            let ExchangeUpdate::Record(Record::End(end)) = &update else {
                return Some(update);
            };
            let task_id = self.exchange.reader().dropped_task(end);
            let Some(task_id) = task_id.filter(|_| !self.tracer.interrupt.is_set()) else {
                return Some(update);
            };
            let agent = api::Agent::from(self.connection.clone());
            self.held_end = Some(HeldEnd::new(end.clone(), agent, task_id.to_owned()));
        }
        let end = self.held_end.as_mut()?.completed().await;
        self.held_end = None;
        Some(ExchangeUpdate::Record(Record::End(end)))
    }

    fn interrupt(&mut self) {
        self.exchange.stop(Ending::Interrupted);
        if let Some(held_end) = &self.held_end {
            held_end.give_up();
        }
    }

    /// Reads to the end, and gives the verdict.
    pub async fn finish(&mut self) -> Run {
        while self.next().await.is_some() {}
        self.exchange.finish().await
    }
}
