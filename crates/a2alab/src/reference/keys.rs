//! Writes the page of the keys of the YAML files, from their JSON schemas.

use std::collections::{HashSet, VecDeque};
use std::fmt::Write;

use serde_json::Value;

use super::sentence;
use crate::promises::repository;

/// The scripts come first, since the later files may hold one.
const FILES: [(&str, &str); 5] = [
    ("mock-script", "Agent script"),
    ("model-script", "Model script"),
    ("suite", "Suite"),
    ("host-config", "Config of serve"),
    ("conventions", "Conventions"),
];

pub fn page() -> String {
    let mut page = "# Keys of the YAML files\n\n\
        An unknown key is an error. Editors can complete each file from its schema.\n"
        .to_owned();
    let mut described = HashSet::new();
    for (file, title) in FILES {
        let path = format!("schemas/{file}.schema.json");
        let text = std::fs::read_to_string(repository("docs").join(&path)).unwrap();
        let schema: Value = serde_json::from_str(&text).unwrap();
        writeln!(page, "\n## {title}\n\nIt has [a schema]({path}).").unwrap();

        let mut waiting = VecDeque::from([(String::new(), &schema)]);
        while let Some((path, mapping)) = waiting.pop_front() {
            let keys = mapping["properties"].as_object().unwrap();
            if !described.insert(Vec::from_iter(keys.keys().cloned())) {
                continue;
            }
            if !path.is_empty() {
                writeln!(page, "\n### {}", path.trim_start_matches('.')).unwrap();
            }
            page += &section(mapping);
            for (key, value) in keys {
                let inner = mappings_in(value, &schema).into_iter();
                waiting.extend(inner.map(|inner| (format!("{path}.{key}"), inner)));
            }
        }
    }
    page
}

/// Describes a mapping and its keys.
fn section(mapping: &Value) -> String {
    let description = |schema: &Value| schema["description"].as_str().map(sentence);
    let mut section = description(mapping).map_or(String::new(), |text| format!("\n{text}\n"));
    let mut plain_keys = Vec::new();
    section += "\n";
    for (key, value) in mapping["properties"].as_object().unwrap() {
        match description(value) {
            Some(text) => writeln!(section, "- `{key}`: {text}").unwrap(),
            None => plain_keys.push(format!("`{key}`")),
        }
    }
    if !plain_keys.is_empty() {
        writeln!(section, "- {}", plain_keys.join(", ")).unwrap();
    }
    section
}

/// Finds the mappings with named keys that a value may be, or be a list or a map of.
fn mappings_in<'a>(value: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    if let Some(reference) = value["$ref"].as_str() {
        return mappings_in(schema.pointer(&reference[1..]).unwrap(), schema);
    }
    if value["properties"].is_object() {
        return vec![value];
    }
    let choices = ["anyOf", "oneOf"].into_iter();
    let choices = choices.filter_map(|key| value[key].as_array()).flatten();
    let members = ["items", "additionalProperties"].into_iter();
    choices
        .chain(members.filter_map(|key| value.get(key)))
        .flat_map(|inner| mappings_in(inner, schema))
        .collect()
}
