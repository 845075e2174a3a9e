//! Stat data and identity, in the terms that the other systems use.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;

use windows_sys::Wdk::Storage::FileSystem::FileBasicInformation;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_DIRECTORY, FILE_ATTRIBUTE_NORMAL, FILE_ATTRIBUTE_READONLY,
    FILE_ATTRIBUTE_REPARSE_POINT, FILE_ATTRIBUTE_TAG_INFO, FILE_BASIC_INFO, FILE_ID_INFO, FILE_INFO_BY_HANDLE_CLASS,
    FILE_STANDARD_INFO, FileAttributeTagInfo, FileBasicInfo, FileIdInfo, FileStandardInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx,
};

use super::{nt, reparse};
use crate::disk::{Identity, Kind, Meta};

/// The mode that git gives a plain file, so that a history made here needs no marks for modes.
pub const FILE_MODE: u32 = 0o644;
/// Windows counts steps of 100 ns from 1601.
const TICKS_BEFORE_1970: i64 = 116_444_736_000_000_000;

/// # Safety
/// `T` must be the structure of `class`, valid whatever its bytes are.
unsafe fn query<T: Default>(file: &File, class: FILE_INFO_BY_HANDLE_CLASS) -> io::Result<T> {
    let mut info = T::default();
    let length = size_of::<T>() as u32;
    // SAFETY: the call writes no more than `length` bytes, and the caller vouches for the type.
    nt::check_win32(unsafe {
        GetFileInformationByHandleEx(file.as_raw_handle(), class, (&raw mut info).cast(), length)
    })?;
    Ok(info)
}

fn basic(file: &File) -> io::Result<FILE_BASIC_INFO> {
    // SAFETY: the structure is this class's.
    unsafe { query(file, FileBasicInfo) }
}

/// The volume's number and the file's.
fn numbers(file: &File) -> io::Result<(u64, u64)> {
    // SAFETY: the structure is this class's.
    if let Ok(info) = unsafe { query::<FILE_ID_INFO>(file, FileIdInfo) } {
        // Only ReFS uses the upper half. Both halves count up from zero there, so one is turned before they are mixed.
        let id = u128::from_le_bytes(info.FileId.Identifier);
        return Ok((info.VolumeSerialNumber, id as u64 ^ ((id >> 64) as u64).reverse_bits()));
    }
    // FAT, and some network shares.
    let mut info = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the pointer is to the structure that the call fills.
    nt::check_win32(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut info) })?;
    Ok((info.dwVolumeSerialNumber.into(), u64::from(info.nFileIndexHigh) << 32 | u64::from(info.nFileIndexLow)))
}

pub fn identity(file: &File) -> io::Result<Identity> {
    let (device, inode) = numbers(file)?;
    // Not the creation time, which any program may set. An NTFS id counts the reuses of its record by itself.
    Ok(Identity { device, inode, born_ns: None })
}

pub fn is_reparse_point(file: &File) -> io::Result<bool> {
    Ok(basic(file)?.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT != 0)
}

/// True for a link to a directory too.
pub fn has_directory_attribute(file: &File) -> io::Result<bool> {
    Ok(basic(file)?.FileAttributes & FILE_ATTRIBUTE_DIRECTORY != 0)
}

/// `tag` means something only for a reparse point.
pub fn kind(attributes: u32, tag: u32) -> Kind {
    let plain = if attributes & FILE_ATTRIBUTE_DIRECTORY != 0 { Kind::Dir } else { Kind::File };
    if attributes & FILE_ATTRIBUTE_REPARSE_POINT != 0 { reparse::kind(tag).unwrap_or(plain) } else { plain }
}

pub fn kind_of(file: &File) -> io::Result<Kind> {
    kind_with(file, basic(file)?.FileAttributes)
}

fn kind_with(file: &File, attributes: u32) -> io::Result<Kind> {
    if attributes & FILE_ATTRIBUTE_REPARSE_POINT == 0 {
        return Ok(kind(attributes, 0));
    }
    // SAFETY: the structure is this class's.
    let info: FILE_ATTRIBUTE_TAG_INFO = unsafe { query(file, FileAttributeTagInfo) }?;
    Ok(kind(attributes, info.ReparseTag))
}

pub fn meta_of(file: &File) -> io::Result<Meta> {
    // SAFETY: the structure is this class's, and the kernel sets its two flags to 0 or 1.
    let standard: FILE_STANDARD_INFO = unsafe { query(file, FileStandardInfo) }?;
    let basic = basic(file)?;
    let kind = kind_with(file, basic.FileAttributes)?;
    let mode = match kind {
        Kind::Link => 0o777,
        // On a directory the read-only attribute forbids nothing.
        Kind::Dir => 0o755,
        _ if basic.FileAttributes & FILE_ATTRIBUTE_READONLY != 0 => FILE_MODE & !0o222,
        _ => FILE_MODE,
    };
    Ok(Meta {
        kind,
        size: standard.EndOfFile as u64,
        mode,
        mtime_ns: nanoseconds(basic.LastWriteTime),
        // FAT keeps no time of change.
        ctime_ns: nanoseconds(if basic.ChangeTime == 0 { basic.LastWriteTime } else { basic.ChangeTime }),
        inode: numbers(file)?.1,
        owner: (0, 0),
        names: standard.NumberOfLinks.try_into().unwrap_or(u16::MAX),
    })
}

/// Of a mode Windows keeps only whether the owner may write. The caller reads back the mode that it got.
pub fn adopt_attributes(file: &File, mode: u32, _owner: Option<(u32, u32)>) {
    _ = set_read_only(file, mode & 0o200 == 0);
}

pub fn set_read_only(file: &File, is_read_only: bool) -> io::Result<()> {
    let before = basic(file)?.FileAttributes;
    if (before & FILE_ATTRIBUTE_READONLY != 0) == is_read_only {
        return Ok(());
    }
    // A field of zero is left as it is, so "no attributes" has a name of its own.
    let after = (before ^ FILE_ATTRIBUTE_READONLY) | FILE_ATTRIBUTE_NORMAL;
    nt::set(file, FileBasicInformation, &FILE_BASIC_INFO { FileAttributes: after, ..Default::default() })
}

pub fn set_time(file: &File, mtime_ns: i64) -> io::Result<()> {
    let ticks = mtime_ns.div_euclid(100) + TICKS_BEFORE_1970;
    nt::set(file, FileBasicInformation, &FILE_BASIC_INFO { LastWriteTime: ticks, ..Default::default() })
}

fn nanoseconds(ticks: i64) -> i64 {
    ticks.saturating_sub(TICKS_BEFORE_1970).saturating_mul(100)
}

pub fn own_user() -> Option<(u32, u32)> {
    None
}
