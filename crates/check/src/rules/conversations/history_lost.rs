use std::time::Duration;

use a2alab_wire::a2a::request::Operation;
use foldhash::HashMap;

use crate::rules::prelude::*;
use crate::summary::{CallOutcome, Digest, TaskId, TaskItem};

declare_rule! {
    /// A task no longer has messages or artifacts that an earlier call showed.
    ///
    /// The agent is at fault. Often it makes a new Task for each turn, which overwrites the stored
    /// one. An agent that no longer knows an unfinished task at all has lost it in a restart, or keeps
    /// it in the memory of another replica.
    ///
    /// A request with `historyLength` is not judged on its history. It is fine to drop progress notes,
    /// to keep only the latest ten messages or more, to leave out the history in the replies to one
    /// method, to replace an artifact with one of the same name, and to purge a finished task.
    id: "history-lost",
    level: Severity::Warning,
    group: Group::Conversations,
    scope: Scope::A2a,
    effect: "a reloaded conversation has gaps, and the agent may forget what was said",
    fix: "add each turn to the stored task, and make a new Task only for a message that names none",
    spec: Some(Spec::A2a("A2A 1.0 §3.1.3 and §3.2.4")),
}

/// A history this long may be cut to the agent's default `historyLength`.
const SHORTEST_WINDOW: usize = 10;
/// After a longer pause, a task may have expired.
const LONGEST_SURE_PAUSE: Duration = Duration::from_secs(600);
/// How many calls' artifacts are remembered for one task.
const MAX_ARTIFACT_CALLS: usize = 4;

#[derive(Default)]
pub(in crate::rules) struct Checker {
    tasks: HashMap<Digest, ShownTask>,
}

/// The calls that have shown what a task holds.
struct ShownTask {
    latest: Call,
    history_in: Option<Call>,
    artifacts_in: Vec<Call>,
}

impl CallCheck for Checker {
    fn call(&mut self, call: &Call, findings: &mut Vec<CallDraft>) {
        if call.reply.outcome == CallOutcome::TaskNotFound {
            findings.extend(self.forgotten_task(call));
        }
        let Some(task) = &call.reply.task else { return };
        if call.reply.outcome != CallOutcome::Replied || call.reply.state.is_none() {
            return;
        }
        let known = self.tasks.remove(&task.key);
        let mut shown = known
            .filter(|shown| shown.is_same_task_as_in(call))
            .unwrap_or_else(|| ShownTask::new(call));
        let history = shown.compare_history(call, task);
        let artifacts = shown.compare_artifacts(call, task);
        findings.extend(history.or(artifacts));
        // A poll that overlaps the end of the task may show an older state.
        if call.follows(&shown.latest) || call.reply.state.is_some_and(State::is_terminal) {
            shown.latest = call.clone();
        }
        self.tasks.insert(task.key, shown);
    }

    fn forget_before(&mut self, position: usize) {
        self.tasks
            .retain(|_, task| task.latest.position >= position);
    }
}

impl Checker {
    fn forgotten_task(&mut self, call: &Call) -> Option<CallDraft> {
        let task = call.request.task.as_ref()?;
        let earlier = self.tasks.remove(&task.key)?.latest;
        let state = earlier.reply.state?;
        let pause = earlier.time_until(call.started).unwrap_or_default();
        // An agent rightly hides a task from another caller.
        if state.is_terminal()
            || pause > LONGEST_SURE_PAUSE
            || call.caller != earlier.caller
            || !call.follows(&earlier)
            || call.is_in_another_context_than(&earlier)
        {
            return None;
        }
        let draft = Draft::new(format!(
            "the agent no longer knows task {}, which was still {state}",
            task.shown
        ))
        .effect("the conversation fails halfway")
        .fix("keep tasks in a store that outlives a restart, and that all replicas share");
        Some(CallDraft::new(&RULE, call, Party::Agent, draft).see(&earlier))
    }
}

impl ShownTask {
    fn new(call: &Call) -> Self {
        Self {
            latest: call.clone(),
            history_in: None,
            artifacts_in: Vec::new(),
        }
    }

    /// Returns false if the agent has given the id to a new task, or begun the task afresh.
    fn is_same_task_as_in(&self, call: &Call) -> bool {
        let was_over = self.latest.reply.state.is_some_and(State::is_terminal);
        let begins_afresh = call.begins_a_task() || (call.is_send() && was_over);
        !begins_afresh && !call.is_in_another_context_than(&self.latest)
    }

    fn compare_history(&mut self, call: &Call, task: &TaskId) -> Option<CallDraft> {
        let history = call.reply.history.as_ref()?;
        let is_partial = call.request.limits_history
            || call.request.operation == Some(Operation::Cancel)
            || self.history_in.as_ref().is_some_and(|earlier| {
                !call.follows(earlier)
                    || (history.messages.is_empty() && !asks_alike(call, earlier))
            });
        if is_partial && self.history_in.is_some() {
            return None;
        }
        let replacement = (!history.messages.is_empty()).then(|| call.clone());
        let earlier = std::mem::replace(&mut self.history_in, replacement)?;
        let before = &earlier.reply.history.as_ref()?.messages;
        if history.messages.len() >= SHORTEST_WINDOW.max(before.len()) {
            return None;
        }
        let kept = history.messages.iter().chain(&history.status_message);
        let lost = count_lost(before, &kept);
        let draft = (lost > 0).then(|| {
            Draft::new(format!(
                "the agent has lost {} from the history of task {}",
                count_of(lost, "message"),
                task.shown
            ))
        })?;
        Some(CallDraft::new(&RULE, call, Party::Agent, draft).see(&earlier))
    }

    /// Only a get is judged, since the reply to a message may hold just that turn's artifacts.
    fn compare_artifacts(&mut self, call: &Call, task: &TaskId) -> Option<CallDraft> {
        let artifacts = call.reply.artifacts.as_ref()?;
        let state = call.reply.state?;
        let mut finding = None;
        if call.request.operation == Some(Operation::Get) && !call.request.omits_artifacts {
            let earlier_calls = self
                .artifacts_in
                .extract_if(.., |earlier| call.follows(earlier));
            let mut losses: Vec<_> = earlier_calls
                .map(|earlier| (lost_artifacts(&earlier, call), earlier))
                .collect();
            // The agent may discard what a task had made before it went wrong.
            losses.retain(|(lost, _)| *lost > 0 && !state.is_failure() && state != State::Canceled);
            finding = losses.pop().map(|(lost, earlier)| {
                let draft = Draft::new(format!(
                    "the agent has lost {} of task {}",
                    count_of(lost, "artifact"),
                    task.shown
                ))
                .effect("a client that polls or reloads gets less than the first one did")
                .fix("store each artifact with its task, and keep it through later turns");
                CallDraft::new(&RULE, call, Party::Agent, draft).see(&earlier)
            });
        }
        if !artifacts.is_empty() && self.artifacts_in.len() < MAX_ARTIFACT_CALLS {
            self.artifacts_in.push(call.clone());
        }
        finding
    }
}

/// Returns whether the two calls ask for the stored task in the same way, so that an agent which
/// gave one of them the history should give it to the other too.
fn asks_alike(call: &Call, earlier: &Call) -> bool {
    let operation = call.request.operation;
    operation == earlier.request.operation
        && matches!(operation, Some(Operation::Get | Operation::Send))
        && !earlier.request.limits_history
}

fn lost_artifacts(earlier: &Call, get: &Call) -> usize {
    let before = earlier.reply.artifacts.as_deref().unwrap_or_default();
    let now = get.reply.artifacts.as_deref().unwrap_or_default();
    let was_draft = !earlier.reply.state.is_some_and(State::ends_turn);
    let is_replaced = was_draft && get.reply.answer.is_some();
    // The agent may store in one artifact what it streamed in several.
    let is_merged = !now.is_empty() && earlier.reply.answer == get.reply.answer;
    if is_replaced || is_merged {
        return 0;
    }
    count_lost(before, &now.iter())
}

fn count_lost<'a>(
    before: &[TaskItem],
    kept: &(impl Iterator<Item = &'a TaskItem> + Clone),
) -> usize {
    let is_kept = |item: &TaskItem| kept.clone().any(|other| item.matches(other));
    before
        .iter()
        .filter(|item| item.is_lasting && !is_kept(item))
        .count()
}

#[cfg(test)]
mod tests;
