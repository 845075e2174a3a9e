use super::*;
use crate::text::StreamDecoder;

fn chunk() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(select(b"a\xC3\xA9\xE2\x82\xED\xEF\xBB\xBF\xF0\x9F\xFF".to_vec()), 0..20)
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn chunks_read_as_the_whole_does(chunks in prop::collection::vec(chunk(), 1..6)) {
        let mut by_string = StreamDecoder::default();
        let mut by_buffer = StreamDecoder::default();
        let mut text = String::new();
        let mut buffer = Vec::new();
        let mut is_lossy = false;
        for (at, chunk) in chunks.iter().enumerate() {
            let is_last = at + 1 == chunks.len();
            let (part, had_strays) = by_string.decode(chunk, is_last);
            text += &part;
            is_lossy |= had_strays;
            by_buffer.decode_onto(&mut buffer, chunk, is_last);
        }
        let whole = chunks.concat();
        prop_assert_eq!(&text, &String::from_utf8_lossy(&whole));
        prop_assert_eq!(buffer, text.as_bytes());
        prop_assert_eq!(is_lossy, str::from_utf8(&whole).is_err());
    }
}
