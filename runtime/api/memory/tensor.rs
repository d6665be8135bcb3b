//! Tensor maps.

use warpsim::host::{Code, Result};
use warpsim::tensor_map::{BYTES, Description, Invalid, Shape, replace_address};

use crate::runtime::abi::{Call, In, Out};
use crate::runtime::link::Exports;
use crate::runtime::session::process;

type Map = Out<[u8; BYTES]>;

pub fn list(exports: &mut Exports) {
    exports.add(
        "cuTensorMapEncodeTiled",
        |call,
         out,
         kind,
         rank,
         address,
         extents,
         strides,
         tile: In<u32>,
         steps,
         interleave,
         swizzle,
         promotion,
         fill| {
            let tensor = tensor(kind, rank, address, [extents, strides], steps)?;
            let shape = Shape::Tiled(tile.all(rank as usize)?.to_vec());
            encode(
                call,
                out,
                tensor,
                shape,
                [interleave, swizzle, promotion, fill],
            )
        },
    );
    exports.add(
        "cuTensorMapEncodeIm2col",
        |call,
         out,
         kind,
         rank,
         address,
         extents,
         strides,
         lower: In<i32>,
         upper: In<i32>,
         channels,
         pixels,
         steps,
         interleave,
         swizzle,
         promotion,
         fill| {
            let tensor = tensor(kind, rank, address, [extents, strides], steps)?;
            let corner = |corner: In<i32>| {
                corner
                    .all(rank.saturating_sub(2) as usize)
                    .map(<[_]>::to_vec)
            };
            let shape = Shape::Im2col {
                lower: corner(lower)?,
                upper: corner(upper)?,
                channels,
                pixels,
            };
            encode(
                call,
                out,
                tensor,
                shape,
                [interleave, swizzle, promotion, fill],
            )
        },
    );
    exports.add(
        "cuTensorMapEncodeIm2colWide",
        |call,
         out,
         kind,
         rank,
         address,
         extents,
         strides,
         lower,
         upper,
         channels,
         pixels,
         steps,
         interleave,
         mode,
         swizzle,
         promotion,
         fill| {
            let tensor = tensor(kind, rank, address, [extents, strides], steps)?;
            let shape = Shape::Im2colWide {
                lower,
                upper,
                channels,
                pixels,
                mode,
            };
            encode(
                call,
                out,
                tensor,
                shape,
                [interleave, swizzle, promotion, fill],
            )
        },
    );
    exports.add(
        "cuTensorMapReplaceAddress",
        |call: Call, out: Map, address| {
            let mut map = out.get()?;
            replace_address(&mut map, address).map_err(|why| explain(call, why))?;
            out.set(map)
        },
    );
}

fn tensor(
    data_type: u32,
    rank: u32,
    address: u64,
    [extents, strides]: [In<u64>; 2],
    steps: In<u32>,
) -> Result<Description> {
    Code::InvalidValue.unless((1..=5).contains(&rank))?;
    let rank = rank as usize;
    Ok(Description {
        data_type,
        address,
        extents: extents.all(rank)?.to_vec(),
        strides: strides.all(rank - 1)?.to_vec(),
        steps: steps.all(rank)?.to_vec(),
        ..Description::default()
    })
}

fn encode(call: Call, out: Map, tensor: Description, shape: Shape, modes: [u32; 4]) -> Result {
    let [interleave, swizzle, promotion, fill] = modes;
    let description = Description {
        shape,
        interleave,
        swizzle,
        promotion,
        fill,
        ..tensor
    };
    let gpu = call.host()?.gpu();
    Code::NotSupported.unless(gpu.max_cluster_blocks > 0)?;
    Code::InvalidValue.unless(out.address().is_multiple_of(64))?;
    out.set(description.encode(gpu).map_err(|why| explain(call, why))?)
}

/// The code alone does not say which of many rules was broken.
fn explain(call: Call, why: Invalid) -> Code {
    process::note(format!("{} fails: {why}", call.name()));
    Code::InvalidValue
}
