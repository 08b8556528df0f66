//! The ordinary reply: how it comes, how it is stored, and how a blocking send compares.

use super::prelude::*;

pub(super) async fn streaming_declared(bench: &Bench) -> Checked {
    let reply = bench.first_reply().await;
    if !bench.agent.streams() {
        if !reply.was_served() {
            return Err(reply.fail(format!(
                "the card offers no streaming, and a blocking send got {}",
                reply.described()
            )));
        }
        let mut stream = bench.start(A2aRequest::Send(bench.message(Waiting::Stream)));
        stream.until(|stream| stream.reader().has_reply()).await;
        let otherwise = if stream.was_served() {
            bench.must_since_1_0()
        } else {
            Outcome::Warn
        };
        let what = "a streaming send, which the card does not offer,";
        stream.expect_error(what, Code::UnsupportedOperation, bench.protocol, otherwise)?;
        return Ok(pass("the card offers no streaming, and it is refused"));
    }
    let is_stream = reply
        .response
        .as_ref()
        .is_some_and(|it| it.is_event_stream() || it.is_grpc());
    match (
        reply.was_served() && reply.reader().is_answered(),
        is_stream,
    ) {
        (true, true) if bench.agent.card.is_none() => {
            Err(skip("the agent streams, but has no card to say so"))
        }
        (true, true) => Ok(pass("the card offers streaming, and the agent streams")),
        (true, false) => Err(reply.fail("a streaming send was answered without an event stream")),
        (false, _) => Err(reply.fail(format!("a streaming send ended with {}", reply.described()))),
    }
}

pub(super) async fn stored_task(bench: &Bench) -> Checked {
    let (reply, id) = bench.baseline_task().await?;
    let stored = bench
        .stored(id, |stored| same_task(reply, stored).is_ok())
        .await;
    same_task(reply, &stored).map_err(|how| stored.fail(format!("the stored task {how}")))?;
    // Status messages need not be stored, which is why an answer should not stand in them.
    if stored.reader().answer(&[]) != reply.reader().answer(&[]) && reply.artifact_text().is_empty()
    {
        return Err(stored
            .warn("the answer was sent in status messages, and the stored task lacks some of it"));
    }
    Ok(pass("the stored task equals the reply"))
}

/// Says how `stored` differs, after "the task".
pub(super) fn same_task(reply: &Exchange, stored: &Exchange) -> Result<(), String> {
    let (sent, kept) = (reply.artifact_text(), stored.artifact_text());
    let counts = [reply, stored].map(|it| it.reader().attachments().len());
    match stored.state().zip(reply.state()) {
        None => Err(format!("could not be had: got {}", stored.described())),
        Some((stored, sent)) if stored != sent => {
            Err(format!("is {stored}, where the reply ended as {sent}"))
        }
        _ if sent != kept => {
            let [kept, sent] = difference(&kept, &sent);
            Err(format!("has {kept}, where the reply had {sent}"))
        }
        _ if counts[0] != counts[1] => Err(format!(
            "has {} data and file parts, where the reply had {}",
            counts[1], counts[0]
        )),
        _ => Ok(()),
    }
}

pub(super) async fn send_matches_stream(bench: &Bench) -> Checked {
    if !bench.agent.streams() {
        return Err(skip("the card offers no streaming"));
    }
    let streamed = bench.baseline().await?;
    let sent = bench
        .ask(A2aRequest::Send(bench.message(Waiting::Block)))
        .await;
    same_shape(bench, streamed, &sent, "the blocking send")?;
    Ok(pass(format!("both give {}", sent.described())))
}

/// A model varies its words, and may ask a question one time and not the next.
pub(super) fn same_shape(
    bench: &Bench,
    first: &Exchange,
    other: &Exchange,
    what: &str,
) -> Checked<()> {
    let has_answer = |it: &Exchange| {
        !it.reader().answer(&[]).trim().is_empty() || !it.reader().attachments().is_empty()
    };
    let has_failed = |it: &Exchange| it.state().is_some_and(State::is_failure);
    let outcome = match () {
        () if other
            .response
            .as_ref()
            .is_some_and(|response| response.status == 429) =>
        {
            return Err(skip("the agent is limiting requests"));
        }
        () if !other.was_served() || (has_failed(other) && !has_failed(first)) => Outcome::Fail,
        () if !other.reader().is_answered() => bench.must_since_1_0(),
        () if has_answer(first) && !has_answer(other) && !has_failed(other) => {
            return Err(other.fail(format!(
                "{what} has no answer, where the first reply had one"
            )));
        }
        // Frameworks often give a Message for a blocking send, and a task for a stream.
        () if first.state().unwrap_or(State::Completed)
            != other.state().unwrap_or(State::Completed) =>
        {
            Outcome::Warn
        }
        () => return Ok(()),
    };
    Err(other.judged(
        outcome,
        format!(
            "{what} got {}, where the first reply was {}",
            other.described(),
            first.described()
        ),
    ))
}
