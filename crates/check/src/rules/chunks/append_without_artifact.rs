use a2alab_wire::a2a::request::Operation;

use crate::rules::prelude::*;

declare_rule! {
    /// A chunk appends to an artifact that does not exist.
    ///
    /// An artifact that the opening Task lists does exist. A subscription may also start in the
    /// middle of one, which is only known when the request is.
    id: "append-without-artifact",
    level: Severity::Error,
    group: Group::Chunks,
    scope: Scope::A2a,
    harm: Harm::Loss,
    effect: "the Python SDK drops the chunk (0.3) or raises an error (1.x), so text goes missing",
    fix: then_the_whole_text!("send an artifact's first chunk with `append: false`, and keep its artifactId for the rest"),
    spec: Some(Spec::A2a("A2A 1.0 §4.2.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        if let Some((_, None)) = context.appended()
            && context.exchange.operation() != Some(Operation::Subscribe)
            && context.before.lost_events == 0
            && let Some((event, a2a)) = context.a2a()
        {
            findings.report(&RULE, || {
                let draft = Draft::new(
                    "a chunk has `append: true`, but no earlier event created its artifact",
                );
                draft.at(event, a2a.artifacts[0].id.span, "this id is new")
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_first_chunk_that_appends_is_reported_once() {
        assert_eq!(
            stream()
                .append("Hello")
                .append(" there")
                .sealed()
                .done()
                .fires(&RULE)
                .count,
            1
        );
    }

    #[test]
    fn the_opening_task_may_create_it() {
        empty()
            .snapshot(Working, &[("answer", "Hello")])
            .append(" there")
            .sealed()
            .done()
            .passes();
    }
}
