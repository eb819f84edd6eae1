//! Both keys are pinned.

use std::sync::Arc;

use super::tls::Credentials;
use super::{Purpose, Transport, Trusted, bind};
use crate::Error;
use crate::store::Identity;

#[test]
fn a_trusted_certificate_without_its_private_key_is_refused_both_ways() {
    let [owner, thief, other] =
        ["owner", "thief", "other"].map(|name| Identity::generate(name).unwrap());
    let mut forged = Transport::new(&thief).unwrap();
    let certificate = Credentials::of(&owner).unwrap().0.cert.clone();
    forged.credentials = Credentials(Arc::new(rustls::sign::CertifiedKey::new(
        certificate,
        forged.credentials.0.key.clone(),
    )));
    let genuine = Transport::new(&owner).unwrap();
    let honest = Transport::new(&other).unwrap();
    let meet = |listener: &Transport, dialler: &Transport, [trusted, expected]: [&Identity; 2]| {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let mut listener = listener
                .listen(
                    bind("127.0.0.1:0").unwrap(),
                    Trusted::new([trusted.card().key]),
                )
                .unwrap();
            let address = listener.address().unwrap().to_string();
            let (accepted, dialled) = tokio::join!(
                listener.accept(),
                dialler.dial(&address, expected.card().key, Purpose::Sessions)
            );
            (accepted.err(), dialled.err())
        })
    };
    assert!(matches!(
        meet(&honest, &genuine, [&owner, &other]),
        (None, None)
    ));
    assert!(matches!(
        meet(&honest, &forged, [&owner, &other]),
        (Some(Error::WrongKey(_)), Some(Error::NotTrusted(_)))
    ));
    assert!(matches!(
        meet(&forged, &honest, [&other, &owner]),
        (Some(Error::NotTrusted(_)), Some(Error::WrongKey(_)))
    ));
}
