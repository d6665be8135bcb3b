//! What a stream or a graph can be asked to do, and doing it.

use std::any::Any;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crate::host::{Block, Code, Fill, Handle, Host, KernelCall, Product, Result, Thread, Transfer};

/// One piece of work, already checked.
#[derive(Clone)]
pub enum Work {
    /// A graph's empty node.
    Nothing,
    /// A kernel's launch.
    Kernel(Arc<KernelCall>),
    /// A copy.
    Copy(Transfer),
    /// A fill.
    Fill(Fill),
    /// A matrix product that the host computes.
    Product(Arc<Product>),
    /// A host function and its argument. It is not called after a fault.
    Call(extern "C" fn(u64), u64),
    /// A host function that hears of any fault. It cannot be captured.
    Notify(Arc<dyn Fn(Result) + Send + Sync>),
    /// A wait for a word of memory.
    Until(Condition),
    /// The recording of an event.
    Record(Handle),
    /// A wait for an event's latest recording.
    Wait(Handle),
    /// The start of an allocation's life.
    Allocate(Arc<Block>),
    /// The end of the life of the allocation at this address.
    Free(u64),
    /// A graph, as a node of another.
    Graph(Handle),
}

/// What a word of memory must come to.
#[derive(Clone, Copy)]
pub struct Condition {
    /// Where it is.
    pub address: u64,
    /// Its size, 4 or 8.
    pub bytes: usize,
    /// The test, of the word and the operand. Both come in the top bits.
    pub holds: fn(u64, u64) -> bool,
    /// The operand.
    pub value: u64,
    /// The bits of the word that count.
    pub mask: u64,
}

/// Work with its events and graphs resolved.
pub enum Step {
    Kernel(Arc<KernelCall>),
    /// With the bytes of a source that the program may reuse meanwhile.
    Copy(Transfer, Option<Vec<u8>>),
    Fill(Fill),
    Product(Arc<Product>),
    Call(extern "C" fn(u64), u64),
    Notify(Arc<dyn Fn(Result) + Send + Sync>),
    Until(Condition),
    Stamp(Arc<OnceLock<Instant>>),
    /// Only a place in the order, until which this is kept alive.
    Hold(Option<Arc<dyn Any + Send + Sync>>),
}

impl Step {
    /// Whether it is sure to end without the program's help.
    pub(crate) fn is_prompt(&self) -> bool {
        matches!(
            self,
            Self::Copy(..) | Self::Fill(_) | Self::Stamp(_) | Self::Hold(_)
        )
    }

    /// `fault` is the context's, and an error becomes that.
    pub fn perform(self, host: &Host, fault: Option<Code>, exiting: bool) -> Result {
        let memory = host.device.memory();
        match self {
            Self::Stamp(time) => drop(time.set(host.device.now())),
            Self::Hold(held) => drop(held),
            Self::Call(..) | Self::Notify(_) if exiting => {}
            Self::Notify(notify) => call_back(host, || notify(fault.map_or(Ok(()), Err))),
            _ if fault.is_some() => {}
            Self::Call(function, argument) => call_back(host, || function(argument)),
            Self::Kernel(call) => call.run(host)?,
            Self::Copy(transfer, staged) => transfer.perform(memory, staged.as_deref())?,
            Self::Fill(fill) => fill.perform(memory)?,
            Self::Product(product) => product.perform(memory)?,
            Self::Until(condition) => {
                while !condition.is_met(host)? {
                    thread::sleep(Duration::from_micros(50));
                }
            }
        }
        Ok(())
    }
}

impl Condition {
    pub(in crate::host) fn is_met(&self, host: &Host) -> Result<bool> {
        Code::InvalidValue.unless(self.address.is_multiple_of(self.bytes as u64))?;
        let mut word = [0; 8];
        host.device
            .memory()
            .read(self.address, &mut word[..self.bytes])?;
        let top = |value: u64| value << (64 - 8 * self.bytes);
        Ok((self.holds)(
            top(u64::from_le_bytes(word) & self.mask),
            top(self.value),
        ))
    }
}

fn call_back(host: &Host, function: impl FnOnce()) {
    host.show_printed();
    as_callback(function);
}

/// Runs a function of the program's, which may not call us meanwhile.
pub(crate) fn as_callback(function: impl FnOnce()) {
    Thread::with(|thread| {
        let before = thread.in_callback.replace(true);
        function();
        thread.in_callback.set(before);
    });
}
