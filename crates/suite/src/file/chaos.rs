//! The keys of a suite that are about injected faults.

use std::num::NonZeroUsize;

use a2alab_chaos::Fault;
use a2alab_check::trial::Outcome;
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Located, LocatedName};

/// The settings of `a2alab chaos`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Chaos")]
pub(crate) struct ChaosSettings {
    /// Outcomes that are known, and do not fail the run.
    pub accept: Vec<Located<AcceptedOutcome>>,
}

/// An outcome that is accepted in the trials which match every key that is given.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AcceptedOutcome {
    pub outcome: Outcome,
    /// Why it is accepted.
    pub reason: String,
    pub fault: Option<Fault>,
    pub service: Option<LocatedName>,
    /// The number of the call among the case's calls to its service.
    pub call: Option<NonZeroUsize>,
    /// The name of a case, with or without its variant.
    pub case: Option<LocatedName>,
}

/// One fault in one call. The case runs once untouched, and then with the fault.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Injection {
    pub fault: Fault,
    pub service: LocatedName,
    /// The number of the call among the case's calls to that service. By default the first.
    pub call: Option<NonZeroUsize>,
    /// The outcome that the trial must have. By default any that is no error.
    pub outcome: Option<Outcome>,
}
