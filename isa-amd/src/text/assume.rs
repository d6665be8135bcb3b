//! Kernels for text that describes none, such as a listing of `.text` alone.
//!
//! What a wave starts with is read off the code, by the order in which LLVM hands out SGPRs. The
//! user hears what was assumed.

use std::borrow::Cow;
use std::path::Path;

use object::elf;

use super::cursor::Result;
use super::descriptor::Settings;
use super::sections::Kind;
use super::symbols::{Value as Place, is_made_up};
use super::{Pass, nowhere};
use crate::Arch;
use crate::encoding::{Format, Instruction, Value, decode};
use crate::object::check_code_size;
use crate::table::{Action, Role, Table};

/// Kernels start at multiples of this, as does the code after a header that loads preloaded arguments.
const ENTRY_ALIGN: usize = 256;
const FLAT_SCRATCH: u32 = 102;
const MAX_USER_SGPRS: u32 = 16;
const LDS_BYTES: u32 = 64 << 10;

/// The instructions that the tables know, each with its offset.
fn instructions(arch: Arch, code: &[u8]) -> impl Iterator<Item = (usize, Instruction)> {
    let mut at = 0;
    let all = std::iter::from_fn(move || {
        let (instruction, length) = decode(
            Table::of(arch),
            code.get(at..).filter(|rest| !rest.is_empty())?,
        );
        // Padding repeats one word, maybe millions of times, and the first tells all.
        let (start, (words, _)) = (at, code[at..].as_chunks::<4>());
        let repeats = words
            .iter()
            .take_while(|&word| length == 4 && *word == words[0]);
        at += length.max(4 * repeats.count());
        Some(instruction.map(|instruction| (start, instruction)))
    });
    all.flatten()
}

/// What some code does, as far as its descriptor goes.
#[derive(Default)]
struct Usage {
    ends: bool,
    calls: bool,
    reads_its_address: bool,
    lds: bool,
    scratch: bool,
    vgprs: u32,
    agprs: u32,
    sgprs: u32,
    /// The last pair of SGPRs that is used as a pointer before it is written.
    pointer: Option<u32>,
    /// The SGPR that `flat_scratch_lo` starts from, and the wave's offset that is added to scratch addresses.
    flat_scratch: Option<u32>,
    wave_offset: Option<u32>,
    /// The SGPR after those that a header loads with arguments.
    preloaded: u32,
}

impl Usage {
    fn of(code: impl Iterator<Item = (usize, Instruction)>) -> Usage {
        let (mut usage, mut written) = (Usage::default(), 0u128);
        for (at, instruction) in code {
            let sgpr = |role| match instruction.argument(role)?.value {
                Value::Scalar(first, _) => Some(first),
                _ => None,
            };
            let initial = |role| {
                sgpr(role).filter(|&first| first < 2 * MAX_USER_SGPRS && written >> first & 1 == 0)
            };
            let action = instruction.row.action;
            usage.ends |= action == Action::End;
            usage.calls |= matches!(action, Action::Jump | Action::Call);
            usage.reads_its_address |= action == Action::GetPc;
            usage.lds |= matches!(instruction.format, Format::Ds | Format::Flat);
            usage.scratch |= matches!(instruction.format, Format::Scratch | Format::Mubuf);
            if matches!(instruction.format, Format::Smem | Format::Global) {
                usage.pointer = usage
                    .pointer
                    .max(initial(Role::Base).filter(|&first| first <= 8));
            }
            if instruction.row.name == "s_add_u32"
                && matches!(sgpr(Role::Dst), Some(0 | FLAT_SCRATCH))
                && initial(Role::Src0).is_some()
                && at < ENTRY_ALIGN
            {
                usage.wave_offset = usage.wave_offset.or(initial(Role::Src1));
                usage.flat_scratch = usage
                    .flat_scratch
                    .or(initial(Role::Src0).filter(|&first| first > 0));
            }
            let skips_header = instruction
                .number()
                .is_some_and(|words| at + 4 + 4 * words as usize == ENTRY_ALIGN);
            if instruction.row.name == "s_branch" && skips_header && usage.vgprs == 0 {
                usage.preloaded = (128 - written.leading_zeros()).min(MAX_USER_SGPRS);
            }
            for argument in instruction.arguments() {
                match argument.value {
                    Value::Vector(first, words) => usage.vgprs = usage.vgprs.max(first + words),
                    Value::Accumulator(first, words) => {
                        usage.agprs = usage.agprs.max(first + words)
                    }
                    Value::Scalar(first @ ..FLAT_SCRATCH, words) => {
                        usage.sgprs = usage.sgprs.max(first + words);
                        written |=
                            (u128::from(argument.operand.written) * ((1 << words) - 1)) << first;
                    }
                    _ => {}
                }
            }
        }
        usage
    }

    /// The descriptor's settings, and what they mean in words. `all` is the usage of the whole text.
    fn settings(&self, all: &Usage, arch: Arch) -> (Settings, String) {
        let (reach, by_buffer) = (if self.calls { all } else { self }, arch < Arch::Gfx942);
        let kernarg = self.pointer.unwrap_or(if by_buffer { 4 } else { 0 });
        let buffer = by_buffer && kernarg >= 4;
        let before = (kernarg - 4 * u32::from(buffer)).min(4) / 2;
        // Code that takes both other pointers is as a rule prepared for anything.
        let dispatch_id = self
            .flat_scratch
            .map_or(before == 2, |first| first == kernarg + 4);
        let flat_scratch = by_buffer && self.flat_scratch.is_some();
        let user = (kernarg + 2 + 2 * u32::from(dispatch_id) + 2 * u32::from(flat_scratch))
            .max(self.preloaded);
        let wave_offset = self.wave_offset.filter(|_| by_buffer && reach.scratch);
        let ids = wave_offset.map_or(3, |sgpr| sgpr.saturating_sub(user).clamp(1, 3));
        let vgprs = reach.vgprs.max(3).next_multiple_of(4);
        let mut settings = Settings::from([
            ("group_segment_fixed_size", u32::from(reach.lds) * LDS_BYTES),
            ("user_sgpr_count", user),
            ("user_sgpr_private_segment_buffer", buffer.into()),
            ("user_sgpr_dispatch_ptr", (before > 0).into()),
            ("user_sgpr_queue_ptr", (before > 1).into()),
            ("user_sgpr_kernarg_segment_ptr", 1),
            ("user_sgpr_dispatch_id", dispatch_id.into()),
            ("user_sgpr_flat_scratch_init", flat_scratch.into()),
            ("uses_dynamic_stack", (reach.scratch || self.calls).into()),
            (
                "enable_private_segment",
                (reach.scratch || self.calls).into(),
            ),
            ("system_sgpr_workgroup_id_y", (ids > 1).into()),
            ("system_sgpr_workgroup_id_z", (ids > 2).into()),
            ("system_vgpr_workitem_id", 2),
            ("next_free_vgpr", vgprs.max(reach.agprs)),
            ("next_free_sgpr", reach.sgprs),
            ("float_denorm_mode_32", 3),
        ]);
        if arch >= Arch::Gfx90a {
            settings.extend([
                ("accum_offset", vgprs),
                ("next_free_vgpr", vgprs + reach.agprs),
            ]);
        }
        let lds = if reach.lds { ", 64 KiB of LDS" } else { "" };
        let words = format!(
            "its arguments' address in s[{kernarg}:{}], workgroup ids from s{user}{lds} and clang's float mode",
            kernarg + 1
        );
        (settings, words)
    }
}

impl<'a> Pass<'a> {
    /// The code from `start` up to `end`, in the order of its addresses.
    fn code_between(&self, start: i64, end: i64) -> Cow<'_, [u8]> {
        let mut sections: Vec<_> = self.sections.of_kind(Kind::Code).collect();
        sections.sort_by_key(|section| section.0);
        let parts = sections.into_iter().map(|(address, section)| {
            let [from, to] = [start, end].map(|at| {
                at.saturating_sub(address as i64)
                    .clamp(0, section.size as i64) as usize
            });
            &section.bytes[from..to.max(from)]
        });
        let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
        match parts[..] {
            [only] => only.into(),
            _ => parts.concat().into(),
        }
    }

    /// Describes the kernels if the text does not, and gives the warnings.
    pub(super) fn assume_kernels(&mut self, path: Option<&'a Path>) -> Result<Vec<String>> {
        let is_code = |index: usize| {
            self.sections
                .all
                .get(index)
                .is_some_and(|it| it.kind == Kind::Code && it.size > 0)
        };
        let first = (0..self.sections.all.len()).find(|&index| is_code(index));
        let is_listing = self.listing.is_some();
        if first.is_none() || !self.descriptors.is_empty() && !is_listing {
            return Ok(Vec::new());
        }
        let mut labels = self.symbols.places();
        labels.retain(|(at, name, _)| at.section.is_some_and(is_code) && !is_made_up(name));
        labels.sort_by_key(|label| self.sections.address(label.0));
        let entries: Vec<_> = labels.iter().filter(|label| label.2.is_entry()).collect();
        let starts = entries.iter().map(|entry| self.sections.address(entry.0));
        let bounds: Vec<_> = starts.chain([i64::MAX]).collect();
        // One `.fill` makes more code than can be decoded quickly, so sizes are checked first.
        let lead = labels.first().filter(|label| !label.2.is_entry());
        let names = std::iter::once(lead.map_or(Kind::Code.name(), |label| label.1));
        let mut start = 0;
        for (name, &end) in names.chain(entries.iter().map(|it| it.1)).zip(&bounds) {
            check_code_size(name, self.code_between(start, end).len() as u64).map_err(nowhere)?;
            start = end;
        }
        let all = Usage::of(instructions(self.arch, &self.code_between(0, i64::MAX)));
        let mut warnings = Vec::new();
        if is_listing && all.reads_its_address {
            warnings.push("a listing has no relocations, and at most some of the data: code that uses variables may go wrong".into());
        }
        if !self.descriptors.is_empty() {
            return Ok(warnings);
        }
        let mut kernels = Vec::new();
        for (&&(at, name, _), &end) in entries.iter().zip(&bounds[1..]) {
            let start = self.sections.address(at);
            let usage = Usage::of(instructions(self.arch, &self.code_between(start, end)));
            if usage.ends && (!is_listing || start % ENTRY_ALIGN as i64 == 0) {
                kernels.push((name, at, usage.settings(&all, self.arch)));
            }
        }
        if kernels.is_empty() {
            let at = Place {
                number: 0,
                section: first,
                late: true,
            };
            let label = labels
                .iter()
                .find(|label| label.0 == at)
                .map(|label| label.1);
            let stem = path
                .and_then(Path::file_stem)
                .and_then(|stem| stem.to_str());
            let name = label
                .or(stem.filter(|stem| self.symbols.known(stem).is_none()))
                .unwrap_or("kernel");
            kernels.push((name, at, all.settings(&all, self.arch)));
        }
        for (name, at, (settings, words)) in kernels {
            self.symbols.attributes(name).binding = elf::STB_GLOBAL;
            self.symbols.attributes(name).kind = elf::STT_FUNC;
            if self.symbols.known(name).is_none() {
                self.symbols.define(name, at, true, 0..0)?;
            }
            self.sections.current = None;
            self.place_descriptor(name, at, &settings, 0..0)?;
            warnings.push(format!(
                "`{name}` has no `.amdhsa_kernel` block; assuming {words}"
            ));
        }
        Ok(warnings)
    }
}
