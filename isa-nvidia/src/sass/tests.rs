//! Every expected text here is what `nvdisasm` prints for the word.

use warpsim_sim::ir::{Builder, MicroOp};

use super::row::shape;
use super::sample::forms;
use super::{Arch, Control, assemble, decode, sample};

#[rustfmt::skip]
const SPELLINGS: &[(u128, &str)] = &[
    (0x000fe200078e00ff00000000ff157424, "IMAD.MOV.U32 R21, RZ, RZ, 0x0"),
    (0x000fe200078e00ff0000000810007824, "IMAD.SHL.U32 R0, R16, 0x8, RZ"),
    (0x003fde00007fe4ff8000001012127210, "IADD3.X R18, R18, ~R16, RZ, P0, !PT"),
    (0x000fe400080f0eff0000000503077c11, "LEA.HI.X.SX32 R7, R3, UR5, 0x1, P0"),
    (0x000fe20003f85340000000ff1b00720c, "ISETP.NE.AND.EX P4, PT, R27, RZ, PT, P4"),
    (0x000fc8000ff1e03f0000001006057890, "UIADD3 UR5, UP0, UR6, 0x10, URZ"),
    (0x000fc80000000008b3a2216807087823, "FFMA R8, R7, -7.5497894158615963534e-08, R8"),
    (0x000fda0003f1c2007f8000000200780b, "FSETP.GTU.FTZ.AND P0, PT, |R2|, +INF , PT"),
    (0x000fe200000000004350000004047828, "DMUL R4, R4, 1.80143985094819840000e+16"),
    (0x000fcc00000001ff00000001ff077435, "HFMA2.MMA R7, -RZ, RZ, 0, 5.9604644775390625e-08"),
    (0x003fde0003f018002000000400007234, "HSETP2.LT.AND P0, PT, R0.H0_H0, R4.H0_H0, PT"),
    (0x00321e000021f0000000000500057305, "F2I.FTZ.U32.TRUNC.NTZ R5, R5"),
    (0x000ee8000c1e9d000010000614087981, "LDG.E.128.CONSTANT R8, desc[UR6][R20.64+0x1000]"),
    (0x000e24000800080000000c04ff027984, "LDS R2, [UR4+0xc]"),
    (0x00321e0000000a000000840002027b82, "LDC.64 R2, c[0x0][R2+0x210]"),
    (0x001ea400001ee10500000004020073a9, "ATOMG.E.CAS.STRONG.GPU PT, R0, [R2], R4, R5"),
    (0x00321e00000c000b0c00000c0d0e7389, "SHFL.BFLY P6, R14, R13, R12, R11"),
    (0x0033de00000140000000000000007b1d, "BAR.RED.POPC.DEFER_BLOCKING 0x0, P0"),
    (0x003fde000070e170000000000000781c, "PLOP3.LUT P0, PT, P0, PT, PT, 0x8, 0x0"),
    (0x080fe400004100000000000700009220, "@!P1 FMUL.FTZ R0, R0, R7.reuse"),
];

const FADD: u128 = 0x000fe200000000000000000704047221;

fn lowered(arch: Arch, word: u128) -> Vec<MicroOp> {
    let mut builder = Builder::new(32);
    crate::lower::instruction(&mut builder, arch, word, 0);
    builder.finish(0).ops
}

fn samples(arch: Arch, per_row: usize) -> Vec<u128> {
    let mut rng = fastrand::Rng::with_seed(1);
    sample(arch, per_row, || rng.u64(..))
}

#[test]
fn text_is_spelt_as_nvdisasm_spells_it() {
    for &(word, text) in SPELLINGS {
        assert_eq!(
            decode(Arch::SM_90, word, 0)
                .map(|instruction| instruction.to_string())
                .as_deref(),
            Some(text)
        );
    }
}

/// Words that `ptxas` writes, with bits that `nvdisasm` does not spell or in seldom used rows.
#[test]
fn rare_compiled_words_decode() {
    #[rustfmt::skip]
    let words = [
        (70, 0x100f4200019e01ff3000580704037b60, "TEX.SCR.LL RZ, R3, R4, R7, 0x0, 0x58, 2D, 0x1"),
        (100, 0x000f6400081e0f1600ff04ff18147f66, "TLD.LZ R22, R20, R24, UR4, 1D"),
        (100, 0x0081e2000810ad00a0ff06040c007f9d, "SUST.D.BA.3D.128.STRONG.SM.IGN [R12], R4, UR6"),
        (110, 0x000fe20007ffe2000000001607007217, "IMNMX R0, R7, R22, !PT"),
        (120, 0x140fd60000000000000080000000791a, "DEPBAR.LE SB0, 0x0"),
        (100, 0x0011e2000808e0000000000806007378, "UREDGR.E.ADD.NA.STRONG.GPU [UR6], UR8"),
    ];
    for (number, word, text) in words {
        let instruction = decode(Arch::new(number).unwrap(), word, 0).unwrap();
        assert_eq!(instruction.to_string(), text);
    }
}

#[test]
fn what_no_row_explains_is_refused() {
    let unexplained_bit = FADD | 1 << 100;
    // `FMUL.INVALID0`
    let unnamed_modifier = FADD ^ 1;
    for word in [unexplained_bit, unnamed_modifier, 0] {
        assert!(decode(Arch::SM_90, word, 0).is_none());
        assert!(matches!(
            lowered(Arch::SM_90, word)[..],
            [MicroOp::Unsupported(_)]
        ));
    }
    let with_a_constant = FADD & !(0xff << 32) ^ 0x400;
    assert!(decode(Arch::SM_90, with_a_constant, 0).is_some());
    assert!(decode(Arch::new(100).unwrap(), with_a_constant, 0).is_none());
}

#[test]
fn control_codes_reach_the_schedule() {
    let word = FADD & !(0x1_ffff << 105) | (0b001001 << 11 | 1 << 8 | 2 << 5 | 4) << 105;
    assert_eq!(Control::of(word).to_string(), "B0--3--:R1:W2:Y:S04");
    let mut builder = Builder::new(32);
    crate::lower::instruction(&mut builder, Arch::SM_90, word, 0);
    let schedule = builder.instruction().schedule;
    assert_eq!((schedule.stall, schedule.yields), (4, true));
    assert_eq!(
        (schedule.raises_until_read, schedule.raises_until_written),
        (0b10, 0b100)
    );
    assert_eq!(schedule.waits[..4], [Some(0), None, None, Some(0)]);
}

#[test]
fn each_row_has_words_that_no_other_row_explains() {
    for arch in Arch::all() {
        let words = samples(arch, 10);
        assert_eq!(
            words.len(),
            10 * forms(arch).count(),
            "a row of {arch} yields no words"
        );
        for word in words {
            let shapes = shape::candidates(arch, word).iter();
            let readings = Vec::from_iter(
                shapes.filter_map(|shape| Some(shape.read(arch, word, 0)?.to_string())),
            );
            assert_eq!(
                readings.len(),
                1,
                "{arch}: {word:#034x} reads as {readings:?}"
            );
        }
    }
}

#[test]
fn random_instructions_survive_encoding_printing_and_parsing() {
    for arch in Arch::all() {
        for word in samples(arch, 10) {
            let instruction = decode(arch, word, 0x400).unwrap();
            let text = instruction.to_string();
            assert_eq!(instruction.encode(), word, "{arch}: {text}");
            let again = assemble(arch, &text, 0x400, &|_| None)
                .unwrap_or_else(|error| panic!("{arch}: {text}: {error}"));
            assert_eq!(
                decode(arch, again, 0x400).unwrap().to_string(),
                text,
                "{arch}"
            );
        }
    }
}

/// Lowering asserts that operations have their shapes, and that what it writes is marked so.
#[test]
fn every_row_is_lowered_or_refused() {
    for arch in Arch::all() {
        for word in samples(arch, 20) {
            let simulated = decode(arch, word, 0).unwrap().form.lower.is_some();
            assert!(simulated || matches!(lowered(arch, word)[..], [MicroOp::Unsupported(_)]));
            lowered(arch, word);
        }
    }
}
