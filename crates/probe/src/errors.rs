//! Checks that a refusal has the error that the specification gives it, in the binding and version
//! that are spoken.

use a2alab_wire::a2a::error_code::Code;
use a2alab_wire::a2a::{A2aVariant, Binding, Version};

use crate::conclusion::ProbeResult;
use crate::context::ProbeContext;
use crate::exchange::ProbeExchange;
use crate::report::ProbeOutcome;

impl ProbeExchange {
    /// Returns whether the response is the error `code`, as `protocol` spells it.
    pub fn has_error(&self, code: Code, protocol: A2aVariant) -> bool {
        let spelling = code.spelling();
        let error = self.reader().error().map(|error| &error.json);
        let has_reason = error.and_then(Code::of) == Some(code);
        let status = self.http_status().unwrap_or(0);
        match (protocol.binding, code) {
            (Binding::JsonRpc, _) => error.is_some_and(|error| error["code"] == spelling.json_rpc),
            (Binding::Grpc, Code::InvalidParams | Code::MethodNotFound) => {
                error.is_some_and(|error| error["code"] == spelling.grpc)
            }
            (Binding::Grpc, _) => has_reason,
            (_, Code::Parse | Code::InvalidParams) => matches!(status, 400 | 422),
            (_, Code::MethodNotFound) => matches!(status, 404 | 405 | 501),
            // Only 1.0 maps errors to HTTP, and 1.0.0 had other statuses than 1.0.1.
            (_, Code::TaskNotFound) => {
                status == 404 && (has_reason || protocol.version < Version::V10)
            }
            _ if protocol.version < Version::V10 => matches!(status, 400..=499 | 501),
            _ => has_reason,
        }
    }

    /// Returns whether the agent blames itself, which is never the right answer to a bad request.
    pub fn is_internal_error(&self) -> bool {
        let code = self.reader().error().map(|error| &error.json["code"]);
        let internal = Code::Internal.spelling();
        self.http_status() == Some(internal.http)
            || code.is_some_and(|code| {
                *code == internal.json_rpc || *code == internal.grpc || *code == "UNKNOWN"
            })
    }

    /// Ends the probe with the outcome `otherwise` unless the response is the error `code`.
    ///
    /// `request` describes what was sent, as the subject of "... got HTTP 500".
    pub fn expect_error(
        &self,
        request: &str,
        code: Code,
        protocol: A2aVariant,
        otherwise: ProbeOutcome,
    ) -> ProbeResult<()> {
        self.skip_if_rate_limited()?;
        if self.has_error(code, protocol) {
            return Ok(());
        }
        let expected = describe_error(code, protocol);
        let detail = format!("{request} got {}, not {expected}", self.describe());
        Err(self.conclude(otherwise, detail))
    }
}

impl ProbeContext {
    /// Checks that a request to a finished task got the error `code`. The specification only lists
    /// that error, so another one warns, unless it is an internal one.
    pub(crate) fn expect_finished_task_error(
        &self,
        exchange: &ProbeExchange,
        request: &str,
        code: Code,
    ) -> ProbeResult<()> {
        let otherwise = if exchange.is_internal_error() {
            self.fail_since_v1()
        } else {
            ProbeOutcome::Warn
        };
        exchange.expect_error(request, code, self.protocol, otherwise)
    }

    /// Checks that a request got the error `code`, which 1.0 requires and earlier versions advise.
    pub(crate) fn expect_error(
        &self,
        exchange: &ProbeExchange,
        request: &str,
        code: Code,
    ) -> ProbeResult<()> {
        exchange.expect_error(request, code, self.protocol, self.fail_since_v1())
    }
}

/// Describes how `protocol` spells the error `code`, such as "error -32001" or "HTTP 404".
pub(crate) fn describe_error(code: Code, protocol: A2aVariant) -> String {
    let spelling = code.spelling();
    // Only A2A's own errors have a reason. JSON-RPC's standard ones have lower codes.
    let has_reason = spelling.json_rpc > -32100 && protocol.version == Version::V10;
    let reason = if has_reason {
        format!(" with the reason {}", spelling.reason)
    } else {
        String::new()
    };
    match protocol.binding {
        Binding::JsonRpc => format!("error {}", spelling.json_rpc),
        Binding::Rest => format!("HTTP {}{reason}", spelling.http),
        Binding::Grpc => format!("{}{reason}", spelling.grpc),
    }
}
