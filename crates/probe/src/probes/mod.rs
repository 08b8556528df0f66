//! The registry of probes.

mod auth;
mod bad_requests;
mod bindings;
mod cancel;
mod compare;
mod concurrent;
mod follow_up;
mod list;
mod prelude;
mod push;
mod replies;
mod subscribe;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::conclusion::ProbeResult;
use crate::context::ProbeContext;

/// One test of an agent's behaviour.
#[derive(Debug)]
pub struct Probe {
    pub id: &'static str,
    /// A sentence that says what holds if the probe passes.
    pub summary: &'static str,
    /// The section of the specification that applies to an agent that speaks A2A 1.0.
    pub(crate) spec_v1: &'static str,
    /// The section that applies to an agent that speaks an earlier version.
    pub(crate) spec_before_v1: &'static str,

    /// Whether the probe needs the one reply to the prompt that all probes share.
    pub(crate) uses_baseline: bool,
    /// Returns the most messages that the probe sends, besides that shared one.
    pub(crate) messages: fn(&ProbeContext) -> u32,
    pub(crate) run: for<'a> fn(&'a ProbeContext) -> BoxFuture<'a, ProbeResult>,
}

impl Probe {
    /// Looks up a probe by its id. The error suggests the closest id, or lists them all.
    pub fn find(id: &str) -> Result<&'static Self, UnknownProbe> {
        ALL.iter()
            .find(|probe| probe.id == id)
            .ok_or_else(|| UnknownProbe { id: id.to_owned() })
    }
}

/// No probe has the id that was asked for.
#[derive(Debug, thiserror::Error)]
#[error("there is no probe \"{id}\"; {}", suggestion_for(.id))]
pub struct UnknownProbe {
    id: String,
}

fn suggestion_for(unknown_id: &str) -> String {
    let ids = ALL.iter().map(|probe| probe.id);
    match a2alab_check::yaml::closest(unknown_id, ids.clone()) {
        Some(meant) => format!("did you mean \"{meant}\"?"),
        None => format!("use {}", ids.collect::<Vec<_>>().join(", ")),
    }
}

/// The defaults of a probe that sends no message. Each entry sets its own id, summary and `run`.
const DEFAULTS: Probe = Probe {
    id: "",
    summary: "",
    spec_v1: "A2A 1.0 §3.3.2 and §5.4",
    spec_before_v1: "A2A 0.3 §8",
    uses_baseline: false,
    messages: |_| 0,
    run: |context| auth::required(context).boxed(),
};
/// The defaults of a probe that needs the shared reply.
const USES_BASELINE: Probe = Probe {
    uses_baseline: true,
    ..DEFAULTS
};

/// All probes, in the order in which they run.
pub static ALL: [Probe; 17] = [
    Probe {
        id: "auth-required",
        summary: "No credential and a wrong one are refused, and the right one is taken.",
        spec_v1: "A2A 1.0 §7.4",
        spec_before_v1: "A2A 0.3 §4.4",
        messages: |context| {
            if auth::expects_credentials(context) {
                2
            } else {
                0
            }
        },
        run: |context| auth::required(context).boxed(),
        ..DEFAULTS
    },
    Probe {
        id: "invalid-json",
        summary: "A body that is not JSON gets the parse error.",
        run: |context| bad_requests::invalid_json(context).boxed(),
        ..DEFAULTS
    },
    Probe {
        id: "unknown-method",
        summary: "An unknown method gets the error for that.",
        run: |context| bad_requests::unknown_method(context).boxed(),
        ..DEFAULTS
    },
    Probe {
        id: "missing-params",
        summary: "A send with no message gets the error for invalid parameters.",
        run: |context| bad_requests::missing_params(context).boxed(),
        ..DEFAULTS
    },
    Probe {
        id: "unknown-task",
        summary: "Get, cancel and subscribe say that an unknown task was not found.",
        run: |context| bad_requests::unknown_task(context).boxed(),
        ..DEFAULTS
    },
    Probe {
        id: "version",
        summary: "A version that does not exist is refused.",
        spec_v1: "A2A 1.0 §3.6.2",
        spec_before_v1: "A2A 1.0 §3.6.2",
        run: |context| bad_requests::version(context).boxed(),
        ..DEFAULTS
    },
    Probe {
        id: "streaming-declared",
        summary: "The agent streams if, and only if, its card says so.",
        spec_v1: "A2A 1.0 §3.1.2 and §3.3.4",
        spec_before_v1: "A2A 0.3 §7.2",
        messages: |context| (!context.agent.streams()).into(),
        run: |context| replies::streaming_declared(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "stored-task",
        summary: "The stored task has the state and the artifacts that were streamed.",
        spec_v1: "A2A 1.0 §3.1.3",
        spec_before_v1: "A2A 0.3 §7.3",
        run: |context| replies::stored_task(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "send-matches-stream",
        summary: "A blocking send gives a reply of the same shape as a stream.",
        spec_v1: "A2A 1.0 §3.1.1 and §3.2.2",
        spec_before_v1: "A2A 0.3 §7.1",
        messages: |context| context.agent.streams().into(),
        run: |context| replies::send_matches_stream(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "cancel",
        summary: "A canceled task stops and stays canceled, and a finished one cannot be canceled.",
        spec_v1: "A2A 1.0 §3.1.5",
        spec_before_v1: "A2A 0.3 §7.4",
        messages: |_| 1,
        run: |context| cancel::cancel(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "resubscribe",
        summary: "After a dropped stream, a subscription gives the rest, with nothing lost or \
                  doubled.",
        spec_v1: "A2A 1.0 §3.1.6 and §3.5.2",
        spec_before_v1: "A2A 0.3 §7.9",
        messages: |context| context.agent.streams().into(),
        run: |context| subscribe::resubscribe(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "two-subscribers",
        summary: "Two subscribers get the same events as the sender, in the same order.",
        spec_v1: "A2A 1.0 §3.5.2",
        spec_before_v1: "A2A 0.3 §7.9",
        messages: |context| context.agent.streams().into(),
        run: |context| subscribe::two_subscribers(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "follow-up",
        summary: "A second message keeps the context, and goes only to a task that waits for it.",
        spec_v1: "A2A 1.0 §3.1.1 and §3.4",
        spec_before_v1: "A2A 0.3 §6.1 and §7.1",
        messages: |_| 2,
        run: |context| follow_up::follow_up(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "list-tasks",
        summary: "The list has the task, keeps to its filter and page size, and has the \
                  required fields.",
        spec_v1: "A2A 1.0 §3.1.4",
        spec_before_v1: "A2A 1.0 §3.1.4",
        run: |context| list::list_tasks(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "push",
        summary: "The end of a task is posted to a webhook. It runs only with --push.",
        spec_v1: "A2A 1.0 §4.3.3",
        spec_before_v1: "A2A 0.3 §9.5",
        messages: |context| context.push.is_some().into(),
        run: |context| push::push(context).boxed(),
        ..DEFAULTS
    },
    Probe {
        id: "concurrent",
        summary: "Five streams at once each get their own task, and nothing of another's.",
        spec_v1: "A2A 1.0 §3.4.2 and §13.1",
        spec_before_v1: "A2A 0.3 §6.1",
        messages: |_| concurrent::STREAMS,
        run: |context| concurrent::concurrent(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "bindings-agree",
        summary: "The card's other bindings show the same task, and answer in the same shape.",
        spec_v1: "A2A 1.0 §5.1",
        spec_before_v1: "A2A 0.3 §3.4.1",
        messages: |context| bindings::other_bindings(context).len() as u32,
        run: |context| bindings::agree(context).boxed(),
        ..USES_BASELINE
    },
];
