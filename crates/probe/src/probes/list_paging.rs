//! Checks that the pages of a list give each task once, and the latest first.

use a2alab_wire::a2a::request::ListQuery;

use super::pages::{TaskPage, state_of, timestamp_of};
use super::prelude::*;

/// The most pages that are followed. Our own context needs far fewer.
const MAX_PAGES: usize = 20;
const LARGEST_PAGE_SIZE: u32 = 100;

pub(super) async fn paging(context: &ProbeContext) -> ProbeResult {
    let (mut whole, in_context) = TaskPage::of_baseline(context).await?;
    let add_task =
        || context.brief_task(context.message_to(None, in_context.context_id.as_deref()));
    if whole.tasks().len() < 2 {
        add_task().await;
        whole = TaskPage::fetch(context, in_context.clone()).await?;
    }
    if whole.tasks().len() < 2 {
        return Err(skip("the context has too few tasks to fill two pages"));
    }
    let page_after = |page_token| ListQuery {
        page_size: Some(1),
        page_token,
        ..in_context.clone()
    };

    let mut pages = vec![TaskPage::fetch(context, page_after(None)).await?];
    loop {
        let (latest, earlier) = (&pages[pages.len() - 1], &pages[..pages.len() - 1]);
        expect_valid_page(context, latest, earlier, &whole)?;
        match latest.next_token() {
            None => break expect_nothing_missed(&pages, &whole)?,
            Some(_) if pages.len() == MAX_PAGES => break,
            token => pages.push(TaskPage::fetch(context, page_after(token)).await?),
        }
    }

    // A token that counts from the start of the list now points one task too early.
    add_task().await;
    let second = TaskPage::fetch(context, page_after(pages[0].next_token())).await?;
    if pages.len() > 1 && repeats_a_task(&second, &pages[..1]) {
        return Err(second.exchange.fail(
            "once a task is added, the second page repeats the first: the token is an offset, not a cursor",
        ));
    }
    expect_bad_parameters_refused(context).await?;
    Ok(pass(format!(
        "{} pages give each task once, even if one is added between them",
        pages.len()
    )))
}

fn expect_valid_page(
    context: &ProbeContext,
    page: &TaskPage,
    earlier: &[TaskPage],
    whole: &TaskPage,
) -> ProbeResult<()> {
    page.expect_one_task_at_most()?;
    page.expect_required_fields(context.protocol.binding)?;
    if repeats_a_task(page, earlier) {
        return Err(page.exchange.fail(format!(
            "page {} repeats a task of an earlier one, so `pageToken` is not followed",
            earlier.len() + 1
        )));
    }
    let count = whole.tasks().len();
    match page.json["totalSize"].as_u64() {
        Some(total) if total < count as u64 => Err(page.exchange.fail(format!(
            "`totalSize` is {total}, though all pages together have {count} tasks"
        ))),
        _ => Ok(()),
    }
}

fn repeats_a_task(page: &TaskPage, earlier: &[TaskPage]) -> bool {
    let mut ids = page.tasks().iter().filter_map(|task| task["id"].as_str());
    ids.any(|id| earlier.iter().any(|page| page.task(id).is_some()))
}

/// Checks that `pages` have each task of `whole`. One that still runs may have moved to the front.
fn expect_nothing_missed(pages: &[TaskPage], whole: &TaskPage) -> ProbeResult<()> {
    let is_missed = |task: &&Value| {
        let id = task["id"].as_str().unwrap_or_default();
        state_of(task).ends_turn() && pages.iter().all(|page| page.task(id).is_none())
    };
    match whole.tasks().iter().filter(is_missed).count() {
        0 => Ok(()),
        missed => Err(pages[pages.len() - 1].exchange.fail(format!(
            "the pages of size 1 end without {missed} of the {} tasks",
            whole.tasks().len()
        ))),
    }
}

async fn expect_bad_parameters_refused(context: &ProbeContext) -> ProbeResult<()> {
    // The specification bounds the size, but does not say what a token looks like.
    let cases = [
        (
            json!({"pageSize": -1}),
            "a `pageSize` of -1",
            ProbeOutcome::Fail,
        ),
        (
            json!({"pageToken": "no such token"}),
            "a made-up `pageToken`",
            ProbeOutcome::Warn,
        ),
    ];
    for (params, description, if_accepted) in cases {
        let reply = context
            .call_raw(context.write(Operation::List, params))
            .await;
        if reply.succeeded() {
            return Err(reply.conclude(if_accepted, format!("{description} is not refused")));
        }
        reply.expect_error(
            description,
            Code::InvalidParams,
            context.protocol,
            ProbeOutcome::Warn,
        )?;
    }
    Ok(())
}

pub(super) async fn order(context: &ProbeContext) -> ProbeResult {
    TaskPage::of_baseline(context).await?;
    let (_, first_id) = context.baseline_task().await?;
    // One task begins before another and ends after it, so that an order by creation shows.
    let outer = context.running_task().await;
    let inner = context.brief_task(context.default_message()).await;
    if let Ok((mut stream, id)) = outer {
        context.stop_task(&mut stream, &id).await;
    }
    let query = ListQuery {
        page_size: Some(LARGEST_PAGE_SIZE),
        ..ListQuery::default()
    };
    let page = TaskPage::fetch(context, query).await?;

    // A running task may be placed by its last chunk, which has no timestamp.
    let settled = page
        .tasks()
        .iter()
        .filter(|task| state_of(task).ends_turn());
    let times: Vec<_> = settled.filter_map(timestamp_of).collect();
    if let Some([earlier, later]) = times.windows(2).find(|pair| pair[0] < pair[1]) {
        return Err(page.exchange.fail(format!(
            "a task of {earlier} is listed before one of {later}, and not the latest status first"
        )));
    }
    if times.first() != times.last() {
        return Ok(pass(format!(
            "{} tasks come with the latest status first",
            times.len()
        )));
    }

    let position = |id: &str| page.tasks().iter().position(|task| task["id"] == id);
    match (inner.task_id().and_then(position), position(first_id)) {
        (Some(later), Some(earlier)) if times.is_empty() && later < earlier => {
            Ok(pass("a later task comes before an earlier one"))
        }
        (Some(_), Some(_)) if times.is_empty() => Err(page
            .exchange
            .fail("an earlier task is listed before a later one")),
        _ => Err(skip("the tasks' timestamps do not tell them apart")),
    }
}
