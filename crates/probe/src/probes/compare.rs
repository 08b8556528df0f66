//! Compares two responses, for the probes that expect them to agree.

use super::prelude::*;

/// Describes how a stored task differs from the reply, in words that can follow "the task".
/// Returns `None` if they agree.
pub(super) fn task_difference(reply: &ProbeExchange, stored: &ProbeExchange) -> Option<String> {
    let Some((stored_state, reply_state)) = stored.state().zip(reply.state()) else {
        return Some(format!("could not be had: got {}", stored.describe()));
    };
    if stored_state != reply_state {
        return Some(format!(
            "is {stored_state}, where the reply ended as {reply_state}"
        ));
    }

    let stored_text = stored.artifact_text();
    let reply_text = reply.artifact_text();
    if stored_text != reply_text {
        let [in_stored, in_reply] = quote_difference(&stored_text, &reply_text);
        return Some(format!("has {in_stored}, where the reply had {in_reply}"));
    }

    let stored_parts = stored.reader().attachments().len();
    let reply_parts = reply.reader().attachments().len();
    if stored_parts != reply_parts {
        return Some(format!(
            "has {stored_parts} data and file parts, where the reply had {reply_parts}"
        ));
    }
    None
}

/// Checks that `other` is the same kind of reply as `first`. `description` names its request.
///
/// The text is not compared, since a model varies its words. Another final state is only a warning,
/// since a model may ask a question one time and not the next.
pub(super) fn expect_same_shape(
    context: &ProbeContext,
    first: &ProbeExchange,
    other: &ProbeExchange,
    description: &str,
) -> ProbeResult<()> {
    other.skip_if_rate_limited()?;
    let differs = |outcome| {
        let detail = format!(
            "{description} got {}, where the first reply was {}",
            other.describe(),
            first.describe()
        );
        Err(other.conclude(outcome, detail))
    };
    if !other.was_served() || (has_failed(other) && !has_failed(first)) {
        return differs(ProbeOutcome::Fail);
    }
    if !other.reader().is_answered() {
        return differs(context.fail_since_v1());
    }
    if has_answer(first) && !has_answer(other) && !has_failed(other) {
        return Err(other.fail(format!(
            "{description} has no answer, where the first reply had one"
        )));
    }
    // Frameworks often give a Message for a blocking send, and a task for a stream.
    let final_state = |exchange: &ProbeExchange| exchange.state().unwrap_or(State::Completed);
    if final_state(first) != final_state(other) {
        return differs(ProbeOutcome::Warn);
    }
    Ok(())
}

fn has_answer(exchange: &ProbeExchange) -> bool {
    let reader = exchange.reader();
    !reader.answer(&[]).trim().is_empty() || !reader.attachments().is_empty()
}

fn has_failed(exchange: &ProbeExchange) -> bool {
    exchange.state().is_some_and(State::is_failure)
}

/// Returns whether the task of `other` failed or was canceled, where that of `first` did not.
pub(super) fn was_stopped(first: &ProbeExchange, other: &ProbeExchange) -> bool {
    other.state() != first.state() && (has_failed(other) || other.state() == Some(State::Canceled))
}
