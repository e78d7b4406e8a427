//! What vouches for a server, and the checks on it that OpenSSL makes and rustls leaves out.

use rustls::CertificateError as Fault;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, UnixTime};
use webpki::{BorrowedCertRevocationList, CertRevocationList, EndEntityCert};
use x509_cert::Certificate;
use x509_cert::crl::CertificateList;
use x509_cert::der::Decode;
use x509_cert::ext::pkix::KeyUsage;
use x509_cert::time::Time;

#[derive(Debug)]
pub struct Trust {
    pub roots: Vec<CertificateDer<'static>>,
    pub revocations: Vec<CertificateRevocationListDer<'static>>,
    pub checks_name: bool,
}

impl Trust {
    /// A certificate or a list that cannot be parsed here is left for rustls to judge.
    pub fn check(
        &self,
        server: &CertificateDer,
        intermediates: &[CertificateDer],
        now: UnixTime,
    ) -> Result<(), Fault> {
        let chain = || intermediates.iter().chain([server]);
        if chain().any(|link| self.is_revoked(link)) {
            return Err(Fault::Revoked);
        }
        let mut lists = (self.revocations.iter()).flat_map(|list| CertificateList::from_der(list));
        if lists.any(|list| now.as_secs() < seconds(list.tbs_cert_list.this_update)) {
            return Err(Fault::UnknownRevocationStatus);
        }
        if is_unfit_for_tls(server) {
            return Err(Fault::InvalidPurpose);
        }
        let links = Vec::from_iter(chain().flat_map(EndEntityCert::try_from));
        let has_signed = |root: &&CertificateDer| {
            EndEntityCert::try_from(*root)
                .is_ok_and(|root| links.iter().any(|link| link.issuer() == root.subject()))
        };
        let signers = self.roots.iter().filter(has_signed);
        let verdicts = signers.map(|root| self.check_root(root, now));
        // One sound root is enough, because a file may have the old one beside its successor.
        verdicts.reduce(Result::or).unwrap_or(Ok(()))
    }

    fn check_root(&self, root: &CertificateDer, now: UnixTime) -> Result<(), Fault> {
        if self.is_revoked(root) {
            return Err(Fault::Revoked);
        }
        match Certificate::from_der(root).map(|root| root.tbs_certificate.validity) {
            Ok(valid) if now.as_secs() > seconds(valid.not_after) => Err(Fault::Expired),
            Ok(valid) if now.as_secs() < seconds(valid.not_before) => Err(Fault::NotValidYet),
            _ => Ok(()),
        }
    }

    /// rustls reads only one list of each authority, and none for a certificate that is itself trusted.
    fn is_revoked(&self, certificate: &CertificateDer) -> bool {
        let Ok(certificate) = EndEntityCert::try_from(certificate) else {
            return false;
        };
        let lists = self.revocations.iter();
        lists
            .flat_map(|list| BorrowedCertRevocationList::from_der(list))
            .map(CertRevocationList::from)
            .filter(|list| list.issuer() == certificate.issuer())
            .any(|list| !matches!(list.find_serial(certificate.serial()), Ok(None)))
    }
}

fn seconds(time: Time) -> u64 {
    time.to_unix_duration().as_secs()
}

fn is_unfit_for_tls(server: &CertificateDer) -> bool {
    let usage =
        Certificate::from_der(server).and_then(|server| server.tbs_certificate.get::<KeyUsage>());
    matches!(usage, Ok(Some((_, usage)))
        if !(usage.digital_signature() || usage.key_encipherment() || usage.key_agreement()))
}
