//! Checks the form of an error: its message, its typed details, and its status.

use a2alab_wire::a2a::Binding;

use super::bad_requests::get_in_unknown_version;
use super::prelude::*;

const ERROR_INFO: &str = "type.googleapis.com/google.rpc.ErrorInfo";
const DOMAIN: &str = "a2a-protocol.org";

pub(super) async fn error_details(context: &ProbeContext) -> ProbeResult {
    context.require_v1("the details of an error")?;
    let mut checked = 0;
    let mut warning = None;
    for (description, code, reply) in provoke_errors(context).await {
        reply.skip_if_rate_limited()?;
        // A request that is not refused at all is the business of another probe.
        let Some(error) = reply.reader().error() else {
            if matches!(reply.http_status(), Some(400..500)) && !reply.refuses_credentials() {
                return Err(reply.fail(format!(
                    "{description} got {} with no `error` object",
                    reply.describe()
                )));
            }
            continue;
        };
        checked += 1;
        let refusal = Refusal {
            error: &error.json,
            status: reply.http_status().unwrap_or_default(),
            binding: context.protocol.binding,
        };
        let Some((outcome, fault)) = refusal.fault(code) else {
            continue;
        };
        let conclusion = reply.conclude(outcome, format!("the error for {description} {fault}"));
        if outcome == ProbeOutcome::Fail {
            return Err(conclusion);
        }
        warning.get_or_insert(conclusion);
    }
    match warning {
        Some(warning) => Err(warning),
        None if checked == 0 => Err(skip("no request was refused with an error")),
        None => Ok(pass(format!(
            "{checked} errors have a message, typed details and the right status"
        ))),
    }
}

/// Makes requests that should each be refused with the error that is given beside them.
async fn provoke_errors(context: &ProbeContext) -> Vec<(&'static str, Code, ProbeExchange)> {
    let unknown = random_id();
    let empty_send = context.write(Operation::Send, json!({}));
    let mut replies = vec![
        (
            "getting an unknown task",
            Code::TaskNotFound,
            context.get_task(&unknown).await,
        ),
        (
            "version 9.9",
            Code::VersionNotSupported,
            get_in_unknown_version(context).await,
        ),
        (
            "a send with no message",
            Code::InvalidParams,
            context.call_raw(empty_send).await,
        ),
    ];
    let first = context.first_reply().await;
    if let Some(id) = first.task_id().filter(|_| first.is_terminal()) {
        let canceled = context.cancel_task(id).await;
        replies.push((
            "canceling a finished task",
            Code::TaskNotCancelable,
            canceled,
        ));
        let subscribed = context.try_to_subscribe(id).await;
        replies.push((
            "subscribing to a finished task",
            Code::UnsupportedOperation,
            subscribed,
        ));
    }
    replies
}

/// An error as it came, in the JSON form of its binding.
struct Refusal<'a> {
    error: &'a Value,
    status: u16,
    binding: Binding,
}

impl Refusal<'_> {
    /// Returns the worst fault, in words that can follow "the error". `expected` is the error that
    /// the request calls for.
    fn fault(&self, expected: Code) -> Option<(ProbeOutcome, String)> {
        let fail = |fault: String| Some((ProbeOutcome::Fail, fault));
        if self.error["message"]
            .as_str()
            .is_none_or(|message| message.trim().is_empty())
        {
            return fail("has no message".to_owned());
        }
        let key = if self.binding == Binding::JsonRpc {
            "data"
        } else {
            "details"
        };
        let details = match &self.error[key] {
            Value::Null => &[],
            Value::Array(details) if details.iter().all(|detail| detail["@type"].is_string()) => {
                &details[..]
            }
            _ => {
                return fail(format!(
                    "has `{key}` that is not an array of objects with an `@type`"
                ));
            }
        };
        let is_in_stream = self.status == 200;
        if self.binding == Binding::Rest && !is_in_stream && self.error["code"] != self.status {
            return fail(format!(
                "has the `code` {} under HTTP {}",
                self.error["code"], self.status
            ));
        }

        let code = Code::of(self.error).unwrap_or(expected);
        let spelling = code.spelling();
        // Only A2A's own errors have a reason. JSON-RPC's standard ones have lower codes.
        if spelling.json_rpc <= -32100 {
            return None;
        }
        // JSON-RPC has a code for each error, so there the reason is only advised.
        let level = if self.binding == Binding::JsonRpc {
            ProbeOutcome::Warn
        } else {
            ProbeOutcome::Fail
        };
        let Some(info) = details.iter().find(|detail| detail["@type"] == ERROR_INFO) else {
            return Some((level, format!("has no `google.rpc.ErrorInfo` in `{key}`")));
        };
        if info["reason"] != spelling.reason || info["domain"] != DOMAIN {
            let fault = format!(
                "has no `ErrorInfo` with the reason {} and the domain {DOMAIN}",
                spelling.reason
            );
            return Some((level, fault));
        }
        self.wrong_status(code).and_then(fail)
    }

    /// Describes a status that neither 1.0.1 nor 1.0.0 gives the error `code`.
    fn wrong_status(&self, code: Code) -> Option<String> {
        let spelling = code.spelling();
        match (self.binding, code) {
            (Binding::JsonRpc, _) => None,
            (Binding::Rest, Code::TaskNotCancelable) if self.status == 409 => None,
            (Binding::Rest, Code::UnsupportedOperation) if self.status == 200 => None,
            (Binding::Rest, _) => (self.status != spelling.http)
                .then(|| format!("has HTTP {}, not {}", self.status, spelling.http)),
            (Binding::Grpc, Code::UnsupportedOperation | Code::VersionNotSupported)
                if self.error["code"] == "UNIMPLEMENTED" =>
            {
                None
            }
            (Binding::Grpc, _) => (self.error["code"] != spelling.grpc).then(|| {
                format!(
                    "has the status {}, not {}",
                    self.error["code"], spelling.grpc
                )
            }),
        }
    }
}
