use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::*;

fn to_value(json: Json<'_>) -> Value {
    match json.kind() {
        Type::String => json.as_str().unwrap().into(),
        Type::Array => json.items().map(to_value).collect(),
        Type::Object => json
            .members()
            .map(|(key, value)| (key, to_value(value)))
            .collect(),
        _ => serde_json::from_str(json.raw()).unwrap(),
    }
}

fn strict(text: &str) -> Option<Value> {
    let mut parser = Parser::default();
    let document = parser
        .parse(text, 0)
        .ok()
        .filter(|document| document.lapse.is_none())?;
    let rest = &text[document.root().span().range().end..];
    rest.trim_ascii()
        .is_empty()
        .then(|| to_value(document.root()))
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        (-1e6..1e6).prop_map(Value::from),
        "(?s).{0,20}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((".{0,6}", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn reads_what_serde_json_writes(value in values()) {
        prop_assert_eq!(strict(&value.to_string()), Some(value.clone()));
        prop_assert_eq!(strict(&format!("{value:#}")), Some(value));
    }

    #[test]
    fn agrees_with_serde_json_on_damaged_text(
        value in values(),
        at in any::<prop::sample::Index>(),
        damage in r#"[\[\]{}",:\\ 0.\-tu\n]?"#,
    ) {
        let mut text = value.to_string();
        let at = text.floor_char_boundary(at.index(text.len()));
        text.replace_range(at..text.ceil_char_boundary(at + 1), &damage);
        prop_assert_eq!(strict(&text), serde_json::from_str::<Value>(&text).ok(), "{}", text);
    }

    #[test]
    fn a_cut_object_is_unfinished(value in values(), at in any::<prop::sample::Index>()) {
        let text = serde_json::json!({"key": value}).to_string();
        let cut = &text[..text.floor_char_boundary(at.index(text.len()))];
        prop_assert_eq!(Parser::default().parse(cut, 0).unwrap_err().problem, SyntaxProblem::Unfinished);
    }
}

#[test]
fn half_a_surrogate_pair_is_read_and_noticed() {
    let mut parser = Parser::default();
    let document = parser
        .parse(r#"["a\ud83d", "\ud83d\ude00", "\\ud83d"]"#, 0)
        .unwrap();
    let read: Vec<_> = document
        .root()
        .items()
        .map(|item| (item.to_text(), item.has_lone_surrogate()))
        .collect();
    assert_eq!(
        read,
        [
            ("a\u{fffd}".into(), true),
            ("😀".into(), false),
            ("\\ud83d".into(), false)
        ]
    );
}

#[test]
fn nesting_stops_at_the_limit() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Parser::default().parse(&nested(MAX_DEPTH), 0).is_ok());
    assert_eq!(
        Parser::default()
            .parse(&nested(MAX_DEPTH + 1), 0)
            .unwrap_err()
            .problem,
        SyntaxProblem::TooDeep
    );
}
