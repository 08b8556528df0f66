//! Collects the secrets that started programs can get hold of.

use a2alab_capture::mask::{Mask, holds_a_secret, names_a_credential};
use a2alab_http::Credentials;

/// The secrets of the programs that one command starts.
pub struct ServiceSecrets {
    /// The values of environment variables that surely hold a secret. An agent that repeats one has leaked it.
    pub of_environment: Vec<String>,
    /// Hides those, the agent's credentials and every variable that is merely named like a secret.
    pub mask: Mask,
}

impl ServiceSecrets {
    /// Looks in this process's environment, which programs inherit, and in the `added` variables.
    pub fn collect(added: Vec<(String, String)>, credentials: &Credentials) -> Self {
        let mut environment: Vec<_> = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .chain(added)
            .collect();
        environment.retain(|(name, _)| names_a_credential(name));

        let mask: Mask = environment.iter().map(|(_, value)| value).collect();
        for secret in credentials.secrets() {
            mask.learn(&secret);
        }
        environment.retain(|(name, value)| holds_a_secret(name, value));
        Self {
            of_environment: environment.into_iter().map(|(_, value)| value).collect(),
            mask,
        }
    }
}
