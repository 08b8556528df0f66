//! What went wrong in a run, each kind once, with an example.

use a2alab_capture::Ending;
use a2alab_check::report::{Finding, Severity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::add;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Found {
    /// Errors first, and the commonest first among equals.
    pub findings: Vec<Fired>,
    /// An example for each cause in `errors` that is no finding.
    pub failures: Vec<Explained>,
    /// Where a2alab or its machine fell short. The agent is not to blame for these.
    pub own_limits: Vec<OwnLimit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fired {
    pub rule: String,
    pub severity: Severity,
    /// The streams on which it fired. The fields below are from the lowest-numbered one.
    pub count: u64,
    /// Streams count from 0.
    pub stream: u64,
    pub message: String,
    /// Events count from 1.
    pub event: Option<u32>,
    /// The offending stretch of that event, or of the answer.
    pub excerpt: Option<String>,
    pub fix: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Explained {
    pub cause: String,
    pub message: String,
    /// The next step.
    pub help: String,
}

impl Explained {
    /// As a capture names the ending.
    pub fn cause_for(ending: Ending) -> String {
        serde_json::to_value(ending)
            .unwrap_or_default()
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OwnLimit {
    /// `files`, `ports`, `concurrency`, `behind` or `late-start`.
    pub limit: String,
    /// Streams for the first three, and seconds for the others.
    pub count: u64,
    pub message: String,
    pub help: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Files,
    Ports,
    Concurrency,
    Behind,
    LateStart,
}

impl Limit {
    fn wording(self) -> [&'static str; 3] {
        match self {
            Self::Files => [
                "files",
                "a2alab ran out of file descriptors, and some streams could not start",
                "raise the hard limit (ulimit -Hn), use --http2, or split the load with --shard",
            ],
            Self::Ports => [
                "ports",
                "this machine ran out of local ports, and some streams could not start",
                "widen net.ipv4.ip_local_port_range, use --http2, or spread shards over machines",
            ],
            Self::Concurrency => [
                "concurrency",
                "as many streams were open as -c allows, so some started late or never",
                "raise -c, or lower the rate",
            ],
            Self::Behind => [
                "behind",
                "a2alab fell behind its schedule or was fully busy, so the times include its own delay in some seconds",
                "give it cores of its own, raise --threads, or spread shards over machines",
            ],
            Self::LateStart => [
                "late-start",
                "a shard began after --start-at, by some seconds",
                "choose a later start, and check the machines' clocks",
            ],
        }
    }
}

impl OwnLimit {
    /// The load that was asked for was not made. The other limits only blur the times.
    pub fn cut_the_load(&self) -> bool {
        [Limit::Files, Limit::Ports, Limit::Concurrency]
            .iter()
            .any(|limit| limit.wording()[0] == self.limit)
    }
}

impl Found {
    pub(crate) fn add_finding(&mut self, finding: &Finding, stream: u64) {
        self.add_fired(Fired {
            rule: finding.rule.to_owned(),
            severity: finding.severity,
            count: 1,
            stream,
            message: finding.message.clone(),
            event: finding.event,
            excerpt: finding.excerpts.first().map(|excerpt| excerpt.text.clone()),
            fix: finding.fix.clone(),
        });
    }

    fn add_fired(&mut self, mut fired: Fired) {
        let Some(known) = self
            .findings
            .iter_mut()
            .find(|known| known.rule == fired.rule)
        else {
            return self.findings.push(fired);
        };
        // A rule may have a milder form, and the example should be of the worst.
        if (known.severity, fired.stream) < (fired.severity, known.stream) {
            std::mem::swap(known, &mut fired);
        }
        add(&mut known.count, fired.count);
    }

    pub(crate) fn add_failure(&mut self, failure: Explained) {
        if self
            .failures
            .iter()
            .all(|known| known.cause != failure.cause)
        {
            self.failures.push(failure);
        }
    }

    pub(crate) fn reach(&mut self, limit: Limit, count: u64) {
        let [limit, message, help] = limit.wording().map(str::to_owned);
        self.add_limit(OwnLimit {
            limit,
            count,
            message,
            help,
        });
    }

    fn add_limit(&mut self, reached: OwnLimit) {
        match self
            .own_limits
            .iter_mut()
            .find(|known| known.limit == reached.limit)
        {
            Some(known) => add(&mut known.count, reached.count),
            None => self.own_limits.push(reached),
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other
            .findings
            .into_iter()
            .for_each(|fired| self.add_fired(fired));
        other
            .failures
            .into_iter()
            .for_each(|failure| self.add_failure(failure));
        other
            .own_limits
            .into_iter()
            .for_each(|limit| self.add_limit(limit));
        self.findings
            .sort_by(|a, b| (b.severity, b.count, &a.rule).cmp(&(a.severity, a.count, &b.rule)));
    }
}
