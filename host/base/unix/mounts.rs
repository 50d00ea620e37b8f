//! Which file systems tell a watcher of all that happens in them.

use std::path::Path;

/// True for local file systems under Linux. A network or FUSE mount reports only what this
/// machine does to it, and other systems report changes some time later.
#[cfg(target_os = "linux")]
pub fn reports_every_change(folder: &Path) -> bool {
    const BCACHEFS: u32 = 0xca45_1a4e;
    const BTRFS: u32 = 0x9123_683e;
    const EXT: u32 = 0xef53;
    const F2FS: u32 = 0xf2f5_2010;
    const OVERLAY: u32 = 0x794c_7630;
    const TMPFS: u32 = 0x0102_1994;
    const XFS: u32 = 0x5846_5342;
    const ZFS: u32 = 0x2fc1_2fc1;
    let local = [BCACHEFS, BTRFS, EXT, F2FS, OVERLAY, TMPFS, XFS, ZFS];
    rustix::fs::statfs(folder).is_ok_and(|found| local.contains(&(found.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub fn reports_every_change(_: &Path) -> bool {
    false
}
