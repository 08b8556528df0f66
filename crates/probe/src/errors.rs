//! Holds a refusal to the error that the specification gives it in the binding and version spoken.

use a2alab_wire::a2a::error_code::Code;
use a2alab_wire::a2a::{A2aVariant, Binding, Version};

use crate::Outcome;
use crate::exchange::Exchange;
use crate::verdict::{Checked, skip};

impl Exchange {
    pub fn has_error(&self, code: Code, protocol: A2aVariant) -> bool {
        let spelling = code.spelling();
        let error = self.reader().error().map(|error| &error.json);
        let has_reason = error.and_then(Code::of) == Some(code);
        let status = self.response.as_ref().map_or(0, |response| response.status);
        match (protocol.binding, code) {
            (Binding::JsonRpc, _) => error.is_some_and(|error| error["code"] == spelling.json_rpc),
            (Binding::Grpc, Code::InvalidParams | Code::MethodNotFound) => {
                error.is_some_and(|it| it["code"] == spelling.grpc)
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

    /// `what` is the request, as the subject of "got".
    pub fn expect_error(
        &self,
        what: &str,
        code: Code,
        protocol: A2aVariant,
        otherwise: Outcome,
    ) -> Checked<()> {
        if self
            .response
            .as_ref()
            .is_some_and(|response| response.status == 429)
        {
            return Err(skip("the agent is limiting requests"));
        }
        let detail = || {
            format!(
                "{what} got {}, not {}",
                self.described(),
                expected(code, protocol)
            )
        };
        if self.has_error(code, protocol) {
            Ok(())
        } else {
            Err(self.judged(otherwise, detail()))
        }
    }
}

pub(crate) fn expected(code: Code, protocol: A2aVariant) -> String {
    let spelling = code.spelling();
    let is_a2as_own = spelling.json_rpc > -32100 && protocol.version == Version::V10;
    let reason = if is_a2as_own {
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
