//! Holds the made-up values to a validator, and the formats to each API's request.

use serde_json::{Map, Value, json};

use super::{NoExample, OutputFormat, OutputTarget, example};
use crate::api::Api;

const TEXT: &str = "Oslo is cold.";

/// Returns the example of a schema, after a validator has accepted it.
fn valid_example(schema: &Value) -> Value {
    let value = example::of(schema, TEXT).unwrap_or_else(|why| panic!("{schema}: {why}"));
    let validator = jsonschema::options().should_validate_formats(true);
    let validator = validator.build(schema).unwrap();
    assert!(validator.is_valid(&value), "{value} for {schema}");
    value
}

fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({"type": "object", "properties": properties, "required": required})
}

#[test]
fn optional_fields_are_filled_and_the_text_goes_in_the_strings() {
    let schema = json!({"type": "object", "properties": {
        "say": {"anyOf": [{"type": "null"}, {"type": "string"}]},
        "sizes": {"type": "array", "items": {"type": ["null", "integer"]}},
        "unit": {"enum": ["C", "F"], "default": "F"},
        "verdict": {"enum": ["Oslo is warm.", "oslo is cold."]},
    }});
    assert_eq!(
        valid_example(&schema),
        json!({"say": TEXT, "sizes": [1], "unit": "F", "verdict": "oslo is cold."})
    );
}

#[test]
fn constraints_are_met() {
    let set_of =
        |items| json!({"type": "array", "items": items, "minItems": 2, "uniqueItems": true});
    let base = json!({"$ref": "#/$defs/a%20b"});
    let schemas = [
        json!({"type": "integer", "exclusiveMinimum": 17, "multipleOf": 5}),
        json!({"type": "integer", "exclusiveMaximum": -3}),
        json!({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}),
        json!({"type": "number", "minimum": 0.5, "maximum": 0.5}),
        json!({"type": "number", "maximum": 0.8, "multipleOf": 0.25}),
        json!({"type": "string", "minLength": 50}),
        json!({"type": "string", "maxLength": 2}),
        json!({"type": "string", "pattern": r"^[A-Z]{2}-\d{3,}(x|yz)\.[^a-z]$"}),
        json!({"type": "string", "pattern": "^[a-z]{1,2}(-[a-z]+)*$", "minLength": 7}),
        json!({"type": "array", "prefixItems": [{"type": "boolean"}, {"const": 4}], "items": false}),
        json!({"type": "array", "items": {"type": "string"}, "maxItems": 0}),
        json!({"type": "array", "items": {}, "minItems": 1}),
        set_of(json!({"type": "string", "maxLength": 4})),
        set_of(json!({"type": "integer", "minimum": 9})),
        set_of(object(json!({"kind": {"enum": ["a", "b"]}}))),
        json!({"type": "object", "required": ["n"], "additionalProperties": {"type": "integer"}}),
        json!({"allOf": [object(json!({"a": {"type": "null"}})), object(json!({"b": true}))]}),
        json!({"oneOf": [false, {"type": "integer", "minimum": 2, "maximum": 1}, {"const": "x"}]}),
        json!({"allOf": [base, base], "$defs": {"a b": {"type": "integer"}}}),
        json!({"type": "object", "minProperties": 2, "additionalProperties": {"const": 3}}),
        json!({}),
    ];
    for schema in &schemas {
        valid_example(schema);
    }
    for format in "date-time date time duration email hostname uri ipv4 ipv6 uuid".split(' ') {
        valid_example(&json!({"type": "string", "format": format}));
    }
}

#[test]
fn a_recursion_ends_where_the_schema_lets_it() {
    let tree = object(json!({
        "children": {"type": "array", "items": {"$ref": "#"}},
        "parent": {"anyOf": [{"$ref": "#"}, {"type": "null"}]},
        "sum": {"anyOf": [object(json!({"left": {"$ref": "#"}})), {"type": "integer"}]},
    }));
    assert_eq!(
        valid_example(&tree),
        json!({"children": [], "parent": null, "sum": 1})
    );
}

#[test]
fn types_that_all_refer_to_each_other_get_only_what_is_required() {
    let links: Map<_, _> = (0..20)
        .map(|n| (n.to_string(), json!({"$ref": format!("#/$defs/{n}")})))
        .collect();
    let mut node = json!({"type": "object", "properties": links, "required": ["id"]});
    node["properties"]["id"] = json!({"type": "integer"});
    let types: Map<_, _> = (0..20).map(|n| (n.to_string(), node.clone())).collect();
    let schema = json!({"$ref": "#/$defs/0", "$defs": types});
    assert_eq!(valid_example(&schema), json!({"id": 1}));
}

#[test]
fn a_schema_with_no_value_of_a_sane_size_is_refused() {
    let chain: Map<_, _> = (0..5000)
        .map(|n| (n.to_string(), json!({"$ref": format!("#/$defs/{}", n + 1)})))
        .collect();
    let many = |items| json!({"type": "array", "minItems": 1000, "items": items});
    let cases = [
        (
            object(json!({"next": {"$ref": "#"}})),
            NoExample::Impossible,
        ),
        (json!({"$ref": "#/$defs/gone"}), NoExample::BadReference),
        (json!({"$ref": "other.json"}), NoExample::BadReference),
        (
            json!({"type": "string", "minLength": 1e18}),
            NoExample::TooLarge,
        ),
        (
            many(many(many(json!({"type": "null"})))),
            NoExample::TooLarge,
        ),
        (
            json!({"$ref": "#/$defs/0", "$defs": chain}),
            NoExample::TooLarge,
        ),
    ];
    for (schema, why) in cases {
        assert_eq!(example::of(&schema, TEXT), Err(why));
    }
}

#[test]
fn each_vendors_spelling_of_a_schema_is_read() {
    let cases = [
        (
            json!({"type": "ARRAY", "min_items": "2", "items": {"type": "INTEGER"}}),
            json!([1, 2]),
        ),
        (
            json!({"any_of": [{}, {"type": "INTEGER", "enum": ["7"]}]}),
            json!(7),
        ),
        (
            json!({"type": "ARRAY", "items": object(json!({"cut": {}}))}),
            json!([]),
        ),
        (
            json!({"type": "integer", "description": "Age\n\n{maximum: 99, minimum: 18}"}),
            json!(18),
        ),
        (
            json!({"type": "string", "description": "{pattern: ^b{2,3}$, maxLength: 9}"}),
            json!("bb"),
        ),
        (
            json!({"type": "integer", "description": "Not a {minimum: 18}"}),
            json!(1),
        ),
    ];
    for (schema, value) in cases {
        assert_eq!(example::of(&schema, TEXT), Ok(value), "{schema}");
    }
}

#[test]
fn a_call_is_forced_only_if_one_tool_is_left() {
    let tool = |name| json!({"type": "function", "name": name});
    let allowed = |mode| json!({"type": "allowed_tools", "mode": mode, "tools": [tool("b")]});
    let cases = [
        (json!("required"), vec!["a"], Some("a")),
        (json!("required"), vec!["a", "b"], None),
        (json!("auto"), vec!["a"], None),
        (tool("b"), vec!["a", "b"], Some("b")),
        (tool("c"), vec!["a", "b"], None),
        (allowed("required"), vec!["a", "b"], Some("b")),
        (allowed("auto"), vec!["a", "b"], None),
    ];
    for (choice, names, forced) in cases {
        let tools: Value = names.into_iter().map(tool).collect();
        let request = json!({"tools": tools, "tool_choice": choice});
        assert_eq!(
            OutputFormat::read(Api::Responses, &request).map(|format| format.target),
            forced.map(|name| OutputTarget::Tool(name.to_owned())),
            "{request}"
        );
    }
}
