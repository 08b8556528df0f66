//! What a program may rely on in a JSON Schema.
//!
//! What we read may come to accept more. What we write may gain fields, but no field another type.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Promises;

const READ: [&str; 6] = [
    "capture",
    "conventions",
    "host-config",
    "mock-script",
    "model-script",
    "suite",
];

struct Walk<'a> {
    root: &'a Value,
    is_read: bool,
    entered: Vec<&'a str>,
    types: BTreeMap<String, BTreeSet<&'a str>>,
    promises: Promises,
}

pub fn of(name: &str, root: &Value) -> Promises {
    let is_read = READ.contains(&name);
    let mut walk = Walk {
        root,
        is_read,
        entered: Vec::new(),
        types: BTreeMap::new(),
        promises: Promises::new(),
    };
    walk.visit(name, root);
    for (path, types) in walk.types {
        if is_read {
            walk.promises
                .extend(types.iter().map(|kind| format!("{path} accepts {kind}")));
        } else {
            walk.promises
                .insert(format!("{path} is {}", Vec::from_iter(types).join(" or ")));
        }
    }
    walk.promises
}

fn each(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

impl<'a> Walk<'a> {
    fn visit(&mut self, path: &str, schema: &'a Value) {
        if let Some(reference) = schema["$ref"]
            .as_str()
            .filter(|it| !self.entered.contains(it))
        {
            self.entered.push(reference);
            self.visit(path, self.root.pointer(&reference[1..]).unwrap());
            self.entered.pop();
        }
        let types = each(&schema["type"]).iter().filter_map(Value::as_str);
        self.types
            .entry(path.into())
            .or_default()
            .extend(types.chain(is_open(schema).then_some("anything")));
        for value in each(&schema["enum"]).iter().chain(each(&schema["const"])) {
            self.promises.insert(format!("{path} may be {value}"));
        }
        for inner in ["anyOf", "oneOf", "allOf"]
            .iter()
            .flat_map(|key| each(&schema[key]))
        {
            self.visit(path, inner);
        }
        for (key, suffix) in [
            ("items", "[]"),
            ("prefixItems", "[]"),
            ("additionalProperties", ".*"),
        ] {
            for inner in each(&schema[key]).iter().filter(|inner| **inner != false) {
                self.visit(&format!("{path}{suffix}"), inner);
            }
        }
        let Some(fields) = schema["properties"].as_object() else {
            return;
        };
        fields
            .iter()
            .for_each(|(name, field)| self.visit(&format!("{path}.{name}"), field));
        let required: BTreeSet<_> = each(&schema["required"])
            .iter()
            .filter_map(Value::as_str)
            .collect();
        if self.is_read {
            self.promises.insert(format!(
                "{path} needs [{}]",
                Vec::from_iter(required).join(", ")
            ));
        } else {
            self.promises.extend(
                required
                    .iter()
                    .map(|name| format!("{path}.{name} is always there")),
            );
        }
    }
}

fn is_open(schema: &Value) -> bool {
    ["type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const"]
        .iter()
        .all(|key| schema[key].is_null())
}

#[test]
fn only_a_change_that_could_hurt_a_program_breaks_a_promise() {
    use serde_json::json;
    let released = json!({"properties": {"a": {"type": "string"}}, "required": ["a"]});
    let keeps = |name, schema| of(name, &released).is_subset(&of(name, &schema));
    let nullable = json!({"properties": {"a": {"type": ["string", "null"]}}, "required": ["a"]});
    let longer =
        json!({"properties": {"a": {"type": "string"}, "b": true}, "required": ["a", "b"]});
    let renamed = json!({"properties": {"b": {"type": "string"}}, "required": ["b"]});
    let verdicts =
        [nullable, longer, renamed].map(|it| (keeps("report", it.clone()), keeps("suite", it)));
    assert_eq!(verdicts, [(false, true), (true, false), (false, false)]);
}
