//! Launches any kernel on wild arguments and data, in any of the core's drivers.

use std::num::NonZeroUsize;

use warpsim::tensor_map::{self, Description, Shape};
use warpsim::timing::Timing;
use warpsim::{Buffer, Device, Gpu, Kernel, Launch, Monitor, Optimise, Options, Result, SimdLevel};
use warpsim_sim::ir::{LOCAL_WINDOW, SHARED_WINDOW};

use crate::harness::{Case, Ending};

/// The first ends with its page, so that a host's access past it is a crash.
const SIZES: [u64; 3] = [16 << 10, 4100, 96];
const UNTOUCHED: u8 = 0x5a;

/// One host thread, and an end to endless loops.
pub fn options() -> Options {
    let mut options = Options {
        threads: Some(NonZeroUsize::MIN),
        ..Options::default()
    };
    options.checks.limits.instructions = Some(5000);
    options
}

pub struct Rig {
    device: Device,
    buffers: Vec<Buffer>,
    /// Memory of the host's, whose address the kernel gets.
    host: Vec<u8>,
}

impl Rig {
    pub fn new(gpu: &'static Gpu, case: &mut Case) -> Result<Self> {
        let mut options = options();
        options.simd = Some(*case.pick(&SimdLevel::ALL)).filter(|level| level.is_available());
        match case.random.u8(..32) {
            0..6 => options.checks.thorough = true,
            6..8 => options.checks.seed = Some(case.random.u64(..)),
            8..10 => options.threads = NonZeroUsize::new(2),
            10 => options.timing = Some(Timing::default()),
            11..20 => options.optimise = Some(Optimise::Always),
            _ => {}
        }
        Self::with(gpu, options, case)
    }

    pub fn with(gpu: &'static Gpu, options: Options, case: &mut Case) -> Result<Self> {
        let mut device = Device::new(gpu, options)?;
        let buffers = SIZES.map(|size| device.allocate("buffer", size).unwrap());
        let (buffers, host) = (buffers.into(), vec![UNTOUCHED; 1024]);
        let mut rig = Self {
            device,
            buffers,
            host,
        };
        for buffer in rig.buffers.clone() {
            let mut data = match case.random.u8(..4) {
                0 => vec![0],
                1 => Vec::from_iter((0..64).flat_map(|_| case.random.u32(..40).to_le_bytes())),
                2 => rig.tensor_map(case),
                _ => Vec::from_iter((0..32).flat_map(|_| rig.wild(case).to_le_bytes())),
            };
            data = data.repeat(buffer.size() as usize / data.len() + 1);
            rig.device
                .write(buffer, 0, &data[..buffer.size() as usize])?;
        }
        Ok(rig)
    }

    /// An address or a number, most often at the edge of what is allowed.
    pub fn wild(&self, case: &mut Case) -> u64 {
        let buffer = *case.pick(&self.buffers);
        let (start, end) = (buffer.address(), buffer.address() + buffer.size());
        let edges = [
            self.host.as_ptr() as u64 + 512,
            SHARED_WINDOW,
            SHARED_WINDOW + 1024,
            LOCAL_WINDOW,
            start + (1 << 32),
            start ^ 1 << 63,
            1 << 31,
            1 << 32,
            1 << 63,
            0x400,
            0x800,
        ];
        let near = match case.random.u8(..16) {
            0..3 => return start,
            3..6 => start,
            6..9 => end,
            9..12 => 0,
            12..15 => *case.pick(&edges),
            _ => return case.random.u64(..),
        };
        near.wrapping_add_signed(case.random.i64(-8..8) << case.random.u8(..7))
    }

    /// One that is sound, or nearly so.
    fn tensor_map(&self, case: &mut Case) -> Vec<u8> {
        let rank = case.random.usize(1..=5);
        let description = Description {
            data_type: case.random.u32(..3),
            address: self.buffers[0].address(),
            extents: [32, 8, 4, 2, 2][..rank].into(),
            strides: [128, 1024, 4096, 8192][..rank - 1].into(),
            shape: Shape::Tiled([16, 4, 2, 2, 1][..rank].into()),
            steps: vec![1; rank],
            swizzle: case.random.u32(..4),
            ..Description::default()
        };
        let mut map = (description.encode(self.device.gpu())).unwrap_or([0; tensor_map::BYTES]);
        for _ in 0..case.random.u8(..4) {
            map[case.random.usize(..64)] ^= 1 << case.random.u8(..8);
        }
        map.into()
    }

    fn argument(&self, size: usize, case: &mut Case) -> Vec<u8> {
        let word = |case: &mut Case| match (case.one_in(6), size) {
            (true, _) => self.wild(case),
            (_, ..8) => case.random.u64(..70),
            _ => self.buffers[0].address(),
        };
        match size {
            tensor_map::BYTES => self.tensor_map(case),
            _ => std::iter::repeat_with(|| word(case).to_le_bytes())
                .flatten()
                .take(size)
                .collect(),
        }
    }

    /// Gives the kind of the fault, if there is one.
    pub fn launch(mut self, kernel: &Kernel, case: &mut Case) -> Ending {
        let info = kernel.info();
        let threads = (*case.pick(&[1, 32, 33, 64, 128])).min(info.max_threads.unwrap_or(128));
        let mut launch = Launch::new(
            (info.required_cluster).unwrap_or([case.random.u32(1..3), 1, 1]),
            info.required_block.unwrap_or([threads, 1, 1]),
        );
        let room = self.device.gpu().max_shared_per_block;
        launch.shared =
            (*case.pick(&[0, 1024, 1028, 16 << 10])).min(room.saturating_sub(info.shared_bytes));
        for parameter in &info.parameters {
            launch = launch.argument(self.argument(parameter.size as usize, case));
        }
        let (module, monitor) = (
            self.device.load(kernel.module())?,
            Monitor::printing(|_| {}),
        );
        let outcome = self.device.launch_with(module, kernel, &launch, &monitor)?;
        let is_whole = self.host.iter().all(|&byte| byte == UNTOUCHED);
        assert!(is_whole, "the kernel wrote to the host's memory");
        let findings = outcome.noted.iter().chain(&outcome.finding);
        findings.for_each(|finding| drop(finding.to_string()));
        Ok((outcome.finding).map_or("completed".into(), |it| it.kind.to_string()))
    }
}
