//! Trusts Ironic exactly as far as the operator does.

use std::sync::Arc;

use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::{CertificateError, Error};
use unstuck_client::tls::{self, Identity, ServerName, Trust};

use super::Readiness;
use crate::credentials::SecretStore;
use crate::discovery::{File, Target};

/// `names` are those of which the certificate must have one.
pub fn connector(
    target: &Target,
    store: &SecretStore,
    names: &[&str],
) -> Result<TlsConnector, Readiness> {
    let read = |file: &File| match file {
        File::Stored(stored) => store.value(stored).map_err(Readiness::Unknown),
        File::Absent => Ok(None),
        File::Unknown => {
            Err(Readiness::Unknown("the operator's certificates could not be read".into()))
        }
    };
    let trust = match &target.authority {
        _ if target.skips_verification == Some(true) => Trust::Any,
        // With no operator found there is no login to protect either.
        File::Unknown if target.endpoint.is_none() => Trust::System,
        // The operator ignores a missing file.
        file => read(file)?.map_or(Trust::System, |pem| Trust::Authorities(tls::certificates(pem))),
    };
    let names =
        names.iter().filter_map(|name| ServerName::try_from(name.to_string()).ok()).collect();
    let [certificate, key] = &target.client_certificate;
    let chain = read(certificate)?.map(tls::certificates);
    let key = read(key)?.and_then(tls::private_key);
    let identity = chain.zip(key).map(|(chain, key)| Identity { chain, key });
    let config = tls::client_config(trust, names, identity).map_err(|error| {
        Readiness::Unknown(format!("cannot set up TLS as the operator does: {error}"))
    })?;
    Ok(Arc::new(config).into())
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
