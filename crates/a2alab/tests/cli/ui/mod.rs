//! The dashboard's server. Chromium drives the page itself, in `interop/tests`.

mod chats;
mod guards;
mod runs;

use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder};
use serde_json::Value;

use crate::support::{Lab, Mock, Running};

/// Only keeps a broken test from hanging.
const PATIENCE: Duration = Duration::from_secs(120);

struct Dashboard {
    origin: String,
    token: String,
    process: Running,
    client: Client,
}

impl Dashboard {
    fn start(lab: &Lab, args: &[&str]) -> Self {
        Self::of(lab.server("ui", args))
    }

    fn of(Mock { url, process }: Mock) -> Self {
        let (origin, token) = url.split_once("/#token=").unwrap();
        let client = Client::builder()
            .no_proxy()
            .timeout(PATIENCE)
            .build()
            .unwrap();
        Self {
            origin: origin.to_owned(),
            token: token.to_owned(),
            process,
            client,
        }
    }

    fn bare(&self, method: Method, path: &str) -> RequestBuilder {
        self.client
            .request(method, format!("{}/{path}", self.origin))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.bare(method, &format!("api/{path}"))
            .bearer_auth(&self.token)
    }

    async fn text(&self, path: &str) -> String {
        self.request(Method::GET, path)
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
    }

    async fn get(&self, path: &str) -> Value {
        json_of(self.request(Method::GET, path)).await
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        json_of(
            self.request(Method::POST, path)
                .header("content-type", "application/json")
                .body(body.to_string()),
        )
        .await
    }

    /// The first overview of which `condition` holds.
    async fn until(&self, condition: impl Fn(&Value) -> bool) -> Value {
        let mut overview = self.get("overview").await;
        let waiting = async {
            while !condition(&overview) {
                overview = self
                    .get(&format!("overview?revision={}", overview["revision"]))
                    .await;
            }
        };
        let outcome = tokio::time::timeout(PATIENCE, waiting).await;
        assert!(outcome.is_ok(), "{overview:#}");
        overview
    }

    /// The answer on screen, with the query of a moment.
    async fn answer(&self, run: &Value, query: &str) -> String {
        let screen = self
            .get(&format!("runs/{run}/screen?clients=false&{query}"))
            .await;
        each(&screen["pieces"], "text").concat()
    }
}

async fn json_of(request: RequestBuilder) -> Value {
    let text = request.send().await.unwrap().text().await.unwrap();
    serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].as_str().unwrap())
        .collect()
}

#[track_caller]
fn assert_says(trouble: &Value, words: &str) {
    assert!(
        trouble["message"]
            .as_str()
            .is_some_and(|message| message.contains(words)),
        "{trouble}"
    );
    assert_ne!(trouble["help"].as_str().unwrap(), "");
}
