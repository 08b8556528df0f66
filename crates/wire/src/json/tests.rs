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

/// Lists the type and the span of every value, and the key of every member.
fn outline(json: Json<'_>) -> String {
    let items = json.items().map(outline);
    let members = json
        .raw_members()
        .map(|(name, value)| format!("{name:?} {:?} {}", value.key_span(), outline(value)));
    let children: Vec<_> = items.chain(members).collect();
    let text = json.as_str();
    format!("{:?} {:?} {text:?} {children:?}", json.kind(), json.span()).replace('\\', "")
}

#[track_caller]
fn assert_sparse_reads_like_dense(text: &str) {
    let mut sparse = Parser::default();
    let mut dense = Parser::default();
    let read = |document: Document<'_>| (outline(document.root()), document.lapse);
    assert_eq!(
        sparse.index::<true>(text, 0).map(read),
        dense.index::<false>(text, 0).map(read)
    );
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
    fn a_sparse_index_reads_like_a_dense_one(
        value in values(),
        at in any::<prop::sample::Index>(),
        damage in r#"[\[\]{}",:\\ 0.\-tu\n]?"#,
    ) {
        let mut text = format!(" {value:#} ");
        assert_sparse_reads_like_dense(&text);
        let at = text.floor_char_boundary(at.index(text.len()));
        text.replace_range(at..text.ceil_char_boundary(at + 1), &damage);
        assert_sparse_reads_like_dense(&text);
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

#[test]
fn a_long_text_gets_nodes_only_for_its_large_containers() {
    let rows = r#"{"a\"]\\":[0,NaN]},"#.repeat(20_000);
    let text = format!(r#"{{"rows":[{rows}{{}}],"name":"last"}}"#);
    let mut parser = Parser::default();
    let document = parser.parse(&text, 0).unwrap();
    assert_eq!(document.nodes.len(), 2);
    assert_eq!(document.root().get("name").unwrap().to_text(), "last");
    assert_eq!(Parser::count(text.as_bytes()), 5 * 20_000 + 6);
    assert_sparse_reads_like_dense(&text);
}

#[test]
fn long_json_is_kept_on_one_line_and_valid() {
    let kept = |item: &str| {
        let text = format!("[{}0]", item.repeat(40_000));
        RawJson::from(Parser::default().parse(&text, 0).unwrap().root())
    };
    let numbers = kept("1,\r\n\t");
    assert!(numbers.as_str().starts_with("[1,1,"));
    assert_eq!(serde_json::to_string(&numbers).unwrap(), numbers.as_str());
    for item in ["NaN,", r#""\ud83d","#] {
        assert!(kept(item).parse().unwrap().is_string());
    }
}
