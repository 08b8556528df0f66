//! Generates streams whose true answer and ending are known.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::support::{event, task};

/// The conventions under which the artifact `scratch` is no part of the answer.
pub const CONVENTIONS: &str = "artifacts: {answer: [reply], thought: [scratch]}";
const SCRATCH: &str = "The code is 4711.";

/// What an agent does in one turn.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// The answer, in the pieces in which the agent produces it.
    tokens: Vec<&'static str>,
    delivery: Delivery,
    ending: State,
    /// A part that is flagged as a thought comes first.
    has_thought: bool,
    /// An artifact that only [`CONVENTIONS`] set apart comes first.
    has_scratch: bool,
    sub_task: SubTask,
    /// The agent leaves it to the client to close the stream.
    pub stays_open: bool,
}

/// How the answer travels.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Delivery {
    /// Each token is appended to an artifact.
    Chunks,
    /// Each update replaces the artifact with all the text so far.
    ArtifactSnapshots,
    /// A draft is replaced by the answer.
    Replacement,
    /// A draft is replaced by a Task that lists the answer as its one artifact.
    TaskSnapshot,
    /// Each token is the message of a working status.
    StatusTokens,
    /// Each working status holds all the text so far.
    StatusSnapshots,
    /// The whole reply is one Message, with no task.
    BareMessage,
}

/// The state in which the turn ends.
#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Completed,
    Failed,
    Canceled,
    InputRequired,
}

/// When the agent relays the `completed` status of another task.
#[derive(Clone, Copy, Debug, PartialEq)]
enum SubTask {
    Never,
    BeforeTheAnswer,
    AfterTheEnding,
}

pub fn scenarios() -> impl Strategy<Value = Scenario> {
    let words = vec![
        "Ferries ",
        "leave ",
        "Tromsø ",
        "at \"six\", ",
        "你好",
        "and\nreturn ",
    ];
    let sentences = subsequence(words, 2..=6).prop_map(|words| [words, vec!["today."]].concat());
    // The second token of these begins with the first, as a snapshot would.
    let ambiguous = select(vec![vec!["谢", "谢你", "的", "帮助"], vec!["1", "1.", "5"]]);
    let deliveries = select(vec![
        Delivery::Chunks,
        Delivery::ArtifactSnapshots,
        Delivery::Replacement,
        Delivery::TaskSnapshot,
        Delivery::StatusTokens,
        Delivery::StatusSnapshots,
        Delivery::BareMessage,
    ]);
    let endings = select(vec![
        State::Completed,
        State::Failed,
        State::Canceled,
        State::InputRequired,
    ]);
    let sub_tasks = select(vec![
        SubTask::Never,
        SubTask::BeforeTheAnswer,
        SubTask::AfterTheEnding,
    ]);
    // The commands wait two seconds for an open stream to close, so these are kept few.
    let stays_open = prop::bool::weighted(0.15);
    (
        prop_oneof![sentences, ambiguous],
        deliveries,
        endings,
        any::<[bool; 2]>(),
        sub_tasks,
        stays_open,
    )
        .prop_map(
            |(tokens, delivery, ending, [has_thought, has_scratch], sub_task, stays_open)| {
                Scenario {
                    tokens,
                    delivery,
                    ending,
                    has_thought,
                    has_scratch,
                    sub_task,
                    stays_open,
                }
            },
        )
}

impl Scenario {
    /// Returns the answer that a report shows under [`CONVENTIONS`].
    pub fn answer(&self) -> String {
        self.tokens.concat()
    }

    /// Returns [`Self::answer`] for a command that takes no conventions.
    pub fn answer_without_conventions(&self) -> String {
        if !self.has_scratch
            || matches!(
                self.delivery,
                Delivery::TaskSnapshot | Delivery::BareMessage
            )
        {
            self.answer()
        } else if self.is_in_statuses() {
            SCRATCH.to_owned()
        } else {
            format!("{SCRATCH}\n\n{}", self.answer())
        }
    }

    /// Returns the task's last state, or `None` if there is no task.
    pub fn state(&self) -> Option<&'static str> {
        if self.delivery == Delivery::BareMessage {
            return None;
        }
        Some(match self.ending {
            State::Completed => "completed",
            State::Failed => "failed",
            State::Canceled => "canceled",
            State::InputRequired => "input-required",
        })
    }

    /// Returns the body of the agent's response.
    pub fn body(&self) -> String {
        let thought = json!({"text": "Let me think.", "metadata": {"thought": true}});
        let Some(state) = self.state() else {
            let mut parts = vec![json!({"text": self.answer()})];
            if self.has_thought {
                parts.insert(0, thought);
            }
            return event(json!({"message": message("m", parts.into())}));
        };
        let sub_task = status("sub", "completed", Value::Null);
        let mut body = task();
        if self.has_thought {
            body += &artifact_update("musing", thought, false);
        }
        if self.has_scratch {
            body += &artifact_update("scratch", json!({"text": SCRATCH}), false);
        }
        if self.sub_task == SubTask::BeforeTheAnswer {
            body += &sub_task;
        }
        body += &self.answer_events();
        body += &status("t", state, self.closing_message());
        if self.sub_task == SubTask::AfterTheEnding {
            body += &sub_task;
        }
        body
    }

    fn is_in_statuses(&self) -> bool {
        matches!(
            self.delivery,
            Delivery::StatusTokens | Delivery::StatusSnapshots
        )
    }

    fn answer_events(&self) -> String {
        let reply = |text: &str, append| artifact_update("reply", json!({"text": text}), append);
        let working = |index: usize, text: &str| {
            status(
                "t",
                "working",
                message(&format!("m{index}"), json!([{"text": text}])),
            )
        };
        let so_far = |index: usize| self.tokens[..=index].concat();
        let draft = reply("A first draft.", false);
        let indexes = 0..self.tokens.len();
        match self.delivery {
            Delivery::Chunks => indexes
                .map(|index| reply(self.tokens[index], index > 0))
                .collect(),
            Delivery::ArtifactSnapshots => {
                indexes.map(|index| reply(&so_far(index), false)).collect()
            }
            Delivery::Replacement => draft + &reply(&self.answer(), false),
            Delivery::TaskSnapshot => {
                let artifacts = [artifact("reply", json!({"text": self.answer()}))];
                let status = json!({"state": "TASK_STATE_WORKING"});
                let task =
                    json!({"id": "t", "contextId": "c", "status": status, "artifacts": artifacts});
                draft + &event(json!({"task": task}))
            }
            Delivery::StatusTokens => indexes
                .map(|index| working(index, self.tokens[index]))
                .collect(),
            Delivery::StatusSnapshots => indexes
                .map(|index| working(index, &so_far(index)))
                .collect(),
            Delivery::BareMessage => unreachable!("a bare Message is the whole body"),
        }
    }

    /// Returns the message of the last status, which is no part of the answer.
    fn closing_message(&self) -> Value {
        let text = match self.ending {
            State::Failed => "The model broke.",
            // With no artifact, a question would be the answer.
            State::InputRequired if !self.is_in_statuses() => "Which pier?",
            _ => return Value::Null,
        };
        message("last", json!([{"text": text}]))
    }
}

fn message(id: &str, parts: Value) -> Value {
    json!({"messageId": id, "contextId": "c", "role": "ROLE_AGENT", "parts": parts})
}

fn artifact(name: &str, part: Value) -> Value {
    json!({"artifactId": name, "name": name, "parts": [part]})
}

fn artifact_update(name: &str, part: Value, append: bool) -> String {
    let artifact = artifact(name, part);
    let update = json!({"taskId": "t", "contextId": "c", "artifact": artifact, "append": append});
    event(json!({"artifactUpdate": update}))
}

fn status(task: &str, state: &str, message: Value) -> String {
    let state = format!("TASK_STATE_{}", state.to_uppercase().replace('-', "_"));
    let mut status = json!({"state": state});
    if !message.is_null() {
        status["message"] = message;
    }
    event(json!({"statusUpdate": {"taskId": task, "contextId": "c", "status": status}}))
}
