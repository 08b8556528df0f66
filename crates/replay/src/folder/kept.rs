//! Decides which files of an earlier recording stay as they are, so that a diff shows only changes.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::call::RecordedCall;
use crate::key::{Matching, RequestKey};
use crate::replayer::has_the_same_reply;
use crate::request::ReadRequest;

/// Matches what may be an id or a time.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)[\w.:+-]{8,}").expect("the pattern is valid"));

/// A call that was just recorded, and the earlier one in the file of the same name.
pub(super) struct Revision<'a> {
    pub new: &'a RecordedCall,
    pub old: Option<&'a RecordedCall>,
    pub matching: &'a Matching,
}

/// Returns, for each revision, whether the earlier file stays.
///
/// It does if the call means the same. But a reply gives ids that later requests repeat, and those
/// calls must all be old or all be new.
pub(super) fn choose(revisions: &[Revision<'_>]) -> Vec<bool> {
    let tokens_in = |part: fn(&RecordedCall) -> Vec<&[u8]>| -> HashSet<_> {
        revisions
            .iter()
            .flat_map(|revision| part(revision.new))
            .collect()
    };
    let in_requests = tokens_in(request_tokens);
    let in_replies = tokens_in(reply_tokens);
    let is_a_link = |token: &&[u8]| in_requests.contains(token) && in_replies.contains(token);
    let new_links: Vec<Vec<_>> = revisions
        .iter()
        .map(|revision| {
            let old: HashSet<_> = revision.old.into_iter().flat_map(all_tokens).collect();
            let new = all_tokens(revision.new).filter(is_a_link);
            new.filter(|token| !old.contains(token)).collect()
        })
        .collect();

    let mut stays: Vec<_> = revisions.iter().map(Revision::means_the_same).collect();
    loop {
        let rewritten = new_links.iter().zip(&stays).filter(|(_, stays)| !**stays);
        let written: HashSet<_> = rewritten.flat_map(|(links, _)| links).collect();
        let mut has_changed = false;
        for (links, stays) in new_links.iter().zip(&mut stays) {
            if *stays && links.iter().any(|link| written.contains(link)) {
                *stays = false;
                has_changed = true;
            }
        }
        if !has_changed {
            return stays;
        }
    }
}

impl Revision<'_> {
    fn means_the_same(&self) -> bool {
        let key =
            |call: &RecordedCall| RequestKey::of(&ReadRequest::new(&call.request), self.matching);
        self.old.is_some_and(|old| {
            old.request.case == self.new.request.case
                && key(old).accepts(&key(self.new))
                && has_the_same_reply(old, self.new)
        })
    }
}

fn tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    TOKEN.find_iter(text).map(|found| found.as_bytes())
}

fn request_tokens(call: &RecordedCall) -> Vec<&[u8]> {
    let path = ReadRequest::new(&call.request).path;
    tokens(path.as_bytes())
        .chain(tokens(call.request.body.as_bytes()))
        .collect()
}

fn reply_tokens(call: &RecordedCall) -> Vec<&[u8]> {
    tokens(&call.body.bytes).collect()
}

fn all_tokens(call: &RecordedCall) -> impl Iterator<Item = &[u8]> {
    request_tokens(call).into_iter().chain(reply_tokens(call))
}
