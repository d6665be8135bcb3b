//! Where a value is kept.

use warpsim_sim::ir::{BLOCK_STRIDE, Flag, LOCAL_WINDOW, Reg, SHARED_WINDOW, Space, Src};
use warpsim_sim::stepper::{Stepper, Touch, WarpId};

use crate::Result;
use crate::file::Record;
use crate::number::Type;
use crate::replay::Code;

/// One lane of one warp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Thread {
    pub warp: WarpId,
    pub lane: u32,
}

/// A memory, and whose it is. Tensor memory is addressed as `4 * (512 * row + column)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Store {
    Global,
    Shared(u64),
    Tensor(u64),
    Local(Thread),
    Constant(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// From one of its bytes on.
    Register(Thread, Reg, u8),
    /// One lane's bit of a flag.
    Flag(Thread, Reg),
    Memory(Store, u64),
}

impl Place {
    pub fn tensor(block: u64, row: u64, column: u64) -> Place {
        Place::Memory(Store::Tensor(block), 4 * (512 * row + column))
    }

    /// The first byte of an access by a warp.
    pub fn touched(stepper: &Stepper, warp: WarpId, touch: &Touch) -> Place {
        let (lane, address, stride) = (touch.lane, touch.address, u64::from(BLOCK_STRIDE));
        match touch.space {
            Space::Global | Space::Generic => Place::Memory(Store::Global, address),
            Space::Shared => {
                let block = stepper.launch().peer(warp.block, (address / stride) as u32);
                Place::Memory(Store::Shared(block), address % stride)
            }
            Space::Local => Place::Memory(Store::Local(Thread { warp, lane }), address),
            Space::Constant(bank) => Place::Memory(Store::Constant(bank), address),
        }
    }

    /// Its block, row and column, if it is in tensor memory.
    pub fn in_tensor(self) -> Option<(u64, u64, u64)> {
        match self {
            Place::Memory(Store::Tensor(block), at) if at < 128 * 2048 => {
                Some((block, at / 2048, at / 4 % 512))
            }
            _ => None,
        }
    }

    pub fn address(self) -> Option<u64> {
        match self {
            Place::Memory(_, address) => Some(address),
            _ => None,
        }
    }

    /// What a thread's generic pointer points to.
    pub fn pointed_to(stepper: &Stepper, thread: Thread, pointer: u64) -> Place {
        let (low, stride) = (pointer & 0xffff_ffff, u64::from(BLOCK_STRIDE));
        match pointer - low {
            SHARED_WINDOW => {
                let block = stepper
                    .launch()
                    .peer(thread.warp.block, (low / stride) as u32);
                Place::Memory(Store::Shared(block), low % stride)
            }
            LOCAL_WINDOW => Place::Memory(Store::Local(thread), low),
            _ => Place::Memory(Store::Global, pointer),
        }
    }

    /// The generic pointer to it, if there is one.
    pub fn pointer(self, stepper: &Stepper) -> Option<u64> {
        let rank = |block| stepper.launch().cluster_of(block).1 as u64;
        Some(self.address()?.wrapping_add(match self {
            Place::Memory(Store::Global, _) => 0,
            Place::Memory(Store::Shared(block), _) => {
                SHARED_WINDOW + rank(block) * u64::from(BLOCK_STRIDE)
            }
            Place::Memory(Store::Local(_), _) => LOCAL_WINDOW,
            _ => return None,
        }))
    }

    /// So many bytes on.
    pub fn plus(self, bytes: u64) -> Place {
        match self {
            Place::Memory(store, address) => Place::Memory(store, address.wrapping_add(bytes)),
            Place::Register(thread, reg, byte) => {
                let at = u64::from(byte).saturating_add(bytes);
                Place::Register(thread, reg.plus((at / 4).min(1 << 12) as u16), at as u8 % 4)
            }
            Place::Flag(..) => self,
        }
    }

    /// Up to 8 bytes of it, or `None` if they do not exist now.
    pub fn get(self, stepper: &Stepper, bytes: u32) -> Option<u64> {
        let (store, address) = match self {
            Place::Register(Thread { warp, lane }, reg, byte) => {
                let word = |at| {
                    stepper
                        .source(warp, reg.plus(at).into(), lane as usize)
                        .map(u64::from)
                };
                let high = if u32::from(byte) + bytes > 4 {
                    word(1)?
                } else {
                    0
                };
                return Some((high << 32 | word(0)?) >> (8 * byte) & u64::MAX >> (64 - 8 * bytes));
            }
            Place::Flag(Thread { warp, lane }, reg) => {
                return Some(stepper.flag(warp, Flag::of(reg))? >> lane & 1);
            }
            Place::Memory(store, address) => (store, address),
        };
        let mut data = [0; 8];
        if store == Store::Global {
            stepper
                .memory()
                .read(address, &mut data[..bytes as usize])
                .ok()?;
            return Some(u64::from_le_bytes(data));
        }
        for (at, byte) in (u32::try_from(address).ok().filter(|&at| at < 1 << 31)?..)
            .zip(&mut data[..bytes as usize])
        {
            let word = match store {
                Store::Shared(block) => {
                    u32::from(*stepper.shared_bytes(block)?.get(at as usize)?) << (at % 4 * 8)
                }
                Store::Tensor(block) => {
                    stepper.tensor(block, at as usize / 2048, at as usize / 4 % 512)?
                }
                Store::Local(Thread { warp, lane }) => stepper.local(warp, lane as usize, at)?,
                Store::Constant(bank)
                    if (at as usize)
                        < stepper.launch().constants.get(usize::from(bank))?.size() =>
                {
                    stepper.source(stepper.machine().running(), Src::constant(bank, at & !3), 0)?
                }
                _ => return None,
            };
            *byte = (word >> (at % 4 * 8)) as u8;
        }
        Some(u64::from_le_bytes(data))
    }

    /// The same, or why not.
    pub fn read(self, stepper: &Stepper, bytes: u32) -> Result<u64> {
        self.get(stepper, bytes).ok_or_else(|| match self {
            Place::Register(thread, ..)
            | Place::Flag(thread, _)
            | Place::Memory(Store::Local(thread), _)
                if stepper.warp(thread.warp).is_none() =>
            {
                input!(
                    "warp {} of block {} {}",
                    thread.warp.warp,
                    thread.warp.block,
                    absence(stepper, thread.warp)
                )
            }
            Place::Register(..) | Place::Flag(..) => input!("the kernel never uses that register"),
            Place::Memory(Store::Shared(block) | Store::Tensor(block), _)
                if !stepper.blocks().contains(&block) =>
            {
                input!(
                    "block {block} {}",
                    absence(stepper, WarpId { block, warp: 0 })
                )
            }
            Place::Memory(Store::Global, address) => {
                input!("this launch has no memory at {address:#x}")
            }
            Place::Memory(_, address) => input!("{address:#x} is outside that memory"),
        })
    }

    /// As an expression would name it.
    pub fn name(self, code: &Code, record: &Record, ty: Type) -> String {
        match self {
            Place::Register(_, reg, byte) => match (ty.bytes, byte) {
                (2, 0) => format!("{}.lo", code.name(reg)),
                (2, 2) => format!("{}.hi", code.name(reg)),
                (4.., 0) => code.name(reg),
                _ => format!("{}.b{byte}", code.name(reg)),
            },
            Place::Flag(_, reg) => code.name(reg),
            Place::Memory(Store::Global, address) => {
                let element = record.buffer_at(address).and_then(|buffer| {
                    let start = buffer.address.to_le_bytes();
                    let argument = record.arguments.iter().position(|it| *it == start);
                    let name = buffer
                        .name()
                        .filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
                    let name = name
                        .map(str::to_owned)
                        .or(argument.map(|at| format!("arg{at}")))?;
                    let size: u64 = pointee(code, record, buffer.address, argument).bytes.into();
                    let offset = address - buffer.address;
                    (offset % size == 0 && size == u64::from(ty.bytes))
                        .then(|| format!("{name}[{}]", offset / size))
                });
                element.unwrap_or_else(|| format!("global[{address:#x}]"))
            }
            Place::Memory(Store::Shared(_), address) => format!("shared[{address:#x}]"),
            Place::Memory(Store::Local(_), address) => format!("local[{address:#x}]"),
            Place::Memory(Store::Constant(bank), address) => {
                format!("constant[{bank}][{address:#x}]")
            }
            Place::Memory(Store::Tensor(_), at) => {
                let part = ["", ".b1", ".hi", ".b3"][at as usize % 4];
                format!("tmem[{}][{}]{part}", at / 2048, at / 4 % 512)
            }
        }
    }
}

/// The type of the elements at an address: as the buffer was declared, or else as the parameter was.
pub fn pointee(code: &Code, record: &Record, address: u64, argument: Option<usize>) -> Type {
    let declared = record
        .buffer_at(address)
        .and_then(|buffer| buffer.element.as_deref());
    let parameter = argument.and_then(|at| *code.target.parameters.get(at)?);
    // Raw files are declared as bytes.
    let name = declared
        .filter(|&name| name != "u8")
        .or(parameter)
        .or(declared);
    name.map_or(Type::B32, |name| Type::named(name).unwrap_or(Type::U8))
}

/// What is said of a warp whose block has left.
pub const GONE: &str = "has exited with its block";

/// Why a warp has no state.
pub fn absence(stepper: &Stepper, warp: WarpId) -> &'static str {
    match stepper.machine().executed(stepper.launch(), warp) {
        Some(_) => "has not started",
        None => GONE,
    }
}
