//! The kinds of node. Each can be added, changed in a graph or in an instance, and read back.

use warpsim::host::{Code, Current, Handle, Result, Work};

use super::EdgeData;
use super::parameters::{
    AllocationNode, DriverKernelNode, FillNode, HipFillNode, HipKernelNode, HostNode, KernelNode,
    Node, allocation, relaunch, release,
};
use crate::runtime::abi::{Api, Call, In, Out};
use crate::runtime::api::code::launch::{CLUSTER, COOPERATIVE};
use crate::runtime::api::memory::copy::{self, Describes};
use crate::runtime::api::memory::shape::{Copy3d, DriverCopy3d};
use crate::runtime::api::stream::{get_attribute, set_attribute};
use crate::runtime::link::Exports;

/// Lists the three functions that give a node the work that `$make` makes of their last arguments.
macro_rules! setters {
    ($exports:ident, $names:expr, $make:expr, $($argument:ident)*) => {
        let [add_name, set_name, instance_name] = &$names;
        $exports.add(add_name, |call: Call, out, graph, after, count, $($argument),*| {
            add(call, out, graph, after, count, |current| $make(call, current, $($argument),*))
        });
        $exports.add(set_name, |call: Call, node, $($argument),*| {
            set(call, None, node, |current| $make(call, current, $($argument),*))
        });
        $exports.add(instance_name, |call: Call, instance, node, $($argument),*| {
            set(call, Some(instance), node, |current| $make(call, current, $($argument),*))
        });
    };
}

pub fn list(exports: &mut Exports) {
    described::<KernelNode>(exports, "{cu,cuda}", "Kernel", "");
    described::<DriverKernelNode>(exports, "cu", "Kernel", "_v2@12000");
    described::<HipKernelNode>(exports, "hip", "Kernel", "");
    described::<Copy3d>(exports, "{cuda,hip}", "Memcpy", "");
    described::<DriverCopy3d<1>>(exports, "cu", "Memcpy", "");
    described::<DriverCopy3d<0>>(exports, "hipDrv", "Memcpy", "");
    described::<FillNode>(exports, "{cu,cuda}", "Memset", "");
    described::<HipFillNode>(exports, "hip", "Memset", "");
    described::<HostNode>(exports, "{cu,cuda,hip}", "Host", "");
    setters!(exports, names("{cuda,hip}", "Memcpy", "SetParams", "1D"), copy::row, to from bytes direction);
    setters!(exports, names("{cuda,hip}", "Memcpy", "SetParams", "ToSymbol"), copy::to_symbol, symbol from bytes offset direction);
    setters!(exports, names("{cuda,hip}", "Memcpy", "SetParams", "FromSymbol"), copy::from_symbol, to symbol bytes offset direction);
    setters!(
        exports,
        names("{cu,cuda,hip}", "EventRecord", "SetEvent", ""),
        record,
        event
    );
    setters!(
        exports,
        names("{cu,cuda,hip}", "EventWait", "SetEvent", ""),
        wait,
        event
    );
    setters!(
        exports,
        [
            "cudaGraphAddNode@12 {cu,hip}GraphAddNode",
            "{cu,cuda,hip}GraphNodeSetParams",
            "{cu,cuda,hip}GraphExecNodeSetParams"
        ],
        any,
        parameters
    );

    exports.add(
        "{cu,cuda,hip}GraphAddEmptyNode",
        |call, out, graph, after, count| add(call, out, graph, after, count, |_| Ok(Work::Nothing)),
    );
    exports.add(
        "{cu,cuda,hip}GraphAddChildGraphNode",
        |call, out, graph, after, count, child| {
            add(call, out, graph, after, count, |current| {
                current.check_copyable(child).map(|()| Work::Graph(child))
            })
        },
    );
    exports.add(
        "{cu,cuda,hip}GraphExecChildGraphNodeSetParams",
        |call, instance, node, child| set(call, Some(instance), node, |_| Ok(Work::Graph(child))),
    );
    exports.add(
        "{cu,cuda,hip}GraphAddMemAllocNode",
        |call, out, graph, after, count, parameters| {
            add(call, out, graph, after, count, |current| {
                allocation(current, parameters)
            })
        },
    );
    exports.add(
        "{cu,cuda,hip,hipDrv}GraphAddMemFreeNode",
        |call, out, graph, after, count, address| {
            add(call, out, graph, after, count, |current| {
                release(current, address)
            })
        },
    );
    exports.add(
        "cudaGraphAddNode{@13,_v2@12} cuGraphAddNode_v2@12030",
        |call, out, graph, after, _: In<EdgeData>, count, parameters| {
            add(call, out, graph, after, count, |current| {
                any(call, current, parameters)
            })
        },
    );
    list_getters(exports);
}

fn list_getters(exports: &mut Exports) {
    exports.add("{cu,cuda,hip}GraphNodeGetType", |call, node, out| {
        get(call, node, out, |work| Some(kind(work).0))
    });
    exports.add("{cu,cuda,hip}Graph{ChildGraphNodeGetGraph,Event{Record,Wait}NodeGetEvent,MemFreeNodeGetParams}", |call: Call, node, out| {
        get(call, node, out, |work| match *work {
            Work::Graph(Handle(word)) | Work::Record(Handle(word)) | Work::Wait(Handle(word)) | Work::Free(word) => {
                call.name().contains(kind(work).1).then_some(word)
            }
            _ => None,
        })
    });
    exports.add(
        "{cu,cuda,hip}GraphMemAllocNodeGetParams",
        |call, node, out| get(call, node, out, AllocationNode::of),
    );
    exports.add(
        "{cu,cuda,hip}GraphKernelNodeGetAttribute",
        |call: Call, node, id, out: Out<u8>| {
            let mut current = call.enter()?;
            match (id, current.node(node)?.2) {
                (COOPERATIVE, Work::Kernel(kernel)) => {
                    out.cast().set(u32::from(kernel.launch().cooperative))
                }
                (CLUSTER, Work::Kernel(kernel)) => {
                    out.cast().set(kernel.launch().cluster.unwrap_or_default())
                }
                _ => get_attribute(current.node_attributes(node)?, 0, id, out),
            }
        },
    );
    exports.add(
        "{cu,cuda,hip}GraphKernelNodeSetAttribute",
        set_kernel_attribute,
    );
    exports.add("{cu,cuda}GraphKernelNodeCopyAttributes", copy_attributes);
    exports.add("hipGraphKernelNodeCopyAttributes", |call, from, to| {
        copy_attributes(call, to, from)
    });
}

fn copy_attributes(call: Call, to: Handle, from: Handle) -> Result {
    let mut current = call.enter()?;
    let (Work::Kernel(target), Work::Kernel(source)) = (current.node(to)?.2, current.node(from)?.2)
    else {
        return Err(Code::InvalidValue);
    };
    let source = source.launch();
    let work = relaunch(&current, target, source.cooperative, source.cluster)?;
    *current.node_attributes(to)? = current.node_attributes(from)?.clone();
    current.set_work(to, work)
}

fn set_kernel_attribute(call: Call, node: Handle, id: u32, value: In<u8>) -> Result {
    let mut current = call.enter()?;
    let work = match (id, current.node(node)?.2) {
        (COOPERATIVE, Work::Kernel(old)) => relaunch(
            &current,
            old,
            value.cast::<u32>().get()? != 0,
            old.launch().cluster,
        )?,
        (CLUSTER, Work::Kernel(old)) => relaunch(
            &current,
            old,
            old.launch().cooperative,
            Some(value.cast().get()?),
        )?,
        _ => return set_attribute(current.node_attributes(node)?, id, value),
    };
    current.set_work(node, work)
}

fn names(api: &str, kind: &str, setter: &str, suffix: &str) -> [String; 3] {
    [
        format!("{api}GraphAdd{kind}Node{suffix}"),
        format!("{api}Graph{kind}Node{setter}{suffix}"),
        format!("{api}GraphExec{kind}Node{setter}{suffix}"),
    ]
}

fn described<N: Node>(exports: &mut Exports, api: &str, kind: &str, suffix: &str) {
    fn make<N: Node>(call: Call, current: &Current, parameters: In<N>) -> Result<Work> {
        parameters.get()?.work(call, current)
    }
    setters!(
        exports,
        names(api, kind, "SetParams", suffix),
        make::<N>,
        parameters
    );
    exports.add(
        &format!("{api}Graph{kind}NodeGetParams{suffix}"),
        |call, node, out| get(call, node, out, N::of),
    );
}

fn add(
    call: Call,
    out: Out<Handle>,
    graph: Handle,
    after: In<Handle>,
    count: usize,
    make: impl FnOnce(&Current) -> Result<Work>,
) -> Result {
    let mut current = call.enter()?;
    out.set_with(|| {
        make(&current).and_then(|work| current.add_node(graph, after.all(count)?, work))
    })
}

fn set(
    call: Call,
    instance: Option<Handle>,
    node: Handle,
    make: impl FnOnce(&Current) -> Result<Work>,
) -> Result {
    let mut current = call.enter()?;
    let mut work = make(&current)?;
    // A kernel's parameters do not say all that it was launched with.
    if let (Work::Kernel(new), Ok((_, _, Work::Kernel(old)))) = (&work, current.node(node)) {
        let cluster = new.launch().cluster.or(old.launch().cluster);
        work = relaunch(&current, new, old.launch().cooperative, cluster)?;
    }
    let is_block = |work: &Work| matches!(work, Work::Copy(it) if it.extent()[1..] != [1, 1]);
    match instance {
        Some(_) if is_block(&work) && !call.is_hip() => Err(Code::InvalidValue),
        Some(instance) => current.set_instance_work(instance, node, work),
        None => current.set_work(node, work),
    }
}

fn get<T: Copy>(
    call: Call,
    node: Handle,
    out: Out<T>,
    read: impl FnOnce(&Work) -> Option<T>,
) -> Result {
    out.set(read(call.enter()?.node(node)?.2).ok_or(Code::InvalidValue)?)
}

/// The number of a node's type, and its name in the names of functions.
pub fn kind(work: &Work) -> (u32, &'static str) {
    match work {
        Work::Kernel(_) => (0, "Kernel"),
        Work::Copy(_) => (1, "Memcpy"),
        Work::Fill(_) => (2, "Memset"),
        Work::Call(..) | Work::Notify(_) | Work::Product(_) => (3, "Host"),
        Work::Graph(_) => (4, "ChildGraph"),
        Work::Nothing => (5, "Empty"),
        Work::Wait(_) => (6, "EventWait"),
        Work::Record(_) => (7, "EventRecord"),
        Work::Allocate(_) => (10, "MemAlloc"),
        Work::Free(_) => (11, "MemFree"),
        Work::Until(_) => (12, "BatchMemOp"),
    }
}

/// `cudaGraphNodeParams`: a type, and 16 bytes on that type's structure.
fn any(call: Call, current: &Current, parameters: Out<u32>) -> Result<Work> {
    fn read<D: Describes>(call: Call, current: &Current, at: Out<u32>) -> Result<Work> {
        at.cast::<D>().get()?.work(call, current)
    }
    let (kind, body) = (parameters.get()?, parameters.skip(4));
    let word = body.cast::<Handle>().get()?;
    match (kind, call.api()) {
        (0, Api::Driver) => read::<DriverKernelNode>(call, current, body),
        (0, Api::Runtime) => read::<KernelNode>(call, current, body),
        (0, Api::Hip) => read::<HipKernelNode>(call, current, body),
        (1, Api::Driver) => read::<DriverCopy3d<1>>(call, current, body.skip(4)),
        (1, _) => read::<Copy3d>(call, current, body.skip(4)),
        (2, Api::Hip) => read::<HipFillNode>(call, current, body),
        (2, _) => read::<FillNode>(call, current, body),
        (3, _) => read::<HostNode>(call, current, body),
        (4, _) => Ok(Work::Graph(word)),
        (5, _) => Ok(Work::Nothing),
        (6, _) => wait(call, current, word),
        (7, _) => record(call, current, word),
        (10, _) => allocation(current, body.cast()),
        (11, _) => release(current, word.0),
        (8 | 9 | 12 | 13, _) => call.refuse("semaphore, batch and conditional nodes"),
        _ => Err(Code::InvalidValue),
    }
}

fn record(_: Call, current: &Current, event: Handle) -> Result<Work> {
    current
        .check_event(event)
        .map(|()| Work::Record(event))
        .map_err(|_| Code::InvalidValue)
}

fn wait(call: Call, current: &Current, event: Handle) -> Result<Work> {
    record(call, current, event).map(|_| Work::Wait(event))
}
