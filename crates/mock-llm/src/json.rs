//! Reads a request's JSON, in which any field may be missing or of the wrong type.

use std::slice;

use serde_json::Value;

/// Returns the items of a list, or none if it is not one.
pub(crate) fn items(list: &Value) -> slice::Iter<'_, Value> {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}

/// Returns the items of a list for Gemini, which takes one object as a list of one.
pub(crate) fn one_or_many(list: &Value) -> slice::Iter<'_, Value> {
    match list {
        Value::Object(_) => slice::from_ref(list).iter(),
        _ => items(list),
    }
}

/// Returns a field by its name in camel case or in snake case. Gemini takes both, and its Python
/// client mixes them.
pub(crate) fn field<'a>(object: &'a Value, camel_case: &str) -> &'a Value {
    object.get(camel_case).unwrap_or_else(|| {
        let mut snake_case = String::new();
        for letter in camel_case.chars() {
            if letter.is_ascii_uppercase() {
                snake_case.push('_');
            }
            snake_case.push(letter.to_ascii_lowercase());
        }
        &object[snake_case]
    })
}

/// Returns the first of `values` that is not null.
pub(crate) fn first_given<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<&'a Value> {
    values.into_iter().find(|value| !value.is_null())
}
