//! The dashboard's server. Chromium drives the page itself, in `interop/tests`.

mod chats;
mod conversations;
mod guards;
mod runs;
#[cfg(unix)]
mod started;

use reqwest::{Client, Method, RequestBuilder};
use serde_json::Value;

use crate::support::{DEADLINE, Lab, Mock, Running, http_client};

/// A running `a2alab ui`, and a client of its API.
pub struct Dashboard {
    origin: String,
    token: String,
    process: Running,
    client: Client,
}

impl Dashboard {
    pub fn start(lab: &Lab, args: &[&str]) -> Self {
        Self::of(lab.server("ui", args))
    }

    fn of(Mock { url, process }: Mock) -> Self {
        let (origin, token) = url.split_once("/#token=").unwrap();
        let client = http_client().build().unwrap();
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

    pub async fn get(&self, path: &str) -> Value {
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

    /// Returns the first overview for which `condition` holds.
    async fn until(&self, condition: impl Fn(&Value) -> bool) -> Value {
        let mut overview = self.get("overview").await;
        let waiting = async {
            while !condition(&overview) {
                overview = self
                    .get(&format!("overview?revision={}", overview["revision"]))
                    .await;
            }
        };
        let outcome = tokio::time::timeout(DEADLINE, waiting).await;
        assert!(
            outcome.is_ok(),
            "timed out waiting for the overview to change from {overview:#}"
        );
        overview
    }

    /// Returns the answer on screen. `query` may choose a moment of the run.
    pub async fn answer(&self, run: &Value, query: &str) -> String {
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
