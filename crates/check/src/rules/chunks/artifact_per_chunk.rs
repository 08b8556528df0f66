use super::append_without_artifact;
use crate::rules::prelude::*;
use crate::text::words::runs_on;
use crate::transcript::Artifact;

declare_rule! {
    /// Each chunk of one text is sent as an artifact of its own.
    ///
    /// Fires when four or more artifacts, each sent once, read as fragments of one running text.
    ///
    /// Several whole results are fine, and so are artifacts that stream in turn.
    id: "artifact-per-chunk",
    level: Severity::Warning,
    group: Group::Chunks,
    scope: Scope::A2a,
    harm: Harm::Torn,
    effect: "a pile of fragments, often one to a line, in place of one answer",
    fix: then_the_whole_text!("make one artifactId for the answer, and append each piece to it"),
    spec: Some(Spec::A2a("A2A 1.0 §4.2.2")),
    hidden_by: &[&append_without_artifact::RULE],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

/// How many artifacts must continue the one before them.
const MIN_JOINS: usize = 3;

/// Returns whether the text of `next` reads as the continuation of `previous`.
fn continues(previous: &Artifact, next: &Artifact) -> bool {
    let before = previous.text.as_str();
    let after = next.text.as_str();
    // Differently named results may start with an ideograph without being one text.
    runs_on(before, after)
        && (previous.name == next.name || before.ends_with(' ') || after.starts_with(' '))
}

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let artifacts = context.transcript.artifacts.iter();
        let singles: Vec<_> = artifacts
            .filter(|artifact| artifact.updates == 1 && artifact.holds_answer_text())
            .collect();
        let joins: Vec<_> = singles
            .windows(2)
            .filter(|pair| continues(pair[0], pair[1]))
            .collect();
        let joins_most = joins.len() * 2 >= singles.len();
        if joins.len() >= MIN_JOINS && joins_most {
            let first = &joins[0][0].text;
            let second = &joins[0][1].text;
            findings.report(&RULE, || {
                let label = format!(
                    "goes on from {} under a new artifactId",
                    quoted(first.as_str())
                );
                let message = format!(
                    "one text is spread over {}",
                    count_of(singles.len(), "artifact")
                );
                Draft::new(message).at_text(second, 0..second.as_str().len(), label)
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn separately(texts: &[&str]) -> Stream {
        texts
            .iter()
            .enumerate()
            .fold(stream(), |stream, (id, text)| {
                stream.artifact(&id.to_string(), text)
            })
            .done()
    }

    #[test]
    fn fragments_are_reported() {
        separately(&["Take", " the", " early", " train."]).fires(&RULE);
    }

    #[test]
    fn whole_results_are_fine() {
        separately(&["apple", "pear", "plum", "fig", "A whole sentence."]).passes();
    }
}
