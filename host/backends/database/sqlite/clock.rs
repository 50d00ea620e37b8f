//! Notices when SQLite reads the current time.
//!
//! The statement's text cannot tell: `date(x)` reads the clock only if `x` turns out to be
//! `'now'`, and views hide their calls. Every reading goes through the VFS, so we listen there.

use std::cell::Cell;
use std::ffi::c_int;

use rusqlite::ffi;

/// SQLite counts milliseconds from the start of the Julian period.
const UNIX_EPOCH_IN_JULIAN_MILLISECONDS: i64 = 210_866_760_000_000;

thread_local! {
    static WAS_READ: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, and says whether a connection on our VFS read the clock during it.
pub fn watch<T>(work: impl FnOnce() -> T) -> (T, bool) {
    WAS_READ.set(false);
    (work(), WAS_READ.get())
}

pub unsafe extern "C" fn current_time(_: *mut ffi::sqlite3_vfs, now: *mut i64) -> c_int {
    WAS_READ.set(true);
    let milliseconds = jiff::Timestamp::now().as_millisecond();
    // SAFETY: SQLite passes the address of an integer to fill.
    unsafe { now.write(UNIX_EPOCH_IN_JULIAN_MILLISECONDS + milliseconds) };
    ffi::SQLITE_OK
}
