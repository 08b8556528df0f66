use crate::rules::prelude::*;
use crate::rules::recent::Recent;
use crate::summary::Digest;

declare_rule! {
    /// A service sends two callers' conversations into one context of a peer.
    ///
    /// Fires when two of its own contexts lead to messages with the same `contextId` at a peer. The
    /// peer then answers one user with the other's history in view. Often one client object, which
    /// remembers the id, serves all requests.
    ///
    /// Several turns of one conversation may share a context at the peer.
    id: "context-shared",
    level: Severity::Error,
    group: Group::Hops,
    scope: Scope::A2a,
    effect: "answers that draw on another user's conversation",
    fix: "keep the peer's `contextId` for each of your own contexts, and send none on a conversation's first call",
}

#[derive(Default)]
pub(in crate::rules) struct HopChecker {
    /// For each context of a peer, the service's own context that last used it.
    owners: Recent<Digest>,
}

impl HopCheck for HopChecker {
    fn hop(&mut self, hop: Hop<'_>) -> Option<HopDraft> {
        let own = hop.summary.reply.context.or(hop.summary.request.context)?;
        let mut found = None;
        for call in hop.children().filter(|call| call.kind == HopKind::Message) {
            let sent = call.summary.request.context;
            let Some(context) = sent.or(call.summary.reply.context) else {
                continue;
            };
            let key = Digest::of((hop.service, call.service, context));
            let owner = self.owners.replace(key, own);
            // A peer that gives everyone the same id is not the service's fault.
            if sent.is_some() && owner.is_some_and(|owner| owner != own) {
                found = Some(call);
            }
        }
        let message = format!(
            "{} sent this conversation into a context of {} that another conversation had used",
            hop.name(),
            found?.name()
        );
        Some(HopDraft::new(&RULE, Draft::new(message)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::hops::*;

    fn turn(own: &str, peer: TestHop) -> TestHop {
        front(ANSWER, [peer.says(ANSWER)]).in_context(own)
    }

    fn peer(context: &str) -> TestHop {
        agent("sub", ASK).in_context(context)
    }

    #[test]
    fn two_conversations_in_one_context_of_a_peer() {
        for first in [peer("p"), agent("sub", ASK).gives_context("p")] {
            fires(
                [turn("a", first), turn("b", peer("p"))],
                &RULE,
                "front",
                "front",
            );
        }
    }

    #[test]
    fn each_conversation_may_keep_its_own() {
        let unnamed = || agent("sub", ASK).gives_context("p");
        is_clean([turn("a", peer("p")), turn("a", peer("p"))]);
        is_clean([turn("a", peer("p")), turn("b", peer("q"))]);
        is_clean([turn("a", peer("p")), turn("b", peer("p").at("other"))]);
        is_clean([turn("a", unnamed()), turn("b", unnamed())]);
    }
}
