//! The fields that the Python SDKs' models have.

use super::validation::Need::{Optional, Required};
use super::validation::ValueType::{Any, Either, Flag, List, Map, Object, OneOf, Text, Timestamp};
use super::validation::{Fields, Need, ValueType};

type Field = (&'static str, Need, ValueType);

const METADATA: Field = ("metadata", Optional, Map);
const EXTENSIONS: Field = ("extensions", Optional, List(&Text));

const fn text(name: &'static str) -> Field {
    (name, Optional, Text)
}

/// The pydantic models of 0.3 JSON-RPC. `kind` has a default, so it may be absent.
pub(super) mod tagged {
    use a2alab_wire::event::Kind;

    use super::*;

    /// The model of one kind of event.
    #[derive(Clone, Copy)]
    pub struct EventModel {
        pub kind: Kind,
        /// The value of the event's `kind` field.
        pub name: &'static str,
        pub fields: Fields,
    }

    pub const EVENTS: [EventModel; 4] = [
        EventModel {
            kind: Kind::Task,
            name: "task",
            fields: TASK,
        },
        EventModel {
            kind: Kind::Message,
            name: "message",
            fields: MESSAGE,
        },
        EventModel {
            kind: Kind::Status,
            name: "status-update",
            fields: STATUS_UPDATE,
        },
        EventModel {
            kind: Kind::Artifact,
            name: "artifact-update",
            fields: ARTIFACT_UPDATE,
        },
    ];

    pub fn model_named(name: &str) -> Option<EventModel> {
        EVENTS.into_iter().find(|model| model.name == name)
    }

    const fn kind(name: &'static [&'static str]) -> Field {
        ("kind", Optional, OneOf(name))
    }

    const TASK_ID: Field = ("taskId", Required, Text);
    const CONTEXT_ID: Field = ("contextId", Required, Text);
    const FILE: ValueType = Either(&[&[("bytes", Required, Text)], &[("uri", Required, Text)]]);
    const PARTS: Field = ("parts", Required, List(&PART));
    const PART: ValueType = Either(&[
        &[kind(&["text"]), ("text", Required, Text), METADATA],
        &[kind(&["file"]), ("file", Required, FILE), METADATA],
        &[kind(&["data"]), ("data", Required, Map), METADATA],
    ]);
    const ROLE: Field = ("role", Required, OneOf(&["user", "agent"]));
    const MESSAGE: Fields = &[
        kind(&["message"]),
        ("messageId", Required, Text),
        ROLE,
        PARTS,
        text("taskId"),
        text("contextId"),
        METADATA,
    ];
    const STATES: &[&str] = &[
        "submitted",
        "working",
        "input-required",
        "auth-required",
        "completed",
        "failed",
        "canceled",
        "rejected",
        "unknown",
    ];
    const STATUS: Field = (
        "status",
        Required,
        Object(&[
            ("state", Required, OneOf(STATES)),
            ("message", Optional, Object(MESSAGE)),
            text("timestamp"),
        ]),
    );
    const ARTIFACT: ValueType = Object(&[
        ("artifactId", Required, Text),
        PARTS,
        text("name"),
        text("description"),
        METADATA,
    ]);
    const TASK: Fields = &[
        kind(&["task"]),
        ("id", Required, Text),
        CONTEXT_ID,
        STATUS,
        ("artifacts", Optional, List(&ARTIFACT)),
        ("history", Optional, List(&Object(MESSAGE))),
        METADATA,
    ];
    const STATUS_UPDATE: Fields = &[
        kind(&["status-update"]),
        TASK_ID,
        CONTEXT_ID,
        STATUS,
        ("final", Required, Flag),
        METADATA,
    ];
    const ARTIFACT_UPDATE: Fields = &[
        kind(&["artifact-update"]),
        TASK_ID,
        CONTEXT_ID,
        ("artifact", Required, ARTIFACT),
        ("append", Optional, Flag),
        ("lastChunk", Optional, Flag),
        METADATA,
    ];
}

/// Builds the fields of a proto `StreamResponse`. The arguments give what differs between 0.3 and
/// 1.0.
macro_rules! stream_response {
    (parts: $parts_key:literal, part: $part:expr, final: $final:expr) => {{
        const PARTS: ValueType = List(&Object($part));
        const ROLE: Field = (
            "role",
            Optional,
            OneOf(&["ROLE_UNSPECIFIED", "ROLE_USER", "ROLE_AGENT"]),
        );
        const MESSAGE: ValueType = Object(&[
            text("messageId"),
            text("taskId"),
            text("contextId"),
            ROLE,
            ($parts_key, Optional, PARTS),
            METADATA,
            EXTENSIONS,
        ]);
        const STATE: Field = ("state", Optional, OneOf(PROTO_0_3_STATES));
        const STATUS: Field = (
            "status",
            Optional,
            Object(&[
                STATE,
                ("message", Optional, MESSAGE),
                ("timestamp", Optional, Timestamp),
            ]),
        );
        const ARTIFACT: ValueType = Object(&[
            text("artifactId"),
            text("name"),
            text("description"),
            ("parts", Optional, PARTS),
            METADATA,
            EXTENSIONS,
        ]);
        const TASK: Fields = &[
            text("id"),
            text("contextId"),
            STATUS,
            ("artifacts", Optional, List(&ARTIFACT)),
            ("history", Optional, List(&MESSAGE)),
            METADATA,
        ];
        const STATUS_UPDATE: Fields = &[
            text("taskId"),
            text("contextId"),
            STATUS,
            ("final", Optional, $final),
            METADATA,
        ];
        const ARTIFACT_UPDATE: Fields = &[
            text("taskId"),
            text("contextId"),
            ("artifact", Optional, ARTIFACT),
            ("append", Optional, Flag),
            ("lastChunk", Optional, Flag),
            METADATA,
        ];
        &[
            ("task", Optional, Object(TASK)),
            ("message", Optional, MESSAGE),
            ("statusUpdate", Optional, Object(STATUS_UPDATE)),
            ("artifactUpdate", Optional, Object(ARTIFACT_UPDATE)),
        ]
    }};
}

/// The state names of the 0.3 proto. 1.0 needs no such list: it is only parsed leniently, where a
/// state's name is not checked.
pub(super) const PROTO_0_3_STATES: &[&str] = &[
    "TASK_STATE_UNSPECIFIED",
    "TASK_STATE_SUBMITTED",
    "TASK_STATE_WORKING",
    "TASK_STATE_COMPLETED",
    "TASK_STATE_FAILED",
    "TASK_STATE_CANCELLED",
    "TASK_STATE_INPUT_REQUIRED",
    "TASK_STATE_REJECTED",
    "TASK_STATE_AUTH_REQUIRED",
];

pub(super) const PROTO_0_3: Fields = stream_response!(
    parts: "content",
    part: &[text("text"), ("file", Optional, Map), ("data", Optional, Map), METADATA],
    final: Flag
);
pub(super) const PROTO_1_0: Fields = stream_response!(
    parts: "parts",
    part: &[text("text"), text("raw"), text("url"), text("mediaType"), METADATA],
    final: Any
);
