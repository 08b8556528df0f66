//! Checks that replies that run at the same time do not leak into each other.

use a2alab_wire::a2a::types::Part;
use futures_util::future::join_all;

use super::compare::expect_same_shape;
use super::prelude::*;

pub(super) const STREAMS: u32 = 5;
/// A shorter task id, such as a counter's, can turn up in another reply by chance.
const MIN_DISTINCT_ID_LENGTH: usize = 8;

/// The reply to a message that carried a unique marker.
struct MarkedReply {
    marker: String,
    exchange: ProbeExchange,
}

pub(super) async fn concurrent(context: &ProbeContext) -> ProbeResult {
    let baseline = context.baseline().await?;
    let replies = join_all((0..STREAMS).map(|_| send_marked(context))).await;
    for reply in &replies {
        expect_isolated(context, reply, &replies)?;
    }
    for reply in &replies {
        if let Err(mut conclusion) =
            expect_same_shape(context, baseline, &reply.exchange, "one of the five")
        {
            // An agent that cannot cope with the load breaks no rule of the protocol.
            conclusion.outcome = conclusion.outcome.min(ProbeOutcome::Warn);
            return Err(conclusion);
        }
    }
    let repeats_marker =
        |reply: &MarkedReply| reply.exchange.reader().answer(&[]).contains(&reply.marker);
    if replies.iter().any(repeats_marker) {
        return Ok(pass(
            "five replies at once, and none has anything of another",
        ));
    }
    if replies
        .iter()
        .all(|reply| reply.exchange.task_id().is_none())
    {
        return Err(skip(
            "the replies have no task and do not repeat the prompt, so a mix-up would not show",
        ));
    }
    Ok(pass(
        "five replies at once have their own tasks; to test their text, ask for the prompt to be \
         repeated",
    ))
}

async fn send_marked(context: &ProbeContext) -> MarkedReply {
    let marker = format!("ref-{}", &random_id()[..8]);
    let mut outgoing = context.default_message();
    if let Some(Part::Text(text)) = outgoing.message.parts.first_mut() {
        *text += &format!(" ({marker})");
    }
    let exchange = context.call(A2aRequest::Send(outgoing)).await;
    MarkedReply { marker, exchange }
}

/// Checks that `reply` shares no task, text or context with any other reply in `all`.
fn expect_isolated(
    context: &ProbeContext,
    reply: &MarkedReply,
    all: &[MarkedReply],
) -> ProbeResult<()> {
    let exchange = &reply.exchange;
    let ids = exchange.reader().ids();
    // The answer is searched as well as the body, since chunks may have cut a marker up.
    let received = format!(
        "{} {}",
        String::from_utf8_lossy(&exchange.body),
        exchange.reader().answer(&[])
    );
    for other in all.iter().filter(|other| other.marker != reply.marker) {
        let other_ids = other.exchange.reader().ids();
        if ids.task.is_some() && ids.task == other_ids.task {
            return Err(exchange.fail("two messages at once got the same task"));
        }
        let names_other_task = other_ids
            .task
            .as_ref()
            .is_some_and(|id| id.len() >= MIN_DISTINCT_ID_LENGTH && received.contains(id));
        if received.contains(&other.marker) || names_other_task {
            return Err(exchange
                .fail("one reply holds text or events of another that ran at the same time"));
        }
        let shares_context = ids.context.is_some() && ids.context == other_ids.context;
        if shares_context && context.prompt.ids.context.is_none() {
            return Err(exchange.warn("two unrelated messages were put in the same context"));
        }
    }
    Ok(())
}
