//! Trusts Ironic exactly as far as the operator does.

use std::sync::Arc;

use tokio_rustls::{
    TlsConnector,
    rustls::{
        CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore,
        SignatureScheme,
        client::{
            danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
            verify_server_cert_signed_by_trust_anchor, verify_server_name,
        },
        crypto::{self, WebPkiSupportedAlgorithms},
        pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
        server::ParsedCertificate,
    },
};

use super::Readiness;
use crate::{
    credentials::Vault,
    layout::{File, Target},
};

/// `names` are those of which the certificate must have one.
pub fn connector(
    target: &Target,
    vault: &Vault,
    names: &[&str],
) -> Result<TlsConnector, Readiness> {
    let read = |file: &File| match file {
        File::Stored(stored) => vault.value(stored).map_err(Readiness::Unknown),
        File::Absent => Ok(None),
        File::Unknown => {
            Err(Readiness::Unknown("the operator's certificates are out of sight".into()))
        }
    };
    #[allow(deprecated, reason = "kube already brings ring, and a second provider would clash")]
    let provider = Arc::new(crypto::ring::default_provider());
    let trusted = match &target.authority {
        _ if target.skips_verification == Some(true) => None,
        // With no operator in sight there is no login to protect either.
        File::Unknown if target.endpoint.is_none() => Some(system_authorities()),
        // The operator ignores a missing file.
        file => Some(read(file)?.map_or_else(system_authorities, certificates)),
    };
    let names =
        names.iter().filter_map(|name| ServerName::try_from(name.to_string()).ok()).collect();
    let verifier =
        Verifier { trusted, names, algorithms: provider.signature_verification_algorithms };
    let unusable = |error: Error| {
        Readiness::Unknown(format!("cannot set up TLS as the operator does: {error}"))
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let [certificate, key] = &target.client_certificate;
    let key = read(key)?.and_then(|pem| PrivateKeyDer::from_pem_slice(pem).ok());
    let config = match read(certificate)?.zip(key) {
        Some((chain, key)) => {
            builder.with_client_auth_cert(certificates(chain), key).map_err(unusable)?
        }
        None => builder.with_no_client_auth(),
    };
    Ok(Arc::new(config).into())
}

fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

fn system_authorities() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}

#[derive(Debug)]
struct Verifier {
    /// `None` where the operator is told to skip verification.
    trusted: Option<Vec<CertificateDer<'static>>>,
    names: Vec<ServerName<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let (parsed, mut roots) = (ParsedCertificate::try_from(own)?, RootCertStore::empty());
        roots.add_parsable_certificates(trusted.iter().cloned());
        let all = self.algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, intermediates, now, all) {
            // Go accepts a certificate that is itself in the trusted file, as the standalone
            // operator's is. Its dates are checked first, and so are not excused here.
            Err(Error::InvalidCertificate(
                CertificateError::UnknownIssuer | CertificateError::Other(_),
            )) if trusted.contains(own) => {}
            signed => signed?,
        }
        let named = self.names.iter().map(|name| verify_server_name(&parsed, name));
        named
            .reduce(|first, next| first.or_else(|error| next.map_err(|_| error)))
            .unwrap_or(Err(CertificateError::NotValidForName.into()))?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// What a failed handshake means. A certificate that Go could well accept proves nothing.
pub fn failure(error: &Error) -> Readiness {
    Readiness::Tls(match error {
        Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::BadSignature,
        ) => "its certificate is not signed by an authority that the operator trusts".into(),
        Error::InvalidCertificate(CertificateError::Other(other))
            if other.to_string().contains("CaUsedAsEndEntity") =>
        {
            "its certificate is self-signed, and not the one that the operator trusts".into()
        }
        Error::InvalidCertificate(
            problem @ (CertificateError::ExpiredContext { .. }
            | CertificateError::NotValidYetContext { .. }
            | CertificateError::NotValidForNameContext { .. }),
        ) => problem.to_string(),
        Error::InvalidMessage(_) => "it does not speak TLS on that port".into(),
        Error::AlertReceived(alert) => format!("it ended the handshake with the alert {alert:?}"),
        other => {
            return Readiness::Unknown(format!("its TLS could not be judged from here: {other}"));
        }
    })
}
