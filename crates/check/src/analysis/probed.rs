//! Keeps the agent from being blamed for what a probe did on purpose.

use a2alab_capture::{Ending, ProbePurpose};

use crate::exchange::ExchangeInfo;
use crate::report::Run;
use crate::rule::{Group, Rule};
use crate::rules::chunks::last_chunk_missing;
use crate::rules::content::secret_leak;
use crate::rules::framing::truncated_stream;
use crate::rules::lifecycle::{final_flag, no_terminal_state, task_failed};
use crate::rules::protocol::rpc_error;

/// The rules that fire on a healthy stream if its client hangs up.
static CAUSED_BY_HANGING_UP: [&Rule; 3] = [
    &truncated_stream::RULE,
    &final_flag::RULE,
    &last_chunk_missing::RULE,
];

/// Returns what a probe did with the exchange, unless that is what any client does.
pub(super) fn special_purpose(exchange: &ExchangeInfo) -> Option<ProbePurpose> {
    let purpose = exchange.probe()?.purpose;
    (purpose != ProbePurpose::Ordinary).then_some(purpose)
}

/// Removes from `run` what follows from the probe's own doing. The probe judges that itself.
pub(super) fn excuse(run: &mut Run, exchange: &ExchangeInfo) {
    let Some(purpose) = special_purpose(exchange) else {
        return;
    };
    let has_hung_up = exchange.ending() == Some(Ending::Interrupted);
    let is_blamed = |rule: &Rule| {
        applies(rule, purpose) && !(has_hung_up && CAUSED_BY_HANGING_UP.contains(&rule))
    };
    run.findings
        .retain(|finding| Rule::find(finding.rule).is_ok_and(is_blamed));
    // A server that wants a client certificate refuses other callers with no response.
    let was_turned_away = purpose == ProbePurpose::Unauthorized
        && matches!(exchange.ending(), Some(Ending::Tls | Ending::Cut));
    if has_hung_up || was_turned_away {
        run.error = None;
    }
}

/// Returns whether `rule` holds for a reply that is not the whole answer to the user's prompt.
fn applies(rule: &Rule, purpose: ProbePurpose) -> bool {
    match rule.group {
        Group::Framing | Group::Protocol => *rule != rpc_error::RULE,
        Group::Lifecycle => {
            let judges_the_outcome = [&task_failed::RULE, &no_terminal_state::RULE].contains(&rule);
            purpose == ProbePurpose::Disturbed && !judges_the_outcome
        }
        _ => *rule == secret_leak::RULE,
    }
}
