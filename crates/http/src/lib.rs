//! HTTP for every part of a2alab: the outbound client with its credentials, the tap that
//! turns traffic into records, and the listener.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

pub mod address;
pub mod client;
pub mod credentials;
pub mod encoding;
mod env_proxy;
mod error;
mod host_guard;
pub mod intercept;
mod listen;
pub mod player;
pub mod request_log;
pub mod serve;
mod settings;
pub mod tap;
mod tls;
mod version;

pub use address::{Address, AddressError};
pub use credentials::{CredentialError, Credentials, Header, OAuth};
pub use error::{Shortage, TransportError, root_cause};
pub use listen::{ListenAddress, Server};
pub use settings::{Settings, TracedService};
pub use tls::Tls;
pub use version::HttpVersion;
