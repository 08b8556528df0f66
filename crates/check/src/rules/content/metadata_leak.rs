use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::error_as_answer;
use crate::rules::prelude::*;
use crate::text::mention::{MARKERS, Topic};
use crate::text::pattern;

declare_rule! {
    /// The answer shows control fields, a printed object or a protocol envelope.
    ///
    /// Examples are `is_task_complete=True`, `AIMessage(content=…)`, `[object Object]`, and a
    /// sub-agent's JSON-RPC response passed on as text.
    ///
    /// Ordinary JSON answers, data parts, `metadata` fields and source files are fine. So is an object that is only
    /// mentioned: in code, in an explanation, or because the user asked for it.
    id: "metadata-leak",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::Agents,
    harm: Harm::Shown,
    inherited: Inherited::Text,
    effect: "the agent's internals appear in the answer",
    fix: "send the object's text field instead of the object, and keep control fields in `metadata`",
    hidden_by: &[&error_as_answer::RULE],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

/// Printed objects and envelopes, which a template may put in the middle of a sentence.
const PRINTED_OBJECTS: Topic = Topic {
    leaks_into_sentences: true,
    names: "json-rpc|json rpc|a2a event|a2a message|a2a response|a2a stream|tostring|stringif|__repr__|repr(",
    cues: "you see |you get |you are seeing|you're seeing|javascript|await |for example|looks like this|\
        instance of|constructor| attribute",
};

/// Matches the control fields of an agent's structured response, with their values.
static CONTROL_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?: is_task_complete | require_user_input | isTaskComplete | requireUserInput )
           (?: \x20?=\x20? | ["']?:\x20?[TtFf][ra] ) \w*"#,
    )
});

/// Matches printed Python and JavaScript objects, and protocol envelopes.
static INTERNALS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"
        Returning\x20structured\x20response
        | (?: additional_kwargs | response_metadata | usage_metadata | tool_calls | tool_call_id | finish_reason ) = [\[{'"N]
        | ["'] (?: additional_kwargs | response_metadata | lc_kwargs ) ["']:
        | status=' (?: completed | input_required | error ) '\x20message=
        | \b (?: (?:AI|Human|Tool|System|Chat|Text)Message(?:Chunk|Content)? | ChatCompletion\w* | Message | (?:Text|Data)?Part
               | TextBlock | TextContent | Content | (?:Agent)?Run(?:Result|Response|Output) | Agent(?:Result|Response|Output|Finish)
               | CrewOutput | TaskOutput | TaskResult | ModelResponse | ResponseFormat | GenerateContentResponse | Artifact )
             \( \s* [a-z_]+ = (?: ['"\[{<] | None | [A-Z]\w+\( )
        | < (?: coroutine\x20object | async_generator\x20object | generator\x20object | [\w.]+\x20object ) [^<>\n]{0,80} at\x200x[0-9a-fA-F]+ >
        | < (?: TaskState | Role ) \.\w+:\x20'
        | \[object\x20(?:Object|Promise|AsyncGenerator|ReadableStream)\]
        | ["'] jsonrpc ["']:\x20?["']2\.0["']
        | ["'] kind ["']:\x20?["'] (?: status-update | artifact-update ) ["']
        | ["'] (?: statusUpdate | artifactUpdate ) ["']:\x20?\{
        | ["'] parts ["']:\x20?\[\{ ["'] (?: kind["']:\x20?["'] )? text ["']
        | ["'] object ["']:\x20?["'] chat\.completion
        | \A \s* \[?\{ (?: 'role':\x20'(?:assistant|model|agent)' | 'type':\x20'text' | 'messages':\x20\[ )
        "#,
    )
});

impl Check for Checker {
    fn text(&mut self, context: &TextContext<'_>, findings: &mut Findings) {
        let sourced_text = context.sourced_text;
        let text = sourced_text.as_str();
        let mentions = context.mentions();
        let mut leaks = mentions.leaks(&INTERNALS, &PRINTED_OBJECTS);
        leaks.retain(|(range, _)| {
            let is_named =
                text[..range.start].ends_with(['"', '\'']) && text[range.start..].starts_with('[');
            !is_named && mentions.file_around(range.start).is_none()
        });
        leaks.extend(mentions.leaks(&CONTROL_FIELD, &MARKERS));
        // One printed object has many signs, and is one leak.
        let worst = leaks
            .into_iter()
            .min_by_key(|(range, ceiling)| (Reverse(*ceiling), range.start));
        if let Some((range, ceiling)) = worst {
            findings.report_at_most(ceiling, &RULE, || {
                let shown = &text[range.start..];
                let message = format!(
                    "the answer shows the agent's internals: {}",
                    quoted(shown.lines().next().unwrap_or_default())
                );
                Draft::new(message).at_text(sourced_text, range, "")
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn control_fields_objects_and_envelopes_are_reported() {
        let texts = [
            r#"{"is_task_complete": true, "content": "Yes"}"#,
            "AgentRunResult(output='Yes')",
            "Result: [object Object]",
            "<coroutine object Agent.run at 0x7f3a>",
            r#"{"jsonrpc":"2.0","id":1,"result":{}}"#,
        ];
        for text in texts {
            answer(text).fires(&RULE);
        }
    }

    #[test]
    fn json_answers_and_examples_are_fine() {
        let texts = [
            r#"{"status": "completed", "metadata": {}}"#,
            "Call `AIMessage(content='x')`.",
            "Check is_task_complete first.",
        ];
        for text in texts {
            answer(text).passes();
        }
    }
}
