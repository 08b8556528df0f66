use crate::rules::prelude::*;

declare_rule! {
    /// A chunk is appended to an artifact after its `lastChunk: true`.
    ///
    /// Chunks of another artifact may follow.
    id: "chunk-after-last",
    level: Severity::Warning,
    group: Group::Chunks,
    scope: Scope::A2a,
    effect: "a client that closes the artifact at `lastChunk` never shows this text",
    fix: then_the_whole_text!("send chunks from one task in order, with no `lastChunk`"),
    spec: Some(Spec::A2a("A2A 1.0 §4.2.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        if let Some((content, Some(artifact))) = context.appended()
            && artifact.is_sealed
        {
            findings.report(&RULE, || {
                let span = if content.text.is_empty() {
                    context.event.span
                } else {
                    content.span
                };
                Draft::new(format!(
                    "a chunk is appended to {} after its last chunk",
                    artifact.described()
                ))
                .at(context.event, span, "")
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_footer_is_reported() {
        stream()
            .chunks(&["Hello", " there."])
            .append(" Bye.")
            .done()
            .fires(&RULE);
    }

    #[test]
    fn another_artifact_is_fine() {
        stream()
            .chunks(&["Hello", " there."])
            .artifact("b", "Good")
            .append("bye.")
            .sealed()
            .done()
            .passes();
    }
}
