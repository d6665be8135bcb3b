//! The core, on instructions that no compiler would write and on addresses that no program would.

use std::fmt::Write;
use std::ops::Range;

use fastrand::Rng;
use object::{Object, ObjectSection, ObjectSymbol};
use warpsim::{Container, Module, TextOptions, gpus};
use warpsim_isa_nvidia::sass;

use crate::fixtures;
use crate::harness::{Case, fuzz};
use crate::launch::Rig;

/// A few instructions of each form that `arch` has, as lines of text.
pub fn samples(arch: &str, random: &mut Rng) -> Vec<String> {
    let random = || random.u64(..);
    if let Ok(arch) = arch.parse::<sass::Arch>() {
        let words = sass::sample(arch, 4, random).into_iter();
        let decoded = words.filter_map(|word| sass::decode(arch, word, 0));
        return decoded.map(|it| it.to_string()).collect();
    }
    let mut all = warpsim_isa_amd::Arch::ALL.into_iter();
    let arch = all.find(|it| it.name() == arch).unwrap();
    let samples = warpsim_isa_amd::samples(arch, 2, random);
    // As words, they need not keep to the rules that an assembler holds text to.
    let line = |sample: warpsim_isa_amd::Sample| {
        let bytes = Vec::from_iter(sample.code.iter().map(u8::to_string));
        format!(".byte {} ; {}", bytes.join(","), sample.text)
    };
    samples.into_iter().map(line).collect()
}

/// The registers of one file that some text names, with the three after each.
fn named(text: &str, file: &str, count: u32) -> Vec<Range<u32>> {
    let words = text.replace(&format!(" {file}["), &format!(" {file}"));
    let words = words.split(|c: char| !c.is_ascii_alphanumeric());
    let numbers = words.filter_map(|word| word.strip_prefix(file)?.parse().ok());
    numbers.map(|it: u32| it..count.min(it + 4)).collect()
}

/// A file of registers: its letters, its size, a move, and what adds a multiple of the lane's number.
type File = (&'static str, u32, &'static str, &'static str);

/// A kernel that gives wild values to the registers which `body` names, and then runs that.
fn program(arch: &str, body: &[&String], rig: &Rig, case: &mut Case) -> String {
    let is_maxwell = arch.parse().is_ok_and(sass::Arch::is_maxwell);
    let mov = if is_maxwell { "MOV32I" } else { "MOV" };
    let (start, files, wait, end): (_, [File; 2], _, _) = match arch.starts_with("sm_") {
        true => (
            "S2R R254, SR_LANEID",
            [("R", 254, mov, "LEA #, R254, #, @"), ("UR", 63, "UMOV", "")],
            "",
            "EXIT",
        ),
        false => (
            "v_mov_b32 v255, v0\ns_mov_b32 m0, 8",
            [
                ("v", 255, "v_mov_b32", "v_lshl_add_u32 #, v255, @, #"),
                ("s", 100, "s_mov_b32", ""),
            ],
            "s_waitcnt 0\ns_nop 15\ns_nop 15\n",
            "s_endpgm",
        ),
    };
    let mut text = format!("{start}\n");
    for instruction in body {
        for (file, count, mov, spread) in files {
            for registers in named(instruction, file, count) {
                let words =
                    [rig.wild(case), rig.wild(case)].map(|it| [it as u32, (it >> 32) as u32]);
                for (number, word) in registers.clone().zip(words.as_flattened()) {
                    writeln!(text, "{mov} {file}{number}, {word:#x}").unwrap();
                }
                if !spread.is_empty() && !registers.is_empty() && case.random.bool() {
                    let shift = case.pick(&["0", "2", "2", "3", "4", "7", "27"]);
                    let line = spread.replace('#', &format!("{file}{}", registers.start));
                    writeln!(text, "{}", line.replace('@', shift)).unwrap();
                }
            }
        }
        writeln!(text, "{wait}{instruction}\n{wait}").unwrap();
    }
    text + end
}

fn fuzz_tables(name: &str, architectures: &[&str]) {
    let seed = std::env::var("READERS_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut random = Rng::with_seed(seed);
    let tables = architectures.iter();
    let tables = Vec::from_iter(tables.map(|&arch| (arch, samples(arch, &mut random))));
    fuzz(name, 400, |case| {
        let (arch, samples) = case.pick(&tables);
        let rig = Rig::new(gpus::named(arch)?, case)?;
        let body = Vec::from_iter((0..case.random.u8(1..4)).map(|_| case.pick(samples)));
        let text = program(arch, &body, &rig, case);
        let path = case.save("kernel", text);
        let options = TextOptions {
            arch: Some(gpus::architecture(arch)?),
            ..TextOptions::default()
        };
        let kernel = Container::open_with(path, &options)?.kernel(gpus::named(arch)?, None)?;
        rig.launch(&kernel, case)
    });
}

#[test]
fn nvidia_tables() {
    let architectures = [
        "sm_52", "sm_61", "sm_70", "sm_86", "sm_90", "sm_100", "sm_120",
    ];
    fuzz_tables("nvidia_tables", &architectures);
}

#[test]
fn amd_tables() {
    fuzz_tables(
        "amd_tables",
        &["gfx900", "gfx908", "gfx90a", "gfx942", "gfx950"],
    );
}

/// Where a function's code is in a file.
fn code_of(file: &[u8], name: &str) -> Option<Range<usize>> {
    let elf = object::File::parse(file).ok()?;
    let symbol = elf.symbol_by_name(name)?;
    let section = elf.section_by_index(symbol.section_index()?).ok()?;
    let start = (section.file_range()?.0 + symbol.address() - section.address()) as usize;
    Some(start..start + symbol.size() as usize).filter(|code| code.len() >= 32)
}

/// Every compiled kernel of the tests, with bits of its code flipped and instructions moved.
#[test]
fn mutants() {
    let folders = [
        "amd/kernels/bin",
        "asynchronous/kernels",
        "checks/kernels",
        "device_side",
        "kernels/bin",
        "matrix/bin",
        "nvidia/kernels",
    ];
    let files = folders.map(|folder| fixtures(&format!("tests/{folder}"), &["cubin", "hsaco"]));
    let files = files.concat();
    fuzz("mutants", 200, |case| {
        let mut file = case.pick(&files).clone();
        let module = Module::from_bytes(&file[..])?;
        let Some(kernel) = case.random.choice(module.kernels()) else {
            return Ok("empty".into());
        };
        let name = &kernel.info().name;
        let step = if module.arch().starts_with("sm_") {
            16
        } else {
            4
        };
        for code in code_of(&file, name)
            .into_iter()
            .cycle()
            .take(case.random.usize(..4))
        {
            let code = &mut file[code];
            let [at, from] = [(); 2].map(|()| case.random.usize(..code.len() / step) * step);
            match case.one_in(3) {
                true => code.copy_within(from..from + step, at),
                false => code[at + case.random.usize(..step)] ^= 1 << case.random.u8(..8),
            }
        }
        let kernel = Module::open(case.save("module", file))?.kernel(&**name)?;
        Rig::new(module.gpu()?, case)?.launch(&kernel, case)
    });
}
