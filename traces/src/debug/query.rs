//! Answers as values, for programs that drive the debugger.

use super::Debugger;
use super::expression::Expression;
use crate::Result;
use crate::number::Type;
use crate::replay::{Line, Position};

impl Debugger {
    /// The position and the instruction of the warp in focus, as far as it has them.
    pub fn whereabouts(&mut self) -> (Option<Position>, Option<Line>) {
        let index = self.instruction().ok();
        let line = index.map(|index| self.timeline.code.line(index).clone());
        (self.timeline.position(self.focus.warp), line)
    }

    /// The memory that the checkpoints of the open launch take.
    pub fn checkpoint_bytes(&self) -> usize {
        self.timeline.checkpoint_bytes()
    }

    /// An expression's type, the lane in focus, and the bits of each lane that has a value.
    pub fn lane_values(&mut self, text: &str) -> Result<(Type, u32, Vec<Option<u64>>)> {
        let (expression, width) = (Expression::parse(text)?, self.timeline.code.lanes());
        self.with_scope(|mut scope| {
            let (ty, focus) = (scope.value(&expression)?.ty, scope.thread);
            let threads = scope.stepper.launch().threads_per_block() - focus.warp.warp * width;
            let value = |lane| {
                scope.thread.lane = lane;
                scope.value(&expression).ok().map(|value| value.bits)
            };
            Ok((ty, focus.lane, (0..width.min(threads)).map(value).collect()))
        })
    }
}
