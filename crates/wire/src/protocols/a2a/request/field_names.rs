//! Gives a request's parameters their JSON names. A proto-JSON reader must also take the names in
//! the proto, such as `context_id` for `contextId`.

use serde_json::Value;

/// The fields whose insides stay as they are. A message has a reader that takes both spellings,
/// and the keys in metadata are the user's own.
const UNCHANGED: [&str; 2] = ["message", "metadata"];

/// Renames the keys of `params` and of the objects in it. A key that has its JSON name already
/// wins over one that would get that name.
pub(super) fn use_json_names(params: &mut Value) {
    let Value::Object(fields) = params else {
        return;
    };
    let proto_names: Vec<_> = fields
        .keys()
        .filter(|name| name.contains('_'))
        .cloned()
        .collect();
    for name in proto_names {
        if let Some(value) = fields.swap_remove(&name) {
            fields.entry(camel_case(&name)).or_insert(value);
        }
    }
    for (name, value) in fields {
        if !UNCHANGED.contains(&name.as_str()) {
            use_json_names(value);
        }
    }
}

pub(crate) fn camel_case(proto_name: &str) -> String {
    let mut words = proto_name.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        name.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        name.extend(letters);
    }
    name
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_are_renamed_and_the_users_own_keys_are_not() {
        let mut params = json!({
            "page_size": 1,
            "pageSize": 2,
            "configuration": {"task_push_notification_config": {"task_id": "t"}},
            "metadata": {"my_key": 1},
            "message": {"parts": [{"data": {"my_key": 1}}]},
        });
        use_json_names(&mut params);
        let renamed = json!({
            "pageSize": 2,
            "configuration": {"taskPushNotificationConfig": {"taskId": "t"}},
            "metadata": {"my_key": 1},
            "message": {"parts": [{"data": {"my_key": 1}}]},
        });
        assert_eq!(params, renamed);
    }
}
