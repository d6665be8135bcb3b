//! Events: places in a stream's order, with the host's time when they were reached.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::capture::Capturing;
use super::queue::Ticket;
use super::stream::StreamInfo;
use super::work::{Step, Work};
use crate::host::{Code, Current, Handle, Result};

/// The least time between two events. Programs divide by it.
const RESOLUTION: Duration = Duration::from_nanos(32);

pub struct Event {
    pub context: Handle,
    timed: bool,
    pub recording: Recording,
}

#[derive(Clone)]
pub enum Recording {
    Never,
    Queued(Ticket, Arc<OnceLock<Instant>>),
    Captured(Capturing),
}

impl Current {
    /// Makes an event in the current context.
    pub fn create_event(&mut self, timed: bool) -> Result<Handle> {
        let context = self.context()?;
        Ok(self.state.events.add(Event {
            context,
            timed,
            recording: Recording::Never,
        }))
    }

    /// Ends an event. Queued waits for it still hold.
    pub fn destroy_event(&mut self, event: Handle) -> Result {
        self.state.events.take(event).map(drop)
    }

    /// Fails unless this is an event.
    pub fn check_event(&self, event: Handle) -> Result {
        self.state.events.find(event).map(drop)
    }

    /// Records an event in a stream. A capture keeps only its place, unless it is `external`.
    pub fn record(&mut self, event: Handle, stream: Handle, external: bool) -> Result {
        let context = self.state.events.find(event)?.context;
        let info = self.use_stream(stream)?;
        Code::InvalidHandle.unless(context == info.context)?;
        match self.place_in_capture(info.handle)? {
            Some(place) if !external => {
                self.state.events.find_mut(event)?.recording = Recording::Captured(place);
                Ok(())
            }
            None if external => Err(Code::IllegalState),
            _ => self.submit(stream, Work::Record(event)),
        }
    }

    /// Makes a stream's later work wait for an event. A captured one draws it into the capture.
    pub fn wait_for(&mut self, event: Handle, stream: Handle, external: bool) -> Result {
        let recording = self.state.events.find(event)?.recording.clone();
        let info = self.use_stream(stream)?;
        match (recording, self.is_captured(info.handle)) {
            (_, false) if external => Err(Code::IllegalState),
            (_, true) if external => self.submit(stream, Work::Wait(event)),
            (Recording::Never, _) => Ok(()),
            (Recording::Captured(_), _) if stream == Handle::LEGACY_STREAM => {
                Err(Code::StreamCaptureImplicit)
            }
            (Recording::Captured(place), _) => self.join(info.handle, place),
            (Recording::Queued(..), true) => {
                let isolated = self.state.forbid_in(info.handle);
                isolated.map_err(|_| Code::StreamCaptureIsolation)
            }
            (Recording::Queued(..), false) => self.follow(info, event),
        }
    }

    pub(super) fn stamp(&mut self, stream: StreamInfo, event: Handle) -> Result {
        let time = Arc::new(OnceLock::new());
        let recording = Recording::Queued(self.state.queue.next(), Arc::clone(&time));
        self.state.events.find_mut(event)?.recording = recording;
        self.push(stream, Step::Stamp(time), None).map(drop)
    }

    pub(super) fn follow(&mut self, stream: StreamInfo, event: Handle) -> Result {
        if let Recording::Queued(ticket, _) = self.state.events.find(event)?.recording {
            self.push(stream, Step::Hold(None), Some(ticket))?;
        }
        Ok(())
    }

    /// Waits until an event has been reached.
    pub fn synchronize_event(&mut self, event: Handle) -> Result {
        let (context, ticket) = self.locate(event)?;
        self.state.finish(ticket.as_slice());
        self.settle(context)
    }

    /// Fails with [`Code::NotReady`] until an event has been reached.
    pub fn query_event(&mut self, event: Handle) -> Result {
        let (context, ticket) = self.locate(event)?;
        Code::NotReady.unless(self.state.poll(ticket.as_slice()))?;
        self.settle(context)
    }

    fn locate(&mut self, event: Handle) -> Result<(Handle, Option<Ticket>)> {
        let event = self.state.events.find(event)?;
        match event.recording {
            Recording::Never => Ok((event.context, None)),
            Recording::Queued(ticket, _) => Ok((event.context, Some(ticket))),
            Recording::Captured(Capturing { capture, .. }) => {
                self.state
                    .captures
                    .find_mut(capture)
                    .map_err(|_| Code::InvalidValue)?
                    .spoiled = true;
                Err(Code::CapturedEvent)
            }
        }
    }

    /// The milliseconds from one event to another, which are never zero.
    pub fn elapsed(&mut self, start: Handle, end: Handle) -> Result<f32> {
        let mut times = Vec::new();
        for handle in [start, end] {
            self.locate(handle)?;
            let event = self.state.events.find(handle)?;
            match &event.recording {
                Recording::Queued(_, time) if event.timed => times.push(Arc::clone(time)),
                _ => return Err(Code::InvalidHandle),
            }
        }
        self.query_event(start)
            .and_then(|()| self.query_event(end))?;
        let (Some(&start), Some(&end)) = (times[0].get(), times[1].get()) else {
            return Err(Code::NotReady);
        };
        let milliseconds = |time: Duration| (time.max(RESOLUTION).as_secs_f64() * 1e3) as f32;
        Ok(match end.checked_duration_since(start) {
            Some(forwards) => milliseconds(forwards),
            None => -milliseconds(start - end),
        })
    }
}
