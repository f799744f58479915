//! Certificates and keys as `openssl` makes them.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Login, cluster};
use crate::run::Run;

const SCRIPT: &str = r#"
key() { openssl ecparam -name "$2" -genkey -out "$1.key"; }
self_signed() { openssl req -x509 -key "$1.key" -subj "/CN=$1" -addext "subjectAltName=DNS:$1" -out "$1.crt"; }
signed() {
    name=$1; shift
    openssl req -new -key "$name.key" -subj "/CN=$name/O=system:masters" |
        openssl x509 -req -CA ca.crt -CAkey ca.key -CAcreateserial -out "$name.crt" "$@"
}
server() { echo "subjectAltName=DNS:$1" > ext; signed "$1" -extfile ext -sha512; }

key ca secp521r1; self_signed ca
key self-signed.test prime256v1; self_signed self-signed.test
key impostor prime256v1
openssl req -x509 -key impostor.key -subj /CN=self-signed.test -out impostor.crt
key p521.test secp521r1; server p521.test
key expired.test prime256v1; echo subjectAltName=DNS:expired.test > ext; signed expired.test -extfile ext -days 0
key bare.test prime256v1; signed bare.test

openssl genrsa -out rsa.key 2048; signed rsa
openssl genpkey -algorithm ed25519 -out ed25519.key; signed ed25519
key p256 prime256v1; signed p256
key p521 secp521r1; echo extendedKeyUsage=clientAuth > ext; signed p521 -extfile ext
"#;

/// Fills the folder, and gives the API server's flags. A client picks a serving certificate by name.
pub fn generate(folder: &Path) -> Result<Vec<String>> {
    Command::new("sh").args(["-ec", SCRIPT]).current_dir(folder).run().exits(0);
    let folder = folder.display();
    let serving = ["self-signed.test", "p521.test", "expired.test", "bare.test"]
        .map(|name| format!("--tls-sni-cert-key={folder}/{name}.crt,{folder}/{name}.key:{name}"));
    Ok([format!("--client-ca-file={folder}/ca.crt")].into_iter().chain(serving).collect())
}

fn file(name: &str) -> String {
    cluster().pki.path().join(name).display().to_string()
}

fn client(certificate: &str, key: &str) -> Result<Login> {
    let (certificate, key) = (file(&format!("{certificate}.crt")), file(&format!("{key}.key")));
    Login::new(json!({}), json!({"client-certificate": certificate, "client-key": key}))
}

fn server(name: &str, authority: &str) -> Value {
    json!({"tls-server-name": name, "certificate-authority": file(&format!("{authority}.crt"))})
}

#[test]
fn a_version_1_client_certificate_with_each_kind_of_key() -> Result<()> {
    let text = Command::new("openssl").args(["x509", "-text", "-in", &file("rsa.crt")]).run();
    if !text.stdout.contains("Version: 1") {
        unstuck_harness::skip("this openssl makes no version 1 certificate");
    }
    for name in ["rsa", "p256", "ed25519"] {
        client(name, name)?.works_for_all();
    }
    Ok(())
}

#[test]
fn p521_keys_on_either_side() -> Result<()> {
    client("p521", "p521")?.works_for_all();
    Login::admin(server("p521.test", "ca"))?.works_for_all();
    Ok(())
}

#[test]
fn a_server_certificate_that_is_itself_the_authority() -> Result<()> {
    Login::admin(server("self-signed.test", "self-signed.test"))?.works_for_all();
    Login::admin(server("p521.test", "p521.test"))?.works_for_all();
    Ok(())
}

#[test]
fn the_systems_authorities_apply_only_where_the_kubeconfig_has_none() -> Result<()> {
    let system = |login: Login| login.variable("SSL_CERT_FILE", file("self-signed.test.crt"));
    let none = json!({"tls-server-name": "self-signed.test", "certificate-authority": null});
    system(Login::admin(none.clone())?).works_for_all();
    Login::admin(none)?.fails_for_all("certificate");
    system(Login::admin(server("self-signed.test", "ca"))?).fails_for_all("certificate");
    Ok(())
}

#[test]
fn a_wrong_certificate_or_key_is_still_refused() -> Result<()> {
    Login::admin(server("self-signed.test", "impostor"))?.fails_for_all("certificate");
    Login::admin(server("bare.test", "bare.test"))?.fails_for_all("certificate");
    client("p521", "p256")?.fails_for_all("does not belong to the client certificate");
    let expired = Login::admin(server("expired.test", "expired.test"))?;
    // It was valid during the second in which it was made.
    unstuck_harness::wait_until("the expiry", || Ok(expired.run(super::KUBECTL).code == Some(1)))?;
    expired.fails_for_all("expired");

    let no_key = client("p256", "p256")?.flags("--client-key empty");
    fs::write(no_key.path("empty"), "")?;
    no_key.fails_for_all("holds no unencrypted PEM private key");
    Ok(())
}

#[test]
fn any_certificate_will_do_when_verification_is_skipped() -> Result<()> {
    Login::admin(server("bare.test", "impostor"))?
        .flags("--insecure-skip-tls-verify")
        .works_for_all();
    Ok(())
}
