//! What `sslmode` and the certificate files mean, in rustls's terms.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::{Address, SslMode};
use crate::error::{Code, Error, Result};

pub fn connector(address: &Address) -> Result<MakeRustlsConnect> {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but is small and needs only a C compiler"
    )]
    let provider = Arc::new(crypto::ring::default_provider());
    let trusted = trusted_certificates(address)?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().flatten().cloned());
    let verifier = Verifier {
        trusted,
        roots,
        checks_name: address.ssl_mode == SslMode::VerifyFull,
        algorithms: provider.signature_verification_algorithms,
    };
    let failed = |cause: rustls::Error| Error::new(Code::Io, format!("cannot set up TLS: {cause}"));
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(failed)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let config = match named_or_usual(address, &address.certificate, "postgresql.crt") {
        None => builder.with_no_client_auth(),
        Some(certificate) => {
            let key = address.private_key.clone();
            let key = key.unwrap_or_else(|| address.in_home(".postgresql/postgresql.key"));
            let key =
                PrivateKeyDer::from_pem_file(&key).map_err(|cause| unreadable(&key, cause))?;
            builder
                .with_client_auth_cert(certificates(&certificate)?, key)
                .map_err(failed)?
        }
    };
    Ok(MakeRustlsConnect::new(config))
}

fn named_or_usual(address: &Address, named: &Option<PathBuf>, usual: &str) -> Option<PathBuf> {
    let usual = || Some(address.in_home(".postgresql").join(usual)).filter(|path| path.exists());
    named.clone().or_else(usual)
}

/// `None` if any certificate will do. As with `psql`, a root certificate is used whenever there is one.
fn trusted_certificates(address: &Address) -> Result<Option<Vec<CertificateDer<'static>>>> {
    match named_or_usual(address, &address.root_certificate, "root.crt") {
        Some(path) if path == Path::new("system") => {
            Ok(Some(rustls_native_certs::load_native_certs().certs))
        }
        Some(path) => certificates(&path).map(Some),
        None if matches!(address.ssl_mode, SslMode::VerifyCa | SslMode::VerifyFull) => {
            Err(Error::new(
                Code::Io,
                format!("sslmode={} needs a root certificate", address.ssl_mode),
            )
            .hint("name its file with sslrootcert=FILE, or use sslrootcert=system"))
        }
        None => Ok(None),
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|cause| unreadable(path, cause))?;
    if found.is_empty() {
        return Err(unreadable(path, "it has no certificate"));
    }
    Ok(found)
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::new(Code::Io, format!("cannot read {}: {cause}", path.display()))
        .hint("sslrootcert, sslcert and sslkey each name a PEM file")
}

#[derive(Debug)]
struct Verifier {
    trusted: Option<Vec<CertificateDer<'static>>>,
    roots: RootCertStore,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(trusted) = &self.trusted else {
            return Ok(ServerCertVerified::assertion());
        };
        let parsed = ParsedCertificate::try_from(certificate)?;
        let chain = verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.roots,
            intermediates,
            now,
            self.algorithms.all,
        );
        match chain {
            // A self-signed certificate usually calls itself an authority, which rustls refuses in a
            // server, after it has checked the dates. It is the very one that the user trusts.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if trusted.contains(certificate) => {}
            chain => chain?,
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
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
