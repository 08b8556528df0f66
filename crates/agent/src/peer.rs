//! Calls another agent with the library's client, so that each call is checked and can be saved.

use std::path::PathBuf;
use std::time::Duration;

use a2alab_capture::Record;
use a2alab_client::api::{
    self, Agent, Card, Event, Message, Part, RecordCallback, Reply, Severity, State, Turn,
    TurnOptions,
};
use a2alab_http::Settings;
use a2alab_runner::CaptureFile;
use a2alab_wire::MIB;
use a2alab_wire::a2a::extension::DEPTH;
use a2alab_wire::a2a::request::Waiting;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};

use crate::notes::OperatorNotes;

/// The time that is added to the client's timeout, in which to cancel a task that took too long.
pub const CANCEL_TIME: Duration = Duration::from_secs(10);
/// The most text that a peer may send in one call, in bytes.
pub const LONGEST_ANSWER: usize = 16 * MIB;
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
#[derive(Debug)]
pub(crate) struct PeerCall {
    /// The unique id of the tool call, which also names its capture.
    pub operation_id: String,
    pub skill: String,
    pub prompt: String,
    /// The peer's task that the prompt answers, if one asked for input.
    pub task: Option<String>,
    pub context: String,
    /// How many agents will have passed the request on, this one included.
    pub depth: u32,
}

/// How a call to a peer went.
#[derive(Debug)]
pub(crate) struct PeerCallResult {
    /// The tool result for the model.
    pub result: Result<String, PeerError>,
    /// The ids of the rules that the peer's reply broke.
    pub findings: Vec<String>,
}

/// Why a peer could not be reached, or gave no answer. No message holds a credential.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PeerError {
    #[error(transparent)]
    Client(#[from] api::Error),
    #[error("it serves no agent card")]
    NoCard,
    #[error("its card did not come within {0:?}")]
    CardTimeout(Duration),
    #[error("it has not been reached yet")]
    NotDiscovered,
    #[error("timed out after {0:?}")]
    Timeout(Duration),
    #[error(transparent)]
    ReaderStopped(#[from] oneshot::error::RecvError),
    #[error("its answer passed {} MiB", LONGEST_ANSWER / MIB)]
    AnswerTooLong,
    #[error("the agent left its task {0}")]
    Unfinished(State),
    /// The task ended badly, or the reply was empty.
    #[error("{0}")]
    Unsuccessful(String),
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
        match self.send(call).await {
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

    async fn send(&self, call: PeerCall) -> Result<Reply, PeerError> {
        let discovered = self.agent.borrow().clone();
        let agent = discovered.ok_or(PeerError::NotDiscovered)?;
        let mut message = Message::from(&call.prompt)
            .context(&call.context)
            .metadata("skill", call.skill)
            .metadata(DEPTH, call.depth);
        message.prompt.ids.task = call.task;
        // A blocking send would not name its task in time to cancel it.
        let waiting = if agent.client.streams() {
            Waiting::Stream
        } else {
            Waiting::ReturnAtOnce
        };
        let on_record = match &self.watcher {
            Some(watcher) => Some(watcher(&agent, &call.prompt)),
            None => self.start_capture(&agent, &call.operation_id),
        };
        // A tool call that waits at the peer is for a person there to decide, not for our model.
        let options = TurnOptions {
            awaits_decisions: true,
            on_record,
        };
        let turn = agent.start_turn_with(message, waiting, options);

        // The reader is spawned, so that it can still cancel the task once this future is dropped.
        let (sender, receiver) = oneshot::channel();
        tokio::spawn(read_or_cancel(turn, sender));
        let limit = self.settings.timeout;
        match tokio::time::timeout(limit, receiver).await {
            Ok(received) => received?,
            Err(_) => Err(PeerError::Timeout(limit)),
        }
    }

    /// Creates the capture of one call, if captures are kept, and returns the callback to fill it.
    fn start_capture(&self, agent: &Agent, operation_id: &str) -> Option<RecordCallback> {
        let folder = self.captures.as_ref()?;
        let path = folder.join(format!("{}-{operation_id}.jsonl", self.name));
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

/// Reads a turn to its end. Cancels it if the answer is too long, or if nobody waits for the reply.
async fn read_or_cancel(mut turn: Turn, mut sender: oneshot::Sender<Result<Reply, PeerError>>) {
    let mut size = 0;
    let should_cancel = loop {
        if size > LONGEST_ANSWER {
            break true;
        }
        tokio::select! {
            event = turn.next() => match event {
                Some(Event::Text(text) | Event::Progress(text)) => size += text.len(),
                Some(_) => {}
                None => break false,
            },
            () = sender.closed() => break true,
        }
    };
    if should_cancel {
        turn.cancel();
    }
    let reply = turn.reply().await;
    let result = if size > LONGEST_ANSWER {
        Err(PeerError::AnswerTooLong)
    } else {
        reply.map_err(PeerError::Client)
    };
    _ = sender.send(result);
}

/// Turns a peer's reply into the text that the model gets as the tool's result.
fn tool_result(reply: Reply) -> Result<String, PeerError> {
    if let Some(state) = reply.state {
        if state.waits_for_user()
            && let Some(task_id) = &reply.task_id
        {
            let question = reply.status_message.unwrap_or(reply.answer);
            return Ok(format!("[remote agent {state} task={task_id}] {question}"));
        }
        if state != State::Completed && !state.is_terminal() {
            return Err(PeerError::Unfinished(state));
        }
    }
    if let Some(problem) = a2alab_runner::reply_problem(&reply) {
        return Err(PeerError::Unsuccessful(problem.message));
    }
    let mut texts = vec![reply.answer];
    texts.extend(reply.attachments.iter().map(attachment_as_text));
    texts.retain(|text| !text.is_empty());
    Ok(texts.join("\n"))
}

fn attachment_as_text(part: &Part) -> String {
    match part {
        Part::Text(text) => text.clone(),
        Part::Data(data) => data.to_string(),
        Part::File(file) => format!("[file {}]", file.name.as_deref().unwrap_or("with no name")),
        _ => String::new(),
    }
}
