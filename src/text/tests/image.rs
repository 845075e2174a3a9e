use super::*;
use crate::text::{ImageInfo, image};

#[test]
fn the_four_formats_are_known_with_or_without_padding() {
    let cases: [(&[u8], &str); 4] = [
        (PNG, "image/png"),
        (b"\xFF\xD8\xFF\xC0\0\x0B\x08\0\x02\0\x03\x01\x01\x11\0\xFF\xD9", "image/jpeg"),
        (b"GIF89a\x03\0\x02\0\0\0\0;", "image/gif"),
        (b"RIFF\x16\0\0\0WEBPVP8X\x0A\0\0\0\0\0\0\0\x02\0\0\x01\0\0", "image/webp"),
    ];
    for (bytes, mime_type) in cases {
        for padding in [0, 100] {
            let padded = [bytes, &vec![0; padding]].concat();
            assert_eq!(image(&padded).unwrap(), ImageInfo { mime_type, width: 3, height: 2 });
        }
    }
}

#[test]
fn anything_else_is_named() {
    let cases: [(&[u8], &str); 5] = [
        (b"", "empty"),
        (b"<svg></svg>", "text"),
        (b"GIF89a is a format", "text"),
        (b"%PDF-1.7", "PDF"),
        (&PNG[..14], "damaged"),
    ];
    for (bytes, kind) in cases {
        let error = image(bytes).unwrap_err();
        assert_eq!(error.code, Code::NotImage);
        assert_says(&error.message, kind);
    }
}
