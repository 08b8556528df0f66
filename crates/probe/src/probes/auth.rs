use a2alab_capture::Ending;
use a2alab_http::Credentials;
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::security::Scheme;

use super::prelude::*;

/// Too short to be masked in a body, since it is no secret.
const WRONG: &str = "wrong";

pub(super) fn is_expected(bench: &Bench) -> bool {
    bench.agent.has_credentials()
        || bench
            .agent
            .card
            .as_ref()
            .is_some_and(Card::requires_credentials)
}

pub(super) async fn required(bench: &Bench) -> Checked {
    let is_declared = bench
        .agent
        .card
        .as_ref()
        .is_some_and(Card::requires_credentials);
    let impersonated = |credentials| {
        bench
            .agent
            .impersonated(credentials)
            .map_err(|error| skip(error.to_string()))
    };
    let anonymous = impersonated(Credentials::default())?;
    if !is_declared
        && !is_turned_away(
            &bench
                .ask_as(&anonymous, A2aRequest::Get(made_up_id()))
                .await,
        )
    {
        return Err(skip("the card requires no credentials"));
    }
    let mut callers = vec![("no credential", anonymous)];
    if let Some(credentials) = wrong_credentials(bench) {
        callers.push(("a wrong credential", impersonated(credentials)?));
    }
    for (what, caller) in &callers {
        for ask in [
            A2aRequest::Get(made_up_id()),
            A2aRequest::Send(bench.usual_message()),
        ] {
            let name = ask.operation().name();
            let mut exchange = bench.start_as(caller, ask);
            exchange
                .until(|exchange| exchange.reader().has_reply())
                .await;
            if !is_turned_away(&exchange) {
                let was_let_in =
                    exchange.was_served() || exchange.has_error(Code::TaskNotFound, bench.protocol);
                let outcome = if was_let_in {
                    Outcome::Fail
                } else {
                    Outcome::Warn
                };
                let mut verdict = exchange.judged(
                    outcome,
                    format!(
                        "{name} with {what} got {}, not HTTP 401",
                        exchange.described()
                    ),
                );
                verdict.reproduce = verdict
                    .reproduce
                    .map(|line| line.replace("$A2ALAB_TOKEN", WRONG));
                return Err(verdict);
            }
        }
    }
    let refused = if callers.len() > 1 {
        "no credential and a wrong one are refused"
    } else {
        "no credential is refused"
    };
    match bench
        .ask(A2aRequest::Get(made_up_id()))
        .await
        .refuses_credentials()
    {
        _ if !bench.agent.has_credentials() => {
            Ok(pass(format!("{refused}; no right one was given to try")))
        }
        true => Err(skip(format!("{refused}, but so is the one that was given"))),
        false => Ok(pass(format!("{refused}, and the right one is taken"))),
    }
}

/// A server that wants a client certificate refuses in the handshake.
fn is_turned_away(exchange: &Exchange) -> bool {
    let ending = exchange
        .run
        .as_ref()
        .and_then(|run| run.error.as_ref())
        .map(|failure| failure.kind);
    exchange.refuses_credentials() || matches!(ending, Some(Ending::Tls | Ending::Cut))
}

/// Of the kind that the user gave, or else that the card asks for.
fn wrong_credentials(bench: &Bench) -> Option<Credentials> {
    let given = bench.agent.credentials();
    let declared = bench
        .agent
        .card
        .iter()
        .flat_map(Card::schemes)
        .next()
        .map(|declared| declared.scheme);
    let mut wrong = Credentials {
        identity: given.identity.clone(),
        ..Credentials::default()
    };
    let is_given = |value: &Option<String>| value.as_ref().is_some_and(|value| !value.is_empty());
    match declared {
        _ if is_given(&given.token) || given.oauth.is_some() => {
            wrong.token = Some(WRONG.to_owned())
        }
        _ if is_given(&given.api_key) => wrong.api_key = Some(WRONG.to_owned()),
        _ if is_given(&given.basic) => wrong.basic = Some(format!("{WRONG}:{WRONG}")),
        _ if given.identity.is_some() => return None,
        Some(Scheme::ApiKey { .. }) => wrong.api_key = Some(WRONG.to_owned()),
        Some(Scheme::Basic) => wrong.basic = Some(format!("{WRONG}:{WRONG}")),
        _ => wrong.token = Some(WRONG.to_owned()),
    }
    Some(wrong)
}
