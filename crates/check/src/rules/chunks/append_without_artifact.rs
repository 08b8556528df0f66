use a2alab_wire::a2a::request::Operation;

use crate::rules::prelude::*;

declare_rule! {
    /// A chunk appends to an artifact that does not exist.
    ///
    /// An artifact that the opening Task lists does exist. A subscription may also start in the
    /// middle of one.
    ///
    /// A saved body does not say whether it is a subscription. There this is an error only if the
    /// stream opens with a Task or a submitted status, or if it happens to a third artifact. It is a
    /// note if the stream opens with that chunk, as a 0.3 subscription does, and else a warning.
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
pub(in crate::rules) struct Checker {
    /// The stream has shown all that came before it: a Task, or that the task is new.
    has_seen_the_start: bool,
    /// The chunks that append to an unknown artifact, where it is not known to be a subscription.
    chunks: Occurrences,
}

/// The most artifacts that a subscription is taken to start in the middle of.
const MAX_UNDER_WAY: u32 = 2;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        if context.event.number == 1 {
            self.has_seen_the_start =
                context.event.kind == Kind::Task || context.event.state() == Some(State::Submitted);
        }
        if let Some((_, None)) = context.appended()
            && context.exchange.operation() != Some(Operation::Subscribe)
            && context.before.lost_events == 0
            && let Some((event, a2a)) = context.a2a()
        {
            self.chunks.add(|| {
                let draft = Draft::new(
                    "a chunk has `append: true`, but no earlier event created its artifact",
                );
                draft.at(event, a2a.artifacts[0].id.span, "this id is new")
            });
            if self.has_seen_the_start || context.exchange.operation().is_some() {
                findings.report_all(&RULE, &mut std::mem::take(&mut self.chunks));
            }
        }
    }

    fn finish(&mut self, _: &FinishContext<'_>, findings: &mut Findings) {
        let ceiling = match (self.chunks.count(), self.chunks.first_event()) {
            (count, _) if count > MAX_UNDER_WAY => {
                return findings.report_all(&RULE, &mut self.chunks);
            }
            (_, Some(1)) => Severity::Note,
            _ => Severity::Warning,
        };
        if let Some(draft) = self.chunks.take_first() {
            let doubt = "nothing if this is a subscription, which the file does not say; \
                         otherwise text goes missing";
            findings.report_at_most(ceiling, &RULE, || draft.effect(doubt));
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
    fn a_body_that_may_be_a_subscription_gets_no_error() {
        let old = || empty().speaking("0.3".parse().unwrap(), "jsonrpc".parse().unwrap());
        let fresh_id = |stream: Stream, id| stream.append("a ").edit("answer", id);
        let cases = [
            (old(), Severity::Note),
            (old().status(Working), Severity::Warning),
            (empty().snapshot(Working, &[]), Severity::Error),
            (old().status(Submitted), Severity::Error),
            (stream(), Severity::Error),
            (empty().live().status(Working), Severity::Error),
            (fresh_id(fresh_id(old(), "x"), "y"), Severity::Error),
        ];
        for (index, (opening, level)) in cases.into_iter().enumerate() {
            let run = opening.append("Hello").sealed().done().run();
            let finding = run.findings.iter().find(|finding| finding.is(&RULE));
            assert_eq!(finding.map(|found| found.severity), Some(level), "{index}");
        }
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
