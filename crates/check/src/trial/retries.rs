//! Counts the tries that a fault brought about, at each hop.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::evidence::has_the_fault;
use crate::hops::{Hop, Hops, between};
use crate::report::Run;

/// How the broken call was tried again.
#[derive(Debug, Default)]
pub struct Retries {
    /// The time from the broken reply to the next try, if there was one.
    pub waited: Option<Duration>,
    /// The tries at each service on the way to the broken call, from the top down.
    pub tries: Vec<TriesAt>,
}

/// How often one service got the same request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TriesAt {
    pub service: String,
    pub tries: usize,
}

impl Retries {
    /// Reads the runs of one turn.
    pub fn of(trial: &[Run]) -> Self {
        let hops = Hops::join(trial);
        let Some(broken) = hops.iter().find(has_the_fault) else {
            return Self::default();
        };
        let equal_to = |call: Hop<'_>| {
            let key = call.request_key();
            hops.iter().filter(move |other| other.request_key() == key)
        };
        let retry =
            equal_to(broken).find(|other| other.start >= broken.end && other.id > broken.id);
        let upwards = std::iter::successors(Some(broken), |call| call.parent());
        let inner_calls = upwards.filter(|call| call.index != 0);
        let mut tries: Vec<_> = inner_calls
            .map(|call| TriesAt {
                service: call.name().to_owned(),
                tries: equal_to(call).filter(|other| other.id >= call.id).count(),
            })
            .collect();
        tries.reverse();
        Self {
            waited: retry.map(|retry| between(broken.end, retry.start)),
            tries,
        }
    }
}
