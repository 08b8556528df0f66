use std::cell::LazyCell;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::rules::prelude::*;
use crate::text::mention::MARKERS;
use crate::text::pattern;

declare_rule! {
    /// The answer shows a marker that was meant for the machinery.
    ///
    /// Markers are routing and planner tags (`[FINAL ANSWER]`, `/*PLANNING*/`), chat-template tokens
    /// (`<|im_end|>`) and function-call markup (`<tool_call>`). Conventions add more under
    /// `never_leak`. A marker is found even when chunks split it.
    ///
    /// A marker that is only mentioned is fine: in code or a source file, in quotation marks, as a word
    /// of a sentence, or because the user asked for it. One that may be either is a warning. The words
    /// "final answer", footnotes and links are fine too.
    id: "marker-leak",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::Agents,
    harm: Harm::Shown,
    inherited: Inherited::Text,
    effect: "the marker appears in the answer as it is",
    fix: "strip markers from the assembled text, holding back a chunk that may be the start of one",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

/// Matches the control tokens and markers of common models and agent frameworks.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"
        \[ /? (?: FINAL[\x20_](?:ANSWER|RESPONSE) | INST | SYSTEM_PROMPT | TOOL_(?:CALLS?|RESULTS?|REQUEST|USE)
                | AVAILABLE_TOOLS | END_(?:OF_)?(?:TURN|TOOL_REQUEST) | TASK_COMPLETED? | HANDOFF
                | (?:HANDOFF|ROUTE|ROUTE_TO|TRANSFER_TO) : [\x20\w-]{1,40} ) \]
        | /\* (?: PLANNING | REPLANNING | REASONING | ACTION | FINAL_ANSWER ) \*/
        | <\| /? [A-Za-z_][\w-]{1,40} \|> (?: (?:system|user|assistant) \b )?
        | <\xEF\xBD\x9C [^<>\n]{2,60} \xEF\xBD\x9C>
        | < (?: start|end ) _of_turn> | <</?SYS>> | <[be]os> | </s>
        | </? (?: tool_(?:calls?|use|code|response|result) | function_(?:calls?|results?) | functioncall | final_answer ) >
        | < (?: function= | invoke\x20name= | tool_call\x20name= ) [^<>\n]{1,80} >
        | to=functions\.\w+
        | \[\[\x20\#\#\x20 \w+ \x20\#\#\x20\]\]
        | FINAL_ANSWER: | \A \s* (?: Final\x20Answer | FINAL\x20ANSWER ):
        | (?: \n | [.!?]\x20 ) TERMINATE \s* \z
        ",
    )
});

impl Check for Checker {
    fn text(&mut self, context: &TextContext<'_>, findings: &mut Findings) {
        let sourced_text = context.sourced_text;
        let text = sourced_text.as_str();
        let has_strikethrough =
            LazyCell::new(|| text.contains("<s>") && !text.trim_start().starts_with("<s>"));
        let is_markup = |range: &Range<usize>| {
            let marker = &text[range.clone()];
            let is_link = marker.ends_with(']') && text[range.end..].starts_with('(');
            is_link || (marker == "</s>" && *has_strikethrough)
        };
        let mut found = context.mentions().leaks(&MARKER, &MARKERS);
        found.retain(|(range, _)| !is_markup(range));

        let banned_texts = context
            .conventions
            .iter()
            .flat_map(|active| &active.never_leak);
        for banned in banned_texts.filter(|banned| !banned.is_empty()) {
            found.extend(
                text.match_indices(banned.as_str())
                    .map(|(at, _)| (at..at + banned.len(), Severity::Error)),
            );
        }
        for (range, ceiling) in found {
            findings.report_at_most(ceiling, &RULE, || {
                let marker = text[range.clone()].trim_start_matches(['.', '!', '?']);
                Draft::new(format!("the answer shows the marker {}", quoted(marker))).at_text(
                    sourced_text,
                    range,
                    "",
                )
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn markers_are_found_across_chunks_and_in_replaced_text() {
        assert_eq!(
            stream()
                .chunks(&["Hi. ", "[FIN", "AL ANSWER] Yes"])
                .done()
                .fires(&RULE)
                .event,
            Some(3)
        );
        stream()
            .chunks(&["<tool_call>", " It is cold."])
            .artifact("answer", "It is cold.")
            .sealed()
            .done()
            .fires(&RULE);
        for text in [
            "Yes.<|eot_id|>",
            "Yes.</s>",
            "Yes.<｜end▁of▁sentence｜>",
            "<function=search>{}",
            "Yes.\nTERMINATE",
        ] {
            answer(text).fires(&RULE);
        }
        answer("Yes. @@next")
            .under("never_leak: ['@@']")
            .fires(&RULE);
    }

    #[test]
    fn code_prose_and_links_are_fine() {
        for text in [
            "Use `<|im_end|>`.",
            "So x = 7.\nFinal answer: 7 [1]",
            "See [INST](https://a.invalid).",
            "Was <s>9</s> 7",
        ] {
            answer(text).passes();
        }
    }
}
