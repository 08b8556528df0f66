//! Classifies the ways in which a request or its response can fail.

use std::error::Error;
use std::io;
use std::time::Duration;

use a2alab_capture::mask::Mask;
use a2alab_capture::{End, Ending};
use rustls::AlertDescription as Alert;

use crate::encoding::DecodeError;
use crate::env_proxy::EnvProxy;

/// Why a request got no response, or why its body did not come to an end.
#[derive(Debug, thiserror::Error)]
#[error("{}", detail.as_deref().unwrap_or_default())]
pub struct TransportError {
    pub how: Ending,
    /// The cause, in the words of the system or library that gave it.
    pub detail: Option<String>,
}

impl From<Ending> for TransportError {
    fn from(how: Ending) -> Self {
        Self { how, detail: None }
    }
}

/// Something that this machine ran out of, so that the agent is not to blame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    Files,
    Ports,
}

impl Shortage {
    /// Returns the shortage that ended an exchange, if one did.
    pub fn of(end: &End) -> Option<Self> {
        [Self::Files, Self::Ports]
            .into_iter()
            .find(|shortage| end.detail.as_deref() == Some(shortage.detail()))
    }

    pub(crate) fn of_io_error(error: &io::Error) -> Option<Self> {
        /// ENFILE and EMFILE on every Unix, and WSAEMFILE. They have no `ErrorKind`.
        const NO_FILES: &[i32] = if cfg!(windows) { &[10024] } else { &[23, 24] };
        match error.kind() {
            io::ErrorKind::AddrNotAvailable | io::ErrorKind::AddrInUse => Some(Self::Ports),
            _ if NO_FILES.contains(&error.raw_os_error()?) => Some(Self::Files),
            _ => None,
        }
    }

    fn detail(self) -> &'static str {
        match self {
            Self::Files => "a2alab has run out of file descriptors",
            Self::Ports => "this machine has no free port or address to connect from",
        }
    }
}

impl From<Shortage> for TransportError {
    fn from(shortage: Shortage) -> Self {
        Self::new(Ending::Unreachable, shortage.detail())
    }
}

impl From<DecodeError> for TransportError {
    fn from(error: DecodeError) -> Self {
        Self::new(Ending::Undecodable, error.to_string())
    }
}

impl From<rustls::Error> for TransportError {
    fn from(error: rustls::Error) -> Self {
        let detail = explain_tls_error(&error).unwrap_or_else(|| error.to_string());
        Self::new(Ending::Tls, detail)
    }
}

impl TransportError {
    /// Classifies an error of a socket. It counts as `how`, unless this machine or TLS caused it.
    pub(crate) fn of_socket(how: Ending, error: &io::Error) -> Self {
        if let Some(shortage) = Shortage::of_io_error(error) {
            return shortage.into();
        }
        match error
            .get_ref()
            .and_then(|inner| inner.downcast_ref::<rustls::Error>())
        {
            Some(tls_error) => tls_error.clone().into(),
            None => Self::new(how, error.to_string()),
        }
    }

    pub fn new(how: Ending, detail: impl Into<String>) -> Self {
        Self {
            how,
            detail: Some(detail.into()),
        }
    }

    /// Converts the error to the end of an exchange, at the time `at`.
    pub fn into_end(self, at: Option<Duration>) -> End {
        End {
            detail: self.detail,
            ..End::new(at, self.how)
        }
    }

    /// Classifies an error of `reqwest`, and masks its text.
    pub fn of(error: reqwest::Error, mask: &Mask) -> Self {
        let proxy_failure = explain_proxy_failure(&error);
        let error = error.without_url();
        let causes = || causes(&error);
        if let Some(shortage) =
            causes().find_map(|cause| Shortage::of_io_error(cause.downcast_ref()?))
        {
            return shortage.into();
        }
        if let Some(detail) = proxy_failure {
            return Self::new(Ending::Unreachable, mask.text(&detail));
        }
        let tls_error = causes().find_map(|cause| cause.downcast_ref::<rustls::Error>());
        let io_kind = causes()
            .filter_map(|cause| cause.downcast_ref::<io::Error>())
            .last()
            .map(io::Error::kind);
        let how = match io_kind {
            _ if causes().any(|cause| cause.is::<DecodeError>()) => Ending::Undecodable,
            _ if error.is_dns() => Ending::NameLookup,
            // In TLS 1.3, a client certificate is refused only after the handshake.
            _ if matches!(tls_error, Some(rustls::Error::AlertReceived(_))) => Ending::Tls,
            _ if !error.is_connect() => Ending::Cut,
            _ if tls_error.is_some() => Ending::Tls,
            Some(io::ErrorKind::ConnectionRefused) => Ending::Refused,
            Some(io::ErrorKind::UnexpectedEof) => Ending::Tls,
            _ => Ending::Unreachable,
        };
        let root_cause = || causes().last().map(|cause| mask.text(&cause.to_string()));
        let detail = tls_error.and_then(explain_tls_error).or_else(root_cause);
        Self { how, detail }
    }
}

/// Returns the innermost cause of an error. The outer ones quote the URL, which may hold a key.
pub fn root_cause(error: reqwest::Error) -> String {
    explain_proxy_failure(&error).unwrap_or_else(|| {
        let error = error.without_url();
        let innermost = causes(&error).last();
        innermost.map(ToString::to_string).unwrap_or_default()
    })
}

/// Describes an error that lies with the environment's proxy, and not with the server behind it.
fn explain_proxy_failure(error: &reqwest::Error) -> Option<String> {
    let url = error.url()?;
    let proxy = EnvProxy::for_url(url)?;
    // HTTPS goes through a tunnel, and what fails within that is the server's.
    let is_tunneled = url.scheme() == "https";
    let has_no_tunnel = causes(error).any(|cause| cause.to_string().starts_with("tunnel error"));
    let is_io_error = causes(error).any(|cause| cause.is::<io::Error>());
    let failure = if is_tunneled && !has_no_tunnel {
        return None;
    } else if is_tunneled && !is_io_error {
        "opened no tunnel"
    } else if error.is_connect() {
        "cannot be reached"
    } else if error.is_request() && !error.is_timeout() {
        "gave no HTTP reply"
    } else {
        return None;
    };
    let cause = causes(error).skip(1).last()?;
    Some(format!("{proxy} {failure} ({cause})"))
}

/// Puts the TLS errors that users commonly meet in plain words.
fn explain_tls_error(error: &rustls::Error) -> Option<String> {
    use rustls::CertificateError;
    use rustls::Error::{AlertReceived, InvalidCertificate, InvalidMessage};

    let explanation = match error {
        AlertReceived(Alert::CertificateRequired) => "it requires a client certificate",
        AlertReceived(Alert::UnknownCA | Alert::BadCertificate | Alert::CertificateExpired) => {
            "it refused the client certificate"
        }
        InvalidCertificate(CertificateError::UnknownIssuer) => {
            "its certificate is not signed by an authority that this machine trusts"
        }
        InvalidCertificate(CertificateError::Other(cause)) => {
            &format!("its certificate is self-signed, or unusable for a server ({cause})")
        }
        InvalidMessage(_) => "the port does not speak TLS",
        _ => return None,
    };
    Some(explanation.to_owned())
}

/// Iterates over an error and its causes, the outermost first.
fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &dyn Error), |error| cause_of(*error))
}

/// `io::Error::source` skips the error that it wraps, which is where rustls's lies.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as &dyn Error),
        None => error.source(),
    }
}
