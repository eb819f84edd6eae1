//! Addresses as people type them.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};

use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

use crate::text::quoted;
use crate::{Error, Result};

/// The UDP port of an address that gives none.
const DEFAULT_PORT: u16 = 7470;

/// Every address that `HOST:PORT`, `[IPV6]:PORT` or a bare host stands for.
pub(super) fn resolve(address: &str) -> Result<Vec<SocketAddr>> {
    if let Ok(ip) = address.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Ok(vec![(ip, DEFAULT_PORT).into()]);
    }
    let found = if address.contains(':') {
        address.to_socket_addrs()
    } else {
        (address, DEFAULT_PORT).to_socket_addrs()
    };
    found
        .map(Iterator::collect)
        .map_err(|error| match error.kind() {
            io::ErrorKind::InvalidInput => Error::Input(format!(
                "{} is not an address; write HOST:PORT",
                quoted(address)
            )),
            _ => Error::Network(format!(
                "the host name in {} was not found ({error})",
                quoted(address)
            )),
        })
}

/// Refuses an address that can never be found. A name that is not found now may be found later.
pub(crate) fn check_form(address: &str) -> Result<()> {
    match resolve(address) {
        Err(malformed @ Error::Input(_)) => Err(malformed),
        _ => Ok(()),
    }
}

fn bound(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    // Old connections would otherwise keep a restarted relay off its port. On Windows the option lets another steal it.
    socket.set_reuse_address(kind == Type::STREAM && cfg!(unix))?;
    socket.bind(&address.into())?;
    Ok(socket)
}

pub(super) fn open(address: SocketAddr) -> io::Result<UdpSocket> {
    bound(address, Type::DGRAM).map(UdpSocket::from)
}

/// Where to try listening. `PORT` or `:PORT` alone means every interface, IPv4 and IPv6.
fn candidates(address: &str) -> Result<Vec<SocketAddr>> {
    match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) if !address.starts_with("::") => Ok(vec![
            (Ipv6Addr::UNSPECIFIED, port).into(),
            (Ipv4Addr::UNSPECIFIED, port).into(),
        ]),
        _ => resolve(address),
    }
}

/// The ports that listening on `address` may take.
pub(crate) fn ports_of(address: &str) -> Result<Vec<u16>> {
    Ok(candidates(address)?.iter().map(SocketAddr::port).collect())
}

fn bind_as(address: &str, kind: Type) -> Result<Socket> {
    let mut failure = io::ErrorKind::AddrNotAvailable.into();
    for candidate in candidates(address)? {
        match bound(candidate, kind) {
            Ok(socket) => return Ok(socket),
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
                return Err(cannot_listen(address, &error));
            }
            Err(error) => failure = error,
        }
    }
    Err(cannot_listen(address, &failure))
}

/// Opens the socket on which a site listens.
pub(crate) fn bind(address: &str) -> Result<UdpSocket> {
    bind_as(address, Type::DGRAM).map(UdpSocket::from)
}

/// Opens the socket on which a relay listens. Call it within a runtime.
pub(crate) fn bind_tcp(address: &str) -> Result<TcpListener> {
    let socket = bind_as(address, Type::STREAM)?;
    let listening = socket
        .listen(4096)
        .and_then(|()| socket.set_nonblocking(true));
    listening
        .and_then(|()| TcpListener::from_std(socket.into()))
        .map_err(|error| cannot_listen(address, &error))
}

fn cannot_listen(address: &str, cause: &io::Error) -> Error {
    Error::Input(format!("cannot listen on {}: {cause}", quoted(address)))
}
