//! Knows an image by its content.

use imagesize::ImageType;

use super::detect::{binary_kind, detect};
use crate::error::{Code, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageInfo {
    pub mime_type: &'static str,
    pub width: usize,
    pub height: usize,
}

/// Only the header is read, so padding after the image does no harm.
pub fn image(bytes: &[u8]) -> Result<ImageInfo> {
    if let (Some(mime_type), Ok(size)) = (mime_type(bytes), imagesize::blob_size(bytes))
        && size.width > 0
        && size.height > 0
    {
        return Ok(ImageInfo { mime_type, width: size.width, height: size.height });
    }
    let reason = match (detect(bytes, true), mime_type(bytes)) {
        _ if bytes.is_empty() => "it is empty. Check that it was written completely.".to_owned(),
        (Ok(_), _) => "it looks like text. Read it as text.".to_owned(),
        (Err(_), Some(mime_type)) => format!("it starts like {mime_type}, but its header is damaged. Make it again."),
        (Err(_), None) => format!("it looks like {}. Convert it to one of those first.", binary_kind(bytes)),
    };
    Err(Code::NotImage.error(format!("The file is not a PNG, JPEG, GIF or WebP image: {reason}")))
}

fn mime_type(bytes: &[u8]) -> Option<&'static str> {
    match imagesize::image_type(bytes).ok()? {
        ImageType::Png => Some("image/png"),
        ImageType::Jpeg => Some("image/jpeg"),
        // A GIF's signature is plain letters, with which a text may start too.
        ImageType::Gif if bytes.iter().any(|byte| !byte.is_ascii() || *byte == 0) => Some("image/gif"),
        ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}
