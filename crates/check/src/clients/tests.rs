//! What each client ends up with.

use crate::report::ClientView;
use crate::testing::*;

fn views(stream: Stream) -> Vec<ClientView> {
    stream.with_clients().run().clients.unwrap()
}

/// Each client's text, with `!` after it if the client fails.
fn seen(stream: Stream) -> Vec<String> {
    let shown = |view: ClientView| view.text + if view.error.is_some() { "!" } else { "" };
    views(stream).into_iter().map(shown).collect()
}

#[test]
fn clients_differ_on_a_chunk_that_appends_to_nothing() {
    assert_eq!(
        seen(stream_0_3().append("Hi").sealed().done()),
        ["", "!", "Hi", "Hi", "Hi", "Hi", "Hi", "!", ""]
    );
}

#[test]
fn the_old_python_client_cannot_read_1_0_or_a_second_task() {
    assert_eq!(seen(answer("Hi"))[0], "!");
    assert_eq!(
        seen(stream_0_3().artifact("a", "Hi").snapshot(Completed, &[]))[..2],
        ["Hi!", "Hi"]
    );
}

#[test]
fn the_frameworks_go_by_the_last_event() {
    let pieces = || stream_0_3().artifact("a", "It").append(" is");
    let cases = [
        (pieces().sealed().done(), [" is", "It\n is\n"]),
        (pieces().append("").sealed().done(), ["", "It\n is\n\n"]),
        (pieces().artifact("a", "It is").done(), ["It is", "It is\n"]),
        (pieces().say(Completed, "Done."), ["Done.", "Done.\n"]),
        (pieces().say(Working, "Hm").done(), ["", "It\n is\n"]),
        (pieces().status(Failed), [" is", "It\n is\n"]),
        (stream_0_3().status(Failed), ["!", ""]),
        (pieces().say(InputRequired, "Where?"), ["!", "Where?\n"]),
    ];
    for (stream, adk_and_strands) in cases {
        assert_eq!(seen(stream)[7..], adk_and_strands);
    }
}

#[test]
fn adk_fails_on_a_number_that_json_does_not_have() {
    let with_score = |score: &str| {
        let metadata = format!(r#""metadata":{{"scores":[{score}]}},"parts":"#);
        stream()
            .artifact("a", "Hi")
            .edit(r#""parts":"#, &metadata)
            .done()
    };
    assert_eq!(seen(with_score("NaN"))[7], "!");
    assert_eq!(seen(with_score(r#""NaN""#))[7], "Hi");
}

#[test]
fn readers_of_artifacts_show_no_message() {
    let two = stream().artifact("a", "One").artifact("b", "Two").done();
    assert_eq!(seen(two)[5..7], ["One\n\nTwo", "Two"]);
    assert_eq!(seen(stream().say(Completed, "Hi"))[4..7], ["Hi", "", ""]);
    assert_eq!(seen(empty().message("Hi"))[4..7], ["Hi", "", ""]);
}

#[test]
fn a_question_is_hidden_by_the_clients_that_never_show_it() {
    let hiding = |stream: Stream| {
        let views = views(stream).into_iter().filter(|view| view.hides_question);
        views.map(|view| view.client).collect::<Vec<_>>()
    };
    let asking = |stream: Stream| stream.say(InputRequired, "Which city?");
    assert_eq!(
        hiding(asking(stream_0_3())),
        ["only-artifacts", "last-artifact"]
    );
    assert_eq!(
        hiding(asking(stream_0_3().artifact("a", "I found two."))),
        ["final-task", "only-artifacts", "last-artifact"]
    );
    for shown_to_all in [
        asking(stream_0_3().artifact("a", "Which city?")),
        stream_0_3().artifact("a", "Where?").status(InputRequired),
        stream_0_3().say(Completed, "Anything else?"),
    ] {
        assert_eq!(hiding(shown_to_all), [""; 0]);
    }
}

#[test]
fn a_credential_that_was_still_arriving_is_masked_however_a_client_cuts_it() {
    let stopped = stream_0_3()
        .artifact("a", "Use sk-proj-")
        .append("FAKE7q2")
        .append("w5Rk");
    for text in seen(stopped) {
        assert!(!text.contains("7q2") && !text.contains("w5Rk"), "{text}");
    }
}
