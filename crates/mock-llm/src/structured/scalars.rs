//! Makes up the strings and numbers of an example.

use serde_json::Value;

use super::example::NoExample;
use super::keywords::Keywords;
use super::pattern;
use crate::json::items;

/// A string for each `format`. The names and addresses are those reserved for examples.
const FORMATS: [(&str, &str); 12] = [
    ("date-time", "2000-01-01T00:00:00Z"),
    ("date", "2000-01-01"),
    ("time", "00:00:00Z"),
    ("duration", "PT1S"),
    ("email", "user@example.com"),
    ("hostname", "example.com"),
    ("uri", "https://example.com/"),
    ("url", "https://example.com/"),
    ("ipv4", "192.0.2.1"),
    ("ipv6", "2001:db8::1"),
    ("uuid", "00000000-0000-4000-8000-000000000000"),
    ("uuid4", "00000000-0000-4000-8000-000000000000"),
];

/// Returns a value that the schema itself lists: its constant, the member of its enum that `text`
/// names, its default, or else a member or an example by the `index` of the item.
pub(super) fn listed(known: &Keywords<'_>, text: &str, index: usize) -> Option<Value> {
    let list = |name| items(known.get(name).unwrap_or(&Value::Null)).as_slice();
    let members = list("enum");
    let is_named =
        |member: &&Value| (member.as_str()).is_some_and(|member| member.eq_ignore_ascii_case(text));
    let value = (known.get("const"))
        .or_else(|| members.iter().find(is_named).filter(|_| index == 0))
        .or_else(|| known.get("default"))
        .or_else(|| members.get(index).or(members.first()))
        .or_else(|| list("examples").get(index))?;
    // Gemini's enums hold only strings, even those of numbers.
    let is_number = matches!(known.main_type().as_deref(), Some("integer" | "number"));
    let number = value.as_str().filter(|_| is_number);
    let number = number.and_then(|digits| digits.parse().ok());
    Some(number.map_or_else(|| value.clone(), Value::Number))
}

pub(super) fn string(known: &Keywords<'_>, text: &str, index: usize) -> String {
    let format = known.text("format");
    if let Some((_, sample)) = FORMATS.iter().find(|(name, _)| Some(*name) == format) {
        return (*sample).to_owned();
    }
    let least = known.count("minLength").unwrap_or(0);
    let pattern = known.text("pattern");
    if let Some(sample) = pattern.and_then(|pattern| pattern::sample(pattern, least)) {
        return sample;
    }
    let number = if index == 0 {
        String::new()
    } else {
        format!("{}. ", index + 1)
    };
    let most = known.count("maxLength").unwrap_or(usize::MAX);
    let mut text: String = number.chars().chain(text.chars()).take(most).collect();
    let missing = least.saturating_sub(text.chars().count());
    text.push_str(&".".repeat(missing));
    text
}

/// Returns the allowed number that is nearest to 1. Later items of a list count on from it.
pub(super) fn number(
    known: &Keywords<'_>,
    is_integer: bool,
    index: usize,
) -> Result<Value, NoExample> {
    let bound = |name, default| known.number(name).unwrap_or(default);
    let least = bound("minimum", f64::MIN);
    let above = bound("exclusiveMinimum", f64::MIN);
    let most = bound("maximum", f64::MAX);
    let below = bound("exclusiveMaximum", f64::MAX);
    let multiple = known.number("multipleOf").filter(|step| *step > 0.0);
    let step = multiple.unwrap_or(1.0);

    // These count steps, so that each whole number between them gives a multiple.
    let first = (least / step).ceil().max((above / step).floor() + 1.0);
    let last = (most / step).floor().min((below / step).ceil() - 1.0);
    let middle = least.max(above).midpoint(most.min(below));
    let number = if first <= last {
        let nearest = step.recip().ceil().clamp(first, last);
        (nearest + index as f64).min(last) * step
    } else if !is_integer && multiple.is_none() && least <= most && above < middle && middle < below
    {
        middle
    } else {
        return Err(NoExample::Impossible);
    };
    Ok(if is_integer {
        (number as i64).into()
    } else {
        number.into()
    })
}
