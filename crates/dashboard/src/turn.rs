//! Sends a chat's message and reads the reply into the state, whether or not a page is open.

use std::sync::Arc;

use a2alab_client::api;
use a2alab_client::api::{Event, Message, Receipt, State, TurnOptions};
use a2alab_runner::Problem;
use a2alab_wire::a2a::types;
use tokio::sync::{Notify, oneshot};

use crate::conversation::ConversationTurn;
use crate::exchange::ExchangeOrigin;
use crate::id::Id;
use crate::sources::LiveRecorder;
use crate::state::DashboardState;

/// Sends `message` to the agent of chat `id`, and spawns the task that reads the reply.
pub(crate) fn start(state: &Arc<DashboardState>, id: Id, message: Message) -> Result<(), Problem> {
    let text = types::text_of(&message.prompt.parts);
    let files = file_names(&message);
    let cancel = Arc::<Notify>::default();
    let (agent, message) = state.update(|data| {
        let chat = data.chat_mut(id)?;
        chat.require_idle()?;
        api::require_parts(&message.prompt.parts, chat.agent.wire_protocol())?;
        let message = chat.continued_by(message);
        chat.turns.push(ConversationTurn {
            text: chat.agent.client.masked(&text),
            files,
            cancel: cancel.clone(),
            ..ConversationTurn::default()
        });
        Ok::<_, Problem>((chat.agent.clone(), message))
    })?;

    let recorder = LiveRecorder::new(
        state.clone(),
        &agent,
        ExchangeOrigin::Chat { chat: id },
        &text,
    );
    let (on_receipt, receipt) = oneshot::channel();
    let options = TurnOptions {
        on_record: Some(recorder.into_callback()),
        on_receipt: Some(on_receipt),
        ..TurnOptions::attended()
    };
    let turn = agent.start_turn_with(message, agent.waiting(true), options);
    tokio::spawn(read_reply(state.clone(), id, turn, cancel, receipt));
    Ok(())
}

fn file_names(message: &Message) -> Vec<String> {
    let names = message.prompt.parts.iter().filter_map(|part| match part {
        types::Part::File(file) => file.name.clone(),
        _ => None,
    });
    names.collect()
}

/// Applies each event of `turn` to the latest turn of chat `id`, until the turn ends.
async fn read_reply(
    state: Arc<DashboardState>,
    id: Id,
    mut turn: api::Turn,
    cancel: Arc<Notify>,
    mut receipt: oneshot::Receiver<Receipt>,
) {
    loop {
        let event = tokio::select! {
            event = turn.next() => event,
            () = cancel.notified() => {
                turn.cancel();
                continue;
            }
        };
        let Some(event) = event else { break };
        state.update(|data| {
            let approval_id = match event {
                Event::Approval(_) => data.next_id(),
                _ => Id::default(),
            };
            if let Some(chat) = data.chats.get_mut(&id)
                && let Some(latest) = chat.turns.last_mut()
            {
                latest.apply(event, approval_id);
            }
        });
    }
    let result = turn.reply().await;
    state.update(|data| {
        let Some(chat) = data.chats.get_mut(&id) else {
            return;
        };
        chat.finish_turn(result, receipt.try_recv().ok());
        if let Some(turn) = chat.turns.last()
            && turn.is_canceled
            && turn.state == Some(State::Canceled)
            && let Some(exchange) = turn.runs.last().and_then(|run| data.exchanges.get_mut(run))
        {
            exchange.note_cancel();
        }
    });
}
