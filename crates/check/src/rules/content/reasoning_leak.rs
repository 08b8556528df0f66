use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::channel::Channel;
use crate::content::ArtifactUpdate;
use crate::conventions::ArtifactRole;
use crate::rules::prelude::*;
use crate::text::mention::{MARKERS, Mentions, Topic};
use crate::text::pattern;
use crate::text::words::contains_any;

declare_rule! {
    /// The model's reasoning is in the answer.
    ///
    /// Fires on an opening or closing think tag, on a Thought, Action, Observation trace, and on an
    /// artifact part that is flagged as a thought. a2alab leaves such a part out, but most clients
    /// ignore the flag.
    ///
    /// Flagged thoughts in working statuses are fine, and so is "Thought" in prose. So is a tag or trace
    /// that is only mentioned: in code, in quotation marks, as a word of a sentence, or because the user
    /// asked for it. One that may be either is a warning.
    id: "reasoning-leak",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::Agents,
    harm: Harm::Shown,
    inherited: Inherited::Text,
    effect: "the model's private notes appear before or inside the answer",
    fix: "drop reasoning before it reaches an artifact, or send it in working statuses",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

static TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"
        </? (?: [a-z]+: )? (?i: think | thinking | thoughts? | reasoning | scratchpad | inner_monologue ) >
        | \[ /? THINK \] | \xE2\x97\x81 /? think \xE2\x96\xB7
        ",
    )
});

/// Matches the labels of a ReAct trace.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"
        (?m:^) [\x20*]* (?: Thought | Action | Action\x20Input | Observation | Final\x20Answer ) (?:\x20\d)? \** :
        | \x20 (?: Action\x20Input | Action | Observation ) :
        ",
    )
});

const TRACES: Topic = Topic {
    leaks_into_sentences: true,
    names: "react agent|react pattern|react prompt|react loop|react format|react trace|react-style|\
        thought, action|thought/action|thought record|thought diary",
    cues: "example trace|like this:",
};
/// Words of a model that plans its next step. A lab note or a diary with the same labels lacks them.
const PLANNING: &str =
    "action input|final answer|i need|i should|i now know|i will|i'll|i must|the user|tool";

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
                .get(&block.id)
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
        let text = sourced_text.as_str();
        let mentions = context.mentions();
        let mut tags = mentions.leaks(&TAG, &MARKERS);
        // A block that opens the answer is a leak, however its tags are spaced.
        if let [(opening, ceiling), (closing, _), ..] = &mut tags[..]
            && text[..opening.start].trim().is_empty()
            && text[closing.clone()].contains('/')
            && !context.prompt.quotes(&text[opening.clone()])
        {
            *ceiling = Severity::Error;
        }
        let worst = tags
            .into_iter()
            .min_by_key(|(_, ceiling)| Reverse(*ceiling));
        let (what, range, ceiling) = if let Some((range, ceiling)) = worst {
            (
                format!("the tag {}", quoted(&text[range.clone()])),
                range,
                ceiling,
            )
        } else if let Some(range) = find_trace(text, &mentions)
            && let Some(ceiling) = trace_ceiling(range.clone(), &mentions)
        {
            ("a reasoning trace".to_owned(), range, ceiling)
        } else {
            return;
        };
        findings.report_at_most(ceiling, &RULE, || {
            Draft::new(format!("the answer shows {what}")).at_text(sourced_text, range, "")
        });
    }
}

/// Finds the first label of a trace.
///
/// One label alone is a heading. A trace has a thought and then a step, or an action with its
/// input.
fn find_trace(text: &str, mentions: &Mentions<'_>) -> Option<Range<usize>> {
    let mut previous_label = None;
    let mut follows_a_thought = false;
    for range in mentions.outside_code(&LABEL) {
        let label = text[range.clone()].trim_start_matches([' ', '*']);
        let is_thought = label.starts_with("Thought");
        let continues_a_trace =
            (follows_a_thought && !is_thought) || label.starts_with("Action Input");
        if continues_a_trace && previous_label.is_some() {
            return previous_label;
        }
        previous_label = Some(range);
        follows_a_thought = is_thought;
    }
    None
}

/// Returns the highest severity that the trace which starts with `label` supports.
fn trace_ceiling(label: Range<usize>, mentions: &Mentions<'_>) -> Option<Severity> {
    let ceiling = mentions.usage(label.clone(), &TRACES).ceiling()?;
    let is_planning = contains_any(&mentions.nearby(label), PLANNING);
    Some(if is_planning {
        ceiling
    } else {
        Severity::Warning
    })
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
