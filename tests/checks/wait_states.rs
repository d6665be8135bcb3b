//! AMD's wait states. The counts are those of the manuals' tables.

use crate::sandbox::Sandbox;

const STORE: &str = "global_store_dwordx4 v[0:1], v[4:7], off";
const COMPARE: &str = "v_cmpx_eq_u32 vcc, v0, v0";
const OLD_LARGE: &str = "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]";
const OLD_SMALL: &str = "v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], a[0:3]";
const OLD_DOUBLE: &str = "v_mfma_f64_16x16x4f64 v[8:15], v[0:1], v[2:3], v[8:15]";
const HALF: &str = "v_mfma_f32_16x16x16_f16 v[8:11], v[0:1], v[2:3], v[12:15]";
const SMALL: &str = "v_mfma_f32_4x4x4_16b_f16 a[0:3], v[0:1], v[2:3], a[0:3]";
const SINGLE: &str = "v_mfma_f32_32x32x2_f32 a[0:15], v0, v1, a[0:15]";
const DOUBLE: &str = "v_mfma_f64_16x16x4_f64 v[8:15], v[0:1], v[2:3], v[8:15]";
const READ: &str = "v_accvgpr_read_b32 v4, a3";

#[rustfmt::skip]
const PAIRS: &[(&str, &str, &str, u32)] = &[
    ("gfx900", "v_mov_b32 v1, v0", "v_mov_b32_dpp v2, v1 row_mirror", 2),
    ("gfx900", "v_readfirstlane_b32 s4, v0", "v_readlane_b32 s5, v0, s4", 4),
    ("gfx900", "v_readfirstlane_b32 s4, v0", "global_load_dword v1, v0, s[4:5]", 5),
    ("gfx900", "v_readfirstlane_b32 s4, v0", "v_mov_b32 v1, s4", 0),
    ("gfx900", "v_cmp_eq_u32 vcc, v0, v0", "v_div_fmas_f32 v1, v0, v0, v0", 4),
    ("gfx900", COMPARE, "v_mov_b32_dpp v2, v0 row_mirror", 5),
    ("gfx900", STORE, "v_mov_b32 v6, 0", 1),
    ("gfx900", STORE, "v_mov_b32 v0, 0", 0),
    ("gfx900", "s_mov_b32 m0, 0", "s_movrels_b32 s4, s5", 1),
    ("gfx900", "s_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s4", "s_getreg_b32 s5, hwreg(HW_REG_MODE)", 2),
    ("gfx908", "v_mov_b32 v2, 0", OLD_SMALL, 2),
    ("gfx908", OLD_LARGE, OLD_LARGE, 0),
    ("gfx908", OLD_LARGE, OLD_SMALL, 2),
    ("gfx908", OLD_LARGE, READ, 18),
    ("gfx908", OLD_SMALL, READ, 4),
    ("gfx908", OLD_LARGE, "v_accvgpr_write_b32 a3, 0", 15),
    ("gfx908", "v_accvgpr_write_b32 a3, 0", OLD_SMALL, 1),
    ("gfx908", "v_accvgpr_write_b32 a3, 0", READ, 3),
    ("gfx90a", OLD_LARGE, READ, 19),
    ("gfx90a", OLD_LARGE, OLD_SMALL, 16),
    ("gfx90a", OLD_DOUBLE, "v_mov_b32 v4, v9", 11),
    ("gfx90a", OLD_DOUBLE, "ds_write_b32 v0, v9", 18),
    ("gfx90a", COMPARE, OLD_SMALL, 4),
    ("gfx90a", "v_dot4_i32_i8 v4, v0, v1, v4", "v_dot4_i32_i8 v4, v0, v1, v4", 0),
    ("gfx90a", "v_dot4_i32_i8 v4, v0, v1, v4", "v_mov_b32 v5, v4", 3),
    ("gfx942", STORE, "v_mov_b32 v6, 0", 2),
    ("gfx942", "v_exp_f32 v1, v0", "v_mov_b32 v2, v1", 1),
    ("gfx942", "v_mov_b32 v1, v0", "v_readfirstlane_b32 s4, v1", 1),
    ("gfx942", "v_readfirstlane_b32 s4, v0", "v_mov_b32 v1, s4", 2),
    ("gfx942", "v_add_co_u32 v1, vcc, v0, v0", "v_addc_co_u32 v2, vcc, v0, v0, vcc", 0),
    ("gfx942", "v_mov_b32_sdwa v1, v0 dst_sel:WORD_1", "v_mov_b32 v2, v1", 1),
    ("gfx942", HALF, "v_mov_b32 v4, v9", 7),
    ("gfx942", HALF, "v_mov_b32 v13, 0", 3),
    ("gfx942", HALF, "v_mfma_f32_16x16x16_f16 a[0:3], v[8:9], v[2:3], a[0:3]", 7),
    ("gfx942", SMALL, SMALL, 2),
    ("gfx942", SINGLE, READ, 18),
    ("gfx950", HALF, "v_mov_b32 v4, v9", 8),
    ("gfx950", DOUBLE, "v_mov_b32 v4, v9", 19),
    ("gfx950", "v_mov_b32 v1, v0", "v_permlane16_swap_b32 v1, v2", 2),
];

#[test]
fn each_pair_needs_just_so_many() {
    let sandbox = Sandbox::new();
    for &(arch, first, second, states) in PAIRS {
        let check = |states| {
            let between = "s_nop 0\n".repeat(states as usize);
            let target = format!(".amdgcn_target \"amdgcn-amd-amdhsa--{arch}\"");
            sandbox.write(
                "k.s",
                format!("{target}\n{first}\n{between}{second}\ns_endpgm\n"),
            );
            println!("{arch}: {first}; {states}; {second}");
            sandbox.run("check k.s")
        };
        check(states).exits(0);
        if let Some(fewer) = states.checked_sub(1) {
            check(fewer).exits(1).says("`s_nop 0`");
        }
    }
}
