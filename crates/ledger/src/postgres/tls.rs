//! TLS, with the meanings that libpq gives `sslmode`, `sslrootcert`, `sslcert` and `sslkey`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

#[derive(Clone)]
pub(super) struct Tls {
    mode: Mode,
    /// With none, the system's.
    roots: Option<PathBuf>,
    /// This client's certificate and key.
    identity: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Tls {
    /// `setting` gives a parameter by name. An error completes "KEELSON_LEDGER_URL …".
    pub(super) fn new(
        mut setting: impl FnMut(&str) -> Option<String>,
        home: Option<String>,
    ) -> Result<Tls, &'static str> {
        let [mode, roots, certificate, key] =
            ["sslmode", "sslrootcert", "sslcert", "sslkey"].map(&mut setting);
        let is_system = roots.as_deref() == Some("system");
        let mode = match (mode.as_deref(), is_system) {
            (Some("verify-full"), _) | (None, true) => Mode::VerifyFull,
            (_, true) => return Err("needs sslmode=verify-full with sslrootcert=system"),
            (Some("disable"), _) => Mode::Disable,
            (None | Some("allow" | "prefer"), _) => Mode::Prefer,
            (Some("require"), _) => Mode::Require,
            (Some("verify-ca"), _) => Mode::VerifyCa,
            _ => {
                return Err(
                    "needs an sslmode of disable, prefer, require, verify-ca or verify-full",
                );
            }
        };
        // The server runs in another folder than the command that starts it.
        let absolute = |given: String| {
            let path = Some(PathBuf::from(given)).filter(|it| it.is_absolute());
            path.ok_or("needs absolute paths in sslrootcert, sslcert and sslkey")
        };
        let roots = match roots {
            _ if is_system => None,
            Some(given) => Some(absolute(given)?),
            None => Some(Path::new(home.as_deref().unwrap_or("/")).join(".postgresql/root.crt")),
        };
        let identity = match (certificate, key) {
            (Some(certificate), Some(key)) => Some((absolute(certificate)?, absolute(key)?)),
            (None, None) => None,
            _ => return Err("needs sslcert and sslkey together"),
        };
        Ok(Tls { mode, roots, identity })
    }

    pub(super) fn mode(&self) -> SslMode {
        match self.mode {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
        }
    }

    pub(super) fn connector(&self) -> Result<MakeRustlsConnect, String> {
        #[expect(deprecated, reason = "ring has no post-quantum exchange, but builds far faster")]
        let provider = Arc::new(crypto::ring::default_provider());
        let verifier = Verifier {
            roots: self.trusted()?,
            checks_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                let secret = PrivateKeyDer::from_pem_file(key);
                // The parser's complaint could quote the key.
                let secret = secret.map_err(|_| format!("no key in sslkey {}", key.display()))?;
                let chain = certificates(certificate, "sslcert")?;
                builder
                    .with_client_auth_cert(chain, secret)
                    .map_err(|it| format!("sslcert: {it}"))?
            }
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }

    fn trusted(&self) -> Result<Option<Vec<CertificateDer<'static>>>, String> {
        match (self.mode, &self.roots) {
            (Mode::Disable | Mode::Prefer, _) => Ok(None),
            (Mode::Require, Some(file)) if !file.exists() => Ok(None),
            (_, Some(file)) => certificates(file, "sslrootcert").map(Some),
            (_, None) => Ok(Some(rustls_native_certs::load_native_certs().certs)),
        }
    }
}

fn certificates(file: &Path, setting: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match read {
        Ok(all) if all.is_empty() => Err(format!("no certificate in {setting} {}", file.display())),
        read => read.map_err(|error| format!("cannot read {setting} {}: {error}", file.display())),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let (parsed, mut anchors) =
            (ParsedCertificate::try_from(end_entity)?, RootCertStore::empty());
        anchors.add_parsable_certificates(roots.iter().cloned());
        let algorithms = self.algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &anchors,
            intermediates,
            now,
            algorithms,
        ) {
            // A self-signed certificate calls itself an authority, which rustls refuses in a
            // server, after it has checked the dates. Here it is the very one that is trusted.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if roots.iter().any(|root| root[..] == end_entity[..]) => {}
            chain => chain?,
        }
        if self.checks_name {
            verify_server_name(&parsed, server_name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
