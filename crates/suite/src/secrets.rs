//! Collects the secrets that a suite's services and its agent can get hold of.

use a2alab_http::Credentials;
use a2alab_services::ServiceSecrets;

use crate::loaded::LoadedSuite;
use crate::variables::Variables;

/// Returns the secrets of one variant of a suite.
pub(crate) fn collect(
    suite: &LoadedSuite,
    variables: &Variables,
    credentials: &Credentials,
) -> ServiceSecrets {
    let mut environment = Vec::new();
    for service in suite.file.services.values() {
        for (name, value) in &service.env {
            if let Ok(value) = variables.fill(value) {
                environment.push((name.clone(), value));
            }
        }
    }
    let secrets = ServiceSecrets::collect(environment, credentials);
    if let Some(token) = &suite.file.token
        && let Ok(token) = variables.fill(token)
    {
        secrets.mask.learn(&token);
    }
    secrets
}
