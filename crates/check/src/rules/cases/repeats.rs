//! Text and events that come twice, by a fault or on purpose.

use super::*;

const LETTER: &str = "We will ship the parts on Monday, and send the invoice after that.";
const CONFIG: &str = "host: shop.internal\nport: 8080\nworkers: 4\ntimeout: 30\npool: 10\n";

fn two_artifacts(prompt: &str, first: (&str, &str), second: (&str, &str)) -> Stream {
    let stream = asked(prompt).artifact(first.0, first.1);
    stream.artifact(second.0, second.1).done()
}

#[test]
fn two_results_that_are_alike_both_belong_in_the_answer() {
    let with_tls = format!("{CONFIG}tls: true\n");
    let signed = format!("{LETTER} Thank you.");
    let pairs = [
        (("dev.yaml", CONFIG), ("prod.yaml", &*with_tls)),
        (("a.yaml", CONFIG), ("b.yaml", CONFIG)),
        (("staging", &with_tls), ("production", CONFIG)),
        (("draft", LETTER), ("final", &signed)),
        (("Entwurf", LETTER), ("Endfassung", &signed)),
    ];
    for (first, second) in pairs {
        let run = two_artifacts("", first, second).run();
        assert_eq!(run.findings, [], "{}", first.0);
        assert_eq!(run.answer, format!("{}\n\n{}", first.1, second.1));
    }
}

#[test]
fn versions_and_repeats_that_are_meant_are_fine() {
    assert_answers(
        "",
        &[
            &format!("Draft: {LETTER}\n\nRevised: {LETTER} Thanks."),
            &format!("```yaml\n{CONFIG}log: debug\n```\n\n```yaml\n{CONFIG}log: warn\n```"),
            &format!("Say it twice. => {LETTER} {LETTER}"),
            &format!("Sag es zweimal. => {LETTER}\n{LETTER}"),
        ],
    );
    let draft = || {
        [
            "Thanks for your letter.",
            " We will ship the parts",
            " on Monday.",
        ]
    };
    let polished = "Thank you for your letter. We will ship the parts on Monday.";
    assert_streams(
        "",
        [
            asked("Write a reply, then polish it.")
                .chunks(&draft())
                .artifact("answer", polished)
                .sealed()
                .done(),
            asked("")
                .chunks(&draft())
                .artifact("revised", polished)
                .done(),
            asked("")
                .artifact("a", draft()[0])
                .append(draft()[1])
                .artifact("a", "Thanks")
                .append(&polished[9..])
                .sealed()
                .done(),
            chunked("", "The words are¦ a¦ an¦ and¦ ant."),
        ],
    );
}

#[test]
fn an_answer_that_is_said_twice_is_still_an_error() {
    assert_answers(
        "error duplicate-answer",
        &[
            &format!("I was charged twice. Give me a refund. => {LETTER} {LETTER}"),
            &format!("Why does it say that I paid two times? => {LETTER} {LETTER}"),
            &format!("Ich habe zweimal bezahlt. => {LETTER} {LETTER}"),
        ],
    );
    let narrated = format!("Let me see. {LETTER}");
    assert_streams(
        "error duplicate-answer",
        [
            two_artifacts("", ("stream", &narrated), ("result", LETTER)),
            two_artifacts("", ("letter", LETTER), ("summary", LETTER)),
            chunked(
                "Write a poem.",
                "The tide is out,\n¦the boats lie still.\n¦The tide is out,\nthe boats lie still.\n",
            ),
        ],
    );
}

#[test]
fn a_chorus_is_fine() {
    assert_streams(
        "",
        [
            chunked(
                "",
                "The hills are dark, the road is long,\n¦The lamp is low, the wind is strong,\n¦And I have far to walk tonight,\n¦And I have far to walk tonight,\n",
            ),
            chunked(
                "Schreib ein Lied.",
                "Der Morgen graut am stillen Meer, die Möwen ziehen hin und her.\n¦Wir fahren heute weit hinaus.\n¦Wir fahren heute weit hinaus.\n¦Und abends sind wir dann zu Haus, bei Brot und Tee und Kerzenschein.\n",
            ),
            chunked(
                "",
                "Hold the line until the dawn. ¦The night was long and the men were tired, and the captain spoke again. ¦Hold the line until the dawn. ¦Hold the line until the dawn. ¦And so they did, to the very last man.",
            ),
            chunked(
                "",
                "They asked us to stop at the gate.¦ We will¦ never give¦ it up¦ to them.¦ We will¦ never give¦ it up¦ to them.¦ So we walked on through the rain.",
            ),
        ],
    );
}

/// Adds the same events twice.
fn twice(stream: Stream, add: impl Fn(Stream) -> Stream) -> Stream {
    add(add(stream))
}

fn whole_turn(stream: Stream) -> Stream {
    let working = stream.snapshot(Submitted, &[]).status(Working);
    working
        .chunks(&["The ferry leaves", " the north pier", " at six."])
        .done()
}

#[test]
fn double_delivery_is_reported_once_and_by_name() {
    let short_tokens = |start: Stream| {
        let opened = twice(start, |s| s.artifact("a", "4"));
        twice(twice(opened, |s| s.append("2").sealed()), Stream::done)
    };
    let statuses = twice(twice(stream(), |s| s.say(Working, "It")), |s| {
        s.say(Working, " is.")
    });
    let artifacts = twice(twice(stream(), |s| s.artifact("a", "Oslo")), |s| {
        s.artifact("b", "Bergen")
    });
    let lagging = stream()
        .artifact("a", "It")
        .artifact("a", "It")
        .append(" is.")
        .sealed()
        .done();
    let cases = [
        (short_tokens(stream()), "each event arrives twice"),
        (short_tokens(stream_0_3()), "each event arrives twice"),
        (
            twice(twice(statuses, |s| s.artifact("a", "It is.")), Stream::done),
            "each event arrives twice",
        ),
        (twice(artifacts, Stream::done), "each event arrives twice"),
        (twice(empty(), whole_turn), "the whole stream arrives again"),
        (
            twice(empty().speaking(Version::V03, Binding::JsonRpc), whole_turn),
            "the whole stream arrives again",
        ),
        (
            lagging.append(" is.").sealed().done(),
            "a run of events arrives again",
        ),
        (
            twice(empty(), |s| s.message(LETTER)),
            "the reply arrives twice",
        ),
    ];
    for (index, (stream, what)) in cases.into_iter().enumerate() {
        let findings = stream.run().findings;
        let found: Vec<_> = findings
            .iter()
            .map(|finding| (finding.severity, finding.message.clone()))
            .collect();
        assert_eq!(
            found,
            [(Severity::Error, format!("double delivery: {what}"))],
            "case {index}"
        );
        assert!(findings[0].fix.contains("two subscribers"));
    }
}

#[test]
fn a_run_of_chunks_that_comes_again_is_reported() {
    assert_streams(
        "warning repeated-chunk",
        [
            chunked(
                "",
                "Push each clove¦ into the loose soil¦ with its point¦ into the loose soil¦ with its point¦ upward, late in the autumn.",
            ),
            twice(stream(), |s| {
                s.chunks(&["The ferry leaves", " the north pier", " at six."])
            })
            .done(),
        ],
    );
}

#[test]
fn other_events_that_come_twice_are_no_double_delivery() {
    let heartbeats = twice(stream(), |s| s.status(Working));
    assert_streams(
        "",
        [
            twice(heartbeats, |s| s.say(Working, "Searching"))
                .artifact("a", "Oslo")
                .done(),
            chunked("", "Count¦ 1¦ 1¦ 2¦ 2¦ 3¦ 3¦."),
        ],
    );
    assert_streams("error event-after-terminal", [answer("Oslo").done()]);

    let doubled = twice(twice(stream(), |s| s.artifact("a", "Oslo")), Stream::done);
    assert_streams(
        "error event-after-terminal, warning repeated-chunk",
        [doubled.artifact("b", "Late")],
    );
}
