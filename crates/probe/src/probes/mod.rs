//! The probes, in the order in which they run.

mod auth;
mod bad_requests;
mod bindings;
mod cancel;
mod concurrent;
mod follow_up;
mod list;
mod push;
mod replies;
mod subscribe;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::Bench;
use crate::verdict::Checked;

/// What every probe file needs.
mod prelude {
    pub(super) use a2alab_wire::a2a::error_code::Code;
    pub(super) use a2alab_wire::a2a::request::{A2aRequest, Outgoing, Waiting};
    pub(super) use a2alab_wire::state::State;

    pub(super) use crate::bench::{made_up_id, too_quick};
    pub(super) use crate::exchange::Exchange;
    pub(super) use crate::verdict::{Checked, difference, pass, skip};
    pub(super) use crate::{Bench, Outcome};
}

#[derive(Debug)]
pub struct Probe {
    pub id: &'static str,
    /// What holds if it passes.
    pub summary: &'static str,
    /// In 1.0, and before.
    pub(crate) spec: (&'static str, &'static str),
    pub(crate) uses_baseline: bool,
    /// The most that it sends, beyond the one reply that probes share.
    pub(crate) messages: fn(&Bench) -> u32,
    pub(crate) run: for<'a> fn(&'a Bench) -> BoxFuture<'a, Checked>,
}

impl Probe {
    pub fn find(id: &str) -> Result<&'static Self, String> {
        ALL.iter().find(|probe| probe.id == id).ok_or_else(|| {
            let ids = || ALL.iter().map(|probe| probe.id);
            match a2alab_check::yaml::closest(id, ids()) {
                Some(meant) => format!("there is no probe \"{id}\"; did you mean \"{meant}\"?"),
                None => format!(
                    "there is no probe \"{id}\"; use {}",
                    ids().collect::<Vec<_>>().join(", ")
                ),
            }
        })
    }
}

const FREE: Probe = Probe {
    id: "",
    summary: "",
    spec: ("A2A 1.0 §3.3.2 and §5.4", "A2A 0.3 §8"),
    uses_baseline: false,
    messages: |_| 0,
    run: |bench| auth::required(bench).boxed(),
};
const ON_A_REPLY: Probe = Probe {
    uses_baseline: true,
    ..FREE
};

pub static ALL: [Probe; 17] = [
    Probe {
        id: "auth-required",
        summary: "No credential and a wrong one are refused, and the right one is taken.",
        spec: ("A2A 1.0 §7.4", "A2A 0.3 §4.4"),
        messages: |bench| if auth::is_expected(bench) { 2 } else { 0 },
        run: |bench| auth::required(bench).boxed(),
        ..FREE
    },
    Probe {
        id: "invalid-json",
        summary: "A body that is not JSON gets the parse error.",
        run: |bench| bad_requests::invalid_json(bench).boxed(),
        ..FREE
    },
    Probe {
        id: "unknown-method",
        summary: "An unknown method gets the error for that.",
        run: |bench| bad_requests::unknown_method(bench).boxed(),
        ..FREE
    },
    Probe {
        id: "missing-params",
        summary: "A send with no message gets the error for invalid parameters.",
        run: |bench| bad_requests::missing_params(bench).boxed(),
        ..FREE
    },
    Probe {
        id: "unknown-task",
        summary: "Get, cancel and subscribe say that an unknown task was not found.",
        run: |bench| bad_requests::unknown_task(bench).boxed(),
        ..FREE
    },
    Probe {
        id: "version",
        summary: "A version that does not exist is refused.",
        spec: ("A2A 1.0 §3.6.2", "A2A 1.0 §3.6.2"),
        run: |bench| bad_requests::version(bench).boxed(),
        ..FREE
    },
    Probe {
        id: "streaming-declared",
        summary: "The agent streams if, and only if, its card says so.",
        spec: ("A2A 1.0 §3.1.2 and §3.3.4", "A2A 0.3 §7.2"),
        messages: |bench| (!bench.agent.streams()).into(),
        run: |bench| replies::streaming_declared(bench).boxed(),
        ..ON_A_REPLY
    },
    Probe {
        id: "stored-task",
        summary: "The stored task has the state and the artifacts that were streamed.",
        spec: ("A2A 1.0 §3.1.3", "A2A 0.3 §7.3"),
        run: |bench| replies::stored_task(bench).boxed(),
        ..ON_A_REPLY
    },
    Probe {
        id: "send-matches-stream",
        summary: "A blocking send gives a reply of the same shape as a stream.",
        spec: ("A2A 1.0 §3.1.1 and §3.2.2", "A2A 0.3 §7.1"),
        messages: |bench| bench.agent.streams().into(),
        run: |bench| replies::send_matches_stream(bench).boxed(),
        ..ON_A_REPLY
    },
    Probe {
        id: "cancel",
        summary: "A canceled task stops and stays canceled, and a finished one cannot be canceled.",
        spec: ("A2A 1.0 §3.1.5", "A2A 0.3 §7.4"),
        messages: |_| 1,
        run: |bench| cancel::cancel(bench).boxed(),
        ..ON_A_REPLY
    },
    Probe {
        id: "resubscribe",
        summary: "After a dropped stream, a subscription gives the rest, with nothing lost or doubled.",
        spec: ("A2A 1.0 §3.1.6 and §3.5.2", "A2A 0.3 §7.9"),
        messages: |bench| bench.agent.streams().into(),
        run: |bench| subscribe::resubscribe(bench).boxed(),
        ..ON_A_REPLY
    },
    Probe {
        id: "two-subscribers",
        summary: "Two subscribers get the same events as the sender, in the same order.",
        spec: ("A2A 1.0 §3.5.2", "A2A 0.3 §7.9"),
        messages: |bench| bench.agent.streams().into(),
        run: |bench| subscribe::two_subscribers(bench).boxed(),
        ..ON_A_REPLY
    },
    Probe {
        id: "follow-up",
        summary: "A second message keeps the context, and goes only to a task that waits for it.",
        spec: ("A2A 1.0 §3.1.1 and §3.4", "A2A 0.3 §6.1 and §7.1"),
        messages: |_| 2,
        run: |bench| follow_up::follow_up(bench).boxed(),
        ..ON_A_REPLY
    },
    Probe {
        id: "list-tasks",
        summary: "The list has the task, keeps to its filter and page size, and has the required fields.",
        spec: ("A2A 1.0 §3.1.4", "A2A 1.0 §3.1.4"),
        run: |bench| list::list_tasks(bench).boxed(),
        ..ON_A_REPLY
    },
    Probe {
        id: "push",
        summary: "The end of a task is posted to a webhook. It runs only with --push.",
        spec: ("A2A 1.0 §4.3.3", "A2A 0.3 §9.5"),
        messages: |bench| bench.push.is_some().into(),
        run: |bench| push::push(bench).boxed(),
        ..FREE
    },
    Probe {
        id: "concurrent",
        summary: "Five streams at once each get their own task, and nothing of another's.",
        spec: ("A2A 1.0 §3.4.2 and §13.1", "A2A 0.3 §6.1"),
        messages: |_| concurrent::STREAMS,
        run: |bench| concurrent::concurrent(bench).boxed(),
        ..ON_A_REPLY
    },
    Probe {
        id: "bindings-agree",
        summary: "The card's other bindings show the same task, and answer in the same shape.",
        spec: ("A2A 1.0 §5.1", "A2A 0.3 §3.4.1"),
        messages: |bench| bindings::others(bench).len() as u32,
        run: |bench| bindings::agree(bench).boxed(),
        ..ON_A_REPLY
    },
];
