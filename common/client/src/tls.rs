//! TLS settings that accept the certificates and keys that Go programs accept.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::UnixTime;
use rustls::pki_types::pem::PemObject;
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, InconsistentKeys, RootCertStore,
    SignatureScheme,
};

pub use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};

/// Which server certificates are trusted.
pub enum Trust {
    /// Verification is skipped.
    Any,
    System,
    Authorities(Vec<CertificateDer<'static>>),
}

/// A client certificate with its intermediates, and its key.
pub struct Identity {
    pub chain: Vec<CertificateDer<'static>>,
    pub key: PrivateKeyDer<'static>,
}

/// The certificates in a PEM file. Anything else in it is skipped.
pub fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

/// The first private key in a PEM file.
pub fn private_key(pem: &[u8]) -> Option<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(pem).ok()
}

/// The server's certificate must have one of `names`, or with none the name that was dialled.
pub fn client_config(
    trust: Trust,
    names: Vec<ServerName<'static>>,
    identity: Option<Identity>,
) -> Result<ClientConfig, Error> {
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let check = match trust {
        Trust::Any => Check::Nothing,
        Trust::Authorities(trusted) => Check::Against(trusted),
        // Like Go, ask the system where it has a verifier, and elsewhere read its files.
        Trust::System if cfg!(any(windows, target_vendor = "apple")) => {
            Check::Platform(rustls_platform_verifier::Verifier::new(provider.clone())?)
        }
        Trust::System => Check::Against(rustls_native_certs::load_native_certs().certs),
    };
    let verifier = Verifier { check, names, provider: provider.clone() };
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let Some(Identity { chain, key }) = identity else {
        return Ok(builder.with_no_client_auth());
    };
    let certified = CertifiedKey::new(chain, provider.key_provider.load_private_key(key)?);
    // rustls cannot parse an X.509 version 1 certificate. It need not, since the server judges it.
    if let Err(error @ Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) =
        certified.keys_match()
    {
        return Err(error);
    }
    Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(certified))))
}

#[derive(Debug)]
enum Check {
    Nothing,
    Platform(rustls_platform_verifier::Verifier),
    Against(Vec<CertificateDer<'static>>),
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    names: Vec<ServerName<'static>>,
    provider: Arc<CryptoProvider>,
}

impl Verifier {
    fn verify_chain(
        &self,
        trusted: &[CertificateDer<'static>],
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        now: UnixTime,
    ) -> Result<(), Error> {
        let parsed = ParsedCertificate::try_from(own)?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let all = self.provider.signature_verification_algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, intermediates, now, all) {
            // Go accepts a certificate that is itself among the trusted ones, even if it is marked
            // as an authority. Its dates are checked first, and so are not excused here.
            Err(Error::InvalidCertificate(
                CertificateError::UnknownIssuer | CertificateError::Other(_),
            )) if trusted.contains(own) => Ok(()),
            signed => signed,
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        dialled: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verify_as = |name: &ServerName| match &self.check {
            Check::Nothing => Ok(ServerCertVerified::assertion()),
            Check::Platform(system) => {
                system.verify_server_cert(own, intermediates, name, ocsp, now)
            }
            Check::Against(trusted) => {
                self.verify_chain(trusted, own, intermediates, now)?;
                verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
        };
        let outcomes = self.names.iter().map(verify_as);
        outcomes
            .reduce(|first, next| first.or_else(|error| next.map_err(|_| error)))
            .unwrap_or_else(|| verify_as(dialled))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        match self.check {
            // An unverified certificate proves nothing, and may be one that rustls cannot parse.
            Check::Nothing => Ok(HandshakeSignatureValid::assertion()),
            _ => crypto::verify_tls12_signature(message, certificate, signature, algorithms),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        match self.check {
            Check::Nothing => Ok(HandshakeSignatureValid::assertion()),
            _ => crypto::verify_tls13_signature(message, certificate, signature, algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
