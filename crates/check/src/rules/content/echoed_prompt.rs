use crate::rules::prelude::*;

declare_rule! {
    /// The answer is the user's own message, or starts with it.
    ///
    /// The message must be 20 characters or more, and be there whole. It is taken from the request
    /// where that is known, and from the task's history.
    ///
    /// A partial quote and a greeting that is returned are fine.
    id: "echoed-prompt",
    level: Severity::Warning,
    group: Group::Content,
    scope: Scope::Agents,
    harm: Harm::Shown,
    effect: "their own question comes back as the reply",
    fix: "forward only the assistant's messages; graph frameworks stream the input message too",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

/// The fewest characters of a prompt that an answer does not start with by chance.
const MIN_PROMPT_LENGTH: usize = 20;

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
            prompt.chars().count() >= MIN_PROMPT_LENGTH && text[start..].starts_with(prompt)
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
