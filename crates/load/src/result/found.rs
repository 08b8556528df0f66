//! Collects what went wrong in a run: each kind of problem once, with a count and an example.

use a2alab_capture::Ending;
use a2alab_check::report::{Finding, Severity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::add;

/// The findings and failures of a run, and the limits that the generator itself hit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Found")]
pub struct LoadProblems {
    /// Errors first, and the commonest first among equals.
    pub findings: Vec<RuleCount>,
    /// An example for each cause in `errors` that is no finding.
    pub failures: Vec<FailureExample>,
    /// Where a2alab or its machine fell short. The agent is not to blame for these.
    pub own_limits: Vec<OwnLimit>,
    /// The agent stopped answering, so the rest of a load with no time limit was not sent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gave_up: bool,
}

/// How often a rule fired, with one example.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Fired")]
pub struct RuleCount {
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

/// One cause of failed streams, with an example of its message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Explained")]
pub struct FailureExample {
    pub cause: String,
    pub message: String,
    /// The next step.
    pub help: String,
}

impl FailureExample {
    /// Returns the name that a capture file gives to an ending, for use as a cause.
    pub fn cause_for(ending: Ending) -> String {
        let name = serde_json::to_value(ending).unwrap_or_default();
        name.as_str().unwrap_or_default().to_owned()
    }
}

/// A limit that the generator hit, which is not the agent's fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OwnLimit {
    /// `files`, `ports`, `concurrency`, `unsent`, `behind` or `late-start`.
    pub limit: String,
    /// Streams for the first four, and seconds for the others.
    pub count: u64,
    pub message: String,
    pub help: String,
}

/// A way in which a2alab or its machine can fall short during a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LimitKind {
    Files,
    Ports,
    Concurrency,
    Unsent,
    Behind,
    LateStart,
}

impl LimitKind {
    fn name(self) -> &'static str {
        match self {
            Self::Files => "files",
            Self::Ports => "ports",
            Self::Concurrency => "concurrency",
            Self::Unsent => "unsent",
            Self::Behind => "behind",
            Self::LateStart => "late-start",
        }
    }

    fn message(self) -> &'static str {
        match self {
            Self::Files => "a2alab ran out of file descriptors, and some streams could not start",
            Self::Ports => "this machine ran out of local ports, and some streams could not start",
            Self::Concurrency => {
                "as many streams were open as -c allows, so some started late or never"
            }
            Self::Unsent => "a2alab fell so far behind that some streams never started",
            Self::Behind => {
                "a2alab fell behind its schedule or was fully busy, \
                 so the times include its own delay in some seconds"
            }
            Self::LateStart => "a shard began after --start-at, by some seconds",
        }
    }

    fn help(self) -> &'static str {
        match self {
            Self::Files => {
                "raise the hard limit (ulimit -Hn), use --http2, or split the load with --shard"
            }
            Self::Ports => {
                "widen net.ipv4.ip_local_port_range, use --http2, or spread shards over machines"
            }
            Self::Concurrency => "raise -c, or lower the rate",
            Self::Unsent | Self::Behind => {
                "give it cores of its own, raise --threads, or spread shards over machines"
            }
            Self::LateStart => "choose a later start, and check the machines' clocks",
        }
    }
}

impl OwnLimit {
    /// Returns whether this limit kept part of the load from being sent. The other limits only make
    /// the times less exact.
    pub fn cut_the_load(&self) -> bool {
        [
            LimitKind::Files,
            LimitKind::Ports,
            LimitKind::Concurrency,
            LimitKind::Unsent,
        ]
        .iter()
        .any(|limit| limit.name() == self.limit)
    }
}

impl LoadProblems {
    pub(crate) fn add_finding(&mut self, finding: &Finding, stream: u64) {
        self.add_fired(RuleCount {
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

    fn add_fired(&mut self, mut fired: RuleCount) {
        let Some(known) = self
            .findings
            .iter_mut()
            .find(|known| known.rule == fired.rule)
        else {
            self.findings.push(fired);
            return;
        };
        // A rule may have a milder form. The example is the first stream with the worst form.
        let is_better_example = fired.severity > known.severity
            || (fired.severity == known.severity && fired.stream < known.stream);
        if is_better_example {
            std::mem::swap(known, &mut fired);
        }
        add(&mut known.count, fired.count);
    }

    /// Keeps a failure as the example of its cause, unless that cause has one.
    pub(crate) fn add_failure(&mut self, failure: FailureExample) {
        if self
            .failures
            .iter()
            .all(|known| known.cause != failure.cause)
        {
            self.failures.push(failure);
        }
    }

    /// Records that a2alab reached a limit of its own, for `count` more streams or seconds.
    pub(crate) fn add_limit(&mut self, kind: LimitKind, count: u64) {
        self.merge_limit(OwnLimit {
            limit: kind.name().to_owned(),
            count,
            message: kind.message().to_owned(),
            help: kind.help().to_owned(),
        });
    }

    fn merge_limit(&mut self, reached: OwnLimit) {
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
        self.gave_up |= other.gave_up;
        for fired in other.findings {
            self.add_fired(fired);
        }
        for failure in other.failures {
            self.add_failure(failure);
        }
        for limit in other.own_limits {
            self.merge_limit(limit);
        }
        self.findings.sort_by(|a, b| {
            b.severity
                .cmp(&a.severity)
                .then(b.count.cmp(&a.count))
                .then_with(|| a.rule.cmp(&b.rule))
        });
    }
}
