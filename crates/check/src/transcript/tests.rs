use crate::testing::*;

fn answer_of(stream: Stream) -> String {
    stream.run().answer
}

fn progress(texts: &[&str]) -> Stream {
    texts
        .iter()
        .fold(stream(), |stream, text| stream.say(Working, text))
}

#[test]
fn artifacts_join_with_a_blank_line_and_a_restated_one_counts_once() {
    assert_eq!(
        answer_of(stream().artifact("a", "One.").artifact("b", "Two.").done()),
        "One.\n\nTwo."
    );
    assert_eq!(
        answer_of(
            stream()
                .chunks(&["Hello", " there"])
                .artifact("b", "Hello there\n")
                .done()
        ),
        "Hello there"
    );
    let fragments = stream()
        .artifact("a", "Hello")
        .artifact("b", " there")
        .artifact("c", "Hello there");
    assert_eq!(answer_of(fragments.done()), "Hello there");
}

#[test]
fn a_later_task_replaces_the_artifacts_only_if_it_lists_some() {
    assert_eq!(
        answer_of(
            stream()
                .artifact("a", "Draft")
                .snapshot(Completed, &[("b", "Final")])
        ),
        "Final"
    );
    assert_eq!(
        answer_of(stream().artifact("a", "Draft").snapshot(Completed, &[])),
        "Draft"
    );
}

#[test]
fn status_deltas_join_and_snapshots_collapse() {
    assert_eq!(
        answer_of(progress(&["ha", "ha", " the", " theory"]).done()),
        "haha the theory"
    );
    assert_eq!(
        answer_of(progress(&["I", "I am", "I am here", "I am here"]).done()),
        "I am here"
    );
    assert_eq!(
        answer_of(progress(&["It", " rains.", "It rains."]).done()),
        "It rains."
    );
    assert_eq!(
        answer_of(progress(&["Busy. ", "It", "It rains", "It rains on."]).done()),
        "Busy. It rains on."
    );
}

#[test]
fn a_failure_or_a_stale_question_is_never_the_answer() {
    assert_eq!(
        answer_of(progress(&["Half"]).say(Failed, "It broke")),
        "Half"
    );
    assert_eq!(
        answer_of(stream().say(InputRequired, "Which city?")),
        "Which city?"
    );
    assert_eq!(
        answer_of(
            stream()
                .say(InputRequired, "Which city?")
                .status(Working)
                .done()
        ),
        ""
    );
}

#[test]
fn flagged_chunks_leave_out_the_rest() {
    let stream = stream()
        .artifact("streaming_result", "Hmm. ")
        .append("Yes.")
        .flagged(&["is_final_answer"]);
    assert_eq!(answer_of(stream.done()), "Yes.");
}

#[test]
fn later_chunks_of_a_thought_artifact_need_not_repeat_its_name() {
    let stream = stream()
        .artifact("thinking", "Hmm")
        .append(", well")
        .edit(r#""name":"thinking","#, "");
    assert_eq!(answer_of(stream.artifact("a", "Yes.").done()), "Yes.");
}

#[test]
fn the_first_answer_is_when_its_words_first_appeared() {
    let stream = stream()
        .after(1.0)
        .say(Working, "Looking it up...")
        .after(1.0)
        .say(Working, "It is")
        .say(Working, " sunny.");
    let metrics = stream
        .after(1.0)
        .artifact("a", "It is sunny.")
        .done()
        .run()
        .metrics;
    let seconds = [metrics.first_content, metrics.first_answer, metrics.total]
        .map(|time| time.unwrap().0.as_secs());
    assert_eq!(seconds, [1, 2, 3]);
}
