//! A conversation with one agent. It goes on whether or not a page is looking.

use std::sync::Arc;

use a2alab_client::api;
use a2alab_client::api::{Agent, Approval, Event, Message, Reply, State, TurnOptions};
use a2alab_runner::Problem;
use a2alab_wire::a2a::request::Waiting;
use a2alab_wire::a2a::types;
use tokio::sync::Notify;

use super::board::{Board, Id};
use super::sources::{MAX_FILE_SIZE, Recorder};
use super::tape::Origin;

/// Of tool calls and of notices, a turn keeps this many.
const MAX_NOTES: usize = 100;

pub struct Chat {
    pub agent: Agent,
    pub context_id: Option<String>,
    pub turns: Vec<Turn>,
}

/// A message, and the reply as far as it has come.
#[derive(Default)]
pub struct Turn {
    pub text: String,
    pub files: Vec<String>,
    pub answer: String,
    pub progress: String,
    pub state: Option<State>,
    pub tools: Vec<String>,
    pub notices: Vec<String>,
    /// The call that waits. Its own id comes from the agent, so the page knows it by one of ours.
    pub approval: Option<(Id, Approval)>,
    /// The exchanges that it took.
    pub runs: Vec<Id>,
    pub outcome: Option<Result<Reply, Problem>>,
    cancel: Arc<Notify>,
}

pub fn open(board: &Board, agent: Agent) -> Id {
    board.change(|contents| {
        let id = contents.fresh_id();
        contents.chats.insert(
            id,
            Chat {
                agent,
                context_id: None,
                turns: Vec::new(),
            },
        );
        id
    })
}

pub fn name_of(agent: &Agent) -> String {
    let name = agent
        .client
        .card
        .as_ref()
        .and_then(|card| card.name())
        .filter(|name| !name.trim().is_empty());
    name.map_or_else(|| agent.client.address(), str::to_owned)
}

/// Begins a turn. What comes of it is told through the board.
pub fn send(board: &Arc<Board>, id: Id, mut message: Message) -> Result<(), Problem> {
    let (text, cancel) = (
        types::text_of(&message.prompt.parts),
        Arc::<Notify>::default(),
    );
    let files = message.prompt.parts.iter().filter_map(|part| match part {
        types::Part::File(file) => file.name.clone(),
        _ => None,
    });
    let files = files.collect();
    let (agent, message) = board.change(|contents| {
        let chat = contents.chat_mut(id)?;
        chat.require_idle()?;
        api::require_parts(&message.prompt.parts, chat.agent.speech())?;
        message.prompt.ids.context = chat.context_id.clone();
        if let Some(Turn {
            outcome: Some(Ok(last)),
            ..
        }) = chat.turns.last()
        {
            message = message.after(last);
        }
        let text = chat.agent.client.masked(&text);
        chat.turns.push(Turn {
            text,
            files,
            cancel: cancel.clone(),
            ..Turn::default()
        });
        Ok::<_, Problem>((chat.agent.clone(), message))
    })?;
    let witness =
        Recorder::new(board.clone(), &agent, Origin::Chat { chat: id }, &text).into_witness();
    let waiting = if agent.client.streams() {
        Waiting::Stream
    } else {
        Waiting::Block
    };
    let turn = agent.begin_as(
        message,
        waiting,
        TurnOptions {
            awaits_decisions: true,
            on_record: Some(witness),
            rules: (*board.options).clone(),
        },
    );
    tokio::spawn(attend(board.clone(), id, turn, cancel));
    Ok(())
}

async fn attend(board: Arc<Board>, id: Id, mut turn: api::Turn, cancel: Arc<Notify>) {
    loop {
        let event = tokio::select! {
            event = turn.next() => event,
            () = cancel.notified() => {
                turn.cancel();
                continue;
            }
        };
        let Some(event) = event else { break };
        board.change(|contents| {
            let call_id = matches!(event, Event::Approval(_)).then(|| contents.fresh_id());
            let own = contents
                .chats
                .get_mut(&id)
                .and_then(|chat| chat.turns.last_mut());
            own.map(|own| own.take(event, call_id.unwrap_or_default()))
        });
    }
    let outcome = turn.reply().await.map_err(Problem::from);
    board.change(|contents| contents.chats.get_mut(&id).map(|chat| chat.finish(outcome)));
}

impl Chat {
    pub fn require_idle(&self) -> Result<(), Problem> {
        match self.turns.last() {
            Some(Turn { outcome: None, .. }) => Err(Problem::new(
                "the agent is still replying",
                "wait for the reply, or cancel it",
            )),
            _ => Ok(()),
        }
    }

    pub fn cancel(&self) {
        self.turns.last().inspect(|turn| turn.cancel.notify_one());
    }

    pub fn add_run(&mut self, run: Id) {
        self.turns
            .last_mut()
            .into_iter()
            .for_each(|turn| turn.runs.push(run));
    }

    pub fn waiting_call(&self, id: Id) -> Result<Approval, Problem> {
        let call = self
            .turns
            .last()
            .and_then(|turn| turn.approval.clone())
            .filter(|(own, _)| *own == id);
        let gone = || {
            Problem::new(
                "that tool call no longer waits",
                "it may have been decided elsewhere",
            )
        };
        call.map(|(_, call)| call).ok_or_else(gone)
    }

    pub fn decided(&mut self, call: Id, tool: &str, approves: bool) {
        let Some(turn) = self.turns.last_mut() else {
            return;
        };
        turn.approval.take_if(|(waiting, _)| *waiting == call);
        turn.tools.push(format!(
            "{tool}: {}",
            if approves { "approved" } else { "denied" }
        ));
    }

    fn finish(&mut self, outcome: Result<Reply, Problem>) {
        let Some(turn) = self.turns.last_mut() else {
            return;
        };
        if let Ok(reply) = &outcome {
            self.context_id = reply.context_id.clone().or(self.context_id.take());
            turn.state = reply.state;
        }
        (turn.approval, turn.outcome) = (None, Some(outcome));
    }
}

impl Turn {
    fn take(&mut self, event: Event, call_id: Id) {
        // Anything else from the agent means that the call has been decided.
        self.approval
            .take_if(|_| !matches!(event, Event::Notice(_)));
        match event {
            Event::Text(text) => self.answer += &text,
            Event::Replaced(text) => self.answer = text,
            Event::Progress(text) => self.progress += &text,
            Event::State(state) => self.state = Some(state),
            Event::ToolCall(tool) if self.tools.len() < MAX_NOTES => self.tools.push(tool),
            Event::Notice(notice) if self.notices.len() < MAX_NOTES => self.notices.push(notice),
            Event::Approval(call) => self.approval = Some((call_id, call)),
            _ => {}
        }
        if self.answer.len() + self.progress.len() > MAX_FILE_SIZE {
            self.cancel.notify_one();
        }
    }
}
