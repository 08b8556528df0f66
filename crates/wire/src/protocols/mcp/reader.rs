//! Reads the reply to one request: any notifications, and then the response.

use serde_json::Value;

use crate::event::{Delta, Kind, Part, StopReason, Target};
use crate::json::Json;
use crate::protocols::adapter::{EventReader, JsonEvent, Reading};
use crate::protocols::asked::Asked;
use crate::protocols::reply::{Reply, error_in, is_true, list, str_or_empty, text};

#[derive(Default)]
pub(super) struct McpReader {
    reply: Reply,
    rpc_id: Option<Value>,
}

impl EventReader for McpReader {
    fn expect(&mut self, _body: &str, asked: Option<&Asked>) {
        self.rpc_id = asked.and_then(|asked| asked.rpc_id.clone());
    }

    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        let root = event.root;
        if let Some(error) = error_in(root) {
            return Some(error);
        }
        let mut deltas = Vec::new();
        match root.get("result") {
            Some(result) if self.is_awaited(root) => self.read_result(result, &mut deltas),
            Some(_) => {}
            None => {
                root.get("method").or(root.get("jsonrpc"))?;
                deltas.extend(progress_in(root));
            }
        }
        Some(Reading::new(Kind::Chunk, deltas))
    }
}

impl McpReader {
    /// Whether a response has the request's id. The official clients take `"1"` for `1`.
    fn is_awaited(&self, response: Json<'_>) -> bool {
        let id = response.get("id").map(Json::to_text);
        match &self.rpc_id {
            None => true,
            Some(Value::String(sent)) => id.as_deref() == Some(sent),
            Some(sent) => id.as_deref() == Some(&sent.to_string()),
        }
    }

    fn read_result<'a>(&mut self, result: Json<'a>, deltas: &mut Vec<Delta<'a>>) {
        let of_prompt = list(result, "messages").filter_map(|message| message.get("content"));
        let blocks = list(result, "content").chain(list(result, "contents"));
        for block in blocks.chain(of_prompt) {
            self.read_block(block, deltas);
        }
        // A server that has both says the same in each.
        if self.reply.text_length == 0 {
            deltas.extend(
                result
                    .get("structuredContent")
                    .map(|data| self.reply.data(data)),
            );
        }
        deltas.push(Delta::Finish(match &*str_or_empty(result, "resultType") {
            _ if is_true(result, "isError") => StopReason::Error,
            "" | "complete" => StopReason::Stop,
            _ => StopReason::Other,
        }));
    }

    /// Reads text, a resource or an image. Each text starts on a line of its own.
    fn read_block<'a>(&mut self, block: Json<'a>, deltas: &mut Vec<Delta<'a>>) {
        let content = block.get("resource").unwrap_or(block);
        if content.get("text").is_none() {
            return deltas.push(self.reply.data(block));
        }
        if let Some((mut text, json)) = text(content, "text") {
            if self.reply.text_length > 0 {
                text.to_mut().insert(0, '\n');
            }
            deltas.push(self.reply.part(Part::of_text(text, json)));
        }
    }
}

/// Reads the words of a notification of progress, or of a line of the server's log.
fn progress_in(notification: Json<'_>) -> Option<Delta<'_>> {
    let params = notification.get("params")?;
    let json = match &*str_or_empty(notification, "method") {
        "notifications/progress" => params.get("message")?,
        "notifications/message" => params.get("data")?,
        _ => return None,
    };
    let parts = vec![Part::of_text(json.to_text(), json)];
    Some(Delta::content(Target::Progress, parts))
}
