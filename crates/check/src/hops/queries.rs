//! What the rules and the search for origins ask about a call and the calls that it made.

use std::time::Duration;

use a2alab_wire::event::StopReason;
use a2alab_wire::protocols::AskedMessage;
use jiff::Timestamp;

use super::arguments::{WantedCall, best_fitting, strings_in};
use super::node::{HopEnd, HopKind, Node, between};
use super::{Hop, tool_result};
use crate::report::{Millis, ToolCallReport};
use crate::text::phrase::Phrase;
use crate::text::spacing::letters;
use crate::text::words::last_bytes;

/// How many bytes of the last letters of a text tell it from others.
const TAIL_LENGTH: usize = 24;

impl Node<'_> {
    /// Turns a time since its start into a moment.
    pub fn time_of(&self, since_start: Option<Millis>) -> Option<Timestamp> {
        self.start.checked_add(since_start?.0).ok()
    }

    /// When its answer began to arrive, or else when it ended.
    pub fn first_text_at(&self) -> Timestamp {
        let first = self.time_of(self.run.metrics.first_answer);
        first.unwrap_or(self.end)
    }

    /// When the last piece of its answer arrived, or else when it ended.
    pub fn last_text_at(&self) -> Timestamp {
        let last = self.time_of(self.run.details.chunks.last_at.map(Millis));
        last.unwrap_or(self.end)
    }

    /// The letters of the last words of its answer.
    pub fn tail(&self) -> &str {
        last_bytes(self.reply_letters(), TAIL_LENGTH)
    }

    /// Returns whether its answer ends in the last words of that of `other`.
    pub fn ends_like(&self, other: &Self) -> bool {
        !other.tail().is_empty() && self.reply_letters().ends_with(other.tail())
    }

    /// Returns whether its answer has the last words of that of `other`.
    pub fn passes_on(&self, other: &Self) -> bool {
        !other.tail().is_empty() && self.reply_letters().contains(other.tail())
    }

    /// Returns whether its request has the last words of the answer of `other`.
    pub fn was_given(&self, other: &Self) -> bool {
        let messages = self.asked().map_or(&[][..], |asked| &asked.messages);
        let tool_call = self.asked().and_then(|asked| asked.tool_call.as_ref());
        let arguments = tool_call
            .into_iter()
            .flat_map(|call| strings_in(&call.arguments));
        let texts = messages.iter().rev().map(|message| message.text.as_str());
        let has_them = |text: &str| letters(&tool_result::text_in(text)).contains(other.tail());
        !other.tail().is_empty() && texts.chain(arguments).any(has_them)
    }

    /// Returns all that a model or a tool was asked, as one phrase.
    pub fn asked_words(&self) -> Phrase {
        let Some(asked) = self.asked() else {
            return Phrase::of("");
        };
        let mut texts: Vec<_> = asked.system.iter().cloned().collect();
        for message in &asked.messages {
            // Text that was written as JSON has its accents escaped.
            texts.extend([message.text.clone(), tool_result::text_in(&message.text)]);
        }
        texts.extend(
            asked
                .tool_call
                .iter()
                .map(|call| call.arguments.to_string()),
        );
        Phrase::of(&texts.join("\n"))
    }

    /// Says what went wrong, to follow the service's name.
    pub fn what_went_wrong(&self) -> String {
        let reason = match self.kind {
            HopKind::Tool => Some(self.answer()).filter(|text| !text.is_empty()),
            _ => self.reply.status_message.as_deref(),
        };
        match (self.ending, self.run.http_status) {
            (HopEnd::Limited, _) if self.run.stop_reason == Some(StopReason::Length) => {
                "stopped at its token limit".to_owned()
            }
            (HopEnd::Limited, _) => "was stopped by a content filter".to_owned(),
            (HopEnd::Canceled, _) => "canceled its task".to_owned(),
            (HopEnd::BrokeOff, None) => "gave no reply".to_owned(),
            (HopEnd::BrokeOff, _) => "broke off before the end of its reply".to_owned(),
            (HopEnd::Failed, Some(status @ 400..)) => format!("answered HTTP {status}"),
            (HopEnd::Failed, _) => match reason {
                Some(reason) => format!("failed with {}", crate::text::quoted(reason)),
                None => "failed".to_owned(),
            },
            _ if self.run.tool_calls.is_empty() => "said nothing".to_owned(),
            _ => "sent arguments that break off".to_owned(),
        }
    }
}

impl<'a> Hop<'a> {
    /// Returns whether it is an agent's turn that claims success, and whose calls to models are all
    /// known. Only then does the lack of a call show anything.
    pub fn is_completed_turn(self) -> bool {
        self.kind == HopKind::Message && self.ending == HopEnd::Whole && !self.may_lack_model_calls
    }

    /// The calls to models that its parent began after it had ended.
    pub fn later_model_calls(self) -> impl DoubleEndedIterator<Item = Self> {
        let models = self.parent().map_or(&[][..], |hop| &hop.node().models);
        let first = models.partition_point(|id| self.nodes[*id].start < self.end);
        let later = models[first..].iter().filter(move |id| **id != self.id);
        later.map(move |id| self.other(*id))
    }

    /// The last call to a model that its parent began before it.
    fn earlier_model_call(self) -> Option<Self> {
        let models = &self.parent()?.node().models;
        let before = models.partition_point(|id| *id < self.id).checked_sub(1)?;
        Some(self.other(models[before]))
    }

    /// Returns the call to a model that asked for this call, and the tool calls in it that fit.
    pub fn asked_for_by(self) -> Option<(Self, Vec<&'a ToolCallReport>)> {
        let model = self.earlier_model_call()?;
        let calls = &model.node().run.tool_calls;
        let fit = |call| Some((call, WantedCall::new(call).fit(&self)?));
        let mut fitting = best_fitting(calls.iter().filter_map(fit));
        // A framework may write the message to a peer itself.
        if fitting.is_empty() && self.kind == HopKind::Message && calls.len() == 1 {
            fitting.extend(calls);
        }
        (!fitting.is_empty()).then_some((model, fitting))
    }

    /// Returns what the model was next given as the result of this call. There are several if it
    /// had asked for the same more than once.
    pub fn handed_on(self) -> Vec<&'a AskedMessage> {
        let next = self.later_model_calls().next();
        let (Some(asked), Some((_, calls))) =
            (next.and_then(|next| next.asked()), self.asked_for_by())
        else {
            return Vec::new();
        };
        let is_its_result = |message: &&AskedMessage| {
            let answers = |call: &&ToolCallReport| match &message.result_of {
                Some(of) if of.id.is_some() && call.id.is_some() => of.id == call.id,
                Some(of) => of.name.as_ref() == Some(&call.name),
                None => false,
            };
            calls.iter().any(answers)
        };
        let results = tool_result::newest(asked).iter();
        results.filter(is_its_result).collect()
    }

    /// Its time, less that in which any call that it made was open.
    pub fn self_time(self) -> Duration {
        let mut covered = Duration::ZERO;
        let mut reached = self.start;
        // A standing stream is open all the while, but nobody waits for it.
        for child in self
            .children()
            .filter(|child| !child.run.details.is_standing)
        {
            let end = child.end.min(self.end);
            covered += between(child.start.max(reached), end);
            reached = reached.max(end);
        }
        self.duration().saturating_sub(covered)
    }
}
