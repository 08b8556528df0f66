//! `a2alab serve`. `interop/` has the official clients drive it, and has it call the reference agents.

mod approvals;
mod crashes;
mod model_replies;
mod models;
mod peer_tasks;
mod peers;
mod protocol;
mod storage;
mod upkeep;

use reqwest::{Client, RequestBuilder};
use serde_json::Value;

use crate::support::rpc::{call, envelope, message};
use crate::support::{Lab, Mock, http_client, testdata};

/// Starts a host that keeps its tasks in the lab's `host.db`.
fn serve(lab: &Lab, args: &[&str]) -> Mock {
    lab.server("serve", &[&["--db", "host.db"], args].concat())
}

/// Starts a host on which a message with "trip" makes two tool calls wait: `forecast`, and `book`,
/// which fails.
fn planner(lab: &Lab) -> Mock {
    serve(lab, &[&testdata("frozen/host-config-v1.yaml")])
}

fn client() -> Client {
    http_client().build().unwrap()
}

fn post(url: &str, path: &str, body: impl ToString) -> RequestBuilder {
    client().post(format!("{url}{path}")).body(body.to_string())
}

async fn text(request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

async fn get(host: &Mock, path: &str) -> Value {
    serde_json::from_str(&text(client().get(format!("{}{path}", host.url))).await.1).unwrap()
}

/// Makes a JSON-RPC call, and returns its result or else its error.
async fn rpc(host: &Mock, method: &str, params: Value) -> Value {
    call(&host.url, method, params).await
}

fn send(lab: &Lab, host: &Mock, args: &[&str]) -> Value {
    lab.run(&[&["send", &host.url, "-o", "json"], args].concat())
        .json()
}

fn tasks(lab: &Lab, host: &Mock) -> Vec<Value> {
    lab.run(&["task", "list", &host.url, "-o", "json"])
        .exits(0)
        .json()["tasks"]
        .as_array()
        .unwrap()
        .clone()
}

fn as_str(json: &Value) -> &str {
    json.as_str()
        .unwrap_or_else(|| panic!("{json} is no string"))
}
