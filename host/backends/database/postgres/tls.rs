//! libpq's `sslmode` and `sslrootcert`, on rustls.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::config::SslMode;

const REMEDY: &str = "in the URL, `sslrootcert=FILE` names a private authority, \
    `sslmode=require` accepts any certificate and `sslmode=disable` turns TLS off";

const VERSION_1_REMEDY: &str = "the server's certificate is of X.509 version 1, which cannot be \
    read; issue one with a subjectAltName, or turn TLS off with `sslmode=disable`";

/// What `sslrootcert` names.
#[derive(PartialEq)]
pub enum Authority {
    System,
    File(PathBuf),
}

pub fn configure(
    mode: &str,
    authority: Option<Authority>,
) -> anyhow::Result<(SslMode, ClientConfig)> {
    let ssl_mode = match mode {
        "disable" => SslMode::Disable,
        "allow" | "prefer" => SslMode::Prefer,
        "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => bail!("`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full"),
    };
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;

    let root_file = match authority {
        Some(Authority::File(file)) => Some(file),
        // Anyone can get a public authority's certificate, for a name of their own.
        Some(Authority::System) if mode != "verify-full" => bail!(
            "`sslmode={mode}` is too weak for `sslrootcert=system`; use `sslmode=verify-full`"
        ),
        Some(Authority::System) | None => None,
    };
    let builder = match (mode, &root_file) {
        ("verify-full", None) => builder.with_platform_verifier()?,
        ("verify-ca", None) => bail!("`sslmode=verify-ca` needs `sslrootcert=FILE`"),
        _ => {
            let verifier = Verifier {
                roots: root_file.as_deref().map(Roots::read).transpose()?,
                checks_name: mode == "verify-full",
                algorithms,
            };
            builder
                .dangerous()
                .with_custom_certificate_verifier(Arc::new(verifier))
        }
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok((ssl_mode, config))
}

pub fn is_version_1(error: &io::Error) -> bool {
    error.to_string().contains("UnsupportedCertVersion")
}

/// A failed handshake, with what to do about it.
pub fn explain(error: &io::Error) -> anyhow::Error {
    match is_version_1(error) {
        true => anyhow!(VERSION_1_REMEDY),
        false => anyhow!("{error}; {REMEDY}"),
    }
}

/// Checks as much as the operator asked for; rustls's own verifiers always check everything.
#[derive(Debug)]
struct Verifier {
    roots: Option<Roots>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    store: RootCertStore,
}

impl Roots {
    fn read(file: &Path) -> anyhow::Result<Self> {
        let certificates: Vec<_> = CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .with_context(|| format!("cannot read `sslrootcert` {}", file.display()))?;
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        ensure!(!store.is_empty(), "{} holds no certificate", file.display());
        Ok(Self {
            certificates,
            store,
        })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(presented)?;
            let (store, algorithms) = (&roots.store, self.algorithms.all);
            let chain = verify_server_cert_signed_by_trust_anchor(
                &parsed,
                store,
                intermediates,
                now,
                algorithms,
            );
            // A self-signed certificate is its own root, which a chain does not allow.
            if !roots.certificates.contains(presented) || chain.as_ref().is_err_and(is_out_of_date)
            {
                chain?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn is_out_of_date(error: &rustls::Error) -> bool {
    use CertificateError::{Expired, ExpiredContext, NotValidYet, NotValidYetContext};
    matches!(
        error,
        rustls::Error::InvalidCertificate(
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. }
        )
    )
}
