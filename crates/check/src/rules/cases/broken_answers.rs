//! Answers that are cut short, stripped or only a notice, and whole ones that resemble them.

use super::*;

#[test]
fn an_answer_that_breaks_off_is_reported() {
    assert_answers(
        "warning answer-cut-short",
        &[
            "The pump is worn, so replace the seal and",
            "The pump is worn. The seal leaks. Order a new one from the manufac",
            "Run this:\n\n```python\nfor row in rows:\n    print(row",
            "Die Pumpe ist alt. Tauschen Sie zuerst die Dichtung und",
            "Il pleut depuis hier. Le train de huit heures est annulé, et",
            "Насос изношен. Замените уплотнение и",
            "水泵已经磨损。密封圈也在漏水。请先关闭阀门然后再",
            "There are three things to check first,",
            "I found the cause. Here are the steps to follow:",
            "Do this.\n\n1. Close the valve.\n2. Drain the pipe.\n3.",
            "Do this.\n\n1. Close the valve.\n2. Drain the pipe.\n3. Take the old seal out of",
            "| City | Rain |\n|---|---|\n| Oslo | 4 |\n| Berg",
            "{\"city\": \"Oslo\", \"rain\": [4, 7",
            "The seal is cheap (about four pounds",
        ],
    );
}

#[test]
fn a_whole_answer_needs_no_full_stop() {
    assert_answers(
        "",
        &[
            "Oslo",
            "Alles klar. Der Tisch ist reserviert. Bis morgen",
            "the kitchen light is now off",
            "It is booked. The room is ready. See https://example.com/rooms/4",
            "It is booked. The room is ready. Your code is 4471",
            "It is booked. The room is ready. Have a good trip",
            "It is booked. The room is ready 🎉",
            "Dear Ann,\n\nThe parts ship on Monday. The invoice follows.\n\nBest regards,\nthe support team",
            "Pack light. Bring these:\n\n1. a map\n2. something to write with",
            "Run this. It lists them.\n\n```sh\nls -l\n```",
            "Run this:\n```sh\nls -l```",
            "| City | Rain |\n|---|---|\n| Oslo | 4 |",
            "an old silent pond\na frog jumps into the pond\nsplash and then silence",
            "Both work. I ran them twice. I would pick option a",
            "I looked it up. It is open. Status: all systems running",
            "วันนี้อากาศดีมาก เหมาะกับการเดินเล่น",
            "The log is long. It starts with the\n\n[output truncated]",
            "The log is long. It starts with the\n\n[Ausgabe gekürzt]",
            "Write an unfinished sentence. => She opened the door and",
        ],
    );
}

#[test]
fn a_finish_reason_in_metadata_shows_a_cut_that_the_text_does_not() {
    let ended_with = |metadata: &str| {
        let metadata = format!(r#""metadata":{metadata},"status":"#);
        answer("It is cold.").edit(r#""status":"#, &metadata)
    };
    let cut = [
        r#"{"finish_reason":"length"}"#,
        r#"{"adk_error_code":"FinishReason.MAX_TOKENS"}"#,
        r#"{"model":{"stopReason":"max_tokens"}}"#,
        r#"{"finishReason":"content-filter"}"#,
    ];
    assert_streams("warning answer-cut-short", cut.map(ended_with));

    let limit = r#""metadata":{"finish_reason":"length"},"parts":"#;
    let went_on = stream().artifact("a", "It is").edit(r#""parts":"#, limit);
    assert_streams(
        "",
        [
            ended_with(r#"{"finish_reason":"stop"}"#),
            ended_with(r#"{"sort_reason":"length"}"#),
            went_on.append(" cold.").sealed().done(),
            stream()
                .chunks(&["It is cold in", " all of the"])
                .status(Canceled),
        ],
    );
}

#[test]
fn stripped_chunks_are_reported() {
    let stripped = |text: &str| chunked("", text);
    assert_streams(
        "error whitespace-lost",
        [
            "The¦ferry¦leaves¦at¦six¦and¦is¦back¦by¦noon.",
            "The ferry¦leaves at¦six, and¦it is¦back by¦noon.",
            "Die¦Fäh¦re¦ist¦um¦sechs¦da¦,¦und¦das¦Ticket¦gilt.",
            "Bring these:¦- a map¦- a coat¦- some water¦- a torch",
        ]
        .map(stripped),
    );
    assert_streams(
        "warning whitespace-lost",
        [
            "Паром¦отходит¦утром¦ровно¦после¦рассвета¦каждый¦будний¦день.",
            "오늘은¦날씨가¦맑고¦기온이¦높아서¦공원에서¦산책하기¦좋은¦날입니다.",
            "Your¦order¦has¦shipped.",
            "The first line¦The second line¦The third line",
            "The ferry is late.¦The sea is rough.¦Wait inside.",
            "Do¦ this¦:¦1¦.¦ Close¦ it¦.¦2¦.¦ Drain¦ it¦.",
            "Theferryleavesthenorthpieratdawn,andreturnsbeforenoon.",
        ]
        .map(stripped),
    );
}

#[test]
fn chunks_that_never_had_a_space_are_fine() {
    assert_streams(
        "",
        [
            "今天¦天气¦很好，¦适合¦用¦Ku¦ber¦net¦es¦部署。",
            "วันนี้¦อากาศ¦ดี¦มาก¦เหมาะ¦กับ¦การ¦เดิน",
            "https¦://¦example¦.com¦/the¦/end¦of¦the¦line¦is¦here",
            "VGhl¦IGZl¦cnJ5IG¦xl¦YXZlcy¦Bhd¦CBzaXg=",
            "function¦(a,¦b){¦return¦(a¦+b);¦}",
            "Donau¦dampf¦schiff¦fahrts¦gesell¦schaft.",
            "anti¦dis¦establish¦ment¦arian¦ism",
            "red¦,¦green¦,¦blue¦,¦yellow¦,¦black",
            "get¦The¦Name¦Of¦The¦User",
            "The fer¦ry leaves the nor¦th pier at da¦wn.",
            "Both pre¦- and post¦- war¦ maps¦ show it.",
        ]
        .map(|text| chunked("", text)),
    );
}

#[test]
fn a_stock_notice_is_no_answer() {
    assert_answers(
        "error empty-answer",
        &[
            "(no reply)",
            "No response generated.",
            "[No content]",
            "No response from the agent",
            "The model returned an empty response.",
            "Task completed with no output.",
            "Sorry, I couldn't generate a response.",
        ],
    );
    assert_answers(
        "warning empty-answer",
        &[
            "None",
            "What is the weather? => undefined",
            "Task completed",
            "Task completed successfully.",
            "Your request has been processed.",
            "Processing your request...",
            "Keine Antwort",
            "任务完成",
        ],
    );
}

#[test]
fn a_short_answer_is_an_answer() {
    assert_answers(
        "",
        &[
            "No.",
            "Done",
            "OK",
            "0",
            "None.",
            "No results.",
            "Which pods are failing? => None",
            "What does find return on a miss? => undefined",
            "Did Ann write back? => No reply yet.",
            "Mark task 4 as done. => Task completed.",
            "Task completed: 14 rows were imported.",
            "No response is needed from you.",
        ],
    );
}
