//! Decoding a picture, and the preprocessing that both backbones share. [`super::PREPROCESSING`] names its steps.

use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, Rgb, RgbImage};
use tch::{Device, Kind, Tensor};

/// The side of the square that a backbone sees.
pub(crate) const SIDE: i64 = 224;
/// The side of the square that it is cut from.
pub(crate) const RESIZED_SIDE: i64 = 256;
const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const IMAGENET_DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
const THUMBNAIL_SIDE: u32 = 128;
/// Enough of a file's start to tell its format.
const SIGNATURE_BYTES: u64 = 16;
/// Two of JPEG's markers.
const START_OF_SCAN: u8 = 0xda;
const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];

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

/// Whether `bytes` are a JPEG without its end. A decoder paints the missing part grey, and says nothing.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    let Some(mut rest) = bytes.strip_prefix(&[0xff, 0xd8]) else {
        return false;
    };
    // The segments before the first scan may hold a thumbnail, which has an end of its own.
    while let [0xff, kind, high, low, ..] = *rest {
        match kind {
            START_OF_SCAN => break,
            0xff => rest = &rest[1..],
            _ => {
                rest = rest
                    .get(2 + usize::from(u16::from_be_bytes([high, low]))..)
                    .unwrap_or_default()
            }
        }
    }
    memchr::memmem::find(rest, &END_OF_IMAGE).is_none()
}

/// Cameras and microscopes keep 8 to 14 bits in 16, unscaled. The fewest that hold every value are given the whole range.
fn stretch(picture: &mut DynamicImage) {
    let channels = usize::from(picture.color().channel_count());
    let colours = channels - usize::from(picture.color().has_alpha());
    let values: &mut [u16] = match picture {
        DynamicImage::ImageLuma16(pixels) => pixels,
        DynamicImage::ImageLumaA16(pixels) => pixels,
        DynamicImage::ImageRgb16(pixels) => pixels,
        DynamicImage::ImageRgba16(pixels) => pixels,
        _ => return,
    };
    let brightest = values
        .chunks(channels)
        .flat_map(|pixel| &pixel[..colours])
        .max()
        .copied()
        .unwrap_or(0);
    let bits = (u16::BITS - brightest.leading_zeros())
        .next_multiple_of(2)
        .max(8);
    for value in values
        .chunks_mut(channels)
        .flat_map(|pixel| &mut pixel[..colours])
    {
        *value = (u32::from(*value) * u32::from(u16::MAX) / ((1 << bits) - 1)) as u16;
    }
}

/// The picture as a viewer shows it: turned by its EXIF orientation, and on white where it is transparent.
fn decode(bytes: &[u8]) -> Result<RgbImage, Fault> {
    if is_cut_jpeg(bytes) {
        return Err("the JPEG is cut short".into());
    }
    let mut decoder = ImageReader::new(Cursor::new(bytes))
        .with_guessed_format()?
        .into_decoder()?;
    // A few bytes of header can claim more pixels than there is memory.
    Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    stretch(&mut picture);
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

/// The RGB bytes of the centre `side` by `side` of the picture at 256 by 256. Only that centre is resampled.
pub(crate) fn prepare(bytes: &[u8], side: i64) -> Result<Vec<u8>, Fault> {
    let picture = decode(bytes)?;
    let width = f64::from(picture.width());
    let height = f64::from(picture.height());
    let kept = side as f64 / RESIZED_SIDE as f64;
    let margin = (1.0 - kept) / 2.0;
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
    let options = options.crop(margin * width, margin * height, kept * width, kept * height);
    let source = ImageRef::new(picture.width(), picture.height(), &picture, PixelType::U8x3)?;
    let mut square = Image::new(side as u32, side as u32, PixelType::U8x3);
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

#[cfg(test)]
mod tests {
    use image::{ImageBuffer, Luma};

    use super::*;

    fn encoded(picture: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
        let mut bytes = Cursor::new(Vec::new());
        picture.into().write_to(&mut bytes, format).unwrap();
        bytes.into_inner()
    }

    #[test]
    fn a_cut_jpeg_is_refused_even_behind_a_whole_thumbnail() {
        let jpeg = encoded(
            RgbImage::from_fn(64, 64, |x, y| Rgb([(x * y) as u8; 3])),
            ImageFormat::Jpeg,
        );
        let comment = [0xff, 0xfe, 0, 4, 0xff, 0xd9];
        let whole = [&jpeg[..2], &comment, &jpeg[2..], b"a trailer"].concat();
        decode(&whole).unwrap();
        let fault = decode(&whole[..whole.len() - 200]).unwrap_err();
        assert!(fault.to_string().contains("cut short"));
    }

    #[test]
    fn twelve_bits_in_sixteen_fill_the_range_as_sixteen_do() {
        for most in [4095, 65535] {
            let ramp = ImageBuffer::from_fn(3, 1, |x, _| Luma([(x * most / 2) as u16]));
            let shown = decode(&encoded(ramp, ImageFormat::Png)).unwrap();
            assert_eq!([0, 1, 2].map(|x| shown[(x, 0)].0[0]), [0, 127, 255]);
        }
    }
}
