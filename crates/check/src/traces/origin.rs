//! Finds the deepest call whose reply already had a fault.

use std::time::Duration;

use foldhash::HashMap;

use crate::hops::{Hop, HopEnd, HopKind, between, has_broken_arguments};
use crate::report::{Finding, Party};
use crate::rule::{Inherited, Rule};
use crate::text::spacing::compact;

/// The call in which a fault began, and the kind of fault that it had there.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub hop: Hop<'a>,
    pub as_a: Inherited,
}

/// Follows a finding of `rule` on `hop` down to its origin.
pub(super) fn of_finding<'a>(hop: Hop<'a>, rule: &Rule, finding: &Finding) -> Origin<'a> {
    if finding.at_fault == Some(Party::Caller) || rule.is_about_the_caller() {
        let hop = hop.parent().unwrap_or(hop);
        let as_a = Inherited::Never;
        return Origin { hop, as_a };
    }
    let excerpt = finding.excerpts.first();
    let shown = excerpt.map_or("", |excerpt| &excerpt.text[excerpt.highlight.clone()]);
    follow(hop, rule, rule.inherited, &compact(shown))
}

/// Follows the failure of `hop` down to its origin.
pub(super) fn of_failure<'a>(hop: Hop<'a>, rule: &Rule) -> Origin<'a> {
    follow(hop, rule, Inherited::Failure, "")
}

/// `shown` is the text that the finding points at, without white space.
fn follow<'a>(hop: Hop<'a>, rule: &Rule, as_a: Inherited, shown: &str) -> Origin<'a> {
    let mut origin = Origin { hop, as_a };
    while let Some(deeper) = step(origin, rule, shown) {
        origin = deeper;
    }
    origin
}

/// Returns the call from which `origin` got the fault, if it did not make it itself.
fn step<'a>(origin: Origin<'a>, rule: &Rule, shown: &str) -> Option<Origin<'a>> {
    let Origin { hop, as_a } = origin;
    let mut calls = hop.children().filter(|call| call.does_work());
    let as_it_is = |hop| Origin { hop, as_a };
    let as_a_failure = |hop| Origin {
        hop,
        as_a: Inherited::Failure,
    };
    let has_it_too = |call: &Hop<'_>| call.reply.has(rule) && hop.passes_on(call);
    let times_in = |call: &Hop<'_>| match shown {
        "" => 0,
        _ => call.compact_answer().matches(shown).count(),
    };
    // Of several calls with the same text, the first said it and the others repeated it.
    match as_a {
        Inherited::Never => None,
        Inherited::SameRule => calls.find(has_it_too).map(as_it_is),
        Inherited::Text => calls
            .find(|call| times_in(call) > 0 || has_it_too(call))
            .map(as_it_is),
        Inherited::Doubled => calls
            .find(|call| times_in(call) > 1 || has_it_too(call))
            .map(as_it_is),
        Inherited::Ending => calls.find(|call| hop.ends_like(call)).map(as_it_is),
        Inherited::ErrorText => {
            let wrote_it = calls.find(|call| times_in(call) > 0 && !call.went_wrong());
            let failed = || last_failure(hop).map(as_a_failure);
            failed().or(wrote_it.map(as_it_is))
        }
        Inherited::Emptiness => {
            let failed = last_failure(hop).map(as_a_failure);
            failed.or(calls.next_back().filter(says_nothing).map(as_it_is))
        }
        Inherited::Failure => {
            let last_model = calls.next_back().filter(|call| call.kind == HopKind::Model);
            let failed = last_failure(hop).or(last_model.filter(says_nothing));
            failed.map(as_it_is)
        }
        Inherited::FirstWait | Inherited::Silence | Inherited::TotalWait => {
            longest_wait(hop, as_a).map(as_it_is)
        }
    }
}

fn says_nothing(call: &Hop<'_>) -> bool {
    call.answer().is_empty() && call.run.tool_calls.is_empty()
}

/// Returns the call that went wrong last, unless a model answered after it.
fn last_failure(hop: Hop<'_>) -> Option<Hop<'_>> {
    for call in hop.children().rev().filter(|call| call.does_work()) {
        let has_failed = call.went_wrong() || call.run.tool_calls.iter().any(has_broken_arguments);
        // A call that the service itself gave up on, as it was going down, is no cause.
        let outlasted_it = call.ending == HopEnd::BrokeOff && hop.end <= call.end;
        if has_failed && !call.has_successful_retry && !outlasted_it {
            return Some(call);
        }
        if call.kind == HopKind::Model {
            break;
        }
    }
    None
}

/// Returns the slowest call of the service that `hop` spent half of a wait on.
fn longest_wait(hop: Hop<'_>, wait: Inherited) -> Option<Hop<'_>> {
    let whole = waited_for(hop, wait);
    let until = match wait {
        Inherited::FirstWait => hop.start + whole,
        _ => hop.end,
    };
    let mut by_service: HashMap<_, (Duration, Duration, Hop<'_>)> = HashMap::default();
    for call in hop.children().filter(|call| !call.run.details.is_standing) {
        // Text that is streamed on need not be waited for to its end.
        let is_relayed = hop.passes_on(&call) && call.later_model_calls().next().is_none();
        let open_for = between(call.start, call.end.min(until));
        let share = if is_relayed {
            waited_for(call, wait).min(open_for)
        } else {
            open_for
        };
        let (sum, longest, slowest) =
            by_service
                .entry(call.service)
                .or_insert((Duration::ZERO, share, call));
        *sum += share;
        if share > *longest {
            *longest = share;
            *slowest = call;
        }
    }
    let (sum, _, slowest) = by_service
        .into_values()
        .max_by_key(|(sum, _, call)| (*sum, call.id))?;
    (sum * 2 >= whole).then_some(slowest)
}

fn waited_for(hop: Hop<'_>, wait: Inherited) -> Duration {
    let metrics = &hop.run.metrics;
    let first = metrics.first_content.map_or(hop.duration(), |time| time.0);
    let gap = metrics.longest_gap.map_or(Duration::ZERO, |time| time.0);
    match wait {
        Inherited::FirstWait => first,
        Inherited::Silence if hop.kind == HopKind::Message => gap,
        Inherited::Silence => first.max(gap),
        _ => hop.duration(),
    }
}
