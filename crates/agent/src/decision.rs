//! Asks a person to approve or deny tool calls, and reads the answer from a follow-up message.

use a2alab_wire::a2a::types::{Message, Part};
use a2alab_wire::event::Approval;

use crate::text::fresh_id;

const HOW_TO_DECIDE: &str =
    "Reply \"approve\" or \"deny\". Add an operation id to decide only that call.";

/// A person's approval or denial of one tool call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CallDecision {
    pub operation_id: String,
    pub approves: bool,
}

/// Builds the status message that lists the waiting calls, both as text and as data parts.
pub(crate) fn question(waiting: &[Approval]) -> Message {
    let mut text = String::new();
    let mut data_parts = Vec::new();
    for call in waiting {
        let json = call.to_json();
        text += &format!(
            "The call {} to {} waits for approval: {}\n",
            call.id, call.tool, json["arguments"]
        );
        data_parts.push(Part::Data(json));
    }
    let mut message = Message::of_text(fresh_id(), false, text + HOW_TO_DECIDE);
    message.parts.extend(data_parts);
    message
}

/// Reads decisions from a message's data parts, or else from its text.
///
/// A message that is not plainly a decision decides nothing.
pub(crate) fn read(message: &Message, waiting: &[Approval]) -> Vec<CallDecision> {
    let in_data: Vec<_> = message.parts.iter().filter_map(read_data_part).collect();
    if !in_data.is_empty() {
        return in_data;
    }
    read_text(&message.text(), waiting)
}

fn read_data_part(part: &Part) -> Option<CallDecision> {
    let Part::Data(data) = part else { return None };
    Some(CallDecision {
        operation_id: data["operation_id"].as_str()?.to_owned(),
        approves: data["approved"].as_bool()?,
    })
}

/// Reads a word such as "approve" or "deny", followed by nothing, by "all", or by operation ids.
fn read_text(text: &str, waiting: &[Approval]) -> Vec<CallDecision> {
    let text = text.to_lowercase();
    let mut words = text
        .split([' ', ',', '.', '!', '\t', '\r', '\n'])
        .filter(|word| !word.is_empty());
    let approves = match words.next() {
        Some("approve" | "approved" | "validate" | "yes" | "y") => true,
        Some("deny" | "denied" | "reject" | "cancel" | "no" | "n") => false,
        _ => return Vec::new(),
    };
    let ids: Vec<_> = words.collect();
    let is_for_all = matches!(ids[..], [] | ["all"]);
    let is_waiting = |id: &&str| waiting.iter().any(|call| call.id == *id);
    if !is_for_all && !ids.iter().all(is_waiting) {
        return Vec::new();
    }
    waiting
        .iter()
        .filter(|call| is_for_all || ids.contains(&call.id.as_str()))
        .map(|call| CallDecision {
            operation_id: call.id.clone(),
            approves,
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_words_decide() {
        let waiting = ["op_1", "op_2"].map(|id| Approval {
            id: id.into(),
            tool: "t".into(),
            arguments: None,
        });
        let decided = |text: &str| {
            let decisions = read(&Message::of_text("m", true, text), &waiting);
            decisions
                .iter()
                .map(|decision| format!("{} {};", decision.operation_id, decision.approves))
                .collect::<String>()
        };
        assert_eq!(decided("Yes!"), "op_1 true;op_2 true;");
        assert_eq!(decided("deny op_2"), "op_2 false;");
        for unclear in [
            "",
            "yes?",
            "yes, but not op_2",
            "do not approve",
            "approve op_3",
            "yesterday",
        ] {
            assert_eq!(decided(unclear), "", "{unclear}");
        }
    }
}
