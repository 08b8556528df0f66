//! Writes the manifest of a Kubernetes Indexed Job in which each pod runs one shard.

use jiff::Timestamp;
use serde_json::{Value, json};

/// The settings of a load run on Kubernetes.
#[derive(Debug)]
pub struct KubernetesJob {
    pub name: String,
    pub image: String,
    pub shards: u64,
    /// The name of a Secret whose keys become environment variables, such as `A2ALAB_TOKEN`.
    pub secret: Option<String>,
    /// Each header's name, and the key of the Secret that holds its value.
    pub secret_headers: Vec<(String, String)>,
    pub start_at: Timestamp,
    /// The number of cores that each pod requests.
    pub cores: u64,
    /// The user's arguments to `a2alab load`.
    pub arguments: Vec<String>,
}

impl KubernetesJob {
    /// The name of the one container in each pod.
    pub const CONTAINER: &str = "load";

    pub fn manifest(&self) -> Value {
        let pod = json!({
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "containers": [self.container()],
        });
        json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": self.name, "labels": {"app.kubernetes.io/name": "a2alab"}},
            "spec": {
                "completionMode": "Indexed",
                "completions": self.shards,
                "parallelism": self.shards,
                // No shard runs twice. `backoffLimit: 0` would also stop the others when one fails.
                "backoffLimitPerIndex": 0,
                "template": {"spec": pod},
            },
        })
    }

    fn container(&self) -> Value {
        let secrets: Vec<_> = self
            .secret
            .iter()
            .map(|name| json!({"secretRef": {"name": name}}))
            .collect();
        json!({
            "name": Self::CONTAINER,
            "image": self.image,
            "command": ["a2alab", "load"],
            "args": self.container_arguments(),
            "envFrom": secrets,
            // There is no CPU limit, because throttling would show as the agent's delay.
            "resources": {"requests": {"cpu": self.cores.to_string(), "memory": "256Mi"}},
            "securityContext": {
                "runAsNonRoot": true,
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        })
    }

    fn container_arguments(&self) -> Vec<String> {
        let mut arguments = vec![
            format!("--shard=$(JOB_COMPLETION_INDEX)/{}", self.shards),
            format!("--start-at={}", self.start_at),
            format!("--threads={}", self.cores),
            "--no-progress".to_owned(),
            "--output=json".to_owned(),
        ];
        for (name, key) in &self.secret_headers {
            arguments.push(format!("--header={name}: $({key})"));
        }
        // Kubernetes expands `$(NAME)` in arguments, which could put a secret into a message.
        for argument in &self.arguments {
            arguments.push(argument.replace('$', "$$"));
        }
        arguments
    }
}
