//! The one device, and the APIs' versions.

mod context;
mod figures;

use std::ffi::{CStr, c_char};

use warpsim::host::{Code, Result};

use crate::runtime::abi::{Call, In, Out, Text, check_device, check_flags};
use crate::runtime::link::{Exports, LIBRARIES};
use crate::runtime::session::process;
use figures::Figures;

const PCI_ADDRESS: &str = "0000:01:00.0";

pub fn list(exports: &mut Exports) {
    exports.add("{cu,hip}Init", |call: Call, flags: u32| {
        check_flags(flags, 0)?;
        process::host(call.is_hip(), true).map(drop)
    });
    exports.add("{cu,cuda}DriverGetVersion", |_, out: Out<i32>| {
        out.set(LIBRARIES[0].version)
    });
    exports.add("cudaRuntimeGetVersion", |call: Call, out: Out<i32>| {
        out.set(call.library().version)
    });
    exports.add("hip{Driver,Runtime}GetVersion", |call, out: Out<i32>| {
        out.set(hip_version(call))
    });
    exports.add(
        "{cuda,hip}GetDeviceCount cuDeviceGetCount",
        |call: Call, out: Out<i32>| {
            out.set(call.host().is_ok().into())?;
            call.host().map(drop)
        },
    );
    exports.add("{cu,hip}DeviceGet", |call, out: Out<i32>, device| {
        figures(call, device).and_then(|_| out.set(0))
    });
    exports.add("{cuda,hip}GetDevice", |call: Call, out: Out<i32>| {
        call.host().and_then(|_| out.set(0))
    });
    exports.add(
        "{cuda,hip}ChooseDevice hipChooseDeviceR0{000,600}",
        |call: Call, out: Out<i32>, wanted: In<u8>| {
            call.host().and(wanted.get()).and_then(|_| out.set(0))
        },
    );
    exports.add(
        "{cuda,hip}SetValidDevices",
        |_, devices: In<i32>, count: u32| {
            Code::InvalidValue.unless(count <= 1)?;
            let mut devices = devices.all(count as usize)?.iter();
            devices.try_for_each(|&device| check_device(device))
        },
    );
    exports.add(
        "{cu,cuda,hip}DeviceGetAttribute",
        |call: Call, out: Out<i32>, attribute, device| {
            let figures = figures(call, device)?;
            match attribute {
                // These two are pointers, to flush registers that the simulated GPU lacks.
                10005 | 10006 if call.is_hip() => out.cast().set(0usize),
                _ => out.set(figures.attribute(call.is_hip(), attribute)?),
            }
        },
    );
    exports.add(
        "cudaGetDeviceProperties@13",
        |call, out: Out<u8>, device| out.set_all(&figures(call, device)?.cuda_13),
    );
    exports.add(
        "cudaGetDeviceProperties_v2@12",
        |call, out: Out<u8>, device| out.set_all(&figures(call, device)?.cuda_12),
    );
    exports.add(
        "hipGetDevicePropertiesR0600",
        |call, out: Out<u8>, device| out.set_all(&figures(call, device)?.hip),
    );
    exports.add(
        "{cu,hip}DeviceGetName",
        |call: Call, out: Out<u8>, room: i32, device| {
            figures(call, device)?;
            out.set_text(call.host()?.gpu().product, room.max(0) as usize)
        },
    );
    exports.add(
        "{cu,hip}DeviceGetUuid cuDeviceGetUuid_v2",
        |call, out: Out<[u8; 16]>, device| out.set(figures(call, device)?.uuid),
    );
    exports.add(
        "cuDeviceTotalMem_v2 hipDeviceTotalMem",
        |call: Call, out: Out<u64>, device| {
            figures(call, device)?;
            out.set(call.host()?.room().1)
        },
    );
    exports.add(
        "{cu,hip}DeviceComputeCapability",
        |call: Call, major: Out<u32>, minor: Out<u32>, device| {
            figures(call, device)?;
            let version = call.host()?.gpu().version;
            major.set(version[0]).and(minor.set(version[1]))
        },
    );
    exports.add(
        "{cu,cuda,hip}DeviceGetPCIBusId",
        |call, out: Out<u8>, room: i32, device| {
            figures(call, device)?;
            out.set_text(PCI_ADDRESS, room.max(0) as usize)
        },
    );
    exports.add("{cu,cuda,hip}DeviceGetByPCIBusId", by_pci_address);
    exports.add(
        "{cu,cuda,hip}DeviceCanAccessPeer",
        |call, out: Out<i32>, device, peer| {
            figures(call, device)
                .and(check_device(peer))
                .and_then(|()| out.set(0))
        },
    );
    // No other device exists, and a device is not its own peer.
    exports.add("{cuda,hip}Device{En,Dis}ablePeerAccess", |call: Call| {
        call.host().and(Err::<(), _>(Code::InvalidDevice))
    });
    // With no profiler attached these do nothing on a GPU either.
    exports.add("{cu,cuda,hip}Profiler{Start,Stop}", |call: Call| {
        call.enter().map(drop)
    });
    context::list(exports);
}

fn figures(call: Call, device: i32) -> Result<&'static Figures> {
    let host = call.host()?;
    check_device(device).map(|()| Figures::of(host, call.is_hip()))
}

fn by_pci_address(call: Call, out: Out<i32>, address: Text) -> Result {
    call.host()?;
    let numbers: Vec<_> = address
        .name()?
        .split([':', '.'])
        .map(|part| u32::from_str_radix(part, 16).ok())
        .collect();
    let numbers: Vec<_> = numbers
        .into_iter()
        .collect::<Option<_>>()
        .ok_or(Code::InvalidValue)?;
    Code::InvalidDevice.unless(matches!(numbers[..], [0, 1, 0] | [0, 1, 0, 0] | [1, 0, 0]))?;
    out.set(0)
}

/// HIP's two libraries have the same symbol versions, so a linked call reaches the first of them.
/// Which one its caller was linked with is in the loader's list of what that needs.
fn hip_version(call: Call) -> i32 {
    #[repr(C)]
    struct LinkMap {
        base: usize,
        name: *const c_char,
        dynamic: *const [usize; 2],
    }
    const RTLD_DL_LINKMAP: i32 = 2;
    let [needed, strings] =
        [object::elf::DT_NEEDED, object::elf::DT_STRTAB].map(|tag| tag as usize);
    // SAFETY: `dladdr1` gives the loader's record of a loaded file, whose dynamic section ends with a
    // zero tag and has had its addresses relocated.
    let linked = unsafe {
        let (mut info, mut map) = (std::mem::zeroed(), std::ptr::null::<LinkMap>());
        let found = libc::dladdr1(
            call.caller as *const _,
            &mut info,
            (&raw mut map).cast(),
            RTLD_DL_LINKMAP,
        ) != 0;
        let entries = (0..).map_while(|index| found.then(|| *(*map).dynamic.add(index)));
        let entries = entries.take_while(|&[tag, _]| tag != 0);
        entries
            .clone()
            .find(|&[tag, _]| tag == strings)
            .and_then(|[_, table]| {
                let mut names = entries
                    .filter(|&[tag, _]| tag == needed)
                    .map(|[_, at]| CStr::from_ptr((table + at) as *const _));
                names.find_map(|name| {
                    LIBRARIES.iter().find(|ours| {
                        ours.api == call.api() && ours.soname.as_bytes() == name.to_bytes()
                    })
                })
            })
    };
    linked.unwrap_or(call.library()).version
}
