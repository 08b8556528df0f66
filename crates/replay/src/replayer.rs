//! Finds the recording that answers a request.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use a2alab_http::player::ResponsePlan;
use a2alab_wire::protocols::Role;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::call::RecordedCall;
use crate::echo::{Echoes, json_texts};
use crate::entry::Entry;
use crate::key::{Matching, RequestKey};
use crate::miss::Miss;
use crate::request::{CallKind, ReadRequest};

/// Makes the key of a request.
type KeyMaker = fn(&ReadRequest<'_>, &Matching) -> RequestKey;

/// The recordings of one service, and which of them have had their turn.
pub struct Replayer {
    entries: Vec<Entry>,
    /// The indexes of the entries that have each key, in their order.
    by_key: HashMap<String, Vec<usize>>,
    /// The one-word strings in the replies, among which are their ids. Few runs need them.
    reply_strings: OnceLock<HashSet<Vec<u8>>>,
    key_of: KeyMaker,
    matching: Matching,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// The entries that have answered since their case began.
    served: HashSet<usize>,
    /// Those that have answered at all.
    used: HashSet<usize>,
    running_cases: Vec<String>,
}

impl Replayer {
    /// Makes a replayer for which a request has to match in all that it means.
    pub fn new(calls: Vec<Arc<RecordedCall>>, matching: Matching) -> Self {
        Self::with_keys(calls, matching, RequestKey::of)
    }

    /// Makes a replayer that goes by [`RequestKey::of_turn`].
    pub fn by_turn(calls: Vec<Arc<RecordedCall>>, matching: Matching) -> Self {
        Self::with_keys(calls, matching, RequestKey::of_turn)
    }

    fn with_keys(calls: Vec<Arc<RecordedCall>>, matching: Matching, key_of: KeyMaker) -> Self {
        let mut by_key = HashMap::<_, Vec<_>>::new();
        let mut entries = Vec::new();
        let key_of_call =
            |call: &Arc<RecordedCall>| key_of(&ReadRequest::new(&call.request), &matching);
        let keys: Vec<_> = calls.par_iter().map(key_of_call).collect();
        for (call, key) in calls.into_iter().zip(keys) {
            by_key
                .entry(key.text.clone())
                .or_default()
                .push(entries.len());
            entries.push(Entry::new(call, key));
        }
        Self {
            entries,
            by_key,
            reply_strings: OnceLock::new(),
            key_of,
            matching,
            progress: Mutex::default(),
        }
    }

    /// Prefers the recordings of this case from now on, and starts with their first again.
    pub fn begin_case(&self, name: &str) {
        let mut progress = self.progress.lock();
        progress.running_cases.push(name.to_owned());
        progress
            .served
            .retain(|index| self.entries[*index].call.case() != name);
    }

    pub fn end_case(&self, name: &str) {
        let running = &mut self.progress.lock().running_cases;
        if let Some(position) = running.iter().position(|case| case == name) {
            running.remove(position);
        }
    }

    /// Plans the recorded reply to `request`, if there is one, at `speed` times its pace.
    pub fn answer(&self, request: &ReadRequest<'_>, speed: f64) -> Option<ResponsePlan> {
        let key = (self.key_of)(request, &self.matching);
        let index = self.choose(&key, request.kind())?;
        Some(self.entries[index].plan(request, speed))
    }

    /// Plans the first reply that a request with the same route and method got, whatever it asked.
    pub fn answer_alike(&self, request: &ReadRequest<'_>) -> Option<ResponsePlan> {
        let alike = self.entries.iter().find(|entry| {
            let recorded = ReadRequest::new(&entry.call.request);
            recorded.route() == request.route() && recorded.rpc_method() == request.rpc_method()
        })?;
        Some(alike.plan(request, 0.0))
    }

    /// Of the recordings that match, takes those of a running case, then those that have the
    /// request's own ids, and then the first that has not had its turn.
    fn choose(&self, key: &RequestKey, kind: CallKind) -> Option<usize> {
        let equal = self.by_key.get(&key.text)?;
        if key
            .continues
            .as_ref()
            .is_some_and(|id| !self.knows_reply(id, equal))
        {
            return None;
        }
        let mut progress = self.progress.lock();
        let mut best = Vec::new();
        let mut best_rank = None;
        for &index in equal {
            let entry = &self.entries[index];
            if entry.key.differing_times(key).next().is_some() {
                continue;
            }
            let is_running = progress
                .running_cases
                .iter()
                .any(|case| case == entry.call.case());
            let rank = Some((is_running, entry.key.shared_ids(key)));
            if rank > best_rank {
                best.clear();
                best_rank = rank;
            }
            if rank == best_rank {
                best.push(index);
            }
        }
        let chosen = match best.iter().find(|index| !progress.served.contains(index)) {
            Some(next) => *next,
            // A task that is polled once more stays as it was last seen.
            None if kind == CallKind::Other => *best.last()?,
            None => {
                for index in &best {
                    progress.served.remove(index);
                }
                *best.first()?
            }
        };
        progress.served.insert(chosen);
        progress.used.insert(chosen);
        // A tap cannot tell which of the cases that run side by side has asked.
        if progress.running_cases.len() > 1 {
            progress.used.extend(best);
        }
        Some(chosen)
    }

    /// Returns whether a request at one of `indexes` continued the reply `id`, or a recording gave it.
    /// A file that was recorded again names a newer id than the one that was kept beside it.
    fn knows_reply(&self, id: &str, indexes: &[usize]) -> bool {
        let continued_it =
            |index: &usize| self.entries[*index].key.continues.as_deref() == Some(id);
        if indexes.iter().any(continued_it) {
            return true;
        }
        let strings = self.reply_strings.get_or_init(|| {
            let bodies = self.calls().map(|call| &call.body.bytes);
            let strings = bodies.flat_map(|body| body.split(|byte| *byte == b'"'));
            let could_be_an_id = |text: &&[u8]| text.iter().all(u8::is_ascii_graphic);
            strings.filter(could_be_an_id).map(Vec::from).collect()
        });
        strings.contains(id.as_bytes())
    }

    /// Explains why `request` has no recording.
    pub fn miss(&self, request: &ReadRequest<'_>) -> Miss {
        let key = (self.key_of)(request, &self.matching);
        let running_cases = self.progress.lock().running_cases.clone();
        Miss::new(request, &key, &self.entries, &running_cases)
    }

    pub fn calls(&self) -> impl Iterator<Item = &RecordedCall> {
        self.entries.iter().map(|entry| &*entry.call)
    }

    /// Lists the recordings that have answered no request, apart from those that need not.
    pub fn unused(&self) -> Vec<&RecordedCall> {
        let used = &self.progress.lock().used;
        let unused = self
            .calls()
            .enumerate()
            .filter(|(index, _)| !used.contains(index));
        unused
            .map(|(_, call)| call)
            .filter(|call| !ReadRequest::new(&call.request).is_optional())
            .collect()
    }

    /// Lists the cases that got different replies to the same request. A tap cannot tell them
    /// apart, so they must not run side by side.
    pub fn rival_cases(&self) -> HashSet<&str> {
        let mut rivals = HashSet::new();
        for equal in self.by_key.values() {
            let calls: Vec<_> = equal
                .iter()
                .map(|index| &*self.entries[*index].call)
                .collect();
            let first = calls[0];
            if calls.iter().any(|call| call.case() != first.case())
                && calls.iter().any(|call| !has_the_same_reply(call, first))
            {
                rivals.extend(calls.iter().map(|call| call.case()));
            }
        }
        rivals
    }
}

/// Returns whether two replies differ only in ids, times, their own address and their chunks.
pub(crate) fn has_the_same_reply(one: &RecordedCall, other: &RecordedCall) -> bool {
    if one.response.status != other.response.status || one.end.how != other.end.how {
        return false;
    }
    if matches!(
        ReadRequest::new(&one.request).role(),
        Role::Model | Role::Agent
    ) {
        let content = one.content();
        if content.is_finished {
            return content.says_the_same_as(&other.content());
        }
    }
    let [one, other] = [one, other].map(|call| {
        let body = Echoes::of(call).blanked(call);
        // A card names its own host and port, which a replay replaces anyway.
        let authority = call.request.url.split('/').nth(2).unwrap_or_default();
        match str::from_utf8(&body) {
            Ok(text) => text.replace(authority, "").into_bytes(),
            Err(_) => body,
        }
    });
    json_texts(&one) == json_texts(&other)
}
