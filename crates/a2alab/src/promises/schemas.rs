//! Lists what a program may rely on in a JSON Schema.
//!
//! A format that a2alab reads may come to accept more. One that it writes may gain fields and
//! values of an enumeration, but no field may get another type.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::file::{Promise, Promises};

/// The formats that a2alab reads. It writes the others.
const INPUTS: [&str; 6] = [
    "capture",
    "conventions",
    "host-config",
    "mock-script",
    "model-script",
    "suite",
];

/// Returns the promises of the schema of the format `name`.
///
/// A field is known by its path in a document, since the names under `$defs` are free to change.
pub fn of(name: &str, root: &Value) -> Promises {
    let mut walker = SchemaWalker {
        root,
        is_input: INPUTS.contains(&name),
        open_references: Vec::new(),
        types: BTreeMap::new(),
        promises: Promises::new(),
    };
    walker.visit(name, root);
    for (path, types) in std::mem::take(&mut walker.types) {
        if walker.is_input {
            for name in types {
                walker.promise(&path, format!("accepts {name}"));
            }
        } else {
            walker.promise(&path, format!("is {}", Vec::from_iter(types).join(" or ")));
        }
    }
    walker.promises
}

struct SchemaWalker<'a> {
    root: &'a Value,
    is_input: bool,
    /// The references that are being followed, so that a recursive type ends.
    open_references: Vec<&'a str>,
    /// The types that each path may have, over all the alternatives of the schema.
    types: BTreeMap<String, BTreeSet<&'a str>>,
    promises: Promises,
}

impl<'a> SchemaWalker<'a> {
    fn promise(&mut self, path: &str, fact: String) {
        // The document itself is no field, and its schema's name says that it is there.
        if let Some((object, field)) = path.rsplit_once('.') {
            self.promises.insert(Promise::new(object, field, fact));
        }
    }

    fn visit(&mut self, path: &str, schema: &'a Value) {
        if let Some(reference) = schema["$ref"].as_str()
            && !self.open_references.contains(&reference)
        {
            self.open_references.push(reference);
            self.visit(path, self.root.pointer(&reference[1..]).unwrap());
            self.open_references.pop();
        }
        let types = self.types.entry(path.into()).or_default();
        types.extend(as_list(&schema["type"]).iter().filter_map(Value::as_str));
        if accepts_anything(schema) {
            types.insert("anything");
        }
        for value in as_list(&schema["enum"])
            .iter()
            .chain(as_list(&schema["const"]))
        {
            self.promise(path, format!("may be {value}"));
        }
        for (keyword, suffix) in [
            ("anyOf", ""),
            ("oneOf", ""),
            ("allOf", ""),
            ("items", "[]"),
            ("prefixItems", "[]"),
            ("additionalProperties", ".*"),
        ] {
            for inner in as_list(&schema[keyword]) {
                if *inner != false {
                    self.visit(&format!("{path}{suffix}"), inner);
                }
            }
        }
        self.visit_fields(path, schema);
    }

    fn visit_fields(&mut self, path: &str, schema: &'a Value) {
        let Some(fields) = schema["properties"].as_object() else {
            return;
        };
        for (name, field) in fields {
            self.visit(&format!("{path}.{name}"), field);
        }
        let required: BTreeSet<_> = as_list(&schema["required"])
            .iter()
            .filter_map(Value::as_str)
            .collect();
        if self.is_input {
            let names = Vec::from_iter(required).join(", ");
            self.promises
                .insert(Promise::new(path, "(required)", format!("[{names}]")));
        } else {
            for name in required {
                self.promises
                    .insert(Promise::new(path, name, "is always there"));
            }
        }
    }
}

/// Reads a keyword that may hold one value, a list of them, or nothing.
fn as_list(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn accepts_anything(schema: &Value) -> bool {
    ["type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const"]
        .iter()
        .all(|keyword| schema[keyword].is_null())
}

#[test]
fn only_a_change_that_could_hurt_a_program_breaks_a_promise() {
    use serde_json::json;

    let object = |fields, required: &[&str]| json!({"properties": fields, "required": required});
    let field = json!({"type": "string", "enum": ["x"]});
    let released = object(json!({"a": field}), &["a"]);
    let is_kept = |schema: Value| {
        ["report", "suite"].map(|name| of(name, &released).is_subset(&of(name, &schema)))
    };

    let optional_field = object(json!({"a": field, "b": true}), &["a"]);
    assert_eq!(is_kept(optional_field), [true, true]);
    let new_value = json!({"type": "string", "enum": ["x", "y"]});
    assert_eq!(
        is_kept(object(json!({"a": new_value}), &["a"])),
        [true, true]
    );
    let required_field = object(json!({"a": field, "b": true}), &["a", "b"]);
    assert_eq!(is_kept(required_field), [true, false]);
    let nullable = json!({"type": ["string", "null"], "enum": ["x"]});
    assert_eq!(
        is_kept(object(json!({"a": nullable}), &["a"])),
        [false, true]
    );
    let renamed = object(json!({"b": field}), &["b"]);
    assert_eq!(is_kept(renamed), [false, false]);
}
