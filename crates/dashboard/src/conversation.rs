//! The state of a conversation with one agent, which the page calls a chat.

use std::sync::Arc;

use a2alab_client::api::{
    Agent, Approval, Error, ErrorKind, Event, Message, Receipt, Reply, State,
};
use a2alab_runner::Problem;
use tokio::sync::Notify;

use crate::exchange::MAX_SIZE;
use crate::id::Id;

/// How many tool calls, and how many notices, a turn keeps.
const MAX_NOTES: usize = 100;

/// A connected agent, and the messages that were sent to it.
pub(crate) struct Conversation {
    pub agent: Agent,
    /// The agent wants a credential, or refuses the one that it gets.
    pub is_refused: bool,
    /// How often the conversation was started anew.
    pub restarts: u64,
    pub context_id: Option<String>,
    /// The reply that the next message follows, even if a turn has failed since.
    last_reply: Option<Reply>,
    /// A task that the latest turn left waiting or running.
    pub open_task: Option<String>,
    pub turns: Vec<ConversationTurn>,
}

/// One message of the user's, and as much of the reply as has arrived.
#[derive(Default)]
pub(crate) struct ConversationTurn {
    /// The text of the user's message.
    pub text: String,
    /// The names of the files that the user attached.
    pub files: Vec<String>,
    pub answer: String,
    pub progress: String,
    pub state: Option<State>,
    pub tools: Vec<String>,
    pub notices: Vec<String>,
    pub approval: Option<PendingApproval>,
    /// The exchanges that the turn took.
    pub runs: Vec<Id>,
    /// How the turn ended. It is `None` while the agent is still replying.
    pub result: Option<Result<Reply, Problem>>,
    /// The user has asked for it to stop.
    pub is_canceled: bool,
    /// Asks the task that reads the reply to cancel the turn.
    pub cancel: Arc<Notify>,
}

/// A tool call that waits for the user's decision.
pub(crate) struct PendingApproval {
    /// The id that the page knows the call by. The call's own id is the agent's, and untrusted.
    pub id: Id,
    pub call: Approval,
}

/// Returns the name on the agent's card, or else its address.
pub(crate) fn agent_name(agent: &Agent) -> String {
    match agent.client.card.as_ref().and_then(|card| card.name()) {
        Some(name) if !name.trim().is_empty() => name.to_owned(),
        _ => agent.client.address(),
    }
}

impl Conversation {
    pub fn new(agent: Agent) -> Self {
        Self {
            agent,
            is_refused: false,
            restarts: 0,
            context_id: None,
            last_reply: None,
            open_task: None,
            turns: Vec::new(),
        }
    }

    /// Forgets the turns, so that the next message starts a new context.
    pub fn restart(&mut self) {
        *self = Self {
            is_refused: self.is_refused,
            restarts: self.restarts + 1,
            ..Self::new(self.agent.clone())
        };
    }

    /// Gives `message` the conversation's context, and the task that waits for it.
    pub fn continued_by(&self, mut message: Message) -> Message {
        if let Some(reply) = &self.last_reply {
            message = message.after(reply);
        }
        message.prompt.ids.context.clone_from(&self.context_id);
        message
    }

    /// Returns whether the next message goes to a task that has asked for it.
    pub fn awaits_reply(&self) -> bool {
        let state = self.last_reply.as_ref().and_then(|reply| reply.state);
        state.is_some_and(State::waits_for_user)
    }

    /// Returns the replies of the turns that had one.
    pub fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.turns.iter().filter_map(ConversationTurn::reply)
    }

    /// Fails if the agent is still replying.
    pub fn require_idle(&self) -> Result<(), Problem> {
        if self.turns.last().is_some_and(|turn| turn.result.is_none()) {
            return Err(Problem::new(
                "the agent is still replying",
                "wait for the reply, or cancel it",
            ));
        }
        Ok(())
    }

    /// Cancels the latest turn.
    pub fn cancel(&mut self) {
        if let Some(turn) = self.turns.last_mut().filter(|turn| turn.result.is_none()) {
            turn.is_canceled = true;
            turn.cancel.notify_one();
        }
    }

    /// Adds an exchange to the latest turn.
    pub fn add_run(&mut self, run: Id) {
        if let Some(turn) = self.turns.last_mut() {
            turn.runs.push(run);
        }
    }

    /// Returns the tool call `id`, if it still waits for a decision.
    pub fn pending_call(&self, id: Id) -> Result<Approval, Problem> {
        match self.turns.last().and_then(|turn| turn.approval.as_ref()) {
            Some(pending) if pending.id == id => Ok(pending.call.clone()),
            _ => Err(Problem::new(
                "that tool call no longer waits",
                "it may have been decided elsewhere",
            )),
        }
    }

    /// Notes in the latest turn that the user has decided on the tool call `id`.
    pub fn record_decision(&mut self, id: Id, tool: &str, approves: bool) {
        let Some(turn) = self.turns.last_mut() else {
            return;
        };
        if turn
            .approval
            .as_ref()
            .is_some_and(|pending| pending.id == id)
        {
            turn.approval = None;
        }
        let decision = if approves { "approved" } else { "denied" };
        turn.tools.push(format!("{tool}: {decision}"));
    }

    /// Ends the latest turn, and keeps what the next message needs in order to follow it.
    pub fn finish_turn(&mut self, result: Result<Reply, Error>, receipt: Option<Receipt>) {
        match &result {
            Ok(reply) => {
                self.is_refused = false;
                self.keep_context(reply.context_id.as_ref());
                self.last_reply = Some(reply.clone());
                self.open_task = reply.task_id.clone().filter(|_| self.awaits_reply());
            }
            Err(error) => self.note_failure(error, receipt),
        }
        let Some(turn) = self.turns.last_mut() else {
            return;
        };
        turn.state = result.as_ref().ok().and_then(|reply| reply.state);
        turn.approval = None;
        turn.result = Some(result.map_err(Problem::from));
    }

    /// A task still waits for a message that never reached it. One that took or refused it does not.
    fn note_failure(&mut self, error: &Error, receipt: Option<Receipt>) {
        self.is_refused |= error.kind() == ErrorKind::CredentialsRefused;
        if let Some(Receipt::Task(ids)) = &receipt {
            self.keep_context(ids.context.as_ref());
            self.open_task.clone_from(&ids.task);
        }
        if receipt.is_some()
            && let Some(reply) = &mut self.last_reply
        {
            reply.state = None;
        }
    }

    /// Notes that the open task is over, after the user has canceled it.
    pub fn close_task(&mut self, state: State) {
        self.open_task = None;
        if let Some(reply) = &mut self.last_reply {
            reply.state = None;
        }
        if let Some(turn) = self.turns.last_mut() {
            turn.state = Some(state);
        }
    }

    fn keep_context(&mut self, id: Option<&String>) {
        if let Some(id) = id {
            self.context_id = Some(id.clone());
        }
    }
}

impl ConversationTurn {
    /// Returns the reply, if the turn has ended with one.
    pub fn reply(&self) -> Option<&Reply> {
        self.result.as_ref()?.as_ref().ok()
    }

    /// Returns the problem that ended the turn, if one did.
    pub fn problem(&self) -> Option<&Problem> {
        self.result.as_ref()?.as_ref().err()
    }

    /// Applies an event of the reply. `approval_id` is used only if the event asks for approval.
    pub fn apply(&mut self, event: Event, approval_id: Id) {
        // Anything but a notice means that the pending call has been decided.
        if !matches!(event, Event::Notice(_)) {
            self.approval = None;
        }
        match event {
            Event::Text(text) => self.answer += &text,
            Event::Replaced(text) => self.answer = text,
            Event::Progress(text) => self.progress += &text,
            Event::State(state) => self.state = Some(state),
            Event::ToolCall(tool) if self.tools.len() < MAX_NOTES => self.tools.push(tool),
            Event::Notice(notice) if self.notices.len() < MAX_NOTES => self.notices.push(notice),
            Event::Approval(call) => {
                self.approval = Some(PendingApproval {
                    id: approval_id,
                    call,
                });
            }
            _ => {}
        }
        if self.answer.len() + self.progress.len() > MAX_SIZE {
            self.cancel.notify_one();
        }
    }
}
