//! Asks for decisions on tool calls, and reads them from a follow-up message.

use a2alab_wire::a2a::types::{Message, Part};
use a2alab_wire::event::Approval;

use crate::{Host, fresh_id, lock};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Decision {
    pub operation_id: String,
    pub approves: bool,
}

pub(crate) fn question(waiting: &[Approval]) -> Message {
    let line = |call: &Approval| {
        format!(
            "The call {} to {} waits for approval: {}\n",
            call.id,
            call.tool,
            call.to_json()["arguments"]
        )
    };
    let how = "Reply \"approve\" or \"deny\". Add an operation id to decide only that call.";
    let mut message = Message::of_text(
        fresh_id(),
        false,
        waiting.iter().map(line).collect::<String>() + how,
    );
    message
        .parts
        .extend(waiting.iter().map(|call| Part::Data(call.to_json())));
    message
}

/// Whatever is not plainly a decision decides nothing.
pub(crate) fn read(message: &Message, waiting: &[Approval]) -> Vec<Decision> {
    let in_data = message.parts.iter().filter_map(|part| {
        let Part::Data(data) = part else { return None };
        let operation_id = data["operation_id"].as_str()?.to_owned();
        Some(Decision {
            operation_id,
            approves: data["approved"].as_bool()?,
        })
    });
    match in_data.collect::<Vec<_>>() {
        decisions if decisions.is_empty() => {
            read_text(&message.text(), waiting).unwrap_or_default()
        }
        decisions => decisions,
    }
}

fn read_text(text: &str, waiting: &[Approval]) -> Option<Vec<Decision>> {
    let text = text.to_lowercase();
    let mut words = text
        .split([' ', ',', '.', '!', '\t', '\r', '\n'])
        .filter(|word| !word.is_empty());
    let approves = match words.next()? {
        "approve" | "approved" | "validate" | "yes" | "y" => true,
        "deny" | "denied" | "reject" | "cancel" | "no" | "n" => false,
        _ => return None,
    };
    let named: Vec<_> = words.collect();
    let is_for_all = matches!(named[..], [] | ["all"]);
    if !is_for_all
        && !named
            .iter()
            .all(|word| waiting.iter().any(|call| call.id == *word))
    {
        return None;
    }
    let meant = waiting
        .iter()
        .filter(|call| is_for_all || named.contains(&call.id.as_str()));
    Some(
        meant
            .map(|call| Decision {
                operation_id: call.id.clone(),
                approves,
            })
            .collect(),
    )
}

impl Host {
    /// The tasks that wait, the one that has waited longest first, each with its calls.
    pub(crate) fn waiting(&self) -> Vec<(crate::Handle, Vec<Approval>)> {
        let handles: Vec<_> = lock(&self.open_tasks).values().cloned().collect();
        let with_calls = handles.into_iter().map(|handle| {
            let calls = handle.look(|task| task.status.approvals());
            (handle, calls)
        });
        let mut waiting: Vec<_> = with_calls.filter(|(_, calls)| !calls.is_empty()).collect();
        waiting.sort_by_cached_key(|(handle, _)| handle.look(|task| task.status.timestamp.clone()));
        waiting
    }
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
                .map(|it| format!("{} {};", it.operation_id, it.approves))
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
