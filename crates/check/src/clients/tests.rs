use crate::rules::Rule;
use crate::testing::*;

/// Each client's text, with `!` after it if the client raises.
fn seen(stream: Stream) -> Vec<String> {
    let views = stream.with_clients().run().clients.unwrap();
    views
        .iter()
        .map(|view| {
            format!(
                "{}{}",
                view.text,
                if view.error.is_some() { "!" } else { "" }
            )
        })
        .collect()
}

fn hurt(stream: Stream, rule: &str) -> Option<Vec<&'static str>> {
    stream.fires(Rule::find(rule).unwrap()).hurts
}

#[test]
fn clients_differ_on_a_chunk_that_appends_to_nothing() {
    let stream = || stream_0_3().append("Hi").sealed().done();
    assert_eq!(seen(stream()), ["", "!", "Hi", "Hi", "Hi"]);
    assert_eq!(
        hurt(stream(), "append-without-artifact").unwrap(),
        ["python-0.3", "python-1"]
    );
}

#[test]
fn a_closing_replacement_doubles_the_text_only_for_a_client_that_joins_everything() {
    let stream = stream_0_3()
        .chunks(&["It", " is"])
        .artifact("answer", "It is")
        .sealed()
        .done();
    assert_eq!(
        seen(stream),
        ["It is", "It is", "It is", "It isIt is", "It is"]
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
fn a_finding_names_the_clients_that_show_the_fault() {
    let replaced = stream_0_3()
        .chunks(&["<think>", " It is cold."])
        .artifact("answer", "It is cold.")
        .sealed()
        .done();
    assert_eq!(
        hurt(replaced, "reasoning-leak").unwrap(),
        ["join-everything"]
    );
    let wrong_id = stream_0_3().artifact("a", "Hi").done().edit("r1", "r2");
    assert_eq!(hurt(wrong_id, "rpc-id-mismatch").unwrap(), ["javascript"]);
    let misplaced = stream_0_3().say(Working, "Hi").done();
    assert_eq!(
        hurt(misplaced, "answer-misplaced").unwrap(),
        ["python-0.3", "python-1", "javascript", "final-task"]
    );
    assert_eq!(
        hurt(
            stream().after(6.0).say(Completed, "Hi"),
            "slow-first-content"
        ),
        None
    );
}
