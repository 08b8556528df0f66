//! Checks that `historyLength` limits a task's history, wherever it can be given.

use a2alab_wire::a2a::request::ListQuery;

use super::pages::TaskPage;
use super::prelude::*;

/// A length that asks for all of a short history, from an agent that gives little by default.
const GENEROUS_LENGTH: u32 = 50;

pub(super) async fn history_length(context: &ProbeContext) -> ProbeResult {
    let (baseline, id) = context.baseline_task().await?;
    let mut whole = context.poll_task(id, ProbeExchange::ends_turn).await;
    if whole.reader().history().len() < 2 {
        let longer = get(context, id, GENEROUS_LENGTH).await;
        if longer.reader().history().len() > whole.reader().history().len() {
            whole = longer;
        }
    }
    let history = whole.reader().history();
    if history.len() > 1 {
        expect_latest_only(context, id, &whole).await?;
    }
    // Before 1.0, a length of 0 sets no limit.
    if !context.is_v1() {
        return match history.len() {
            0 | 1 => Err(skip("the task's history is too short to be cut")),
            _ => Ok(pass("a length of 1 gives only the latest message")),
        };
    }
    if history.is_empty() && baseline.reader().history().is_empty() {
        return Err(skip("the agent gives no history at all"));
    }

    let emptied = get(context, id, 0).await;
    expect_at_most(context, &emptied, "getting a task", 0)?;
    expect_none_in_list(context, baseline).await?;
    expect_none_in_reply(context).await?;
    if emptied
        .result(Operation::Get, context.protocol.binding)
        .get("history")
        .is_some()
    {
        return Err(emptied.warn("with `historyLength` 0, the empty `history` is not left out"));
    }
    Ok(pass(match history.len() {
        0 | 1 => "a length of 0 gives no history; there is too little of it to try a length of 1",
        _ => "a length of 0 gives no history, and 1 only the latest message",
    }))
}

async fn get(context: &ProbeContext, id: &str, length: u32) -> ProbeExchange {
    let params = json!({"id": id, "historyLength": length});
    context
        .call_raw(context.write(Operation::Get, params))
        .await
}

async fn expect_latest_only(
    context: &ProbeContext,
    id: &str,
    whole: &ProbeExchange,
) -> ProbeResult<()> {
    let limited = get(context, id, 1).await;
    expect_at_most(context, &limited, "getting a task", 1)?;
    let [kept, all] = [&limited, whole].map(|reply| {
        let task = reply.result(Operation::Get, context.protocol.binding);
        task["history"].as_array().cloned().unwrap_or_default()
    });
    match kept.first() {
        Some(kept) if Some(kept) != all.last() && all.contains(kept) => Err(limited.conclude(
            context.fail_since_v1(),
            "with `historyLength` 1, the task has an earlier message in place of the latest",
        )),
        _ => Ok(()),
    }
}

/// Checks the list, if the agent has one. If it has none, `list-tasks` says so.
async fn expect_none_in_list(context: &ProbeContext, baseline: &ProbeExchange) -> ProbeResult<()> {
    let query = ListQuery {
        context_id: baseline.reader().ids().context,
        history_length: Some(0),
        ..ListQuery::default()
    };
    match TaskPage::fetch(context, query).await {
        Ok(page)
            if page
                .tasks()
                .iter()
                .any(|task| !task["history"][0].is_null()) =>
        {
            Err(page
                .exchange
                .fail("listing tasks with `historyLength` 0 gave their history"))
        }
        _ => Ok(()),
    }
}

async fn expect_none_in_reply(context: &ProbeContext) -> ProbeResult<()> {
    let message = Outgoing {
        history_length: Some(0),
        ..context.message(Waiting::Block)
    };
    let reply = context.call(A2aRequest::Send(message)).await;
    expect_at_most(context, &reply, "a send", 0)
}

fn expect_at_most(
    context: &ProbeContext,
    reply: &ProbeExchange,
    request: &str,
    length: usize,
) -> ProbeResult<()> {
    reply.skip_if_rate_limited()?;
    let count = reply.reader().history().len();
    let got = if !reply.was_served() {
        reply.describe()
    } else if count > length {
        format!("a history of {}", a2alab_check::count_of(count, "message"))
    } else {
        return Ok(());
    };
    let detail = format!("{request} with `historyLength` {length} got {got}");
    Err(reply.conclude(context.fail_since_v1(), detail))
}
