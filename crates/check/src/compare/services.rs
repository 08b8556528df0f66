//! Sums up what each service did for a request, and says which does more on side B.

use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::Serialize;

use super::timing::{TimeSample, TimingChange, TimingVerdict, ranks_above};
use crate::report::{Metric, Run};
use crate::traces::{Trace, TraceRow};

/// The least relative change in tokens that counts, since a model words each reply anew.
const TOKEN_SHARE: f64 = 0.1;

/// What the services did for one request.
#[derive(Debug)]
pub(super) struct ServiceUses {
    /// The service that took the request is first.
    by_name: IndexMap<String, ServiceUse>,
    /// A call with no known parent began meanwhile, and may be one of its own.
    pub may_lack_calls: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct ServiceUse {
    calls: u64,
    calls_made: u64,
    own_time: Duration,
    /// `None` if no call reported any.
    tokens: Option<u64>,
}

/// What one service does for a request on each side. Several runs give their median.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ServiceChange {
    pub service: String,
    /// The calls that it gets, apart from handshakes, lists and polls.
    pub calls: CountChange,
    /// The calls that it makes, counted likewise.
    pub calls_made: CountChange,
    /// The sum of `self_ms` over the calls that it gets.
    pub own_time: OwnTimeChange,
    /// The input and output tokens that it reports.
    pub tokens: CountChange,
}

/// A count on both sides. It is null where it is not known.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct CountChange {
    pub a: Option<u64>,
    pub b: Option<u64>,
    /// Of B against A.
    pub change: CountVerdict,
}

/// How a count of B relates to that of A.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CountVerdict {
    More,
    Fewer,
    /// The runs do not support a change.
    Same,
    /// A side has no such count, or has calls whose request is not known.
    Unknown,
}

/// A service's own time on both sides. It is null for a side that never calls the service.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct OwnTimeChange {
    pub a: Option<TimeSample>,
    pub b: Option<TimeSample>,
    /// Of B against A.
    pub change: TimingVerdict,
}

impl ServiceUses {
    /// Sums up the calls of `trace`, or else `root` alone.
    pub fn of(root: &Run, trace: Option<&Trace<'_>>) -> Self {
        let mut uses = Self {
            by_name: IndexMap::new(),
            may_lack_calls: false,
        };
        uses.add(root, true);
        let mut callers = vec![root];
        for row in trace.iter().flat_map(|trace| &trace.rows[1..]) {
            callers.truncate(row.depth);
            let is_counted = row.does_work || row.run.is_plain_http();
            if is_counted && let Some(caller) = callers.last() {
                uses.of_service(caller).calls_made += 1;
            }
            if is_counted || is_handshake(row) {
                uses.add(row.run, is_counted);
            }
            callers.push(row.run);
        }
        uses
    }

    fn of_service(&mut self, run: &Run) -> &mut ServiceUse {
        let name = run.service.clone().unwrap_or_default();
        self.by_name.entry(name).or_default()
    }

    fn add(&mut self, run: &Run, is_counted: bool) {
        let used = self.of_service(run);
        used.calls += u64::from(is_counted);
        used.own_time += run.self_time.map_or(Duration::ZERO, |time| time.0);
        let reported = run
            .usage
            .iter()
            .flat_map(|usage| [usage.input_tokens, usage.output_tokens]);
        used.tokens = reported
            .flatten()
            .chain(used.tokens)
            .reduce(u64::saturating_add);
    }

    /// Gives the service that took the request the name that it has in `other`. An agent is named
    /// after its card, which a new version may change.
    fn name_root_as_in(&mut self, other: &Self) {
        if let Some(name) = other.by_name.keys().next()
            && !self.by_name.contains_key(name)
            && let Some((_, used)) = self.by_name.shift_remove_index(0)
        {
            self.by_name.shift_insert(0, name.clone(), used);
        }
    }
}

/// Returns whether a call only opens a tool server's session, or the like. That takes time of its
/// own, unlike a poll, whose time is within that of its task, or a stream that nobody waits for.
fn is_handshake(row: &TraceRow<'_>) -> bool {
    row.run.request.is_some() && !row.run.details.is_standing
}

/// Compares each service over the requests of the two sides. It returns nothing if no request
/// reached a second service.
pub(super) fn changes(a: &[ServiceUses], b: &mut [ServiceUses]) -> Vec<ServiceChange> {
    if let Some(first) = a.first() {
        for uses in b.iter_mut() {
            uses.name_root_as_in(first);
        }
    }
    let b = &*b;
    let all = || a.iter().chain(b);
    let names: IndexSet<_> = all().flat_map(|uses| uses.by_name.keys()).collect();
    let is_certain = !all().any(|uses| uses.may_lack_calls);
    if names.len() < 2 && is_certain {
        return Vec::new();
    }
    let change = |name: &String| {
        let mut change = ServiceChange::new(name, [a, b]);
        if !is_certain {
            change.withdraw_verdicts();
        }
        change
    };
    names.into_iter().map(change).collect()
}

impl ServiceChange {
    fn new(name: &str, sides: [&[ServiceUses]; 2]) -> Self {
        let of_side = |side: &[ServiceUses]| -> Vec<Option<ServiceUse>> {
            let uses = side.iter().map(|uses| uses.by_name.get(name).copied());
            uses.collect()
        };
        let sides = sides.map(of_side);
        // A request that does not reach the service counts as zero.
        let counts = |read: fn(ServiceUse) -> Option<u64>| {
            sides.each_ref().map(|side| {
                let counts = side.iter().filter_map(|used| used.map_or(Some(0), read));
                counts.collect::<Vec<_>>()
            })
        };
        let [times_a, times_b] = sides.each_ref().map(|side| {
            let is_called = side.iter().any(Option::is_some);
            let times = side.iter().map(|used| used.unwrap_or_default().own_time);
            times.filter(|_| is_called).collect::<Vec<_>>()
        });
        let timing = TimingChange::between(Metric::Total, times_a, times_b, &[]);
        let has_tokens = sides
            .iter()
            .flatten()
            .flatten()
            .any(|used| used.tokens.is_some());
        let tokens = has_tokens.then(|| counts(|used| used.tokens));
        Self {
            service: name.to_owned(),
            calls: CountChange::new(counts(|used| Some(used.calls)), 0.0),
            calls_made: CountChange::new(counts(|used| Some(used.calls_made)), 0.0),
            own_time: OwnTimeChange {
                a: timing.a,
                b: timing.b,
                change: timing.change,
            },
            tokens: CountChange::new(tokens.unwrap_or_default(), TOKEN_SHARE),
        }
    }

    fn withdraw_verdicts(&mut self) {
        self.own_time.change = TimingVerdict::Unknown;
        for count in [&mut self.calls, &mut self.calls_made, &mut self.tokens] {
            count.change = CountVerdict::Unknown;
        }
    }

    /// Withdraws the claim that the service is faster in B, since B did less work.
    pub(super) fn discount_gain(&mut self) {
        if self.own_time.change == TimingVerdict::Faster {
            self.own_time.change = TimingVerdict::Incomparable;
        }
    }
}

impl CountChange {
    /// A count has changed if the runs rank apart as timings must, and its median by `least_share`.
    fn new([mut counts_a, mut counts_b]: [Vec<u64>; 2], least_share: f64) -> Self {
        counts_a.sort_unstable();
        counts_b.sort_unstable();
        let median = |sorted: &[u64]| sorted.get(sorted.len().checked_sub(1)? / 2).copied();
        let (a, b) = (median(&counts_a), median(&counts_b));
        let is_large =
            |old: u64, new: u64| old.abs_diff(new) as f64 >= old.min(new) as f64 * least_share;
        let change = match a.zip(b) {
            None => CountVerdict::Unknown,
            Some((old, new)) if !is_large(old, new) => CountVerdict::Same,
            Some((old, new)) if new > old && ranks_above(&counts_b, &counts_a) => {
                CountVerdict::More
            }
            Some((old, new)) if new < old && ranks_above(&counts_a, &counts_b) => {
                CountVerdict::Fewer
            }
            Some(_) => CountVerdict::Same,
        };
        Self { a, b, change }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::compare::{ComparedRequest, Comparison};
    use crate::testing::hops::*;

    fn requests(calls: &[TestHop]) -> Vec<ComparedRequest> {
        ComparedRequest::all(RecordedRuns::of(calls, true).runs, &Arc::default())
    }

    fn compared(a: &[TestHop], b: &[TestHop]) -> Comparison {
        Comparison::of_requests(requests(a), requests(b), &[]).unwrap()
    }

    /// A front agent whose peer calls a tool for each of `seconds`, and then its model.
    fn system(seconds: &[f64]) -> TestHop {
        let look_up = |time: &f64| tool("timetable", "ferry").says("noon").over(*time);
        let calls = seconds.iter().map(look_up).chain([model(ASK).says(ANSWER)]);
        front(ANSWER, [agent("sub", ASK).says(ANSWER).calls(calls)])
    }

    fn those(comparison: &Comparison, has_changed: fn(&ServiceChange) -> bool) -> Vec<&str> {
        let changed = comparison
            .services
            .iter()
            .filter(|change| has_changed(change));
        changed.map(|change| change.service.as_str()).collect()
    }

    fn is_slower(change: &ServiceChange) -> bool {
        change.own_time.change == TimingVerdict::Slower
    }

    #[test]
    fn the_slow_service_is_named_and_not_those_that_wait_for_it() {
        let comparison = compared(&[system(&[0.2])], &[system(&[2.0]).at("renamed")]);
        assert_eq!(
            those(&comparison, |_| true),
            ["front", "sub", "tools", "model"]
        );
        assert_eq!(those(&comparison, is_slower), ["tools"]);
        assert!(!comparison.worse);
    }

    #[test]
    fn noise_is_no_slowdown() {
        let close = compared(&[system(&[0.2])], &[system(&[0.23])]);
        let repeats = |times: [f64; 3]| times.map(|time| system(&[time]));
        let overlapping = compared(&repeats([0.2, 0.2, 0.9]), &repeats([0.1, 0.8, 0.8]));
        for comparison in [close, overlapping] {
            assert_eq!(comparison.services.len(), 4);
            assert_eq!(those(&comparison, is_slower), [""; 0]);
        }
    }

    #[test]
    fn more_calls_are_counted_for_the_caller_and_the_called() {
        let comparison = compared(&[system(&[0.2])], &[system(&[0.1, 0.1])]);
        let makes_more = |change: &ServiceChange| change.calls_made.change == CountVerdict::More;
        let gets_more = |change: &ServiceChange| change.calls.change == CountVerdict::More;
        assert_eq!(those(&comparison, makes_more), ["sub"]);
        assert_eq!(those(&comparison, gets_more), ["tools"]);
    }

    #[test]
    fn a_few_more_tokens_are_no_change() {
        let change = |a, b| CountChange::new([vec![a], vec![b]], TOKEN_SHARE).change;
        assert_eq!(change(400, 420), CountVerdict::Same);
        assert_eq!(change(400, 500), CountVerdict::More);
    }

    #[test]
    fn calls_that_several_requests_could_have_made_leave_no_verdict() {
        let request = || front(ANSWER, [tool("clock", "now").says("9").over(1.0)]);
        let comparison = compared(&[request(), request().in_parallel()], &[request()]);
        let is_known = |change: &ServiceChange| change.calls.change != CountVerdict::Unknown;
        assert_eq!(comparison.sides[0].runs, 2);
        assert_eq!(comparison.services.len(), 2);
        assert_eq!(those(&comparison, is_known), [""; 0]);
    }

    #[test]
    fn a_new_error_on_an_inner_call_is_worse_only_if_both_sides_have_taps() {
        let with_model = |model: TestHop| {
            let sub = agent("sub", ASK).says(ANSWER).calls([model]);
            [front("Be at pier four by twelve, please.", [sub])]
        };
        let whole = with_model(model(ASK).says(ANSWER));
        let cut = with_model(model(ASK).says(ANSWER).stops("length"));
        let comparison = compared(&whole, &cut);
        assert!(comparison.worse);
        assert_eq!(comparison.introduced, ["answer-cut-short"]);
        assert!(
            comparison.b.findings[0]
                .message
                .starts_with("in a call to sub, ")
        );
        assert!(!compared(&cut, &cut).worse);

        let untapped = vec![requests(&cut).remove(0).run.into()];
        let comparison = Comparison::of_requests(untapped, requests(&cut), &[]).unwrap();
        assert!(!comparison.worse && comparison.services.is_empty());
    }
}
