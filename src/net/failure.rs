//! Why a connection ended, and whose fault that is.

use quinn::{ConnectionError, TransportErrorCode};
use rustls::AlertDescription;

use crate::Error;

/// Why this site ends a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Closing {
    /// It has no more use for it.
    Done = 0,
    /// It no longer trusts the peer.
    Revoked = 1,
}

/// The site that stopped a TLS handshake.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Objector {
    ThisSite,
    Peer,
}

/// QUIC has a range of its codes for TLS's alerts.
fn alert_of(code: TransportErrorCode) -> Option<AlertDescription> {
    let code = u64::from(code);
    (code >> 8 == 1).then(|| AlertDescription::from(code as u8))
}

fn of_alert(alert: AlertDescription, objector: Objector) -> Error {
    use AlertDescription::*;

    // rustls gives these for a key that is not pinned, a wrong signature, and no key at all.
    let is_about_a_key = matches!(alert, AccessDenied | DecryptError | CertificateRequired);
    let shares_nothing = matches!(
        alert,
        NoApplicationProtocol | HandshakeFailure | ProtocolVersion
    );
    match objector {
        Objector::ThisSite if is_about_a_key => {
            Error::WrongKey("compare `colabel peers` here with `colabel card` there".into())
        }
        Objector::Peer if is_about_a_key => Error::NotTrusted(
            "send them `colabel card`, for them to pass to `colabel trust`".into(),
        ),
        _ if shares_nothing => Error::Incompatible(format!(
            "the other end speaks QUIC, but not as colabel does ({alert:?}); check the address and its port"
        )),
        Objector::ThisSite => Error::Network(format!(
            "this site found the other end's TLS handshake faulty ({alert:?}); the keys are not the cause"
        )),
        Objector::Peer => Error::Network(format!(
            "the other end broke off the TLS handshake ({alert:?}); the keys are not the cause"
        )),
    }
}

/// Says who stopped a handshake and why, and otherwise how the connection was lost.
pub(super) fn lost(error: ConnectionError) -> Error {
    let alert = match &error {
        ConnectionError::TransportError(error) => {
            alert_of(error.code).zip(Some(Objector::ThisSite))
        }
        ConnectionError::ConnectionClosed(close) => {
            alert_of(close.error_code).zip(Some(Objector::Peer))
        }
        _ => None,
    };
    if let Some((alert, objector)) = alert {
        return of_alert(alert, objector);
    }
    let cause = match error {
        ConnectionError::ApplicationClosed(close)
            if close.error_code == (Closing::Revoked as u32).into() =>
        {
            return Error::NotTrusted("they have revoked it".into());
        }
        ConnectionError::LocallyClosed => "this site closed the connection",
        ConnectionError::TimedOut => "the connection was lost: the peer went silent",
        ConnectionError::Reset => "the connection was lost: the peer restarted",
        ConnectionError::TransportError(_) => {
            "the connection was lost: the peer's packets broke QUIC's rules"
        }
        _ => "the connection was lost: the peer closed it",
    };
    Error::Network(cause.into())
}

/// A fault of this machine's own networking.
pub(super) fn socket_failed(error: impl std::fmt::Display) -> Error {
    Error::Compute(format!("this machine's socket failed: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_alert_about_a_key_is_blamed_on_one() {
        let kind = |alert: AlertDescription| {
            let close = quinn::ConnectionClose {
                error_code: TransportErrorCode::crypto(alert.into()),
                frame_type: None,
                reason: Default::default(),
            };
            lost(ConnectionError::ConnectionClosed(close)).kind()
        };
        assert_eq!(kind(AlertDescription::AccessDenied), "not-trusted");
        assert_eq!(
            kind(AlertDescription::NoApplicationProtocol),
            "incompatible"
        );
        assert_eq!(kind(AlertDescription::InternalError), "network");
    }
}
