//! A site with a private class sends what a site without its rows would.

use super::gate::{Gate, job, part, without_ledger};
use crate::data::{Dataset, Scale};
use crate::math::vector;
use crate::progress::Silent;
use crate::protocol::{Round, run_pair};
use crate::site::{Options, Site, simulate};
use crate::testing::World;

fn keeping(names: &[&str]) -> Options {
    let mut options = Options::default();
    options.naming.private = names.iter().map(|&name| name.into()).collect();
    options
}

/// The last round that a site with `dataset` sends to `peer`.
fn last_round(dataset: &Dataset, options: &Options, peer: &Dataset) -> Round {
    let [site, peer] = [(dataset, options), (peer, &Options::default())]
        .map(|(rows, options)| without_ledger(rows, options).unwrap());
    let mut last = None;
    run_pair(
        [&site.release.table, &peer.release.table],
        &options.settings,
        |[mine, _]| last = Some(mine.clone()),
    )
    .unwrap();
    last.unwrap()
}

/// How far the last round with the first class private is from the one without its rows: in the distance for that
/// class, and in the centre, as a share of the distance that those rows would move it. Also the share of them left in cells.
fn trace(noise: f32, seed: u64) -> [f32; 3] {
    let world = World {
        noise,
        ..World::new(9, 6)
    };
    let [dataset, peer] = [(seed, 0..4), (seed + 100, 0..6)]
        .map(|(site, labelled)| world.sample(site, |_| 100, labelled, 3).dataset());
    let private = keeping(&["c0"]);
    let hidden = last_round(&dataset, &private, &peer);
    let absent = last_round(&part(&dataset, 100..900), &Options::default(), &peer);
    let open = last_round(&dataset, &Options::default(), &peer);
    assert!(hidden.means.iter().all(|mean| mean.class != "c0"));
    let distance = |round: &Round| {
        round
            .distances
            .iter()
            .find(|distance| distance.class == "c0")
            .unwrap()
            .value()
    };
    let shift = |round: &Round| vector::squared_distance(&round.centre, &absent.centre).sqrt();
    let cells = without_ledger(&dataset, &private)
        .unwrap()
        .release
        .cell_of_row;
    [
        (distance(&hidden) - distance(&absent)).abs(),
        shift(&hidden) / shift(&open),
        cells[..100].iter().flatten().count() as f32 / 100.0,
    ]
}

#[test]
fn little_is_left_of_a_private_class() {
    for (noise, most) in [(0.8, [0.1, 0.25, 0.02]), (1.8, [0.15, 0.8, 0.25])] {
        let traces = [0, 1, 2, 3, 4].map(|seed| trace(noise, seed));
        let means = [0, 1, 2].map(|figure| vector::mean(traces.map(|trace| trace[figure])));
        println!("noise {noise}: distance, centre and rows left {means:.3?}");
        assert!(means.iter().zip(most).all(|(mean, most)| *mean <= most));
    }
}

#[test]
fn a_class_that_is_found_exactly_leaves_the_cells_of_a_site_without_it() {
    let dataset = World::new(6, 6).sample(0, |_| 60, 0..6, 5).dataset();
    for scale in [Scale::Rows, Scale::Columns] {
        let hidden = without_ledger(
            &dataset,
            &Options {
                scale,
                ..keeping(&["c0"])
            },
        )
        .unwrap()
        .release;
        let absent = without_ledger(
            &part(&dataset, 60..360),
            &Options {
                scale,
                ..Options::default()
            },
        )
        .unwrap()
        .release;
        assert_eq!(hidden.standing.private, 60);
        assert_eq!(
            (hidden.table.means(), hidden.table.labels()),
            (absent.table.means(), absent.table.labels())
        );
    }
}

#[test]
fn cells_that_were_frozen_before_a_class_became_private_lose_its_rows_for_every_peer() {
    let gate = Gate::new();
    let dataset = World::new(6, 6).sample(0, |_| 60, 0..6, 5).dataset();
    gate.release(&dataset, &Options::default(), "b").unwrap();
    let release = gate
        .release(&dataset, &keeping(&["c0"]), "b")
        .unwrap()
        .release;
    assert!(release.cell_of_row[..60].iter().all(Option::is_none));
    assert_eq!(
        (release.standing.lingering, release.table.classes().len()),
        (0, 5)
    );
}

#[test]
fn a_private_name_is_a_class_or_a_list_of_them() {
    let [mut sample, peer] = World::pair();
    for label in sample
        .labels
        .iter_mut()
        .flatten()
        .filter(|label| *label == "c3")
    {
        *label = "one, two".into();
    }
    let dataset = sample.dataset();
    let folder = tempfile::tempdir().unwrap();
    let sent = |names: &[&str]| {
        let inspection =
            Site::at(folder.path()).inspect(&job(&dataset, &keeping(names)), None, &Silent);
        inspection
            .map(|inspection| serde_json::json!(inspection)["class_names_sent"].to_string())
            .map_err(|error| error.to_string())
    };
    assert_eq!(sent(&["c0, C1"]).unwrap(), r#"["c2","one, two"]"#);
    assert_eq!(sent(&["one, two", "c1"]).unwrap(), r#"["c0","c2"]"#);
    for slip in ["zero", "c0,zero", "unknown", "c5", ""] {
        assert!(
            sent(&[slip]).unwrap_err().contains("cannot be `private`"),
            "{slip}"
        );
    }
    // In a simulation the choice is every site's, and one has this class.
    assert!(simulate([&dataset, &peer.dataset()], &keeping(&["c5"]), &Silent).is_ok());
    assert!(simulate([&dataset, &peer.dataset()], &keeping(&["c9"]), &Silent).is_err());
}
