//! Calls to the functions that the driver provides, which a cubin leaves undefined.

use warpsim_sim::alu::Move;
use warpsim_sim::ir::{Builder, Condition, Control, Entry, Flag, HostCall, HostFunction};
use warpsim_sim::ir::{MicroOp, Reg, Src, Target};

use super::near;
use crate::sass::Arch;

/// Arguments and results start at `R4`.
const FIRST_ARGUMENT: Reg = Reg::Vector(4);

/// The address that relocation gives an undefined function, by its symbol. No code is there, and
/// no bundle starts there.
pub(crate) fn external_address(symbol: usize) -> u64 {
    0x8000_0008 + 16 * symbol as u64
}

fn function(name: &str) -> HostFunction {
    match name {
        "vprintf" => HostFunction::Print,
        "__assertfail" => HostFunction::FailAssertion,
        "malloc" => HostFunction::Allocate { aligned: false },
        "__cuda_syscall_aligned_malloc" => HostFunction::Allocate { aligned: true },
        "free" => HostFunction::Free,
        _ if name.starts_with("__cuda_syscall_cnp") || name.starts_with("cnp") => {
            HostFunction::Missing(format!("the runtime for dynamic parallelism (`{name}`)").into())
        }
        _ => HostFunction::Missing(name.into()),
    }
}

/// Turns the call that has just been lowered into one to the host. It goes to one of `externals`,
/// which are symbols with their names. Any other instruction only takes such an address.
pub(crate) fn call_host<'a>(
    builder: &mut Builder,
    arch: Arch,
    externals: impl Iterator<Item = (usize, &'a str)>,
) {
    let is_lockstep = builder.is_lockstep();
    let Some(op) = builder.last_op() else { return };
    // In lockstep, a jump follows a push of where to return to.
    let (when, target, pops) = match *op {
        MicroOp::Control(Control::Branch { when, target }) => (when, target, is_lockstep),
        MicroOp::Control(Control::Call { target }) => {
            (Condition::Always, Target::Address(target), false)
        }
        _ => return,
    };
    let (callee, offset) = match target {
        Target::Address(address) => (Src::imm64(address), 0),
        Target::Computed { base, offset } => (base, offset),
    };
    let at = |symbol| external_address(symbol).wrapping_sub(offset);
    let functions: Box<[_]> =
        (externals.map(|(symbol, name)| (at(symbol), function(name)))).collect();
    let missing = |(_, function): &(u64, HostFunction)| match function {
        HostFunction::Missing(name) => Some(name.to_string()),
        _ => None,
    };
    if let Some(names) = functions.iter().map(missing).collect::<Option<Vec<_>>>() {
        let names = names[..names.len().min(8)].join(" or ");
        builder.refuse(format!(
            "it calls {names}, which is not in the module and is not simulated"
        ));
    } else if when != Condition::Always {
        builder.refuse("a second guard is not simulated on a call to the driver");
    } else {
        let call = MicroOp::Host(HostCall {
            callee,
            functions,
            registers: FIRST_ARGUMENT,
        });
        if near::has_near_windows(arch) {
            // `vprintf`'s second argument points to the stack.
            *op = MicroOp::Fence;
            let pointer = [2, 3].map(|at| FIRST_ARGUMENT.plus(at));
            let resolved = near::resolve(builder, pointer.map(Src::from));
            for (register, word) in pointer.into_iter().zip(resolved) {
                builder.lanes(Move, &[Some(register)], &[word]);
            }
            builder.push(call);
        } else {
            *op = call;
        }
        if pops {
            let (kind, lanes) = (Entry::Return, Flag::TRUE);
            builder.push(MicroOp::Control(Control::Pop { kind, lanes }));
        }
    }
}
