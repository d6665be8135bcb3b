//! Where variables are. Each vendor's compiler has its own few kinds of DWARF expression, and neither
//! keeps to the standard.

use std::collections::HashMap;
use std::ops::Range;

use gimli::{LittleEndian, Reader};
use warpsim_sim::ir::Space;
use warpsim_sim::module::{Function, Module};
use warpsim_traces::replay::symbols::{Home, Piece};

use super::{Slice, Unit};

/// LLVM ends each expression with `lit1, swap, xderef`, or another address space, whatever it is of.
fn is_space_suffix(code: &[u8]) -> bool {
    matches!(code, [0x30..=0x4f, 0x16, 0x18, ..])
}

/// For a function, each register of its PTX: which word of it is in which of SASS, and from where to
/// where in the function.
type Allocation = HashMap<Vec<u8>, Vec<(u32, String, Range<u64>)>>;

/// What is known of the function that a variable is in.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub function: Option<&'a Function>,
    /// The DWARF number of the register that its frame is found by.
    pub frame_base: Option<u64>,
    /// The variable's symbol, and its class of address if it has one.
    pub symbol: &'a str,
    pub class: Option<u64>,
}

pub(super) enum Vendor {
    /// With each function's allocation, by symbol.
    Nvidia(HashMap<Vec<u8>, Allocation>),
    /// With how far a frame's register is shifted, where it counts the bytes of a whole wave.
    Amd(u32),
}

/// `.nv_debug_info_reg_sass`, which `cuobjdump -elf` prints.
fn allocations(mut bytes: Slice) -> gimli::Result<HashMap<Vec<u8>, Allocation>> {
    let mut all = HashMap::new();
    while !bytes.is_empty() {
        let own: &mut Allocation = all
            .entry(bytes.read_null_terminated_slice()?.to_vec())
            .or_default();
        for _ in 0..bytes.read_u32()? {
            let (word, name) = (bytes.read_u32()?, bytes.read_null_terminated_slice()?);
            let (register, start, end) = (bytes.read_u32()?, bytes.read_u32()?, bytes.read_u32()?);
            let prefix = match register >> 24 {
                2 => "P",
                5 => "R",
                _ => continue,
            };
            let register = format!("{prefix}{}", register & 0xffff);
            own.entry(name.to_vec())
                .or_default()
                .push((word, register, start.into()..end.into()));
        }
    }
    Ok(all)
}

/// By the numbers in LLVM's guide to AMDGPU, for waves of 64.
fn amd_register(number: u64) -> Option<String> {
    let files = [
        ("s", 32..96, 0),
        ("s", 1088..1130, 64),
        ("v", 2560..2816, 0),
        ("a", 3072..3328, 0),
    ];
    let (prefix, range, first) = files.into_iter().find(|it| it.1.contains(&number))?;
    Some(format!("{prefix}{}", number - range.start + first))
}

/// The address from which a function of SASS has its frame, and the size of that.
fn frame(function: &Function) -> Option<(u64, i64)> {
    function.lines.iter().find_map(|line| {
        let words = Vec::from_iter(line.text.split([' ', ',']).filter(|it| !it.is_empty()));
        let adds = words.first()?.contains("ADD")
            && words.get(1) == Some(&"R1")
            && words[2..].contains(&"R1");
        let size = words.iter().filter(|_| adds).find_map(|word| {
            let (sign, digits) = word.split_once("0x")?;
            let number = u32::from_str_radix(digits, 16).ok()? as i32;
            Some(if sign == "-" {
                number
            } else {
                number.wrapping_neg()
            })
        })?;
        Some((line.address + 1, size.into()))
    })
}

impl Vendor {
    pub fn of(module: &dyn Module) -> Vendor {
        match module.arch() {
            "gfx900" | "gfx906" | "gfx908" | "gfx90a" => Vendor::Amd(6),
            arch if arch.starts_with("gfx") => Vendor::Amd(0),
            _ => {
                let table = module
                    .debug_section(".nv_debug_info_reg_sass")
                    .unwrap_or_default();
                Vendor::Nvidia(allocations(Slice::new(&table, LittleEndian)).unwrap_or_default())
            }
        }
    }

    /// Adds what an expression says for some addresses. What is not understood is left out.
    pub fn locate(
        &self,
        (unit, context): (Unit, Context),
        mut code: Slice,
        addresses: Range<u64>,
        pieces: &mut Vec<Piece>,
    ) -> Option<()> {
        let (mut found, mut start) = (Vec::<Piece>::new(), 0);
        while !code.is_empty() {
            if is_space_suffix(code.slice()) && !found.is_empty() {
                code.skip(3).ok()?;
                continue;
            }
            let whole = |home| {
                vec![Piece {
                    addresses: addresses.clone(),
                    bytes: 0..u64::MAX,
                    home,
                }]
            };
            match gimli::DwOp(code.read_u8().ok()?) {
                gimli::DW_OP_nop | gimli::DW_OP_stack_value => {}
                gimli::DW_OP_addr => found = whole(self.fixed(context, code.read_u64().ok()?)),
                gimli::DW_OP_addrx => {
                    let index = gimli::DebugAddrIndex(code.read_uleb128().ok()? as usize);
                    found = whole(self.fixed(context, unit.address(index).ok()?));
                }
                gimli::DW_OP_regx => {
                    found = self.register(context, code.read_uleb128().ok()?, &addresses)?
                }
                gimli::DW_OP_bregx => {
                    found = self.register(context, code.read_uleb128().ok()?, &addresses)?;
                    (code.read_sleb128().ok()? == 0).then_some(())?;
                }
                gimli::DW_OP_fbreg => {
                    found = vec![self.in_frame(context, code.read_sleb128().ok()?, &addresses)?]
                }
                gimli::DW_OP_constu => found = whole(Home::Constant(code.read_uleb128().ok()?)),
                gimli::DW_OP_consts => {
                    found = whole(Home::Constant(code.read_sleb128().ok()? as u64))
                }
                gimli::DwOp(literal @ 0x30..=0x4f) => {
                    found = whole(Home::Constant((literal - 0x30).into()))
                }
                gimli::DW_OP_plus_uconst => match &mut found.first_mut()?.home {
                    Home::Frame { offset, .. } => {
                        *offset = offset.wrapping_add(code.read_uleb128().ok()? as i64)
                    }
                    Home::Fixed(_, address) => {
                        *address = address.wrapping_add(code.read_uleb128().ok()?)
                    }
                    _ => return None,
                },
                gimli::DW_OP_piece => {
                    let end = code.read_uleb128().ok()?.checked_add(start)?;
                    pieces.extend(found.drain(..).map(|mut piece| {
                        piece.bytes = piece.bytes.start.saturating_add(start)
                            ..piece.bytes.end.saturating_add(start).min(end);
                        piece
                    }));
                    start = end;
                }
                _ => return None,
            }
        }
        pieces.extend(found);
        Some(())
    }

    /// The classes are those of NVIDIA's guide to PTX interoperability.
    fn fixed(&self, context: Context, address: u64) -> Home {
        match (self, context.class) {
            (Vendor::Nvidia(_), Some(6)) => Home::Fixed(Space::Local, address),
            (Vendor::Nvidia(_), Some(7)) => Home::Fixed(Space::Constant(0), address),
            (Vendor::Nvidia(_), Some(8)) => Home::Fixed(Space::Shared, address),
            _ => Home::Global(context.symbol.into()),
        }
    }

    fn register(
        &self,
        context: Context,
        number: u64,
        addresses: &Range<u64>,
    ) -> Option<Vec<Piece>> {
        let Vendor::Nvidia(allocations) = self else {
            let (addresses, home) = (addresses.clone(), Home::Register(amd_register(number)?));
            return Some(vec![Piece {
                addresses,
                bytes: 0..u64::MAX,
                home,
            }]);
        };
        // The number spells the name that the register has in the PTX.
        let name = Vec::from_iter(number.to_be_bytes().into_iter().skip_while(|&it| it == 0));
        let function = context.function?;
        let (all, first) = (
            allocations.get(function.name.as_bytes())?.get(&name)?,
            function.lines.first()?.address,
        );
        // A range runs from the instruction that writes the register to the last that reads it.
        let piece = |(word, register, range): &(u32, String, Range<u64>)| Piece {
            addresses: (first + range.start + 1).max(addresses.start)
                ..(first + range.end + 1).min(addresses.end),
            bytes: 4 * u64::from(*word)..4 * u64::from(*word) + 4,
            home: Home::Register(register.clone()),
        };
        let mut pieces = Vec::from_iter(all.iter().map(piece));
        pieces.sort_by_key(|it| it.addresses.start);
        Some(pieces)
    }

    fn in_frame(&self, context: Context, offset: i64, addresses: &Range<u64>) -> Option<Piece> {
        let (register, shift, (from, size)) = match *self {
            Vendor::Nvidia(_) => ("R1".into(), 0, frame(context.function?)?),
            Vendor::Amd(shift) => (amd_register(context.frame_base?)?, shift, (0, 0)),
        };
        Some(Piece {
            addresses: from.max(addresses.start)..addresses.end,
            bytes: 0..u64::MAX,
            home: Home::Frame {
                register,
                shift,
                offset: offset.wrapping_add(size),
            },
        })
    }
}
