//! The fields of an A2A request that change by themselves.

use crate::a2a::{Binding, required_extensions};
use crate::protocols::RequestFields;

const TASK_KEYS: &[&str] = &["taskId", "id"];

/// Writes the fields, for parameters that stand under a prefix.
macro_rules! fields_under {
    ($prefix:literal) => {
        RequestFields {
            ids: &[
                concat!($prefix, "message/messageId"),
                concat!($prefix, "message/contextId"),
                concat!($prefix, "message/taskId"),
                concat!($prefix, "message/referenceTaskIds/*"),
                concat!($prefix, "contextId"),
                concat!($prefix, "taskId"),
                concat!($prefix, "id"),
            ],
            echoed: &[
                (concat!($prefix, "message/messageId"), &["messageId"]),
                (concat!($prefix, "message/contextId"), &["contextId"]),
                (concat!($prefix, "message/taskId"), TASK_KEYS),
                (concat!($prefix, "id"), TASK_KEYS),
            ],
            ignored: &[
                concat!($prefix, "configuration/pushNotification"),
                concat!($prefix, "configuration/pushNotificationConfig"),
                concat!($prefix, "configuration/taskPushNotificationConfig"),
            ],
            headers: &required_extensions::HEADERS,
            ..RequestFields::NONE
        }
    };
}

pub fn generated_fields(binding: Binding) -> RequestFields {
    match binding {
        Binding::JsonRpc => fields_under!("params/"),
        Binding::Rest | Binding::Grpc => fields_under!(""),
    }
}

#[test]
fn the_webhook_of_every_version_is_ignored() {
    use crate::a2a::JsonEncoding::{Proto03, Proto10, Tagged};

    for encoding in [Tagged, Proto03, Proto10] {
        let path = format!("configuration/{}", encoding.webhook_key());
        assert!(generated_fields(Binding::Rest).ignored.contains(&&*path));
    }
}
