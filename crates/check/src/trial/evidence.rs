//! What a trial's trace shows beside the untouched one.

use a2alab_capture::STAND_IN;
use a2alab_wire::protocols::{Asked, ResultOf, Speaker};
use foldhash::{HashMap, HashSet};

use crate::hops::{Hop, HopEnd, HopKind, Hops, tool_result};
use crate::report::{Finding, Severity, ToolCallReport};
use crate::text::notice::says_all_is_well;
use crate::text::spacing::letters;
use crate::text::volatile::blanked;

/// The two traces of one turn.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    untouched: &'a Hops<'a>,
    trial: &'a Hops<'a>,
    pub untouched_top: Hop<'a>,
    /// The agent's own call in the trial.
    pub top: Hop<'a>,
    /// The first call that got the fault.
    pub broken: Hop<'a>,
}

/// Returns whether the fault was put into this call.
pub(super) fn has_the_fault(call: &Hop<'_>) -> bool {
    call.run
        .injected
        .as_deref()
        .is_some_and(|name| name != STAND_IN)
}

fn is_a_stand_in(call: &Hop<'_>) -> bool {
    call.run.injected.as_deref() == Some(STAND_IN)
}

/// Lists the texts that a model was given in one request, apart from its own.
fn given_texts<'a>(call: Hop<'a>) -> impl Iterator<Item = &'a str> {
    let asked = call.asked().filter(|_| call.kind == HopKind::Model);
    asked.into_iter().flat_map(|asked| {
        let messages = asked
            .messages
            .iter()
            .filter(|message| message.role != Speaker::Assistant);
        let texts = messages.map(|message| message.text.as_str());
        texts.chain(asked.system.as_deref())
    })
}

impl<'a> Evidence<'a> {
    /// Returns `None` if no call got the fault.
    pub fn new(untouched: &'a Hops<'a>, trial: &'a Hops<'a>) -> Option<Self> {
        let top_of = |hops: &'a Hops<'a>| hops.iter().find(|hop| hop.index == 0);
        Some(Self {
            untouched,
            trial,
            untouched_top: top_of(untouched)?,
            top: top_of(trial)?,
            broken: trial.iter().find(has_the_fault)?,
        })
    }

    pub fn calls(&self) -> impl Iterator<Item = Hop<'a>> + Clone + use<'a> {
        self.trial.iter()
    }

    fn later_calls(&self) -> impl Iterator<Item = Hop<'a>> + use<'a> {
        self.calls().skip(self.broken.id + 1)
    }

    /// Lists the errors of a call that its service did not have untouched.
    pub fn new_errors(&self, call: Hop<'a>) -> impl Iterator<Item = &'a Finding> + use<'a> {
        let untouched = self.untouched;
        let was_there = move |finding: &Finding| {
            let same_service = untouched
                .iter()
                .filter(|earlier| earlier.service == call.service);
            let mut findings = same_service.flat_map(|earlier| &earlier.node().reply.findings);
            findings
                .any(|earlier| earlier.rule == finding.rule && earlier.severity == Severity::Error)
        };
        let findings = call.node().reply.findings.iter();
        findings.filter(move |finding| finding.severity == Severity::Error && !was_there(finding))
    }

    /// Finds a tool call that succeeded more often than untouched, and says how often.
    pub fn repeated_tool(&self) -> Option<(Hop<'a>, usize)> {
        let succeeded = |hops: &'a Hops<'a>| {
            hops.iter()
                .filter(|call| call.kind == HopKind::Tool && call.ending == HopEnd::Whole)
        };
        let counts = |hops| {
            let mut counts = HashMap::<_, usize>::default();
            for call in succeeded(hops) {
                *counts.entry(call.request_key()).or_default() += 1;
            }
            counts
        };
        let expected = counts(self.untouched);
        let actual = counts(self.trial);
        succeeded(self.trial).find_map(|call| {
            let key = call.request_key();
            (actual[&key] > expected.get(&key).copied().unwrap_or(1)).then(|| (call, actual[&key]))
        })
    }

    /// Returns whether the user got the start of a reply, and after a retry all of it.
    pub fn repeats_a_fragment(&self) -> bool {
        let fragment = self.broken.reply_letters();
        let times_in = |turn: Hop<'_>| turn.reply_letters().matches(fragment).count();
        !fragment.is_empty() && times_in(self.top) > times_in(self.untouched_top).max(1)
    }

    /// Finds a call to a tool or a peer that the broken reply of a model asked for, with other
    /// arguments than the whole one had.
    pub fn call_from_the_fragment(&self) -> Option<Hop<'a>> {
        let mut made_up = self.later_calls().filter(is_a_stand_in);
        made_up.find(|call| {
            let asker = call.asked_for_by().map(|(model, _)| model);
            call.kind != HopKind::Model
                && !call.went_wrong()
                && asker.is_some_and(|model| has_the_fault(&model))
        })
    }

    /// Returns whether a model was given the results of tool calls from a reply that had broken off.
    pub fn went_on_from_the_fragment(&self) -> bool {
        let calls = &self.broken.run.tool_calls;
        let answers_one = |result: &ResultOf| {
            let is_it = |call: &ToolCallReport| match &result.id {
                Some(_) => call.id == result.id,
                None => result.name.as_ref() == Some(&call.name),
            };
            calls.iter().any(is_it)
        };
        let results = self.later_calls().filter_map(|call| call.asked());
        let mut results = results.flat_map(tool_result::newest);
        self.broken.went_wrong()
            && !self.broken.has_successful_retry
            && results.any(|result| result.result_of.as_ref().is_some_and(answers_one))
    }

    /// Returns a text that a model was given only because of the fault, and that is neither a
    /// piece of the real result nor a stand-in's. A new time or id in a prompt tells it nothing.
    pub fn what_the_model_was_told(&self) -> Option<String> {
        let earlier_calls = self.calls().take(self.broken.id + 1);
        let known: HashSet<_> = self
            .untouched
            .iter()
            .chain(earlier_calls)
            .flat_map(given_texts)
            .map(blanked)
            .collect();
        let results = self
            .untouched
            .iter()
            .chain(self.calls().filter(is_a_stand_in));
        let results: Vec<_> = results.filter(|call| !call.went_wrong()).collect();
        let is_a_result = |text: &str| {
            let text = letters(text);
            let has_all_of = |call: &Hop<'_>| {
                !call.reply_letters().is_empty() && text.contains(call.reply_letters())
            };
            results
                .iter()
                .any(|call| call.reply_letters().contains(&text) || has_all_of(call))
        };
        // After a model's own fault, a request to go on or to try again reports nothing.
        let is_news = |call: Hop<'a>, text: &str| {
            let is_a_tool_result = |asked: &Asked| {
                tool_result::newest(asked)
                    .iter()
                    .any(|result| result.text == text)
            };
            self.broken.kind != HopKind::Model || call.asked().is_some_and(is_a_tool_result)
        };
        self.later_calls().find_map(|call| {
            let mut new_texts = given_texts(call)
                .filter(|text| !known.contains(&blanked(text)) && is_news(call, text));
            new_texts.find_map(|written| {
                let text = tool_result::text_in(written);
                let is_told = tool_result::is_flagged(written)
                    || !(is_a_result(&text) || says_all_is_well(&text));
                is_told.then_some(text)
            })
        })
    }

    /// Returns whether a model was then asked something that it was not asked untouched.
    pub fn was_answered_by_a_stand_in(&self) -> bool {
        let mut stand_ins = self.later_calls().filter(is_a_stand_in);
        stand_ins.any(|call| call.kind == HopKind::Model && !call.went_wrong())
    }
}
