//! Allocations, and what is known of a pointer.

mod hint;
pub(super) mod mapped;
mod pool;
pub(super) mod transfer;

use std::ops::Range;
use std::sync::Arc;

use warpsim_sim::memory::{ARENA, Memory, MemoryError};

pub use hint::Hint;
pub(super) use hint::Hints;
pub(super) use pool::Pools;
pub use pool::{Pool, Usage};

use super::{Catalog, Code, Current, Handle, Kind, Result, Rights, Work};

/// An allocation. It is freed when the program, queued work and graphs have all let go of it.
pub struct Block {
    memory: &'static Memory,
    addresses: Range<u64>,
    kind: Kind,
    pub(super) context: Handle,
    flags: u32,
    pool: Option<Arc<Pool>>,
}

/// What lies at an address.
#[derive(Clone, Debug)]
pub struct Pointer {
    /// The whole allocation.
    pub addresses: Range<u64>,
    /// Its kind.
    pub kind: Kind,
    /// What kernels may do with it.
    pub rights: Rights,
    /// A number that no other allocation ever has.
    pub id: u64,
    /// Its context.
    pub context: Handle,
    /// The flags that it was made with.
    pub flags: u32,
    /// Its pool, or null.
    pub pool: Handle,
}

impl Block {
    /// Where it starts.
    pub fn address(&self) -> u64 {
        self.addresses.start
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.memory
            .free(self.address())
            .expect("only its block frees an allocation");
        if let Some(pool) = &self.pool {
            pool.usage().used -= self.size();
        }
    }
}

impl Current {
    fn block(&self, context: Handle, address: u64, bytes: u64, kind: Kind) -> Block {
        Block {
            memory: self.memory(),
            addresses: address..address + bytes,
            kind,
            context,
            flags: 0,
            pool: None,
        }
    }

    fn new_block(&self, context: Handle, kind: Kind, bytes: u64) -> Result<Block> {
        let label = match kind {
            Kind::Managed => "a managed allocation",
            Kind::Pinned => "a pinned allocation",
            _ => "an allocation",
        };
        let address = self.memory().allocate_as(kind, bytes, label)?;
        // The host may write any other kind behind our back.
        if kind == Kind::Device && self.state.host.device.is_checking() {
            self.memory().leave_undefined(address, bytes);
        }
        Ok(self.block(context, address, bytes, kind))
    }

    fn keep(&mut self, mut block: Block, flags: u32) -> u64 {
        let address = block.address();
        block.flags = flags;
        self.state.blocks.insert(address, Arc::new(block));
        address
    }

    /// Allocates zeros of device, managed or pinned memory. The flags are only kept.
    pub fn allocate(&mut self, kind: Kind, bytes: u64, flags: u32) -> Result<u64> {
        let context = self.context()?;
        self.state.forbid_by_mode()?;
        let block = self.new_block(context, kind, bytes).or_else(|code| {
            // Queued work may be all that keeps some memory.
            code.unless(bytes <= self.memory().capacity())?;
            self.state.finish_all(Some(context));
            self.new_block(context, kind, bytes)
        })?;
        Ok(self.keep(block, flags))
    }

    /// Lets kernels reach the program's own memory, until it is [freed](Self::free).
    ///
    /// # Safety
    /// It allows `rights` for that long.
    pub unsafe fn register(
        &mut self,
        start: *mut u8,
        bytes: u64,
        rights: Rights,
        flags: u32,
    ) -> Result {
        let (context, address) = (self.context()?, start as u64);
        self.state.forbid_by_mode()?;
        // SAFETY: the caller's promise; freeing waits for launches.
        match unsafe {
            self.memory()
                .register(start, bytes, rights, "registered memory")
        } {
            Err(MemoryError::Occupied { .. }) if !ARENA.contains(&address) => {
                return Err(Code::HostMemoryAlreadyRegistered);
            }
            other => other?,
        }
        self.keep(self.block(context, address, bytes, Kind::Registered), flags);
        Ok(())
    }

    fn owner(&self, address: u64, kinds: &[Kind]) -> Result<Handle> {
        let block = self
            .state
            .blocks
            .get(&address)
            .filter(|block| kinds.contains(&block.kind));
        block.map(|block| block.context).ok_or(Code::InvalidValue)
    }

    /// Waits for its context's work, and frees an allocation of one of these kinds. That succeeds
    /// after a fault too, since frameworks free memory in destructors, which cannot fail.
    pub fn free(&mut self, address: u64, kinds: &[Kind]) -> Result {
        let context = self.owner(address, kinds)?;
        self.state.forbid_by_mode()?;
        self.state.finish_all(Some(context));
        let _later = self.settle(context);
        self.state
            .blocks
            .remove(&address)
            .map(drop)
            .ok_or(Code::InvalidValue)
    }

    /// Frees device memory in a stream's order.
    pub fn free_in(&mut self, stream: Handle, address: u64) -> Result {
        let info = self.stream(stream)?;
        match self.is_captured(info.handle) {
            true => Code::InvalidValue.unless(
                self.pointer(address)
                    .is_some_and(|at| at.addresses.start == address),
            )?,
            false => drop(self.owner(address, &[Kind::Device, Kind::Pinned, Kind::Managed])?),
        }
        self.submit(stream, Work::Free(address))
    }

    /// What lies at an address, unless that is pageable memory or nothing.
    pub fn pointer(&self, address: u64) -> Option<Pointer> {
        let region = self
            .memory()
            .find(address)
            .filter(|region| region.kind != Kind::Reserved)?;
        let block = self.state.blocks.get(&region.address);
        let pool = block.and_then(|block| block.pool.as_ref());
        let managed = region.kind == Kind::Module && Catalog::lock().is_managed(region.address);
        Some(Pointer {
            addresses: region.address..region.address + region.size,
            kind: if managed { Kind::Managed } else { region.kind },
            rights: region.rights,
            id: region.id,
            context: block.map_or(self.primary(), |block| block.context),
            flags: block.map_or(0, |block| block.flags),
            pool: pool.map_or(Handle::NULL, |pool| pool.handle),
        })
    }
}
