//! HTTP for every part of a2alab: the outbound client with its credentials, and the listener.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

pub mod address;
pub mod client;
pub mod credentials;
pub mod inflate;
mod listen;
mod oauth;
pub mod player;
pub mod request_log;
pub mod serve;
mod settings;
mod transport;

pub use address::{Address, AddressError};
pub use credentials::{CredentialError, Credentials, Header};
pub use listen::Server;
pub use oauth::OAuth;
pub use settings::{HttpVersion, Settings};
pub use transport::Tls;
