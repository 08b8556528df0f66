//! Follows each fix that describes a stream, and shows the result to every client.

use a2alab_wire::a2a::{Binding, Version};

use crate::rules::{self, Group, Rule};
use crate::testing::*;
use crate::text::spacing::compact;

const PIECES: [&str; 3] = ["Expect rain in Oslo", " until noon,", " and then sun."];
const ANSWER: &str = "Expect rain in Oslo until noon, and then sun.";
const CLOSING_ADVICE: &str = "with `append: false` and `lastChunk: true`";
/// A fix with one of these describes a stream, and so must be in [`REPAIRS`].
const SHAPE_WORDS: [&str; 5] = [
    "append",
    "lastChunk",
    "artifact",
    "working status",
    "final status",
];

/// Clients that a stream cannot serve, and why.
type Unserved = &'static [(&'static str, &'static str)];

const JOINS: Unserved = &[(
    "join-everything",
    "it ignores `append`, so no stream of pieces suits both it and ADK",
)];
const TWO_ARTIFACTS: &str = "CAIPE's conventions demand the answer in two artifacts";

/// A stream that does what some fixes say.
struct Repair {
    rules: &'static [&'static str],
    /// Words that each of those fixes has, so that a new wording has to come here too.
    advice: &'static str,
    /// Adds the events between the Task and `completed`.
    events: fn(Stream) -> Stream,
    unserved: Unserved,
}

const REPAIRS: &[Repair] = &[
    Repair {
        rules: &[
            "ambiguous-text",
            "append-without-artifact",
            "artifact-per-chunk",
            "chunk-after-last",
            "chunks-overwritten",
            "cumulative-append",
            "duplicate-answer",
            "last-chunk-missing",
        ],
        advice: CLOSING_ADVICE,
        events: streamed,
        unserved: JOINS,
    },
    Repair {
        rules: &["stray-message"],
        advice: CLOSING_ADVICE,
        events: |stream| streamed(stream.say(Working, "Looking that up.")),
        unserved: JOINS,
    },
    Repair {
        rules: &["answer-mismatch"],
        advice: "build the final text from the very chunks",
        events: streamed,
        unserved: JOINS,
    },
    Repair {
        rules: &["buffered-stream"],
        advice: "send each chunk as the model yields it",
        events: streamed,
        unserved: JOINS,
    },
    Repair {
        rules: &["answer-misplaced"],
        advice: "send the whole answer as one artifact",
        events: whole,
        unserved: &[],
    },
    Repair {
        rules: &["empty-answer"],
        advice: "send the result before completing",
        events: whole,
        unserved: &[],
    },
    Repair {
        rules: &["first-event"],
        advice: "send the Task before any update",
        events: whole,
        unserved: &[],
    },
    Repair {
        rules: &[
            "event-after-terminal",
            "no-terminal-state",
            "stream-not-closed",
        ],
        advice: "final status",
        events: whole,
        unserved: &[],
    },
    Repair {
        rules: &["final-flag"],
        advice: "on the last status update",
        events: whole,
        unserved: &[],
    },
    Repair {
        rules: &["glued-narration", "reasoning-leak", "slow-first-content"],
        advice: "working status",
        events: |stream| whole(stream.say(Working, "Let me check the forecast.")),
        unserved: &[],
    },
    Repair {
        rules: &["stall"],
        advice: "with no text once the answer is out",
        events: |stream| whole(stream.say(Working, "Still looking.")).status(Working),
        unserved: &[],
    },
    Repair {
        rules: &["required-artifact-missing"],
        advice: "with the answer's artifact last",
        events: |stream| {
            whole(stream.artifact("sources", "met.no")).under("required_artifacts: [sources]")
        },
        unserved: &[],
    },
    Repair {
        rules: &["limit-exceeded"],
        advice: "send large content in chunks",
        events: |stream| stream.chunks(&PIECES),
        unserved: &[
            ("adk", "it reads one event, and the text fits in none"),
            ("strands", "it puts a line break after each chunk"),
        ],
    },
    Repair {
        rules: &[
            "final-answer-flag-missing",
            "final-artifact-missing",
            "narration-leak",
            "nothing-streamed",
        ],
        advice: "in CAIPE",
        events: |stream| stream.caipe_answer(ANSWER).artifact("final_result", ANSWER),
        unserved: &[
            ("python-0.3", TWO_ARTIFACTS),
            ("python-1", TWO_ARTIFACTS),
            ("javascript", TWO_ARTIFACTS),
            ("join-everything", TWO_ARTIFACTS),
            ("final-task", TWO_ARTIFACTS),
            ("only-artifacts", TWO_ARTIFACTS),
            ("strands", TWO_ARTIFACTS),
        ],
    },
];

fn whole(stream: Stream) -> Stream {
    stream.artifact("answer", ANSWER).sealed()
}

fn streamed(stream: Stream) -> Stream {
    let [first, second, third] = PIECES;
    whole(
        stream
            .artifact("answer", first)
            .append(second)
            .append(third),
    )
}

/// Asserts that a stream breaks no rule, and gives all but the `unserved` the whole answer once.
#[track_caller]
fn assert_serves(
    events: fn(Stream) -> Stream,
    unserved: Unserved,
    version: Version,
    binding: Binding,
) {
    let opened = empty().speaking(version, binding).snapshot(Submitted, &[]);
    let run = events(opened).done().with_clients().run();
    assert_eq!(run.findings, []);
    for view in run.clients.unwrap() {
        if version == Version::V10 && matches!(view.client, "python-0.3" | "strands") {
            continue;
        }
        let copies = compact(&view.text).matches(&compact(ANSWER)).count();
        let is_served = view.error.is_none() && view.text.contains(ANSWER) && copies == 1;
        let is_excused = unserved.iter().any(|(client, _)| *client == view.client);
        assert_ne!(is_served, is_excused, "{view:?} on {version:?} {binding:?}");
    }
}

#[test]
fn each_fix_gives_a_clean_stream_and_every_client_the_answer_once() {
    for repair in REPAIRS {
        for id in repair.rules {
            let fix = Rule::find(id).unwrap().fix;
            assert!(fix.contains(repair.advice), "{id} now says: {fix}");
        }
        for version in [Version::V03, Version::V10] {
            assert_serves(repair.events, repair.unserved, version, Binding::JsonRpc);
        }
        assert_serves(repair.events, repair.unserved, Version::V10, Binding::Rest);
    }
}

#[test]
fn the_closing_replacement_also_serves_javascript_where_it_loses_append() {
    assert_serves(streamed, JOINS, Version::V03, Binding::Rest);
}

#[test]
fn the_fix_for_a_retried_model_leads_to_the_same_stream() {
    let [first, second, third] = PIECES;
    let rest =
        " Take a coat in the morning, and leave the boat where it is until the wind has dropped.";
    let restarted = stream()
        .chunks(&[first, second, first, second, third, rest])
        .done();
    let finding = restarted.fires(Rule::find("repeated-chunk").unwrap());
    assert!(finding.fix.contains(CLOSING_ADVICE), "{}", finding.fix);
    assert_serves(streamed, JOINS, Version::V03, Binding::JsonRpc);
}

#[test]
fn every_fix_that_describes_a_stream_is_followed_here() {
    let about_agents = rules::ALL
        .iter()
        .filter(|rule| rule.group != Group::Requests);
    for rule in about_agents {
        let describes_a_stream = SHAPE_WORDS.iter().any(|word| rule.fix.contains(word));
        let is_followed = REPAIRS.iter().any(|repair| repair.rules.contains(&rule.id));
        assert!(
            is_followed || !describes_a_stream,
            "add {} to REPAIRS",
            rule.id
        );
        assert!(
            !rule.fix.contains("empty chunk"),
            "ADK gets no answer after the fix of {}",
            rule.id
        );
    }
}
