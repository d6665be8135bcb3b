//! Loads, stores and fences.

pub(crate) mod atomic;
pub(crate) mod constant;

use warpsim_sim::alu::*;
use warpsim_sim::ir::{
    Access, Address, Async, AsyncOp, BLOCK_STRIDE, Bounds, Flag, LOCAL_WINDOW, MicroOp, Queue,
    SHARED_WINDOW, Scope, Space, Special, Src, Strength,
};

use super::{Lowered, Lowering};
use crate::abi::near;
use crate::sass::value::{Arg, Value};

/// Advice to caches.
#[rustfmt::skip]
const HINTS: &[&str] = &[
    ".EF", ".EN", ".EL", ".LU", ".EU", ".NA", ".LTC64B", ".LTC128B", ".LTC256B", ".EFL2", ".ENL2", ".ELL2", ".U",
];

/// Whether an access is ordered among blocks. Order within one multiprocessor concerns only the
/// block, whose warps already take turns. Before Ampere, weak accesses have a scope too.
pub(super) fn is_strong(l: &mut Lowering) -> bool {
    let ordered = l.has(".STRONG") || l.has(".MMIO");
    let wide = l.has(".GPU") || l.has(".SYS");
    if ordered && !wide {
        l.builder.instruction().sharing.strength = Strength::Block;
    }
    l.ignore(&[
        ".CONSTANT",
        ".WEAK",
        ".PRIVATE",
        ".CTA",
        ".SM",
        ".VC",
        ".ORDERED",
    ]);
    l.ignore(HINTS);
    // Before Volta, what goes past the multiprocessor's own cache is ordered.
    ordered && wide || l.pick(&[(".CG", ()), (".CV", ()), (".WT", ())]).is_some()
}

/// The address in the operand `arg`.
pub(super) fn address(l: &mut Lowering, arg: &Arg, space: Space) -> Lowered<Address> {
    let Value::Address(address) = arg.value else {
        return Err("it is simulated only with a plain address");
    };
    if space.is_wide() && !l.has(".E") && l.scope == Scope::Lanes {
        return Err("32-bit global addresses are not simulated");
    }
    let words = |register: crate::sass::value::Register, wide: bool| {
        register.check(1 + u8::from(wide))?;
        Ok([
            register.word(0),
            if wide { register.word(1) } else { Src::ZERO },
        ])
    };
    let mut lane = words(address.base, address.wide.unwrap_or(space.is_wide()))?;
    if address.scale != 0 {
        lane[0] = l.shifted(lane[0], Direction::Left, u32::from(address.scale) + 1);
    }
    let uniform = match address.uniform {
        Some(uniform) if !address.descriptor => words(uniform, space.is_wide())?,
        _ => [Src::ZERO; 2],
    };
    let offset = address
        .offset
        .try_into()
        .map_err(|_| "its absolute address is too high")?;
    let mut address = Address {
        space,
        lane,
        uniform,
        offset,
    };
    if space == Space::Generic && near::has_near_windows(l.arch) {
        let whole = summed(l, address);
        (address.lane, address.offset) = (near::resolve(l.builder, whole), 0);
    }
    Ok(address)
}

/// An address as one number. Only in a wide space has it a high word.
pub(super) fn summed(l: &mut Lowering, address: Address) -> [Src; 2] {
    let (is_wide, offset) = (address.space.is_wide(), i64::from(address.offset) as u64);
    let parts = [address.lane, address.uniform, Src::imm64(offset)];
    let parts = parts.into_iter().filter(|&part| part != [Src::ZERO; 2]);
    let sum = parts.reduce(|a, b| match is_wide {
        true => l.wide_value(Add64, [a, b].as_flattened()),
        false if a[0].is_vector() => [l.value(Add, &[a[0], b[0]]), Src::ZERO],
        false => [l.builder.value(Scope::Warp, Add, &[a[0], b[0]]), Src::ZERO],
    });
    let [low, high] = sum.unwrap_or([Src::ZERO; 2]);
    [low, if is_wide { high } else { Src::ZERO }]
}

/// How many bytes the instruction moves, and whether it extends their sign.
pub(super) fn size(l: &mut Lowering) -> (u8, bool) {
    #[rustfmt::skip]
    const SIZES: &[(&str, (u8, bool))] = &[
        (".U8", (1, false)), (".S8", (1, true)), (".U16", (2, false)), (".S16", (2, true)),
        (".32", (4, false)), (".64", (8, false)), (".128", (16, false)), (".256", (32, false)),
    ];
    l.pick(SIZES).unwrap_or((4, false))
}

/// The access at the address among the operands, and whether it extends a sign. One of 32 bytes
/// comes as its first 16.
fn access(l: &mut Lowering, space: Space) -> Lowered<(Access, bool)> {
    let ((bytes, signed), operands) = (size(l), l.operands::<3>());
    let is_address = |arg: &&Arg| matches!(arg.value, Value::Address(_));
    let arg = operands.into_iter().find(is_address);
    let access = Access {
        address: address(l, arg.unwrap_or(&Arg::ABSENT), space)?,
        bytes: bytes.min(16),
        align: bytes,
        bounds: Bounds::Fault,
        strong: is_strong(l) && space.is_wide(),
    };
    Ok((access, signed))
}

/// The access that starts `bytes` after `first` does, and is aligned if that is.
pub(super) fn following(first: Access, bytes: i32) -> Access {
    let offset = first.address.offset.wrapping_add(bytes);
    Access {
        address: Address {
            offset,
            ..first.address
        },
        align: if bytes == 0 { first.align } else { first.bytes },
        ..first
    }
}

/// Lanes that fail a load's own predicate get zeros.
fn load(l: &mut Lowering, space: Space) -> Lowered {
    let ([d, second], (access, signed), scope) = (l.operands(), access(l, space)?, l.scope);
    // Before Volta, the predicate only tells which memory the address is in.
    let [wanted] = l
        .flags_in(Flag::TRUE)
        .map(|it| if l.arch.is_maxwell() { Flag::TRUE } else { it });
    if wanted != Flag::TRUE && (scope == Scope::Warp || access.align == 32) {
        return Err("its own predicate is not simulated in this form");
    }
    if access.align == 32 {
        load_halves(l, access, [second, d]);
        return Ok(());
    }
    l.infer_if(wanted != Flag::TRUE, "a load's own predicate");
    l.only_where(wanted, |l| {
        l.push(MicroOp::Load {
            scope,
            access,
            dst: d.dst(),
            signed,
        })
    });
    for dst in d
        .dsts::<4>()
        .into_iter()
        .flatten()
        .filter(|_| wanted != Flag::TRUE)
    {
        l.alu(Select, &[Some(dst)], &[dst.into(), Src::ZERO])
            .reading(&[wanted]);
    }
    Ok(())
}

/// The parts of an access of 32 bytes, each with its group of registers and its first place there.
/// A mask after the operands may leave words out, and each group then holds the rest with no gaps.
fn parts(l: &Lowering, first: Access) -> Vec<(Access, usize, u8)> {
    let [_, _, _, mask] = l.operands();
    if mask.is_absent() || mask.number() == 0xff {
        return vec![(first, 0, 0), (following(first, 16), 1, 0)];
    }
    let words = (0..8).filter(|word| mask.number() >> word & 1 != 0);
    let part = |word: i32| {
        let below = (mask.number() & !(!0 << word)) >> (word & 4);
        let access = following(Access { bytes: 4, ..first }, 4 * word);
        (access, word as usize / 4, below.count_ones() as u8)
    };
    words.map(part).collect()
}

/// Loads 32 bytes into two groups of registers, which may hold the address.
pub(super) fn load_halves(l: &mut Lowering, first: Access, groups: [&Arg; 2]) {
    let loaded = [(); 2].map(|()| l.builder.temps(l.scope, 4));
    for (access, group, place) in parts(l, first) {
        l.push(MicroOp::Load {
            scope: l.scope,
            access,
            dst: Some(loaded[group].plus(place.into())),
            signed: false,
        });
    }
    for (group, loaded) in groups.into_iter().zip(loaded) {
        for (word, dst) in (0..).zip(group.dsts::<4>().into_iter().flatten()) {
            l.alu(Move, &[Some(dst)], &[loaded.plus(word).into()]);
        }
    }
}

fn store(l: &mut Lowering, space: Space) -> Lowered {
    let ([_, low, high], (access, _)) = (l.operands(), access(l, space)?);
    if access.align < 32 {
        l.push(MicroOp::Store {
            access,
            data: low.words(),
        });
        return Ok(());
    }
    for (access, group, place) in parts(l, access) {
        let mut data = [low, high][group].words();
        data.rotate_left(place.into());
        data[usize::from(access.bytes / 4)..].fill(Src::ZERO);
        l.push(MicroOp::Store { access, data });
    }
    Ok(())
}

pub(crate) fn ld(l: &mut Lowering) -> Lowered {
    load(l, Space::Generic)
}

pub(crate) fn ldg(l: &mut Lowering) -> Lowered {
    load(l, Space::Global)
}

pub(crate) fn ldl(l: &mut Lowering) -> Lowered {
    load(l, Space::Local)
}

pub(crate) fn lds(l: &mut Lowering) -> Lowered {
    load(l, Space::Shared)
}

pub(crate) fn st(l: &mut Lowering) -> Lowered {
    store(l, Space::Generic)
}

pub(crate) fn stg(l: &mut Lowering) -> Lowered {
    store(l, Space::Global)
}

pub(crate) fn stl(l: &mut Lowering) -> Lowered {
    store(l, Space::Local)
}

pub(crate) fn sts(l: &mut Lowering) -> Lowered {
    store(l, Space::Shared)
}

/// `cp.async`. Lanes that fail its own predicate copy zeros.
pub(crate) fn ldgsts(l: &mut Lowering) -> Lowered {
    let ([to, from], [reads], (bytes, _)) = (l.operands(), l.flags_in(Flag::TRUE), size(l));
    if is_strong(l) {
        return Err("an ordered copy is not simulated");
    }
    let (to, from) = (
        address(l, to, Space::Shared)?,
        address(l, from, Space::Global)?,
    );
    let ([to, _], [low, high], short) = (summed(l, to), summed(l, from), l.has(".ZFILL"));
    l.push(MicroOp::Async(Async {
        flag_in: reads,
        ..Async::new(
            AsyncOp::CopyLanes { bytes, short },
            Scope::Lanes,
            &[to, low, high],
        )
    }));
    Ok(())
}

/// Closes a group of copies, which counts on the instruction's scoreboard barrier.
pub(crate) fn ldgdepbar(l: &mut Lowering) -> Lowered {
    let commit = AsyncOp::Commit(Queue::LaneCopies);
    l.push(MicroOp::Async(Async::new(commit, Scope::Warp, &[])));
    Ok(())
}

/// Whether a generic address is in the given space.
pub(crate) fn qspc(l: &mut Lowering) -> Lowered {
    let [p, d, arg] = l.args();
    if !d.is_idle() {
        return Err("its register result is not simulated");
    }
    let address = address(l, arg, Space::Generic)?;
    let [low, high] = summed(l, address);
    let same = Compare {
        relation: Relation::EQUAL,
        signed: false,
    };
    let [local, shared] = [LOCAL_WINDOW, SHARED_WINDOW]
        .map(|window| l.test(same, &[high, Src::imm((window >> 32) as u32)]));
    // `.D` is the shared memory of any block of the cluster, and `.S` the block's own.
    let rank = l.shifted(low, Direction::Right, BLOCK_STRIDE.ilog2());
    let is_own = l.test(same, &[rank, Special::Rank.into()]);
    let tables = [
        (".L", Logic::A),
        (".S", Logic::B & Logic::C),
        (".D", Logic::B),
        (".G", !(Logic::A | Logic::B)),
    ];
    let table = l.pick(&tables).ok_or("its space is not known")?;
    l.flag_logic(p.flag_dst(), table, [local, shared, is_own]);
    Ok(())
}

pub(crate) fn membar(l: &mut Lowering) -> Lowered {
    l.ignore(&[".SC", ".ALL", ".MMIO", ".CTA", ".SM", ".PARTIAL"]);
    if l.has(".GPU") || l.has(".GL") || l.has(".SYS") || l.has(".VC") {
        l.push(MicroOp::Fence);
    }
    Ok(())
}
