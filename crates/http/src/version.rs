//! The version of HTTP that a client speaks.

/// The HTTP version to speak.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HttpVersion {
    /// HTTP/2 where TLS offers it, and HTTP/1.1 otherwise.
    #[default]
    Negotiated,
    Http1,
    Http2,
}
