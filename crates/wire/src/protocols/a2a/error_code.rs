//! A2A's errors, and what each binding calls them (A2A 1.0 §5.4).

use serde_json::Value;

/// An error that A2A defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Parse,
    InvalidRequest,
    MethodNotFound,
    InvalidParams,
    Internal,
    TaskNotFound,
    TaskNotCancelable,
    PushNotSupported,
    UnsupportedOperation,
    ExtendedCardNotConfigured,
    ExtensionSupportRequired,
    VersionNotSupported,
}

/// What each binding calls one error.
#[derive(Clone, Copy, Debug)]
pub struct Spelling {
    code: Code,
    pub json_rpc: i32,
    pub http: u16,
    pub grpc: &'static str,
    pub reason: &'static str,
}

const fn row(
    code: Code,
    json_rpc: i32,
    http: u16,
    grpc: &'static str,
    reason: &'static str,
) -> Spelling {
    Spelling {
        code,
        json_rpc,
        http,
        grpc,
        reason,
    }
}

/// The names of each error, in the order of [`Code`].
const SPELLINGS: [Spelling; 12] = [
    row(
        Code::Parse,
        -32700,
        400,
        "INVALID_ARGUMENT",
        "INVALID_REQUEST",
    ),
    row(
        Code::InvalidRequest,
        -32600,
        400,
        "INVALID_ARGUMENT",
        "INVALID_REQUEST",
    ),
    row(
        Code::MethodNotFound,
        -32601,
        404,
        "UNIMPLEMENTED",
        "METHOD_NOT_FOUND",
    ),
    row(
        Code::InvalidParams,
        -32602,
        400,
        "INVALID_ARGUMENT",
        "INVALID_PARAMS",
    ),
    row(Code::Internal, -32603, 500, "INTERNAL", "INTERNAL_ERROR"),
    row(
        Code::TaskNotFound,
        -32001,
        404,
        "NOT_FOUND",
        "TASK_NOT_FOUND",
    ),
    row(
        Code::TaskNotCancelable,
        -32002,
        400,
        "FAILED_PRECONDITION",
        "TASK_NOT_CANCELABLE",
    ),
    row(
        Code::PushNotSupported,
        -32003,
        400,
        "FAILED_PRECONDITION",
        "PUSH_NOTIFICATION_NOT_SUPPORTED",
    ),
    row(
        Code::UnsupportedOperation,
        -32004,
        400,
        "FAILED_PRECONDITION",
        "UNSUPPORTED_OPERATION",
    ),
    row(
        Code::ExtendedCardNotConfigured,
        -32007,
        400,
        "FAILED_PRECONDITION",
        "EXTENDED_AGENT_CARD_NOT_CONFIGURED",
    ),
    row(
        Code::ExtensionSupportRequired,
        -32008,
        400,
        "FAILED_PRECONDITION",
        "EXTENSION_SUPPORT_REQUIRED",
    ),
    row(
        Code::VersionNotSupported,
        -32009,
        400,
        "FAILED_PRECONDITION",
        "VERSION_NOT_SUPPORTED",
    ),
];

impl Code {
    pub fn spelling(self) -> Spelling {
        SPELLINGS[self as usize]
    }

    /// Reads a JSON-RPC error or a `google.rpc.Status`. The latter is known by its reason, not its status.
    pub fn of(error: &Value) -> Option<Self> {
        let reason = error["details"]
            .as_array()
            .into_iter()
            .flatten()
            .find_map(|detail| detail["reason"].as_str());
        let is_it = |row: &&Spelling| error["code"] == row.json_rpc || reason == Some(row.reason);
        SPELLINGS.iter().rfind(is_it).map(|row| row.code)
    }
}
