//! Makes up a value that a JSON Schema accepts. The same schema always gives the same value.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::keywords::Keywords;
use super::scalars;
use crate::json::{field, first_given, items};

/// How many schemas may be open at once, which bounds the stack.
const MAX_DEPTH: usize = 100;
/// How much work one try may take, in bytes that are read of the schema or put in the value.
const BUDGET: usize = 4 * a2alab_wire::MIB;
/// What visiting one schema costs, beside its own text.
const VISIT_COST: usize = 64;

/// Why no value was made for a schema.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum NoExample {
    #[error("it accepts no value, or only an endless one")]
    Impossible,
    #[error("a `$ref` points to nothing in it")]
    BadReference,
    #[error("it needs a value that is too large or too deep")]
    TooLarge,
}

/// Returns a value for `schema`, with `text` in its free strings.
pub(super) fn of(schema: &Value, text: &str) -> Result<Value, NoExample> {
    let attempt = |is_minimal| {
        let mut builder = ExampleBuilder {
            root: schema,
            text,
            is_minimal,
            open: Vec::new(),
            item_index: 0,
            budget: BUDGET,
        };
        builder.value(schema)
    };
    // Types that all refer to each other have too many paths to fill in each of them.
    attempt(false).or_else(|_| attempt(true))
}

struct ExampleBuilder<'a> {
    root: &'a Value,
    text: &'a str,
    /// Whether to leave out all that is optional.
    is_minimal: bool,
    /// The schemas from the root to here. Meeting one of them again is a recursion.
    open: Vec<&'a Value>,
    /// The place of this value in the nearest list. It makes the list's items differ.
    item_index: usize,
    budget: usize,
}

impl<'a> ExampleBuilder<'a> {
    fn value(&mut self, schema: &'a Value) -> Result<Value, NoExample> {
        if !self.is_minimal && is_empty(schema) {
            return Err(NoExample::Impossible);
        }
        self.meeting_all(vec![schema], Keywords::default())
    }

    /// Makes a value that meets both the `pending` schemas and the keywords that are `known`.
    fn meeting_all(
        &mut self,
        mut pending: Vec<&'a Value>,
        mut known: Keywords<'a>,
    ) -> Result<Value, NoExample> {
        let is_among = |list: &[&Value], schema| list.iter().any(|it| std::ptr::eq(*it, schema));
        let Some(schema) = pending.pop() else {
            return self.of_type(&known);
        };
        if *schema == false || is_among(&self.open, schema) {
            return Err(NoExample::Impossible);
        }
        if self.open.len() == MAX_DEPTH {
            return Err(NoExample::TooLarge);
        }
        self.spend(VISIT_COST + pending.len() + own_size(schema))?;
        known.schemas.push(schema);
        pending.extend(items(&schema["allOf"]));
        if let Some(reference) = first_given([&schema["$ref"], &schema["ref"]]) {
            let target = self.resolve(reference).ok_or(NoExample::BadReference)?;
            // Two parts of an `allOf` may have the same base.
            if !is_among(&known.schemas, target) {
                pending.push(target);
            }
        }
        self.open.push(schema);
        let value = match first_given([field(schema, "anyOf"), &schema["oneOf"]]) {
            Some(choices) => self.first_choice(choices, &pending, &known),
            None => self.meeting_all(pending, known.clone()),
        };
        self.open.pop();
        match value {
            Err(NoExample::Impossible) if known.allows_null() => Ok(Value::Null),
            value => value,
        }
    }

    fn resolve(&self, reference: &Value) -> Option<&'a Value> {
        let pointer = reference.as_str()?.strip_prefix('#')?;
        let pointer = percent_encoding::percent_decode_str(pointer).decode_utf8_lossy();
        self.root.pointer(&pointer)
    }

    fn first_choice(
        &mut self,
        choices: &'a Value,
        pending: &[&'a Value],
        known: &Keywords<'a>,
    ) -> Result<Value, NoExample> {
        let mut choices: Vec<_> = items(choices).collect();
        // Null is the last resort, or the first choice of a minimal value.
        let is_put_off = |choice: &Value| (choice["type"] == "null") != self.is_minimal;
        choices.sort_by_key(|choice| (is_empty(choice), is_put_off(choice)));
        for choice in choices {
            let value = self.meeting_all([pending, &[choice]].concat(), known.clone());
            if let Some(value) = if_possible(value)? {
                return Ok(value);
            }
        }
        Err(NoExample::Impossible)
    }

    fn of_type(&mut self, known: &Keywords<'a>) -> Result<Value, NoExample> {
        self.spend(known.schemas.iter().copied().map(own_size).sum())?;
        if let Some(value) = scalars::listed(known, self.text, self.item_index) {
            self.spend(value.to_string().len())?;
            return Ok(value);
        }
        match known.main_type().as_deref() {
            Some("object" | "array") if self.is_minimal && known.allows_null() => Ok(Value::Null),
            None if known.allows_null() => Ok(Value::Null),
            Some("object") => self.object(known),
            Some("array") => self.array(known),
            Some("boolean") => Ok(self.item_index.is_multiple_of(2).into()),
            Some("integer") => scalars::number(known, true, self.item_index),
            Some("number") => scalars::number(known, false, self.item_index),
            _ => {
                self.spend(known.count("minLength").unwrap_or(0))?;
                let text = scalars::string(known, self.text, self.item_index);
                self.spend(text.len())?;
                Ok(text.into())
            }
        }
    }

    fn object(&mut self, known: &Keywords<'a>) -> Result<Value, NoExample> {
        let required = || {
            known
                .all("required")
                .flat_map(items)
                .flat_map(Value::as_str)
        };
        self.spend(required().map(str::len).sum())?;
        let required_names: HashSet<_> = required().collect();
        let mut object = Map::new();
        for (name, schema) in known.all("properties").flat_map(Value::as_object).flatten() {
            self.spend(name.len())?;
            let value = if required_names.contains(name.as_str()) {
                Some(self.value(schema)?)
            } else {
                self.optional(schema)?
            };
            object.extend(value.map(|value| (name.clone(), value)));
        }
        // The schema does not describe these fields by name. Numbers suit most types of key.
        let other = known.get("additionalProperties").unwrap_or(&Value::Null);
        let least = known.count("minProperties").unwrap_or(0);
        let numbers = (1_usize..).map(|number| number.to_string());
        for name in required().map(str::to_owned).chain(numbers) {
            if object.len() >= least && !required_names.contains(name.as_str()) {
                break;
            }
            if !object.contains_key(&name) {
                object.insert(name, self.value(other)?);
            }
        }
        Ok(object.into())
    }

    fn array(&mut self, known: &Keywords<'a>) -> Result<Value, NoExample> {
        let outer_index = self.item_index;
        let list = self.list_items(known);
        self.item_index = outer_index;
        list.map(Value::from)
    }

    /// Makes as many items as are required, or else one.
    fn list_items(&mut self, known: &Keywords<'a>) -> Result<Vec<Value>, NoExample> {
        let rest = known.get("items").unwrap_or(&Value::Null);
        // Before its draft of 2020, JSON Schema gave a tuple's members in `items`.
        let members = items(known.get("prefixItems").unwrap_or(rest)).as_slice();
        let most = known.count("maxItems").unwrap_or(usize::MAX);
        let least = known.count("minItems").unwrap_or(0);
        let mut list = Vec::new();
        for index in 0..least.max(members.len()).min(most) {
            self.item_index = index;
            list.push(self.value(members.get(index).unwrap_or(rest))?);
        }
        if list.is_empty() && most > 0 {
            self.item_index = 0;
            list.extend(self.optional(rest)?);
        }
        Ok(list)
    }

    fn optional(&mut self, schema: &'a Value) -> Result<Option<Value>, NoExample> {
        if self.is_minimal {
            return Ok(None);
        }
        if_possible(self.value(schema))
    }

    fn spend(&mut self, cost: usize) -> Result<(), NoExample> {
        self.budget = self.budget.checked_sub(cost).ok_or(NoExample::TooLarge)?;
        Ok(())
    }
}

/// Returns whether a schema is `{}`. Gemini's client writes that where it cuts a recursion, so a
/// value for it is likely to be refused.
fn is_empty(schema: &Value) -> bool {
    schema.as_object().is_some_and(Map::is_empty)
}

fn if_possible(value: Result<Value, NoExample>) -> Result<Option<Value>, NoExample> {
    match value {
        Err(NoExample::Impossible) => Ok(None),
        value => value.map(Some),
    }
}

/// Returns the size of a schema's own texts and lists, without the schemas inside it.
fn own_size(schema: &Value) -> usize {
    let size = |value: &Value| match value {
        Value::String(text) => text.len(),
        Value::Array(list) => list.len(),
        Value::Object(fields) => fields.len(),
        _ => 0,
    };
    let keywords = schema.as_object().into_iter().flat_map(Map::values);
    keywords.map(|value| 1 + size(value)).sum()
}
