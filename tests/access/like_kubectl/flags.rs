//! `--proxy-url` and `--match-server-version`. kubectl has the first only from 1.37, so it is
//! compared with the kubeconfig's `proxy-url`.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;

use anyhow::{Result, ensure};
use serde_json::json;
use unstuck_harness::faults::scripted::{self, Response};

use super::redirects::forward;
use super::{Login, cluster};
use crate::fake_server::FakeServer;

/// A server that only a proxy leads to, since the proxies here ignore the address.
fn behind(proxy: Option<&str>) -> Result<Login> {
    let wrong = FakeServer::http(|_, _| String::new());
    Login::admin(json!({"server": wrong.url.replace("http:", "https:"), "proxy-url": proxy}))
}

#[test]
fn an_http_proxy_with_a_login_by_field_or_by_flag() -> Result<()> {
    let (proxy, unused) = (FakeServer::tunnel(cluster().server()), FakeServer::silent());
    let url = proxy.url.replace("://", "://me:p%40ss@");
    behind(Some(&url))?.works_for_all();
    behind(Some(&unused.url))?.flags(format!("--proxy-url {url}")).works_for_plugins();
    assert!(proxy.requests().iter().all(|head| head.contains("Basic bWU6cEBzcw==")));
    assert!(unused.requests().is_empty());
    behind(Some("ftp://127.0.0.1"))?.fails_for_all("not an http, https or socks5 URL");
    Ok(())
}

#[test]
fn a_socks5_proxy_with_a_login() -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || socks5(client));
        }
    });
    behind(Some(&format!("socks5://me:p%40ss@{address}")))?.works_for_all();
    behind(Some(&format!("socks5://me:wrong@{address}")))?.fails_for_all("cannot reach");
    Ok(())
}

/// RFC 1928 and 1929, for one user and an IPv4 address.
fn socks5(mut client: TcpStream) -> Result<()> {
    let mut reader = client.try_clone()?;
    let mut read = |length: u8| {
        let mut bytes = vec![0; length.into()];
        reader.read_exact(&mut bytes).map(|()| bytes)
    };
    let methods = read(2)?[1];
    ensure!(read(methods)?.contains(&2), "the client offers no login");
    client.write_all(&[5, 2])?;
    let length = read(2)?[1];
    let (user, length) = (read(length)?, read(1)?[0]);
    let is_known = user == b"me" && read(length)? == b"p@ss";
    client.write_all(&[1, u8::from(!is_known)])?;
    ensure!(is_known, "a wrong login");
    read(10)?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    let mut server = TcpStream::connect(cluster().server().trim_start_matches("https://"))?;
    let mut from_server = server.try_clone()?;
    thread::spawn(move || io::copy(&mut from_server, &mut client));
    Ok(io::copy(&mut reader, &mut server).map(drop)?)
}

#[test]
fn match_server_version_compares_the_server_with_kubectl() -> Result<()> {
    let own = cluster().run_kubectl(&["version", "--client", "-o=json"])?;
    let own = own.parse::<serde_json::Value>()?["clientVersion"].take();
    for field in [None, Some("gitVersion"), Some("gitCommit")] {
        let mut version = own.clone();
        field.iter().for_each(|field| version[field] = json!("v1.30.0"));
        let server = scripted::serve(cluster(), move |request| match request.path() {
            "/version" => Response::json(200, &version),
            _ => forward(request, &request.target),
        })?;
        let login = Login::admin(json!({"server": server}))?.flags("--match-server-version");
        match field {
            None => login.works_for_all(),
            Some(_) => {
                login.fails_for_all("while kubectl is");
                login.flags("--match-server-version=false").works_for_all();
            }
        }
    }
    Ok(())
}
