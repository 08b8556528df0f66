//! The mock model's Azure routes, and its route for one model. `interop/` has the official clients
//! call them.

use serde_json::{Value, json};

use crate::support::{Lab, Mock, http_client};

/// Posts `body`, or else makes a GET, and returns the status and the JSON.
async fn call(model: &Mock, path: &str, body: Option<Value>) -> (u16, Value) {
    let client = http_client().build().unwrap();
    let url = format!("{}{path}", model.url);
    let request = match body {
        Some(body) => client.post(url).body(body.to_string()),
        None => client.get(url),
    };
    let response = request
        .header("api-key", "made-up-key")
        .send()
        .await
        .unwrap();
    let status = response.status().as_u16();
    (
        status,
        serde_json::from_str(&response.text().await.unwrap()).unwrap(),
    )
}

#[tokio::test]
async fn an_azure_deployment_stands_in_for_a_model_that_the_body_leaves_out() {
    let lab = Lab::new();
    let model = lab.server("mock-llm", &["--api-key", "made-up-key"]);
    let path = "/openai/deployments/small/chat/completions?api-version=2024-10-21";
    let (status, reply) = call(&model, path, Some(json!({"messages": []}))).await;
    assert_eq!((status, &reply["model"]), (200, &json!("small")));
    let (_, reply) = call(
        &model,
        path,
        Some(json!({"messages": [], "model": "large"})),
    )
    .await;
    assert_eq!(reply["model"], "large");
    let path = "/openai/v1/chat/completions";
    assert_eq!(
        call(&model, path, Some(json!({"messages": []}))).await.0,
        400
    );
}

#[tokio::test]
async fn a_model_is_found_unless_the_script_lists_only_others() {
    let lab = Lab::new();
    lab.write("model.yaml", "{models: [org/small], replies: [{text: Hi}]}");
    let listing = lab.server("mock-llm", &["model.yaml"]);
    assert_eq!(
        call(&listing, "/v1/models/org/small", None).await.1["id"],
        "org/small"
    );
    let (status, reply) = call(&listing, "/v1/models/large", None).await;
    assert_eq!(
        (status, &reply["error"]["code"]),
        (404, &json!("model_not_found"))
    );

    let open = lab.server("mock-llm", &[]);
    assert_eq!(call(&open, "/v1/models/large", None).await.1["id"], "large");
    let locked = lab.server("mock-llm", &["--api-key", "another-key"]);
    assert_eq!(call(&locked, "/v1/models/large", None).await.0, 401);
}

#[tokio::test]
async fn a_post_below_models_is_still_a_gap_in_the_script() {
    let lab = Lab::new();
    let model = lab.server("mock-llm", &[]);
    let path = "/v1/models/small:predictLongRunning";
    assert_eq!(call(&model, path, Some(json!({}))).await.0, 404);
    let (_, journal) = call(&model, "/journal", None).await;
    assert_eq!(journal["uncovered"], 1);
    assert_eq!(journal["requests"][0]["path"], path);
}
