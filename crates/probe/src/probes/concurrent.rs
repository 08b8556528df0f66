use a2alab_wire::a2a::types::Part;
use futures_util::future::join_all;

use super::prelude::*;
use super::replies::same_shape;

pub(super) const STREAMS: u32 = 5;

pub(super) async fn concurrent(bench: &Bench) -> Checked {
    let baseline = bench.baseline().await?;
    let send = async |_| {
        let mark = format!("ref-{}", &made_up_id()[..8]);
        let mut outgoing = bench.usual_message();
        if let Some(Part::Text(text)) = outgoing.message.parts.first_mut() {
            *text += &format!(" ({mark})");
        }
        (mark, bench.ask(A2aRequest::Send(outgoing)).await)
    };
    let all = join_all((0..STREAMS).map(send)).await;
    for (mark, own) in &all {
        // The answer has a mark whole that its chunks have cut up.
        let seen = format!(
            "{} {}",
            String::from_utf8_lossy(&own.body),
            own.reader().answer(&[])
        );
        for (other_mark, other) in all.iter().filter(|(other, _)| other != mark) {
            let (ids, other_ids) = (own.reader().ids(), other.reader().ids());
            // A short id, such as a counter's, turns up by chance.
            let names_other_task = other_ids
                .task
                .as_ref()
                .is_some_and(|id| id.len() >= 8 && seen.contains(id));
            if ids.task.is_some() && ids.task == other_ids.task {
                return Err(own.fail("two messages at once got the same task"));
            } else if seen.contains(other_mark) || names_other_task {
                return Err(
                    own.fail("one reply holds text or events of another that ran at the same time")
                );
            } else if ids.context.is_some()
                && ids.context == other_ids.context
                && bench.prompt.ids.context.is_none()
            {
                return Err(own.warn("two unrelated messages were put in the same context"));
            }
        }
    }
    for (_, own) in &all {
        // What an agent cannot cope with breaks no rule of the protocol.
        same_shape(bench, baseline, own, "one of the five").map_err(|mut verdict| {
            verdict.outcome = verdict.outcome.min(Outcome::Warn);
            verdict
        })?;
    }
    Ok(pass(
        match all
            .iter()
            .any(|(mark, own)| own.reader().answer(&[]).contains(mark))
        {
            true => "five replies at once, and none has anything of another",
            false => {
                "five replies at once have their own tasks; to test their text, ask for the prompt to be repeated"
            }
        },
    ))
}
