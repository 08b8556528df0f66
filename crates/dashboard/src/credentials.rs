//! Finds out whether an agent accepts its credentials, which its public card does not show.

use std::time::Duration;

use a2alab_client::api::{Agent, ErrorKind};
use a2alab_runner::Problem;

use crate::id::Id;
use crate::state::DashboardState;

/// Asking for a task that does not exist costs nothing, and needs the same credentials as a message.
const UNKNOWN_TASK: &str = "00000000-0000-4000-8000-000000000000";
/// An agent that takes longer is given the benefit of the doubt.
const TIMEOUT: Duration = Duration::from_secs(3);

/// Notes in chat `id` whether its agent refuses the credentials that it is sent.
pub(crate) async fn check(state: &DashboardState, id: Id) -> Result<(), Problem> {
    let agent = state.read(|data| data.chat(id).map(|chat| chat.agent.clone()))?;
    let is_refused = are_refused_by(&agent).await;
    state.update(|data| {
        data.chat_mut(id)?.is_refused = is_refused;
        Ok(())
    })
}

async fn are_refused_by(agent: &Agent) -> bool {
    let card = agent.client.card.as_ref();
    if !agent.client.has_credentials() && !card.is_some_and(|card| card.requires_credentials()) {
        return false;
    }
    match tokio::time::timeout(TIMEOUT, agent.task(UNKNOWN_TASK)).await {
        Ok(Err(error)) => error.kind() == ErrorKind::CredentialsRefused,
        _ => false,
    }
}
