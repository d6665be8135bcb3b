//! Work that is repeated holds no more memory for it.

use warpsim::{Device, Launch, Module};

use crate::{allocator, fixture, launch};

/// What a table that doubles now and then may come to hold, in all.
const SLACK: isize = 64 << 10;
/// A memory remembers this many freed regions, to name a use of one.
const WARM_UP: usize = 4096;
/// Unoptimised code does a tenth of the rounds, which still shows a leak of a few bytes in each.
const SHARE: usize = if cfg!(debug_assertions) { 10 } else { 1 };

fn holds_flat(rounds: usize, mut round: impl FnMut()) {
    (0..WARM_UP).for_each(|_| round());
    allocator::reset();
    (0..rounds / SHARE).for_each(|_| round());
    let held = allocator::held();
    assert!(held < SLACK / SHARE as isize, "{held} more bytes are held");
}

#[test]
fn launches_and_loads() {
    for path in ["cli.sm_90.cubin", "cli.gfx942.hsaco"] {
        let file = fixture(&format!("tests/cli/kernels/{path}"));
        let module = Module::from_bytes(&file[..]).unwrap();
        let mut device = Device::new(module.gpu().unwrap(), launch::options()).unwrap();
        let buffer = device.allocate("x", 4).unwrap();
        let launch = Launch::new([1; 3], [1; 3]).pointer(buffer);
        let kernel = module.kernel("poke").unwrap();
        let loaded = device.load(&module).unwrap();
        holds_flat(100_000, || {
            let outcome = device.launch(loaded, &kernel, &launch).unwrap();
            assert!(outcome.statistics.completed);
        });
        holds_flat(10_000, || {
            let module = Module::from_bytes(&file[..]).unwrap();
            let kernel = module.kernel_by_symbol(&kernel.info().name).unwrap();
            let loaded = device.load(&module).unwrap();
            let outcome = device.launch(loaded, &kernel, &launch).unwrap();
            assert!(outcome.statistics.completed);
            device.unload(loaded).unwrap();
        });
    }
}
