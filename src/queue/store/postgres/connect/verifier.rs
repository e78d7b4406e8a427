//! Judging a server's certificate as libpq does, and saying why a handshake failed.

use std::io;
use std::sync::Arc;

use rustls::CertificateError as Fault;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{AlertDescription, DigitallySignedStruct, RootCertStore, SignatureScheme};
use webpki::EndEntityCert;

use super::trust::Trust;
use crate::error::{Code, Error, Result};

#[derive(Debug)]
pub struct Verifier {
    /// There are no checks if any certificate will do.
    checks: Option<(Trust, Arc<WebPkiServerVerifier>)>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(trust: Option<Trust>, provider: &Arc<CryptoProvider>) -> Result<Self> {
        let with_checks = |trust: Trust| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(trust.roots.iter().cloned());
            WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(provider))
                .with_crls(trust.revocations.iter().cloned())
                .enforce_revocation_expiration()
                .build()
                .map(|checks| (trust, checks))
        };
        let checks = trust.map(with_checks).transpose().map_err(|cause| {
            let fault = format!("cannot use the root certificate or a revocation list: {cause}");
            Error::new(Code::Io, fault).hint(
                "check sslrootcert and sslcrl; claimq needs a list of version 2, which `openssl ca` \
                 writes if its settings have crlnumber",
            )
        })?;
        Ok(Self {
            checks,
            algorithms: provider.signature_verification_algorithms,
        })
    }
}

fn webpki_error(fault: &Fault) -> Option<&webpki::Error> {
    match fault {
        Fault::Other(other) => other.0.downcast_ref(),
        _ => None,
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some((trust, checks)) = &self.checks else {
            return Ok(ServerCertVerified::assertion());
        };
        trust.check(certificate, intermediates, now)?;
        let fault = match checks.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            Err(rustls::Error::InvalidCertificate(fault)) => fault,
            outcome => return outcome,
        };
        // A self-signed certificate usually calls itself an authority, which rustls refuses in a
        // server, after it has checked the dates.
        let is_authority = webpki_error(&fault) == Some(&webpki::Error::CaUsedAsEndEntity);
        let is_self_signed = EndEntityCert::try_from(certificate)
            .is_ok_and(|parsed| parsed.issuer() == parsed.subject());
        match fault {
            // The name is checked last, so all else is well.
            Fault::NotValidForName | Fault::NotValidForNameContext { .. } if !trust.checks_name => {
            }
            _ if is_authority && trust.roots.contains(certificate) => {
                if trust.checks_name {
                    let parsed = ParsedCertificate::try_from(certificate)?;
                    rustls::client::verify_server_name(&parsed, name)?;
                }
            }
            _ if is_authority && is_self_signed => return Err(Fault::UnknownIssuer.into()),
            fault => return Err(fault.into()),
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

const WEAK_OR_RARE_KEY: &str = "unlike psql, claimq cannot use a P-521 key, RSA below 2048 bits or SHA-1; \
    if the server's certificate or its authority has one, issue it again with P-256, P-384 or RSA";

/// The hint for a failed handshake, and whether libpq's handshake would have failed too.
pub fn handshake_hint(cause: &io::Error) -> (&'static str, bool) {
    match cause.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(fault)) => certificate_hint(fault),
        Some(rustls::Error::AlertReceived(AlertDescription::ProtocolVersion)) => (
            "the server speaks no version of TLS that is allowed; check ssl_min_protocol_version \
             and ssl_max_protocol_version at both ends",
            true,
        ),
        Some(rustls::Error::AlertReceived(AlertDescription::HandshakeFailure)) => {
            (WEAK_OR_RARE_KEY, false)
        }
        Some(rustls::Error::AlertReceived(AlertDescription::UnknownCA)) => {
            ("the server does not know who signed sslcert", true)
        }
        None | Some(rustls::Error::InvalidMessage(_)) => (
            "the server's log may say more; sslnegotiation=direct needs PostgreSQL 17",
            cause.kind() != io::ErrorKind::InvalidInput,
        ),
        Some(_) => ("the server's log may say more", false),
    }
}

fn certificate_hint(fault: &Fault) -> (&'static str, bool) {
    match fault {
        Fault::UnknownIssuer => (
            "check that sslrootcert names the authority that signed the server's certificate",
            true,
        ),
        Fault::Expired
        | Fault::ExpiredContext { .. }
        | Fault::NotValidYet
        | Fault::NotValidYetContext { .. } => (
            "check this machine's clock, and the dates of the server's certificate and of sslrootcert",
            true,
        ),
        Fault::InvalidPurpose | Fault::InvalidPurposeContext { .. } => (
            "the server's certificate is not for a server; check its keyUsage and extendedKeyUsage",
            true,
        ),
        Fault::Revoked => (
            "sslcrl, sslcrldir or ~/.postgresql/root.crl lists the server's certificate, or its authority's, as revoked",
            true,
        ),
        Fault::UnknownRevocationStatus | Fault::ExpiredRevocationListContext { .. } => (
            "sslcrl, sslcrldir or ~/.postgresql/root.crl needs a current list from each authority \
             above the server's certificate",
            true,
        ),
        Fault::NotValidForNameContext { presented, .. } if presented.is_empty() => (
            "the server's certificate has only a Common Name, which psql takes and claimq does \
             not; issue it again with the host's name as a subjectAltName",
            false,
        ),
        Fault::NotValidForName | Fault::NotValidForNameContext { .. } => (
            "verify-full needs the host's name in the certificate's subjectAltName",
            false,
        ),
        _ => match webpki_error(fault) {
            Some(webpki::Error::UnsupportedCertVersion) => (
                "the server's certificate is X.509 version 1, which psql takes and claimq does \
                 not; issue it again with a subjectAltName, which makes it version 3",
                false,
            ),
            Some(webpki::Error::CaUsedAsEndEntity) => (
                "the server's certificate calls itself an authority; issue it again with CA:FALSE",
                false,
            ),
            _ => (WEAK_OR_RARE_KEY, false),
        },
    }
}
