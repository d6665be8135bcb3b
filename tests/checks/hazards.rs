//! Register hazards, in text that is as short as each rule allows.

use crate::sandbox::{Finished, Sandbox};

const SASS_START: &str = ".target sm_90a
    B------:R-:W0:-:S01  LDC.64 R2, c[0x0][0x210] ;
    B------:R-:W-:-:S13  ULDC.64 UR4, c[0x0][0x208] ;
    B0-----:R-:W1:-:S02  S2R R8, SR_TID.X ;
    B-1----:R-:W-:-:S13  ISETP.NE.AND P0, PT, R8, RZ, PT ;";

fn sass(body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.txt",
        format!("{SASS_START}\n{body}\nB------:R-:W-:-:S05  EXIT ;\n"),
    );
    sandbox
}

fn gcn(body: &str) -> Finished {
    let (sandbox, body) = (Sandbox::new(), body.replace(';', "\n"));
    sandbox.write(
        "k.s",
        format!(".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n{body}\ns_endpgm\n"),
    );
    sandbox.run("check k.s")
}

#[test]
fn a_source_is_held_until_its_barrier_or_a_later_one_of_its_queue() {
    let store = |wait| {
        sass(&format!(
            "B------:R-:W-:-:S01  STG.E desc[UR4][R2.64], R8 ;
             B------:R2:W-:-:S02  STS [RZ], RZ ;
             B--{wait}---:R-:W-:-:S01  MOV R8, RZ ;"
        ))
    };
    store('2')
        .run("check k.txt")
        .exits(0)
        .prints("0 hazards in 1 kernel");
    store('-')
        .run("check k.txt")
        .exits(1)
        .says("R8 is overwritten")
        .says("wait on barrier 2");
}

#[test]
fn a_launch_stops_only_on_the_path_that_has_the_hazard() {
    let sandbox = sass(
        "B------:R-:W3:-:S02  LDG.E R0, desc[UR4][R2.64] ;
         B------:R-:W-:-:S05  @P0 BRA `(.L_x_0) ;
         B---3--:R-:W-:-:S05  NOP ;
         .L_x_0:
         B------:R-:W-:-:S05  MOV R1, R0 ;",
    );
    sandbox.run("check k.txt").exits(1);
    sandbox
        .run("run k.txt --grid 1 --block 1 out:i32:1:o.npy")
        .exits(0);
    let line = "run k.txt --grid 1 --block 2 out:i32:1:o.npy";
    sandbox
        .run(&format!("{line} --report r.json"))
        .exits(1)
        .says("thread       (1, 0, 0)");
    assert_eq!(
        sandbox.json("r.json")["findings"][0]["fix"],
        "wait on barrier 3"
    );
    sandbox
        .run(&format!("{line} --timing"))
        .exits(1)
        .says("wait on barrier 3");
    sandbox.write("known", "hazard:*");
    sandbox.run(&format!("{line} --suppress known")).exits(0);
    sandbox.run("check k.txt --suppress known").exits(0);
}

#[test]
fn opposite_guards_share_no_lane() {
    let guarded = |guard| {
        sass(&format!(
            "B------:R-:W3:-:S02  @P0 LDG.E R0, desc[UR4][R2.64] ;
             B------:R-:W-:-:S05  @{guard} MOV R0, RZ ;"
        ))
    };
    guarded("!P0").run("check k.txt").exits(0);
    guarded("P0").run("check k.txt").exits(1);
}

#[test]
fn accumulators_are_held_until_their_group_is_awaited() {
    let product = |left| {
        sass(&format!(
            "B------:R-:W-:-:S05  HGMMA.64x8x16.F32 R24, gdesc[UR4], R24 ;
             B------:R-:W-:-:S05  HGMMA.64x8x16.F32 R24, gdesc[UR4], R24, gsb0 ;
             B------:R-:W-:-:S05  WARPGROUP.DEPBAR.LE gsb0, {left:#x} ;
             B------:R-:W-:-:S05  MOV R1, R25 ;"
        ))
    };
    product(0).run("check k.txt").exits(0);
    product(1)
        .run("check k.txt")
        .exits(1)
        .says("wgmma.wait_group 0");
}

#[test]
fn text_without_control_codes_is_not_judged() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.sass",
        ".target sm_90\nS2R R0, SR_TID.X ;\nMOV R1, R0 ;\nEXIT ;\n",
    );
    sandbox
        .run("check k.sass")
        .exits(0)
        .says("cannot be checked");
    sandbox.run("run k.sass --grid 1 --block 1").exits(0);
}

#[test]
fn wait_counts_cover_in_order_but_scalar_loads_need_zero() {
    let loads = "global_load_dword v2, v[0:1], off; global_store_dword v[0:1], v0, off";
    gcn(&format!("{loads}; s_waitcnt vmcnt(1); v_mov_b32 v3, v2")).exits(0);
    gcn(&format!("{loads}; s_waitcnt vmcnt(2); v_mov_b32 v3, v2"))
        .exits(1)
        .says("vmcnt(1)");
    let scalars = "s_load_dword s4, s[0:1], 0; s_load_dword s5, s[0:1], 4";
    gcn(&format!(
        "{scalars}; s_waitcnt lgkmcnt(1); s_mov_b32 s6, s4"
    ))
    .exits(1)
    .says("lgkmcnt(0)");
}

/// A loop that loads for its next round while `R1` is at least `least`, and goes on while it is at least 0.
fn prefetching(least: i32) -> Sandbox {
    sass(&format!(
        "B------:R-:W-:-:S05  MOV R1, R8 ;
         .L_x_0:
         B---3--:R-:W-:-:S13  ISETP.GE.AND P1, PT, R1, {least}, PT ;
         B------:R-:W3:-:S02  @P1 LDG.E R0, desc[UR4][R2.64] ;
         B------:R-:W-:-:S05  IADD3 R1, R1, -0x1, RZ ;
         B------:R-:W-:-:S13  ISETP.GE.AND P0, PT, R1, RZ, PT ;
         B------:R-:W-:-:S05  @P0 BRA `(.L_x_0) ;
         B------:R-:W-:-:S05  MOV R0, RZ ;"
    ))
}

#[test]
fn a_prefetch_that_is_off_in_the_last_round_is_no_hazard() {
    prefetching(1).run("check k.txt").exits(0);
    let early = prefetching(0);
    early.run("check k.txt").exits(1).says("wait on barrier 3");
    early
        .run("run k.txt --grid 1 --block 4 out:i32:1:o.npy")
        .exits(1)
        .says("wait on barrier 3");
}

#[test]
fn a_result_is_followed_through_a_call() {
    let calling = |wait| {
        sass(&format!(
            "B------:R-:W3:-:S02  LDG.E R0, desc[UR4][R2.64] ;
             B------:R-:W-:-:S05  MOV R20, 0x70 ;
             B------:R-:W-:-:S05  CALL.REL.NOINC 0x90 ;
             B------:R-:W-:-:S05  MOV R1, R0 ;
             B------:R-:W-:-:S05  EXIT ;
             B---{wait}--:R-:W-:-:S05  MOV R21, RZ ;
             B------:R-:W-:-:S05  RET.REL.NODEC R20 0x0 ;"
        ))
    };
    for line in [
        "check k.txt",
        "run k.txt --grid 1 --block 1 out:i32:1:o.npy",
    ] {
        calling('3').run(line).exits(0);
        calling('-').run(line).exits(1).says("wait on barrier 3");
    }
}

#[test]
fn a_barrier_is_not_seen_in_the_next_cycle() {
    let stalling = |stall| {
        sass(&format!(
            "B------:R-:W3:-:S0{stall}  LDG.E R0, desc[UR4][R2.64] ;
             B---3--:R-:W-:-:S05  MOV R1, R0 ;"
        ))
    };
    stalling(2).run("check k.txt").exits(0);
    stalling(1)
        .run("check k.txt")
        .exits(1)
        .says("barrier 3 is not yet set");
}

/// ptxas leaves 24 cycles after this product, or 23 before some uses.
#[test]
fn a_matrix_product_takes_as_long_as_its_shape_needs() {
    let stalling = |stall| {
        sass(&format!(
            "B------:R-:W-:-:S12  HMMA.16816.F32 R12, R16, R20, R12 ;
             B------:R-:W-:-:S{stall:02}  NOP ;
             B------:R-:W-:-:S05  MOV R1, R15 ;"
        ))
    };
    stalling(12).run("check k.txt").exits(0);
    stalling(4)
        .run("check k.txt")
        .exits(1)
        .says("R15 is read 16 cycles after");
}

#[test]
fn a_load_into_lds_is_held_until_its_count_is_awaited() {
    let run = |count, offset| {
        let text = format!(
            ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"
             s_load_dwordx2 s[4:5], s[0:1], 0
             v_lshlrev_b32 v0, 2, v0
             s_mov_b32 m0, 0
             s_waitcnt lgkmcnt(0)
             global_load_lds_dword v0, s[4:5]
             global_load_lds_dword v0, s[4:5] offset:256
             s_waitcnt vmcnt({count})
             ds_read_b32 v1, v0 offset:{offset}
             s_endpgm\n"
        );
        let sandbox = Sandbox::new();
        sandbox.write("k.s", text);
        sandbox.run("run k.s --grid 1 --block 64 out:i32:128:o.npy")
    };
    run(0, 256).exits(0);
    run(1, 0).exits(0);
    run(1, 256).exits(1).says("s_waitcnt vmcnt");
    run(2, 0).exits(1).says("shared memory at 0x0 is read");
}

#[test]
fn compiled_code_has_none() {
    let sandbox = Sandbox::new();
    for module in [
        "tests/asynchronous/kernels/cluster.cubin",
        "tests/asynchronous/kernels/pipelines.cubin",
        "tests/checks/kernels/gallery.sm_52.cubin",
        "tests/amd/kernels/bin/narrow.hsaco",
    ] {
        sandbox.copy(module, "module");
        sandbox.run("check module").exits(0);
    }
}
