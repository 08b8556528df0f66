use crate::rules::prelude::*;

declare_rule! {
    /// Appended chunks each hold all the text so far.
    ///
    /// Fires when three or more chunks in a row grow, each starting with the whole of the one before.
    ///
    /// One chance prefix is fine, and so are identical short tokens, short ones that grow in the
    /// middle of a text, and snapshots that do not append.
    id: "cumulative-append",
    level: Severity::Error,
    group: Group::Chunks,
    scope: Scope::Agents,
    harm: Harm::Repeated,
    effect: "the answer stutters, starting over and over: \"It isIt is coldIt is cold today\"",
    fix: then_the_whole_text!("append only the new text"),
    spec: Some(Spec::A2a("A2A 1.0 §4.2.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let Some((content, Some(artifact))) = context.appended() else {
            return;
        };
        let grows =
            |earlier: &str, later: &str| later.len() > earlier.len() && later.starts_with(earlier);
        if let Some(previous) = artifact.text.piece_from_end(0)
            && grows(previous, &content.text)
            && artifact
                .text
                .piece_from_end(1)
                .is_some_and(|first| grows(first, previous))
            && previous.contains(char::is_alphanumeric)
            && (artifact.text.piece_count() == 2 || findings.has(&RULE) || is_phrase(previous))
        {
            findings.report(&RULE, || {
                let message = match context.event.kind {
                    Kind::Chunk => "each chunk repeats all the text so far".to_owned(),
                    _ => format!(
                        "each chunk appended to {} repeats all the text so far",
                        artifact.described()
                    ),
                };
                Draft::new(message).at(
                    context.event,
                    content.span,
                    format!("the chunk before was {}", quoted(previous)),
                )
            });
        }
    }
}

/// Returns whether a chunk is more than a token or a line that a text may hold by chance, as in
/// " a", " an", " and".
fn is_phrase(chunk: &str) -> bool {
    const MIN_LENGTH: usize = 12;
    chunk.len() >= MIN_LENGTH && !chunk.starts_with('\n')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn growing_chunks_are_reported() {
        stream()
            .chunks(&["It is", "It is cold", "It is cold today."])
            .done()
            .fires(&RULE);
    }

    #[test]
    fn a_chance_prefix_and_a_ruled_line_are_fine() {
        stream()
            .chunks(&["See", " the", " theory", "-", "--", "---"])
            .done()
            .passes();
    }
}
