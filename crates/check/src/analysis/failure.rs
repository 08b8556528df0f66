//! Says why an exchange could not run its course, and what to try next.

use a2alab_capture::{End, Ending};
use a2alab_wire::protocols::Expectation;

use crate::dropped::RoundTime;
use crate::exchange::ExchangeInfo;
use crate::report::Failure;
use crate::text::seconds;
use crate::transcript::{Transcript, TurnEnd};

pub(super) fn describe(exchange: &ExchangeInfo, transcript: &Transcript) -> Option<Failure> {
    let end = exchange.end.as_ref()?;
    let End {
        at, how, detail, ..
    } = end;
    let is_at_a_round_time = RoundTime::of(exchange, end).is_some();
    let url = exchange
        .request
        .as_ref()
        .map_or("the agent", |request| &request.url);
    let host = url.split('/').nth(2).unwrap_or(url);
    let cause = detail
        .as_ref()
        .map(|detail| format!(": {detail}"))
        .unwrap_or_default();
    let after = at
        .map(|at| format!(" after {}", seconds(at)))
        .unwrap_or_default();
    let (message, help) = match how {
        Ending::Closed | Ending::LeftOpen => return None,
        Ending::Interrupted if client_had_everything(exchange, transcript) => return None,
        Ending::Interrupted | Ending::Cut if exchange.expectation == Expectation::Nothing => {
            return None;
        }
        // No rule reads such a body.
        Ending::Cut
            if exchange.expectation == Expectation::Status && exchange.response.is_some() =>
        {
            (
                format!("{host} closed the connection{after}, before its reply was over{cause}"),
                "read the log of the server, or of the proxy in front of it",
            )
        }
        // The rules say what a cut cost, and which event was past a limit.
        Ending::Cut if exchange.response.is_some() || transcript.events > 0 => return None,
        Ending::TooLarge if detail.is_none() => return None,
        Ending::TooLarge => (
            format!("the reply from {host} is past a limit{cause}"),
            "check that the address is the agent's",
        ),
        Ending::Undecodable => (
            format!("the reply from {host} cannot be decoded{cause}"),
            "have the server, or the proxy in front of it, send gzip or no compression",
        ),
        Ending::Cut if is_at_a_round_time => (
            format!("{host} closed the connection{after} without an HTTP reply{cause}"),
            "a round time points at a timeout on the way: raise that of the proxy, gateway or load balancer in front of the agent",
        ),
        Ending::Cut => (
            format!("{host} closed the connection without an HTTP reply{cause}"),
            "read the agent's log, and check whether the port expects https://, --http2 or a client certificate (--cert)",
        ),
        Ending::Refused => (
            format!("connection refused: nothing is listening at {host}"),
            "start the agent or check the port; --wait gives it time to start",
        ),
        Ending::NameLookup => (
            format!("the name look-up for {host} failed{cause}"),
            "check the spelling of the host, and that this machine can resolve it",
        ),
        Ending::Tls => (
            format!("the TLS handshake with {host} failed{cause}"),
            "--cacert trusts a private authority, --insecure any, and --cert gives a client certificate; if the port does not speak TLS, use http://",
        ),
        Ending::CredentialsRefused => (
            format!("no OAuth token could be had{cause}"),
            "check --client-id, --client-secret, --token-url and --scope; the server may also want --audience or --resource",
        ),
        Ending::Unreachable => (
            format!("could not connect to {host}{cause}"),
            "check the address, the network and any proxy settings",
        ),
        Ending::TimedOut if exchange.response.is_none() => (
            format!("timed out{after}: {host} sent no reply"),
            "read the agent's log to see where it waits, or raise --timeout",
        ),
        Ending::TimedOut => (
            format!("timed out{after} with the reply still open"),
            "read the agent's log to see where it waits, or raise --timeout",
        ),
        Ending::Interrupted if is_at_a_round_time && exchange.relayed_request().is_some() => (
            format!("interrupted{after}{cause}"),
            "a round time points at the caller's own timeout: raise it, or have the agent send keep-alive comments",
        ),
        Ending::Interrupted if detail.is_some() => (
            format!("interrupted{after}{cause}"),
            "only what had arrived is judged",
        ),
        Ending::Interrupted => (
            format!("interrupted{after}: only what had arrived is judged"),
            "let the exchange finish for a full verdict",
        ),
    };
    Some(Failure {
        kind: *how,
        message,
        help: help.to_owned(),
    })
}

/// Whether a proxied client left only after the whole reply. Many hang up at the last event.
fn client_had_everything(exchange: &ExchangeInfo, transcript: &Transcript) -> bool {
    exchange.is_relayed()
        && match transcript.turn.end {
            _ if exchange.expectation == Expectation::Status => exchange.response.is_some(),
            // Nothing in a stream says that a Message is the last, apart from the silence after it.
            Some(TurnEnd::Message) => {
                !transcript.is_sse || transcript.turn.lingered_until(exchange.ended_at())
            }
            end => end.is_some(),
        }
}
