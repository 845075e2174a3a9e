//! What reparse points mean, and their bytes. Pure. The layouts are those of [MS-FSCC] 2.1.2.

use super::paths::{host_form, slashed, split_path};
use crate::disk::Kind;

pub const MAX_BYTES: usize = 16 << 10;

const JUNCTION: u32 = 0xA000_0003;
const SYMLINK: u32 = 0xA000_000C;
const WSL_SYMLINK: u32 = 0xA000_001D;
const APP_ALIAS: u32 = 0x8000_001B;
const SOCKET: u32 = 0x8000_0023;
const WSL_BLOCK_DEVICE: u32 = 0x8000_0026;
/// Set in the tag of all that stands for another name.
const NAME_SURROGATE: u32 = 0x2000_0000;
const RELATIVE: u32 = 1;
const HEADER_BYTES: usize = 8;

/// None for a file or directory that is only stored in another way, such as in the cloud.
pub fn kind(tag: u32) -> Option<Kind> {
    match tag {
        _ if tag & NAME_SURROGATE != 0 => Some(Kind::Link),
        APP_ALIAS | SOCKET..=WSL_BLOCK_DEVICE => Some(Kind::Special),
        _ => None,
    }
}

/// With `/` between names, as history keeps links on every system. None for a kind of link that is not known.
pub fn target(point: &[u8]) -> Option<String> {
    let data = point.get(HEADER_BYTES..)?;
    let names_start = match u32_at(point, 0)? {
        JUNCTION => 8,
        SYMLINK => 12,
        WSL_SYMLINK => return String::from_utf8(data.get(4..)?.to_vec()).ok(),
        _ => return None,
    };
    // The substitute name is the one that Windows follows. The other is only for show.
    let span = u32_at(data, 0)? as usize;
    Some(slashed(&text_at(data, names_start + (span & 0xffff), span >> 16)?).into_owned())
}

pub fn junction(target: &str) -> Option<Vec<u8>> {
    encode(JUNCTION, target, &[])
}

pub fn symlink(target: &str) -> Option<Vec<u8>> {
    encode(SYMLINK, target, &if native_name(target).is_some() { 0 } else { RELATIVE }.to_le_bytes())
}

/// How the kernel names a path that has a drive or a share.
fn native_name(target: &str) -> Option<String> {
    split_path(target).0.filter(|top| top.len() > 2)?;
    let path = host_form(target);
    Some(match (path.strip_prefix(r"\\?\"), path.strip_prefix(r"\\")) {
        (Some(volume), _) => format!(r"\??\{volume}"),
        (_, Some(share)) => format!(r"\??\UNC\{share}"),
        _ => format!(r"\??\{path}"),
    })
}

/// None for a target that is too long.
fn encode(tag: u32, target: &str, flags: &[u8]) -> Option<Vec<u8>> {
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let shown = wide(&host_form(target));
    let substitute = native_name(target).map_or_else(|| shown.clone(), |name| wide(&name));
    let spans = [0, substitute.len(), substitute.len() + 2, shown.len()].map(|field| (field as u16).to_le_bytes());
    let data = [spans.as_flattened(), flags, &substitute, &[0; 2], &shown, &[0; 2]].concat();
    (HEADER_BYTES + data.len() <= MAX_BYTES)
        .then(|| [&tag.to_le_bytes()[..], &(data.len() as u32).to_le_bytes(), &data].concat())
}

pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// None for UTF-16 that is not Unicode.
pub fn text_at(bytes: &[u8], offset: usize, length: usize) -> Option<String> {
    String::from_utf16(&units_at(bytes, offset, length)?).ok()
}

/// UTF-16 that may hold lone surrogates. `length` is in bytes.
pub fn units_at(bytes: &[u8], offset: usize, length: usize) -> Option<Vec<u16>> {
    Some(bytes.get(offset..)?.get(..length)?.as_chunks().0.iter().map(|unit| u16::from_le_bytes(*unit)).collect())
}
