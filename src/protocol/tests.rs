//! Stored messages still read, the wire is as documented, and no bytes on it can cause a panic.

use rand::Rng;

use super::{Distance, Held, Hello, Mean, Message, Refusal, Round, SessionId, Terms, fuzz};
use crate::cda::Method;
use crate::data::{Scale, Schema};

fn messages() -> Vec<Message> {
    let schema = Schema {
        dimension: 2,
        columns: vec!["x".into(), "y".into()],
        reordered: false,
        extractor: Some("e".into()),
        scale: Scale::Rows,
    };
    let method = Method {
        identities: false,
        min_cell: Some(3),
        rounds: 2,
        lambda_c: 1.0,
        lambda_m: 10.0,
        lambda_g: 1.0,
        lambda_u: 0.1,
        margin: 0.5,
        pull: 1.0,
        no_distances: false,
        no_entropy_filter: false,
        seed: 0,
    };
    let session = SessionId([1; 16]);
    let mean = Mean {
        class: "cat".into(),
        rows: 300,
        bytes: vec![0, 0x38, 0, 0xb4],
    };
    vec![
        Message::Wake("rows".into()),
        Message::Hello(Hello {
            dataset: "rows".into(),
            terms: Terms { schema, method },
            nonce: [2; 16],
            unfinished: Some(session),
        }),
        Message::Resume([
            None,
            Some(Held {
                session,
                received: 2,
                outdated: true,
            }),
        ]),
        Message::Round(
            session,
            Round {
                index: 1,
                centre: Vec::new(),
                means: vec![mean],
                distances: vec![Distance {
                    class: "dog".into(),
                    steps: 20,
                }],
            },
        ),
        Message::Finished(session),
        Message::Ping,
        Message::Refuse(Refusal::Incompatible("no".into())),
        Message::Refuse(Refusal::Declined("no".into())),
    ]
}

fn golden() -> impl Iterator<Item = (Vec<u8>, Message)> {
    let lines: Vec<&str> = include_str!("../../tests/golden/v1/messages.txt")
        .lines()
        .collect();
    assert_eq!(lines.len(), messages().len());
    let bytes = |line: &str| {
        data_encoding::HEXLOWER
            .decode(line.split_once(' ').unwrap().1.as_bytes())
            .unwrap()
    };
    lines.into_iter().map(bytes).zip(messages())
}

#[test]
fn a_message_of_version_1_reads_from_a_journal_and_tells_a_peer_to_upgrade() {
    for (bytes, message) in golden() {
        assert_eq!(Message::decode_stored(&bytes).unwrap(), message);
        assert!(
            Message::decode(&bytes)
                .unwrap_err()
                .to_string()
                .contains("upgrade the older colabel")
        );
        if let Message::Round(_, round) = message {
            assert_eq!(round.values(&round.means[0]), [0.5, -0.25]);
            assert_eq!(round.wire_bytes(), bytes.len());
        }
    }
}

#[test]
fn version_2_adds_a_centre_to_each_round() {
    for (mut bytes, mut message) in golden() {
        bytes[0] = 2;
        if let Message::Round(_, round) = &mut message {
            round.centre = vec![1.0, 2.0];
            bytes.extend([2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x3f, 0, 0, 0, 0x40]);
            // These are 0.5 and -0.25 in bfloat16.
            let offset = Mean {
                bytes: vec![0, 0x3f, 0x80, 0xbe],
                ..round.means[0].clone()
            };
            assert_eq!(round.values(&offset), [1.5, 1.75]);
        }
        assert_eq!(message.encode(), bytes);
        assert_eq!(Message::decode(&bytes).unwrap(), message);
    }
}

#[test]
fn corrupted_rounds_never_panic_a_session() {
    let mut rng = crate::math::rng(0);
    let sound = fuzz::sound_round();
    assert!(fuzz::receive(&sound));
    let mut outcomes = [0, 0];
    for _ in 0..300 {
        let mut bytes = sound.clone();
        bytes[rng.random_range(0..sound.len())] = rng.random();
        outcomes[usize::from(fuzz::receive(&bytes))] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 10), "{outcomes:?}");
}
