use a2alab_wire::a2a::A2aVariant;
use a2alab_wire::a2a::card::Card;

use super::prelude::*;
use super::replies::{same_shape, same_task};

/// The card's other bindings of the version that is spoken.
pub(super) fn others(bench: &Bench) -> Vec<A2aVariant> {
    let listed: Vec<_> = bench
        .agent
        .card
        .iter()
        .flat_map(Card::interfaces)
        .filter_map(|it| it.protocol)
        .collect();
    let is_other = |it: &A2aVariant| {
        it.version == bench.protocol.version && *it != bench.protocol && listed.contains(it)
    };
    A2aVariant::all().filter(is_other).collect()
}

pub(super) async fn agree(bench: &Bench) -> Checked {
    let others = others(bench);
    if others.is_empty() {
        return Err(skip("the card lists no other binding of this version"));
    }
    let baseline = bench.baseline().await?;
    for protocol in &others {
        let binding = protocol.binding;
        let agent = bench
            .agent
            .speaking(*protocol)
            .await
            .map_err(|_| skip("the card could not be fetched again"))?;
        let reply = bench
            .ask_as(&agent, A2aRequest::Send(bench.usual_message()))
            .await;
        same_shape(
            bench,
            baseline,
            &reply,
            &format!("the prompt over {binding}"),
        )?;
        if let Some(id) = reply.task_id().filter(|_| reply.state().is_some()) {
            let own = bench
                .stored(id, |stored| stored.state() == reply.state())
                .await;
            let other = bench.ask_as(&agent, A2aRequest::Get(id.to_owned())).await;
            if other.was_served() {
                let first = bench.protocol.binding;
                same_task(&other, &own).map_err(|how| {
                    own.fail(format!("over {first}, the task from {binding} {how}"))
                })?;
            } else if own.was_served() {
                return Err(other.fail(format!(
                    "getting a task over {binding} got {}",
                    other.described()
                )));
            }
        }
    }
    let names: Vec<_> = others
        .iter()
        .map(|protocol| protocol.binding.to_string())
        .collect();
    Ok(pass(format!("it is the same over {}", names.join(" and "))))
}
