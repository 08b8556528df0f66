//! The host's way to another agent: the library's client, so that each call is checked and can be saved.

use std::path::PathBuf;
use std::time::Duration;

use a2alab_capture::Record;
use a2alab_client::api::{
    Agent, Card, Event, Message, Part, RecordCallback, Reply, Severity, State, Turn, TurnOptions,
};
use a2alab_http::Settings;
use a2alab_runner::CaptureFile;
use a2alab_wire::MIB;
use a2alab_wire::a2a::extension::DEPTH;
use a2alab_wire::a2a::request::Waiting;
use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, oneshot, watch};

use crate::{Link, PeerCall, PeerOutcome, PeerSkill};

/// The client's own timeout is longer by this, which leaves time to cancel a task that took too long.
pub const CANCEL_TIME: Duration = Duration::from_secs(10);
pub const LONGEST_ANSWER: usize = 16 * MIB;
/// Stands in for the skills of a peer that lists none.
pub const ANY_SKILL: &str = "chat";

/// Makes the witness of one call, given the peer and the prompt.
type Watcher = Box<dyn Fn(&Agent, &str) -> RecordCallback + Send + Sync>;

pub struct PeerLink {
    name: String,
    settings: Settings,
    captures: Option<PathBuf>,
    notes: mpsc::Sender<String>,
    watcher: Option<Watcher>,
    /// As it was last found.
    agent: watch::Sender<Option<Agent>>,
}

impl PeerLink {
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
            notes,
            watcher: None,
            agent: watch::Sender::new(None),
        }
    }

    /// Shows each call to `watcher`, in place of saving it.
    pub fn watched(
        self,
        watcher: impl Fn(&Agent, &str) -> RecordCallback + Send + Sync + 'static,
    ) -> Self {
        Self {
            watcher: Some(Box::new(watcher)),
            ..self
        }
    }

    async fn find(&self) -> Result<Vec<PeerSkill>, String> {
        let settings = Settings {
            timeout: self.settings.timeout + CANCEL_TIME,
            ..self.settings.clone()
        };
        let agent = Agent::with_settings(settings)
            .await
            .map_err(|error| error.to_string())?;
        let skills = skills_of(&agent.card().ok_or("it serves no agent card")?);
        self.agent.send_replace(Some(agent));
        Ok(skills)
    }

    async fn ask(&self, call: PeerCall) -> Result<Reply, String> {
        let agent = self
            .agent
            .borrow()
            .clone()
            .ok_or("it has not been reached yet")?;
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
        let watched = self
            .watcher
            .as_ref()
            .map(|watcher| watcher(&agent, &call.prompt));
        let witness = watched.or_else(|| self.capture(&agent, &call.operation_id));
        // A call that waits at the peer is for a person there to decide, not for this host's model.
        let manner = TurnOptions {
            awaits_decisions: true,
            on_record: witness,
            rules: Default::default(),
        };
        let (sender, reply) = oneshot::channel();
        tokio::spawn(see_through(
            agent.begin_as(message, waiting, manner),
            sender,
        ));
        let limit = self.settings.timeout;
        let reply = tokio::time::timeout(limit, reply)
            .await
            .map_err(|_| format!("timed out after {limit:?}"))?;
        reply.map_err(|error| error.to_string())?
    }

    fn capture(&self, agent: &Agent, operation_id: &str) -> Option<RecordCallback> {
        let path = self
            .captures
            .as_ref()?
            .join(format!("{}-{operation_id}.jsonl", self.name));
        let created = CaptureFile::create(&path)
            .inspect_err(|problem| _ = self.notes.try_send(problem.message.clone()));
        let (mut file, notes) = (created.ok()?, self.notes.clone());
        agent
            .client
            .card
            .clone()
            .inspect(|card| file.write(&Record::Card(card.json.clone())));
        Some(Box::new(move |record| {
            file.write(record);
            if let (Record::End(_), Some(problem)) = (record, file.problem()) {
                _ = notes.try_send(problem.message);
            }
        }))
    }

    /// The rules that the reply broke. Advice is left out.
    fn report(&self, reply: &Reply) -> Vec<String> {
        let faults = reply
            .findings
            .iter()
            .filter(|finding| finding.severity > Severity::Note);
        let reported = faults.inspect(|finding| {
            _ = self.notes.try_send(format!(
                "the peer {}: [{}] {}",
                self.name, finding.rule, finding.message
            ));
        });
        reported.map(|finding| finding.rule.clone()).collect()
    }
}

impl Link for PeerLink {
    fn discover(&self) -> BoxFuture<'_, Result<Vec<PeerSkill>, String>> {
        Box::pin(self.find())
    }

    fn call(&self, call: PeerCall) -> BoxFuture<'_, PeerOutcome> {
        Box::pin(async {
            let reply = self.ask(call).await;
            let findings = reply
                .as_ref()
                .map(|reply| self.report(reply))
                .unwrap_or_default();
            PeerOutcome {
                result: reply.and_then(for_the_model),
                findings,
            }
        })
    }
}

pub fn skills_of(card: &Card) -> Vec<PeerSkill> {
    let listed = card.json()["skills"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|skill| {
            let description = skill["description"].as_str().unwrap_or_default().to_owned();
            Some(PeerSkill {
                id: skill["id"].as_str()?.to_owned(),
                description,
            })
        });
    let mut skills: Vec<_> = listed.collect();
    if skills.is_empty() {
        let description = card.json()["description"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        skills.push(PeerSkill {
            id: ANY_SKILL.to_owned(),
            description,
        });
    }
    skills
}

/// Reads a turn to its end, and cancels it if it says too much or nobody waits for the reply.
async fn see_through(mut turn: Turn, mut reply: oneshot::Sender<Result<Reply, String>>) {
    let mut size = 0;
    loop {
        tokio::select! {
            event = turn.next(), if size <= LONGEST_ANSWER => match event {
                Some(Event::Text(text) | Event::Progress(text)) => size += text.len(),
                Some(_) => {}
                None => break,
            },
            () = reply.closed(), if size <= LONGEST_ANSWER => break turn.cancel(),
            else => break turn.cancel(),
        }
    }
    let outcome = turn.reply().await.map_err(|error| error.to_string());
    let too_long = format!("its answer passed {} MiB", LONGEST_ANSWER / MIB);
    _ = reply.send(if size > LONGEST_ANSWER {
        Err(too_long)
    } else {
        outcome
    });
}

fn for_the_model(reply: Reply) -> Result<String, String> {
    match (reply.state, &reply.task_id) {
        (Some(state), Some(id)) if state.waits_for_user() => Ok(format!(
            "[remote agent {state} task={id}] {}",
            reply.status_message.unwrap_or(reply.answer)
        )),
        (Some(state), _) if state != State::Completed && !state.is_terminal() => {
            Err(format!("the agent left its task {state}"))
        }
        _ => {
            a2alab_runner::shortfall(&reply).map_or(Ok(()), |problem| Err(problem.message))?;
            let attached = reply.attachments.iter().map(|part| match part {
                Part::Text(text) => text.clone(),
                Part::Data(data) => data.to_string(),
                Part::File(file) => {
                    format!("[file {}]", file.name.as_deref().unwrap_or("with no name"))
                }
                _ => String::new(),
            });
            let said = std::iter::once(reply.answer.clone())
                .chain(attached)
                .filter(|text| !text.is_empty());
            Ok(said.collect::<Vec<_>>().join("\n"))
        }
    }
}
