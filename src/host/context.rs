//! Contexts: what owns streams, events, memory and modules, and what a fault spoils.

use super::{Catalog, Code, Current, Handle, Result, State, Thread};

/// A setting of a context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Each thread's stack, in bytes.
    Stack,
    /// The buffer for `printf`, in bytes. No text is lost past it.
    PrintfBuffer,
    /// The heap for `malloc`, in bytes.
    Heap,
    /// Any other setting, by a number of the caller's, and its default. It is only kept.
    Other(u32, u64),
}

#[derive(Default)]
pub(super) struct Context {
    flags: u32,
    /// Its default stream. The primary context has none while it is inactive.
    pub legacy: Handle,
    retained: u32,
    /// The first fault, after which its work is skipped.
    pub fault: Option<Code>,
    /// Whether a wait has shown the fault. Until then calls succeed, whenever the kernel ran.
    fault_shown: bool,
    limits: Vec<(Limit, u64)>,
}

impl Context {
    pub fn limit(&self, limit: Limit) -> Option<u64> {
        let set = self.limits.iter().find(|(name, _)| *name == limit);
        set.map(|&(_, value)| value)
    }
}

impl State {
    fn activate(&mut self, handle: Handle) -> Result {
        if self.contexts.find(handle)?.legacy == Handle::NULL {
            self.contexts.find_mut(handle)?.legacy = self.add_stream(handle, true, 0);
        }
        Ok(())
    }
}

impl Current {
    /// The calling thread's context, if it is alive.
    pub fn context(&self) -> Result<Handle> {
        match self.state.contexts.get(&self.context) {
            Some(context) if context.legacy != Handle::NULL => Ok(self.context),
            _ if self.context == Handle::NULL => Err(Code::InvalidContext),
            _ => Err(Code::ContextIsDestroyed),
        }
    }

    /// The context that the runtime APIs use when a thread has none.
    pub fn primary(&self) -> Handle {
        self.state.primary
    }

    /// Does what each runtime call does first: falls back on the primary context, and starts it.
    pub fn imply_context(&mut self) -> Result {
        if self.context == Handle::NULL {
            self.set_context(self.primary())?;
        }
        match self.context == self.primary() {
            true => self.state.activate(self.context),
            false => Ok(()),
        }
    }

    /// Fails if the context has shown a fault.
    pub fn check_health(&self) -> Result {
        let context = self.state.contexts.get(&self.context);
        let shown = context.filter(|context| context.fault_shown);
        shown.and_then(|context| context.fault).map_or(Ok(()), Err)
    }

    /// Ends a wait for some of a context's work: shows what it printed, and any fault.
    pub(super) fn settle(&mut self, context: Handle) -> Result {
        self.state.host.show_printed();
        let context = self.state.contexts.find_mut(context)?;
        context.fault_shown = context.fault.is_some();
        context.fault.map_or(Ok(()), Err)
    }

    /// Waits for all work, and makes every context usable again with its memory as it is. No GPU can.
    pub fn clear_faults(&mut self) {
        self.state.finish_all(None);
        self.state.host.monitor.resume();
        for context in self.state.contexts.values_mut() {
            (context.fault, context.fault_shown) = (None, false);
        }
    }

    /// Waits for all of a context's work.
    pub fn synchronize(&mut self, context: Handle) -> Result {
        self.state.forbid_if(|stream| stream.context == context)?;
        self.state.finish_all(Some(context));
        self.settle(context)
    }

    /// Makes a context, and pushes it.
    pub fn create_context(&mut self, flags: u32) -> Result<Handle> {
        let context = self.state.contexts.add(Context {
            flags,
            ..Context::default()
        });
        self.state.activate(context)?;
        self.push_context(context)?;
        Ok(context)
    }

    /// Ends a context that [`Self::create_context`] made, and pops it if it is current.
    pub fn destroy_context(&mut self, context: Handle) -> Result {
        Code::InvalidContext.unless(context != self.primary())?;
        self.empty(context)?;
        self.state.contexts.remove(&context);
        if context == self.context {
            self.pop_context()?;
        }
        Ok(())
    }

    /// Replaces the thread's current context; null pops it.
    pub fn set_context(&mut self, context: Handle) -> Result {
        self.context = match context {
            Handle::NULL => {
                Thread::with(|thread| thread.pushed.borrow_mut().pop()).unwrap_or(context)
            }
            _ => self.state.contexts.find(context).map(|_| context)?,
        };
        Thread::with(|thread| thread.context.set(self.context));
        Ok(())
    }

    /// Makes a context current, until it is popped.
    pub fn push_context(&mut self, context: Handle) -> Result {
        self.state.contexts.find(context)?;
        Thread::with(|thread| thread.pushed.borrow_mut().push(self.context));
        self.set_context(context)
    }

    /// Goes back to the context before the current one, which it returns.
    pub fn pop_context(&mut self) -> Result<Handle> {
        let popped = self.context;
        Code::InvalidContext.unless(popped != Handle::NULL)?;
        self.set_context(Handle::NULL).map(|()| popped)
    }

    /// Starts the primary context if need be, and counts one more user.
    pub fn retain_primary(&mut self) -> Result<Handle> {
        let primary = self.primary();
        self.state.activate(primary)?;
        self.state.contexts.find_mut(primary)?.retained += 1;
        Ok(primary)
    }

    /// Counts one user less, and resets the primary context after the last.
    pub fn release_primary(&mut self) -> Result {
        let primary = self.primary();
        let retained = &mut self.state.contexts.find_mut(primary)?.retained;
        *retained = retained.checked_sub(1).ok_or(Code::InvalidContext)?;
        match *retained {
            0 => self.reset_primary(),
            _ => Ok(()),
        }
    }

    /// Frees all that the primary context has, and forgets its fault.
    pub fn reset_primary(&mut self) -> Result {
        let primary = self.primary();
        self.empty(primary)?;
        Catalog::lock().evict();
        let context = self.state.contexts.find_mut(primary)?;
        *context = Context {
            retained: context.retained,
            ..Context::default()
        };
        Ok(())
    }

    fn empty(&mut self, context: Handle) -> Result {
        self.state.contexts.find(context)?;
        self.state.finish_all(Some(context));
        self.state.host.show_printed();
        let state = &mut *self.state;
        state.streams.retain(|_, stream| stream.context != context);
        state
            .captures
            .retain(|_, capture| state.streams.contains_key(&capture.origin));
        state.events.retain(|_, event| event.context != context);
        state.blocks.retain(|_, block| block.context != context);
        Catalog::lock().remove_owned(context);
        Ok(())
    }

    /// Whether a context has been started and not reset.
    pub fn is_active(&self, context: Handle) -> Result<bool> {
        Ok(self.state.contexts.find(context)?.legacy != Handle::NULL)
    }

    /// A context's flags, none of which changes anything here.
    pub fn context_flags(&mut self, context: Handle) -> Result<&mut u32> {
        Ok(&mut self.state.contexts.find_mut(context)?.flags)
    }

    /// A setting of the current context.
    pub fn limit(&self, limit: Limit) -> Result<u64> {
        let set = self.state.contexts.find(self.context()?)?.limit(limit);
        Ok(set.unwrap_or(match limit {
            Limit::Stack => 1024,
            Limit::PrintfBuffer => 1 << 20,
            Limit::Heap => self.memory().heap_limit(),
            Limit::Other(_, default) => default,
        }))
    }

    /// Changes it, for later launches.
    pub fn set_limit(&mut self, limit: Limit, value: u64) -> Result {
        let context = self.context()?;
        match limit {
            Limit::Stack => {
                Code::InvalidValue.unless(value <= self.gpu().max_local_per_thread.into())?
            }
            Limit::Heap => {
                Code::OutOfMemory.unless(value <= self.memory().capacity())?;
                self.state.finish_all(Some(context));
                self.memory().set_heap_limit(value);
            }
            _ => {}
        }
        let limits = &mut self.state.contexts.find_mut(context)?.limits;
        limits.retain(|(name, _)| *name != limit);
        limits.push((limit, value));
        Ok(())
    }
}
