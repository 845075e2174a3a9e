//! Decodes text that arrives in chunks, which may end in the middle of a character.

use encoding_rs::{CoderResult, Decoder, Encoding, UTF_8};

/// Stray bytes become U+FFFD, and a BOM is a character like any other. Nothing may follow the last chunk.
///
/// `encoding_rs_io` cannot tell of stray bytes, nor take an encoding that is chosen after the first chunk.
pub struct StreamDecoder(Decoder);

impl Default for StreamDecoder {
    fn default() -> StreamDecoder {
        StreamDecoder::new(UTF_8)
    }
}

impl StreamDecoder {
    pub fn new(encoding: &'static Encoding) -> StreamDecoder {
        StreamDecoder(encoding.new_decoder_without_bom_handling())
    }

    /// The text, and whether any byte had to be replaced.
    pub fn decode(&mut self, bytes: &[u8], is_last: bool) -> (String, bool) {
        let mut text = String::with_capacity(self.0.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let (_always_fits, _, is_lossy) = self.0.decode_to_string(bytes, &mut text, is_last);
        (text, is_lossy)
    }

    /// Appends the text to a buffer that the caller keeps, for one that reads many files.
    pub fn decode_onto(&mut self, text: &mut Vec<u8>, mut bytes: &[u8], is_last: bool) {
        /// Room for a character that an earlier chunk began.
        const SLACK: usize = 16;
        loop {
            let start = text.len();
            text.resize(start + bytes.len() + SLACK, 0);
            let (result, read, written, _) = self.0.decode_to_utf8(bytes, &mut text[start..], is_last);
            text.truncate(start + written);
            bytes = &bytes[read..];
            if result == CoderResult::InputEmpty {
                return;
            }
        }
    }
}
