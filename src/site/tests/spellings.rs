//! Labels that are spelt nearly alike, and tables with gaps.

use super::situations::{assert_noted, assert_right, rename, together};
use crate::data::{self, ReadOptions, Scale};
use crate::progress::Silent;
use crate::site::{Options, label_alone};
use crate::testing::{Sample, World};

fn renamed(mut samples: [Sample; 2], names: [&'static str; 2]) -> [Sample; 2] {
    for sample in &mut samples {
        for (old, new) in ["c0", "c1"].into_iter().zip(names) {
            rename(sample, |name| if name == old { new } else { name });
            sample
                .truth
                .iter_mut()
                .filter(|name| *name == old)
                .for_each(|name| *name = new.into());
        }
    }
    samples
}

#[test]
fn letters_and_codes_that_differ_only_in_case_or_zeros_are_two_classes_at_both_sites() {
    let world = World::new(4, 4);
    for names in [["a", "A"], ["250.0", "250.00"]] {
        // The second site has labelled none of the two, or only one.
        for labelled in [2..4, 1..4] {
            let samples = renamed(
                [
                    world.sample(0, |_| 40, 0..4, 3),
                    world.sample(1, |_| 40, labelled, 3),
                ],
                names,
            );
            let results = together(&samples, &Options::default());
            for (sample, finished) in samples.iter().zip(&results) {
                assert_right(sample, finished, 0.97);
                assert_eq!(finished.model().classes.len(), 4);
            }
            assert_noted(&results[0], "are classes of their own");
        }
    }
}

#[test]
fn a_word_in_two_cases_is_one_class_and_a_near_miss_is_noted() {
    let mut sample = World::new(3, 3).sample(0, |_| 30, 0..3, 3);
    for (row, name) in ["Adelie", "adelie", "Adelie."].into_iter().enumerate() {
        sample.labels[row] = Some(name.into());
    }
    let finished = label_alone(sample.dataset(), &Options::default(), &Silent).unwrap();
    assert_eq!(finished.verdict(1, 0.0).label, "adelie");
    assert_noted(&finished, "\"Adelie\" and \"adelie\" are read as one class");
    assert_noted(&finished, "`alias=\"Adelie.=Adelie\"`");
}

#[test]
fn a_row_with_gaps_gets_a_label_that_no_other_row_sways_and_a_hollow_one_a_low_confidence() {
    let sample = World::new(3, 3).sample(0, |_| 30, 0..3, 3);
    let blanked = |line: &str, gaps: usize| {
        let fields = line.split(',').enumerate();
        fields
            .map(|(column, field)| {
                if (2..2 + gaps).contains(&column) {
                    ""
                } else {
                    field
                }
            })
            .collect::<Vec<_>>()
            .join(",")
    };
    let mut lines: Vec<String> = sample.csv().lines().map(str::to_owned).collect();
    let width = sample.features.cols();
    lines[10] = blanked(&lines[10], width / 3);
    lines[11] = blanked(&lines[11], width);
    let read = |lines: &[String]| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, lines.join("\n")).unwrap();
        data::read(file.path(), &[], &ReadOptions::default()).unwrap()
    };
    for scale in [Scale::Rows, Scale::Columns] {
        let finished = label_alone(
            read(&lines),
            &Options {
                scale,
                ..Options::default()
            },
            &Silent,
        )
        .unwrap();
        assert_eq!(finished.verdict(9, 0.0).label, "c0");
        assert!(finished.verdict(10, 0.0).confidence <= 0.4);
        assert_noted(&finished, "most values missing");
        let [among_all, among_few] = [&lines[..], &lines[..20]]
            .map(|lines| finished.model().predict(&read(lines), &Silent).unwrap());
        assert!((among_all[9].best().score - among_few[9].best().score).abs() < 1e-4);
        assert!(among_all[10].best().score <= 0.4);
    }
}
