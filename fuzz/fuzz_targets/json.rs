//! Our JSON index reads whatever `serde_json` does, and to the same value.
#![no_main]

use a2alab_wire::json::{Json, Parser, Type};
use serde_json::Value;

fn to_value(json: Json<'_>) -> Value {
    match json.kind() {
        Type::String => json.to_text().into(),
        Type::Array => json.items().map(to_value).collect(),
        Type::Object => json
            .members()
            .map(|(key, value)| (key, to_value(value)))
            .collect(),
        _ => json.to_value(),
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let ours = Parser::default()
        .parse(text, 0)
        .map(|document| to_value(document.root()))
        .ok();
    if let Ok(theirs) = serde_json::from_str::<Value>(text) {
        assert_eq!(ours, Some(theirs));
    }
});
