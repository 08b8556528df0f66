//! Writes the requests that configure push notifications, whose parameters differ by version.

use serde_json::{Value, json};

use super::Operation;
use crate::a2a::JsonEncoding;

/// Where push notifications go.
#[derive(Clone, Debug, Default)]
pub struct Webhook {
    pub url: String,
    /// The id of its configuration. Without one, the agent assigns it.
    pub id: Option<String>,
    pub token: Option<String>,
    /// What the agent is to send as `Authorization: Bearer`.
    pub bearer: Option<String>,
}

impl Webhook {
    pub(super) fn to_json(&self, encoding: JsonEncoding) -> Value {
        let authentication = self.bearer.as_ref().map(|bearer| match encoding {
            JsonEncoding::Proto10 => json!({"scheme": "Bearer", "credentials": bearer}),
            _ => json!({"schemes": ["Bearer"], "credentials": bearer}),
        });
        let fields = [
            ("url", json!(self.url)),
            ("id", json!(self.id)),
            ("token", json!(self.token)),
            ("authentication", json!(authentication)),
        ];
        let given = fields.into_iter().filter(|(_, value)| !value.is_null());
        given.collect()
    }
}

/// Something to do with the webhooks of a task. A string is the id of a configuration.
#[derive(Clone, Debug)]
pub enum PushRequest {
    Create(Webhook),
    Get(String),
    List,
    Delete(String),
}

impl PushRequest {
    pub fn operation(&self) -> Operation {
        match self {
            Self::Create(_) => Operation::SetPush,
            Self::Get(_) => Operation::GetPush,
            Self::List => Operation::ListPush,
            Self::Delete(_) => Operation::DeletePush,
        }
    }

    /// Returns the parameters for [`Operation::write`].
    pub fn params(&self, task: &str, encoding: JsonEncoding) -> Value {
        match (self, encoding) {
            (Self::Create(webhook), JsonEncoding::Proto10) => {
                let mut params = webhook.to_json(encoding);
                params["taskId"] = json!(task);
                params
            }
            (Self::Create(webhook), JsonEncoding::Tagged) => {
                json!({"taskId": task, "pushNotificationConfig": webhook.to_json(encoding)})
            }
            (Self::Create(webhook), JsonEncoding::Proto03) => {
                let id = webhook.id.as_deref().unwrap_or_default();
                let config = json!({
                    "name": format!("tasks/{task}/pushNotificationConfigs/{id}"),
                    "pushNotificationConfig": webhook.to_json(encoding),
                });
                let parent = format!("tasks/{task}");
                json!({"taskId": task, "parent": parent, "configId": id, "config": config})
            }
            (Self::Get(id) | Self::Delete(id), JsonEncoding::Tagged) => {
                json!({"id": task, "pushNotificationConfigId": id})
            }
            (Self::Get(id) | Self::Delete(id), _) => json!({"taskId": task, "id": id}),
            (Self::List, JsonEncoding::Tagged) => json!({"id": task}),
            (Self::List, _) => json!({"taskId": task}),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::a2a::A2aVariant;
    use crate::a2a::request::ParsedRequest;

    #[test]
    fn a_request_reads_back_with_both_of_its_ids() {
        let delete = PushRequest::Delete("c/{}".to_owned());
        for protocol in A2aVariant::all() {
            let params = delete.params("t/{}", protocol.encoding());
            let written = delete.operation().write(params, protocol, None, "7");
            let url = written.url(&"http://agent/".parse().unwrap());
            let body = serde_json::from_str(&written.body).unwrap_or_default();
            let call = ParsedRequest::read(written.method, url.as_str(), &body).unwrap();
            assert_eq!(call.operation, Operation::DeletePush, "{protocol}");
            assert_eq!(call.ids.task.as_deref(), Some("t/{}"), "{protocol}");
            assert_eq!(call.config_id.as_deref(), Some("c/{}"), "{protocol}");
        }
    }
}
