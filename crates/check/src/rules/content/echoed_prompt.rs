use crate::rules::prelude::*;
use crate::text::words::{contains_any, ends_a_sentence, first_bytes};

declare_rule! {
    /// The answer is the user's own message, or starts with it.
    ///
    /// The message must be 20 characters or more, and be there whole. It is taken from the request
    /// where that is known, and from the task's history.
    ///
    /// A partial quote and a greeting that is returned are fine. So is a message that the answer
    /// completes, translates or proofreads.
    id: "echoed-prompt",
    level: Severity::Warning,
    group: Group::Content,
    scope: Scope::Agents,
    harm: Harm::Shown,
    inherited: Inherited::Text,
    effect: "their own question comes back as the reply",
    fix: "forward only the assistant's messages; graph frameworks stream the input message too",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

/// The fewest characters of a prompt that an answer does not start with by chance.
const MIN_PROMPT_LENGTH: usize = 20;

/// How many bytes after the echo are read for a remark on it.
const REMARK_LENGTH: usize = 80;
/// Words with which an answer remarks on the text that it has just quoted.
const REMARKS: &str =
    "is correct|no changes|changed nothing|unchanged|no errors|no mistakes|this means|translat|→";

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let answer = context.answer;
        let text = answer.text.as_str();
        let start = text.len() - text.trim_start().len();
        let sent = context.exchange.prompt.as_deref();
        let prompts = sent
            .into_iter()
            .chain(context.transcript.prompt.as_deref())
            .map(str::trim);
        let mut echoed = prompts.filter(|prompt| {
            prompt.chars().count() >= MIN_PROMPT_LENGTH
                && text[start..]
                    .strip_prefix(prompt)
                    .is_some_and(|rest| !is_worked_on(prompt, rest))
        });
        if let Some(prompt) = echoed.next() {
            let verb = if prompt == text.trim() {
                "is"
            } else {
                "starts with"
            };
            findings.report(&RULE, || {
                Draft::new(format!("the answer {verb} the user's own message")).at_text(
                    &answer.text,
                    start..start + prompt.len(),
                    "",
                )
            });
        }
    }
}

/// Returns whether `rest`, which follows the user's message in the answer, carries its sentence on
/// or remarks on it.
fn is_worked_on(prompt: &str, rest: &str) -> bool {
    let next_word = rest.strip_prefix([' ', ',']).map(str::trim_start);
    let carries_on = !ends_a_sentence(prompt)
        && next_word.is_some_and(|word| word.starts_with(char::is_lowercase));
    let remark = first_bytes(rest, REMARK_LENGTH).to_lowercase();
    let is_remarked_on = rest.starts_with(char::is_whitespace)
        && !prompt.ends_with('?')
        && contains_any(&remark, REMARKS);
    carries_on || is_remarked_on
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn the_whole_prompt_is_reported() {
        stream()
            .chunks(&[PROMPT, "It is cold."])
            .done()
            .fires(&RULE);
    }

    #[test]
    fn a_partial_quote_is_fine() {
        answer("What is the weather in Oslo like? Cold.").passes();
    }
}
