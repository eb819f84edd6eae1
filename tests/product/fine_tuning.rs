//! `train` and `adapt` on pictures, with the backbone's last block learning too.

use std::fs;
use std::path::Path;

use image::{Rgb, RgbImage};
use safetensors::SafeTensors;

use crate::support::{fails, lines, ok};

/// Six pictures each of stripes and of dots, in a subfolder for each, on a ground of this `shade`.
fn draw(folder: &Path, shade: u8) {
    for class in ["stripes", "dots"] {
        fs::create_dir_all(folder.join(class)).unwrap();
        for period in 10..16 {
            let is_inked =
                |x: u32, y: u32| x % period < 4 && (class == "stripes" || y % period < 4);
            let picture = RgbImage::from_fn(96, 96, |x, y| {
                Rgb([if is_inked(x, y) { 0 } else { shade }; 3])
            });
            picture
                .save(folder.join(format!("{class}/{period}.png")))
                .unwrap();
        }
    }
}

/// The names of the tensors in which the backbones of two models differ.
fn changed(models: [&Path; 2]) -> Vec<String> {
    let files = models.map(|model| fs::read(model.join("backbone/model.safetensors")).unwrap());
    let [before, after] = files
        .each_ref()
        .map(|file| SafeTensors::deserialize(file).unwrap());
    let differing = before
        .iter()
        .filter(|(name, tensor)| after.tensor(name).unwrap() != *tensor);
    differing.map(|(name, _)| name.to_owned()).collect()
}

#[test]
#[ignore = "downloads both backbones, and takes half a minute"]
fn a_tuned_backbone_goes_with_its_model() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    draw(&here.join("source"), 255);
    draw(&here.join("target"), 200);
    for (backbone, recipe, last) in [
        ("dinov2-small", "steady", ["blocks.11.", "norm."]),
        ("resnet50", "paper", ["layer4.2."; 2]),
    ] {
        let flags = format!(
            "--backbone {backbone} --source-recipe {recipe} --tune-blocks 1 --source-epochs 6"
        );
        ok(
            here,
            &format!("train source --labels-from-folders {flags} --out model"),
        );
        let flags = format!("--recipe {recipe} --tune-blocks 1 --epochs 2 --no-unknown");
        ok(
            here,
            &format!("adapt target --model model {flags} --out adapted"),
        );
        let adapted = lines(here.join("adapted/labels.csv"));
        assert!(
            adapted.len() == 12 && adapted.iter().all(|line| line[0].starts_with(&line[1])),
            "{adapted:?}"
        );

        let changed = changed([&here.join("model"), &here.join("adapted/model")]);
        let is_last = |name: &String| last.iter().any(|start| name.starts_with(start));
        assert!(
            !changed.is_empty() && changed.iter().all(is_last),
            "{changed:?}"
        );
        assert_eq!(
            changed.iter().any(|name| name.ends_with("running_mean")),
            recipe == "paper"
        );
        ok(here, "predict target --model adapted --out again");
        assert_eq!(lines(here.join("again/labels.csv")), adapted);
    }

    ok(here, "embed target --backbone resnet50 --out plain.npy");
    fails(
        here,
        "predict plain.npy --model model --out again",
        "its own fine-tuned backbone",
    );
    ok(
        here,
        "embed target --backbone resnet50 --weights model/backbone --labels-from-folders --out tuned.npy",
    );
    ok(here, "predict tuned.npy --model model --out again");
    fails(
        here,
        "train tuned.npy --labels tuned.csv --tune-blocks 1 --out other",
        "needs a folder of pictures",
    );
    fails(
        here,
        "adapt target --model model --tune-blocks 17 --out other",
        "has 16 blocks",
    );
    fs::write(here.join("model/backbone/model.safetensors"), "short").unwrap();
    fails(here, "predict target --model model --out again", "damaged");
    ok(here, "train tuned.npy --labels tuned.csv --out model");
    assert!(!here.join("model/backbone/model.safetensors").exists());
}
