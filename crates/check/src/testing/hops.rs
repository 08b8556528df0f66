//! Describes a system's calls as a tree for tests, and judges them as a tap would have saved them.

mod records;

use std::sync::Arc;

use serde_json::{Value, json};

pub use self::records::RecordedRuns;
use crate::calls::{Extent, judge_saved};
use crate::report::{Finding, Run, Severity};
use crate::rules::Rule;

pub const ASK: &str = "When does the ferry leave?";
pub const ANSWER: &str = "The ferry leaves at noon from pier four, and the trip takes an hour.";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Kind {
    #[default]
    Agent,
    Model,
    Tool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Outcome {
    #[default]
    Whole,
    Stops(&'static str),
    Status(u16),
    Fails,
    BreaksOff,
    IsLeft,
    LeftAfter(f64),
    CanceledAfter(f64),
}

/// A builder for one call and the calls that it makes, which follow one another.
#[derive(Clone, Debug, Default)]
pub struct TestHop {
    kind: Kind,
    service: String,
    /// The user's text, or a tool's one argument.
    prompt: String,
    tool: String,
    text: String,
    outcome: Outcome,
    seconds: Option<f64>,
    children: Vec<TestHop>,
    /// The seconds from the start of the call before it, if it does not wait for that one's end.
    overlap: Option<f64>,
    holds_back: bool,
    is_blocking: bool,
    trace_id: Option<u8>,
    parts: Vec<Value>,
    context: Option<String>,
    given_context: Option<String>,
    /// The messages before the prompt.
    history: Vec<Value>,
    previous_response: Option<String>,
    max_tokens: Option<u64>,
    /// A data part in an agent's answer.
    data: Option<Value>,
    /// The name and the arguments of each tool call.
    wanted: Vec<(String, String)>,
    results: Vec<(String, String)>,
}

pub fn agent(service: &str, prompt: &str) -> TestHop {
    TestHop {
        service: service.to_owned(),
        prompt: prompt.to_owned(),
        ..TestHop::default()
    }
}

/// The agent "front", asked [`ASK`].
pub fn front(answer: &str, calls: impl IntoIterator<Item = TestHop>) -> TestHop {
    agent("front", ASK).says(answer).calls(calls)
}

pub fn model(prompt: &str) -> TestHop {
    let kind = Kind::Model;
    TestHop {
        kind,
        ..agent("model", prompt)
    }
}

pub fn tool(name: &str, argument: &str) -> TestHop {
    TestHop {
        kind: Kind::Tool,
        tool: name.to_owned(),
        ..agent("tools", argument)
    }
}

impl TestHop {
    fn edit(mut self, edit: impl FnOnce(&mut Self)) -> Self {
        edit(&mut self);
        self
    }

    pub fn at(self, service: &str) -> Self {
        self.edit(|call| service.clone_into(&mut call.service))
    }

    pub fn says(self, text: &str) -> Self {
        self.edit(|call| text.clone_into(&mut call.text))
    }

    pub fn calls(self, calls: impl IntoIterator<Item = TestHop>) -> Self {
        self.edit(|call| call.children.extend(calls))
    }

    pub fn over(self, seconds: f64) -> Self {
        self.edit(|call| call.seconds = Some(seconds))
    }

    pub fn in_parallel(self) -> Self {
        self.beginning_after(0.002)
    }

    pub fn beginning_after(self, seconds: f64) -> Self {
        self.edit(|call| call.overlap = Some(seconds))
    }

    pub fn in_trace(self, id: u8) -> Self {
        self.edit(|call| call.trace_id = Some(id))
    }

    pub fn stops(self, reason: &'static str) -> Self {
        self.edit(|call| call.outcome = Outcome::Stops(reason))
    }

    pub fn status(self, status: u16) -> Self {
        self.edit(|call| call.outcome = Outcome::Status(status))
    }

    pub fn fails(self) -> Self {
        self.edit(|call| call.outcome = Outcome::Fails)
    }

    pub fn breaks_off(self) -> Self {
        self.edit(|call| call.outcome = Outcome::BreaksOff)
    }

    /// Its caller hangs up.
    pub fn left_by_caller(self) -> Self {
        self.edit(|call| call.outcome = Outcome::IsLeft)
    }

    /// Its caller hangs up, and its own calls go on.
    pub fn left_after(self, seconds: f64) -> Self {
        self.edit(|call| call.outcome = Outcome::LeftAfter(seconds))
    }

    pub fn with_max_tokens(self, limit: u64) -> Self {
        self.edit(|call| call.max_tokens = Some(limit))
    }

    pub fn returns_data(self, data: Value) -> Self {
        self.edit(|call| call.data = Some(data))
    }

    pub fn canceled_after(self, seconds: f64) -> Self {
        self.edit(|call| call.outcome = Outcome::CanceledAfter(seconds))
    }

    /// An agent sends its chunks only once all its calls are over.
    pub fn holds_back(self) -> Self {
        self.edit(|call| call.holds_back = true)
    }

    pub fn blocking(self) -> Self {
        self.edit(|call| call.is_blocking = true)
    }

    pub fn with_part(self, part: Value) -> Self {
        self.edit(|call| call.parts.push(part))
    }

    pub fn in_context(self, id: &str) -> Self {
        self.edit(|call| call.context = Some(id.to_owned()))
    }

    pub fn gives_context(self, id: &str) -> Self {
        self.edit(|call| call.given_context = Some(id.to_owned()))
    }

    fn message(self, role: &str, content: impl Into<Value>) -> Self {
        let message = json!({"role": role, "content": content.into()});
        self.edit(|call| call.history.push(message))
    }

    pub fn system(self, text: &str) -> Self {
        self.message("system", text)
    }

    pub fn with_image(self) -> Self {
        let image =
            json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}});
        self.message("user", json!([image]))
    }

    pub fn after_turn(self, prompt: &str, answer: &str) -> Self {
        self.message("user", prompt).message("assistant", answer)
    }

    pub fn after_response(self, id: &str) -> Self {
        self.edit(|call| call.previous_response = Some(id.to_owned()))
    }

    /// A model asks for a tool, with one argument.
    pub fn wants(self, tool: &str, argument: &str) -> Self {
        self.wants_raw(tool, &json!({"text": argument}).to_string())
    }

    pub fn wants_raw(self, tool: &str, arguments: &str) -> Self {
        self.edit(|call| call.wanted.push((tool.to_owned(), arguments.to_owned())))
    }

    /// A model is given the result of the next tool call that it has asked for.
    pub fn given(self, tool: &str, result: &str) -> Self {
        self.edit(|call| call.results.push((tool.to_owned(), result.to_owned())))
    }
}

/// One call from outside, or several.
pub trait System {
    fn roots(&self) -> &[TestHop];
}

impl System for TestHop {
    fn roots(&self) -> &[TestHop] {
        std::slice::from_ref(self)
    }
}

impl<T: System> System for &T {
    fn roots(&self) -> &[TestHop] {
        T::roots(self)
    }
}

impl<const N: usize> System for [TestHop; N] {
    fn roots(&self) -> &[TestHop] {
        self
    }
}

/// Judges the calls. With `names_callers`, each tap knows who calls it.
pub fn judged(calls: &[TestHop], names_callers: bool) -> RecordedRuns {
    let mut recording = RecordedRuns::of(calls, names_callers);
    judge_saved(&mut recording.runs, Extent::Whole, &Arc::default());
    recording
}

/// Returns the errors and warnings that a trace's text tells, each with the service of its call.
pub fn told(runs: &[Run]) -> Vec<(&str, &Finding)> {
    let all = runs.iter().flat_map(|run| {
        let service = run.service.as_deref().unwrap();
        run.findings.iter().map(move |finding| (service, finding))
    });
    all.filter(|(_, finding)| finding.severity > Severity::Note && !finding.is_told_elsewhere)
        .collect()
}

/// Asserts that the only fault told is of `rule`, shows on `service` and began in `origin`.
#[track_caller]
pub fn fires(system: impl System, rule: &Rule, service: &str, origin: &str) -> Finding {
    let [_, finding] = [true, false].map(|names_callers| {
        let runs = judged(system.roots(), names_callers).runs;
        let told = told(&runs);
        let facts = told
            .iter()
            .map(|(on, finding)| (finding.rule, *on, finding.origin.as_deref()));
        let expected = [(rule.id, service, Some(origin))];
        assert_eq!(
            facts.collect::<Vec<_>>(),
            expected,
            "{told:#?}\n{:?}",
            system.roots()
        );
        told[0].1.clone()
    });
    finding
}

#[track_caller]
pub fn does_not_fire(system: impl System, rule: &Rule) {
    let runs = judged(system.roots(), false).runs;
    assert!(runs.iter().any(|run| run.parent.is_some()));
    assert!(!runs.iter().any(|run| run.has(rule)), "{:#?}", told(&runs));
}

/// Asserts that every call is linked and passes, with no error or warning.
#[track_caller]
pub fn is_clean(system: impl System) {
    for names_callers in [true, false] {
        let recording = judged(system.roots(), names_callers);
        let runs = &recording.runs;
        assert_eq!(
            recording.found_parents(),
            recording.parents,
            "{:?}",
            system.roots()
        );
        assert_eq!(told(runs), [], "{:?}", system.roots());
        assert!(runs.iter().all(Run::passed), "{:?}", system.roots());
    }
}
