//! Collects the secrets that a suite's services and its agent can get hold of.

use a2alab_capture::mask::{Mask, holds_a_secret, names_a_credential};
use a2alab_http::Credentials;

use crate::loaded::LoadedSuite;
use crate::variables::Variables;

/// The secrets of one variant of a suite.
pub(crate) struct SuiteSecrets {
    /// The values of environment variables that surely hold a secret. An agent that repeats one has leaked it.
    pub of_environment: Vec<String>,
    /// Hides those, the agent's credentials and every variable that is merely named like a secret.
    pub mask: Mask,
}

impl SuiteSecrets {
    pub fn collect(suite: &LoadedSuite, variables: &Variables, credentials: &Credentials) -> Self {
        // The commands inherit this process's environment, and `${env.NAME}` reads it too.
        let mut environment: Vec<_> = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        for service in suite.file.services.values() {
            for (name, value) in &service.env {
                if let Ok(value) = variables.fill(value) {
                    environment.push((name.clone(), value));
                }
            }
        }
        environment.retain(|(name, _)| names_a_credential(name));

        let mask: Mask = environment.iter().map(|(_, value)| value).collect();
        let token = suite
            .file
            .token
            .as_ref()
            .and_then(|token| variables.fill(token).ok());
        for secret in credentials.secrets().into_iter().chain(token) {
            mask.learn(&secret);
        }
        environment.retain(|(name, value)| holds_a_secret(name, value));
        Self {
            of_environment: environment.into_iter().map(|(_, value)| value).collect(),
            mask,
        }
    }
}
