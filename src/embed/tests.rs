//! Pictures to features. The first run downloads both backbones from Hugging Face.

use std::fs::{self, File};
use std::path::Path;

use crate::embed::{self, Backbone, EmbedSettings, Embedded};
use crate::torch::DeviceChoice;
use image::codecs::png::PngEncoder;
use image::{DynamicImage, ImageEncoder, Rgb, RgbImage, Rgba, RgbaImage, imageops};
use tempfile::tempdir;

/// Two colour ramps under a chequerboard, which no turn or flip maps to itself.
fn pattern() -> RgbImage {
    RgbImage::from_fn(256, 256, |x, y| {
        Rgb([x as u8, y as u8, ((x / 32 + y / 48) % 2 * 200) as u8])
    })
}

fn try_embed(
    folder: &Path,
    settings: &EmbedSettings,
    checkpoint: Option<&Path>,
) -> crate::Result<Embedded> {
    embed::embed_folder(
        folder,
        settings,
        checkpoint,
        DeviceChoice::Cpu.open()?,
        &|_, _| {},
    )
}

fn embed(folder: &Path, backbone: Backbone, checkpoint: Option<&Path>) -> Embedded {
    try_embed(
        folder,
        &EmbedSettings {
            backbone,
            weights: None,
        },
        checkpoint,
    )
    .unwrap()
}

fn cosine(embedded: &Embedded, a: &str, b: &str) -> f32 {
    let [a, b] = [a, b].map(|name| {
        embedded
            .features
            .row(embedded.ids.iter().position(|id| id == name).unwrap())
    });
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

#[test]
fn both_backbones_agree_with_timm() {
    let folder = tempdir().unwrap();
    pattern().save(folder.path().join("pattern.png")).unwrap();
    // The first features that timm computes for this picture from the same weights.
    let references = [
        (
            Backbone::Dinov2Small,
            [
                -1.8887, 1.6271, -1.7282, -2.4753, -1.7849, 0.0098, 0.7724, 1.8943,
            ],
        ),
        (
            Backbone::Resnet50,
            [0.0015, 0.1515, 0.7343, 0.2862, 0.0, 0.1737, 0.8179, 0.0584],
        ),
    ];
    for (backbone, expected) in references {
        let Embedded {
            features,
            fingerprint,
            ..
        } = embed(folder.path(), backbone, None);
        assert_eq!(features.cols(), backbone.dimension());
        assert!(fingerprint.starts_with(backbone.name()));
        let row = &features.row(0)[..expected.len()];
        assert!(
            row.iter().zip(expected).all(|(a, b)| (a - b).abs() < 2e-3),
            "{backbone:?}: {row:?}"
        );
    }
}

#[test]
fn every_format_is_seen_as_a_viewer_shows_it() {
    let folder = tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    for name in ["plain.png", "plain.jpg", "plain.webp"] {
        pattern().save(at(name)).unwrap();
    }
    fs::copy(at("plain.png"), at("misnamed.jpg")).unwrap();
    DynamicImage::from(pattern())
        .to_rgb16()
        .save(at("deep.png"))
        .unwrap();
    let grey = DynamicImage::from(imageops::grayscale(&pattern()));
    grey.save(at("grey.png")).unwrap();
    grey.to_rgb8().save(at("grey-as-colour.png")).unwrap();
    RgbaImage::from_pixel(3, 1, Rgba([9, 200, 9, 0]))
        .save(at("clear.png"))
        .unwrap();
    RgbImage::from_pixel(1, 1, Rgb([255; 3]))
        .save(at("white.png"))
        .unwrap();
    // A TIFF header and one entry: orientation 6, "turn a quarter clockwise".
    let exif = b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let mut encoder = PngEncoder::new(File::create(at("turned.png")).unwrap());
    encoder.set_exif_metadata(exif.to_vec()).unwrap();
    imageops::rotate270(&pattern())
        .write_with_encoder(encoder)
        .unwrap();

    let embedded = embed(folder.path(), Backbone::Dinov2Small, None);
    assert_eq!(embedded.unreadable, []);
    for same in ["plain.webp", "misnamed.jpg", "deep.png", "turned.png"] {
        assert!(cosine(&embedded, "plain.png", same) > 0.99999, "{same}");
    }
    assert!(cosine(&embedded, "grey.png", "grey-as-colour.png") > 0.99999);
    assert!(cosine(&embedded, "clear.png", "white.png") > 0.99999);
    assert!(cosine(&embedded, "plain.png", "plain.jpg") > 0.9);
    assert!(cosine(&embedded, "plain.png", "white.png") < 0.9);
}

#[test]
fn subfolders_label_and_unreadable_files_are_listed() {
    let folder = tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::create_dir_all(at("mug/blue")).unwrap();
    for name in ["top.png", "mug/blue/1.png", "mug/.hidden.png"] {
        pattern().save(at(name)).unwrap();
    }
    fs::write(at("cut.png"), &fs::read(at("top.png")).unwrap()[..100]).unwrap();
    fs::write(at("empty.jpg"), "").unwrap();
    fs::write(at("notes.txt"), "not a picture").unwrap();

    let embedded = embed(folder.path(), Backbone::Dinov2Small, None);
    assert_eq!(embedded.ids, ["mug/blue/1.png", "top.png"]);
    assert_eq!(embedded.labels, [Some("mug".to_owned()), None]);
    let listed: Vec<_> = embedded
        .unreadable
        .into_iter()
        .map(|(path, _)| path)
        .collect();
    assert_eq!(listed, ["cut.png", "empty.jpg", "notes.txt"].map(at));
}

#[test]
fn a_checkpoint_spares_finished_rows_but_not_changed_pictures() {
    let folder = tempdir().unwrap();
    let elsewhere = tempdir().unwrap();
    let checkpoint = elsewhere.path().join("checkpoint");
    let run = |backbone| embed(folder.path(), backbone, Some(&checkpoint));
    pattern().save(folder.path().join("a.png")).unwrap();
    imageops::rotate90(&pattern())
        .save(folder.path().join("b.png"))
        .unwrap();
    let first = run(Backbone::Dinov2Small);
    assert_eq!(first.resumed, 0);
    assert_eq!(
        run(Backbone::Dinov2Small),
        Embedded {
            resumed: 2,
            ..first.clone()
        }
    );

    // Interrupted in the middle of the second row.
    let bytes = fs::read(&checkpoint).unwrap();
    fs::write(&checkpoint, &bytes[..bytes.len() - 100]).unwrap();
    let resumed = run(Backbone::Dinov2Small);
    assert_eq!(resumed.resumed, 1);
    assert!(
        resumed
            .features
            .values()
            .iter()
            .zip(first.features.values())
            .all(|(a, b)| (a - b).abs() < 1e-3)
    );

    imageops::rotate180(&pattern())
        .save(folder.path().join("a.png"))
        .unwrap();
    let changed = run(Backbone::Dinov2Small);
    assert!(changed.resumed == 1 && changed.features.row(0) != first.features.row(0));
    assert_eq!(run(Backbone::Resnet50).resumed, 0);

    fs::write(&checkpoint, "someone's notes").unwrap();
    assert!(try_embed(folder.path(), &EmbedSettings::default(), Some(&checkpoint)).is_err());
    assert_eq!(fs::read_to_string(&checkpoint).unwrap(), "someone's notes");
}

#[test]
fn a_bad_folder_or_bad_weights_are_named() {
    let folder = tempdir().unwrap();
    let weights = tempdir().unwrap();
    let settings = EmbedSettings {
        weights: Some(weights.path().to_owned()),
        ..Default::default()
    };
    let complaint = |folder: &Path| try_embed(folder, &settings, None).unwrap_err().to_string();
    assert!(complaint(&folder.path().join("absent")).contains("absent"));
    assert!(complaint(folder.path()).contains("no readable"));
    pattern().save(folder.path().join("a.png")).unwrap();
    assert!(complaint(folder.path()).contains("model.safetensors"));
    fs::write(weights.path().join("model.safetensors"), "<html>").unwrap();
    assert!(complaint(folder.path()).contains("not a safetensors file"));
    fs::write(
        weights.path().join("model.safetensors"),
        b"\x02\0\0\0\0\0\0\0{}",
    )
    .unwrap();
    assert!(complaint(folder.path()).contains(Backbone::Dinov2Small.repository()));
}

#[test]
fn a_thumbnail_is_a_small_jpeg_of_the_same_shape() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("wide.png");
    RgbaImage::new(600, 300).save(&path).unwrap();
    let small = image::load_from_memory_with_format(
        &embed::thumbnail(&path).unwrap(),
        image::ImageFormat::Jpeg,
    )
    .unwrap();
    assert_eq!((small.width(), small.height()), (128, 64));
    assert!(embed::thumbnail(folder.path()).is_err());
}

#[test]
fn a_tuner_starts_at_the_features_of_embed_whether_or_not_it_keeps_the_frozen_part() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("pattern.png");
    pattern().save(&path).unwrap();
    for backbone in [Backbone::Dinov2Small, Backbone::Resnet50] {
        let expected = embed(folder.path(), backbone, None).features;
        for blocks in [2, backbone.blocks()] {
            let start = &EmbedSettings {
                backbone,
                weights: None,
            };
            let tuning = embed::Tuning {
                start,
                blocks,
                pictures: vec![path.clone()],
            };
            let found = embed::Tuner::new(&tuning, tch::Device::Cpu)
                .unwrap()
                .features()
                .unwrap();
            assert!(
                crate::math::vector::cosine(found.row(0), expected.row(0)) > 0.9999,
                "{backbone:?}"
            );
        }
    }
}
