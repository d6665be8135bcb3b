//! Launches on arrays that stay in the caller's memory.

use warpsim_sim::memory::Rights;

use crate::{Device, Kernel, Launch, ModuleId, Monitor, Outcome, Result, Type};

/// Memory of the host. A kernel reaches it by the same address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostArray {
    /// Where it starts.
    pub address: u64,
    /// Its size.
    pub bytes: u64,
    /// If not, a store to it faults.
    pub writable: bool,
    /// What a trace says that it holds.
    pub element: Option<Type>,
}

impl Device {
    /// [`Self::launch_with`], where the kernel can reach `arrays` too. Those that overlap count as
    /// one, which is writable if all of them are.
    ///
    /// # Safety
    /// Each can be read, and written if it says so, and no reference to it is used until this returns.
    pub unsafe fn launch_on(
        &mut self,
        arrays: &[HostArray],
        module: ModuleId,
        kernel: &Kernel,
        launch: &Launch,
        monitor: &Monitor,
    ) -> Result<Outcome> {
        let (arrays, mut lent) = (merged(arrays), 0);
        let registered = arrays.iter().try_for_each(|array| {
            let rights = if array.writable {
                Rights::ReadWrite
            } else {
                Rights::Read
            };
            let start = array.address as *mut u8;
            // SAFETY: the caller's promise, and it is freed below.
            unsafe {
                self.memory
                    .register(start, array.bytes, rights, "an array")?
            };
            lent += 1;
            if let Some(element) = array.element {
                self.declare_at(array.address, element);
            }
            Ok(())
        });
        let outcome = registered.and_then(|()| self.launch_with(module, kernel, launch, monitor));
        for array in &arrays[..lent] {
            self.memory.free(array.address).expect("it was registered");
        }
        outcome
    }
}

fn merged(arrays: &[HostArray]) -> Vec<HostArray> {
    let mut arrays = Vec::from_iter(arrays.iter().copied().filter(|array| array.bytes > 0));
    arrays.sort_unstable_by_key(|array| array.address);
    arrays.dedup_by(|next, kept| {
        let overlaps = next.address < kept.address + kept.bytes;
        if overlaps {
            kept.bytes = kept.bytes.max(next.address + next.bytes - kept.address);
            kept.writable &= next.writable;
        }
        overlaps
    });
    arrays
}
