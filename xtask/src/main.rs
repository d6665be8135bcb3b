//! Chores that need more than Rust: a vendor's tools, PoCL, or reference data.

mod bench;
mod blocksparse;
mod clients;
mod compile;
mod corpus;
mod coverage;
mod cutlass;
mod fixtures;
mod fuzz;
mod hardware;
mod hazards;
mod kernels;
mod manual;
mod math;
mod matrix;
mod mufu;
mod nvdisasm;
mod oracle;
mod programs;
mod ptx;
mod python;
mod shared_kernels;
mod text;
mod timing;
mod tools;
mod transcripts;
mod triton;
mod winograd;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure speed against PoCL, scaling, start-up time and memory
    Bench(bench::Args),
    /// Check OpenAI's block-sparse kernels for Maxwell, as cubins and as text
    Blocksparse(blocksparse::Args),
    /// Run the jobs of docs/ci.md on the example project
    CiPage(programs::ci_page::Args),
    /// Try the exports, the debugger's interfaces and the workflows with the programs that use them
    Clients(clients::Args),
    /// Decode, print, encode and lower the SASS of PyTorch, CUB, CUTLASS and Triton
    Corpus(corpus::Args),
    /// Run a GEMM of CUTLASS for each generation of tensor core
    Cutlass(cutlass::Args),
    /// Write docs/coverage.md
    Coverage,
    /// Rebuild the committed GPU binaries from their sources
    Fixtures(fixtures::Args),
    /// Compare random C kernels on each GPU with the host
    Fuzz(fuzz::Args),
    /// Import and replay recordings of real GPUs
    #[command(subcommand)]
    Hardware(hardware::Hardware),
    /// Look for register hazards in compilers' output, where there must be none
    Hazards(hazards::Args),
    /// Compile the test kernels for each NVIDIA generation, and check them
    Kernels(kernels::Args),
    /// Hold SASS listings to nvdisasm and cuobjdump, in both directions
    Listings(text::listings::Args),
    /// Hold each AMD instruction, on each target, to AMD's manuals
    Manual(manual::Args),
    /// Hold CUDA's and ROCm's math functions to their documented error bounds
    Math(math::Args),
    /// Check every NVIDIA matrix instruction against recordings, the manual and MMA-Sim
    Matrix(matrix::Args),
    /// Check the special function unit against hashes of its results
    Mufu(mufu::Args),
    /// Break the waits, stalls and barriers of correct kernels, and count what the checks report
    Mutants(hazards::mutants::Args),
    /// Compare a front end with its vendor's tools
    #[command(subcommand)]
    Oracle(oracle::Oracle),
    /// Write docs/debugger.svg from the terminal interface
    Picture,
    /// Run self-checking CUDA and HIP programs under `warpsim exec`
    Programs(programs::Args),
    /// Hold each PTX instruction, compiled for each architecture, to the PTX manual
    Ptx(ptx::Args),
    /// Build the Python package, and test it alone or with Triton, PyTorch and tinygrad
    Python(python::Args),
    /// Fuzz each reader and the core, and go past each stated limit
    Readers(text::readers::Args),
    /// Check the three kernels that other simulators were measured on
    SharedKernels,
    /// Debug Winograd and the Blackwell GEMM, and check the answers
    Transcripts,
    /// Compile Triton's matrix products and attention for each GPU, and check them with NumPy
    Triton(triton::Args),
    /// Check MIOpen's Winograd kernel against a direct convolution
    Winograd(winograd::Args),
    /// Compare the timing model with published measurements
    Timing(timing::Args),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(&args),
        Task::Blocksparse(args) => blocksparse::run(&args),
        Task::CiPage(args) => programs::ci_page::run(&args),
        Task::Clients(args) => clients::run(&args),
        Task::Corpus(args) => corpus::run(&args),
        Task::Cutlass(args) => cutlass::run(&args),
        Task::Coverage => coverage::run(),
        Task::Fixtures(args) => fixtures::run(&args),
        Task::Fuzz(args) => fuzz::run(&args),
        Task::Hardware(hardware) => hardware.run(),
        Task::Hazards(args) => hazards::run(&args),
        Task::Kernels(args) => kernels::run(&args),
        Task::Listings(args) => text::listings::run(&args),
        Task::Manual(args) => manual::run(&args),
        Task::Math(args) => math::run(&args),
        Task::Matrix(args) => matrix::run(&args),
        Task::Mufu(args) => mufu::run(&args),
        Task::Mutants(args) => hazards::mutants::run(&args),
        Task::Oracle(oracle) => oracle.run(),
        Task::Picture => clients::picture::run(),
        Task::Programs(args) => programs::run(&args),
        Task::Ptx(args) => ptx::run(&args),
        Task::Python(args) => python::run(&args),
        Task::Readers(args) => text::readers::run(&args),
        Task::SharedKernels => shared_kernels::run(),
        Task::Transcripts => transcripts::run(),
        Task::Triton(args) => triton::run(&args),
        Task::Winograd(args) => winograd::run(&args),
        Task::Timing(args) => timing::run(&args),
    }
}
