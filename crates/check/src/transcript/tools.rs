//! The tool calls of a turn, put together from their pieces and matched with their results.

use std::time::Duration;

use a2alab_wire::decoder::Event;
use a2alab_wire::event::{Kind, ToolUse};
use indexmap::IndexSet;

/// How many of the latest calls are searched for the one that a result belongs to.
const SEARCHED: usize = 256;

/// One call of a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolCall {
    pub id: Option<String>,
    pub name: String,
    /// The arguments as they were sent, which should be JSON.
    pub arguments: String,
    /// JSON that a model's provider wants sent back with the call.
    pub provider_data: Option<String>,
    pub called_at: Option<Duration>,
    pub has_result: bool,
    pub result_at: Option<Duration>,
}

/// The tools that a turn named, and its calls to them.
#[derive(Debug, Default)]
pub struct Tools {
    /// The name in every call and result, each once.
    pub names: IndexSet<String>,
    /// The numbers of the events that show tool activity.
    pub events: Vec<u32>,
    pub calls: Vec<ToolCall>,
    /// Roughly how many bytes `calls` holds.
    pub size: usize,
}

impl Tools {
    /// Takes in some tool uses of an event. The first `known` calls came in earlier events.
    #[inline]
    pub(super) fn observe(&mut self, event: &Event<'_>, uses: &[ToolUse], known: usize) {
        if uses.is_empty() {
            return;
        }
        self.events.push(event.number);
        for tool in uses {
            if !tool.name.is_empty() {
                self.names.insert(tool.name.clone());
            }
            if tool.is_result {
                self.add_result(event, tool);
            } else if !self.is_repeat(event, tool, known) {
                self.add_call(event, tool);
            }
        }
    }

    /// Whether a whole call was seen before. Snapshots list again what was streamed.
    fn is_repeat(&self, event: &Event<'_>, tool: &ToolUse, known: usize) -> bool {
        let recent = self.calls.iter().enumerate().rev().take(SEARCHED);
        let mut same = recent.filter(|(_, call)| call.name == tool.name && call.id == tool.id);
        tool.position.is_none()
            && same.any(|(index, call)| {
                let has_the_same_arguments = call.arguments == tool.arguments;
                if event.kind == Kind::Task {
                    index < known || call.id.is_some() || has_the_same_arguments
                } else {
                    call.id.is_some() && !call.has_result && has_the_same_arguments
                }
            })
    }

    fn add_call(&mut self, event: &Event<'_>, tool: &ToolUse) {
        let position = tool.position.unwrap_or(usize::MAX).min(self.calls.len());
        if position == self.calls.len() {
            self.size += size_of::<ToolCall>() + tool.id.as_ref().map_or(0, String::len);
            self.calls.push(ToolCall {
                id: tool.id.clone(),
                called_at: event.at,
                ..ToolCall::default()
            });
        }
        let call = &mut self.calls[position];
        if call.name.is_empty() {
            call.name.clone_from(&tool.name);
        }
        call.arguments.push_str(&tool.arguments);
        self.size += tool.name.len() + tool.arguments.len();
        if let Some(data) = &tool.provider_data {
            self.size += data.len();
            call.provider_data = Some(data.clone());
        }
    }

    /// Gives a result to the call with its id, or else to the oldest open call of that tool.
    fn add_result(&mut self, event: &Event<'_>, result: &ToolUse) {
        let recent = self.calls.len().saturating_sub(SEARCHED);
        let mut open = self.calls[recent..]
            .iter_mut()
            .filter(|call| !call.has_result);
        let answered = open.find(|call| match (&call.id, &result.id) {
            (Some(id), Some(named)) => id == named,
            _ => call.name == result.name,
        });
        if let Some(call) = answered {
            call.has_result = true;
            call.result_at = event.at;
        }
    }
}
