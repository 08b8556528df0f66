//! The types of event: what each does, and the fields that the client requires of it.

use crate::protocols::fields::Form::{self, Any, Boolean, Integer, List, Object, OneOf, Text};
use crate::protocols::fields::{Field, optional, required};

pub(super) struct EventType {
    pub name: &'static str,
    pub effect: Effect,
    pub fields: &'static [Field],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    StartRun,
    FinishRun,
    FailRun,
    Piece(Item, Action),
    /// It opens its item if need be, and adds to it. The next other event closes that.
    Chunk(Item),
    ToolResult,
    Messages,
    WholeState,
    StatePatch,
    Custom,
    Activity,
    /// It shows nothing, and may come between two chunks.
    Nothing,
}

/// Something that is opened and closed under an id, in the order in which the client misses its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Item {
    Step,
    Message,
    Reasoning,
    ReasoningSpan,
    ToolCall,
    Subagent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Open,
    Add,
    Close,
}

impl Item {
    pub const ALL: [Self; 6] = [
        Self::Step,
        Self::Message,
        Self::Reasoning,
        Self::ReasoningSpan,
        Self::ToolCall,
        Self::Subagent,
    ];

    /// The client's word for it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Step => "step",
            Self::Message => "text message",
            Self::Reasoning => "reasoning message",
            Self::ReasoningSpan => "reasoning span",
            Self::ToolCall => "tool call",
            Self::Subagent => "subagent",
        }
    }

    pub fn id_key(self) -> &'static str {
        match self {
            Self::Step => "stepName",
            Self::Message | Self::Reasoning | Self::ReasoningSpan => "messageId",
            Self::ToolCall => "toolCallId",
            Self::Subagent => SUBAGENT_KEY,
        }
    }
}

/// The key that names the subagent whose event it is.
pub(super) const SUBAGENT_KEY: &str = "subagentRunId";

/// The fields that any event may have.
pub(super) const COMMON_FIELDS: &[Field] = &[
    optional("timestamp", Integer),
    optional("metadata", Object(&[])),
    optional(SUBAGENT_KEY, Text).or_null(),
];

const MESSAGE_ID: Field = required("messageId", Text);
const CALL_ID: Field = required("toolCallId", Text);
const SUBAGENT_ID: Field = required(SUBAGENT_KEY, Text);
const DELTA: Field = required("delta", Text);
const NAME: Field = optional("name", Text);
const PARENT: Field = optional("parentMessageId", Text).or_null();
const ROLE: Field = optional("role", OneOf(&["developer", "system", "assistant", "user"]));
const THREAD_ID: Field = required("threadId", Text);
const RUN_ID: Field = required("runId", Text);
const ID: Field = required("id", Text);
const ACTIVITY_TYPE: Field = required("activityType", Text);

const WITH_VALUE: &[Field] = &[required("path", Text), required("value", Any).or_null()];
const WITH_SOURCE: &[Field] = &[required("path", Text), required("from", Text)];
const PATCH: Form = List(&Form::Tagged(
    "op",
    &[
        ("add", WITH_VALUE),
        ("replace", WITH_VALUE),
        ("test", WITH_VALUE),
        ("move", WITH_SOURCE),
        ("copy", WITH_SOURCE),
        ("remove", &[required("path", Text)]),
    ],
));

const FUNCTION: &[Field] = &[required("name", Text), required("arguments", Text)];
const TOOL_CALL: Form = Object(&[
    ID,
    required("type", OneOf(&["function"])),
    required("function", Object(FUNCTION)),
]);
const WITH_TEXT: &[Field] = &[ID, NAME, required("content", Text)];
const RICH_CONTENT: Field = required("content", Form::TextOrList);
#[rustfmt::skip]
const MESSAGES: Form = List(&Form::Tagged("role", &[
    ("assistant", &[ID, NAME, optional("content", Text), optional("toolCalls", List(&TOOL_CALL))]),
    ("user", &[ID, NAME, RICH_CONTENT]),
    ("tool", &[ID, RICH_CONTENT, CALL_ID, optional("error", Text)]),
    ("system", WITH_TEXT),
    ("developer", WITH_TEXT),
    ("reasoning", &[ID, required("content", Text)]),
    ("activity", &[ID, ACTIVITY_TYPE, required("content", Object(&[]))]),
]));

const INTERRUPT: Form = Object(&[ID, required("reason", Text), optional("message", Text)]);
const OUTCOME: Form = Form::Tagged(
    "type",
    &[("interrupt", &[required("interrupts", List(&INTERRUPT))])],
);
const USAGE: Field = optional("usage", List(&Object(&[])));

macro_rules! event_types {
    ($($name:ident $effect:expr => [$($field:expr),*];)+) => {
        &[$(EventType { name: stringify!($name), effect: $effect, fields: &[$($field),*] }),+]
    };
}

use Action::{Add, Close, Open};
use Effect::{Chunk, Piece};

/// The commonest come first. The client converts those named `THINKING`, which have no ids.
const ALL: &[EventType] = event_types! {
    TEXT_MESSAGE_CONTENT Piece(Item::Message, Add) => [MESSAGE_ID, DELTA];
    TEXT_MESSAGE_CHUNK Chunk(Item::Message) => [optional("messageId", Text), optional("delta", Text), ROLE, NAME];
    TEXT_MESSAGE_START Piece(Item::Message, Open) => [MESSAGE_ID, ROLE, NAME];
    TEXT_MESSAGE_END Piece(Item::Message, Close) => [MESSAGE_ID];
    TOOL_CALL_ARGS Piece(Item::ToolCall, Add) => [CALL_ID, DELTA];
    TOOL_CALL_CHUNK Chunk(Item::ToolCall) => [optional("toolCallId", Text), optional("toolCallName", Text), optional("delta", Text), PARENT];
    TOOL_CALL_START Piece(Item::ToolCall, Open) => [CALL_ID, required("toolCallName", Text), PARENT];
    TOOL_CALL_END Piece(Item::ToolCall, Close) => [CALL_ID];
    TOOL_CALL_RESULT Effect::ToolResult => [MESSAGE_ID, CALL_ID, RICH_CONTENT, optional("role", OneOf(&["tool"])).or_null()];
    REASONING_MESSAGE_CONTENT Piece(Item::Reasoning, Add) => [MESSAGE_ID, DELTA];
    REASONING_MESSAGE_CHUNK Chunk(Item::Reasoning) => [optional("messageId", Text), optional("delta", Text)];
    REASONING_MESSAGE_START Piece(Item::Reasoning, Open) => [MESSAGE_ID, required("role", OneOf(&["reasoning"]))];
    REASONING_MESSAGE_END Piece(Item::Reasoning, Close) => [MESSAGE_ID];
    REASONING_START Piece(Item::ReasoningSpan, Open) => [MESSAGE_ID];
    REASONING_END Piece(Item::ReasoningSpan, Close) => [MESSAGE_ID];
    REASONING_ENCRYPTED_VALUE Effect::Nothing => [required("subtype", OneOf(&["tool-call", "message"])), required("entityId", Text), required("encryptedValue", Text)];
    RUN_STARTED Effect::StartRun => [THREAD_ID, RUN_ID, optional("parentRunId", Text).or_null(), optional("input", Object(&[])).or_null()];
    RUN_FINISHED Effect::FinishRun => [THREAD_ID, RUN_ID, optional("outcome", OUTCOME).or_null(), USAGE];
    RUN_ERROR Effect::FailRun => [required("message", Text), optional("code", Text), USAGE.or_null()];
    STEP_STARTED Piece(Item::Step, Open) => [required("stepName", Text)];
    STEP_FINISHED Piece(Item::Step, Close) => [required("stepName", Text)];
    STATE_SNAPSHOT Effect::WholeState => [required("snapshot", Any).or_null()];
    STATE_DELTA Effect::StatePatch => [required("delta", PATCH)];
    MESSAGES_SNAPSHOT Effect::Messages => [required("messages", MESSAGES)];
    ACTIVITY_SNAPSHOT Effect::Activity => [MESSAGE_ID, ACTIVITY_TYPE, required("content", Object(&[])), optional("replace", Boolean)];
    ACTIVITY_DELTA Effect::Nothing => [MESSAGE_ID, ACTIVITY_TYPE, required("patch", PATCH)];
    SUBAGENT_STARTED Piece(Item::Subagent, Open) => [SUBAGENT_ID, required("name", Text), optional("description", Text)];
    SUBAGENT_FINISHED Piece(Item::Subagent, Close) => [SUBAGENT_ID, optional("outcome", Form::Tagged("type", &[]))];
    SUBAGENT_ERROR Piece(Item::Subagent, Close) => [SUBAGENT_ID, required("message", Text), optional("code", Text)];
    CUSTOM Effect::Custom => [required("name", Text), required("value", Any).or_null()];
    RAW Effect::Nothing => [required("event", Any).or_null(), optional("source", Text)];
    THINKING_START Piece(Item::ReasoningSpan, Open) => [];
    THINKING_END Piece(Item::ReasoningSpan, Close) => [];
    THINKING_TEXT_MESSAGE_START Piece(Item::Reasoning, Open) => [];
    THINKING_TEXT_MESSAGE_CONTENT Piece(Item::Reasoning, Add) => [DELTA];
    THINKING_TEXT_MESSAGE_END Piece(Item::Reasoning, Close) => [];
};

pub(super) fn find(name: &str) -> Option<&'static EventType> {
    ALL.iter().find(|known| known.name == name)
}
