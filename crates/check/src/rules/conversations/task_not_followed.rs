use std::time::Duration;

use a2alab_wire::a2a::request::Operation;
use foldhash::HashMap;

use crate::rules::prelude::*;
use crate::summary::{CallOutcome, Digest, RecordedBy, TaskId};

declare_rule! {
    /// A task is left unfinished: nobody asks for its result, or its question's answer goes elsewhere.
    ///
    /// A send may return while its task is at work: in 1.0 with `returnImmediately`, and in 0.3 unless
    /// `blocking` is true. The caller is at fault if it then neither polls, subscribes, lists, cancels
    /// nor sets up a push notification, or if it stops polling for over a minute. It is also at fault
    /// if it answers a task that waits for input without the `taskId`, so that a new task begins in
    /// the context. The agent is at fault if it begins a new task though the answer names the old one.
    ///
    /// The caller's faults show only when the recording ends. A recording that ends while the caller
    /// is still polling is fine. If the proxy's ends within 5 s of a send that asked to return at
    /// once, this is only a note.
    id: "task-not-followed",
    level: Severity::Warning,
    group: Group::Conversations,
    scope: Scope::A2a,
    effect: "no answer, or only a note that the work has begun",
    fix: "poll or subscribe until the task is over, or ask the agent to wait: `blocking: true` in 0.3, and no `returnImmediately` in 1.0",
    spec: Some(Spec::A2a("A2A 1.0 §3.2.2 and §3.4.3")),
}

/// How long a recording must go on to show that a first poll is not about to come.
const FIRST_POLL_TIME: Duration = Duration::from_secs(5);
/// The shortest silence after a poll that means that the caller has given up.
const LATER_POLL_TIME: Duration = Duration::from_secs(60);
/// A slow poller may be silent for this many times its own longest pause.
const PAUSES_ALLOWED: u32 = 3;

const QUESTION_EFFECT: &str = "the agent asks again, or has forgotten what the answer is for";

#[derive(Default)]
pub(in crate::rules) struct Checker {
    tasks: HashMap<Digest, Task>,
    /// For each service and context, the latest call that ended with a question.
    questions: HashMap<(Digest, Digest), Call>,
    /// For each service, the position of the latest call that listed its tasks.
    listed_at: HashMap<Digest, usize>,
}

/// What is known of a task.
struct Task {
    /// The latest call about it.
    latest: Call,
    duty: Duty,
}

/// What the caller still has to do about a task.
enum Duty {
    Nothing,
    Follow { send: Call, longest_pause: Duration },
    Answer { sent_elsewhere: Option<Call> },
}

impl CallCheck for Checker {
    fn call(&mut self, call: &Call, findings: &mut Vec<CallDraft>) {
        if call.request.operation == Some(Operation::List) {
            self.listed_at.insert(call.service, call.position);
        }
        if call.is_send() && call.reply.outcome == CallOutcome::Replied {
            findings.extend(self.ignored_task_id(call));
            self.note_answer_without_task_id(call);
        }
        let named = call.request.task.as_ref().map(|task| task.key);
        let replied = call.reply.task.as_ref().map(|task| task.key);
        if let Some(task) = replied.or(named) {
            self.update(task, call);
        }
    }

    fn forget_before(&mut self, position: usize) {
        self.tasks
            .retain(|_, task| task.latest.position >= position);
        self.questions.retain(|_, call| call.position >= position);
        self.listed_at.retain(|_, listed| *listed >= position);
    }

    fn finish(&mut self, end: &RecordingEnd<'_>, findings: &mut Vec<CallDraft>) {
        for Task { latest, duty } in self.tasks.values() {
            let is_listed = self.listed_at.get(&latest.service) > Some(&latest.position);
            findings.extend(match duty {
                Duty::Follow { .. } if is_listed || end.extent == Extent::WithGaps => None,
                Duty::Follow { send, .. } if send.position == latest.position => {
                    never_followed(send, end)
                }
                Duty::Follow {
                    send,
                    longest_pause,
                } => given_up(send, latest, *longest_pause, end),
                Duty::Answer {
                    sent_elsewhere: Some(answer),
                } => answered_elsewhere(latest, answer),
                _ => None,
            });
        }
    }
}

impl Checker {
    fn update(&mut self, key: Digest, call: &Call) {
        let known = self.tasks.remove(&key);
        let state = call.reply.state;
        let duty = match known {
            // A send's connection may close only after the first poll has come and gone.
            Some(task) if call.is_send() && task.latest.started > call.started => {
                self.tasks.insert(key, task);
                return;
            }
            Some(Task {
                duty: duty @ Duty::Answer { .. },
                latest,
            }) if !call.is_send() && state == latest.reply.state => {
                self.tasks.insert(key, Task { latest, duty });
                return;
            }
            _ if state == Some(State::InputRequired) => Duty::Answer {
                sent_elsewhere: None,
            },
            _ if state.is_none_or(State::ends_turn) => Duty::Nothing,
            _ if must_be_followed(call) => Duty::Follow {
                send: call.clone(),
                longest_pause: Duration::ZERO,
            },
            Some(Task {
                duty:
                    Duty::Follow {
                        send,
                        longest_pause,
                    },
                latest,
            }) if call.request.operation == Some(Operation::Get) => {
                let pause = latest.time_until(call.started).unwrap_or_default();
                Duty::Follow {
                    send,
                    longest_pause: longest_pause.max(pause),
                }
            }
            _ => Duty::Nothing,
        };
        if let (Duty::Answer { .. }, Some(context)) = (&duty, call.reply.context) {
            self.questions.insert((call.service, context), call.clone());
        }
        let latest = call.clone();
        self.tasks.insert(key, Task { latest, duty });
    }

    /// Finds an answer that names its task, and to which the agent replies with another.
    fn ignored_task_id(&mut self, call: &Call) -> Option<CallDraft> {
        let named = call.request.task.as_ref()?;
        let replied = call.reply.task.as_ref()?;
        let task = self.tasks.get_mut(&named.key)?;
        if named.key == replied.key || !matches!(task.duty, Duty::Answer { .. }) {
            return None;
        }
        task.duty = Duty::Nothing;
        let draft = Draft::new(format!(
            "the agent began a new task, though the answer named task {}, which waited for it",
            named.shown
        ))
        .effect(QUESTION_EFFECT)
        .fix("go on with the task that the message's taskId names, and make a new one only if it names none");
        Some(CallDraft::new(&RULE, call, Party::Agent, draft).see(&task.latest))
    }

    /// Notes a new task in a context where one waits. The caller may still come back to that one.
    fn note_answer_without_task_id(&mut self, call: &Call) {
        if call.begins_a_task()
            && call.recorder != RecordedBy::Client
            && let Some(context) = call.request.context
            && let Some(question) = self.questions.remove(&(call.service, context))
            && let Some(waiting) = &question.reply.task
            && call.follows(&question)
            && !call.request.references.contains(&waiting.key)
            && let Some(task) = self.tasks.get_mut(&waiting.key)
            && let Duty::Answer { sent_elsewhere } = &mut task.duty
        {
            *sent_elsewhere = Some(call.clone());
        }
    }
}

/// Returns whether the caller will learn of the task's end only by asking.
fn must_be_followed(call: &Call) -> bool {
    call.request.may_return_at_once
        && !call.request.has_webhook
        && call.reply.outcome == CallOutcome::Replied
        && call.reply.state != Some(State::Unknown)
        && call.recorder != RecordedBy::Client
}

fn task_and_state(call: &Call) -> Option<(&TaskId, State)> {
    call.reply.task.as_ref().zip(call.reply.state)
}

fn never_followed(send: &Call, end: &RecordingEnd<'_>) -> Option<CallDraft> {
    let (task, state) = task_and_state(send)?;
    let silence = end.time_after(send).unwrap_or_default();
    let ends_early = send.recorder == RecordedBy::Proxy && silence < FIRST_POLL_TIME;
    if ends_early && end.extent == Extent::Selection {
        return None;
    }
    let draft = Draft::new(format!(
        "the caller got task {} while it was {state}, and no later call asks for its result",
        task.shown
    ));
    // A caller that asks for an early reply most likely means to come back.
    let finding = if ends_early && send.request.asks_to_return_at_once {
        let draft = draft.with_cause("the recording may have ended too early");
        CallDraft::new(&RULE, send, Party::Caller, draft).at_most(Severity::Note)
    } else {
        CallDraft::new(&RULE, send, Party::Caller, draft)
    };
    Some(finding)
}

fn given_up(
    send: &Call,
    last_poll: &Call,
    longest_pause: Duration,
    end: &RecordingEnd<'_>,
) -> Option<CallDraft> {
    let (task, state) = task_and_state(last_poll)?;
    let silence = end.time_after(last_poll)?;
    if silence <= LATER_POLL_TIME.max(longest_pause.saturating_mul(PAUSES_ALLOWED)) {
        return None;
    }
    let draft = Draft::new(format!(
        "the caller stopped polling task {} while it was {state}, {} before the recording ended",
        task.shown,
        seconds(silence)
    ))
    .fix("poll until the task is over, or cancel it when giving up");
    Some(CallDraft::new(&RULE, last_poll, Party::Caller, draft).see(send))
}

fn answered_elsewhere(question: &Call, answer: &Call) -> Option<CallDraft> {
    let (task, _) = task_and_state(question)?;
    let draft = Draft::new(format!(
        "the caller's next message has no taskId, so task {} still waits for input",
        task.shown
    ))
    .effect(QUESTION_EFFECT)
    .fix("send the answer with the taskId of the task that asked, or cancel that task");
    Some(CallDraft::new(&RULE, answer, Party::Caller, draft).see(question))
}

#[cfg(test)]
mod tests;
