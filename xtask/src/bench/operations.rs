//! What instructions that could miss the vectorised paths cost, beside a fused multiply-add.

use std::fs;

use anyhow::Result;
use warpsim::{Module, SimdLevel};
use warpsim_workloads::Workload;

use crate::compile::compile;
use crate::tools;

/// Each makes the word `y` from the word `x`. `h` and `k` are halves, and `w` has 64 bits.
#[rustfmt::skip]
const OPERATIONS: &[(&str, &str)] = &[
    ("FFMA", "fma.rn.f32 y, x, x, x;"),
    ("HADD2", "add.rn.f16x2 y, x, x;"),
    ("HFMA2", "fma.rn.f16x2 y, x, x, x;"),
    ("HFMA2.BF16", "fma.rn.bf16x2 y, x, x, x;"),
    ("HMNMX2", "max.f16x2 y, x, mask;"),
    ("HSET2", "set.lt.u32.f16x2 y, x, mask;"),
    ("f16 to f32", "mov.b32 {h, k}, x; cvt.f32.f16 y, h;"),
    ("f32 to f16x2", "cvt.rn.f16x2.f32 y, x, x;"),
    ("f32 to bf16x2", "cvt.rn.bf16x2.f32 y, x, x;"),
    ("f32 to tf32", "cvt.rn.tf32.f32 y, x;"),
    ("f32 to e4m3x2", "cvt.rn.satfinite.e4m3x2.f32 h, x, x; mov.b32 y, {h, k};"),
    ("e4m3x2 to f16x2", "mov.b32 {h, k}, x; cvt.rn.f16x2.e4m3x2 y, h;"),
    ("f32 to f64", "cvt.f64.f32 w, x; mov.b64 {_, y}, w;"),
    ("f64 to f32", "mov.b64 w, {x, x}; cvt.rn.f32.f64 y, w;"),
    ("f64 to f16", "mov.b64 w, {x, x}; cvt.rn.f16.f64 h, w; mov.b32 y, {h, k};"),
    ("f16 to f64", "mov.b32 {h, k}, x; cvt.f64.f16 w, h; mov.b64 {_, y}, w;"),
    ("f16 to bf16", "mov.b32 {h, k}, x; cvt.rn.bf16.f16 h, h; mov.b32 y, {h, k};"),
    ("s32 to f32", "cvt.rn.f32.s32 y, x;"),
    ("u32 to f32, up", "cvt.rp.f32.u32 y, x;"),
    ("s64 to f32", "mov.b64 w, {x, x}; cvt.rn.f32.s64 y, w;"),
    ("f32 to s32", "cvt.rzi.s32.f32 y, x;"),
    ("f32 to s64", "cvt.rzi.s64.f32 w, x; mov.b64 {y, _}, w;"),
    ("FRND", "cvt.rni.f32.f32 y, x;"),
    ("MUFU.RCP", "rcp.approx.ftz.f32 y, x;"),
    ("MUFU.RSQ", "rsqrt.approx.ftz.f32 y, x;"),
    ("MUFU.EX2", "ex2.approx.ftz.f32 y, x;"),
    ("MUFU.LG2", "lg2.approx.ftz.f32 y, x;"),
    ("MUFU.SIN", "sin.approx.ftz.f32 y, x;"),
    ("MUFU.TANH", "tanh.approx.f32 y, x;"),
    ("MUFU.EX2.F16", "mov.b32 {h, k}, x; ex2.approx.f16 h, h; mov.b32 y, {h, k};"),
    // It runs a lane at a time, and shows what the others would cost so.
    ("DADD.RZ", "mov.b64 w, {x, x}; add.rz.f64 w, w, w; mov.b64 {_, y}, w;"),
];

/// Operand 0 is a result of 64 bits, and 1 its source; 2 and 3 are the same in 32. Operand 4 is a
/// lane's offset in the buffer that 5 describes.
#[rustfmt::skip]
const AMD_OPERATIONS: &[(&str, &str)] = &[
    ("v_fma_f32", "v_fma_f32 %2, %3, %3, %3"),
    ("DPP row_shr", "v_add_f32_dpp %2, %3, %3 row_shr:1 bound_ctrl:0"),
    ("DPP quad_perm", "v_mov_b32_dpp %2, %3 quad_perm:[1,0,3,2]"),
    ("DPP row_bcast", "v_add_u32_dpp %2, %3, %3 row_bcast:15 row_mask:0xa"),
    ("SDWA sources", "v_add_u32_sdwa %2, %3, %3 src0_sel:BYTE_1 src1_sel:WORD_1"),
    ("SDWA result", "v_or_b32_sdwa %2, %3, %3 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:BYTE_0"),
    ("SDWA f16 to f32", "v_cvt_f32_f16_sdwa %2, %3 src0_sel:WORD_1"),
    ("v_pk_fma_f16", "v_pk_fma_f16 %2, %3, %3, %3"),
    ("v_pk_max_f16", "v_pk_max_f16 %2, %3, %3 op_sel:[0,1]"),
    ("v_pk_add_u16", "v_pk_add_u16 %2, %3, %3"),
    ("v_pk_mul_lo_u16", "v_pk_mul_lo_u16 %2, %3, %3"),
    ("v_pk_fma_f32", "v_pk_fma_f32 %0, %1, %1, %1"),
    ("v_dot2_f32_f16", "v_dot2_f32_f16 %2, %3, %3, %3"),
    ("buffer load", "buffer_load_dword %2, %4, %5, 0 offen"),
    ("buffer load, 8", "buffer_load_dwordx2 %0, %4, %5, 0 offen"),
    ("buffer store", "buffer_store_dword %3, %4, %5, 0 offen"),
    // It runs a lane at a time.
    ("v_cubeid_f32", "v_cubeid_f32 %2, %3, %3, %3"),
];

const UNROLLED: usize = 32;
const ROUNDS: usize = 500;

/// The mask is zero, so `x` never changes. The compiler cannot know that.
fn kernel(number: usize, operation: &str) -> String {
    let steps = format!("{operation} lop3.b32 x, y, mask, x, 0x6a;\n").repeat(UNROLLED);
    format!(
        ".visible .entry k{number}(.param .b64 data, .param .b32 zero) {{
.reg .b16 h, k; .reg .b32 x, y, mask, round; .reg .b64 w, at; .reg .pred more;
ld.param.b64 at, [data]; ld.param.b32 mask, [zero]; mov.b32 x, %tid.x; mad.wide.u32 at, x, 4, at;
ld.global.b32 x, [at]; mov.b32 round, 0;
again: .pragma \"nounroll\";
{steps}add.u32 round, round, 1; setp.lt.u32 more, round, {ROUNDS}; @more bra again;
st.global.b32 [at], x; }}\n"
    )
}

fn amd_kernel(number: usize, operation: &str) -> String {
    format!(
        r#"extern "C" __attribute__((global)) void k{number}(unsigned *data, unsigned) {{
  unsigned lane = __builtin_amdgcn_workitem_id_x(), x = data[2 * lane], y = 0;
  unsigned long wide = x * 0x100000001ul, result = 0, address = (unsigned long)data;
  unsigned __attribute__((ext_vector_type(4))) buffer = {{(unsigned)address, (unsigned)(address >> 32), 512, 0x20000}};
#pragma nounroll
  for (int round = 0; round < {ROUNDS}; round++)
    asm volatile("s_nop 4\n.rept {UNROLLED}\n{operation}\ns_waitcnt vmcnt(0)\n.endr"
                 : "+&v"(result), "+&v"(wide), "+&v"(y), "+&v"(x) : "v"(8 * lane), "s"(buffer));
}}
"#
    )
}

pub fn measure(simd: SimdLevel, reps: u32) -> Result<()> {
    let kernels = |operations: &[(&str, &str)], kernel: fn(usize, &str) -> String| {
        String::from_iter(
            operations
                .iter()
                .enumerate()
                .map(|(number, it)| kernel(number, it.1)),
        )
    };
    let ptx = format!(
        ".version 8.0 .target sm_90 .address_size 64\n{}",
        kernels(OPERATIONS, kernel)
    );
    println!("\n{:<17}{:>9}{:>9}", "with one LOP3", "ns", "/ first");
    time(
        OPERATIONS,
        &built("operations.ptx", &ptx, "sm_90")?,
        32,
        simd,
        reps,
    )?;
    println!("\n{:<17}{:>9}{:>9}", "gfx942", "ns", "/ first");
    let hip = kernels(AMD_OPERATIONS, amd_kernel);
    time(
        AMD_OPERATIONS,
        &built("operations.hip", &hip, "gfx942")?,
        64,
        simd,
        reps,
    )
}

fn built(name: &str, text: &str, arch: &str) -> Result<Module> {
    let source = tools::scratch("bench")?.join(name);
    fs::write(&source, text)?;
    let binary = source.with_extension(arch);
    compile(&source, arch, &[], &binary)?;
    Ok(Module::open(binary)?)
}

fn time(
    operations: &[(&str, &str)],
    module: &Module,
    lanes: u32,
    simd: SimdLevel,
    reps: u32,
) -> Result<()> {
    // Ordinary numbers, as floats and as pairs of halves.
    let data = Vec::from_iter((0..128u32).map(|at| 0x3e00_3a00 + at % 32 * 0x0013_0031));
    let mut best = vec![f64::INFINITY; operations.len()];
    for _ in 0..reps {
        for (number, best) in best.iter_mut().enumerate() {
            let workload = Workload::new("operations", &format!("k{number}")).linear(lanes, lanes);
            let run = workload.input(&data).value(0u32).check(module, 1, simd)?;
            *best = best.min(run.seconds);
        }
    }
    for ((name, _), seconds) in operations.iter().zip(&best) {
        let nanoseconds = seconds * 1e9 / (UNROLLED * ROUNDS) as f64;
        println!("{name:<17}{nanoseconds:>9.1}{:>9.2}", seconds / best[0]);
    }
    Ok(())
}
