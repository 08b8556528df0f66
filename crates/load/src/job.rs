//! A Kubernetes Indexed Job in which each pod runs one shard.

use jiff::Timestamp;
use serde_json::{Value, json};

#[derive(Debug)]
pub struct Job {
    pub name: String,
    pub image: String,
    pub shards: u64,
    /// Its keys become environment variables, such as `A2ALAB_TOKEN`.
    pub secret: Option<String>,
    /// Each header's name, and the key of the Secret that holds its value.
    pub secret_headers: Vec<(String, String)>,
    pub start_at: Timestamp,
    /// Cores for each pod.
    pub cores: u64,
    /// What follows `a2alab load`.
    pub arguments: Vec<String>,
}

impl Job {
    pub const CONTAINER: &str = "load";

    pub fn manifest(&self) -> Value {
        let Self {
            name,
            image,
            shards,
            secret,
            secret_headers,
            start_at,
            cores,
            arguments,
        } = self;
        // Kubernetes expands `$(NAME)` in arguments, which would put a Secret's value into a message.
        let given = arguments.iter().map(|argument| argument.replace('$', "$$"));
        let headers = secret_headers
            .iter()
            .map(|(name, key)| format!("--header={name}: $({key})"));
        let own = [
            format!("--shard=$(JOB_COMPLETION_INDEX)/{shards}"),
            format!("--start-at={start_at}"),
            format!("--threads={cores}"),
            "--no-progress".to_owned(),
            "--output=json".to_owned(),
        ];
        let container = json!({
            "name": Self::CONTAINER,
            "image": image,
            "command": ["a2alab", "load"],
            "args": own.into_iter().chain(headers).chain(given).collect::<Vec<_>>(),
            "envFrom": secret.iter().map(|name| json!({"secretRef": {"name": name}})).collect::<Vec<_>>(),
            // No CPU limit: throttling would show as the agent's delay.
            "resources": {"requests": {"cpu": cores.to_string(), "memory": "256Mi"}},
            "securityContext": {
                "runAsNonRoot": true,
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        });
        json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": name, "labels": {"app.kubernetes.io/name": "a2alab"}},
            "spec": {
                "completionMode": "Indexed",
                "completions": shards,
                "parallelism": shards,
                // No shard runs twice. `backoffLimit: 0` would also stop the others when one exits 1.
                "backoffLimitPerIndex": 0,
                "template": {"spec": {"restartPolicy": "Never", "automountServiceAccountToken": false, "containers": [container]}},
            },
        })
    }
}
