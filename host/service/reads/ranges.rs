//! A resource that is read in parts.

use crate::backends::sandbox::Failure;
use crate::model::inputs::Recorder;
use crate::service::error::ReadError;
use crate::service::plugins::{Permit, Plugin};

/// Enough for a usual window, and to tell text from other bytes.
const SMALL_RANGE: usize = 64 << 10;
/// Larger ranges are no faster: each has an instance of its own, whose memory must be cleared.
const LARGE_RANGE: usize = 1 << 20;

/// It ends at the size that it had when it was opened. What is appended later is left out.
pub struct Ranges {
    pub size: u64,
    pub mime_type: Option<String>,
    /// The first bytes.
    pub head: Vec<u8>,
    permit: Box<dyn Permit>,
    /// For one who keeps what is read, and so must know what it was made from.
    recorder: Option<Recorder>,
}

impl Ranges {
    /// Whether a resource may be had in parts, after reading it whole gave `error`.
    pub fn may_help(error: &ReadError) -> bool {
        matches!(
            error,
            ReadError::Invalid(_) | ReadError::Failed { .. } | ReadError::TimedOut { .. }
        )
    }

    pub async fn open(permit: Box<dyn Permit>, recorder: Option<Recorder>) -> Option<Self> {
        let length = within_limit(SMALL_RANGE, &*permit);
        let range = Plugin::range(&*permit, 0, length as u32, recorder.as_ref()).await;
        let range = range.inspect_err(|failure| log(permit.plugin(), failure));
        let range = range.ok()??;
        Some(Self {
            size: range.size,
            mime_type: range.mime_type,
            head: range.bytes,
            permit,
            recorder,
        })
    }

    pub fn uri(&self) -> &str {
        &self.permit.request().uri
    }

    /// How much to ask for after `so_far` bytes. It grows, and is even for the sake of UTF-16.
    pub fn stride(&self, so_far: u64) -> u64 {
        let wanted = so_far.clamp(SMALL_RANGE as u64, LARGE_RANGE as u64);
        within_limit(wanted as usize, &*self.permit) as u64
    }

    /// All the bytes from `start` to `end`, which are at most a stride apart.
    pub async fn read(&self, start: u64, end: u64) -> Result<Vec<u8>, ReadError> {
        let (plugin, length) = (self.permit.plugin(), end - start);
        let failure = match Plugin::range(
            &*self.permit,
            start,
            length as u32,
            self.recorder.as_ref(),
        )
        .await
        {
            Ok(Some(range)) if range.size >= self.size => match range.bytes.len() as u64 {
                given if given == length => return Ok(range.bytes),
                given => Failure::Failed(format!("it gave {given} bytes of {length}")),
            },
            Ok(_) => return Err(replaced()),
            Err(failure) => failure,
        };
        log(plugin, &failure);
        Err(ReadError::of(&plugin.id, failure))
    }

    pub async fn read_all(&self) -> Result<Vec<u8>, ReadError> {
        let mut bytes = Vec::with_capacity(self.size as usize);
        while let start = bytes.len() as u64
            && start < self.size
        {
            let end = self.size.min(start + self.stride(self.size));
            bytes.extend(self.read(start, end).await?);
        }
        self.confirm().await?;
        Ok(bytes)
    }

    /// Fails if what was read may be from two resources, as when a log is rotated.
    pub async fn confirm(&self) -> Result<(), ReadError> {
        let head = self.read(0, self.head.len() as u64).await?;
        (head == self.head).then_some(()).ok_or_else(replaced)
    }
}

fn within_limit(length: usize, permit: &dyn Permit) -> usize {
    let half_the_limit = permit.plugin().config.limits.result.get() / 2;
    length.min(half_the_limit).max(2) & !1
}

fn log(plugin: &Plugin, failure: &Failure) {
    plugin.log().outcome(&format!("in `get-range`: {failure}"));
}

fn replaced() -> ReadError {
    ReadError::Invalid("the resource was replaced while it was being read; try again".into())
}
