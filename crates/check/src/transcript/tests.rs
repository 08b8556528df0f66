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
        answer_of(progress(&["Half", " of"]).say(Failed, "It broke")),
        "Half of"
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
    let run = stream.artifact("a", "Yes.").done().run();
    assert_eq!(run.answer, "Yes.");
    assert_eq!(run.details.non_answer[0].1, "Hmm, well");
}

#[test]
fn a_task_keeps_all_its_thoughts_and_a_second_snapshot_adds_none() {
    let artifacts = [("thinking", "Hmm. "), ("reasoning", "Well."), ("a", "Yes.")];
    let stream = empty().snapshot(Working, &artifacts);
    let run = stream.snapshot(Completed, &artifacts).run();
    assert_eq!(run.details.non_answer[0].1, "Hmm. Well.");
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

#[test]
fn a_token_that_starts_like_the_one_before_is_kept() {
    let cases: [&[&str]; 7] = [
        &["谢", "谢你", "的", "帮助"],
        &["1", "1.", "5"],
        &["The dose is ", "1", "1.", "5", " mg."],
        &["The count is ", "1", "1."],
        &["1", "0", "10", " km"],
        &["no ", "no more ", "rain"],
        &["ban", "banana", "s"],
    ];
    for tokens in cases {
        assert_eq!(answer_of(progress(tokens).done()), tokens.concat());
        let messages = tokens
            .iter()
            .fold(empty(), |stream, text| stream.message(text));
        assert_eq!(answer_of(messages), tokens.concat());
    }
}

#[test]
fn short_snapshots_collapse_once_a_third_shows_what_they_are() {
    let cases: [&[&str]; 4] = [
        &["谢", "谢谢", "谢谢你"],
        &["1", "1.", "1.5", "1.5 mg"],
        &["H", "He", "Hel", "Hell", "Hello"],
        &["Yes", "Yes.", "Yes."],
    ];
    for snapshots in cases {
        assert_eq!(
            answer_of(progress(snapshots).done()),
            snapshots[snapshots.len() - 1]
        );
    }
    assert_eq!(
        answer_of(progress(&["Searching", "Hi", "Hi,", "Hi, Bob"]).done()),
        "SearchingHi, Bob"
    );
}

/// Makes the last event one of another task.
fn relayed(stream: Stream) -> Stream {
    stream.edit(r#""t1""#, r#""sub""#)
}

fn rules_of(stream: Stream) -> Vec<&'static str> {
    stream
        .run()
        .findings
        .iter()
        .map(|finding| finding.rule)
        .collect()
}

#[test]
fn the_state_of_a_sub_task_is_not_the_state_of_the_run() {
    let cut_short = || relayed(stream().status(Working).artifact("a", "Half").done());
    assert_eq!(cut_short().run().state.as_deref(), Some("working"));
    assert_eq!(
        rules_of(cut_short()),
        ["task-id-changed", "no-terminal-state"]
    );

    let recovered = relayed(stream().say(Failed, "No luck"))
        .artifact("a", "Yes.")
        .done();
    assert_eq!(rules_of(recovered), ["task-id-changed"]);
}

#[test]
fn the_snapshot_of_a_sub_task_does_not_replace_the_artifacts() {
    let stream = relayed(
        stream()
            .artifact("a", "One.")
            .snapshot(Completed, &[("b", "Two.")]),
    );
    assert_eq!(answer_of(stream.done()), "One.\n\nTwo.");
}

/// Adds a status whose message has the data part `json`.
fn data(stream: Stream, json: &str) -> Stream {
    stream
        .say(Working, "DATA")
        .edit(r#""text":"DATA""#, &format!(r#""data":{json}"#))
}

#[test]
fn every_call_in_a_list_is_read() {
    let calls = r#"{"tool_calls":[{"name":"weather"},{"name":"timetable"}]}"#;
    let run = data(stream(), calls).artifact("a", "Rain.").done().run();
    assert_eq!(run.tools, ["weather", "timetable"]);
}

#[test]
fn what_stands_beside_a_list_of_calls_is_kept_once() {
    let calls = r#"{"tool_calls":[{"id":"a"},{"id":"b"},{}],"args":{"city":"Oslo"}}"#;
    let run = data(stream(), calls).artifact("a", "Rain.").done().run();
    assert_eq!(run.tool_calls.len(), 2);
    let written = serde_json::json!(run.tool_calls).to_string();
    assert_eq!(written.matches("Oslo").count(), 1);
}

#[test]
fn a_task_may_hold_two_calls_of_one_tool_with_no_id() {
    let call = |city| serde_json::json!({"data": {"name": "weather", "args": {"city": city}}});
    let message = serde_json::json!({"role": "ROLE_AGENT", "parts": [call("Oslo"), call("Rome")]});
    let state = r#""state":"TASK_STATE_WORKING""#;
    let snapshot = |stream: Stream| {
        let stream = stream.snapshot(Working, &[]);
        stream.edit(state, &format!(r#"{state},"message":{message}"#))
    };
    assert_eq!(snapshot(snapshot(empty())).run().tool_calls.len(), 2);
}

#[test]
fn a_key_in_the_name_of_a_tool_is_masked() {
    let key = "ghp_Zx8Kq2LmV7nRt4Wp9YbC3dFg6HjS1aUe5NoX";
    let call = format!(r#"{{"name":"fetch --key {key}","args":{{}}}}"#);
    let run = data(stream().with_timeline(), &call).done().run();
    assert!(run.tools[0].starts_with("fetch --key"));
    assert!(!format!("{:?} {:?}", run.tools, run.details.timeline).contains(key));
}

#[test]
fn a_tool_call_is_matched_with_its_result_by_id() {
    let mut stream = stream().after(1.0);
    stream = data(
        stream,
        r#"{"id":"a","name":"weather","args":{"city":"Oslo"}}"#,
    );
    stream = data(
        stream,
        r#"{"id":"b","name":"weather","args":{"city":"Bergen"}}"#,
    )
    .after(2.0);
    stream = data(
        stream,
        r#"{"id":"b","name":"weather","response":{"rain":true}}"#,
    );
    assert_eq!(
        serde_json::json!(stream.artifact("a", "Rain.").done().run().tool_calls),
        serde_json::json!([
            {"id": "a", "name": "weather", "arguments": {"city": "Oslo"}, "called_ms": 1000.0, "result_ms": null},
            {"id": "b", "name": "weather", "arguments": {"city": "Bergen"}, "called_ms": 1000.0, "result_ms": 3000.0},
        ])
    );
}
