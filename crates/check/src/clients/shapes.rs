//! The fields that the Python SDKs' models have.

use super::validation::Need::{Optional, Required};
use super::validation::Value::{Any, Either, Flag, List, Map, Object, OneOf, Text, Timestamp};
use super::validation::{Fields, Need, Value};

type Field = (&'static str, Need, Value);

const METADATA: Field = ("metadata", Optional, Map);
const EXTENSIONS: Field = ("extensions", Optional, List(&Text));

const fn text(name: &'static str) -> Field {
    (name, Optional, Text)
}

/// The pydantic models of 0.3 JSON-RPC. `kind` has a default, so it may be absent.
pub(super) mod tagged {
    use a2alab_wire::event::Kind;

    use super::*;

    pub const EVENTS: [(Kind, &str, Fields); 4] = [
        (Kind::Task, "task", TASK),
        (Kind::Message, "message", MESSAGE),
        (Kind::Status, "status-update", STATUS_UPDATE),
        (Kind::Artifact, "artifact-update", ARTIFACT_UPDATE),
    ];

    const fn kind(name: &'static [&'static str]) -> Field {
        ("kind", Optional, OneOf(name))
    }

    const TASK_ID: Field = ("taskId", Required, Text);
    const CONTEXT_ID: Field = ("contextId", Required, Text);
    const FILE: Value = Either(&[&[("bytes", Required, Text)], &[("uri", Required, Text)]]);
    const PARTS: Field = ("parts", Required, List(&PART));
    const PART: Value = Either(&[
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
    const ARTIFACT: Value = Object(&[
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

/// The two protos differ in a few fields, which are given as arguments.
macro_rules! stream_response {
    (parts: $parts_key:literal, part: $part:expr, final: $final:expr) => {{
        const PARTS: Value = List(&Object($part));
        const ROLE: Field = (
            "role",
            Optional,
            OneOf(&["ROLE_UNSPECIFIED", "ROLE_USER", "ROLE_AGENT"]),
        );
        const MESSAGE: Value = Object(&[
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
        const ARTIFACT: Value = Object(&[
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

/// 1.0 is only ever parsed leniently, where a state's name is not checked.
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

pub(super) const PROTO_0_3: Fields = stream_response!(parts: "content", part: &[text("text"), ("file", Optional, Map), ("data", Optional, Map), METADATA], final: Flag);
pub(super) const PROTO_1_0: Fields = stream_response!(parts: "parts", part: &[text("text"), text("raw"), text("url"), text("mediaType"), METADATA], final: Any);
