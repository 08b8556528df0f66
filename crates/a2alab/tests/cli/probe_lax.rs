//! Agents that each depart from the specification in one way, and look-alikes that do not.

use serde_json::{Value, json};

use crate::support::rpc::{envelope, message, post_json};
use crate::support::{Lab, editing_gateway, millis, with_enough_time};

/// A mock behind a gateway that edits its traffic, and what a probe must say of it.
#[derive(Clone, Copy)]
struct Case {
    /// The probes to run. The last one is judged.
    probes: &'static str,
    outcome: &'static str,
    says: &'static str,
    /// The arguments of the mock, and then those of `probe`.
    mock: &'static [&'static str],
    flags: &'static [&'static str],
    request: fn(&mut Value),
    reply: fn(&Value, &mut Value),
}

const ASKING: &[&str] = &["ask.yaml"];
const WITHOUT_PUSH: &[&str] = &["no-push.yaml"];
const CREATE: &str = "CreateTaskPushNotificationConfig";
const GET: &str = "GetTaskPushNotificationConfig";
const LIST: &str = "ListTaskPushNotificationConfigs";
const DELETE: &str = "DeleteTaskPushNotificationConfig";

fn case(probes: &'static str, outcome: &'static str, says: &'static str) -> Case {
    Case {
        probes,
        outcome,
        says,
        mock: &[],
        flags: &[],
        request: |_| {},
        reply: |_, _| {},
    }
}

impl Case {
    fn mock(self, mock: &'static [&'static str]) -> Self {
        Self { mock, ..self }
    }

    fn flags(self, flags: &'static [&'static str]) -> Self {
        Self { flags, ..self }
    }

    fn request(self, request: fn(&mut Value)) -> Self {
        Self { request, ..self }
    }

    fn reply(self, reply: fn(&Value, &mut Value)) -> Self {
        Self { reply, ..self }
    }

    /// Returns the last probe's row, from a mock that is slow enough for it.
    fn run(self, lab: &Lab) -> Value {
        with_enough_time("the probe to meet a running task", |time| {
            let mock = lab.mock(&[self.mock, &["--delay", &millis(time / 5)]].concat());
            let gateway = editing_gateway(&mock.url, self.request, self.reply);
            let args = [
                "probe",
                &gateway.url,
                "-m",
                "Hi",
                "--only",
                self.probes,
                "-o",
                "json",
            ];
            let report = lab.run(&[&args, self.flags].concat()).json();
            let row = report["probes"].as_array().unwrap().last().unwrap().clone();
            (!row.to_string().contains("too quickly")).then_some(row)
        })
    }
}

fn assert_outcomes(cases: &[Case]) {
    let lab = Lab::new();
    lab.write(
        "ask.yaml",
        "replies: [{steps: [{ask: Which city?}, {say: Sunny.}]}]",
    );
    lab.write(
        "no-push.yaml",
        "{card: {capabilities: {streaming: true}}, replies: [{steps: [{say: Hello.}]}]}",
    );
    let mut wrong = Vec::new();
    for case in cases {
        let row = case.run(&lab);
        if row["outcome"] != case.outcome || !row["detail"].as_str().unwrap().contains(case.says) {
            wrong.push(format!("not {} \"{}\": {row}", case.outcome, case.says));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn remove(json: &mut Value, pointer: &str) {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    if let Some(Value::Object(object)) = json.pointer_mut(parent) {
        object.remove(key);
    }
}

/// Replaces a value, if there is one.
fn replace(json: &mut Value, pointer: &str, value: Value) {
    if let Some(old) = json.pointer_mut(pointer) {
        *old = value;
    }
}

fn remove_in(method: &str, call: &mut Value, pointer: &str) {
    if call["method"] == method {
        remove(call, pointer);
    }
}

/// Turns any error of `method` into an empty result.
fn accept(method: &str, call: &Value, reply: &mut Value) {
    if call["method"] == method && reply["error"].is_object() {
        *reply = json!({"jsonrpc": "2.0", "id": reply["id"], "result": {}});
    }
}

fn blame_itself(code: i32, reply: &mut Value) {
    if reply["error"]["code"] == code {
        reply["error"] = json!({"code": -32603, "message": "Oops"});
    }
}

fn edit_tasks(reply: &mut Value, edit: impl Fn(&mut Vec<Value>)) {
    if let Some(Value::Array(tasks)) = reply.pointer_mut("/result/tasks") {
        edit(tasks);
    }
}

fn drop_timestamps(tasks: &mut [Value]) {
    for task in tasks {
        remove(task, "/status/timestamp");
    }
}

/// Cuts a page out of the whole list, by a token that counts tasks.
fn page_by_offset(call: &Value, reply: &mut Value) {
    if call["params"]["pageSize"] != 1 {
        return;
    }
    let token = call["params"]["pageToken"].as_str();
    let offset = token.map_or(0, |token| token.parse().unwrap());
    let page = &mut reply["result"];
    if !page["tasks"][offset + 1].is_null() {
        page["nextPageToken"] = json!((offset + 1).to_string());
    }
    page["tasks"] = json!([page["tasks"][offset]]);
}

#[test]
fn history_length_is_held_wherever_it_can_be_given() {
    let fails = |says| case("history-length", "fail", says);
    let longer = |outcome, says| case("follow-up,history-length", outcome, says).mock(ASKING);
    let ignore = |call: &mut Value| remove(call, "/params/historyLength");
    assert_outcomes(&[
        fails("getting a task with `historyLength` 0").request(ignore),
        fails("listing tasks")
            .request(|call| remove_in("ListTasks", call, "/params/historyLength")),
        fails("a send with").request(|call| remove(call, "/params/configuration/historyLength")),
        longer("fail", "`historyLength` 1 got a history of 3").request(ignore),
        longer("fail", "an earlier message")
            .request(ignore)
            .reply(|call, reply| {
                if let Some(length) = call["params"]["historyLength"].as_u64()
                    && let Some(Value::Array(history)) = reply.pointer_mut("/result/history")
                {
                    history.truncate(length as usize);
                }
            }),
        longer("warn", "`historyLength` 1")
            .request(ignore)
            .flags(&["--a2a-version", "0.3"]),
        longer("pass", "1 only the latest"),
        case("history-length", "warn", "not left out").reply(|call, reply| {
            if call["method"] == "GetTask" && call["params"]["historyLength"] == 0 {
                reply["result"]["history"] = json!([]);
            }
        }),
        case("history-length", "skip", "no history at all").reply(|_, reply| {
            remove(reply, "/result/history");
            remove(reply, "/result/task/history");
        }),
    ]);
}

#[test]
fn a_list_is_held_to_its_pages_its_order_and_its_filters() {
    let paging = |outcome, says| case("list-paging", outcome, says);
    let order = |outcome, says| case("list-order", outcome, says);
    let filters = |outcome, says| case("list-filters", outcome, says);
    assert_outcomes(&[
        paging("fail", "is not followed").request(|call| remove(call, "/params/pageToken")),
        paging("fail", "more than one task").request(|call| remove(call, "/params/pageSize")),
        paging("fail", "end without 1")
            .reply(|_, reply| replace(reply, "/result/nextPageToken", json!(""))),
        paging("fail", "`totalSize` is 1")
            .reply(|_, reply| replace(reply, "/result/totalSize", json!(1))),
        paging("fail", "an offset")
            .reply(page_by_offset)
            .request(|call| {
                remove(call, "/params/pageToken");
                remove(call, "/params/pageSize");
            }),
        paging("fail", "-1 is not refused").reply(|call, reply| accept("ListTasks", call, reply)),
        order("fail", "is listed before")
            .reply(|_, reply| edit_tasks(reply, |tasks| tasks.reverse())),
        order("fail", "an earlier task").reply(|_, reply| {
            edit_tasks(reply, |tasks| drop_timestamps(tasks));
            edit_tasks(reply, |tasks| tasks.reverse());
        }),
        order("pass", "a later task")
            .reply(|_, reply| edit_tasks(reply, |tasks| drop_timestamps(tasks))),
        filters("fail", "`status` submitted").request(|call| remove(call, "/params/status")),
        filters("fail", "`statusTimestampAfter`")
            .request(|call| remove(call, "/params/statusTimestampAfter")),
        filters("warn", "exactly that time").reply(|call, reply| {
            let time = |json: &Value| json.as_str()?.parse::<jiff::Timestamp>().ok();
            let since = time(&call["params"]["statusTimestampAfter"]);
            edit_tasks(reply, |tasks| {
                tasks.retain(|task| time(&task["status"]["timestamp"]) > since)
            });
        }),
        filters("warn", "no artifacts").request(|call| remove(call, "/params/includeArtifacts")),
    ]);
}

#[test]
fn the_ids_and_options_of_a_message_are_held() {
    let mismatch = |outcome, says| case("mismatched-context", outcome, says);
    let unknown = |outcome, says| case("unknown-task-message", outcome, says);
    let ignore_context = |call: &mut Value| {
        if call["params"]["message"]["taskId"].is_string() {
            remove(call, "/params/message/contextId");
        }
    };
    let always_wait = |call: &mut Value| remove(call, "/params/configuration");
    let old: &[&str] = &["--a2a-version", "0.3"];
    assert_outcomes(&[
        mismatch("fail", "was not refused")
            .mock(ASKING)
            .request(ignore_context),
        mismatch("skip", "refuses any message").request(ignore_context),
        mismatch("pass", "id alone").mock(ASKING),
        mismatch("warn", "blames the request").reply(|_, reply| blame_itself(-32602, reply)),
        mismatch("fail", "only the task's id")
            .mock(ASKING)
            .request(|call| {
                let message = &mut call["params"]["message"];
                if message["taskId"].is_string() && message["contextId"].is_null() {
                    message["contextId"] = json!("fresh");
                }
            }),
        unknown("fail", "a streaming message")
            .request(|call| remove_in("SendStreamingMessage", call, "/params/message/taskId")),
        unknown("fail", "-32603").reply(|_, reply| blame_itself(-32001, reply)),
        unknown("warn", "not error -32001")
            .flags(old)
            .request(|call| remove(call, "/params/message/taskId")),
        case("client-context", "pass", "is refused").request(|call| {
            if call["params"]["message"]["contextId"].is_string() {
                remove(call, "/params/message/messageId");
            }
        }),
        case("return-immediately", "fail", "waited").request(always_wait),
        case("return-immediately", "warn", "waited")
            .request(always_wait)
            .flags(old),
        case("cancel", "fail", "a finished task").reply(|_, reply| blame_itself(-32002, reply)),
        case("two-subscribers", "fail", "where the sender has").reply(|call, reply| {
            if call["method"] == "SubscribeToTask" && reply["result"]["artifactUpdate"].is_object()
            {
                *reply = Value::Null;
            }
        }),
    ]);
}

#[test]
fn what_the_card_does_not_offer_must_be_refused_with_its_own_error() {
    let push = |outcome, says| case("push-undeclared", outcome, says).mock(WITHOUT_PUSH);
    let guarded: &[&str] = &["--token", "the-right-token"];
    assert_outcomes(&[
        push("pass", "all four"),
        push("fail", "listing webhooks works").reply(|call, reply| accept(LIST, call, reply)),
        push("fail", "deleting a webhook works").reply(|call, reply| accept(DELETE, call, reply)),
        push("fail", "not error -32003").reply(|_, reply| blame_itself(-32003, reply)),
        case("streaming-declared", "fail", "a subscription")
            .mock(&["--no-stream"])
            .reply(|call, reply| accept("SubscribeToTask", call, reply)),
        case("streaming-declared", "fail", "a streaming send")
            .mock(&["--no-stream"])
            .reply(|_, reply| blame_itself(-32004, reply)),
        case("extended-card", "fail", "offers none")
            .mock(guarded)
            .flags(guarded)
            .reply(|_, card| {
                remove(card, "/capabilities/extendedAgentCard");
                remove(card, "/supportsAuthenticatedExtendedCard");
            }),
        case("extended-card", "fail", "no credential")
            .flags(guarded)
            .mock(&["--token", "the-right-token", "--misbehave", "auth-required"]),
        case("extended-card", "fail", "not error -32007")
            .reply(|_, card| replace(card, "/capabilities", json!({"extendedAgentCard": true}))),
    ]);
}

#[test]
fn each_call_on_webhooks_is_held_to_its_effect() {
    let fails = |says| case("push-config", "fail", says);
    assert_outcomes(&[
        fails("and an id").reply(|call, reply| {
            if call["method"] == CREATE {
                remove(reply, "/result/id");
            }
        }),
        fails("lacks one").reply(|_, reply| replace(reply, "/result/configs", json!([]))),
        fails("by its id got another").request(|call| {
            if call["method"] == CREATE {
                call["params"]["id"] = json!("the-only-one");
            }
        }),
        fails("does not fail").reply(|call, reply| accept(GET, call, reply)),
        fails("unknown task is not refused").reply(|call, reply| accept(CREATE, call, reply)),
        case("push-config", "pass", "a deleted one gets nothing").flags(&["--push"]),
        case("push-config", "pass", "listed and deleted")
            .request(|call| remove_in(CREATE, call, "/params/id")),
        case("push", "warn", "lacks the token").request(|call| {
            remove(
                call,
                "/params/configuration/taskPushNotificationConfig/token",
            )
        }),
        case("push", "fail", "`Authorization`").request(|call| {
            remove(
                call,
                "/params/configuration/taskPushNotificationConfig/authentication",
            )
        }),
    ]);
}

#[test]
fn errors_are_held_to_the_form_of_their_binding() {
    let over_rpc = |outcome, says| case("error-details", outcome, says);
    let over_rest = |outcome, says| over_rpc(outcome, says).flags(&["--transport", "rest"]);
    assert_outcomes(&[
        over_rpc("warn", "no `google.rpc.ErrorInfo`")
            .reply(|_, reply| remove(reply, "/error/data")),
        over_rpc("fail", "not an array")
            .reply(|_, reply| replace(reply, "/error/data", json!({"why": "?"}))),
        over_rpc("fail", "no message")
            .reply(|_, reply| replace(reply, "/error/message", json!(""))),
        over_rest("fail", "no `google.rpc.ErrorInfo`")
            .reply(|_, reply| remove(reply, "/error/details")),
        over_rest("fail", "the domain")
            .reply(|_, reply| replace(reply, "/error/details/0/domain", json!("mine"))),
        over_rest("fail", "under HTTP 404")
            .reply(|_, reply| replace(reply, "/error/code", json!(5))),
        over_rest("pass", "typed details").reply(|_, reply| {
            if let Some(Value::Array(details)) = reply.pointer_mut("/error/details") {
                details.insert(0, json!({"@type": "type.googleapis.com/google.rpc.Help"}));
            }
        }),
    ]);
}

#[tokio::test]
async fn the_mock_cuts_the_history_in_a_stream_too() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    for (length, has_history) in [(0, false), (1, true)] {
        let mut params = message("m", "Hi");
        params["configuration"] = json!({"historyLength": length});
        let request = post_json(&mock.url, &envelope("SendStreamingMessage", params));
        let stream = request.send().await.unwrap().text().await.unwrap();
        assert_eq!(stream.contains("history"), has_history, "{stream}");
    }
}
