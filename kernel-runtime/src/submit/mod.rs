//! Sends each command to its device's engine, or else into the graph that is being recorded.

pub(crate) mod print_log;
mod recorder;

use std::sync::Arc;

pub(crate) use self::recorder::{HostEffects, Recorder, Recording};
use crate::{
    Device, Event, Result,
    backend::Command,
    engine::{Access, Allocation, Recorded, StreamId},
    error::Cause,
};

pub(crate) use self::sealed::{Sealed, Target};

mod sealed {
    pub trait Sealed {
        fn target(&self) -> Target<'_>;
    }

    #[derive(Clone, Copy)]
    pub struct Target<'a> {
        pub(crate) device: &'a crate::Device,
        pub(crate) stream: super::StreamId,
        pub(crate) recorder: Option<&'a std::sync::Arc<super::Recorder>>,
    }
}

impl Sealed for Device {
    #[inline]
    fn target(&self) -> Target<'_> {
        Target { device: self, stream: self.stream.as_ref().map_or(StreamId::DEFAULT, |it| it.id), recorder: None }
    }
}

impl Target<'_> {
    /// The recording that work here would join.
    #[inline]
    pub(crate) fn recording(self) -> Option<Arc<Recorder>> {
        Recorder::of_this_thread(self.device).or_else(|| self.recorder.filter(|it| it.is_open()).cloned())
    }

    pub(crate) fn refuse_recording(self, what: &'static str) -> Result<()> {
        self.recording().map_or(Ok(()), |_| Err(Cause::WhileRecording { what }.into()))
    }

    pub(crate) fn event(self) -> Result<Event> {
        self.refuse_recording("an event")?;
        Event::new(self.device, self.stream.timeline)
    }

    /// Queues a command, or records it.
    ///
    /// # Safety
    /// The command is valid as [`Command`] describes, and touches only what `uses` says, which are this device's.
    pub(crate) unsafe fn submit(self, mut command: Command, uses: &[(&Arc<Allocation>, Access)]) -> Result<()> {
        match self.recording() {
            Some(recorder) => {
                recorder
                    .push(Recorded { command, uses: uses.iter().map(|&(it, access)| (it.clone(), access)).collect() });
                Ok(())
            }
            // SAFETY: the caller's promise.
            None => unsafe {
                self.device.engine.submit(self.stream, &mut command, uses.iter().map(|it| (&**it.0, it.1)))
            },
        }
    }
}
