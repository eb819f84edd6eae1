//! Decoding a picture, and the preprocessing that both backbones share.

use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, Rgb, RgbImage};
use tch::{Device, Kind, Tensor};

/// Names the steps of this file in the fingerprint, so it must change whenever they do.
pub(crate) const PREPROCESSING: &str = "upright,on-white,bilinear-256x256,centre-224,imagenet";
/// The side of the square that a backbone sees.
pub(crate) const SIDE: i64 = 224;
const RESIZED_SIDE: f64 = 256.0;
const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const IMAGENET_DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
const THUMBNAIL_SIDE: u32 = 128;
/// Enough of a file's start to tell its format.
const SIGNATURE_BYTES: u64 = 16;

/// Why one file cannot be used. It is shown to the user, and the other files go on.
pub(crate) type Fault = Box<dyn std::error::Error + Send + Sync>;

/// The bytes of a file that starts like a picture. Any other file, however large, costs one short read.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Fault> {
    let mut file = BufReader::new(File::open(path)?);
    let mut bytes = Vec::new();
    file.by_ref()
        .take(SIGNATURE_BYTES)
        .read_to_end(&mut bytes)?;
    if !image::guess_format(&bytes).is_ok_and(|format| format.reading_enabled()) {
        return Err("not a JPEG, PNG or WebP picture".into());
    }
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The picture as a viewer shows it: turned by its EXIF orientation, and on white where it is transparent.
fn decode(bytes: &[u8]) -> Result<RgbImage, Fault> {
    let mut decoder = ImageReader::new(Cursor::new(bytes))
        .with_guessed_format()?
        .into_decoder()?;
    // A few bytes of header can claim more pixels than there is memory.
    Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    if !picture.color().has_alpha() {
        return Ok(picture.into_rgb8());
    }
    let picture = picture.into_rgba8();
    Ok(RgbImage::from_fn(
        picture.width(),
        picture.height(),
        |x, y| {
            let [red, green, blue, alpha] = picture[(x, y)].0.map(u32::from);
            Rgb([red, green, blue].map(|value| (255 - (255 - value) * alpha / 255) as u8))
        },
    ))
}

/// The RGB bytes of the centre 224 by 224 of the picture at 256 by 256. Only that centre is resampled.
pub(crate) fn prepare(bytes: &[u8]) -> Result<Vec<u8>, Fault> {
    let picture = decode(bytes)?;
    let width = f64::from(picture.width());
    let height = f64::from(picture.height());
    let kept = SIDE as f64 / RESIZED_SIDE;
    let margin = (1.0 - kept) / 2.0;
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
    let options = options.crop(margin * width, margin * height, kept * width, kept * height);
    let source = ImageRef::new(picture.width(), picture.height(), &picture, PixelType::U8x3)?;
    let mut square = Image::new(SIDE as u32, SIDE as u32, PixelType::U8x3);
    Resizer::new().resize(&source, &mut square, &options)?;
    Ok(square.into_vec())
}

/// Prepared pictures, one after another, as a normalised batch of `[picture, channel, y, x]`. In memory the channel
/// stays last, which is the layout that convolutions are fastest on.
pub(crate) fn batch(pixels: &[u8], device: Device) -> Tensor {
    let pixels = Tensor::from_slice(pixels)
        .to(device)
        .view([-1, SIDE, SIDE, 3])
        .to_kind(Kind::Float);
    let [mean, deviation] =
        [IMAGENET_MEAN, IMAGENET_DEVIATION].map(|x| Tensor::from_slice(&x).to(device) * 255.0);
    ((pixels - mean) / deviation).permute([0, 3, 1, 2])
}

/// A small JPEG of the picture at `path`.
pub(crate) fn thumbnail(path: &Path) -> Result<Vec<u8>, Fault> {
    let picture = DynamicImage::from(decode(&read(path)?)?);
    let side = THUMBNAIL_SIDE.min(picture.width().max(picture.height()));
    let mut jpeg = Cursor::new(Vec::new());
    picture
        .thumbnail(side, side)
        .write_to(&mut jpeg, ImageFormat::Jpeg)?;
    Ok(jpeg.into_inner())
}
