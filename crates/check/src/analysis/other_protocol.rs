//! Suggests `--protocol` where a request went to an endpoint that speaks something else.

use a2alab_wire::protocols::{ChatProtocol, Protocol};

use crate::exchange::ExchangeInfo;
use crate::report::{Finding, NoReply, Run, Severity};
use crate::summary::RecordedBy;
use crate::transcript::Transcript;

/// Puts the suggestion into the fix of the run's first error.
pub(super) fn suggest(run: &mut Run, exchange: &ExchangeInfo, transcript: &Transcript) {
    let (Some(protocol), Some(request)) = (exchange.protocol, &exchange.request) else {
        return;
    };
    let is_a2a = matches!(protocol, Protocol::A2a(_));
    // The clients of pages skip events that they do not know, so those count as a reply.
    let has_reply = if is_a2a {
        transcript.reply_events > 0
    } else {
        !run.answer.is_empty() || run.passed()
    };
    // With these, a server refuses a body that it cannot read, or fails on it.
    let may_be_another = matches!(
        run.http_status,
        Some(200 | 400 | 404 | 405 | 415 | 422 | 500)
    );
    let is_our_message = RecordedBy::of(request) == RecordedBy::Client && exchange.prompt.is_some();
    if !may_be_another || !is_our_message || has_reply {
        return;
    }
    let body = String::from_utf8_lossy(&exchange.body_sample);
    // Other servers may quote our request in an error, but only one of JSON-RPC answers so.
    if run.http_status == Some(200) && body.contains("jsonrpc") {
        return;
    }
    let path = request.url.splitn(4, '/').nth(3).unwrap_or_default();
    let by_body = ChatProtocol::suggested_by(&body);
    let guess = match protocol {
        Protocol::A2a(_) => ChatProtocol::suggested_by(&format!("/{path}")).or(by_body),
        Protocol::Other(named) => {
            let is_unread = protocol
                .chat_endpoint()
                .is_some_and(|endpoint| !endpoint.is_suggested_by(&body));
            by_body.filter(|guess| is_unread && guess.id.id() != named.id())
        }
    };
    if guess.is_none() && (exchange.card.is_some() || !is_a2a) {
        return;
    }
    let with_advice = |fix: &str| match guess {
        Some(ChatProtocol { id, .. }) => format!(
            "this endpoint seems to speak {id}: pass --protocol {}, or give the suite that `protocol`",
            id.id()
        ),
        None => format!(
            "{fix}; if it is no A2A agent, name its protocol with --protocol {}",
            ChatProtocol::names().join("|")
        ),
    };
    let is_an_error = |finding: &&mut Finding| finding.severity == Severity::Error;
    if let Some(finding) = run.findings.iter_mut().find(is_an_error) {
        finding.fix = with_advice(&finding.fix);
    }
    match &mut run.details.refusal {
        Some(refusal) => refusal.help = with_advice(&refusal.help),
        refusal if guess.is_some() => {
            *refusal = Some(NoReply {
                message: format!(
                    "the reply is not {}",
                    if is_a2a {
                        "A2A".to_owned()
                    } else {
                        protocol.to_string()
                    }
                ),
                help: with_advice(""),
            });
        }
        _ => {}
    }
}
