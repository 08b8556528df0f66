//! The user's credentials, and where in a request each one goes.

mod given;
mod oauth;
mod resolved;
mod token_endpoint;

pub(crate) use given::sensitive;
pub use given::{CredentialError, Credentials, Header};
pub use oauth::OAuth;
pub use resolved::ResolvedCredentials;
