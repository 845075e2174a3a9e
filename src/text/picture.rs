//! Makes an image fit to send to a model. An API that refuses one refuses the whole conversation, from then on.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::codecs::jpeg::JpegEncoder;
use image::{AnimationDecoder, DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult, Limits};

use crate::error::{Code, Error, Result};

/// The strictest limit: Anthropic's, for a request with more than twenty images.
const MAX_SIDE: u32 = 2000;
/// 5 MB as base64.
const MAX_BYTES: usize = 5_000_000 / 4 * 3;
const MAX_DECODED_BYTES: u64 = 512 << 20;
const JPEG_QUALITY: u8 = 85;

pub struct Picture {
    pub bytes: Vec<u8>,
    pub mime_type: &'static str,
    pub width: u32,
    pub height: u32,
    /// The file is an animation, of which this is the first frame.
    pub is_first_frame: bool,
}

/// The file itself if it is whole and within the limits, and otherwise a smaller copy.
pub fn picture_for_model(bytes: Vec<u8>) -> Result<Picture> {
    let format = image::guess_format(&bytes).map_err(refusal)?;
    if format == ImageFormat::Jpeg && !jpeg_has_its_end(&bytes) {
        return Err(damaged("it ends too soon"));
    }
    let decoded = decode(&bytes, format).map_err(refusal)?;
    let is_first_frame = format == ImageFormat::Gif && has_second_frame(&bytes);
    let longest = decoded.width().max(decoded.height());
    let picture = |image: &DynamicImage, format: ImageFormat, bytes| Picture {
        bytes,
        mime_type: format.to_mime_type(),
        width: image.width(),
        height: image.height(),
        is_first_frame,
    };
    if longest <= MAX_SIDE && bytes.len() <= MAX_BYTES && !is_first_frame {
        return Ok(picture(&decoded, format, bytes));
    }
    // PNG keeps the text of a screenshot sharp. A photograph fits only as JPEG.
    let formats =
        if format == ImageFormat::Jpeg { &[ImageFormat::Jpeg][..] } else { &[ImageFormat::Png, ImageFormat::Jpeg] };
    let mut side = longest.min(MAX_SIDE);
    loop {
        let scaled = if side < longest { &decoded.thumbnail(side, side) } else { &decoded };
        for &format in formats {
            let bytes = encode(scaled, format).map_err(refusal)?;
            if bytes.len() <= MAX_BYTES {
                return Ok(picture(scaled, format, bytes));
            }
        }
        side = side * 3 / 4;
    }
}

/// Turned upright, since a copy has no note of how the camera was held.
fn decode(bytes: &[u8], format: ImageFormat) -> ImageResult<DynamicImage> {
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

fn encode(image: &DynamicImage, format: ImageFormat) -> ImageResult<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    if format == ImageFormat::Png {
        image.write_to(&mut bytes, format)?;
    } else {
        // JPEG has no transparency, and would show whatever colour lies hidden there.
        let mut on_white = image::RgbaImage::from_pixel(image.width(), image.height(), image::Rgba([255; 4]));
        image::imageops::overlay(&mut on_white, image, 0, 0);
        JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY).encode_image(&on_white)?;
    }
    Ok(bytes.into_inner())
}

fn has_second_frame(gif: &[u8]) -> bool {
    GifDecoder::new(Cursor::new(gif)).is_ok_and(|decoder| decoder.into_frames().nth(1).is_some())
}

/// The decoder fills in what a JPEG that was cut short lacks. Segments are stepped over, since one may hold a
/// thumbnail with an end mark of its own.
fn jpeg_has_its_end(jpeg: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xDA;
    let mut rest = jpeg.get(2..).unwrap_or_default();
    while let [0xFF, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        let length = if marker == 0xFF { 1 } else { 2 + usize::from(u16::from_be_bytes([high, low])) };
        rest = rest.get(length..).unwrap_or_default();
    }
    memchr::memmem::find(rest, b"\xFF\xD9").is_some()
}

fn refusal(error: ImageError) -> Error {
    match error {
        ImageError::Limits(_) => Code::TooLarge.error(
            "The image's pixels are over the limit of 512 MiB for scaling it. Make a smaller copy, and read that.",
        ),
        other => damaged(other.to_string().trim_end_matches('.')),
    }
}

fn damaged(why: &str) -> Error {
    Code::NotImage.error(format!("The image is damaged or not completely written: {why}. Make it again."))
}
