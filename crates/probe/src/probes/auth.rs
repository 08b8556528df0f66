//! Checks that an agent that requires credentials refuses callers without them.

use a2alab_capture::{Ending, ProbePurpose};
use a2alab_client::Connection;
use a2alab_http::Credentials;
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::security::Scheme;

use super::prelude::*;

/// The value of a wrong credential. It is no secret, and it is too short to be masked in a body.
const WRONG: &str = "wrong";

/// Returns whether the user gave credentials or the card requires some.
pub(super) fn expects_credentials(context: &ProbeContext) -> bool {
    context.agent.has_credentials() || card_requires_credentials(context)
}

fn card_requires_credentials(context: &ProbeContext) -> bool {
    context
        .agent
        .card
        .as_ref()
        .is_some_and(Card::requires_credentials)
}

pub(super) async fn required(context: &ProbeContext) -> ProbeResult {
    let caller_with = |credentials| {
        context
            .agent
            .with_only_credentials(credentials)
            .map_err(|error| skip(error.to_string()))
    };
    let anonymous = caller_with(Credentials::default())?;
    if !card_requires_credentials(context) {
        let exchange = try_as(context, &anonymous, A2aRequest::Get(random_id())).await;
        if !is_refused(context, &exchange) {
            return Err(skip("the card requires no credentials"));
        }
    }
    let wrong = wrong_credentials(context).map(caller_with).transpose()?;

    expect_refusals(context, &anonymous, "no credential").await?;
    let refused = if let Some(wrong) = &wrong {
        expect_refusals(context, wrong, "a wrong credential").await?;
        "no credential and a wrong one are refused"
    } else {
        "no credential is refused"
    };

    let with_given = context.get_task(&random_id()).await;
    if !context.agent.has_credentials() {
        Ok(pass(format!("{refused}; no right one was given to try")))
    } else if with_given.refuses_credentials() {
        Err(skip(format!("{refused}, but so is the one that was given")))
    } else {
        Ok(pass(format!("{refused}, and the right one is taken")))
    }
}

/// Checks that `caller` can neither get a task nor send a message. `credential` says what it sends.
async fn expect_refusals(
    context: &ProbeContext,
    caller: &Connection,
    credential: &str,
) -> ProbeResult<()> {
    let requests = [
        A2aRequest::Get(random_id()),
        A2aRequest::Send(context.default_message()),
    ];
    for request in requests {
        let operation = request.operation().name();
        let exchange = try_as(context, caller, request).await;
        exchange.skip_if_rate_limited()?;
        if is_refused(context, &exchange) {
            continue;
        }
        let was_let_in =
            exchange.was_served() || exchange.has_error(Code::TaskNotFound, context.protocol);
        let outcome = if was_let_in {
            ProbeOutcome::Fail
        } else {
            ProbeOutcome::Warn
        };
        let detail = format!(
            "{operation} with {credential} got {}, not HTTP 401",
            exchange.describe()
        );
        let mut conclusion = exchange.conclude(outcome, detail);
        if let Some(command) = &mut conclusion.reproduce {
            *command = command.replace("$A2ALAB_TOKEN", WRONG);
        }
        return Err(conclusion);
    }
    Ok(())
}

/// Sends a request without the right credentials, and reads until it is refused or served.
pub(super) async fn try_as(
    context: &ProbeContext,
    caller: &Connection,
    request: A2aRequest,
) -> ProbeExchange {
    let mut exchange = context.start_as(caller, request, ProbePurpose::Unauthorized);
    exchange.read_first_reply().await;
    exchange
}

/// Returns whether the caller was refused. A server that wants a client certificate refuses in the
/// TLS handshake, with no response.
pub(super) fn is_refused(context: &ProbeContext, exchange: &ProbeExchange) -> bool {
    let uses_certificate = context.agent.credentials().identity.is_some();
    let was_cut = exchange.ending == Some(Ending::Cut) && exchange.response.is_none();
    exchange.refuses_credentials()
        || exchange.ending == Some(Ending::Tls)
        || (uses_certificate && was_cut)
}

/// Makes a wrong credential of the kind that the user gave, or else that the card asks for. Returns
/// `None` if the user gave only a client certificate.
fn wrong_credentials(context: &ProbeContext) -> Option<Credentials> {
    let given = context.agent.credentials();
    let is_given = |value: &Option<String>| value.as_ref().is_some_and(|value| !value.is_empty());
    let wrong_basic = || Some(format!("{WRONG}:{WRONG}"));
    let mut wrong = Credentials {
        identity: given.identity.clone(),
        ..Credentials::default()
    };
    if is_given(&given.token) || given.oauth.is_some() {
        wrong.token = Some(WRONG.to_owned());
    } else if is_given(&given.api_key) {
        wrong.api_key = Some(WRONG.to_owned());
    } else if is_given(&given.basic) {
        wrong.basic = wrong_basic();
    } else if given.identity.is_some() {
        return None;
    } else {
        let first_declared = context.agent.card.iter().flat_map(Card::schemes).next();
        match first_declared.map(|declared| declared.scheme) {
            Some(Scheme::ApiKey { .. }) => wrong.api_key = Some(WRONG.to_owned()),
            Some(Scheme::Basic) => wrong.basic = wrong_basic(),
            _ => wrong.token = Some(WRONG.to_owned()),
        }
    }
    Some(wrong)
}
