//! Feeds any bytes to the message decoder, and any round that it accepts to a session.
#![no_main]

use std::sync::LazyLock;

use colabel::cells::CellTable;
use colabel::data::Dataset;
use colabel::math::{Matrix, rng};
use colabel::progress::Silent;
use colabel::session::{Message, Session, Terms};
use colabel::site::{Options, Site};

/// One feature makes a mean four bytes long, which the fuzzer soon finds.
static TABLE: LazyLock<CellTable> = LazyLock::new(|| {
    let labels = (0..12).map(|row| (row == 0).then(|| "cat".to_owned())).collect();
    let dataset = Dataset::from_matrix(Matrix::gaussian(12, 1, &mut rng(0)), labels).unwrap();
    Site::without_ledger(&dataset, &Options::default(), &Silent).unwrap().table().clone()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(message) = Message::decode(bytes) else { return };
    assert_eq!(Message::decode(&message.encode()).unwrap().encode(), message.encode());
    match message {
        Message::Hello(hello) => drop(Terms::new(&TABLE, &Default::default()).agree(&hello.terms)),
        Message::Round(_, mut round) => {
            let mut session = Session::start(TABLE.clone(), Default::default()).0;
            let distances = std::mem::take(&mut round.distances);
            while let Ok(Some(_)) = session.receive(round.clone()) {
                round.index += 1;
                round.distances.clone_from(&distances);
            }
        }
        other => drop(other.unexpected("nothing")),
    }
});
