//! The default VFS, with two changes: its clock is watched, and it can be kept from creating a WAL.

use std::ffi::{CStr, c_int};
use std::sync::OnceLock;

use rusqlite::ffi;

use super::clock;

pub const OWNER: &CStr = c"purvey";
/// Opens a WAL only if there is one.
pub const GUEST: &CStr = c"purvey-guest";

type Open = unsafe extern "C" fn(
    *mut ffi::sqlite3_vfs,
    ffi::sqlite3_filename,
    *mut ffi::sqlite3_file,
    c_int,
    *mut c_int,
) -> c_int;

static DEFAULT_OPEN: OnceLock<Option<Open>> = OnceLock::new();

pub fn register() {
    // SAFETY: SQLite's default VFS is static, and the copies are leaked, as registration requires.
    DEFAULT_OPEN.get_or_init(|| unsafe {
        let default = ffi::sqlite3_vfs_find(std::ptr::null()).as_ref()?;
        for (name, open) in [(OWNER, default.xOpen), (GUEST, Some(open_as_guest as Open))] {
            let copy = Box::leak(Box::new(ffi::sqlite3_vfs {
                zName: name.as_ptr(),
                xOpen: open,
                xCurrentTimeInt64: Some(clock::current_time),
                ..*default
            }));
            ffi::sqlite3_vfs_register(copy, 0);
        }
        default.xOpen
    });
}

unsafe extern "C" fn open_as_guest(
    vfs: *mut ffi::sqlite3_vfs,
    name: ffi::sqlite3_filename,
    file: *mut ffi::sqlite3_file,
    mut flags: c_int,
    granted: *mut c_int,
) -> c_int {
    if flags & ffi::SQLITE_OPEN_WAL != 0 {
        flags &= !ffi::SQLITE_OPEN_CREATE;
    }
    match DEFAULT_OPEN.get() {
        // SAFETY: the arguments are SQLite's own, and the VFS is a copy of this function's.
        Some(Some(open)) => unsafe { open(vfs, name, file, flags, granted) },
        _ => ffi::SQLITE_CANTOPEN,
    }
}
