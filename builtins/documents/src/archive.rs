//! The zip archives that most formats come in.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;
use zip::result::ZipError;

use crate::error::{Error, Result};

pub type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// Deflate cannot shrink anything by a greater factor.
pub const MAX_DEFLATE_RATIO: usize = 1032;

/// The most that `packed` bytes of a real document unpack to. Markup shrinks by 10 to 50 times.
fn plausible_size(packed: usize) -> usize {
    packed.saturating_mul(200).max(32 << 20)
}

/// `None` if the document is no zip archive.
pub fn open(document: &[u8]) -> Result<Option<Archive<'_>>> {
    let is_zip = document.starts_with(b"PK\x03\x04");
    Ok(is_zip
        .then(|| ZipArchive::new(Cursor::new(document)))
        .transpose()?)
}

pub fn read(archive: &mut Archive, part: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    archive
        .by_name(part)?
        .read_to_end(&mut bytes)
        .map_err(Error::damaged)?;
    Ok(bytes)
}

pub fn refuse_bomb(document: &[u8]) -> Result<()> {
    let Some(mut archive) = open(document)? else {
        return Ok(());
    };
    let mut room = plausible_size(document.len()) as u64;
    for index in 0..archive.len() {
        let part = archive.by_index_raw(index)?;
        let (size, packed) = (part.size(), part.compressed_size());
        room = room.checked_sub(size).ok_or(Error::Bomb)?;
        // The declared size may be false, which matters only if the part could overflow the room.
        let could_overflow = packed.saturating_mul(MAX_DEFLATE_RATIO as u64) > room;
        if could_overflow && !part.name().is_ok_and(|name| is_media(&name)) {
            drop(part);
            let mut part = archive.by_index(index)?.take(size + 1);
            if io::copy(&mut part, &mut io::sink()).is_ok_and(|unpacked| unpacked > size) {
                return Err(Error::Bomb);
            }
        }
    }
    Ok(())
}

/// Whether a part is a picture, recording or font, and so has no text to give.
pub fn is_media(part: &str) -> bool {
    const EXTENSIONS: &str = "avi bmp emf fntdata gif jpeg jpg m4a mov mp3 mp4 odttf otf png \
                              tif tiff ttf wav wdp webp wmf wmv woff woff2";
    let extension = part.rsplit_once('.').map_or("", |(_, extension)| extension);
    EXTENSIONS
        .split(' ')
        .any(|known| extension.eq_ignore_ascii_case(known))
}

impl From<ZipError> for Error {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Self::Password,
            other => Self::damaged(other),
        }
    }
}
