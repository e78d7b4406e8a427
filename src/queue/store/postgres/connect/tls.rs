//! The parameters for TLS and the files that they name, in rustls's terms.

use std::fmt::Display;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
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
}

impl TlsSettings {
    pub fn read(given: &Parameters) -> Result<Self> {
        // Anybody can get a certificate that the system trusts, so only its name proves anything.
        let trusts_system = given.get("sslrootcert") == Some("system");
        let usual = if trusts_system {
            SslMode::VerifyFull
        } else {
            SslMode::Prefer
        };
        let mode = given.choice("sslmode", usual)?;
        if trusts_system && mode != SslMode::VerifyFull {
            return Err(given
                .wrong("sslrootcert", "is system, which needs sslmode=verify-full")
                .hint("use that mode, or name your authority's own certificate"));
        }
        let is_direct =
            given.choice("sslnegotiation", Negotiation::Postgres)? == Negotiation::Direct;
        if is_direct && mode < SslMode::Require {
            return Err(given
                .wrong("sslnegotiation", "is direct, which needs TLS")
                .hint("add sslmode=require, or a stricter mode"));
        }
        Ok(Self {
            mode,
            is_direct,
            versions: versions(given)?,
        })
    }

    pub fn is_optional(&self) -> bool {
        self.mode < SslMode::Require
    }

    pub fn connector(&self, given: &Parameters) -> Result<MakeRustlsConnect> {
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but is small and needs only a C compiler"
        )]
        let provider = Arc::new(crypto::ring::default_provider());
        let verifier = Verifier::new(trust(given, self.mode)?, &provider)?;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&self.versions)
            .map_err(|cause| Error::new(Code::Io, format!("cannot set up TLS: {cause}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let certificate = named_or_usual(given, "sslcert", "postgresql.crt");
        let mut config = match certificate.filter(|_| given.get("sslcertmode") != Some("disable")) {
            None => builder.with_no_client_auth(),
            Some(path) => builder
                .with_client_auth_cert(read_all(&path, "certificate")?, private_key(given)?)
                .map_err(|cause| {
                    Error::new(Code::Io, format!("cannot use {}: {cause}", path.display())).hint(
                        "sslcert must go with sslkey, and claimq cannot use a P-521 key or a \
                         certificate of X.509 version 1",
                    )
                })?,
        };
        config.enable_sni = given.get("sslsni").is_none_or(|flag| flag.starts_with('1'));
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

/// The file that the parameter `name` names, or else `~/.postgresql/USUAL` if that exists.
fn named_or_usual(given: &Parameters, name: &str, usual: &str) -> Option<PathBuf> {
    let usual = given.home.join(".postgresql").join(usual);
    given.file(name).or_else(|| usual.exists().then_some(usual))
}

fn versions(given: &Parameters) -> Result<Vec<&'static SupportedProtocolVersion>> {
    const MOST: &str = "ssl_max_protocol_version";
    let least = given.choice("ssl_min_protocol_version", Version::V1_2)?;
    let allowed = least..=given.choice(MOST, Version::V1_3)?;
    let mut versions = Vec::new();
    versions.extend(allowed.contains(&Version::V1_2).then_some(&TLS12));
    versions.extend(allowed.contains(&Version::V1_3).then_some(&TLS13));
    if versions.is_empty() {
        return Err(given
            .wrong(MOST, "leaves no version of TLS to use")
            .hint("claimq speaks TLSv1.2 and TLSv1.3"));
    }
    Ok(versions)
}

/// Returns `None` if any certificate will do. As with `psql`, a root certificate is used whenever
/// there is one.
fn trust(given: &Parameters, mode: SslMode) -> Result<Option<Trust>> {
    let mut lists = Vec::from_iter(given.file("sslcrl"));
    if let Some(folder) = given.file("sslcrldir") {
        lists.extend(hashed_lists(&folder)?);
    }
    let needs_root = |what: &str| {
        Error::new(Code::Io, format!("{what} needs a root certificate"))
            .hint("name its file with sslrootcert=FILE, or use sslrootcert=system with sslmode=verify-full")
    };
    let mut revocations = Vec::new();
    let roots = match named_or_usual(given, "sslrootcert", "root.crt") {
        _ if given.get("sslrootcert") == Some("system") => {
            rustls_native_certs::load_native_certs().certs
        }
        Some(path) => {
            if lists.is_empty() {
                lists.extend(named_or_usual(given, "sslcrl", "root.crl"));
            }
            // Once any list is asked for, `psql` also reads the lists among the certificates.
            if !lists.is_empty() {
                revocations = read_any(&path)?;
            }
            read_all(&path, "certificate")?
        }
        None if mode >= SslMode::VerifyCa => return Err(needs_root(&format!("sslmode={mode}"))),
        None if !lists.is_empty() => return Err(needs_root("sslcrl or sslcrldir")),
        None => return Ok(None),
    };
    for path in lists {
        revocations.append(&mut read_all(&path, "revocation list")?);
    }
    Ok(Some(Trust {
        roots,
        revocations,
        checks_name: mode == SslMode::VerifyFull,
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

fn private_key(given: &Parameters) -> Result<PrivateKeyDer<'static>> {
    let usual = given.home.join(".postgresql/postgresql.key");
    let path = given.file("sslkey").unwrap_or(usual);
    let found = path.metadata().map_err(|cause| unreadable(&path, cause))?;
    // As with `psql`, root may let a group read its key.
    let forbidden = if found.uid() == 0 { 0o037 } else { 0o077 };
    if found.mode() & forbidden != 0 {
        let fault = format!("others can read the private key {}", path.display());
        return Err(Error::new(Code::Io, fault).hint("run `chmod 600` on the key file"));
    }
    PrivateKeyDer::from_pem_file(&path).map_err(|cause| {
        unreadable(&path, cause).hint("sslkey names a PEM file whose key is not encrypted")
    })
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::new(Code::Io, format!("cannot read {}: {cause}", path.display()))
        .hint("sslrootcert, sslcrl, sslcert and sslkey each name a PEM file")
}
