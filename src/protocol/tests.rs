//! The wire has not changed, and no bytes on it can cause a panic.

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
    assert_eq!(mean.values(), [0.5, -0.25]);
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

#[test]
fn every_message_has_its_golden_bytes() {
    let line = |message: &Message| {
        format!(
            "{} {}\n",
            message.kind(),
            data_encoding::HEXLOWER.encode(&message.encode())
        )
    };
    assert_eq!(
        messages().iter().map(line).collect::<String>(),
        include_str!("../../tests/golden/v1/messages.txt")
    );
    assert!(
        messages()
            .iter()
            .all(|message| Message::decode(&message.encode()).unwrap() == *message)
    );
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
