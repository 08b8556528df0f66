use a2alab_capture::Ending;
use a2alab_wire::protocols::{Role, TurnEnding};

use super::stock_notice;
use crate::channel::Channel;
use crate::rules::framing::limit_exceeded;
use crate::rules::prelude::*;
use crate::rules::protocol::rpc_error;

declare_rule! {
    /// The agent reports success, but sent no text, data or file.
    ///
    /// Thoughts, narration and tool activity are not an answer. Nor is a wrapper's stock notice, such as
    /// "(no reply)" or "No response generated". One that may be a real reply, such as "None" or "Task
    /// completed", is a warning unless the user's message calls for it.
    ///
    /// Data alone or a file alone is one, and so is a reply in the completed status. A canceled or
    /// interrupted task owes none. A page may draw tool calls and shared state, so in AG-UI and the AI
    /// SDK a reply with only those gets a note.
    id: "empty-answer",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::AgentsAndModels,
    harm: Harm::InAnswer,
    inherited: Inherited::Emptiness,
    effect: "an empty bubble, or \"(no reply)\"",
    fix: "send the result before completing, and end the task as `failed` when there is none",
    hidden_by: &[&limit_exceeded::RULE],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

const MODEL_FIX: &str = "treat a reply with neither text nor a tool call as failed, and retry it";

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        let protocol = context.detected.other();
        let has_ended_by_closing = protocol
            .is_some_and(|protocol| protocol.turn_ending() == TurnEnding::Close)
            && context.exchange.ending() == Some(Ending::Closed)
            && context.stray_text.is_none()
            && !transcript.timing.awaits_a_person
            && !findings.has(&rpc_error::RULE);
        let is_model = context.detected.role() == Role::Model;
        let has_reply = !context.answer.text.is_blank()
            || transcript.has_attachment()
            || context.leaves_a_call_to_its_caller();
        if !(transcript.claims_success() || has_ended_by_closing) || transcript.lost_events > 0 {
            return;
        }
        if has_reply {
            if !is_model && !transcript.has_attachment() {
                report_stock_notice(context, findings);
            }
            return;
        }
        if context.detected.is_for_a_front_end() && report_for_a_page(context, findings) {
            return;
        }
        let has_no_task = protocol.is_some_and(|it| it.turn_ending() == TurnEnding::Specified);
        let what = if has_ended_by_closing || has_no_task {
            "the stream ended with no answer"
        } else if transcript.is_only_messages() {
            "the reply is an empty Message"
        } else {
            "the task completed with no answer"
        };
        let other_channel = Channel::ALL
            .into_iter()
            .find(|channel| !transcript.non_answer(*channel).is_blank());
        let draft = match other_channel {
            Some(channel) => {
                let text = transcript.non_answer(channel);
                Draft::new(what).at_text(
                    text,
                    0..text.as_str().len(),
                    format!("this is flagged as {}", channel.name()),
                )
            }
            None => Draft::new(what),
        };
        let draft = if is_model {
            draft.fix(MODEL_FIX)
        } else {
            draft
        };
        let event = transcript
            .status
            .as_ref()
            .map_or(1, |status| status.place.event);
        findings.report(&RULE, || draft.in_event(Some(event)));
    }
}

/// Reports the ways in which only a page is left with no text. Returns whether one applies.
fn report_for_a_page(context: &FinishContext<'_>, findings: &mut Findings) -> bool {
    let transcript = context.transcript;
    let withdrawn = &transcript.artifacts.withdrawn;
    if !withdrawn.is_blank() {
        findings.report(&RULE, || {
            Draft::new("the answer was shown, and then taken back")
                .at_text(withdrawn, 0..withdrawn.as_str().len(), "this vanishes")
                .fix("put the streamed message into each later snapshot, under the same id")
        });
    } else if transcript.has_app_data || !transcript.tools.calls.is_empty() {
        findings.report_at_most(Severity::Note, &RULE, || {
            Draft::new("the reply has tool calls or state, but no text")
                .effect("nothing, unless the page draws those")
        });
    }
    findings.has(&RULE)
}

fn report_stock_notice(context: &FinishContext<'_>, findings: &mut Findings) {
    let answer = &context.answer.text;
    let text = answer.as_str();
    if let Some(ceiling) = stock_notice::judge(text, context.prompt) {
        findings.report_at_most(ceiling, &RULE, || {
            Draft::new(format!(
                "the only answer is the stock notice {}",
                quoted(text)
            ))
            .at_text(answer, 0..text.len(), "")
            .effect("a notice from the agent's wrapper, in place of an answer")
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn nothing_blanks_and_thoughts_are_no_answer() {
        stream().done().fires(&RULE);
        empty().message(" \n").fires(&RULE);
        stream()
            .say(Working, "Hmm")
            .flagged(&["thought"])
            .done()
            .fires(&RULE);
    }

    #[test]
    fn a_file_is_an_answer() {
        stream()
            .artifact("a", "")
            .edit(r#""text":"""#, r#""url":"https://files.invalid/a""#)
            .done()
            .passes();
    }
}
