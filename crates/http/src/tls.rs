//! Which certificates are accepted and shown. Every outgoing connection is set up from here.

use std::fmt;
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::Verifier;

use crate::version::HttpVersion;

/// The name of HTTP/2 in a TLS handshake.
pub(crate) const ALPN_HTTP2: &[u8] = b"h2";
const ALPN_HTTP1: &[u8] = b"http/1.1";

type SharedVerifier = Result<Arc<dyn ServerCertVerifier>, Error>;

/// Which server certificates are accepted.
#[derive(Clone, Debug, Default)]
pub struct Tls {
    insecure: bool,
    /// Authorities that are trusted beside the system's own.
    authorities: Vec<CertificateDer<'static>>,
    /// Made once, on first use: loading the system's certificates takes longer than many an exchange.
    verifier: Arc<OnceLock<SharedVerifier>>,
}

impl Tls {
    pub fn new(insecure: bool) -> Self {
        Self {
            insecure,
            ..Self::default()
        }
    }

    /// Also trusts the authorities in `pem`. Returns `None` if it holds no certificate.
    pub fn trusting(self, pem: &[u8]) -> Option<Self> {
        Some(Self {
            authorities: certificates_in(pem)?,
            ..Self::new(self.insecure)
        })
    }

    /// Makes the settings for connections that offer `version`, and show `identity` if asked.
    pub(crate) fn config(
        &self,
        version: HttpVersion,
        identity: Option<&Identity>,
    ) -> Result<ClientConfig, Error> {
        let verifier = self.verifier.get_or_init(|| self.load_verifier()).clone()?;
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(verifier);
        let mut config = match identity {
            Some(Identity(key)) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key.clone())))
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = match version {
            HttpVersion::Negotiated => vec![ALPN_HTTP2.into(), ALPN_HTTP1.into()],
            HttpVersion::Http1 => vec![ALPN_HTTP1.into()],
            HttpVersion::Http2 => vec![ALPN_HTTP2.into()],
        };
        Ok(config)
    }

    fn load_verifier(&self) -> SharedVerifier {
        if self.insecure {
            return Ok(Arc::new(AcceptAll));
        }
        let verifier = Verifier::new_with_extra_roots(self.authorities.clone(), provider())?;
        Ok(Arc::new(verifier))
    }
}

/// A client certificate, with its private key.
#[derive(Clone)]
pub struct Identity(Arc<CertifiedKey>);

impl Identity {
    pub(crate) fn from_pem(pem: &[u8]) -> Option<Self> {
        let key = PrivateKeyDer::from_pem_slice(pem).ok()?;
        let certified = CertifiedKey::from_der(certificates_in(pem)?, key, &provider()).ok()?;
        Some(Self(Arc::new(certified)))
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Identity")
    }
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(aws_lc_rs::default_provider())
}

/// Returns `None` if `pem` is damaged, or holds no certificate.
fn certificates_in(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    certificates.ok().filter(|all| !all.is_empty())
}

/// The verifier of `--insecure`.
#[derive(Debug)]
struct AcceptAll;

impl ServerCertVerifier for AcceptAll {
    fn verify_server_cert(
        &self,
        _certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp_response: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _message: &[u8],
        _certificate: &CertificateDer<'_>,
        _signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _message: &[u8],
        _certificate: &CertificateDer<'_>,
        _signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider()
            .signature_verification_algorithms
            .supported_schemes()
    }
}
