//! Subscribing to a task that is under way.

use a2alab_capture::Ending;
use a2alab_wire::event::Kind;

use super::prelude::*;

fn require_streaming(bench: &Bench) -> Checked<()> {
    if bench.agent.streams() {
        Ok(())
    } else {
        Err(skip("the card offers no streaming"))
    }
}

pub(super) async fn resubscribe(bench: &Bench) -> Checked {
    require_streaming(bench)?;
    let resumed = drop_and_resume(bench).await;
    if resumed
        .as_ref()
        .is_err_and(|verdict| verdict.outcome > Outcome::Pass)
    {
        return resumed;
    }
    let (finished, id) = bench.baseline_task().await?;
    if finished.state().is_some_and(State::is_terminal) {
        let late = bench.try_to_subscribe(id).await;
        if late.run.as_ref().is_some_and(|run| run.error.is_some())
            && late.reader().error().is_none()
        {
            return Err(late.fail(format!(
                "subscribing to a finished task got {}",
                late.described()
            )));
        }
        if bench.is_new() {
            late.expect_error(
                "subscribing to a finished task",
                Code::UnsupportedOperation,
                bench.protocol,
                Outcome::Warn,
            )?;
        }
    }
    resumed
}

async fn drop_and_resume(bench: &Bench) -> Checked {
    let (baseline, _) = bench.baseline_task().await?;
    let (mut first, id) = bench.running_task().await?;
    // Early enough to leave something, and late enough to have something to lose.
    first
        .until(|first| first.events.updates.len() >= (baseline.events.updates.len() / 3).min(5))
        .await;
    first.hang_up(Ending::Interrupted).await;
    if first.reader().is_answered() {
        return Err(too_quick());
    }
    let mut rest = bench.start(A2aRequest::Subscribe(id.clone()));
    let closes = bench.closes(&mut rest, &id).await;
    let stored = bench
        .stored(&id, |stored| {
            stored.state() == rest.state() || !rest.was_served()
        })
        .await;
    judge_subscription(bench, &rest, &stored, closes)?;
    if stored.state() != baseline.state()
        && stored
            .state()
            .is_some_and(|state| state.is_failure() || state == State::Canceled)
    {
        return Err(rest.judged(
            bench.must_since_1_0(),
            format!("dropping its stream left {}", stored.described()),
        ));
    }

    let [before, after, whole] = [&first, &rest, &stored].map(Exchange::artifact_text);
    let has_snapshot = rest.events.first_kind == Some(Kind::Task);
    let is_sound = after == whole
        // With no snapshot, what was sent between the two streams is missed, and that is allowed.
        || (!has_snapshot && whole.strip_prefix(&before).is_some_and(|later| later.ends_with(&after)));
    if !is_sound {
        let [kept, sent] = difference(&whole, &if has_snapshot { after } else { before + &after });
        return Err(rest.judged(
            bench.must_since_1_0(),
            format!("after resubscribing, a client has {sent} where the stored task has {kept}"),
        ));
    }
    Ok(pass(if has_snapshot {
        "nothing was lost or doubled"
    } else {
        "the rest came, without what was sent in between"
    }))
}

fn judge_subscription(
    bench: &Bench,
    subscription: &Exchange,
    stored: &Exchange,
    closes: bool,
) -> Checked<()> {
    let is_over = stored.state().is_some_and(State::ends_turn);
    Err(match subscription.state() {
        _ if !closes => {
            subscription.fail("the subscription hangs: it stayed open after the task was over")
        }
        None if is_over
            && !subscription.was_served()
            && stored.state() != Some(State::Canceled)
            && is_too_late(bench, subscription) =>
        {
            too_quick()
        }
        _ if !subscription.was_served() => subscription.fail(format!(
            "subscribing to a running task got {}",
            subscription.described()
        )),
        _ if bench.is_new() && subscription.events.first_kind != Some(Kind::Task) => {
            subscription.fail("the subscription does not open with the Task")
        }
        _ if !subscription.reader().is_answered() => subscription.fail(format!(
            "the subscription ended with {}",
            subscription.described()
        )),
        _ => return Ok(()),
    })
}

/// It was refused in the way that a finished task is.
fn is_too_late(bench: &Bench, subscription: &Exchange) -> bool {
    !bench.is_new() || subscription.has_error(Code::UnsupportedOperation, bench.protocol)
}

pub(super) async fn two_subscribers(bench: &Bench) -> Checked {
    require_streaming(bench)?;
    let (mut sender, id) = bench.running_task().await?;
    bench.stored(&id, Exchange::was_served).await;
    let [mut a, mut b] = [(); 2].map(|()| bench.start(A2aRequest::Subscribe(id.clone())));
    let (_, a_closes, b_closes) = tokio::join!(
        bench.closes(&mut sender, &id),
        bench.closes(&mut a, &id),
        bench.closes(&mut b, &id)
    );
    let stored = bench.ask(A2aRequest::Get(id)).await;
    for (subscriber, closes) in [(&a, a_closes), (&b, b_closes)] {
        // An agent may serve one stream for each task.
        if !subscriber.was_served()
            && subscriber.reader().error().is_some()
            && !is_too_late(bench, subscriber)
        {
            return Err(subscriber.warn(format!(
                "a second stream of the task got {}",
                subscriber.described()
            )));
        }
        judge_subscription(bench, subscriber, &stored, closes)?;
        // Before 1.0, a server may replay from the start; even so it is the end of what the sender got.
        if !sender.events.updates.ends_with(&subscriber.events.updates) {
            let (got, sent) = (subscriber.events.updates.len(), sender.events.updates.len());
            let detail = format!(
                "a subscriber's {got} updates are not the last of the {sent} that the sender got"
            );
            return Err(subscriber.judged(bench.must_since_1_0(), detail));
        }
    }
    Ok(pass("both got the same events as the sender"))
}
