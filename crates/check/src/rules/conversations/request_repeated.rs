mod across_hops;

use std::time::Duration;

use foldhash::HashMap;

pub(in crate::rules) use self::across_hops::HopChecker;
use crate::rules::prelude::*;
use crate::summary::{CallOutcome, Digest, RecordedBy, SentMessage};

declare_rule! {
    /// The caller sends the same message again and again, though each one succeeded.
    ///
    /// The caller is at fault. Often it is a supervising agent that does not see the answer, and so
    /// delegates again. It is reported once, at the third time with the same answer, or the fifth if
    /// the answers differ. A message with the same `messageId` is reported the second time.
    ///
    /// A poll, a retry after a failure and an answer to a task's question do not count. Neither does
    /// a message from another user or context, or one that comes over 20 s after the last. A word or
    /// two, such as "yes", must get the same answer five times. What a2alab itself sent, as in `load`
    /// or `compare`, is repeated on purpose.
    ///
    /// With taps, it also fires on an agent that makes one call to a model, a tool or a peer three
    /// times in a turn, one after another and with the same result. A tool that gives a new result each
    /// time counts at the fifth. A result such as "pending" is a poll, and a call after another tool's
    /// work is a new question.
    id: "request-repeated",
    level: Severity::Warning,
    group: Group::Conversations,
    scope: Scope::A2a,
    effect: "a long wait, while the same work and its side effects are done several times",
    fix: "check that the caller reads the answer where the agent puts it, and stops once it has one",
}

/// After a longer pause, the same message is a new request or a health check.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
/// How often a message must come, where all else says that it is a loop.
const TIMES_IF_CLEAR: usize = 3;
const TIMES_IF_UNCLEAR: usize = 5;

#[derive(Default)]
pub(in crate::rules) struct Checker {
    streaks: HashMap<Digest, Streak>,
    /// The sends whose tasks were still at work, by task.
    unfinished: HashMap<Digest, Call>,
}

/// The same message several times in a row, each with an answer.
struct Streak {
    /// The sends, up to the number at which a streak is reported.
    sends: Vec<Call>,
    /// The call that brought the latest answer, which may be a poll.
    answered_in: Call,
    has_one_answer: bool,
    is_reported: bool,
}

impl CallCheck for Checker {
    fn call(&mut self, call: &Call, findings: &mut Vec<CallDraft>) {
        if call.recorder == RecordedBy::Client {
            return;
        }
        let reply = &call.reply;
        let task = reply.task.as_ref().map(|task| task.key);
        let is_at_work = reply.state.is_some_and(|state| !state.ends_turn());
        if !call.is_send() {
            if reply.state.is_some_and(State::ends_turn)
                && let Some(send) = task.and_then(|task| self.unfinished.remove(&task))
            {
                self.count(&send, call, findings);
            }
        } else if let Some(task) = task.filter(|_| is_at_work && call.request.may_return_at_once) {
            self.unfinished.insert(task, call.clone());
        } else {
            self.count(call, call, findings);
        }
    }

    fn forget_before(&mut self, position: usize) {
        self.streaks
            .retain(|_, streak| streak.answered_in.position >= position);
        self.unfinished.retain(|_, send| send.position >= position);
    }
}

impl Checker {
    /// Counts `send`, whose turn ended in the call `last`.
    fn count(&mut self, send: &Call, last: &Call, findings: &mut Vec<CallDraft>) {
        let Some(message) = &send.request.message else {
            return;
        };
        let key = streak_key(send, send.request.context, message);
        if !has_succeeded(last) || !send.begins_a_task() {
            self.streaks.remove(&key);
            return;
        }
        // The caller may send it again in the context that the agent has just made.
        if send.request.context.is_none() && send.reply.context.is_some() {
            let key = streak_key(send, send.reply.context, message);
            self.streaks.insert(key, Streak::new(send, last));
        }
        match self.streaks.get_mut(&key) {
            Some(streak) if streak.is_continued_by(send, message) => {
                findings.extend(streak.add(send, message, last));
            }
            _ => _ = self.streaks.insert(key, Streak::new(send, last)),
        }
    }
}

/// A context has one streak, which any other message ends. Outside one, each message has its own.
fn streak_key(send: &Call, context: Option<Digest>, message: &SentMessage) -> Digest {
    let subject = context.unwrap_or(message.content);
    Digest::of((send.endpoint, send.caller, context.is_some(), subject))
}

fn has_succeeded(call: &Call) -> bool {
    let reply = &call.reply;
    reply.outcome == CallOutcome::Replied
        && reply.answer.is_some()
        && reply.state.is_none_or(|state| state == State::Completed)
}

impl Streak {
    fn new(send: &Call, answered_in: &Call) -> Self {
        Self {
            sends: vec![send.clone()],
            answered_in: answered_in.clone(),
            has_one_answer: true,
            is_reported: false,
        }
    }

    fn is_continued_by(&self, send: &Call, message: &SentMessage) -> bool {
        let first = self.sends[0].request.message.as_ref();
        let pause = self.answered_in.time_until(send.started);
        first.is_some_and(|first| first.content == message.content)
            && pause.is_none_or(|pause| pause <= LONGEST_PAUSE)
    }

    fn add(&mut self, send: &Call, message: &SentMessage, last: &Call) -> Option<CallDraft> {
        // A caller that had no answer yet is no loop, but may be several users.
        if !send.follows(&self.answered_in) {
            return None;
        }
        self.has_one_answer &= last.reply.answer == self.answered_in.reply.answer;
        self.answered_in = last.clone();
        if self.is_reported {
            return None;
        }
        let finding = self
            .same_id(send, message)
            .or_else(|| self.loop_of(send, message));
        self.is_reported = finding.is_some();
        if self.sends.len() < TIMES_IF_UNCLEAR {
            self.sends.push(send.clone());
        }
        finding
    }

    /// Finds a message that was delivered twice, unless the agent noticed and gave the same task.
    fn same_id(&self, send: &Call, message: &SentMessage) -> Option<CallDraft> {
        let id = message.id?;
        let task_of = |call: &Call| call.reply.task.as_ref().map(|task| task.key);
        let earlier = self.sends.iter().find(|earlier| {
            let earlier_id = earlier.request.message.as_ref().and_then(|sent| sent.id);
            let is_same_task = task_of(send).is_some() && task_of(send) == task_of(earlier);
            earlier_id == Some(id) && !is_same_task
        })?;
        let draft = Draft::new(format!(
            "the caller sent {} again with the same messageId, though it had succeeded",
            message.quote
        ))
        .fix("retry only a call that failed, and give each new message a new messageId");
        Some(CallDraft::new(&RULE, send, Party::Caller, draft).see(earlier))
    }

    fn loop_of(&self, send: &Call, message: &SentMessage) -> Option<CallDraft> {
        let needed = match (message.is_short, self.has_one_answer) {
            (false, true) => TIMES_IF_CLEAR,
            (false, false) | (true, true) => TIMES_IF_UNCLEAR,
            (true, false) => return None,
        };
        let times = self.sends.len() + 1;
        if times < needed {
            return None;
        }
        let draft = Draft::new(format!(
            "the caller has sent {} {times} times in a row, though each one succeeded",
            message.quote
        ));
        let finding = CallDraft::new(&RULE, send, Party::Caller, draft);
        Some(self.sends.iter().fold(finding, CallDraft::see))
    }
}

#[cfg(test)]
mod tests {
    use a2alab_capture::Ending;
    use serde_json::json;

    use super::*;
    use crate::testing::calls::*;
    use crate::testing::{Completed, Failed, InputRequired, Working};

    const ASK: &str = "Draft the weekly report.";

    /// Makes `times` calls, each with a task of its own and the same answer.
    fn times(times: usize, call: impl Fn(usize) -> TestCall) -> Vec<TestCall> {
        let answered = |n| call(n).task(&format!("t{n}"), Completed).answer("Done.");
        (0..times).map(answered).collect()
    }

    fn varied(calls: Vec<TestCall>) -> Vec<TestCall> {
        let calls = calls.into_iter().zip(1..);
        calls
            .map(|(call, n)| call.answer(&format!("Version {n}.")))
            .collect()
    }

    fn polled(end: State) -> Vec<TestCall> {
        let round = |id| {
            [
                send(ASK).at_once().task(id, Working),
                get(id).task(id, end).answer("Done."),
            ]
        };
        ["a", "b", "c"].into_iter().flat_map(round).collect()
    }

    #[test]
    fn a_loop_is_reported_once() {
        let joins_the_context = |n| match n {
            0 => send(ASK),
            _ => send(ASK).in_context("c"),
        };
        let between_others = |n: usize| match n % 2 {
            0 => send(ASK),
            _ => send(&format!("Look up order {n}.")),
        };
        let cases = [
            (times(7, |_| send(ASK)), 3, vec![1, 2]),
            (times(3, |_| stream("今週の報告書を書いて")), 3, vec![1, 2]),
            (times(3, joins_the_context), 3, vec![1, 2]),
            (times(5, between_others), 5, vec![1, 3]),
            (varied(times(6, |_| send(ASK))), 5, vec![1, 2, 3, 4]),
            (times(5, |_| send("ping")), 5, vec![1, 2, 3, 4]),
            (times(2, |_| send("yes").message_id("m")), 2, vec![1]),
            (polled(Completed), 5, vec![1, 3]),
        ];
        for (calls, number, related) in cases {
            fires(&calls, &RULE, number, Party::Caller, &related);
        }
    }

    #[test]
    fn retries_polls_and_other_people_are_no_loop() {
        let tried_again = |fail: fn(TestCall) -> TestCall| {
            let mut calls = times(3, |_| send(ASK).message_id("m"));
            calls[0] = fail(calls[0].clone());
            calls[1] = fail(calls[1].clone());
            calls
        };
        let between_changes = |n: usize| match n % 2 {
            0 => send("What is my balance?").in_context("c"),
            _ => send(&format!("Show payment {n}.")).in_context("c"),
        };
        let approval = |_| {
            send("I approve this call")
                .for_task("t")
                .task("t", InputRequired)
        };
        let user = |n| json!({"user_id": n});
        for calls in [
            times(2, |_| send(ASK)),
            tried_again(|call| call.task("f", Failed)),
            tried_again(|call| call.error(-32603)),
            tried_again(|call| call.ending(Ending::TimedOut)),
            polled(Failed),
            times(6, |_| get("t")),
            times(4, |_| send("yes").in_context("c")),
            varied(times(9, |_| send("go on").in_context("c"))),
            varied(times(4, |_| send("Tell me another joke.").in_context("c"))),
            times(6, between_changes),
            (0..6).map(approval).collect(),
            times(6, |n| send(ASK).in_context(&format!("c{n}"))),
            times(6, |n| send(ASK).param("/metadata", user(n))),
            times(6, |n| send(ASK).header("x-forwarded-for", &n.to_string())),
            times(6, |n| send(ASK).at(&format!("http://agent/{n}"))),
            times(6, |_| send(ASK).after(30.0)),
            times(6, |_| send(ASK).after(-1.0)),
            times(6, |_| send(ASK).recorded_by(RecordedBy::Client)),
            times(3, |n| send(&format!("Step {n}")).message_id("1")),
            vec![
                send(ASK)
                    .message_id("m")
                    .task("t", Completed)
                    .answer("Done.");
                2
            ],
        ] {
            passes(&calls);
        }
    }
}
