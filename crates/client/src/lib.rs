//! Finds an agent, talks to it, and records what comes back with credentials masked.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod address;
mod agent;
mod card;
mod credentials;
mod discovery;
mod endpoint;
mod http;
mod inflate;
mod mask;
mod oauth;
mod recorder;
mod relay;
mod settings;
mod transport;

pub use address::{Address, AddressError};
pub use agent::{Agent, ConnectError, MAX_FILE_SIZE, Prompt};
pub use card::{CardError, ServedCard, fetch_card, fetch_text};
pub use credentials::{CredentialError, Credentials, Header};
pub use http::{Dialer, Shortage};
pub use mask::names_a_credential;
pub use oauth::OAuth;
pub use recorder::{Recording, Request, Sink, Update};
pub use relay::{Relay, Relayed, Tap};
pub use settings::{HttpVersion, Settings};
pub use transport::Tls;
