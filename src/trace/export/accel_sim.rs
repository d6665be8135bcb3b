//! Version 3 of the format that Accel-Sim's `trace_parser.cc` reads, as its tracer would write it.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::Path;

use warpsim_isa_nvidia::Target;
use warpsim_sim::ir::{LOCAL_WINDOW, SHARED_WINDOW, Space};
use warpsim_sim::memory::Kind;
use warpsim_sim::stepper::{Stepper, Touch, WarpId};
use warpsim_traces::file::Pages;
use warpsim_traces::number::members;
use warpsim_traces::replay::{Line, Player, Timeline, lanes_of_next};
use warpsim_traces::show::Filter;

use super::folder::{Folder, whole_launches};
use crate::error::input;
use crate::{Error, Result};

/// The tracer looks at this many operands.
const MOST_OPERANDS: usize = 4;
const ZERO_REGISTER: u8 = 255;

/// Writes `kernelslist.g` and a `kernel-N.traceg` for each launch, in a new or empty folder.
pub fn accel_sim(player: &mut Player, filter: &Filter, path: &Path) -> Result<()> {
    let (launches, folder, mut list) = (
        whole_launches(player, filter)?,
        Folder::new(path)?,
        String::new(),
    );
    let mut copied = HashSet::new();
    for launch in launches {
        let mut timeline = player.timeline(launch)?;
        let header = header(&timeline)?;
        // Accel-Sim puts what the host has copied in its L2.
        for buffer in &timeline.record.buffers {
            let is_new = |run: &&Pages| matches!(run, &&Pages::Stored(blob, _) if copied.insert((buffer.address, blob)));
            if buffer.kind == Kind::Device && buffer.pages.iter().filter(is_new).count() > 0 {
                let _ = writeln!(list, "MemcpyHtoD,{:#018x},{}", buffer.address, buffer.size);
            }
        }
        let name = format!("kernel-{}.traceg", launch + 1);
        let mut file = folder.create(&name)?;
        let written = match file.write_all(header.as_bytes()) {
            Ok(()) => blocks(&mut timeline, &mut file)?,
            failure => failure,
        };
        written
            .and_then(|()| file.flush())
            .map_err(|cause| folder.blame(cause))?;
        player.finish(&mut timeline)?;
        let _ = writeln!(list, "{name}");
    }
    folder.write("kernelslist.g", &[list.as_bytes()])?;
    folder.commit()
}

fn header(timeline: &Timeline) -> Result<String> {
    let (record, target, number) = (&timeline.record, &timeline.code.target, timeline.number);
    let arch = target.module.arch();
    let Some(Target {
        number: version, ..
    }) = Target::named(arch)
    else {
        return Err(Error::Unsupported(format!(
            "Accel-Sim's format is for NVIDIA's code, and launch {number} is for {arch}"
        )));
    };
    if record.fault.is_some() {
        return Err(input!(
            "launch {number} has failed, and Accel-Sim needs each warp to exit; pick another with --launch"
        ));
    }
    let info = &target.module.kernels()[target.kernel];
    let [grid, block] = [record.grid, record.block].map(|[x, y, z]| format!("({x},{y},{z})"));
    Ok(format!(
        "-kernel name = {}\n-kernel id = {}\n-grid dim = {grid}\n-block dim = {block}\n-shmem = {}\n-nregs = {}\n\
         -binary version = {version}\n-cuda stream id = 0\n-shmem base_addr = {SHARED_WINDOW:#018x}\n\
         -local mem base_addr = {LOCAL_WINDOW:#018x}\n-nvbit version = none\n-accelsim tracer version = 3\n\
         -enable lineinfo = 0\n\n#traces format = PC mask dest_num [reg_dests] opcode src_num [reg_srcs] \
         mem_width [address_format] [addresses]\n\n",
        record.kernel.escape_debug(),
        number + 1,
        info.shared_bytes + record.shared,
        info.vector_registers,
    ))
}

/// What is the same each time that an instruction runs.
struct Form {
    offset: u64,
    /// From its destinations to its width.
    middle: String,
    is_memory: bool,
    is_generic: bool,
}

/// The number of the vector register that an operand or an address starts with.
fn register(text: &str) -> Option<u8> {
    let name = text
        .trim_start_matches([' ', '-', '+', '~', '!', '|'])
        .strip_prefix('R')?;
    match name.split(|c: char| !c.is_ascii_alphanumeric()).next()? {
        "Z" => Some(ZERO_REGISTER),
        digits => digits.parse().ok(),
    }
}

impl Form {
    /// Only a first operand is a destination, a pair is its first register, and an address is its base.
    fn of(line: &Line) -> Form {
        let opcode = line.opcode().trim_end_matches(';');
        let operands = line.text.split_once(opcode).map_or("", |it| it.1);
        let (mut written, mut read, mut is_memory) = (Vec::new(), Vec::new(), false);
        for (at, operand) in operands
            .split(',')
            .map(str::trim)
            .take(MOST_OPERANDS)
            .enumerate()
        {
            let address = operand.rsplit_once('[').map(|it| it.1);
            match address.filter(|_| operand.starts_with('[') || operand.starts_with("desc[")) {
                Some(address) => {
                    read.push(register(address).unwrap_or(ZERO_REGISTER));
                    is_memory = true;
                }
                None if at == 0 => written.extend(register(operand)),
                None => read.extend(register(operand)),
            }
        }
        let list = |numbers: Vec<u8>| {
            let names = numbers.iter().map(|number| format!(" R{number}"));
            format!("{}{}", numbers.len(), String::from_iter(names))
        };
        let bits = opcode
            .split('.')
            .find_map(|it| it.trim_start_matches('U').parse::<u32>().ok());
        let width = if is_memory {
            (bits.unwrap_or(32) / 8).max(1)
        } else {
            0
        };
        Form {
            offset: line.offset,
            middle: format!("{} {opcode} {} {width}", list(written), list(read)),
            is_memory,
            is_generic: ["LD", "ST", "ATOM"].iter().any(|it| line.is(it)),
        }
    }

    /// An address for each lane. Of a copy's two sides, it is the global one.
    fn addresses(&self, lanes: u64, touches: &[Touch]) -> Vec<u64> {
        let has_global = touches.iter().any(|it| it.space == Space::Global);
        let (mut known, mut copiers) = ([None; 32], members(lanes));
        for touch in touches
            .iter()
            .filter(|it| !has_global || it.space == Space::Global)
        {
            let window = match touch.space {
                Space::Shared if self.is_generic => SHARED_WINDOW,
                Space::Local if self.is_generic => LOCAL_WINDOW,
                _ => 0,
            };
            // A copy's pieces name no lane, and come in the order of those that have one.
            let lane = touch
                .kind
                .map_or_else(|| copiers.next(), |_| Some(touch.lane));
            known[lane.unwrap_or(touch.lane) as usize % 32].get_or_insert(window + touch.address);
        }
        // A lane with no access of its own, as in `LDSM`, adds no traffic this way.
        let first = known.iter().find_map(|it| *it).unwrap_or(0);
        members(lanes)
            .map(|lane| known[lane as usize].unwrap_or(first))
            .collect()
    }

    fn write(&self, text: &mut String, lanes: u64, touches: &[Touch]) {
        let _ = write!(text, "{:04x} {lanes:08x} {}", self.offset, self.middle);
        if self.is_memory {
            let addresses = self.addresses(lanes, touches);
            let steps = Vec::from_iter(
                addresses
                    .array_windows()
                    .map(|[a, b]| b.wrapping_sub(*a) as i64),
            );
            let is_unbroken =
                (lanes >> (lanes.trailing_zeros() % 64)).trailing_ones() == lanes.count_ones();
            let is_even = steps
                .iter()
                .all(|&step| step == steps[0] && i32::try_from(step).is_ok());
            let _ = match (addresses.first(), steps.first()) {
                (None, _) => write!(text, " 0"),
                (Some(base), Some(stride)) if is_unbroken && is_even => {
                    write!(text, " 1 {base:#x} {stride}")
                }
                (Some(base), _) => write!(text, " 2 {base:#x}")
                    .and_then(|()| steps.iter().try_for_each(|step| write!(text, " {step}"))),
            };
        }
        text.push('\n');
    }
}

/// Each warp's count of instructions, and their lines.
type Block = Vec<(u64, String)>;

/// Replays a launch, and writes its blocks in order as they leave.
fn blocks(timeline: &mut Timeline, file: &mut impl Write) -> Result<io::Result<()>> {
    let (code, warps) = (timeline.code.clone(), timeline.warps() as usize);
    let forms = Vec::from_iter(code.target.lines.iter().map(Form::of));
    let (mut open, mut next) = (BTreeMap::<u64, Block>::new(), 0);
    let failure = timeline.run(u64::MAX, |stepper: &mut Stepper, _| {
        let (id, (index, lanes)) = (stepper.machine().running(), lanes_of_next(stepper, &code));
        let block = open
            .entry(id.block)
            .or_insert_with(|| vec![(0, String::new()); warps]);
        let (count, text) = &mut block[id.warp as usize];
        stepper.observe();
        forms[code.index(index)].write(text, lanes, stepper.touches());
        *count += 1;
        let (machine, launch) = (stepper.machine(), stepper.launch());
        let has_left = |block| {
            machine.has_ended()
                || machine
                    .executed(launch, WarpId { block, warp: 0 })
                    .is_none()
        };
        while has_left(next)
            && let Some(block) = open.remove(&next)
        {
            if let Err(cause) = write_block(file, launch.block_place(next), &block) {
                return Some(cause);
            }
            next += 1;
        }
        None
    })?;
    if failure.is_none() && next != timeline.launch.blocks() {
        return Err(Error::Unsupported(format!(
            "block {next} of launch {} never ran, since another took its work, and Accel-Sim needs each one",
            timeline.number
        )));
    }
    Ok(failure.map_or(Ok(()), Err))
}

fn write_block(file: &mut impl Write, [x, y, z]: [u32; 3], block: &Block) -> io::Result<()> {
    write!(file, "#BEGIN_TB\n\nthread block = {x},{y},{z}\n\n")?;
    for (warp, (count, text)) in block.iter().enumerate() {
        writeln!(file, "warp = {warp}\ninsts = {count}\n{text}")?;
    }
    write!(file, "#END_TB\n\n")
}
