//! TLS, through a terminating proxy in front of the mock.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use crate::support::{Lab, Running};

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// Starts a TLS proxy in front of `upstream`, and returns its port. It stops with the runtime.
fn terminate_tls(
    runtime: &Runtime,
    issuer: &CertifiedIssuer<'_, KeyPair>,
    upstream: &str,
    checks_clients: bool,
) -> u16 {
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["localhost".to_owned()])
        .unwrap()
        .signed_by(&key, issuer)
        .unwrap();
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut roots = rustls::RootCertStore::empty();
    roots.add(issuer.der().clone()).unwrap();
    let verifier = if checks_clients {
        WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
            .build()
            .unwrap()
    } else {
        WebPkiClientVerifier::no_client_auth()
    };
    let builder = ServerConfig::builder_with_provider(provider);
    let mut config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier)
        .with_single_cert(vec![certificate.into()], key)
        .unwrap();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let upstream = upstream.trim_start_matches("http://").to_owned();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let port = listener.local_addr().unwrap().port();
    runtime.spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let accepted = acceptor.accept(socket);
            let upstream = upstream.clone();
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(
                    &mut accepted.await?,
                    &mut TcpStream::connect(upstream).await?,
                )
                .await
            });
        }
    });
    port
}

/// Other systems verify through their own stores, and ignore `SSL_CERT_FILE`.
#[cfg(target_os = "linux")]
#[test]
fn a_certificate_must_be_trusted_and_name_the_host() {
    let lab = Lab::new();
    let runtime = Runtime::new().unwrap();
    let issuer = authority("ours");
    let mock = lab.mock(&[]);
    let port = terminate_tls(&runtime, &issuer, &mock.url, false);
    lab.write("ours.pem", issuer.pem())
        .write("other.pem", authority("other").pem());
    let trace = |host: &str, roots: &str, flag: &str| {
        let mut command = lab.command(&["trace", &format!("https://{host}:{port}"), "--raw", flag]);
        command.env("SSL_CERT_FILE", roots);
        Running::new(command).finish()
    };
    trace("localhost", "ours.pem", "hello")
        .exits(0)
        .says("< HTTP/2 200");
    trace("localhost", "ours.pem", "--http1")
        .exits(0)
        .says("< HTTP/1.1 200");
    trace("localhost", "other.pem", "hello")
        .exits(3)
        .says_on_stderr("not signed by an authority")
        .says_on_stderr("--insecure");
    trace("127.0.0.1", "ours.pem", "hello")
        .exits(3)
        .says_on_stderr("not valid for name");
    trace("localhost", "other.pem", "--insecure").exits(0);
}

#[test]
fn https_to_a_plain_port_says_so() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    lab.run(&["trace", &mock.url.replace("http:", "https:"), "--insecure"])
        .exits(3)
        .says_on_stderr("TLS handshake")
        .says_on_stderr("use http://");
}

#[test]
fn a_client_certificate_and_a_private_authority_work_on_http_and_grpc() {
    let lab = Lab::new();
    let runtime = Runtime::new().unwrap();
    let issuer = authority("ours");
    let mock = lab.mock(&[]);
    let key = KeyPair::generate().unwrap();
    let url = format!(
        "https://localhost:{}",
        terminate_tls(&runtime, &issuer, &mock.url, true)
    );
    let certificate = CertificateParams::default()
        .signed_by(&key, &issuer)
        .unwrap();
    lab.write("ca.pem", issuer.pem())
        .write("me.pem", certificate.pem())
        .write("me.key", key.serialize_pem());
    let send =
        |flags: &[&str]| lab.run(&[&["send", &url, "hi", "--cacert", "ca.pem"], flags].concat());
    for transport in ["--http1", "--transport=jsonrpc", "--transport=grpc"] {
        send(&["--cert", "me.pem", "--key", "me.key", transport])
            .exits(0)
            .says("Oslo");
        let flags = "-n 4 --cacert ca.pem --cert me.pem --key me.key";
        let result = crate::load::load(&lab, &url, &format!("{flags} {transport}"))
            .exits(0)
            .json();
        assert!(result["streams"]["completed"] == 4 && result["connect_ms"]["count"] != 0);
    }
    send(&[]).exits(3).says_on_stderr("--cert");
    send(&["--cert", "me.pem"])
        .exits(2)
        .says_on_stderr("private key");
    lab.run(&["send", &url, "hi", "--cacert", "me.key"])
        .exits(2)
        .says_on_stderr("no PEM certificate");
}

#[test]
fn the_streams_of_a_load_share_one_connection_where_tls_offers_http2() {
    let lab = Lab::new();
    let runtime = Runtime::new().unwrap();
    let mock = lab.mock(&[]);
    let port = terminate_tls(&runtime, &authority("ours"), &mock.url, false);
    let url = format!("https://localhost:{port}");
    let result = crate::load::load(&lab, &url, "-c 20 -n 20 --threads 1 --insecure")
        .exits(0)
        .json();
    assert_eq!(result["connect_ms"]["count"], 1);
}
