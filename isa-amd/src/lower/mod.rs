//! Lowering: from decoded instructions to micro-ops.
//!
//! SGPRs keep their operand codes as numbers, with SCC after them, and accumulation registers follow
//! the VGPRs. A modifier that says something must be [taken](Lowering::modifier) by the lowering,
//! or the instruction is refused. One that [asks](Lowering::mode_bits) for a bit of MODE that is not
//! known before the run is lowered for both its values.

mod control;
mod coverage;
mod dependence;
mod float;
mod hardware;
mod host;
mod lanes;
mod matrix;
mod memory;
pub(crate) mod names;
mod operands;
mod scalar;
mod state;
mod steps;
#[cfg(test)]
mod tests;
mod vector;

use std::cell::Cell;

use warpsim_sim::alu::{Logic, Move64};
use warpsim_sim::ir::{
    Builder, Coherence, Fidelity, Flag, FlagDst, MicroOp, Program, Reg, Schedule, Scope, Src,
};
use warpsim_sim::module::Error;

pub use self::coverage::lowered_samples;
use self::hardware::{MODE, mode};
use self::operands::{pair, scalar};
use warpsim_sim::module::RegisterFile;

use self::state::{State, States};
use crate::code::{Function, Placed, reachable};
use crate::encoding::{Format, Instruction, M0, Mod};
use crate::object::{CodeObject, Kernel};
use crate::table::{Action, Role, Traits};
use crate::{LANES, launch};

/// A flag, whose 64 bits are all equal.
const SCC: Reg = Reg::Scalar(128);
const FIRST_ACCUMULATOR: u16 = 256;

pub(crate) const REGISTER_FILES: &[RegisterFile] = &[
    RegisterFile::words("v", Reg::Vector(0), 256),
    RegisterFile::words("a", Reg::Vector(FIRST_ACCUMULATOR), 256),
    RegisterFile::words("s", Reg::Scalar(0), scalar::SGPRS),
    RegisterFile::flags("vcc", Reg::Scalar(crate::encoding::VCC as u16), 1),
    RegisterFile::flags("exec", Reg::Active(0), 1),
    RegisterFile::flags("scc", SCC, 1),
    RegisterFile::words("m0", Reg::Scalar(M0 as u16), 1),
];

/// The counters of `s_waitcnt`, as a [`Schedule`] numbers them.
#[derive(Clone, Copy)]
enum Counter {
    VectorMemory,
    Export,
    /// `lgkmcnt`, which also counts scalar memory and messages.
    Lds,
}

/// Why an instruction cannot run.
type Refusal = &'static str;

/// What lowering needs to know of a kernel.
#[derive(Clone, Copy)]
struct Setting {
    /// Where the module was loaded.
    image: u64,
    vgprs: u16,
    /// The initial MODE register.
    mode: u32,
    ecc: bool,
}

/// One instruction while it is being lowered.
struct Lowering<'a> {
    b: &'a mut Builder,
    instruction: &'a Instruction,
    placed: &'a Placed<'a>,
    /// The code before it in its function, and itself.
    history: &'a [Placed<'a>],
    state: State,
    /// The bits of the state that the lowering depends on.
    asked: Cell<u64>,
    /// The temporaries that stand for indexed operands.
    copies: Vec<(Role, Reg)>,
    scope: Scope,
    setting: Setting,
    /// A bit for each [`Mod`] that has been taken into account.
    taken: u64,
}

/// Lowers a kernel and the functions that it can reach, for a module loaded at `image`.
pub(crate) fn program(object: &CodeObject, kernel: &Kernel, image: u64) -> Result<Program, Error> {
    let mut b = Builder::new(LANES);
    let entry = launch::prologue(&mut b, kernel)?;
    let descriptor = &kernel.descriptor;
    let setting = Setting {
        image,
        vgprs: descriptor.vgprs as u16,
        mode: descriptor.mode,
        ecc: object.ecc,
    };
    let mut functions = reachable(object, kernel);
    functions.sort_by_key(|function| function.address);
    lower(&mut b, &functions, setting);
    let rules = Some(dependence::rules(object.arch));
    Ok(Program {
        rules,
        read_only: crate::launch::argument_memory(kernel),
        coherence: Coherence {
            lanes_drift: false,
            marks_stores: descriptor.arch >= crate::Arch::Gfx942,
        },
        ..b.finish(entry)
    })
}

fn lower(b: &mut Builder, functions: &[Function], setting: Setting) {
    b.warp(Move64, &pair(MODE), &[Src::imm(setting.mode), Src::ZERO]);
    let states = States::new(functions, setting.mode);
    for Function { code, .. } in functions {
        for (at, placed) in code.iter().enumerate() {
            b.begin(
                placed.address,
                placed.bytes.len() as u8,
                Flag::TRUE,
                Schedule::default(),
            );
            if let Err(reason) = each_mode(b, &code[..=at], states.before(placed.address), setting)
            {
                b.refuse(reason);
            }
        }
    }
}

/// Lowers the last instruction of `history`, for each value of the unknown bits that matter to it.
fn each_mode(
    b: &mut Builder,
    history: &[Placed],
    state: State,
    setting: Setting,
) -> Result<(), Refusal> {
    let (placed, start) = (history.last().expect("it has the instruction"), b.mark());
    let instruction = placed
        .instruction
        .as_ref()
        .ok_or("the encoding is not one that warpsim knows")?;
    let mut lowering = Lowering {
        b,
        instruction,
        placed,
        history,
        state,
        asked: Cell::new(0),
        copies: Vec::new(),
        scope: scope(instruction.format),
        setting,
        taken: 0,
    };
    let result = lowering.run();
    let open = lowering.asked.get() & state.unknown;
    if open == 0 {
        return result;
    }
    b.rewind(start);
    let at = open.trailing_zeros();
    let (register, bit) = if at < 32 {
        (MODE, at)
    } else {
        (scalar(M0), at - 20)
    };
    let flag = b.flag_temp();
    b.warp(
        Logic::AND,
        &[None],
        &[register.into(), Src::imm(1 << bit), Src::ZERO],
    )
    .writing(&[FlagDst::Replace(flag)]);
    let case = |b: &mut Builder, value| {
        let (mut state, start) = (state, b.mark());
        state.set(1 << at, Some(value));
        if let Err(reason) = each_mode(b, history, state, setting) {
            b.rewind(start);
            b.push(MicroOp::Unsupported(reason.into()));
        }
    };
    let set = b.when(Flag::of(flag));
    case(b, !0);
    let clear = b.otherwise(set);
    case(b, 0);
    b.end_when(clear);
    Ok(())
}

fn scope(format: Format) -> Scope {
    match format {
        Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp | Format::Smem => {
            Scope::Warp
        }
        _ => Scope::Lanes,
    }
}

impl Lowering<'_> {
    fn run(&mut self) -> Result<(), Refusal> {
        // A message ends in control flow, which cannot be passed over.
        let can_skip = self.scope == Scope::Lanes && self.instruction.row.action != Action::Message;
        if can_skip && self.mode_bits(mode::SKIPPING) != 0 {
            return Ok(());
        }
        self.count();
        self.b.instruction().dependence = dependence::of(self.instruction);
        self.check_sources()?;
        self.read_indexed();
        self.act()?;
        self.write_indexed();
        let mut result = Ok(());
        self.instruction.modifiers(|modifier| {
            // `nt` only tells the caches what to keep.
            let taken =
                self.taken >> modifier.id as u32 & 1 == 1 || modifier.id == Mod::NonTemporal;
            if !taken && modifier.is_shown(self.instruction.word) {
                result = Err(match modifier.id {
                    Mod::Gds => "the global data share is not simulated",
                    _ => "one of its modifiers is not supported here",
                });
            }
        });
        result
    }

    fn act(&mut self) -> Result<(), Refusal> {
        match self.instruction.row.action {
            Action::Steps(steps) => self.arithmetic(steps)?,
            Action::Move => self.copy()?,
            Action::MovePair => self.move_pair(),
            Action::Swap => self.swap(),
            Action::Bitwise => self.bitwise()?,
            Action::SlidingDistance { masked } => self.sliding_distance(masked),
            Action::ShiftToBytes { signed } => self.shift_to_bytes(signed),
            Action::Narrow(packing) => self.narrow(packing),
            Action::Widen(packing) => self.widen(packing),
            Action::Matrix(product) => self.matrix(product)?,
            Action::SaveExec { table, old } => self.save_exec(table, old),
            Action::MoveRelative { destination } => self.move_relative(destination)?,
            Action::GetRegister => self.get_register()?,
            Action::SetRegister => self.set_register()?,
            Action::SetSkipping => self.set_skipping(),
            Action::Indexing(on) => self.set_indexing(on),
            Action::SetIndex => self.set_index(),
            Action::Clock => self.clock(),
            Action::ReadLane => self.read_lane(),
            Action::WriteLane => self.write_lane(),
            Action::Swizzle => self.swizzle(),
            Action::SwapRows(lanes) => self.swap_rows(lanes.into()),
            Action::Permute { backward } => self.permute(backward),
            Action::Load(transfer) => self.load(transfer),
            Action::Store(transfer) => self.store(transfer),
            Action::LoadToLds(transfer) => self.load_to_lds(transfer),
            Action::StoreFromLds => self.store_from_lds(),
            Action::LoadTexel(texel) => self.load_texel(texel),
            Action::StoreTexel(texel) => self.store_texel(texel),
            Action::LoadTransposed(bits) => self.load_transposed(bits),
            Action::LoadTwo { bytes, stride } => self.load_two(bytes, stride),
            Action::StoreTwo { bytes, stride } => self.store_two(bytes, stride),
            Action::ExchangeTwo { bytes, stride } => self.exchange_two(bytes, stride),
            Action::ExchangeMarked => self.exchange_marked(),
            Action::Combine(atomic, words) => self.combine(atomic, words),
            Action::Count(op) => self.count_lanes(op),
            Action::Atomic(atomic, words) => self.atomic(atomic, words),
            Action::Fence => self.fence(),
            Action::Branch(when) => self.branch(when),
            Action::Call | Action::Jump | Action::GetPc => self.link(),
            Action::Fork => self.fork(),
            Action::Join => self.join(),
            Action::End
            | Action::Kill
            | Action::Halt
            | Action::Trap
            | Action::Barrier
            | Action::Sleep => self.control()?,
            Action::Wait => self.wait(),
            Action::Pause => self.b.instruction().schedule.stall = (self.number() & 15) as u8 + 1,
            Action::Priority => self.b.instruction().hints.priority = Some(self.number() as u8 & 3),
            Action::Nothing => self.taken = !0,
            Action::Message => self.message()?,
            Action::Refuse(reason) => return Err(reason),
        }
        Ok(())
    }

    /// Some bits of MODE.
    fn mode_bits(&self, mask: u32) -> u32 {
        self.state_bits(mask.into()) as u32
    }

    fn state_bits(&self, mask: u64) -> u64 {
        self.asked.set(self.asked.get() | mask);
        self.state.bits & mask
    }

    /// Adds micro-ops that run only if `flag` has a bit set.
    fn when(&mut self, flag: Flag, then: impl FnOnce(&mut Self)) {
        let mark = self.b.when(flag);
        then(self);
        self.b.end_when(mark);
    }

    /// [`Lowering::when`], with others for the usual case, in which it has none.
    fn either(
        &mut self,
        flag: Flag,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let mark = self.b.when(flag);
        then(self);
        let mark = self.b.otherwise(mark);
        otherwise(self);
        self.b.end_when(mark);
    }

    fn set_lanes(&mut self, lanes: [Src; 2]) {
        self.b.warp(Move64, &pair(Reg::Active(0)), &lanes);
    }

    /// Adds micro-ops that run on other lanes than the active ones, and may change them again.
    fn with_lanes<T>(&mut self, lanes: [Src; 2], work: impl FnOnce(&mut Self) -> T) -> T {
        let saved = self.b.flag_temp();
        self.b
            .warp(Move64, &pair(saved), &operands::words::<2>(Reg::Active(0)));
        self.set_lanes(lanes);
        let result = work(self);
        self.set_lanes(operands::words(saved));
        result
    }

    fn with_all_lanes<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.with_lanes(Src::imm64(!0), work)
    }

    /// A modifier's value, or 0 if the instruction has none. The caller takes it into account.
    fn modifier(&mut self, id: Mod) -> u32 {
        self.taken |= 1 << id as u32;
        self.instruction.modifier(id) as u32
    }

    fn has(&self, traits: Traits) -> bool {
        self.instruction.row.traits.contains(traits)
    }

    fn number(&self) -> u32 {
        self.instruction.number().unwrap_or(0)
    }

    /// Notes that no manual or recording fixes this instruction's result.
    fn inferred(&mut self) {
        self.b.instruction().fidelity = Fidelity::Inferred(self.instruction.row.name);
    }

    /// Raises the counters that `s_waitcnt` must cover before the result is used.
    fn count(&mut self) {
        let bit = |counter: Counter| 1 << counter as u8;
        self.b.instruction().schedule.raises_until_written = match self.instruction.format {
            Format::Smem | Format::Ds => bit(Counter::Lds),
            Format::Flat => bit(Counter::Lds) | bit(Counter::VectorMemory),
            Format::Global | Format::Scratch | Format::Mubuf | Format::Mtbuf => {
                bit(Counter::VectorMemory)
            }
            _ => 0,
        };
    }
}
