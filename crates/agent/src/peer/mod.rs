//! Calls another agent with the library's client, so that each call is checked and can be saved.

mod error;
mod result;
mod turn;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::Record;
use a2alab_client::api::{
    Agent, Card, ErrorKind, Message, RecordCallback, Reply, Severity, TurnOptions,
};
use a2alab_http::Settings;
use a2alab_runner::CaptureFile;
use a2alab_wire::a2a::extension::DEPTH;
use a2alab_wire::a2a::request::Waiting;
use a2alab_wire::a2a::types::Ids;
pub use error::LONGEST_ANSWER;
pub(crate) use error::PeerError;
use result::tool_result;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};
use turn::PeerTurn;

use crate::notes::OperatorNotes;
use crate::store::{PeerCallRow, Store};
use crate::text::excerpt;

/// The time that is added to the client's timeout, in which to cancel a task that took too long.
pub const CANCEL_TIME: Duration = Duration::from_secs(10);
/// The skill id that is used for a peer whose card lists no skills.
pub const ANY_SKILL: &str = "chat";

/// Makes the callback that receives the records of one call, given the peer and the prompt.
type CallWatcher = Box<dyn Fn(&Agent, &str) -> RecordCallback + Send + Sync>;

/// The client for one peer.
pub struct PeerClient {
    name: String,
    settings: Settings,
    /// The folder in which a capture of each call is saved.
    captures: Option<PathBuf>,
    notes: OperatorNotes,
    watcher: Option<CallWatcher>,
    /// The peer as it was last discovered.
    agent: watch::Sender<Option<Agent>>,
}

/// A skill on a peer's card.
#[derive(Clone, Debug)]
pub struct PeerSkill {
    pub id: String,
    pub description: String,
}

/// A message to send to a peer.
pub(crate) struct PeerCall {
    /// The unique id of the tool call, which also names its capture.
    pub operation_id: String,
    pub skill: String,
    pub prompt: String,
    /// The peer's task that the prompt answers, if one asked for input.
    pub task: Option<String>,
    pub origin: CallOrigin,
}

/// What a call to a peer needs to know about the task that makes it.
#[derive(Clone)]
pub(crate) struct CallOrigin {
    pub store: Arc<Store>,
    pub task_id: String,
    pub context_id: String,
    /// How many agents passed the request on before it came here.
    pub depth: u32,
    /// Each call holds a clone until it is over, so that the task can wait for its calls.
    pub in_flight: watch::Receiver<()>,
}

/// How a call to a peer went.
#[derive(Debug)]
pub(crate) struct PeerCallResult {
    /// The tool result for the model.
    pub result: Result<String, PeerError>,
    /// The ids of the rules that the peer's reply broke.
    pub findings: Vec<String>,
}

impl PeerClient {
    pub fn new(
        name: String,
        settings: Settings,
        captures: Option<PathBuf>,
        notes: mpsc::Sender<String>,
    ) -> Self {
        Self {
            name,
            settings,
            captures,
            notes: OperatorNotes::new(notes),
            watcher: None,
            agent: watch::Sender::new(None),
        }
    }

    /// Sends the records of each call to a callback that `watcher` makes, instead of to a capture.
    pub fn with_call_watcher(
        self,
        watcher: impl Fn(&Agent, &str) -> RecordCallback + Send + Sync + 'static,
    ) -> Self {
        Self {
            watcher: Some(Box::new(watcher)),
            ..self
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Reads the peer's card afresh, and returns its skills.
    pub(crate) async fn discover(&self) -> Result<Vec<PeerSkill>, PeerError> {
        let settings = Settings {
            timeout: self.settings.timeout + CANCEL_TIME,
            ..self.settings.clone()
        };
        let agent = Agent::with_settings(settings).await?;
        let skills = skills_of(&agent.card().ok_or(PeerError::NoCard)?);
        self.agent.send_replace(Some(agent));
        Ok(skills)
    }

    /// Calls the peer. Dropping the future cancels the peer's task.
    pub(crate) async fn call(&self, call: PeerCall) -> PeerCallResult {
        match self.send_in_conversation(&call).await {
            Ok(reply) => PeerCallResult {
                findings: self.note_findings(&reply),
                result: tool_result(reply),
            },
            Err(error) => PeerCallResult {
                findings: Vec::new(),
                result: Err(error),
            },
        }
    }

    /// Cancels a task once the peer is up. Returns false if it is worth asking again later.
    pub(crate) async fn cancel(&self, task_id: &str) -> bool {
        _ = self.agent.subscribe().wait_for(Option::is_some).await;
        let Some(agent) = self.agent.borrow().clone() else {
            return false;
        };
        let Err(error) = agent.cancel(task_id).await else {
            return true;
        };
        self.notes.add(format!(
            "the peer {} did not cancel its task {}: {error}",
            self.name,
            excerpt(task_id)
        ));
        !matches!(
            error.kind(),
            ErrorKind::Unreachable | ErrorKind::TimedOut | ErrorKind::CredentialsRefused
        )
    }

    /// Sends the call in the context that the peer gave to this conversation, if it has given one.
    async fn send_in_conversation(&self, call: &PeerCall) -> Result<Reply, PeerError> {
        let CallOrigin {
            store, context_id, ..
        } = &call.origin;
        let context = store
            .peer_context(context_id.clone(), self.name.clone(), call.task.clone())
            .await?;
        let can_start_anew = context.is_some() && call.task.is_none();
        let result = self.send(call, context, &call.operation_id).await;
        if !can_start_anew || !matches!(result, Err(PeerError::Invalid(_))) {
            return result;
        }
        // A peer that has restarted may no longer know the context that it gave.
        let capture_id = format!("{}-2", call.operation_id);
        let reply = self.send(call, None, &capture_id).await?;
        self.notes.add(format!(
            "the peer {} refused the context that it had given, so it has started a new one",
            self.name
        ));
        Ok(reply)
    }

    async fn send(
        &self,
        call: &PeerCall,
        context: Option<String>,
        capture_id: &str,
    ) -> Result<Reply, PeerError> {
        let discovered = self.agent.borrow().clone();
        let agent = discovered.ok_or(PeerError::NotDiscovered)?;
        let origin = &call.origin;
        let mut message = Message::from(&call.prompt)
            .metadata("skill", call.skill.as_str())
            .metadata(DEPTH, origin.depth + 1);
        message.prompt.ids = Ids {
            task: call.task.clone(),
            context,
        };
        // A blocking send would not name its task in time to cancel it.
        let waiting = if agent.client.streams() {
            Waiting::Stream
        } else {
            Waiting::ReturnAtOnce
        };
        let on_record = match &self.watcher {
            Some(watcher) => Some(watcher(&agent, &call.prompt)),
            None => self.start_capture(&agent, capture_id),
        };
        // A tool call that waits at the peer is for a person there to decide, not for our model.
        let (on_receipt, receipt) = oneshot::channel();
        let options = TurnOptions {
            awaits_decisions: true,
            is_attended: false,
            on_record,
            on_receipt: Some(on_receipt),
        };
        let turn = agent.start_turn_with(message, waiting, options);
        let reader = PeerTurn {
            row: PeerCallRow {
                operation_id: call.operation_id.clone(),
                task_id: origin.task_id.clone(),
                peer: self.name.clone(),
                peer_ids: Ids::default(),
                is_open: false,
            },
            store: origin.store.clone(),
            notes: self.notes.clone(),
            has_tasks: agent.wire_protocol().abilities().has_tasks,
            _in_flight: origin.in_flight.clone(),
        };

        // The reader is spawned, so that it can still cancel the task once this future is dropped.
        let (sender, receiver) = oneshot::channel();
        tokio::spawn(reader.run(turn, receipt, sender));
        let limit = self.settings.timeout;
        match tokio::time::timeout(limit, receiver).await {
            Ok(received) => received?,
            Err(_) => Err(PeerError::Timeout(limit)),
        }
    }

    /// Creates the capture of one call, if captures are kept, and returns the callback to fill it.
    fn start_capture(&self, agent: &Agent, id: &str) -> Option<RecordCallback> {
        let folder = self.captures.as_ref()?;
        let path = folder.join(format!("{}-{id}.jsonl", self.name));
        let mut file = match CaptureFile::create(&path) {
            Ok(file) => file,
            Err(problem) => {
                self.notes.add(problem.message);
                return None;
            }
        };
        if let Some(card) = &agent.client.card {
            file.write(&Record::Card(card.json.clone()));
        }
        let notes = self.notes.clone();
        Some(Box::new(move |record| {
            file.write(record);
            if matches!(record, Record::End(_))
                && let Some(problem) = file.problem()
            {
                notes.add(problem.message);
            }
        }))
    }

    /// Adds a note for each warning and error in the reply, and returns the ids of their rules.
    fn note_findings(&self, reply: &Reply) -> Vec<String> {
        let mut rules = Vec::new();
        for finding in &reply.findings {
            if finding.severity > Severity::Note {
                self.notes.add(format!(
                    "the peer {}: [{}] {}",
                    self.name, finding.rule, finding.message
                ));
                rules.push(finding.rule.clone());
            }
        }
        rules
    }
}

/// Lists the skills on a card. A card with none gets [`ANY_SKILL`], with the agent's description.
pub fn skills_of(card: &Card) -> Vec<PeerSkill> {
    let description = |json: &Value| json["description"].as_str().unwrap_or_default().to_owned();
    let mut skills = Vec::new();
    for skill in card.json()["skills"].as_array().into_iter().flatten() {
        if let Some(id) = skill["id"].as_str() {
            skills.push(PeerSkill {
                id: id.to_owned(),
                description: description(skill),
            });
        }
    }
    if skills.is_empty() {
        skills.push(PeerSkill {
            id: ANY_SKILL.to_owned(),
            description: description(card.json()),
        });
    }
    skills
}
