//! An HTTPS server on loopback that plays an OIDC issuer, an admission webhook or a gateway.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::thread;

use anyhow::Result;

use super::Request;
use super::wire::Client;
use crate::ControlPlane;

pub struct Response {
    pub status: u16,
    /// Lines that each end in CRLF.
    pub headers: String,
    pub body: String,
}

impl Response {
    pub fn json(status: u16, body: impl ToString) -> Self {
        let headers = "Content-Type: application/json\r\n".into();
        Self { status, headers, body: body.to_string() }
    }

    pub fn redirect(status: u16, location: &str) -> Self {
        Self { status, headers: format!("Location: {location}\r\n"), body: String::new() }
    }
}

/// Serves until the process ends, with a certificate of the plane's authority. Gives its URL.
pub fn serve(
    plane: &ControlPlane,
    respond: impl Fn(&Request) -> Response + Send + Sync + 'static,
) -> Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let url = format!("https://{}", listener.local_addr()?);
    let (tls, respond) = (Arc::new(plane.authority().serving()?), Arc::new(respond));
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let (tls, respond) = (tls.clone(), respond.clone());
            thread::spawn(move || -> Result<()> {
                let mut client = Client::accept(socket, &tls)?;
                while let Some(request) = client.request()? {
                    let Response { status, headers, body } = respond(&request);
                    client.answer(status, &headers, &body)?;
                }
                Ok(())
            });
        }
    });
    Ok(url)
}
