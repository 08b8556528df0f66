use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::channel::Channel;
use crate::content::ArtifactUpdate;
use crate::conventions::ArtifactRole;
use crate::rules::prelude::*;
use crate::text::code::matches_outside;
use crate::text::pattern;

declare_rule! {
    /// The model's reasoning is in the answer.
    ///
    /// Fires on an opening or closing think tag, on a Thought, Action, Observation trace, and on an
    /// artifact part that is flagged as a thought. a2alab leaves such a part out, but most clients
    /// ignore the flag.
    ///
    /// Flagged thoughts in working statuses are fine, as are "Thought" in prose and tags in code.
    id: "reasoning-leak",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::Agents,
    harm: Harm::Shown,
    effect: "the model's private notes appear before or inside the answer",
    fix: "drop reasoning before it reaches an artifact, or send it in working statuses",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

/// Matches reasoning tags, and the labels of a ReAct trace.
static REASONING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"
        </? (?: [a-z]+: )? (?i: think | thinking | thoughts? | reasoning | scratchpad | inner_monologue ) >
        | \[ /? THINK \] | \xE2\x97\x81 /? think \xE2\x96\xB7
        | (?m:^) [\x20*]* (?: Thought | Action | Action\x20Input | Observation | Final\x20Answer ) (?:\x20\d)? \** :
        | \x20 (?: Action\x20Input | Action | Observation ) :
        ",
    )
});

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        for ArtifactUpdate { block, content, .. } in &context.content.artifacts {
            let Some(thought) = content
                .non_answer
                .iter()
                .find(|text| text.channel == Channel::Thought)
            else {
                continue;
            };
            let role = context
                .before
                .artifacts
                .get(block.id)
                .map_or(content.role, |known| known.role);
            if !matches!(role, ArtifactRole::NonAnswer(_)) && !thought.text.trim().is_empty() {
                findings.report(&RULE, || {
                    Draft::new("an artifact holds a part that is flagged as a thought").at(
                        context.event,
                        thought.span,
                        "most clients show this",
                    )
                });
            }
        }
    }

    fn text(&mut self, context: &TextContext<'_>, findings: &mut Findings) {
        let sourced_text = context.sourced_text;
        if let Some((what, range)) = find_reasoning(sourced_text.as_str()) {
            findings.report(&RULE, || {
                Draft::new(format!("the answer shows {what}")).at_text(sourced_text, range, "")
            });
        }
    }
}

/// Finds the first reasoning tag or trace, and returns a description of it with its range.
///
/// One label alone is a heading. A trace has a thought and then a step, or an action with its
/// input.
fn find_reasoning(text: &str) -> Option<(String, Range<usize>)> {
    let mut previous_label = None;
    let mut follows_a_thought = false;
    for range in matches_outside(&REASONING, text) {
        let label = text[range.clone()].trim_start_matches([' ', '*']);
        if !label.ends_with(':') {
            return Some((format!("the tag {}", quoted(label)), range));
        }
        let is_thought = label.starts_with("Thought");
        let continues_a_trace =
            (follows_a_thought && !is_thought) || label.starts_with("Action Input");
        if continues_a_trace && let Some(start) = previous_label {
            return Some(("a reasoning trace".to_owned(), start));
        }
        previous_label = Some(range);
        follows_a_thought = is_thought;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn tags_traces_and_flagged_parts_are_reported() {
        answer("Seven times 13.</think>No.").fires(&RULE);
        answer("Thought: I need the weather.\nAction: lookup\nObservation: cold\nIt is cold.")
            .fires(&RULE);
        stream()
            .artifact("a", "Hmm")
            .flagged(&["adk_thought"])
            .append("Yes")
            .sealed()
            .done()
            .fires(&RULE);
    }

    #[test]
    fn prose_headings_and_status_thoughts_are_fine() {
        answer("Thought: that is the title of chapter two.").passes();
        answer("Observation: the valve leaks.\nAction: replace it.").passes();
        stream()
            .say(Working, "Hmm")
            .flagged(&["adk_thought"])
            .artifact("a", "Use `<think>`.")
            .done()
            .passes();
    }
}
