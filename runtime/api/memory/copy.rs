//! Copies and fills. Each way of describing one becomes a [`Work`], for streams and graphs alike.

use warpsim::host::{Code, Current, Fill, Handle, Kind, Result, Side, Work};

use super::Extent;
use super::shape::{Copy3d, DriverCopy2d, DriverCopy3d, PeerCopy3d, Pitched};
use crate::runtime::abi::{Call, In, On, Out, check_device};
use crate::runtime::link::Exports;

pub const TO_DEVICE: u32 = 1;
pub const TO_HOST: u32 = 2;
pub const ON_DEVICE: u32 = 3;
const BY_ADDRESS: u32 = 4;
/// HIP's copy on the device that leaves the compute units alone.
const BY_ENGINE: u32 = 1024;

/// What the device's attribute of that name says.
pub const MAX_PITCH: u32 = i32::MAX as u32;

pub fn list(exports: &mut Exports) {
    exports.queued("{cuda,hip}Memcpy{,Async}", linear);
    exports.add(
        "hipMemcpyWithStream",
        |call: Call, to, from, bytes, direction, stream| {
            linear(call, to, from, bytes, direction, On(stream))?;
            call.enter()?.synchronize_stream(call.stream(stream))
        },
    );
    exports.queued("cuMemcpy{,Async}", |call, to, from, bytes, on| {
        linear(call, to, from, bytes, BY_ADDRESS, on)
    });
    exports.queued(
        "cuMemcpyHtoD{,Async}_v2 hipMemcpyHtoD{,Async}",
        |call, to, from, bytes, on| linear(call, to, from, bytes, TO_DEVICE, on),
    );
    exports.queued(
        "cuMemcpyDtoH{,Async}_v2 hipMemcpyDtoH{,Async}",
        |call, to, from, bytes, on| linear(call, to, from, bytes, TO_HOST, on),
    );
    exports.queued(
        "cuMemcpyDtoD{,Async}_v2 hipMemcpyDtoD{,Async}",
        |call, to, from, bytes, on| linear(call, to, from, bytes, ON_DEVICE, on),
    );
    exports.queued(
        "{cuda,hip}MemcpyPeer{,Async}",
        |call, to, to_device, from, from_device, bytes, on| {
            check_device(to_device).and(check_device(from_device))?;
            linear(call, to, from, bytes, ON_DEVICE, on)
        },
    );
    exports.queued(
        "cuMemcpyPeer{,Async}",
        |call, to, _: Handle, from, _: Handle, bytes, on| {
            linear(call, to, from, bytes, ON_DEVICE, on)
        },
    );
    exports.queued(
        "{cuda,hip}MemcpyToSymbol{,Async}",
        |call, symbol, from, bytes, offset, direction, on| {
            run(call, on, |current| {
                to_symbol(call, current, symbol, from, bytes, offset, direction)
            })
        },
    );
    exports.queued(
        "{cuda,hip}MemcpyFromSymbol{,Async}",
        |call, to, symbol, bytes, offset, direction, on| {
            run(call, on, |current| {
                from_symbol(call, current, to, symbol, bytes, offset, direction)
            })
        },
    );
    exports.queued(
        "{cuda,hip}Memcpy2D{,Async}",
        |call, to, to_pitch, from, from_pitch, width, height, direction, on| {
            let (to, from) = (rows(to, to_pitch), rows(from, from_pitch));
            Code::InvalidPitchValue.unless(height <= 1 || width <= to_pitch.min(from_pitch))?;
            run(call, on, |current| {
                copy(call, current, to, from, [width, height, 1], direction)
            })
        },
    );
    exports.queued("{cuda,hip}Memcpy3D{,Async}", described::<Copy3d>);
    exports.queued("{cuda,hip}Memcpy3DPeer{,Async}", described::<PeerCopy3d>);
    exports.queued(
        "cuMemcpy2D{,Unaligned,Async}_v2 hipMemcpyParam2D{,Async} hipDrvMemcpy2DUnaligned",
        described::<DriverCopy2d>,
    );
    exports.queued(
        "cuMemcpy3D{,Async}_v2 cuMemcpy3DPeer{,Async}",
        described::<DriverCopy3d<1>>,
    );
    exports.queued("hipDrvMemcpy3D{,Async}", described::<DriverCopy3d<0>>);
    exports.add(
        "cudaMemcpyBatchAsync@13 cuMemcpyBatchAsync_v2@13000",
        |call, to, from, sizes, count, attributes, firsts, groups, stream| {
            batch(
                call,
                [to, from, sizes],
                count,
                (attributes, firsts, groups),
                Out::NULL,
                stream,
            )
        },
    );
    exports.add(
        "cudaMemcpyBatchAsync@12 {cu,hip}MemcpyBatchAsync",
        |call, to, from, sizes, count, attributes, firsts, groups, failed, stream| {
            batch(
                call,
                [to, from, sizes],
                count,
                (attributes, firsts, groups),
                failed,
                stream,
            )
        },
    );
    list_fills(exports);
}

fn list_fills(exports: &mut Exports) {
    exports.queued(
        "{cuda,hip}Memset{,Async} cuMemsetD8{_v2,Async} hipMemsetD8{,Async}",
        fill_row::<u8>,
    );
    exports.queued(
        "cuMemsetD16{_v2,Async} hipMemsetD16{,Async}",
        fill_row::<u16>,
    );
    exports.queued(
        "cuMemsetD32{_v2,Async} hipMemsetD32{,Async}",
        fill_row::<u32>,
    );
    exports.queued(
        "{cuda,hip}Memset2D{,Async} cuMemsetD2D8{_v2,Async} hipMemsetD2D8{,Async}",
        fill_rows::<u8>,
    );
    exports.queued(
        "cuMemsetD2D16{_v2,Async} hipMemsetD2D16{,Async}",
        fill_rows::<u16>,
    );
    exports.queued(
        "cuMemsetD2D32{_v2,Async} hipMemsetD2D32{,Async}",
        fill_rows::<u32>,
    );
    exports.queued(
        "{cuda,hip}Memset3D{,Async}",
        |call, to: Pitched, value: u32, Extent(extent), on| {
            let to = Side {
                address: to.address,
                pitch: to.pitch,
                rows: to.height,
            };
            run(call, on, |current| fill(current, to, extent, value, 1))
        },
    );
}

fn run(call: Call, on: On, make: impl FnOnce(&Current) -> Result<Work>) -> Result {
    let (mut current, stream) = (call.enter()?, call.stream(on.0));
    match make(&current)? {
        Work::Copy(transfer) => current.copy(stream, transfer, on != On::BLOCKING),
        // The program may read at once what the host can reach.
        Work::Fill(fill)
            if on == On::BLOCKING
                && current
                    .pointer(fill.to.address)
                    .is_some_and(|at| at.kind != Kind::Device) =>
        {
            current.submit(stream, Work::Fill(fill))?;
            current.synchronize_stream(stream)
        }
        work => current.submit(stream, work),
    }
}

fn rows(address: u64, pitch: u64) -> Side {
    Side {
        address,
        pitch,
        rows: 0,
    }
}

/// Addresses say where memory is. CUDA still checks that what is said to be on the device can be.
pub fn copy(
    call: Call,
    current: &Current,
    to: Side,
    from: Side,
    extent: [u64; 3],
    direction: u32,
) -> Result<Work> {
    Code::InvalidMemcpyDirection
        .unless(direction <= BY_ADDRESS || call.is_hip() && direction == BY_ENGINE)?;
    let is_flat = extent[1..] == [1, 1] || extent.contains(&0);
    Code::InvalidPitchValue
        .unless(is_flat || call.is_hip() || to.pitch.max(from.pitch) <= MAX_PITCH.into())?;
    // SAFETY: the API demands that the program's own memory be valid while it is copied.
    let transfer = unsafe { current.transfer(to, from, extent) }?;
    let [(_, to), (_, from)] = transfer.sides();
    let possible = (direction & TO_DEVICE == 0 || to.is_some())
        && (direction & TO_HOST == 0 || from.is_some());
    Code::InvalidValue.unless(possible || call.is_hip() || extent.contains(&0))?;
    Ok(Work::Copy(transfer))
}

pub fn row(
    call: Call,
    current: &Current,
    to: u64,
    from: u64,
    bytes: u64,
    direction: u32,
) -> Result<Work> {
    copy(
        call,
        current,
        Side::at(to),
        Side::at(from),
        [bytes, 1, 1],
        direction,
    )
}

fn linear(call: Call, to: u64, from: u64, bytes: u64, direction: u32, on: On) -> Result {
    run(call, on, |current| {
        row(call, current, to, from, bytes, direction)
    })
}

fn batch(
    call: Call,
    [to, from, sizes]: [In<u64>; 3],
    count: usize,
    groups: Groups,
    failed: Out<usize>,
    stream: Handle,
) -> Result {
    Code::InvalidValue.unless(count > 0 && call.stream(stream) != Handle::LEGACY_STREAM)?;
    failed.offer(usize::MAX);
    let waits = !call.is_hip() && reads_during_call(groups, count)?;
    (0..count).try_for_each(|index| {
        let copied = linear(
            call,
            to.at(index)?,
            from.at(index)?,
            sizes.at(index)?,
            BY_ADDRESS,
            On(stream),
        );
        copied.inspect_err(|_| failed.offer(index))
    })?;
    match waits {
        true => call.enter()?.synchronize_stream(call.stream(stream)),
        false => Ok(()),
    }
}

/// The attributes of each group of a batch's copies, as words; where each starts; and their number.
type Groups = (In<[u32; 6]>, In<usize>, usize);

/// Whether some of `count` copies must have read their sources when the call returns.
fn reads_during_call((attributes, firsts, groups): Groups, count: usize) -> Result<bool> {
    const DURING_CALL: u32 = 2;
    let mut orders = attributes.all(groups)?.iter().map(|words| words[0]);
    let firsts = firsts.all(groups)?;
    let are_groups = firsts.first() == Some(&0) && firsts.is_sorted() && firsts[groups - 1] < count;
    Code::InvalidValue
        .unless(are_groups && orders.clone().all(|order| (1..=3).contains(&order)))?;
    Ok(orders.any(|order| order == DURING_CALL))
}

fn in_symbol(current: &Current, symbol: u64, bytes: u64, offset: u64) -> Result<u64> {
    let variable = current.variable(symbol)?;
    Code::InvalidValue.unless(offset.saturating_add(bytes) <= variable.end - variable.start)?;
    Ok(variable.start + offset)
}

pub fn to_symbol(
    call: Call,
    current: &Current,
    symbol: u64,
    from: u64,
    bytes: u64,
    offset: u64,
    direction: u32,
) -> Result<Work> {
    let to = in_symbol(current, symbol, bytes, offset)?;
    Code::InvalidMemcpyDirection.unless(direction == TO_DEVICE || direction >= ON_DEVICE)?;
    row(call, current, to, from, bytes, direction)
}

pub fn from_symbol(
    call: Call,
    current: &Current,
    to: u64,
    symbol: u64,
    bytes: u64,
    offset: u64,
    direction: u32,
) -> Result<Work> {
    let from = in_symbol(current, symbol, bytes, offset)?;
    Code::InvalidMemcpyDirection.unless(direction >= TO_HOST)?;
    row(call, current, to, from, bytes, direction)
}

/// `extent`'s width is in elements.
pub fn fill(
    current: &Current,
    to: Side,
    [width, height, depth]: [u64; 3],
    value: u32,
    element: usize,
) -> Result<Work> {
    let extent = [
        width
            .checked_mul(element as u64)
            .ok_or(Code::InvalidValue)?,
        height,
        depth,
    ];
    current
        .check_fill(Fill {
            to,
            extent,
            value: value.into(),
            element,
        })
        .map(Work::Fill)
}

fn fill_row<T>(call: Call, address: u64, value: u32, count: u64, on: On) -> Result {
    fill_rows::<T>(call, address, 0, value, count, 1, on)
}

fn fill_rows<T>(
    call: Call,
    address: u64,
    pitch: u64,
    value: u32,
    width: u64,
    height: u64,
    on: On,
) -> Result {
    run(call, on, |current| {
        fill(
            current,
            rows(address, pitch),
            [width, height, 1],
            value,
            size_of::<T>(),
        )
    })
}

/// A structure that describes some work.
pub trait Describes: Copy {
    fn work(&self, call: Call, current: &Current) -> Result<Work>;
}

fn described<D: Describes>(call: Call, description: In<D>, on: On) -> Result {
    run(call, on, |current| description.get()?.work(call, current))
}
