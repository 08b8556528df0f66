//! The list of all probes.

use futures_util::FutureExt;

use super::{
    Probe, auth, bad_requests, bindings, cancel, capabilities, close_stream, concurrent,
    error_details, follow_up, history, list, list_paging, message_ids, push, push_config, replies,
    return_immediately, subscribe,
};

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
pub static ALL: [Probe; 30] = [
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
        id: "unknown-task-message",
        summary: "A message that names an unknown task is refused.",
        spec_v1: "A2A 1.0 §3.4.2",
        spec_before_v1: "A2A 0.3 §8.2",
        messages: |context| 1 + u32::from(context.agent.streams()),
        run: |context| message_ids::unknown_task(context).boxed(),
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
        messages: |context| u32::from(!context.agent.streams()) * (1 + u32::from(context.is_v1())),
        run: |context| replies::streaming_declared(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "push-undeclared",
        summary: "If the card offers no push notifications, every call on webhooks is refused.",
        spec_v1: "A2A 1.0 §3.3.4",
        spec_before_v1: "A2A 0.3 §7.5 and §8.2",
        run: |context| capabilities::push_undeclared(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "extended-card",
        summary: "An extended card is served only if the card offers one, and only with credentials.",
        spec_v1: "A2A 1.0 §3.3.4 and §13.3",
        spec_before_v1: "A2A 0.3 §7.10",
        run: |context| capabilities::extended_card(context).boxed(),
        ..DEFAULTS
    },
    Probe {
        id: "error-details",
        summary: "Errors have a message, typed details with their reason, and the right status.",
        spec_v1: "A2A 1.0 §3.3.2, §9.5, §10.6 and §11.6",
        spec_before_v1: "A2A 1.0 §3.3.2, §9.5, §10.6 and §11.6",
        run: |context| error_details::error_details(context).boxed(),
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
        id: "return-immediately",
        summary: "A send that does not wait returns while its task runs, and the task goes on.",
        spec_v1: "A2A 1.0 §3.2.2",
        spec_before_v1: "A2A 0.3 §7.1.1",
        messages: |_| 1,
        run: |context| return_immediately::return_immediately(context).boxed(),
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
        id: "close-one-stream",
        summary: "Closing one stream of a task leaves the others, and the task, alone.",
        spec_v1: "A2A 1.0 §3.5.2",
        spec_before_v1: "A2A 1.0 §3.5.2",
        messages: |context| (context.is_v1() && context.agent.streams()).into(),
        run: |context| close_stream::close_one_stream(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "mismatched-context",
        summary: "A message whose context is not that of its task is refused.",
        spec_v1: "A2A 1.0 §3.4.3",
        spec_before_v1: "A2A 1.0 §3.4.3",
        messages: |context| 4 * u32::from(context.is_v1()),
        run: |context| message_ids::mismatched_context(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "client-context",
        summary: "A context id that the client chose is kept or refused, and never replaced.",
        spec_v1: "A2A 1.0 §3.4.1",
        spec_before_v1: "A2A 1.0 §3.4.1",
        messages: |context| context.is_v1().into(),
        run: |context| message_ids::client_context(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "follow-up",
        summary: "A later message recalls an earlier one, and goes only to a task that waits for it.",
        spec_v1: "A2A 1.0 §3.1.1 and §3.4",
        spec_before_v1: "A2A 0.3 §6.1 and §7.1",
        messages: |_| follow_up::MOST_MESSAGES,
        run: |context| follow_up::follow_up(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "history-length",
        summary: "`historyLength` limits the history of a task that is got, listed or sent back.",
        spec_v1: "A2A 1.0 §3.2.4",
        spec_before_v1: "A2A 0.3 §7.3.1",
        messages: |context| context.is_v1().into(),
        run: |context| history::history_length(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "list-tasks",
        summary: "The list has the task in its context only, and the required fields.",
        spec_v1: "A2A 1.0 §3.1.4",
        spec_before_v1: "A2A 1.0 §3.1.4",
        run: |context| list::list_tasks(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "list-filters",
        summary: "The list keeps to a state and a time, and gives artifacts on request.",
        spec_v1: "A2A 1.0 §3.1.4",
        spec_before_v1: "A2A 1.0 §3.1.4",
        run: |context| list::filters(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "list-paging",
        summary: "The pages of a list give each task once, even if one is added between them.",
        spec_v1: "A2A 1.0 §3.1.4",
        spec_before_v1: "A2A 1.0 §3.1.4",
        messages: |context| 2 * u32::from(context.is_v1()),
        run: |context| list_paging::paging(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "list-order",
        summary: "The list begins with the task whose status is the latest.",
        spec_v1: "A2A 1.0 §3.1.4",
        spec_before_v1: "A2A 1.0 §3.1.4",
        messages: |context| 2 * u32::from(context.is_v1()),
        run: |context| list_paging::order(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "push-config",
        summary: "A task's webhooks can be created, got, listed and deleted.",
        spec_v1: "A2A 1.0 §3.1.7 to §3.1.10",
        spec_before_v1: "A2A 0.3 §7.5 to §7.8",
        messages: |context| push::require_push(context).is_ok().into(),
        run: |context| push_config::push_config(context).boxed(),
        ..USES_BASELINE
    },
    Probe {
        id: "push",
        summary: "The end of a task is posted to a webhook. It runs only with --push.",
        spec_v1: "A2A 1.0 §4.3.3",
        spec_before_v1: "A2A 0.3 §9.5",
        messages: |context| (context.push.is_some() && push::require_push(context).is_ok()).into(),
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
