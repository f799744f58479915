//! A port of a pod, reached through the API server.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::Portforwarder;
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf};
use unstuck_client::{Connection, Error};
use unstuck_core::objects::Handle;

/// One connection to a port. What the kubelet has to say about it, such as that nothing listens
/// there, comes as a read error of the kind `ConnectionRefused`.
pub struct Tunnel {
    stream: DuplexStream,
    error_stream: Option<Pin<Box<dyn Future<Output = Option<String>> + Send>>>,
    forwarder: Portforwarder,
}

impl Tunnel {
    /// Connects to `localhost:port` in the pod's network namespace. It opens no local port.
    pub async fn open(connection: &Connection, pod: &Handle, port: u16) -> Result<Self, Error> {
        let request = format!("a port-forward to {}", pod.reference());
        let path = format!("{}/portforward?ports={port}", pod.path());
        let open = async |client| {
            Api::<Pod>::namespaced(client, &pod.namespace).portforward(&pod.name, &[port]).await
        };
        let mut forwarder = connection.upgrade(&request, &path, open).await?;
        match (forwarder.take_stream(port), forwarder.take_error(port)) {
            (Some(stream), Some(error_stream)) => {
                Ok(Self { stream, error_stream: Some(Box::pin(error_stream)), forwarder })
            }
            _ => Err(Error::Malformed {
                server: connection.server().into(),
                request,
                problem: "it has no stream".into(),
            }),
        }
    }
}

impl AsyncRead for Tunnel {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let filled = buffer.filled().len();
        let read = Pin::new(&mut self.stream).poll_read(context, buffer)?;
        if buffer.filled().len() > filled {
            return read.map(Ok);
        }
        if let Some(error_stream) = &mut self.error_stream
            && let Poll::Ready(error_stream) = error_stream.as_mut().poll(context)
        {
            self.error_stream = None;
            if let Some(text) = error_stream {
                return Poll::Ready(Err(io::Error::new(io::ErrorKind::ConnectionRefused, text)));
            }
        }
        ready!(read);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Tunnel {
    /// A write that fails is dropped, since only the next read can tell why.
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes).map(|sent| sent.or(Ok(bytes.len())))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.forwarder.abort();
    }
}
