//! Chooses the calls to store, and names their files. The same traffic gets the same names.

use std::collections::HashMap;

use crate::call::RecordedCall;
use crate::key::{Matching, RequestKey};
use crate::replayer::has_the_same_reply;
use crate::request::{CallKind, ReadRequest};

/// The most characters of each word in a name.
const MAX_WORD_LENGTH: usize = 40;

/// Returns the calls, each with the name of its file.
///
/// A name has the case, the service, what was asked, a checksum of the request, and a number that
/// gives the order of equal requests. A handshake that always got the same reply is stored once.
pub(super) fn named(calls: Vec<RecordedCall>, matching: &Matching) -> Vec<RecordedCall> {
    let mut by_key = HashMap::<_, Vec<_>>::new();
    for call in calls {
        let key = RequestKey::of(&ReadRequest::new(&call.request), matching);
        by_key.entry(key.text).or_default().push(call);
    }
    let mut by_stem = HashMap::<_, Vec<_>>::new();
    for (key, mut equal) in by_key {
        let is_housekeeping = ReadRequest::new(&equal[0].request).kind() == CallKind::Other;
        if is_housekeeping && equal.iter().all(|call| has_the_same_reply(call, &equal[0])) {
            equal.truncate(1);
            if let Some(case) = &mut equal[0].request.case {
                case.name.clear();
            }
        }
        for call in equal {
            by_stem
                .entry(stem(&call, &key, matching))
                .or_default()
                .push(call);
        }
    }
    let mut named = Vec::new();
    for (stem, equal) in by_stem {
        let width = equal.len().to_string().len();
        named.extend((1..).zip(equal).map(|(number, call)| RecordedCall {
            file: Some(format!("{stem}.{number:0width$}.jsonl")),
            ..call
        }));
    }
    named.sort_by(|one, other| one.file.cmp(&other.file));
    named
}

fn stem(call: &RecordedCall, key: &str, matching: &Matching) -> String {
    let suite = call.request.case.as_ref().map_or("", |case| &case.suite);
    let mut checksum = flate2::Crc::new();
    for part in [suite, call.case(), call.service(), key] {
        checksum.update(part.as_bytes());
        checksum.update(&[0]);
    }
    let request = ReadRequest::new(&call.request);
    let subject = matching.masked(request.subject());
    let words = [call.case(), call.service(), &subject].map(a2alab_runner::file::slug);
    let mut stem = String::new();
    for word in words.iter().filter(|word| !word.is_empty()) {
        stem += &format!("{word:.MAX_WORD_LENGTH$}.");
    }
    format!("{stem}{:08x}", checksum.sum())
}
