//! Reads Gemini's replies. Every event of a stream has the shape of a whole one.

use super::partial_arguments::ArgumentWriter;
use crate::event::{Delta, Kind, StopReason, Usage};
use crate::json::Json;
use crate::protocols::adapter::{EventReader, JsonEvent, Reading};
use crate::protocols::reply::{
    Reply, error_in, first_choice, is_true, list, more_arguments, number, owned_text, reasoning,
    str_or_empty, text, total,
};

/// An event has at least one of these.
const EVENT_KEYS: [&str; 5] = [
    "candidates",
    "promptFeedback",
    "usageMetadata",
    "modelVersion",
    "responseId",
];
/// The keys of the parts that are an answer, though not text.
const DATA_KEYS: [&str; 4] = [
    "inlineData",
    "fileData",
    "executableCode",
    "codeExecutionResult",
];

#[derive(Default)]
pub(super) struct GeminiReader {
    reply: Reply,
    /// Set while the arguments of the latest call come in pieces.
    open_call: Option<ArgumentWriter>,
}

impl EventReader for GeminiReader {
    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        let root = event.root;
        if let Some(error) = error_in(root) {
            return Some(error);
        }
        EVENT_KEYS.iter().find_map(|key| root.get(key))?;

        let mut deltas = Vec::new();
        if let Some(candidate) = first_choice(root, "candidates") {
            let content = candidate.get("content").into_iter();
            for part in content.flat_map(|content| list(content, "parts")) {
                self.read_part(part, &mut deltas);
            }
            match &*str_or_empty(candidate, "finishReason") {
                "" | "FINISH_REASON_UNSPECIFIED" => {}
                reason => deltas.push(self.reply.finish(StopReason::read(reason))),
            }
        }
        let feedback = root.get("promptFeedback");
        if feedback.is_some_and(|feedback| text(feedback, "blockReason").is_some()) {
            deltas.push(Delta::Finish(StopReason::ContentFilter));
        }
        deltas.extend(root.get("usageMetadata").and_then(read_usage));
        Some(Reading::new(Kind::Chunk, deltas))
    }
}

impl GeminiReader {
    fn read_part<'a>(&mut self, part: Json<'a>, deltas: &mut Vec<Delta<'a>>) {
        if let Some(call) = part.get("functionCall") {
            self.read_call(call, deltas);
        } else if is_true(part, "thought") {
            deltas.extend(reasoning(part, "text"));
        } else if DATA_KEYS.iter().any(|key| part.get(key).is_some()) {
            deltas.push(self.reply.data(part));
        } else {
            deltas.extend(self.reply.text(part, "text"));
        }
    }

    /// Reads a whole call, or one of the pieces in which Vertex AI can send one.
    fn read_call(&mut self, call: Json<'_>, deltas: &mut Vec<Delta<'_>>) {
        let will_continue = is_true(call, "willContinue");
        if let Some((name, _)) = text(call, "name") {
            self.close_call(deltas);
            let arguments = if will_continue || call.get("partialArgs").is_some() {
                self.open_call = Some(ArgumentWriter::default());
                "{".to_owned()
            } else {
                owned_text(call, "args").unwrap_or_else(|| "{}".to_owned())
            };
            let id = owned_text(call, "id");
            deltas.push(self.reply.call(id, name.into_owned(), arguments));
        }
        if let Some(writer) = &mut self.open_call {
            for piece in list(call, "partialArgs") {
                deltas.push(more_arguments(self.reply.calls - 1, writer.write(piece)));
            }
        }
        if !will_continue {
            self.close_call(deltas);
        }
    }

    fn close_call(&mut self, deltas: &mut Vec<Delta<'_>>) {
        if let Some(writer) = self.open_call.take() {
            deltas.push(more_arguments(self.reply.calls - 1, writer.finish()));
        }
    }
}

/// Thoughts count as output, as they do in the other APIs. Early events may have no counts yet.
fn read_usage(usage: Json<'_>) -> Option<Delta<'static>> {
    let input_tokens = number(usage, "promptTokenCount");
    let output_counts = ["candidatesTokenCount", "thoughtsTokenCount"];
    let output_tokens = total(output_counts.map(|key| number(usage, key)));
    input_tokens.or(output_tokens)?;
    Some(Delta::Usage(Usage {
        input_tokens,
        output_tokens,
    }))
}
