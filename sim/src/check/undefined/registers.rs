//! The undefined bits of a warp's registers.
//!
//! Each register has a [shade](crate::bind::Layout::shade) among the warp's words: a [`Source`], and
//! then the undefined bits of a scalar register, or the lanes of a vector one that have any. Which
//! bits those lanes have is kept here.

use super::{Origin, Source};
use crate::check::touch::Running;
use crate::ir::{Flag, FlagDst, Program, Reg, Src, Value};
use crate::observer::Site;
use crate::simd::{lanes_mask, lanes_of};

/// The source of a register that holds nothing undefined but what it started with, which is all its bits.
const FRESH: Source = !0;

/// By the place of the register's shade.
pub(super) type Rows = Vec<Option<Box<[u32; 64]>>>;

/// The lanes of a value or a flag that are not wholly defined.
#[derive(Clone, Copy, Default)]
pub(super) struct Taint {
    pub lanes: u64,
    pub source: Source,
}

impl Taint {
    pub fn or(self, other: Taint) -> Taint {
        let source = if self.lanes == 0 { other } else { self }.source;
        let lanes = self.lanes | other.lanes;
        Taint { lanes, source }
    }

    pub fn within(self, lanes: u64) -> Taint {
        self.in_lanes(self.lanes & lanes)
    }

    pub fn in_lanes(self, lanes: u64) -> Taint {
        Taint { lanes, ..self }
    }

    /// All lanes, if it has any.
    pub fn spread(self) -> Taint {
        self.in_lanes(if self.lanes == 0 { 0 } else { !0 })
    }
}

/// The undefined bits of a value.
#[derive(Clone)]
pub(super) struct Shade {
    pub taint: Taint,
    /// They count only in the lanes of `taint`.
    bits: [u32; 64],
}

impl Shade {
    pub fn whole(taint: Taint) -> Shade {
        let bits = [!0; 64];
        Shade { taint, bits }
    }

    pub fn none() -> Shade {
        Shade::whole(Taint::default())
    }

    /// The same bits in every lane.
    pub fn uniform(bits: u32, source: Source) -> Shade {
        let (lanes, bits) = (if bits == 0 { 0 } else { !0 }, [bits; 64]);
        let taint = Taint { lanes, source };
        Shade { taint, bits }
    }

    #[inline]
    pub fn bits(&self, lane: usize) -> u32 {
        self.bits[lane] & (self.taint.lanes >> lane & 1).wrapping_neg() as u32
    }

    /// The lanes that have no defined bit.
    pub fn whole_lanes(&self) -> u64 {
        lanes_of(self.taint.lanes).fold(0, |all, lane| {
            all | u64::from(self.bits[lane] == !0) << lane
        })
    }

    /// Makes more bits of a lane undefined.
    #[inline]
    pub fn add(&mut self, lane: usize, bits: u32, source: Source) {
        self.bits[lane] = self.bits(lane) | bits;
        let lanes = u64::from(bits != 0) << lane;
        self.taint = self.taint.or(Taint { lanes, source });
    }
}

/// The running warp, at a micro-op.
pub(super) struct Frame<'a, 'w, 'c> {
    pub program: &'a Program,
    pub site: Site,
    pub warp: &'a mut Running<'w, 'c>,
    rows: &'a mut Rows,
    /// What the micro-op has put in the mask of active lanes, which itself counts as defined.
    pub mask: Taint,
}

impl<'a, 'w, 'c> Frame<'a, 'w, 'c> {
    pub fn new(
        program: &'a Program,
        site: Site,
        warp: &'a mut Running<'w, 'c>,
        rows: &'a mut Rows,
    ) -> Self {
        Frame {
            program,
            site,
            warp,
            rows,
            mask: Taint::default(),
        }
    }

    fn place(&self, reg: Reg) -> Option<usize> {
        self.warp
            .context
            .code
            .layout
            .find_shade(reg)
            .map(usize::from)
    }

    fn words(&self, reg: Reg) -> usize {
        1 + usize::from(reg.is_vector() && self.program.lanes == 64)
    }

    pub fn all_lanes(&self) -> u64 {
        lanes_mask(self.program.lanes as usize)
    }

    /// For a scalar register, its lanes are its bits.
    pub fn taint(&self, reg: Reg) -> Taint {
        let Some(at) = self.place(reg) else {
            return Taint::default();
        };
        let half = |half: usize| u64::from(self.warp.words[at + 1 + half]) << (32 * half);
        Taint {
            lanes: (0..self.words(reg)).map(half).sum(),
            source: match self.warp.words[at] {
                FRESH => Origin::Register.at(self.site.instruction),
                source => source,
            },
        }
    }

    pub fn source(&self, src: Src) -> Shade {
        let Value::Reg(reg) = src.value else {
            return Shade::none();
        };
        let taint = self.taint(reg);
        if !reg.is_vector() {
            return Shade::uniform(taint.lanes as u32 & !src.clear, taint.source);
        }
        let mut shade = Shade::whole(taint);
        let at = self.place(reg).filter(|_| taint.lanes != 0);
        if let Some(at) = at.filter(|&at| self.warp.words[at] != FRESH) {
            shade.bits = **self.rows[at].as_ref().expect("it has been set");
        }
        for lane in lanes_of(if src.clear == 0 { 0 } else { taint.lanes }) {
            shade.bits[lane] &= !src.clear;
            shade.taint.lanes &= !(u64::from(shade.bits[lane] == 0) << lane);
        }
        shade
    }

    pub fn flag(&self, flag: Flag) -> Taint {
        let Flag::Reg { reg, .. } = flag else {
            return Taint::default();
        };
        let half = |half: u16| {
            let taint = self.taint(reg.plus(half));
            taint.in_lanes(taint.lanes << (32 * half))
        };
        let halves = (0..self.program.lanes as u16 / 32).map(half);
        halves.fold(Taint::default(), Taint::or)
    }

    /// Sets some lanes of a vector register, or some bits of a scalar one.
    fn merge(&mut self, reg: Reg, taint: Taint, lanes: u64) {
        if let Reg::Active(half) = reg {
            let bits = u64::from((taint.lanes & lanes) as u32) << (32 * half);
            self.mask = self.mask.or(taint.in_lanes(bits));
        }
        let Some(at) = self.place(reg) else { return };
        let kept = self.taint(reg).lanes & !lanes;
        for half in 0..self.words(reg) {
            self.warp.words[at + 1 + half] = ((kept | taint.lanes & lanes) >> (32 * half)) as u32;
        }
        if taint.lanes & lanes != 0 {
            self.warp.words[at] = taint.source;
        }
    }

    /// Sets some lanes of a vector register, or a scalar one from lane 0.
    pub fn set(&mut self, reg: Reg, shade: &Shade, lanes: u64) {
        if !reg.is_vector() {
            return self.merge(reg, shade.taint.in_lanes(shade.bits(0).into()), !0);
        }
        if let Some(at) = self.place(reg).filter(|_| shade.taint.lanes & lanes != 0) {
            self.rows.resize(self.rows.len().max(at + 1), None);
            let row = self.rows[at].get_or_insert_with(|| Box::new([!0; 64]));
            if self.warp.words[at] == FRESH {
                row.fill(!0);
            }
            lanes_of(shade.taint.lanes & lanes).for_each(|lane| row[lane] = shade.bits[lane]);
        }
        self.merge(reg, shade.taint, lanes);
    }

    pub fn define(&mut self, reg: Reg) {
        self.merge(reg, Taint::default(), !0);
    }

    pub fn set_flag(&mut self, reg: Reg, taint: Taint, lanes: u64) {
        for half in 0..self.program.lanes as u16 / 32 {
            let part = |lanes: u64| u64::from((lanes >> (32 * half)) as u32);
            self.merge(
                reg.plus(half),
                taint.in_lanes(part(taint.lanes)),
                part(lanes),
            );
        }
    }

    /// Writes a flag for some lanes, as a micro-op does.
    pub fn write_flag(&mut self, dst: FlagDst, taint: Taint, lanes: u64) {
        match dst {
            FlagDst::Discard => {}
            FlagDst::Merge(reg) => self.set_flag(reg, taint, lanes),
            FlagDst::Replace(reg) => self.set_flag(reg, taint.within(lanes), !0),
        }
    }
}
