//! Checks that an agent behaves the same over each binding that its card lists.

use a2alab_capture::ProbePurpose;
use a2alab_client::Connection;
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::{A2aVariant, Binding};

use super::compare::{expect_same_shape, task_difference};
use super::prelude::*;

/// Returns the card's other bindings of the version that is spoken.
pub(super) fn other_bindings(context: &ProbeContext) -> Vec<A2aVariant> {
    let spoken = context.protocol;
    let interfaces = context.agent.card.iter().flat_map(Card::interfaces);
    let listed: Vec<_> = interfaces
        .filter_map(|interface| interface.protocol)
        .collect();
    A2aVariant::all()
        .filter(|variant| variant.version == spoken.version && *variant != spoken)
        .filter(|variant| listed.contains(variant))
        .collect()
}

pub(super) async fn agree(context: &ProbeContext) -> ProbeResult {
    let others = other_bindings(context);
    if others.is_empty() {
        return Err(skip("the card lists no other binding of this version"));
    }
    let baseline = context.baseline().await?;
    for variant in &others {
        let binding = variant.binding;
        let Ok(agent) = context.agent.reconnect_as(*variant).await else {
            return Err(skip("the card could not be fetched again"));
        };
        let reply = context.send_prompt(&agent, context.default_message()).await;
        let description = format!("the prompt over {binding}");
        expect_same_shape(context, baseline, &reply, &description)?;
        expect_same_task(context, &agent, binding, &reply).await?;
    }
    let names: Vec<_> = others
        .iter()
        .map(|variant| variant.binding.to_string())
        .collect();
    Ok(pass(format!("it is the same over {}", names.join(" and "))))
}

/// Checks that any task in `reply` is the same over the first binding and `binding`.
async fn expect_same_task(
    context: &ProbeContext,
    agent: &Connection,
    binding: Binding,
    reply: &ProbeExchange,
) -> ProbeResult<()> {
    let Some(id) = reply.task_id_with_state() else {
        return Ok(());
    };
    let over_first = context
        .poll_task(id, |stored| stored.state() == reply.state())
        .await;
    let get = A2aRequest::Get(id.to_owned());
    let over_other = context
        .start_as(agent, get, ProbePurpose::Query)
        .finished()
        .await;
    if over_other.was_served() {
        if let Some(difference) = task_difference(&over_other, &over_first) {
            let first = context.protocol.binding;
            return Err(over_first.fail(format!(
                "over {first}, the task from {binding} {difference}"
            )));
        }
    } else if over_first.was_served() {
        return Err(over_other.fail(format!(
            "getting a task over {binding} got {}",
            over_other.describe()
        )));
    }
    Ok(())
}
