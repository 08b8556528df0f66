//! The list of all rules, in the order in which they run and `a2alab explain` lists them.

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::call_check::{Call, CallCheck, CallDraft, RecordingEnd};
use super::check::{Check, EventContext, FinishContext, RequestContext, TextContext};
use super::hop_check::{HopCheck, HopDraft};
use crate::findings::Findings;
use crate::hops::Hop;
use crate::rule::{Group, Rule};
use crate::transcript::Replacement;

/// Declares `ALL`, and `AllChecks`, `AllCallChecks` and `AllHopChecks`, which call each rule with no
/// indirection. The rules after `[together]` judge several calls, and those after `[across hops]`
/// compare a call with those that it made. The last list has the earlier rules that do that too.
macro_rules! registry {
    (
        $($group:ident::$rule:ident,)+
        [together] $($call_group:ident::$call_rule:ident,)+
        [across hops] $($hop_group:ident::$hop_rule:ident,)+
        [also across hops] $($also_group:ident::$also_rule:ident,)+
    ) => {
        /// Every rule on traffic.
        pub static ALL: &[&Rule] = &[
            $(&super::$group::$rule::RULE,)+
            $(&super::$call_group::$call_rule::RULE,)+
            $(&super::$hop_group::$hop_rule::RULE,)+
        ];

        /// The checker of every rule.
        #[derive(Default)]
        pub(crate) struct AllChecks {
            $($rule: super::$group::$rule::Checker,)+
        }

        impl Check for AllChecks {
            fn request(&mut self, context: &RequestContext<'_>, findings: &mut Findings) {
                $(self.$rule.request(context, findings);)+
            }

            fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
                $(self.$rule.event(context, findings);)+
            }

            fn replaced(&mut self, replacement: &Replacement<'_>, findings: &mut Findings) {
                $(self.$rule.replaced(replacement, findings);)+
            }

            fn text(&mut self, context: &TextContext<'_>, findings: &mut Findings) {
                $(self.$rule.text(context, findings);)+
            }

            fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
                $(self.$rule.finish(context, findings);)+
            }
        }

        /// The checker of every rule that judges several calls.
        #[derive(Default)]
        pub(crate) struct AllCallChecks {
            $($call_rule: super::$call_group::$call_rule::Checker,)+
        }

        impl CallCheck for AllCallChecks {
            fn call(&mut self, call: &Call, findings: &mut Vec<CallDraft>) {
                $(self.$call_rule.call(call, findings);)+
            }

            fn forget_before(&mut self, position: usize) {
                $(self.$call_rule.forget_before(position);)+
            }

            fn finish(&mut self, end: &RecordingEnd<'_>, findings: &mut Vec<CallDraft>) {
                $(self.$call_rule.finish(end, findings);)+
            }
        }

        /// The checker of every rule that compares a call with those that it made.
        #[derive(Default)]
        pub(crate) struct AllHopChecks {
            $($hop_rule: super::$hop_group::$hop_rule::HopChecker,)+
            $($also_rule: super::$also_group::$also_rule::HopChecker,)+
        }

        impl AllHopChecks {
            pub fn hop(&mut self, hop: Hop<'_>) -> Vec<HopDraft> {
                let found = [$(self.$hop_rule.hop(hop),)+ $(self.$also_rule.hop(hop),)+];
                found.into_iter().flatten().collect()
            }
        }
    };
}

registry! {
    framing::sse_framing,
    framing::invalid_json,
    framing::truncated_stream,
    framing::limit_exceeded,
    protocol::rpc_envelope,
    protocol::rpc_id_mismatch,
    protocol::rpc_error,
    protocol::schema,
    protocol::unknown_state,
    protocol::mixed_versions,
    lifecycle::first_event,
    lifecycle::stray_message,
    lifecycle::task_id_changed,
    lifecycle::context_id_changed,
    lifecycle::no_terminal_state,
    lifecycle::event_after_terminal,
    lifecycle::event_order,
    lifecycle::final_flag,
    lifecycle::task_failed,
    chunks::append_without_artifact,
    chunks::chunk_after_last,
    chunks::last_chunk_missing,
    chunks::chunks_overwritten,
    chunks::cumulative_append,
    chunks::artifact_per_chunk,
    chunks::repeated_chunk,
    chunks::answer_misplaced,
    chunks::ambiguous_text,
    content::empty_answer,
    content::answer_cut_short,
    content::whitespace_lost,
    content::duplicate_answer,
    content::answer_mismatch,
    content::echoed_prompt,
    content::marker_leak,
    content::metadata_leak,
    content::reasoning_leak,
    content::error_as_answer,
    content::broken_unicode,
    content::secret_leak,
    content::cross_talk,
    content::glued_narration,
    delivery::http_status,
    delivery::connection_cut,
    delivery::content_type,
    delivery::buffered_stream,
    delivery::slow_first_content,
    delivery::slow_total,
    delivery::stall,
    delivery::stream_not_closed,
    conventions::required_artifact_missing,
    conventions::final_answer_flag_missing,
    conventions::flags_conflict,
    conventions::final_artifact_missing,
    conventions::nothing_streamed,
    conventions::narration_leak,
    requests::request_envelope,
    requests::request_schema,
    requests::request_version,
    requests::request_content_type,
    [together]
    conversations::request_repeated,
    conversations::request_to_finished_task,
    conversations::task_not_followed,
    conversations::history_lost,
    [across hops]
    hops::hidden_failure,
    hops::text_lost,
    hops::broken_arguments,
    hops::stream_held,
    hops::input_dropped,
    hops::context_lost,
    hops::context_shared,
    hops::work_after_cancel,
    [also across hops]
    content::answer_cut_short,
    conversations::request_repeated,
}

/// A user named a rule that does not exist, or that the command does not apply.
#[derive(Clone, Debug, thiserror::Error)]
pub enum UnknownRule {
    #[error("there is no rule \"{id}\"; did you mean \"{meant}\"?")]
    Misspelt { id: String, meant: &'static str },
    #[error("there is no rule \"{0}\"; `a2alab explain` lists them")]
    Missing(String),
    #[error("\"{0}\" judges cards, so only `a2alab card` takes it")]
    OfCards(&'static str),
    #[error("\"{0}\" judges traffic; the rules on cards begin with \"card-\"")]
    OfTraffic(&'static str),
}

impl Rule {
    /// Returns the rules on traffic, and then those on cards.
    pub fn every() -> impl Iterator<Item = &'static Self> + Clone {
        ALL.iter().chain(super::cards::ALL).copied()
    }

    /// Looks up a rule on traffic or on cards by its id.
    pub fn find_any(id: &str) -> Result<&'static Self, UnknownRule> {
        Self::every().find(|rule| rule.id == id).ok_or_else(|| {
            let closest = crate::closest(id, Self::every().map(|rule| rule.id));
            let id = id.to_owned();
            match closest {
                Some(meant) => UnknownRule::Misspelt { id, meant },
                None => UnknownRule::Missing(id),
            }
        })
    }

    /// Looks up a rule on traffic by its id.
    pub fn find(id: &str) -> Result<&'static Self, UnknownRule> {
        match Self::find_any(id)? {
            rule if rule.group == Group::Cards => Err(UnknownRule::OfCards(rule.id)),
            rule => Ok(rule),
        }
    }

    /// Looks up a rule on cards by its id.
    pub fn find_for_cards(id: &str) -> Result<&'static Self, UnknownRule> {
        match Self::find_any(id)? {
            rule if rule.group == Group::Cards => Ok(rule),
            rule => Err(UnknownRule::OfTraffic(rule.id)),
        }
    }

    /// Returns every rule by group, in the order of the registry.
    pub fn grouped() -> impl Iterator<Item = (Group, &'static [&'static Self])> {
        ALL.chunk_by(|a, b| a.group == b.group)
            .chain([super::cards::ALL])
            .map(|rules| (rules[0].group, rules))
    }
}

/// The `rules` of a conventions file. Parsing the file as this reports an unknown id at its line.
#[derive(Deserialize)]
pub struct KnownRuleIds {
    #[serde(default, rename = "rules")]
    _rules: IndexMap<KnownRuleId, IgnoredAny>,
}

#[derive(PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
struct KnownRuleId(String);

impl TryFrom<String> for KnownRuleId {
    type Error = UnknownRule;

    fn try_from(id: String) -> Result<Self, UnknownRule> {
        Rule::find(&id)?;
        Ok(Self(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_is_documented_and_no_two_hide_each_other() {
        for rule in Rule::every() {
            assert!(
                rule.summary().ends_with('.') && !rule.details().is_empty(),
                "{} lacks its page",
                rule.id
            );
            assert!(
                !rule.effect.is_empty() && !rule.fix.is_empty(),
                "{} lacks its advice",
                rule.id
            );
            for cause in rule.hidden_by {
                assert!(
                    !rule.hides(cause),
                    "{} and {} hide each other",
                    rule.id,
                    cause.id
                );
            }
        }
    }
}
