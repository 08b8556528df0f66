//! Tells the ways in which a request can fail apart.

use std::error::Error;
use std::io;

use a2alab_capture::mask::Mask;
use a2alab_capture::{End, Ending};
use rustls::AlertDescription as Alert;

/// Why a request got no response, or a body no end.
#[derive(Debug)]
pub struct Broken {
    pub how: Ending,
    pub detail: Option<String>,
}

impl From<Ending> for Broken {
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
    pub fn of(end: &End) -> Option<Self> {
        [Self::Files, Self::Ports]
            .into_iter()
            .find(|it| end.detail.as_deref() == Some(it.detail()))
    }

    pub(super) fn behind(error: &io::Error) -> Option<Self> {
        /// ENFILE and EMFILE on every Unix, and WSAEMFILE. They have no `ErrorKind`.
        const NO_FILES: &[i32] = if cfg!(windows) { &[10024] } else { &[23, 24] };
        match error.kind() {
            io::ErrorKind::AddrNotAvailable | io::ErrorKind::AddrInUse => Some(Self::Ports),
            _ => error
                .raw_os_error()
                .filter(|code| NO_FILES.contains(code))
                .map(|_| Self::Files),
        }
    }

    fn detail(self) -> &'static str {
        match self {
            Self::Files => "a2alab has run out of file descriptors",
            Self::Ports => "this machine has no free port or address to connect from",
        }
    }
}

impl From<Shortage> for Broken {
    fn from(shortage: Shortage) -> Self {
        Self {
            how: Ending::Unreachable,
            detail: Some(shortage.detail().to_owned()),
        }
    }
}

impl Broken {
    pub fn of(error: reqwest::Error, mask: &Mask) -> Self {
        let error = error.without_url();
        let causes = || causes(&error);
        if let Some(shortage) = causes().find_map(|cause| Shortage::behind(cause.downcast_ref()?)) {
            return shortage.into();
        }
        let tls_error = causes().find_map(|cause| cause.downcast_ref::<rustls::Error>());
        let io_kind = causes()
            .filter_map(|cause| cause.downcast_ref::<io::Error>())
            .last()
            .map(io::Error::kind);
        let how = match io_kind {
            _ if error.is_dns() => Ending::NameLookup,
            // In TLS 1.3, a client certificate is refused only after the handshake.
            _ if matches!(tls_error, Some(rustls::Error::AlertReceived(_))) => Ending::Tls,
            _ if !error.is_connect() => Ending::Cut,
            _ if tls_error.is_some() => Ending::Tls,
            Some(io::ErrorKind::ConnectionRefused) => Ending::Refused,
            Some(io::ErrorKind::UnexpectedEof) => Ending::Tls,
            _ => Ending::Unreachable,
        };
        let detail = match tls_error {
            Some(rustls::Error::AlertReceived(Alert::CertificateRequired)) => {
                Some("it requires a client certificate".to_owned())
            }
            Some(rustls::Error::AlertReceived(
                Alert::UnknownCA | Alert::BadCertificate | Alert::CertificateExpired,
            )) => Some("it refused the client certificate".to_owned()),
            Some(rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer)) => {
                Some(
                    "its certificate is not signed by an authority that this machine trusts"
                        .to_owned(),
                )
            }
            Some(rustls::Error::InvalidCertificate(rustls::CertificateError::Other(cause))) => {
                Some(format!(
                    "its certificate is self-signed, or unusable for a server ({cause})"
                ))
            }
            Some(rustls::Error::InvalidMessage(_)) => {
                Some("the port does not speak TLS".to_owned())
            }
            _ => causes().last().map(|cause| mask.text(&cause.to_string())),
        };
        Self { how, detail }
    }
}

pub fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &dyn Error), |error| cause_of(*error))
}

/// `io::Error::source` skips the error that it wraps, which is where rustls's lies.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as &dyn Error),
        None => error.source(),
    }
}
