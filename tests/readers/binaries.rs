//! Damaged cubins, code objects and their containers.

use warpsim::{Container, Module};

use crate::harness::{Case, Ending, fuzz};
use crate::launch::Rig;
use crate::{damage, fixture, wrap};

/// Does to one kernel of each module what `info`, `disasm`, `asm`, `check` and `run` do.
pub fn exercise(container: &Container, case: &mut Case) -> Ending {
    let mut ending = "empty".to_owned();
    for module in container.modules(None)? {
        let module = module?;
        module.globals()?;
        let Some(kernel) = case.random.choice(module.kernels()) else {
            continue;
        };
        let listing = kernel.listing();
        _ = (kernel.signature(), module.kernel(kernel.name()));
        match case.random.u8(..4) {
            0 => drop(listing.with_control().with_micro_ops()?.to_string()),
            1 => drop((listing.unsupported()?, kernel.hazards()?)),
            2 => {
                let text = module.assembly(std::slice::from_ref(&kernel));
                _ = text.transpose()?.map(Module::from_bytes);
            }
            _ => {}
        }
        ending = Rig::new(module.gpu()?, case)?.launch(&kernel, case)?;
    }
    Ok(ending)
}

fn fuzz_files(name: &str, files: &[Vec<u8>]) {
    for file in files {
        Module::from_bytes(&file[..]).unwrap();
    }
    fuzz(name, 100, |case| {
        let file = damage::bytes(&case.pick(files)[..], &mut case.random);
        exercise(&Container::open(case.save("module", file))?, case)
    });
}

#[test]
fn cubins() {
    let paths = [
        "tests/cli/listings/choose.cubin",
        "tests/kernels/bin/calls.cubin",
        "tests/kernels/bin/faults.cubin",
        "tests/kernels/bin/storage.cubin",
        "tests/checks/kernels/gallery.sm_52.cubin",
        "tests/asynchronous/kernels/tma_maps.cubin",
        "tests/matrix/bin/forms.sm_70.cubin",
    ];
    fuzz_files("cubins", &paths.map(fixture));
}

#[test]
fn code_objects() {
    let paths = [
        "tests/amd_text/files/tour.hsaco",
        "tests/amd/kernels/bin/abi-stripped.hsaco",
        "tests/amd/kernels/bin/abi-v4.hsaco",
        "tests/amd/kernels/bin/grid-gfx942.hsaco",
        "tests/kernels/bin/calls.hsaco",
        "tests/kernels/bin/faults.hsaco",
    ];
    fuzz_files("code_objects", &paths.map(fixture));
}

#[test]
fn containers() {
    let cubin = fixture("tests/cli/listings/choose.cubin");
    let object = fixture("tests/amd_text/files/tour.hsaco");
    let fatbin = |stored: &[u8], flags| wrap::fatbin(stored, flags, cubin.len());
    let lz4 = fatbin(&lz4_flex::block::compress(&cubin), wrap::LZ4);
    let bundle = [wrap::bundle_index(object.len()), object].concat();
    let zlib = miniz_oxide::deflate::compress_to_vec_zlib(&bundle, 1);
    let zlib = wrap::compressed_bundle(&zlib, 0, bundle.len());
    let files = [
        fatbin(&cubin, 0),
        fatbin(&wrap::zstandard(&cubin), wrap::ZSTANDARD),
        wrap::compressed_bundle(&wrap::zstandard(&bundle), 1, bundle.len()),
        wrap::host_object(".hip_fatbin", &zlib),
        wrap::archive(&wrap::host_object(".nv_fatbin", &lz4)),
        lz4,
        bundle,
        zlib,
    ];
    fuzz_files("containers", &files);
}
