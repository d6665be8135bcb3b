//! The functions that the host provides to kernels.

pub mod format;

use format::Values;

use super::{Step, handler};
use crate::ir::{Host, HostCall, HostFunction, MicroOp, Space};
use crate::machine::{Context, Pause};
use crate::memory::{Kind, Memory, racy};
use crate::simd::{Simd, lanes_of};
use crate::{AccessKind, Assertion, BadAccess, Cause};

/// Strings are cut off after this many bytes.
const LONGEST_STRING: usize = 1 << 20;

handler! {
    scalar Call |mut step| {
        let MicroOp::Host(call) = step.micro_op() else { unreachable!() };
        if call.is_ordered() {
            if !step.context().await_turn() {
                return step.pause(Pause::Stopped);
            }
            step.context().observe(None);
        }
        let (mut failed, mut lanes) = (Vec::new(), 0);
        for lane in lanes_of(step.mask) {
            match call_for(&mut step, call, lane) {
                Ok(Callers::Each) => {}
                Ok(Callers::First) => break,
                Err(Cause::Assertion(one)) => {
                    failed.extend(one);
                    lanes |= 1 << lane;
                }
                Err(cause) => return step.fault(cause, 1 << lane),
            }
        }
        if lanes == 0 { step.next() } else { step.fault(Cause::Assertion(failed), lanes) }
    }
}

/// Which of the active lanes make a call.
enum Callers {
    Each,
    First,
}

fn call_for<S: Simd, const W: usize>(
    step: &mut Step<S, W>,
    call: &HostCall,
    lane: usize,
) -> Result<Callers, Cause> {
    let (target, registers) = (step.wide(0, lane), step.registers());
    let found = call.functions.iter().find(|found| found.0 == target);
    let (_, function) = found.ok_or(Cause::BadJump { target })?;
    let word = |at: usize| u64::from(step.row(registers[at])[lane]);
    let arguments = [0, 2, 4, 6].map(|at| word(at) | word(at + 1) << 32);
    let thread = step.thread(lane);
    let mut caller = Caller {
        context: step.context(),
        lane,
        values: arguments[1],
    };
    let result = match *function {
        HostFunction::Print => caller.print(arguments[0])?,
        HostFunction::FailAssertion => {
            return Err(Cause::Assertion(vec![caller.assertion(thread, arguments)?]));
        }
        HostFunction::Allocate { aligned } => {
            // A region is aligned to its size, rounded up to a power of two.
            let bytes = arguments[0].max(if aligned { arguments[1] } else { 0 });
            let memory = caller.context.job.memory;
            let address = memory.allocate_as(Kind::Heap, bytes, "a `malloc` by a kernel");
            if let (Ok(address), Some(_)) = (&address, caller.context.job.observer) {
                memory.leave_undefined(*address, bytes);
            }
            address.unwrap_or(0)
        }
        HostFunction::Free => caller.free(arguments[0]).map(|()| 0)?,
        HostFunction::Request(service) => {
            let threads = (0..W).map(|lane| step.thread(lane)).collect();
            let context = step.context();
            (service.answer)(&mut Server { context, threads }, arguments)?
        }
        HostFunction::Missing(ref name) => {
            return Err(Cause::Unsupported(format!(
                "it calls {name}, which is not in the module and is not simulated"
            )));
        }
    };
    let (callers, answered) = match function {
        HostFunction::Request(_) => (Callers::First, step.mask),
        _ => (Callers::Each, 1 << lane),
    };
    for lane in lanes_of(answered) {
        step.row_mut(registers[0])[lane] = result as u32;
        step.row_mut(registers[1])[lane] = (result >> 32) as u32;
    }
    Ok(callers)
}

/// The host, as a vendor's runtime sees it.
struct Server<'c, 'a> {
    context: &'c mut Context<'a>,
    threads: Vec<[u32; 3]>,
}

impl Host for Server<'_, '_> {
    fn memory(&self) -> &Memory {
        self.context.job.memory
    }

    fn print(&self, text: &[u8]) {
        self.context.job.monitor.console.print(text);
    }

    fn free(&mut self, address: u64) -> Result<(), Cause> {
        release(self.context, address)
    }

    fn thread(&self, lane: usize) -> [u32; 3] {
        self.threads[lane]
    }

    fn poll(&mut self) {
        self.context.observe(Some(0));
    }
}

fn release(context: &mut Context, address: u64) -> Result<(), Cause> {
    let freed = context.job.memory.free(address);
    freed.map_err(|_| Cause::BadFree { address })?;
    context.note_free();
    Ok(())
}

/// One lane in a call.
struct Caller<'c, 'a> {
    context: &'c mut Context<'a>,
    lane: usize,
    /// The address after the last value that was printed.
    values: u64,
}

impl Caller<'_, '_> {
    /// Loads 1, 4 or 8 bytes at a generic address.
    fn load(&mut self, address: u64, bytes: u8) -> Result<u64, Cause> {
        let kind = AccessKind::Load;
        let place = self.context.touch(Space::Generic, address, self.lane, kind);
        if !place.holds(0, bytes) {
            return Err(Cause::OutOfBounds(BadAccess {
                kind,
                space: place.space,
                address: place.address,
                bytes,
            }));
        }
        // SAFETY: it exists.
        let byte = |at| u64::from(unsafe { racy::read_byte(place.byte(at)) });
        Ok((0..bytes).map(|at| byte(at) << (8 * at)).sum())
    }

    fn print(&mut self, format: u64) -> Result<u64, Cause> {
        if format == 0 {
            return Ok(u64::MAX);
        }
        let format = self.string(format, usize::MAX)?;
        let (text, count) = format::format(&format, self)?;
        self.context.job.monitor.console.print(&text);
        Ok(count.into())
    }

    fn assertion(&mut self, thread: [u32; 3], arguments: [u64; 4]) -> Result<Assertion, Cause> {
        let mut text = |at: usize| match arguments[at] {
            0 => Ok::<_, Cause>(String::new()),
            address => Ok(String::from_utf8_lossy(&self.string(address, usize::MAX)?).into()),
        };
        Ok(Assertion {
            thread,
            expression: text(0)?,
            file: text(1)?,
            line: arguments[2] as u32,
            function: text(3)?,
        })
    }

    fn free(&mut self, address: u64) -> Result<(), Cause> {
        match self.context.job.memory.find(address) {
            Some(region) if region.kind == Kind::Heap => release(self.context, address),
            _ if address == 0 => Ok(()),
            _ => Err(Cause::BadFree { address }),
        }
    }

    /// The bytes at `address` before a zero, up to `most` of them.
    fn string(&mut self, address: u64, most: usize) -> Result<Vec<u8>, Cause> {
        let offsets = 0..most.min(LONGEST_STRING) as u64;
        let bytes = offsets.map(|at| Ok(self.load(address.wrapping_add(at), 1)? as u8));
        bytes.take_while(|byte| *byte != Ok(0)).collect()
    }
}

impl Values for Caller<'_, '_> {
    type Error = Cause;
    const MOST: u32 = 32;

    fn next(&mut self, bytes: u8) -> Result<u64, Cause> {
        let size = u64::from(bytes);
        let address = self.values.wrapping_add(size - 1) & !(size - 1);
        self.values = address.wrapping_add(size);
        self.load(address, bytes)
    }

    fn next_string(&mut self, most: usize) -> Result<Option<Vec<u8>>, Cause> {
        let address = Some(self.next(8)?).filter(|&address| address != 0);
        address.map(|at| self.string(at, most)).transpose()
    }
}
