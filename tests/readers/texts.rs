//! Damaged listings and assembly.

use fastrand::Rng;
use warpsim::eval::Sequence;
use warpsim::{Container, Module, TextOptions};

use crate::binaries::exercise;
use crate::harness::fuzz;
use crate::{damage, fixture, kernels};

const SASS: &str = "`( 32@lo( index@( line@( @srel /* */ // \n.zero␣ \n.align␣ \n.section␣ \n.byte␣ \
    .dword \n.target␣sm_52\n .size .L_x_0 .L_x_0:␣ R255 UR63 RZ P6 BRA UNKNOWN Function: /*0000*/ sm_70 \
    c[0x0][ .reuse .64 .128 @nobits NOP;";
const MAXAS: &str = "<REGISTER_MAPPING>\n </REGISTER_MAPPING>\n <COMMENT> <0-255> 0-255| 4x< > ~ $size \
    * % << param_0[0] at tid DONE DONE:␣ R255 .CC --:-:-:-:1␣ BRA #␣Arch:␣sm_61\n";
const AMD: &str = "/* // ... &a␣ *a -␣ 1f 1:␣ <<63 @rel32@hi @gotpcrel32@lo \n.zero␣ \n.org␣ \n.p2align␣ \
    \n.bss\n \n.data\n \n.section␣x\n \n.comm␣c, \n.set␣k, \n.quad␣k lit( max( off v255 v[ s101 a[0:31] \
    exec vcc m0";

const PROFILE: &str = "Address,Source\n0x7f0000000080,\"S2R R0, SR_TID.X\",0\n\
    2\t00007f00 00000090\t@P0 BRA `(.L_x_0) 0x7f00000000b0\t0\n\
    0x7f00000000a0 <+32>: LDG.E R0, [R2]\n--:-:-:Y:1 EXIT";

const MAXAS_KERNEL: &str = "# Kernel: k\n# Arch: sm_52\n# RegCnt: 24\n# SharedSize: 64\n# BarCnt: 1
# Params(1):\n#\t0:0x140:8:0
<CONSTANT_MAPPING>
    param_0[0] : c[0x0][0x140]
    param_0[1] : c[0x0][0x144]
    step : 4x<(2 + 6) * 3 % 5 << 1>
</CONSTANT_MAPPING>
<REGISTER_MAPPING>
    0-3 : load<0-3>
    4-5 : at<0-1>
    6-9 ~ tid, count[1]
    10 = same, other
</REGISTER_MAPPING>
--:-:1:-:1 S2R tid, SR_TID.X ;
01:-:-:-:6 LEA at0.CC, tid.reuse, param_0[0], 0x4 ;
--:-:-:-:2 LEA.HI.X at1, tid, param_0[1], RZ, 0x4 ;
--:-:2:-:2 LDG.E.CI.128 load, [at + 4x<4>] ;
--:-:-:-:1 SSY DONE;
02:-:-:Y:d ISETP.EQ.AND P1, PT, load0, RZ, PT;
--:-:-:-:5 @P1 SYNC;
--:-:-:-:6 IADD count, load1, step;
--:1:-:-:1 STG.E [at], count ;
--:-:-:-:5 SYNC;
DONE:
01:-:-:-:5 EXIT ;";

fn fuzz_texts(name: &str, texts: &[Vec<u8>], pieces: &str, arch: Option<&str>) {
    let options = TextOptions {
        arch: arch.map(Into::into),
        ..TextOptions::default()
    };
    for text in texts {
        Container::from_bytes_with(&text[..], &options).unwrap();
    }
    fuzz(name, 100, |case| {
        let text = damage::text(&case.pick(texts)[..], pieces, &mut case.random);
        let container = Container::open_with(case.save("text", text), &options)?;
        exercise(&container, case)
    });
}

#[test]
fn sass() {
    let own = |file: Vec<u8>| {
        let module = Module::from_bytes(file).unwrap();
        let text = module.assembly(&Vec::from_iter(module.kernels()));
        text.unwrap().unwrap().into_bytes()
    };
    let texts = [
        fixture("tests/cli/listings/choose.nvdisasm"),
        fixture("tests/cli/listings/choose.cuobjdump"),
        fixture("tests/checks/kernels/no_wait.sass"),
        own(fixture("tests/cli/listings/choose.cubin")),
        own(MAXAS_KERNEL.into()),
        PROFILE.into(),
    ];
    fuzz_texts("sass", &texts, SASS, None);
}

#[test]
fn maxas() {
    fuzz_texts("maxas", &[MAXAS_KERNEL.into()], MAXAS, None);
}

#[test]
fn amd_text() {
    let names = [
        "tour.s",
        "listed.clang.txt",
        "listed.code.txt",
        "listed.all.txt",
    ];
    let texts = names.map(|name| fixture(&format!("tests/amd_text/files/{name}")));
    fuzz_texts("amd_text", &texts, AMD, Some("gfx90a"));
}

/// One instruction of any form in the tables, as `eval` reads it.
#[test]
fn instructions() {
    let mut random = Rng::with_seed(1);
    let samples = ["sm_52", "sm_90", "sm_100", "gfx900", "gfx950"]
        .map(|arch| (arch, kernels::samples(arch, &mut random)));
    fuzz("instructions", 1000, |case| {
        let (arch, texts) = case.pick(&samples);
        let pieces = if arch.starts_with("sm_") { SASS } else { AMD };
        let text = case.pick(texts).rsplit("; ").next().unwrap();
        let text = damage::text(text.as_bytes(), pieces, &mut case.random);
        case.save("text", &text);
        Sequence::parse(arch, &String::from_utf8_lossy(&text)).map(|_| "read".into())
    });
}
