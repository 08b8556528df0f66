//! What a protocol provides so that our client can talk to its servers. None of it does any I/O.

use serde_json::Value;

use super::a2a::card::Card;
use super::a2a::request::{A2aRequest, HttpRequest};
use super::a2a::types::Part;

/// Translates the client's A2A requests for a server of another protocol.
pub trait Driver: Sync {
    fn abilities(&self) -> Abilities;

    /// Writes a request. `None` if the protocol has no route for it.
    fn write(&self, request: &A2aRequest) -> Option<HttpRequest>;

    /// Whether a message can hold this part.
    fn carries(&self, part: &Part) -> bool;

    /// What a message can hold, in words.
    fn carried(&self) -> &'static str;

    /// Set if the user names the protocol, and the address is where messages are posted.
    fn chat_endpoint(&self) -> Option<&ChatEndpoint> {
        None
    }

    /// Where the routes are, if the card is one of this protocol.
    fn base_in<'a>(&self, _card: &'a Card) -> Option<&'a str> {
        None
    }

    /// Whether such a card offers a capability by other means than listing it.
    fn implies_capability(&self, _card: &Card, _name: &str) -> bool {
        false
    }

    /// How to recognise a server that has no card.
    fn fingerprint(&self) -> Option<Fingerprint> {
        None
    }

    /// Whether a response says that the server has started the task but cannot stream it.
    fn refuses_to_stream(&self, _status: u16, _body: &[u8]) -> bool {
        false
    }

    /// The id of the task that a message started, in a list of tasks.
    fn task_started_by<'a>(&self, _message_id: &str, _list: &'a Value) -> Option<&'a str> {
        None
    }
}

/// What a protocol's servers can do.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    /// Tasks can be fetched, listed and canceled.
    pub has_tasks: bool,
    pub can_subscribe: bool,
    /// A conversation has an id, and its tasks can be listed by it.
    pub has_contexts: bool,
    /// The server has the routes in [`control`](super::control), and one conversation for all clients.
    pub has_control_routes: bool,
    /// There is no blocking send.
    pub only_streams: bool,
    /// A response may end or fall silent before its task does, so the task has to be polled.
    pub needs_polling: bool,
    /// The token of a list's next page is its offset.
    pub pages_by_offset: bool,
}

impl Abilities {
    pub const A2A: Self = Self {
        has_tasks: true,
        can_subscribe: true,
        has_contexts: true,
        has_control_routes: false,
        only_streams: false,
        needs_polling: false,
        pages_by_offset: false,
    };

    /// Those of a [`ChatEndpoint`].
    pub const CHAT: Self = Self {
        has_tasks: false,
        can_subscribe: false,
        has_contexts: false,
        only_streams: true,
        ..Self::A2A
    };
}

/// One route that takes a whole conversation, and answers its last message.
#[derive(Debug)]
pub struct ChatEndpoint {
    /// The route below `/v1`, for an address that is only a base URL.
    pub usual_route: Option<&'static str>,
    /// The headers that every request needs.
    pub headers: &'static [(&'static str, &'static str)],
    /// Text in a path, or in the answer to an A2A request, that suggests this protocol.
    pub signs: &'static [&'static str],
}

/// A route whose reply tells that a server speaks some protocol.
#[derive(Clone, Copy)]
pub struct Fingerprint {
    /// The route to GET, below the server's base URL.
    pub route: &'static str,
    pub matches: fn(&Value) -> bool,
    /// The route that takes messages. A user may give its URL in place of the base URL.
    pub message_route: &'static str,
}
