//! Deletes finished tasks, if the config asks for that.

use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::Timestamp;

use crate::state::AgentState;
use crate::store::StoreError;

/// The bounds on the pause between two prunings, which is otherwise the age at which tasks go.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Prunes now and shrinks the file, and then goes on pruning in the background.
pub(crate) async fn start(agent: &Arc<AgentState>) {
    let config = &agent.config;
    if config.prune_after.is_none() && config.keep_tasks.is_none() {
        return;
    }
    if let Err(error) = prune_and_shrink(agent).await {
        note_failure(agent, &error);
    }
    let age = config.prune_after.map_or(LONGEST_PAUSE, |age| age.0);
    let pause = age.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
    tokio::spawn(keep_pruning(Arc::downgrade(agent), pause));
}

async fn prune_and_shrink(agent: &AgentState) -> Result<(), StoreError> {
    let count = prune(agent).await?;
    if count > 0 {
        agent
            .notes
            .add(format!("finished tasks that were deleted: {count}"));
        agent.store.shrink().await?;
    }
    Ok(())
}

async fn keep_pruning(agent: Weak<AgentState>, pause: Duration) {
    let mut has_failed = false;
    loop {
        tokio::time::sleep(pause).await;
        let Some(agent) = agent.upgrade().filter(|agent| !*agent.stopping.borrow()) else {
            return;
        };
        let result = prune(&agent).await;
        if let Err(error) = &result
            && !has_failed
        {
            note_failure(&agent, error);
        }
        has_failed = result.is_err();
    }
}

/// Deletes the tasks that are too old or too many, and returns how many there were.
async fn prune(agent: &AgentState) -> Result<usize, StoreError> {
    let mut count = 0;
    if let Some(age) = agent.config.prune_after {
        count += agent.store.prune_before(Timestamp::now() - age.0).await?;
    }
    if let Some(kept) = agent.config.keep_tasks {
        count += agent.store.prune_all_but(kept).await?;
    }
    Ok(count)
}

fn note_failure(agent: &AgentState, error: &StoreError) {
    agent.notes.add(format!("pruning failed: {error}"));
}
