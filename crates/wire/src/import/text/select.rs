//! Decides which of the values that a search found are the events of a response.

use serde_json::Value;

use super::found::Found;
use super::shape::Shape;

/// How many characters before an event are compared. One line may hold every event.
const MAX_LABEL_LENGTH: usize = 200;

/// Drops what only resembles an event, and an event that is printed again in another way.
pub(super) fn events(mut events: Vec<Found>, text: &str) -> Vec<Found> {
    if events.iter().all(|event| event.shape == Shape::Doubtful) {
        return Vec::new();
    }
    let is_data_field = |event: &Found| text[event.label.clone()].trim_end().ends_with("data:");
    let is_sure = |event: &&Found| event.shape != Shape::Doubtful;
    let usual_label = events
        .iter()
        .find(is_sure)
        .map(|event| label_words(event, text));
    events.retain(|event| {
        is_sure(&event) || event.is_unlabelled || Some(label_words(event, text)) == usual_label
    });
    events.dedup_by(|later, earlier| is_echo(earlier, later, text));
    // Where the other `data:` fields hold JSON, one that holds a printed dict was sent that way.
    if events
        .iter()
        .any(|event| event.is_verbatim() && is_data_field(event))
    {
        for event in events.iter_mut().filter(|event| is_data_field(event)) {
            event.converted = event.converted.take().filter(|_| event.is_renamed);
        }
    }
    events
}

/// The last letters of an event's label. They leave out the times and counters that a log changes.
fn label_words(event: &Found, text: &str) -> String {
    let end = text[event.label.clone()]
        .chars()
        .rev()
        .take(MAX_LABEL_LENGTH);
    end.filter(|c| c.is_alphabetic()).collect()
}

/// Whether two lines of a program show one event, as "sending" and "sent" do. An event that the
/// agent sent twice is printed the same way both times.
fn is_echo(earlier: &Found, later: &Found, text: &str) -> bool {
    if earlier.is_nested || earlier.label.start == later.label.start {
        return false;
    }
    if earlier.notation == later.notation && label_words(earlier, text) == label_words(later, text)
    {
        return false;
    }
    let result_of = |event: &Found| {
        let mut json: Value = serde_json::from_str(event.json(text)).ok()?;
        Some(json.get_mut("result").map(Value::take).unwrap_or(json))
    };
    result_of(earlier).is_some_and(|result| Some(result) == result_of(later))
}
