//! The parameters for TLS and the files that they name, in rustls's terms.

use std::fmt::Display;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion, crypto};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::Parameters;
use super::trust::Trust;
use super::verifier::Verifier;
use crate::error::{Code, Error, Result};
use crate::keyword::keywords;

keywords!(
    SslMode as "sslmode" {
        Disable = "disable", Allow = "allow", Prefer = "prefer", Require = "require",
        VerifyCa = "verify-ca", VerifyFull = "verify-full",
    }
);

keywords!(
    Negotiation as "sslnegotiation" {
        Postgres = "postgres", Direct = "direct",
    }
);

keywords!(
    Version as "TLS version" {
        V1_0 = "TLSv1", V1_1 = "TLSv1.1", V1_2 = "TLSv1.2", V1_3 = "TLSv1.3",
    }
);

#[derive(Clone)]
pub struct TlsSettings {
    pub mode: SslMode,
    /// The handshake begins at once, with no request for it.
    pub is_direct: bool,
    versions: Vec<&'static SupportedProtocolVersion>,
    sends_name: bool,
    trusts_system: bool,
    root_certificate: Option<PathBuf>,
    revocation_list: Option<PathBuf>,
    revocation_folder: Option<PathBuf>,
    sends_certificate: bool,
    pub certificate: Option<PathBuf>,
    pub private_key: Option<PathBuf>,
    /// `~/.postgresql`, which has the files that no parameter names.
    usual_folder: PathBuf,
}

impl TlsSettings {
    /// `file` gives the path that a parameter names.
    pub fn read(
        given: &Parameters,
        file: impl Fn(&str) -> Option<PathBuf>,
        home: &Path,
    ) -> Result<Self> {
        // Anybody can get a certificate that the system trusts, so only its name proves anything.
        let trusts_system = given.get("sslrootcert") == Some("system");
        let mode = match given.choice("sslmode")? {
            None if trusts_system => SslMode::VerifyFull,
            Some(mode) if trusts_system && mode != SslMode::VerifyFull => {
                return Err(given
                    .wrong("sslrootcert", "is system, which needs sslmode=verify-full")
                    .hint("use that mode, or name your authority's own certificate"));
            }
            mode => mode.unwrap_or(SslMode::Prefer),
        };
        let is_direct = given.choice("sslnegotiation")? == Some(Negotiation::Direct);
        if is_direct && mode < SslMode::Require {
            return Err(given
                .wrong("sslnegotiation", "is direct, which needs TLS")
                .hint("add sslmode=require, or a stricter mode"));
        }
        Ok(Self {
            mode,
            is_direct,
            versions: versions(given)?,
            sends_name: given.get("sslsni").is_none_or(|flag| flag.starts_with('1')),
            trusts_system,
            root_certificate: file("sslrootcert"),
            revocation_list: file("sslcrl"),
            revocation_folder: file("sslcrldir"),
            sends_certificate: given.get("sslcertmode") != Some("disable"),
            certificate: file("sslcert"),
            private_key: file("sslkey"),
            usual_folder: home.join(".postgresql"),
        })
    }

    fn named_or_usual(&self, named: &Option<PathBuf>, usual: &str) -> Option<PathBuf> {
        let usual = || Some(self.usual_folder.join(usual)).filter(|path| path.exists());
        named.clone().or_else(usual)
    }

    pub fn is_optional(&self) -> bool {
        self.mode < SslMode::Require
    }
}

fn versions(given: &Parameters) -> Result<Vec<&'static SupportedProtocolVersion>> {
    const MOST: &str = "ssl_max_protocol_version";
    let least = given.choice("ssl_min_protocol_version")?;
    let allowed = least.unwrap_or(Version::V1_2)..=given.choice(MOST)?.unwrap_or(Version::V1_3);
    let known = [(Version::V1_2, &TLS12), (Version::V1_3, &TLS13)].into_iter();
    let versions = known.filter_map(|(name, version)| allowed.contains(&name).then_some(version));
    Some(Vec::from_iter(versions))
        .filter(|versions| !versions.is_empty())
        .ok_or_else(|| {
            given
                .wrong(MOST, "leaves no version of TLS to use")
                .hint("claimq speaks TLSv1.2 and TLSv1.3")
        })
}

pub fn connector(settings: &TlsSettings) -> Result<MakeRustlsConnect> {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but is small and needs only a C compiler"
    )]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = Verifier::new(trust(settings)?, &provider)?;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&settings.versions)
        .map_err(|cause| Error::new(Code::Io, format!("cannot set up TLS: {cause}")))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let certificate = settings.named_or_usual(&settings.certificate, "postgresql.crt");
    let mut config = match certificate.filter(|_| settings.sends_certificate) {
        None => builder.with_no_client_auth(),
        Some(path) => builder
            .with_client_auth_cert(read_all(&path, "certificate")?, private_key(settings)?)
            .map_err(|cause| {
                Error::new(Code::Io, format!("cannot use {}: {cause}", path.display())).hint(
                    "sslcert must go with sslkey, and claimq cannot use a P-521 key or a \
                     certificate of X.509 version 1",
                )
            })?,
    };
    config.enable_sni = settings.sends_name;
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

/// Returns `None` if any certificate will do. As with `psql`, a root certificate is used whenever
/// there is one.
fn trust(settings: &TlsSettings) -> Result<Option<Trust>> {
    let mut lists = Vec::from_iter(settings.revocation_list.clone());
    if let Some(folder) = &settings.revocation_folder {
        lists.extend(hashed_lists(folder)?);
    }
    let needs_root = |what: &str| {
        Err(
            Error::new(Code::Io, format!("{what} needs a root certificate"))
                .hint("name its file with sslrootcert=FILE, or use sslrootcert=system with sslmode=verify-full"),
        )
    };
    let mut revocations: Vec<CertificateRevocationListDer> = Vec::new();
    let roots: Vec<CertificateDer> =
        match settings.named_or_usual(&settings.root_certificate, "root.crt") {
            _ if settings.trusts_system => rustls_native_certs::load_native_certs().certs,
            Some(path) => {
                if lists.is_empty() {
                    lists.extend(settings.named_or_usual(&None, "root.crl"));
                }
                // Once any list is asked for, `psql` also reads the lists among the certificates.
                if !lists.is_empty() {
                    revocations = read_any(&path)?;
                }
                read_all(&path, "certificate")?
            }
            None if settings.mode >= SslMode::VerifyCa => {
                return needs_root(&format!("sslmode={}", settings.mode));
            }
            None if !lists.is_empty() => return needs_root("sslcrl or sslcrldir"),
            None => return Ok(None),
        };
    for path in lists {
        revocations.extend(read_all(&path, "revocation list")?);
    }
    Ok(Some(Trust {
        roots,
        revocations,
        checks_name: settings.mode == SslMode::VerifyFull,
    }))
}

/// `openssl rehash` gives each revocation list a name like `1a2b3c4d.r0`.
fn hashed_lists(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_list = |path: &PathBuf| {
        let ending = path.extension().unwrap_or_default().to_string_lossy();
        matches!(ending.strip_prefix('r').map(str::parse::<u32>), Some(Ok(_)))
    };
    let entries = folder
        .read_dir()
        .map_err(|cause| unreadable(folder, cause))?;
    let lists = Vec::from_iter(entries.flatten().map(|entry| entry.path()).filter(is_list));
    if lists.is_empty() {
        return Err(unreadable(folder, "it has no revocation list")
            .hint("put the lists in sslcrldir, and run `openssl rehash` on it"));
    }
    Ok(lists)
}

fn read_any<T: PemObject>(path: &Path) -> Result<Vec<T>> {
    T::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|cause| unreadable(path, cause))
}

fn read_all<T: PemObject>(path: &Path, noun: &str) -> Result<Vec<T>> {
    let found = read_any(path)?;
    if found.is_empty() {
        return Err(unreadable(path, format!("it has no {noun}")));
    }
    Ok(found)
}

fn private_key(settings: &TlsSettings) -> Result<PrivateKeyDer<'static>> {
    let path = settings.private_key.clone();
    let path = path.unwrap_or_else(|| settings.usual_folder.join("postgresql.key"));
    let found = path.metadata().map_err(|cause| unreadable(&path, cause))?;
    // As with `psql`, root may let a group read its key.
    let forbidden = if found.uid() == 0 { 0o037 } else { 0o077 };
    if found.mode() & forbidden != 0 {
        let fault = format!("others can read the private key {}", path.display());
        return Err(Error::new(Code::Io, fault).hint("chmod 600 it"));
    }
    PrivateKeyDer::from_pem_file(&path).map_err(|cause| {
        unreadable(&path, cause).hint("sslkey names a PEM file whose key is not encrypted")
    })
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::new(Code::Io, format!("cannot read {}: {cause}", path.display()))
        .hint("sslrootcert, sslcrl, sslcert and sslkey each name a PEM file")
}
