//! Paths as the bytes that they are here. That is much quicker than going through components.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub fn path_from_bytes(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

/// What comes before an absolute path's last slash, and what comes after. Either may be empty.
pub fn split_at_last_slash(path: &Path) -> (&OsStr, &OsStr) {
    let bytes = path.as_os_str().as_bytes();
    let slash = memchr::memrchr(b'/', bytes);
    let (folder, name) = slash.map_or((bytes, &[][..]), |at| (&bytes[..at], &bytes[at + 1..]));
    (OsStr::from_bytes(folder), OsStr::from_bytes(name))
}
