//! Compiles one source file to a bare GPU binary.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use warpsim_isa_nvidia::sass::Arch;

use crate::tools;

/// One NVIDIA architecture for each way in which `ptxas` writes code.
pub const GENERATIONS: [&str; 12] = [
    "sm_50", "sm_52", "sm_60", "sm_61", "sm_70", "sm_75", "sm_80", "sm_86", "sm_89", "sm_90",
    "sm_100", "sm_120",
];

pub const AMD_TARGETS: [&str; 6] = ["gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"];

/// Whether `arch` is Maxwell or Pascal.
pub fn is_maxwell(arch: &str) -> bool {
    arch.parse().is_ok_and(Arch::is_maxwell)
}

/// Compiles `source` for `arch` (`sm_*` or `gfx*`) into the cubin or code object `binary`.
///
/// The extension gives the language: `.ptx`, `.s` (AMD assembly), `.cl` (OpenCL C), and otherwise
/// CUDA, or HIP without its headers. The compiler runs in the source's folder, with `flags` after
/// its defaults, and line information names files relative to that folder.
pub fn compile(source: &Path, arch: &str, flags: &[&str], binary: &Path) -> Result<()> {
    let source = source
        .canonicalize()
        .with_context(|| format!("cannot find {source:?}"))?;
    let (Some(folder), Some(name)) = (source.parent(), source.file_name()) else {
        bail!("{source:?} is not a file");
    };
    let job = Job {
        folder,
        name: Path::new(name),
        arch,
        flags,
    };
    let binary = std::path::absolute(binary)?;
    match arch {
        _ if arch.starts_with("sm_") => job.nvidia(&binary),
        _ if arch.starts_with("gfx") => job.amd(&binary),
        _ => bail!("`{arch}` is not an architecture such as sm_90 or gfx942"),
    }
}

struct Job<'a> {
    folder: &'a Path,
    name: &'a Path,
    arch: &'a str,
    flags: &'a [&'a str],
}

impl Job<'_> {
    fn extension(&self) -> Option<&str> {
        self.name.extension()?.to_str()
    }

    fn nvidia(&self, binary: &Path) -> Result<()> {
        if self.extension() == Some("ptx") {
            return self.nvcc(&["-cubin"], self.name, binary);
        }
        // nvcc has no prefix map, so absolute paths are cut out of the PTX on the way.
        let ptx = binary.with_added_extension("ptx");
        self.nvcc(&["-ptx", "-x", "cu"], self.name, &ptx)?;
        let mut text = fs::read_to_string(&ptx)?;
        for prefix in [self.folder, &tools::root()] {
            text = text.replace(&format!("\"{}/", prefix.display()), "\"");
        }
        fs::write(&ptx, text)?;
        // Where ptxas can find the source, it records the file's date in the line table.
        let folder = &tools::scratch("ptxas")?;
        let assembled = Job { folder, ..*self }.nvcc(&["-cubin"], &ptx, binary);
        fs::remove_file(&ptx)?;
        assembled?;
        // With -G the folder is in the DWARF too, where it must keep its length.
        let (mut bytes, own) = (fs::read(binary)?, self.folder.as_os_str());
        let own = [own.as_encoded_bytes(), &[0]].concat();
        if let Some(at) = bytes.windows(own.len()).position(|it| it == own) {
            bytes[at..at + own.len() - 1].fill(b'/');
            bytes[at] = b'.';
        }
        Ok(fs::write(binary, bytes)?)
    }

    fn nvcc(&self, stage: &[&str], input: &Path, output: &Path) -> Result<()> {
        let mut nvcc = tools::cuda_for(self.arch, "nvcc")?;
        nvcc.current_dir(self.folder)
            .args(stage)
            .args(["-arch", self.arch]);
        tools::output(nvcc.args(self.flags).arg(input).arg("-o").arg(output)).map(drop)
    }

    fn amd(&self, binary: &Path) -> Result<()> {
        let mut clang = tools::llvm("clang")?;
        let bare = [
            "-target",
            "amdgcn-amd-amdhsa",
            &format!("-mcpu={}", self.arch),
        ];
        match self.extension() {
            Some("s") => clang.args(bare),
            Some("cl") => clang.args(bare).arg("-cl-std=CL2.0"),
            _ => clang
                .args(["-x", "hip", "-nogpuinc", "-fuse-cuid=none"])
                .args(["--offload-device-only", "--no-gpu-bundle-output"])
                .arg(format!("--offload-arch={}", self.arch)),
        };
        let libraries = tools::device_libraries()?;
        clang.arg(format!("--rocm-device-lib-path={}", libraries.display()));
        clang
            .current_dir(self.folder)
            .args(["-O2", "-fdebug-compilation-dir=."]);
        tools::output(clang.args(self.flags).arg(self.name).arg("-o").arg(binary)).map(drop)
    }
}
