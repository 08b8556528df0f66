//! Requests: written in any version and binding, and read back into what they ask for.

mod field_names;
mod generated;
mod push;
mod read;
mod write;

pub(crate) use field_names::camel_case;
pub(crate) use generated::generated_fields;
pub use push::{PushRequest, Webhook};
pub use read::ParsedRequest;
pub use write::{A2aRequest, EarlierTurn, HttpRequest, ListQuery, Outgoing, Waiting};

/// A method of A2A.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Send,
    Stream,
    Subscribe,
    Get,
    Cancel,
    List,
    ExtendedCard,
    SetPush,
    GetPush,
    ListPush,
    DeletePush,
}

/// An operation's names in each binding (A2A 1.0 §5.3).
struct Names {
    operation: Operation,
    /// The JSON-RPC method before 1.0.
    old: &'static str,
    /// The JSON-RPC and gRPC method in 1.0.
    new: &'static str,
    verb: &'static str,
    /// The HTTP+JSON route, in which `{}` stands for an id.
    route: &'static str,
}

macro_rules! names {
    ($($operation:ident $old:literal $new:literal $verb:ident $route:literal)+) => {
        [$(Names { operation: Operation::$operation, old: $old, new: $new, verb: stringify!($verb), route: $route }),+]
    };
}

/// The names of each operation, in the order of [`Operation`].
const NAMES: [Names; 11] = names! {
    Send "message/send" "SendMessage" POST "message:send"
    Stream "message/stream" "SendStreamingMessage" POST "message:stream"
    Subscribe "tasks/resubscribe" "SubscribeToTask" POST "tasks/{}:subscribe"
    Get "tasks/get" "GetTask" GET "tasks/{}"
    Cancel "tasks/cancel" "CancelTask" POST "tasks/{}:cancel"
    List "tasks/list" "ListTasks" GET "tasks"
    ExtendedCard "agent/getAuthenticatedExtendedCard" "GetExtendedAgentCard" GET "extendedAgentCard"
    SetPush "tasks/pushNotificationConfig/set" "CreateTaskPushNotificationConfig" POST "tasks/{}/pushNotificationConfigs"
    GetPush "tasks/pushNotificationConfig/get" "GetTaskPushNotificationConfig" GET "tasks/{}/pushNotificationConfigs/{}"
    ListPush "tasks/pushNotificationConfig/list" "ListTaskPushNotificationConfigs" GET "tasks/{}/pushNotificationConfigs"
    DeletePush "tasks/pushNotificationConfig/delete" "DeleteTaskPushNotificationConfig" DELETE "tasks/{}/pushNotificationConfigs/{}"
};

/// The extended card's route before 1.0.
const OLD_CARD_ROUTE: &str = "card";

impl Operation {
    fn names(self) -> &'static Names {
        &NAMES[self as usize]
    }

    /// Its name in 1.0.
    pub fn name(self) -> &'static str {
        self.names().new
    }

    /// Every JSON-RPC method, in any version.
    pub fn methods() -> impl Iterator<Item = &'static str> + Clone {
        NAMES.iter().flat_map(|names| [names.new, names.old])
    }

    pub fn of_grpc_path(path: &str) -> Option<Self> {
        let method = path
            .split('?')
            .next()?
            .rsplit_once(crate::a2a::grpc::SERVICE)?
            .1
            .strip_prefix('/')?;
        NAMES
            .iter()
            .find(|names| names.new == method)
            .map(|names| names.operation)
    }

    /// Whether it sends a message.
    pub fn is_send(self) -> bool {
        matches!(self, Self::Send | Self::Stream)
    }

    pub fn streams(self) -> bool {
        matches!(self, Self::Stream | Self::Subscribe)
    }

    /// Whether it answers with a Task that has no wrapper key, and that need not be over.
    pub fn looks_up_a_task(self) -> bool {
        matches!(self, Self::Get | Self::Cancel)
    }

    /// Whether it answers with tasks or messages, so that the rules can judge the reply.
    pub fn gives_events(self) -> bool {
        self == Self::Send || self.streams() || self.looks_up_a_task()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::a2a::A2aVariant;
    use crate::a2a::types::{File, FileContent, Ids, Message, Part};

    fn read_back(ask: &A2aRequest, protocol: A2aVariant) -> ParsedRequest {
        let written = ask.write(protocol, Some("acme"), "7");
        let url = written.url(&"http://agent/a2a".parse().unwrap());
        let body = serde_json::from_str(&written.body).unwrap_or_default();
        let call = ParsedRequest::read(written.method, url.as_str(), &body).unwrap();
        assert_eq!(
            (call.protocol.encoding(), call.protocol.binding),
            (protocol.encoding(), protocol.binding)
        );
        call
    }

    #[test]
    fn a_message_reads_back_whole_in_every_protocol() {
        let file = |content| {
            Part::File(File {
                name: Some("a.bin".into()),
                media_type: None,
                content,
            })
        };
        let mut message = Message::of_text("m", true, "hello");
        message.parts.extend([
            Part::Data(serde_json::json!({"data": [1]})),
            file(FileContent::Bytes(vec![0, 255, 254])),
            file(FileContent::Url("https://files.invalid/a".into())),
        ]);
        for protocol in A2aVariant::all() {
            for waiting in [Waiting::Stream, Waiting::Block, Waiting::ReturnAtOnce] {
                let ids = Ids {
                    task: None,
                    context: Some("c".into()),
                };
                let outgoing = Outgoing {
                    message: message.clone(),
                    ids: ids.clone(),
                    waiting,
                    ..Outgoing::default()
                };
                let call = read_back(&A2aRequest::Send(outgoing), protocol);
                assert_eq!(call.waiting(), waiting, "{protocol}");
                assert_eq!(
                    (call.message.as_ref(), call.ids),
                    (Some(&message), ids),
                    "{protocol}"
                );
            }
        }
    }

    #[test]
    fn a_task_id_stays_one_path_segment() {
        let id = || "a/b?c:cancel é".to_owned();
        for protocol in A2aVariant::all() {
            for ask in [
                A2aRequest::Get(id()),
                A2aRequest::Cancel(id()),
                A2aRequest::Subscribe(id()),
            ] {
                let call = read_back(&ask, protocol);
                assert_eq!(
                    (call.operation, call.ids.task),
                    (ask.operation(), Some(id())),
                    "{protocol}"
                );
            }
        }
    }
}
