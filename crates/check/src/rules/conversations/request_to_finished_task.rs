use foldhash::HashMap;

use crate::rules::prelude::*;
use crate::summary::{CallOutcome, Digest, TaskId};

declare_rule! {
    /// The caller sends a message to a task that an earlier call showed to be over.
    ///
    /// The caller is at fault. A task that is completed, failed, canceled or rejected takes no more
    /// messages, and agents on the official SDKs refuse one. It is only a warning where the agent did
    /// not refuse it.
    ///
    /// It is fine to answer a task that waits for input, to begin a new task in the same context, to
    /// name the old one in `referenceTaskIds`, and to get, cancel or subscribe to it.
    id: "request-to-finished-task",
    level: Severity::Error,
    group: Group::Conversations,
    scope: Scope::A2a,
    effect: "the first message works, and the next one fails",
    fix: "keep the contextId and drop the taskId, unless the task is input-required or auth-required",
    spec: Some(Spec::A2a("A2A 1.0 §3.1.1 and §3.4.3")),
}

#[derive(Default)]
pub(in crate::rules) struct Checker {
    /// For each task that is over, the first call that showed it.
    finished: HashMap<Digest, Call>,
}

impl CallCheck for Checker {
    fn call(&mut self, call: &Call, findings: &mut Vec<CallDraft>) {
        if call.is_send()
            && let Some(task) = &call.request.task
            && let Some(earlier) = self.finished.get(&task.key)
            && let Some(state) = earlier.reply.state
            && call.follows(earlier)
            && !call.is_in_another_context_than(earlier)
        {
            findings.push(describe(call, task, state).see(earlier));
        }

        let (Some(task), Some(state)) = (&call.reply.task, call.reply.state) else {
            return;
        };
        // The agent may have reopened the task, or given its id to a new one.
        let is_outdated =
            |earlier: &Call| call.follows(earlier) && (call.is_send() || !state.is_terminal());
        if self.finished.get(&task.key).is_some_and(is_outdated) {
            self.finished.remove(&task.key);
        }
        if state.is_terminal() {
            self.finished
                .entry(task.key)
                .or_insert_with(|| call.clone());
        }
    }

    fn forget_before(&mut self, position: usize) {
        self.finished.retain(|_, call| call.position >= position);
    }
}

/// Words the fault, with what the agent made of it.
fn describe(call: &Call, task: &TaskId, state: State) -> CallDraft {
    let is_same_task = call.reply.task.as_ref().map(|task| task.key) == Some(task.key);
    let (result, ceiling) = match call.reply.outcome {
        CallOutcome::Refused | CallOutcome::TaskNotFound => {
            (", and the agent refused it", Severity::Error)
        }
        CallOutcome::Replied if is_same_task => (
            "; the agent took it, though it must refuse",
            Severity::Warning,
        ),
        CallOutcome::Replied => ("; the agent answered outside that task", Severity::Warning),
        CallOutcome::Broken => ("", Severity::Warning),
    };
    let mut draft = Draft::new(format!(
        "the caller sent a message to task {}, which was already {state}{result}",
        task.shown
    ));
    if ceiling == Severity::Warning {
        draft = draft.effect("with an agent that keeps to the specification, this message fails");
    }
    CallDraft::new(&RULE, call, Party::Caller, draft).at_most(ceiling)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::calls::*;
    use crate::testing::{
        AuthRequired, Canceled, Completed, Failed, InputRequired, Rejected, Working,
    };

    fn first(state: State) -> TestCall {
        stream("Plan the trip.").task("t", state).answer("Done.")
    }

    fn next() -> TestCall {
        send("And the way back?").for_task("t")
    }

    #[test]
    fn a_refused_message_is_an_error_after_any_end() {
        for state in [Completed, Failed, Canceled, Rejected] {
            let calls = [first(state), next().error(-32004)];
            let finding = fires(&calls, &RULE, 2, Party::Caller, &[1]);
            assert_eq!(finding.severity, Severity::Error);
            assert!(finding.message.contains(&format!("already {state}")));
        }
    }

    #[test]
    fn the_end_may_show_in_a_poll_or_a_cancel() {
        for end in [
            get("t").task("t", Completed).answer("Done."),
            cancel("t").task("t", Canceled),
        ] {
            let calls = [first(InputRequired), end, next().error(-32602)];
            fires(&calls, &RULE, 3, Party::Caller, &[2]);
        }
    }

    #[test]
    fn a_message_that_the_agent_takes_is_a_warning() {
        for (task, words) in [("t", "took it"), ("u", "outside that task")] {
            let taken = next().task(task, Completed).history(&["And the way back?"]);
            let calls = [first(Completed).history(&["Plan the trip."]), taken];
            let finding = fires(&calls, &RULE, 2, Party::Caller, &[1]);
            assert_eq!(finding.severity, Severity::Warning);
            assert!(finding.message.contains(words), "{}", finding.message);
        }
    }

    #[test]
    fn other_ways_to_go_on_are_fine() {
        let new_task = || send("And back?").in_context("c").task("u", Completed);
        let referring = new_task().param("/message/referenceTaskIds", json!(["t"]));
        for calls in [
            [first(InputRequired), next().task("t", Completed)],
            [first(AuthRequired), next().task("t", Completed)],
            [first(Working), next().task("t", Completed)],
            [first(Completed), new_task()],
            [first(Completed), referring],
            [
                first(Completed),
                get("t").task("t", Completed).answer("Done."),
            ],
            [first(Completed), cancel("t").error(-32002)],
            [first(Completed), subscribe("t").error(-32004)],
            [first(Completed), next().after(-0.5).error(-32004)],
            [first(Completed), next().at("http://other").error(-32001)],
            [first(Completed), next().in_context("d").error(-32001)],
        ] {
            passes(&calls);
        }
    }

    #[test]
    fn an_id_that_the_agent_gives_to_a_new_task_is_open_again() {
        passes(&[
            first(Completed),
            send("Book a table.").task("t", InputRequired),
            next().task("t", Completed),
        ]);
    }
}
