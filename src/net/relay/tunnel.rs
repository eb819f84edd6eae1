//! The WebSocket to a relay: TCP, through any proxy, and TLS.

use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_tungstenite::WebSocketStream;

use super::url::{authority, is_host_and_port};
use super::{RelayUrl, authorities, wire};
use crate::error::Obstacle;

/// The time for each step.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_REPLY: usize = 16 << 10;
const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];

/// Any stream of bytes.
pub(crate) trait Pipe: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Pipe for T {}

/// Why the relay cannot be used now.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Outage {
    pub obstacle: Obstacle,
    pub cause: String,
}

impl Outage {
    pub(super) fn of_relay(url: &RelayUrl, cause: impl std::fmt::Display) -> Self {
        Self {
            obstacle: Obstacle::RelayDown,
            cause: format!("the relay {url} cannot be reached: {cause}"),
        }
    }

    fn of_proxy(variable: &str, cause: impl std::fmt::Display) -> Self {
        Self {
            obstacle: Obstacle::Proxy,
            cause: format!("the proxy in {variable} {cause}"),
        }
    }
}

struct Proxy {
    intercept: Intercept,
    /// What names it. Messages never quote the value, which may hold a password.
    variable: &'static str,
}

async fn in_time<T>(step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(PATIENCE, step)
        .await
        .unwrap_or_else(|_| Err(io::Error::other("no answer came")))
}

async fn tcp(authority: &str) -> io::Result<Box<dyn Pipe>> {
    let stream = in_time(TcpStream::connect(authority)).await?;
    stream.set_nodelay(true)?;
    Ok(Box::new(stream))
}

async fn tls(pipe: Box<dyn Pipe>, uri: &Uri) -> io::Result<Box<dyn Pipe>> {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    let secure = async {
        let config = authorities::client_config().map_err(io::Error::other)?;
        in_time(TlsConnector::from(Arc::new(config)).connect(name, pipe)).await
    };
    match secure.await {
        Ok(stream) => Ok(Box::new(stream)),
        Err(error) => Err(io::Error::other(format!(
            "TLS failed ({error}); check that it serves TLS for this name, this machine's clock, and that its authority is \
             among the system's or in SSL_CERT_FILE"
        ))),
    }
}

/// Asks a proxy for a tunnel to `target`, and gives the status of its reply.
async fn ask_for_tunnel(pipe: &mut dyn Pipe, target: &str, proxy: &Intercept) -> io::Result<u16> {
    let mut request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n").into_bytes();
    if let Some(credentials) = proxy.basic_auth() {
        request.extend([b"Proxy-Authorization: ", credentials.as_bytes(), b"\r\n"].concat());
    }
    request.extend(b"\r\n");
    pipe.write_all(&request).await?;
    // What follows the reply is the relay's, so not a byte more is read.
    let mut reply = Vec::new();
    while reply.len() < LONGEST_REPLY && !reply.ends_with(b"\n\r\n") && !reply.ends_with(b"\n\n") {
        reply.push(pipe.read_u8().await?);
    }
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut response = httparse::Response::new(&mut headers);
    response.parse(&reply).map_err(io::Error::other)?;
    response
        .code
        .ok_or_else(|| io::Error::other("its reply is not HTTP"))
}

async fn through(proxy: &Proxy, url: &RelayUrl) -> Result<Box<dyn Pipe>, Outage> {
    let uri = proxy.intercept.uri();
    let open = async {
        let mut pipe = match uri.scheme_str() {
            Some("http") => tcp(&authority(uri, 80)).await?,
            Some("https") => tls(tcp(&authority(uri, 443)).await?, uri).await?,
            _ => {
                return Err(io::Error::other(
                    "only http:// and https:// proxies are supported",
                ));
            }
        };
        let status = in_time(ask_for_tunnel(
            &mut pipe,
            &url.authority(),
            &proxy.intercept,
        ))
        .await?;
        Ok((pipe, status))
    };
    let (pipe, status) = open
        .await
        .map_err(|error| Outage::of_proxy(proxy.variable, format!("cannot be used: {error}")))?;
    let advice = match status {
        200..300 => return Ok(pipe),
        500 | 502..=504 => {
            return Err(Outage::of_relay(
                url,
                format!("the proxy got no answer from it (status {status})"),
            ));
        }
        401 | 407 => "check its user and password, in http://USER:PASSWORD@HOST:PORT",
        _ => "ask its operator to allow that, or use a relay on port 443",
    };
    let target = url.authority();
    Err(Outage::of_proxy(
        proxy.variable,
        format!("refuses to connect to {target} (status {status}); {advice}"),
    ))
}

/// The first of these variables that has a value.
fn first_set(variables: &[&'static str]) -> Option<(&'static str, String)> {
    variables.iter().find_map(|&variable| {
        let value = env::var(variable).ok().filter(|value| !value.is_empty())?;
        Some((variable, value))
    })
}

/// The proxy that the environment names for `url`. Any WebSocket needs a tunnel, as HTTPS does.
///
/// `Matcher::from_env` would go round a proxy whose address it cannot read.
fn proxy_for(url: &RelayUrl) -> Result<Option<Proxy>, Outage> {
    let Some((variable, address)) = first_set(&PROXY_VARIABLES) else {
        return Ok(None);
    };
    let (_, exempt) = first_set(&["NO_PROXY", "no_proxy"]).unwrap_or_default();
    let no_address = || {
        Outage::of_proxy(
            variable,
            "is no address; write http://USER:PASSWORD@HOST:PORT",
        )
    };
    let matcher = Matcher::builder()
        .https(address)
        .no(exempt)
        .build_strict()
        .map_err(|_| no_address())?;
    let target = format!("https://{}", url.authority())
        .parse()
        .map_err(|error| Outage::of_relay(url, error))?;
    match matcher.intercept(&target) {
        // A bad port would be taken for none, and the password sent to port 80.
        Some(intercept) if !is_host_and_port(intercept.uri()) => Err(no_address()),
        intercept => Ok(intercept.map(|intercept| Proxy {
            intercept,
            variable,
        })),
    }
}

pub(super) async fn open(url: &RelayUrl) -> Result<WebSocketStream<Box<dyn Pipe>>, Outage> {
    let down = |error| Outage::of_relay(url, error);
    let mut pipe = match proxy_for(url)? {
        Some(proxy) => through(&proxy, url).await?,
        None => tcp(&url.authority()).await.map_err(down)?,
    };
    if url.has_tls() {
        pipe = tls(pipe, &url.0).await.map_err(down)?;
    }
    let upgrade = async {
        let upgraded = tokio_tungstenite::client_async_with_config(
            &url.0,
            pipe,
            Some(wire::websocket_config()),
        )
        .await;
        upgraded.map_err(|error| {
            io::Error::other(format!(
                "what answers is no relay, or needs wss:// ({error})"
            ))
        })
    };
    Ok(in_time(upgrade).await.map_err(down)?.0)
}
