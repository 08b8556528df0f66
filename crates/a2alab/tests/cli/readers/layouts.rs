//! A model's reply reads the same however it was saved.

use serde_json::{Value, json};

use super::samples::{self, PROMPT, Sample};
use super::{checked, checked_entry};
use crate::support::rules;

const PIECES: [&str; 4] = ["It leaves", " at [1", "1], \"sharp\"", ", from Tromsø."];

/// Checks a sample as `curl`, `curl -i`, HTTPie's `-v` and a browser save it.
pub fn in_each_layout(sample: &Sample, ending: &[Value]) -> [Value; 4] {
    let body = sample.body(ending);
    let response = format!(
        "HTTP/1.1 200 OK\r\ncontent-type: {}\r\n\r\n{body}",
        sample.media_type
    );
    let request = format!(
        "POST {} HTTP/1.1\r\nhost: service\r\n\r\n{}\n\n",
        sample.path, sample.request
    );
    [
        checked(&body),
        checked(&response),
        checked(&(request + &response)),
        checked_entry(&sample.entry(ending)),
    ]
}

#[test]
fn each_layout_gives_the_text_the_stop_reason_and_the_usage() {
    for sample in samples::all(&PIECES) {
        let runs = in_each_layout(&sample, &sample.end);
        for run in &runs {
            assert_eq!(run["protocol"], sample.protocol, "{run}");
            assert_eq!(run["answer"], PIECES.concat(), "{run}");
            assert_eq!(run["stop_reason"], "stop", "{run}");
            assert_eq!(
                run["usage"],
                json!({"input_tokens": 12, "output_tokens": 3})
            );
            assert!(rules(run).is_empty(), "{run}");
        }
        for run in &runs[2..] {
            assert_eq!(run["message"], PROMPT);
            assert_eq!(run["request"]["model"], "small");
        }
    }
}

#[test]
fn a_page_that_hangs_up_after_the_last_event_had_the_whole_reply() {
    let sample = samples::anthropic(&PIECES);
    for (ending, failure) in [(&sample.end[..], Value::Null), (&[], json!("interrupted"))] {
        let mut entry = sample.entry(ending);
        entry["response"]["_error"] = "net::ERR_ABORTED".into();
        assert_eq!(checked_entry(&entry)["error"]["kind"], failure);
    }
}

#[test]
fn an_agent_that_answers_in_another_protocol_is_at_fault() {
    let message = json!({"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "Hi"}]});
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}});
    let of_a_tool =
        json!({"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": "Hi"}]}});
    for body in [of_a_tool, samples::gemini_part(json!({"text": "Hi"}))] {
        let run = checked_entry(&super::entry(
            "/",
            &call,
            "application/json",
            &body.to_string(),
        ));
        assert_eq!(run["protocol"], "1.0");
        assert!(rules(&run).contains(&"schema"), "{run}");
    }
}
