use foldhash::HashSet;

use crate::rules::prelude::*;
use crate::summary::{Digest, SentPart};

declare_rule! {
    /// A service never gives its model a part of the user's message.
    ///
    /// Fires when a text, data or file part is in none of the requests that the service made for that
    /// turn. Often it reads only the first part, or only the text.
    ///
    /// It does not fire if the service called no model, or gave the part to a peer or a tool. A file
    /// counts as given if a request has any attachment, the file's name, or much more text than the
    /// message.
    id: "input-dropped",
    level: Severity::Warning,
    group: Group::Hops,
    scope: Scope::Agents,
    effect: "an answer that ignores a part of what was asked or attached",
    fix: "go through all parts of the message, and give the model each text, data and file; or refuse a part that the agent cannot take",
}

/// A request that has this many more bytes of user text than the message may hold a file's text.
const EXTRACT_LENGTH: usize = 200;

#[derive(Default)]
pub(in crate::rules) struct HopChecker;

impl HopCheck for HopChecker {
    fn hop(&mut self, hop: Hop<'_>) -> Option<HopDraft> {
        // A message to a waiting task may be a decision, which is for the agent and not its model.
        let begins_a_task = hop.summary.request.task.is_none();
        let has_read_calls = hop.model_calls().any(|model| model.asked().is_some());
        if !hop.is_completed_turn() || !begins_a_task || !has_read_calls {
            return None;
        }
        let listed = hop.summary.request.message.iter();
        let listed: Vec<_> = listed.flat_map(|message| &message.parts).collect();
        let only_text = SentPart::of_text(hop.run.message.as_deref().unwrap_or_default());
        let parts = if listed.is_empty() {
            vec![&only_text]
        } else {
            listed
        };

        let passed_on = words_passed_on(hop);
        let is_given = |part: &SentPart| {
            let found = part.words.iter().filter(|word| passed_on.contains(word));
            let has_its_words = found.count() * 2 >= part.words.len();
            if part.is_file {
                (has_its_words && !part.words.is_empty()) || may_have_a_file(hop)
            } else {
                has_its_words
            }
        };
        let dropped = parts.into_iter().find(|part| !is_given(part))?;
        let message = format!("{} never gave its model {}", hop.name(), dropped.described);
        Some(HopDraft::new(&RULE, Draft::new(message)))
    }
}

/// Returns the words in all requests that `hop` made.
fn words_passed_on(hop: Hop<'_>) -> HashSet<Digest> {
    let mut words = HashSet::default();
    for call in hop.children() {
        words.extend(call.prompt.words().map(Digest::of));
        words.extend(call.asked_words().words().map(Digest::of));
        let parts = call.summary.request.message.iter();
        words.extend(
            parts
                .flat_map(|sent| &sent.parts)
                .flat_map(|part| &part.words),
        );
    }
    words
}

fn may_have_a_file(hop: Hop<'_>) -> bool {
    let own_length = hop.run.message.as_ref().map_or(0, String::len);
    hop.children().any(|call| {
        let mut sent = call.summary.request.message.iter();
        let length = call.run.message.as_ref().map_or(0, String::len);
        call.run.is_plain_http()
            || call.asked().is_some_and(|asked| asked.attachments > 0)
            || sent.any(|sent| sent.parts.iter().any(|part| part.is_file))
            || length >= own_length + EXTRACT_LENGTH
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::hops::*;

    fn asked(part: serde_json::Value, call: TestHop) -> TestHop {
        front(ANSWER, [call.says(ANSWER)]).with_part(part)
    }

    #[test]
    fn a_part_that_no_request_has_is_dropped() {
        for part in [
            json!({"text": "I travel with a bicycle and two dogs."}),
            json!({"data": {"passengers": 14, "vehicle": "bicycle"}}),
            json!({"raw": "iVBORw0KGgo=", "filename": "ticket.png", "mediaType": "image/png"}),
        ] {
            fires(asked(part, model(ASK)), &RULE, "front", "front");
        }
        let ignored = front(ANSWER, [model("Say something nice.").says(ANSWER)]);
        fires(&ignored, &RULE, "front", "front");
    }

    #[test]
    fn a_part_may_be_passed_on_in_any_form() {
        let data = json!({"data": {"passengers": 14, "vehicle": "bicycle"}});
        let file = json!({"raw": "iVBORw0KGgo=", "filename": "ticket.png"});
        for system in [
            asked(
                data.clone(),
                model(&format!("{ASK} We are 14, with a bicycle.")),
            ),
            asked(data.clone(), agent("sub", ASK)),
            asked(file.clone(), model(ASK).with_image()),
            asked(file.clone(), model(&format!("{ASK} Attached: ticket.png"))),
            asked(
                file,
                model(&format!("{ASK} {}", "A line of the file. ".repeat(20))),
            ),
            front(ANSWER, [model("Answer the user.").system(ASK).says(ANSWER)]),
            front(ANSWER, [model(&ASK.to_uppercase()).says(ANSWER)]),
        ] {
            is_clean(&system);
        }
    }
}
