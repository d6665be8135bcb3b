//! Past each limit of `docs/limits.md`, the command says which, quickly and in 1 GiB of memory.

use std::fs::File;

use crate::sandbox::{Finished, Sandbox};
use crate::wrap;

const GIB: usize = 1 << 30;
/// CPU time, which does not depend on the load. Unoptimised code need only end.
const SECONDS: u64 = if cfg!(debug_assertions) { 60 } else { 1 };

const NOTHING: &str = "run k.cubin --kernel nothing --block 1";
const POKE: &str = "run k.cubin --kernel poke --grid 1 --block 1";
const SASS: &str = ".target sm_90\nEXIT\n";
const MAXAS: &str = "# Kernel: k\n";
const AMD: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\ns_endpgm\n";
const DESCRIPTOR: &str = ".rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 1\n\
    .amdhsa_next_free_sgpr 1\n.amdhsa_accum_offset 4\n.end_amdhsa_kernel";
const JOB: &str =
    "version = 1\nmodule = 'k.cubin'\nlaunch = [{ kernel = 'nothing', grid = 1, block = 1 }]\n";

fn capped(sandbox: &Sandbox, line: &str) -> Finished {
    sandbox.run_after(
        &format!("ulimit -v {}; ulimit -t {SECONDS}", GIB >> 10),
        line,
    )
}

/// `line` reads the file `x`.
#[track_caller]
fn refuses(line: &str, file: impl AsRef<[u8]>, message: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("x", &file);
    sandbox.write("x.npy", &file);
    capped(&sandbox, line).exits(2).says(message);
}

/// A Zstandard frame that is `head`, and then zeros until it has `size` bytes.
fn bomb(head: &[u8], size: usize, window_bits: u8) -> Vec<u8> {
    const BLOCK: usize = 128 << 10;
    let block = |kind: usize, size: usize| (size << 3 | kind << 1).to_le_bytes()[..3].to_vec();
    let mut frame = vec![0x28, 0xb5, 0x2f, 0xfd, 0, (window_bits - 10) << 3];
    frame.extend(block(0, head.len()).iter().chain(head));
    for start in (head.len()..size).step_by(BLOCK) {
        frame.extend(block(1, BLOCK.min(size - start)).iter().chain(&[0]));
    }
    [frame, vec![1, 0, 0]].concat()
}

#[test]
fn real_work_fits_under_the_cap() {
    let sandbox = Sandbox::new();
    capped(&sandbox, &format!("{POKE} out:u32:1000:y")).exits(0);
    let cubin = sandbox.read("k.cubin");
    let padded = bomb(&cubin, 1 << 20, 20);
    sandbox.write("x", wrap::fatbin(&padded, wrap::ZSTANDARD, 1 << 20));
    capped(&sandbox, "info x --kernel poke").exits(0);
}

#[test]
fn large_files() {
    let sandbox = Sandbox::new();
    let cubin = sandbox.read("k.cubin");
    let padded = format!("{SASS}{}", "\n".repeat(1 << 16));
    for (head, line, message) in [
        (&cubin[..], "info x", "at most 1 GiB"),
        (padded.as_bytes(), "info x", "at most 256 MiB"),
        (JOB.as_bytes(), "run x", "at most 4 MiB"),
    ] {
        sandbox.write("x", head);
        let file = File::options().write(true).open(sandbox.path("x"));
        file.unwrap().set_len(8 << 30).unwrap();
        capped(&sandbox, line).exits(2).says(message);
    }
}

#[test]
fn endless_files() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink("/dev/zero", sandbox.path("x.toml")).unwrap();
    let nothing = format!("{NOTHING} --grid 1");
    for (line, message) in [
        ("info /dev/zero".into(), "not a GPU module"),
        ("run x.toml".into(), "at most 4 MiB"),
        (format!("{POKE} in:/dev/zero"), "neither a file nor a pipe"),
        (format!("{nothing} --gpu x.toml"), "1 MiB"),
        (format!("{nothing} --suppress /dev/zero"), "at most 1 MiB"),
        (
            format!("{nothing} --timing --baseline /dev/zero"),
            "at most 256 MiB",
        ),
    ] {
        capped(&sandbox, &line).exits(2).says(message);
    }
}

#[test]
fn compressed_bombs() {
    let grows = "unpacks to at most 256 times";
    let fatbin = |stored: &[u8], size| wrap::fatbin(stored, wrap::ZSTANDARD, size);
    refuses(
        "info x",
        fatbin(&bomb(b"\x7fELF", GIB - 1, 20), GIB - 1),
        grows,
    );
    refuses(
        "info x",
        wrap::fatbin(&[0xff; 1000], wrap::LZ4, usize::MAX),
        grows,
    );
    // Each of these would pass alone.
    let modest = fatbin(&bomb(b"\x7fELF", 100 << 20, 20), 100 << 20);
    refuses(
        "info x",
        wrap::host_object(".nv_fatbin", &modest.repeat(50)),
        grows,
    );
    // It has the bulk to claim so much, and the host has not the memory.
    let bulky = [bomb(b"\x7fELF", GIB - 1, 20), vec![1; 5 << 20]].concat();
    refuses("info x", fatbin(&bulky, GIB - 1), "no memory");

    let index = wrap::bundle_index(8 * GIB);
    let honest = wrap::compressed_bundle(&bomb(&index, 8 * GIB, 20), 1, 8 * GIB);
    refuses("info x", honest, grows);
    let lying = wrap::compressed_bundle(&bomb(&index, 8 * GIB, 30), 1, 4096);
    refuses("info x", lying, "damaged");
}

#[test]
fn a_symbol_that_stands_for_gigabytes_is_shown_as_it_is() {
    // Each parameter is a template of the one before it, twice.
    let mut symbol = "_Z1f1AIiiE".to_owned();
    for before in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars() {
        symbol += &format!("S_IS{before}_S{before}_E");
    }
    let sandbox = Sandbox::new();
    sandbox.write("x", format!(".target sm_90\n{symbol}:\nEXIT"));
    capped(&sandbox, "info x")
        .exits(0)
        .prints(&format!("kernel {symbol}"));
}

#[test]
fn texts() {
    let nested = format!("{}1{}", "(".repeat(50_000), ")".repeat(50_000));
    let sass = |rest: &str| format!(".target sm_90\n.section .text.k\nEXIT\n{rest}");
    let mapped = |lines: &str| format!("{MAXAS}<REGISTER_MAPPING>\n{lines}\n</REGISTER_MAPPING>");
    let names = Vec::from_iter((0..300).map(|number| format!("n{number}_<0-255>")));
    let constant = format!(
        "<CONSTANT_MAPPING>\nc : {}\n</CONSTANT_MAPPING>",
        "1".repeat(1000)
    );
    let sections = String::from_iter((0..32_000).map(|number| format!(".section s{number}\n")));
    let metadata = format!(
        ".amdgpu_metadata\n{}\n.end_amdgpu_metadata",
        "- ".repeat(50_000)
    );
    for (text, message) in [
        (
            SASS.to_owned() + &"\n".repeat(4_000_000),
            "at most 4000000 lines",
        ),
        (SASS.to_owned() + &"a: ".repeat(100_000), "at most 256 KiB"),
        (sass(&format!(".word {nested}")), "nested too deeply"),
        (sass(".zero 0x100000000"), "at most 64 MiB"),
        (sass(".zero 0x2000000"), "at most 16 MiB of code"),
        (
            format!("{MAXAS}--:-:-:-:1 MOV R0, 1x<{}>;", &nested[49_000..51_001]),
            "whole number",
        ),
        (
            format!("{MAXAS}{constant}\n--:-:-:-:1 MOV c, c, c, c, c;"),
            "at most 4096 characters",
        ),
        (
            mapped(&format!("0 = {}", names.join(","))),
            "at most 65536 names",
        ),
        (
            mapped(&format!("{} = a", "0-254,".repeat(9))),
            "at most 1024 numbers",
        ),
        (".target sm_52\nEXIT\n.word 1".into(), "no place for data"),
        (format!("{AMD}.long {nested}"), "nest at most 100 deep"),
        (format!("{AMD}.zero 0x100000000"), "at most 64 MiB"),
        (
            format!("k:\n{AMD}.zero 0x900000\ns_endpgm\n{DESCRIPTOR}"),
            "at most 8 MiB of code",
        ),
        (
            format!("k:\n{AMD}.zero 0x3f00000\ns_endpgm"),
            "at most 8 MiB of code",
        ),
        (
            format!("k:\n{AMD}.fill 0x7e0000, 8, 0x7e000280\ns_endpgm"),
            "`k` has more",
        ),
        (
            format!("{AMD}.globl g\ng:\n.fill 0xfc0000, 4, 0xd1000000\ns_endpgm"),
            "`g` has more",
        ),
        (
            format!("{AMD}.rept 9000\n.rept 9000\ns_nop 0\n.endr\n.endr"),
            "repeated at most",
        ),
        (format!("{AMD}{metadata}"), "nests too deep"),
    ] {
        refuses("info x", text, message);
    }
    let sandbox = Sandbox::new();
    sandbox.write("x", sass(&sections));
    capped(&sandbox, "info x")
        .exits(3)
        .says("at most 32000 sections");
}

#[test]
fn a_long_line_of_instructions_is_read_once() {
    let sandbox = Sandbox::new();
    sandbox.write("x", SASS.to_owned() + &"NOP;".repeat(40_000));
    capped(&sandbox, "info x").exits(0).prints("40001");
}

#[test]
fn launch_files() {
    let buffers = String::from_iter((0..5000).map(|number| format!("b{number}.shape = 1\n")));
    let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let axes = vec!["1"; 33].join(",");
    for (rest, message) in [
        (format!("[buffers]\n{buffers}"), "at most 4096 buffers"),
        (
            format!("buffers.a = {{ type = 'u8', values = {nested} }}"),
            "recurs",
        ),
        (format!("{} = 1", vec!["a"; 100_000].join(".")), "recurs"),
        (
            format!("buffers.a = {{ type = 'u8', shape = [{axes}] }}"),
            "at most 32 dimensions",
        ),
        (
            "buffers.a.struct = [{ zeros = 1099511627776 }]".into(),
            "at most 1048576 bytes",
        ),
        (
            "buffers.a = { type = 'u8', shape = 1099511627776, fill = 1 }".into(),
            "the GPU has",
        ),
        (
            "buffers.a = { type = 'u8', shape = 8000000000, fill = 1 }".into(),
            "cannot give",
        ),
    ] {
        refuses("run x", format!("{JOB}{rest}"), message);
    }
}

#[test]
fn arrays() {
    let line = format!("{POKE} in:x.npy");
    refuses(
        &line,
        b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
        "the limit is 65536",
    );
    for (shape, message) in [
        ("4294967296, 4294967296", "too large"),
        ("60000000000,", "0 follow"),
    ] {
        let header = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({shape})}}");
        let start = [
            b"\x93NUMPY\x01\x00",
            &(header.len() as u16).to_le_bytes()[..],
        ]
        .concat();
        refuses(&line, [start, header.into()].concat(), message);
    }
}

#[test]
fn huge_launches() {
    let sandbox = Sandbox::new();
    for module in crate::sandbox::MODULES {
        for (options, message) in [
            ("--block 1 --grid 4294967296", "outside the range"),
            ("--block 1 --grid 1,65536", "allows 1 to 65535"),
            ("--block 1 --grid 2147483647,65535,65535", "2^40"),
            ("--grid 1 --block 1024,1024,64", "allows 1024"),
            ("--grid 1 --block 1 --shared 4294967295", "shared memory"),
            ("--grid 1 --block 1 --stack 4294967295", "stack"),
            ("--block 1 --grid 1000000000 --cooperative", "at once"),
            ("--grid 1 --block 1 --threads 1000000", "limit is 1024"),
        ] {
            let line = format!("run {module} --kernel nothing {options}");
            capped(&sandbox, &line).exits(2).says(message);
        }
        // A grid takes no memory before it runs, so its first fault comes at once.
        for options in ["", "--check", "--timing"] {
            let line = format!("run {module} --kernel poke --grid 2147483647,512 --block 1 u64:0");
            capped(&sandbox, &format!("{line} {options}"))
                .exits(1)
                .says("out-of-bounds");
        }
    }
}
