mod across_hops;

use a2alab_wire::event::StopReason;
use a2alab_wire::json::Json;

pub(in crate::rules) use self::across_hops::HopChecker;
use super::{
    duplicate_answer, echoed_prompt, empty_answer, error_as_answer, marker_leak, metadata_leak,
    reasoning_leak, whitespace_lost,
};
use crate::rules::chunks::{
    append_without_artifact, artifact_per_chunk, chunks_overwritten, cumulative_append,
};
use crate::rules::framing::limit_exceeded;
use crate::rules::prelude::*;
use crate::text::ending::Cut;
use crate::text::notice::admits_a_cut;
use crate::text::words::last_bytes;

declare_rule! {
    /// The reply ends as if it were whole, but its answer breaks off.
    ///
    /// It is an error when a tap saw the model stop at its token limit or a content filter, and the
    /// agent completed with that text without asking the model to go on. A label or a heading may
    /// be limited on purpose.
    ///
    /// From one stream alone it is a warning. It then fires when the text stops in mid-sentence, or
    /// inside a code block, a table row or JSON, and when a finish reason names a limit or a filter.
    ///
    /// An answer may end on a list item, a link, a number, a name or a short phrase with no full
    /// stop. One that says that it was cut is fine, and so is a task that failed or was canceled.
    id: "answer-cut-short",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::AgentsAndModels,
    harm: Harm::InAnswer,
    inherited: Inherited::Ending,
    effect: "the end of the answer is missing, and nothing says so",
    fix: "check the model's stop reason and that its stream ended; then raise the token limit, ask it to go on, or end the task as `failed`",
    hidden_by: &[
        &limit_exceeded::RULE,
        &append_without_artifact::RULE,
        &artifact_per_chunk::RULE,
        &chunks_overwritten::RULE,
        &cumulative_append::RULE,
        &duplicate_answer::RULE,
        &echoed_prompt::RULE,
        &empty_answer::RULE,
        &error_as_answer::RULE,
        &marker_leak::RULE,
        &metadata_leak::RULE,
        &reasoning_leak::RULE,
        &whitespace_lost::RULE,
    ],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// The latest finish reason in an agent's metadata, and the number of its event.
    passed_on: Option<(StopReason, u32)>,
}

/// How deep in metadata a finish reason is looked for.
const MAX_DEPTH: usize = 3;
/// How many bytes at the end of the answer are shown, and read for a notice.
const END_LENGTH: usize = 24;
const NOTICE_LENGTH: usize = 160;
/// Ways to ask for a text that does not end as sentences do.
const ASKS_FOR_A_FRAGMENT: &str =
    "mid-sentence|unfinished|punctuation|fill in the|sentence starter";

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, _: &mut Findings) {
        context.event.each_metadata(|metadata| {
            let raw = metadata.raw();
            if (raw.contains("eason") || raw.contains("error_code"))
                && let Some(reason) = finish_reason(metadata, MAX_DEPTH)
            {
                self.passed_on = Some((reason, context.event.number));
            }
        });
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        let own_limit = transcript.stop_reason.and_then(limit_named_by);
        if !(transcript.claims_success() || own_limit.is_some()) || transcript.lost_events > 0 {
            return;
        }
        let answer = &context.answer.text;
        let text = answer.as_str().trim_end();
        let end = text.len() - last_bytes(text, END_LENGTH).len()..text.len();
        let cut = cut_in_text(context, &text[end.clone()]);

        // Text that comes after the limit, and ends well, shows that the model was asked to go on.
        let last_event = answer.place_of(text.len()).map(|place| place.event);
        let passed_on = self
            .passed_on
            .filter(|(_, event)| cut.is_some() || last_event <= Some(*event))
            .and_then(|(reason, _)| limit_named_by(reason));
        let message = match (own_limit.or(passed_on), cut) {
            (Some(limit), _) => format!("the model was stopped by {limit} before its answer ended"),
            (None, Some(cut)) => format!("the answer stops {}", cut.described()),
            (None, None) => return,
        };
        if own_limit.is_none() && tells_the_user(context, text) {
            return;
        }
        findings.report_at_most(Severity::Warning, &RULE, || {
            let draft = Draft::new(message);
            if text.is_empty() {
                draft
            } else {
                let draft = draft.at_text(answer, end, "nothing follows this");
                draft.in_event(last_event)
            }
        });
    }
}

/// Judges the answer by its text alone. `end` is its last few words.
fn cut_in_text(context: &FinishContext<'_>, end: &str) -> Option<Cut> {
    let last_artifact = context.answer.artifacts.last();
    let text = last_artifact.map_or(&*context.answer.text, |artifact| &artifact.text);
    let cut = Cut::of(text.as_str())?;
    let is_expected = match cut {
        Cut::Json => false,
        _ if last_artifact.is_some_and(|artifact| artifact.is_source_file()) => true,
        Cut::LeadIn => context.transcript.has_attachment() || context.leaves_a_call_to_its_caller(),
        _ => false,
    };
    let prompt = context.prompt;
    let is_the_users = prompt.quotes(end) || prompt.has_any(ASKS_FOR_A_FRAGMENT);
    (!is_expected && !is_the_users).then_some(cut)
}

/// Returns whether a closing status, or a last line of its own, says that the answer was cut.
fn tells_the_user(context: &FinishContext<'_>, text: &str) -> bool {
    let closing = context.transcript.closing.as_str().trim_end();
    let separate_closing = if closing == text { "" } else { closing };
    let last_line = last_bytes(text, NOTICE_LENGTH)
        .rsplit_once(['\n', '[', '('])
        .map_or("", |(_, line)| line);
    [last_bytes(separate_closing, NOTICE_LENGTH), last_line]
        .into_iter()
        .any(admits_a_cut)
}

fn limit_named_by(reason: StopReason) -> Option<&'static str> {
    match reason {
        StopReason::Length => Some("its token limit"),
        StopReason::ContentFilter => Some("a content filter"),
        _ => None,
    }
}

/// Finds a model's finish reason in metadata, under any of the names that frameworks give it.
fn finish_reason(metadata: Json<'_>, depth: usize) -> Option<StopReason> {
    metadata.members().find_map(|(key, value)| {
        let Some(written) = value.as_str() else {
            return finish_reason(value, depth.checked_sub(1)?);
        };
        let key = key.to_ascii_lowercase().replace(['_', '-'], "");
        let is_reason = ["finishreason", "stopreason", "donereason", "errorcode"]
            .iter()
            .any(|name| key.ends_with(name));
        // Python prints an enum as `FinishReason.MAX_TOKENS`.
        is_reason.then(|| StopReason::read(written.rsplit('.').next().unwrap_or_default()))
    })
}
