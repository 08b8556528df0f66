use a2alab_capture::{End, Ending};
use a2alab_wire::a2a::request::{Operation, ParsedRequest};
use a2alab_wire::frames::Carrier;
use a2alab_wire::protocols::Role;

use crate::dropped;
use crate::rules::delivery::connection_cut;
use crate::rules::framing::limit_exceeded;
use crate::rules::prelude::*;
use crate::rules::protocol::rpc_error;

declare_rule! {
    /// The stream ends while the task is still running, or is empty.
    ///
    /// The last state must be completed, failed, canceled, rejected, input-required or auth-required.
    /// After Ctrl-C this is only a note, since the agent was not given the time.
    ///
    /// A reply that is one Message needs no state, and neither does the reply to a get. A send may
    /// return early if it has `returnImmediately`, or in 0.3 unless `blocking` is true. One saved
    /// Task that is no stream gets only a note, since it may be such a reply.
    ///
    /// A reply in any other protocol, such as AG-UI or that of a model, needs the last event of that protocol. An MCP stream
    /// that the server closes after it has offered to resume it gets only a note.
    id: "no-terminal-state",
    level: Severity::Error,
    group: Group::Lifecycle,
    scope: Scope::Specified,
    harm: Harm::InAnswer,
    inherited: Inherited::Failure,
    effect: "the spinner never stops, or a partial answer passes for the whole",
    fix: "end every turn with a final status, and send `failed` when the agent's code raises",
    spec: Some(Spec::A2a("A2A 1.0 §3.1.2")),
    hidden_by: &[&rpc_error::RULE, &limit_exceeded::RULE, &connection_cut::RULE],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// The last event could not be understood, and may have been the final status.
    last_was_lost: bool,
    /// The response only looks up a task, which may well be still running.
    is_task_lookup: bool,
    /// The response is one Task, and no stream.
    is_lone_task: bool,
}

const WHOLE_REPLY: &str = "the reply came";
const CUT_FIX: &str =
    "look in the agent's log for a crash or a restart, and send `failed` when its code raises";
const EMPTY_STREAM_FIX: &str =
    "read the agent's log: an error raised after the response head is sent looks like this";

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, _: &mut Findings) {
        let event = context.event;
        let lacks_its_state = matches!(event.kind, Kind::Task | Kind::Status)
            && event.state().is_none_or(|state| state == State::Unknown);
        let is_cut = event.has_defect(DefectKind::Truncated);
        self.last_was_lost =
            lacks_its_state || is_cut || event.is_lost() || event.kind == Kind::Error;
        self.is_lone_task =
            event.number == 1 && event.kind == Kind::Task && event.carrier != Carrier::Sse;
        let is_proto_json = event.a2a.is_some_and(|a2a| a2a.evidence.proto.is_some());
        let is_unwrapped = is_proto_json && event.text[event.span.range()].starts_with('{');
        self.is_task_lookup = context.exchange.operation().map_or(
            is_unwrapped && event.number == 1,
            Operation::looks_up_a_task,
        );
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        let is_over =
            transcript.has_final_state() || (!transcript.expects_an_end && transcript.events > 0);
        let is_another_fault =
            self.last_was_lost || (transcript.events == 0 && context.stray_text.is_some());
        if is_over || is_another_fault || self.is_task_lookup {
            return;
        }
        let call = context.exchange.call.as_ref();
        if transcript.state().is_some() && call.is_some_and(ParsedRequest::may_return_at_once) {
            return;
        }
        let last_event = (transcript.events > 0).then_some(transcript.events);
        let draft = describe_ending(context).in_event(last_event);
        match &context.exchange.end {
            Some(end) if end.how == Ending::Undecodable => {}
            Some(end) if end.how == Ending::Interrupted => {
                findings.report_at_most(Severity::Note, &RULE, || {
                    draft
                        .effect("nothing is known of the rest")
                        .fix("let the exchange finish")
                });
            }
            Some(end) if end.how == Ending::Cut => {
                let causes = [end.detail.clone(), dropped::describe_afterwards(end)];
                let causes: Vec<_> = causes.into_iter().flatten().collect();
                let draft = if causes.is_empty() {
                    draft
                } else {
                    draft.with_cause(&causes.join("; "))
                };
                let is_agent = context.detected.role() == Role::Agent;
                findings.report(&RULE, || if is_agent { draft.fix(CUT_FIX) } else { draft });
            }
            _ if context.is_resumable() => {
                findings.report_at_most(Severity::Note, &RULE, || {
                    draft
                        .effect("nothing, if the client resumes the stream as the server offered")
                        .fix("check that a GET with `Last-Event-ID` follows")
                });
            }
            _ if self.is_lone_task && context.exchange.request.is_none() => {
                findings.report_at_most(Severity::Note, &RULE, || {
                    draft
                        .effect("no answer yet, which is right for a poll or a non-blocking send")
                        .fix("check a capture or a HAR file, which has the request too")
                });
            }
            Some(End {
                detail: Some(cause),
                ..
            }) => findings.report(&RULE, || draft.with_cause(cause)),
            _ => findings.report(&RULE, || draft),
        }
    }
}

/// Words how the response ended, and how far the task had come.
fn describe_ending(context: &FinishContext<'_>) -> Draft {
    let transcript = context.transcript;
    let exchange = context.exchange;

    let how = match exchange.ending() {
        Some(Ending::Cut) => "the connection was cut",
        Some(Ending::TimedOut) => "time ran out",
        Some(Ending::Interrupted) => "the recording stopped",
        _ if transcript.is_sse || transcript.events != 1 || exchange.grpc_status.is_some() => {
            "the stream ended"
        }
        _ => WHOLE_REPLY,
    };
    match transcript.state() {
        _ if transcript.events > 0
            && let Some(protocol) = context.detected.other() =>
        {
            let how = if how == WHOLE_REPLY {
                "the reply ended"
            } else {
                how
            };
            let draft = Draft::new(format!("{how} before {}", protocol.proper_end()));
            match protocol.role() {
                Role::Agent => draft,
                _ => draft.fix("treat a reply with no proper end as failed, and retry it"),
            }
        }
        Some(state) => Draft::new(format!("{how} while the task was still {state}")),
        None if transcript.events > 0 => Draft::new(format!("{how} without any task state")),
        None => Draft::new(format!("the stream is empty: {how} before any event"))
            .effect("nothing appears at all")
            .fix(EMPTY_STREAM_FIX),
    }
}

#[cfg(test)]
mod tests {
    use a2alab_wire::a2a::{A2aVariant, Binding};
    use serde_json::json;

    use super::*;
    use crate::testing::*;

    #[test]
    fn an_unfinished_or_empty_stream_is_reported() {
        let cut = stream()
            .status(Working)
            .artifact("a", "Hi")
            .ending(Ending::Cut)
            .fires(&RULE);
        assert_eq!(
            cut.message,
            "the connection was cut while the task was still working"
        );
        empty().raw(": ping\n\n").fires(&RULE);
    }

    #[test]
    fn only_a_send_that_may_return_at_once_needs_no_end() {
        let early = json!({"blocking": false, "returnImmediately": true});
        for protocol in A2aVariant::all().filter(|protocol| protocol.binding != Binding::Grpc) {
            for (call, is_reported) in [
                (calls::send("Hi").at_once(), false),
                (calls::get("t"), false),
                (calls::send("Hi"), true),
                (
                    calls::stream("Hi").param("/configuration", early.clone()),
                    true,
                ),
            ] {
                let runs = calls::judged_alone(&[call.task("t", Working)], protocol);
                let fired: Vec<_> = runs[0].findings.iter().map(|found| found.rule).collect();
                assert_eq!(
                    fired,
                    Vec::from_iter(is_reported.then_some(RULE.id)),
                    "{protocol}"
                );
            }
        }
    }

    #[test]
    fn a_saved_task_that_may_answer_a_poll_is_only_a_note() {
        let saved = stream_0_3().edit("data: ", "");
        assert_eq!(saved.fires(&RULE).severity, Severity::Note);
        assert_eq!(stream_0_3().fires(&RULE).severity, Severity::Error);
    }

    #[test]
    fn waiting_for_the_user_is_a_proper_end() {
        stream().say(AuthRequired, "Please sign in.").passes();
    }
}
