//! Addresses as people type them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};

use socket2::{Domain, Socket, Type};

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
            std::io::ErrorKind::InvalidInput => Error::Input(format!(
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

pub(super) fn open(address: SocketAddr) -> std::io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.bind(&address.into())?;
    Ok(socket.into())
}

/// Opens the socket to listen on. `PORT` or `:PORT` alone means every interface, IPv4 and IPv6.
pub(crate) fn bind(address: &str) -> Result<UdpSocket> {
    let candidates = match address
        .trim_start_matches(':')
        .parse::<u16>()
        .ok()
        .filter(|_| !address.starts_with("::"))
    {
        Some(port) => vec![
            (Ipv6Addr::UNSPECIFIED, port).into(),
            (Ipv4Addr::UNSPECIFIED, port).into(),
        ],
        None => resolve(address)?,
    };
    let mut failure = std::io::ErrorKind::AddrNotAvailable.into();
    for candidate in candidates {
        match open(candidate) {
            Ok(socket) => return Ok(socket),
            Err(error) if error.kind() == std::io::ErrorKind::AddrInUse => {
                return Err(cannot_listen(address, &error));
            }
            Err(error) => failure = error,
        }
    }
    Err(cannot_listen(address, &failure))
}

fn cannot_listen(address: &str, cause: &std::io::Error) -> Error {
    Error::Input(format!("cannot listen on {}: {cause}", quoted(address)))
}
