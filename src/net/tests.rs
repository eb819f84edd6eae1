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

#[test]
fn a_wrong_key_at_one_address_does_not_stop_the_others() {
    let [peer, stranger, me] = ["peer", "stranger", "me"]
        .map(|name| Transport::new(&Identity::generate(name).unwrap()).unwrap());
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let [mut wrong, mut right] = [&stranger, &peer].map(|site| {
            site.listen(bind("127.0.0.1:0").unwrap(), Trusted::new([me.key]))
                .unwrap()
        });
        let targets = vec![wrong.address().unwrap(), right.address().unwrap()];
        // The peer answers only once the stranger has been refused.
        let answer = async {
            assert!(wrong.accept().await.is_err());
            right.accept().await
        };
        let (_accepted, dialled) =
            tokio::join!(answer, me.dial_any(targets, peer.key, Purpose::Sessions));
        assert_eq!(dialled.unwrap().unwrap().key, peer.key);
    });
}

#[test]
fn two_sites_agree_on_their_keys_by_ml_kem() {
    let [one, other] =
        ["one", "other"].map(|name| Transport::new(&Identity::generate(name).unwrap()).unwrap());
    let client = one.credentials.client(other.key, b"test".to_vec()).unwrap();
    let server = other
        .credentials
        .server(Trusted::new([one.key]), vec![b"test".to_vec()])
        .unwrap();
    let (near, far) = tokio::io::duplex(1 << 16);
    let dialled = tokio_rustls::TlsConnector::from(Arc::new(client))
        .connect("colabel".try_into().unwrap(), near);
    let accepted = tokio_rustls::TlsAcceptor::from(Arc::new(server)).accept(far);
    let (dialled, _accepted) = tokio::runtime::Runtime::new()
        .unwrap()
        .block_on(async { tokio::join!(dialled, accepted) });
    let group = dialled
        .unwrap()
        .get_ref()
        .1
        .negotiated_key_exchange_group()
        .unwrap()
        .name();
    assert_eq!(group, rustls::NamedGroup::X25519MLKEM768);
}
