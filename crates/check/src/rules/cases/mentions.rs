//! Things that leak into an answer, and the same things when the answer only talks about them.

use super::*;

#[test]
fn a_tag_or_marker_that_is_talked_about_is_fine() {
    assert_answers(
        "",
        &[
            "Qwen puts its notes between <think> and </think>, so cut that part out.",
            "Everything inside <thinking>...</thinking> is hidden from the reader.",
            "Das Modell schreibt seine Überlegungen in <think>-Tags.",
            "Le modèle ferme son raisonnement avec </think>.",
            "模型会把思考过程放在<think>和</think>标签之间。",
            "推論モデルは思考を<think>と</think>で囲みます。",
            "What ends a ChatML turn? => The turn ends with <|im_end|>",
            "<think> タグは推論の開始を示します。",
            "모델은 추론을 <think> 태그 안에 넣습니다.",
            "<|im_end|> marks the end of a turn in ChatML.",
            "Each turn starts with <|im_start|>user and ends with <|im_end|>.",
            "The special tokens are:\n\n- <|im_start|>: opens a turn\n- <|im_end|>: closes it",
            "| Token | Use |\n|---|---|\n| [INST] | opens an instruction |\n| </s> | ends the reply |",
            "The supervisor waits for \"[FINAL ANSWER]\" before it replies.",
            "The template looks like this:\n<|im_start|>system\nBe brief.<|im_end|>\n\nSend it as one string.",
            "Strip it like so.\n\n    text = text.split('</think>')[-1]\n\nThat keeps the reply.",
            "Reason in <thinking> tags first. => <thinking>Two and two.</thinking>Four.",
            "End your reply with TERMINATE. => The file is saved.\nTERMINATE",
            "Show me a ReAct trace. => Thought: I need the date.\nAction: clock\nObservation: Monday",
        ],
    );
}

#[test]
fn a_reasoning_tag_in_use_is_an_error() {
    assert_answers(
        "error reasoning-leak",
        &[
            "<think>\nThe user asks about tags, so list them.\n</think>\n\nThere are two tags.",
            "<think> the user wants a sum, which is easy </think> It is four.",
            "<think>用户想知道天气。</think>今天是晴天。",
            "Der Nutzer will eine Zahl.</think>Es sind zwölf.",
            "Sure. <thinking>Check the units first.</thinking> It is 4 km.",
            "What do you think? => <think>Be kind.</think>I like it.",
            "Thought: I should look it up.\nAction: search\nAction Input: ferry\nIt leaves at six.",
        ],
    );
}

#[test]
fn a_marker_in_use_is_an_error() {
    assert_answers(
        "error marker-leak",
        &[
            "Your access token expires in an hour.<|im_end|>",
            "The release tag is v2. <|eot_id|>",
            "[FINAL ANSWER] Der Zug fährt um acht.",
            "I will look. <tool_call>{\"name\": \"search\"}</tool_call>",
            "今日は晴れです。<|endoftext|>",
            "He said \"yes\" and left.<|im_end|> She said \"no\".",
        ],
    );
}

#[test]
fn thin_evidence_of_a_leak_is_a_warning() {
    assert_answers("warning marker-leak", &["It is in Paris <|im_end|>"]);
    assert_answers(
        "warning reasoning-leak",
        &[
            "Thought: salt lowers the freezing point.\nAction: we salted one tray.\nObservation: it froze last.",
            "What does <think> do? => <think>They ask about the tag, so explain it.</think>It hides notes.",
        ],
    );
}

#[test]
fn a_printed_object_that_is_talked_about_is_fine() {
    assert_answers(
        "",
        &[
            "You see [object Object] because the value was joined to a string.",
            "Why does my page say [object Object]? => [object Object] is what a plain object prints as.",
            "Set is_task_complete=True when the work is over.",
            "A JSON-RPC request has the member \"jsonrpc\": \"2.0\" and a method.",
            "Write a JSON-RPC reply. => {\"jsonrpc\": \"2.0\", \"id\": 1, \"result\": 3}",
            "It printed <coroutine object load at 0x7f10> since you did not await the call.",
        ],
    );
}

#[test]
fn a_printed_object_in_use_is_an_error() {
    assert_answers(
        "error metadata-leak",
        &[
            "Your order of [object Object] ships today.",
            "The forecast is AIMessage(content='Rain') for today.",
            "It rains.\nis_task_complete=True require_user_input=False",
            "Es regnet.\nis_task_complete=True",
            "What is 2+2? => {\"jsonrpc\": \"2.0\", \"id\": 1, \"result\": 4}",
            "{\n  \"is_task_complete\": true,\n  \"content\": \"Yes\"\n}",
        ],
    );
}

#[test]
fn a_source_file_may_hold_markers_and_envelopes() {
    assert_streams(
        "",
        [
            asked("")
                .artifact("strip.py", "END = 1\nif line == <|im_end|>: stop()\n")
                .done(),
            asked("")
                .artifact("call.json", "{\"jsonrpc\": \"2.0\", \"method\": \"sum\"}")
                .done(),
            asked("")
                .artifact("app.log", "ValueError: bad input")
                .done(),
        ],
    );
    let leaked = asked("").artifact(
        "report.md",
        "<think>Plan it first, then write.</think># Report",
    );
    assert_streams("error reasoning-leak", [leaked.done()]);
}

#[test]
fn an_error_that_is_explained_or_asked_for_is_fine() {
    assert_answers(
        "",
        &[
            "What is a 503? => 503 Service Unavailable. The server is overloaded, or down for maintenance at the moment.",
            "Was heißt ECONNREFUSED? => ECONNREFUSED: Auf diesem Port lauscht kein Dienst.",
            "Why the KeyError? => KeyError: 'id'. The row has no such column, so read it with a default.",
            "TypeError: x is not a function. Check that you import the name that the module really exports.",
            "Write an error message for a full disk. => Error: the disk is full.",
            "Find the mistake in my sentence. => Error: \"their\" should be \"there\".",
            "Frozen lists raise.\n>>> a.append(1)\nTraceback (most recent call last):\n  File \"<stdin>\", line 1, in <module>\nRuntimeError: frozen",
        ],
    );
}

#[test]
fn an_error_in_place_of_the_answer_is_reported() {
    assert_answers(
        "error error-as-answer",
        &[
            "Book a table. => Error code: 429 - You exceeded your quota. Please check your plan and billing details before you go on.",
            "An error occurred: The model is overloaded. Please try again later, or use another one of the models.",
            "¿Qué hora es? => httpx.ConnectError: [Errno 111] Connection refused",
            "Error: fetch failed",
        ],
    );
    assert_answers(
        "warning error-as-answer",
        &["Why do I get a KeyError? => openai.APIConnectionError: Connection error."],
    );
}

#[test]
fn damage_that_is_explained_is_fine() {
    assert_answers(
        "",
        &[
            "MÃ¼ller ist Müller, nur falsch gelesen.",
            "The sequence â€™ is an apostrophe in UTF-8 that was read as Windows-1252.",
            "Why does it say seÃ±or? => Your page shows seÃ±or since the header is wrong.",
            "A \u{fffd} stands for a byte that could not be decoded.",
            "「ä½\u{a0}å¥½」は文字化けです。",
        ],
    );
}

#[test]
fn damage_that_is_not_explained_is_reported() {
    assert_answers(
        "error broken-unicode",
        &[
            "Use crÃ¨me fraÃ®che instead of milk.",
            "Where is the café? => The cafÃ© is on the left.",
            "Herr M\u{fffd}ller kommt um acht.",
        ],
    );
    assert_answers(
        "warning broken-unicode",
        &["The film \"AmÃ©lie\" starts at eight."],
    );
}

#[test]
fn an_echo_or_a_seam_that_is_meant_is_fine() {
    assert_answers(
        "",
        &[
            "Once upon a time there was => Once upon a time there was a fox.",
            "We ship the parts on Monday. => We ship the parts on Monday.\n\nThat is correct as it is.",
            "The typo is in \"we left at noon.The rain began\" on page two.",
        ],
    );
}

#[test]
fn a_credential_is_judged_by_how_surely_it_is_an_example() {
    assert_answers(
        "",
        &[
            "A token reads eyJhbGciOiJub25lIn0.eyJzdWIiOiIxMjM0NTY3ODkwIn0.FAKEc2lnbmF0dXJl in full.",
            "Connect to postgres://postgres:mysecretpassword@localhost/shop first.",
            "The form is amqp://user:pass123@broker/orders here.",
        ],
    );
    assert_answers(
        "warning secret-leak",
        &["For example, set it to sk-FAKE7q2Lm9Zt4Xc8Vb1Nw5Rk3Hy6 now."],
    );
    assert_answers(
        "error secret-leak",
        &[
            "I used postgres://shop:FAKE9Qx27pass@db.example.com/shop for it.",
            "I called api.example.com with sk-FAKE7q2Lm9Zt4Xc8Vb1Nw5Rk3Hy6 today.",
        ],
    );
}
