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
pub struct Checker;

const SHORTEST_PROMPT: usize = 20;

impl Check for Checker {
    fn finish(
        &mut self,
        FinishContext {
            transcript,
            answer,
            exchange,
            ..
        }: &FinishContext<'_>,
        findings: &mut Findings,
    ) {
        let text = answer.text.as_str();
        let start = text.len() - text.trim_start().len();
        let sent = exchange.prompt.as_deref();
        let prompts = sent
            .into_iter()
            .chain(transcript.prompt.as_deref())
            .map(str::trim);
        let mut echoed = prompts.filter(|prompt| {
            prompt.chars().count() >= SHORTEST_PROMPT && text[start..].starts_with(prompt)
        });
        if let Some(prompt) = echoed.next() {
            let verb = if prompt == text.trim() {
                "is"
            } else {
                "starts with"
            };
            findings.report(&RULE, || {
                Draft::new(format!("the answer {verb} the user's own message")).within(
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
