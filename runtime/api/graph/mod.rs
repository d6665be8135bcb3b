//! Graphs: their shape, their instances and their user objects.

mod capture;
mod node;
mod parameters;

use std::ffi::OsStr;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

use warpsim::host::{Code, Difference, Handle, Result, Update};

use crate::runtime::abi::{Call, In, Out, Text, check_flags};
use crate::runtime::link::Exports;

/// An edge's ports and type. Whatever they say, a node here starts after the other has ended.
type EdgeData = u64;

const DEVICE_LAUNCH: u64 = 4;

pub fn list(exports: &mut Exports) {
    exports.add(
        "{cu,cuda,hip}GraphCreate",
        |call: Call, out: Out<Handle>, flags: u32| {
            check_flags(flags, 0).and_then(|()| out.set_with(|| Ok(call.enter()?.create_graph())))
        },
    );
    exports.add("{cu,cuda,hip}GraphDestroy", |call: Call, graph| {
        call.enter_anyway()?.destroy_graph(graph)
    });
    exports.add(
        "{cu,cuda,hip}GraphClone",
        |call: Call, out: Out<Handle>, graph| out.set_with(|| call.enter()?.clone_graph(graph)),
    );
    exports.add(
        "{cu,cuda,hip}GraphNodeFindInClone",
        |call: Call, out: Out<Handle>, node, clone| {
            out.set(call.enter()?.counterpart(node, clone)?)
        },
    );
    exports.add("{cu,cuda,hip}GraphDestroyNode", |call: Call, node| {
        call.enter()?.destroy_node(node)
    });
    exports.add(
        "{cu,cuda}GraphNodeGetContainingGraph",
        |call: Call, node, out: Out<Handle>| out.set(call.enter()?.node(node)?.0),
    );
    exports.add("{cu,cuda,hip}GraphGetNodes", |call, graph, out, count| {
        give(&nodes(call, graph, |_| true)?, out, Out::NULL, count)
    });
    exports.add(
        "{cu,cuda,hip}GraphGetRootNodes",
        |call, graph, out, count| {
            give(&nodes(call, graph, <[_]>::is_empty)?, out, Out::NULL, count)
        },
    );
    exports.add("{cu,cuda,hip}GraphDebugDotPrint", print_dot);

    // Each of these has an older form without the edges' data.
    let forms = |name: &str| {
        [
            format!("cudaGraph{name}{{@13,_v2@12}} cuGraph{name}_v2@12030"),
            format!("cudaGraph{name}@12 {{cu,hip}}Graph{name}"),
        ]
    };
    let [new, old] = forms("GetEdges");
    exports.add(&new, edges);
    exports.add(&old, |call, graph, from, to, count| {
        edges(call, graph, from, to, Out::NULL, count)
    });
    let [new, old] = forms("NodeGetDependencies");
    exports.add(&new, before);
    exports.add(&old, |call, node, out, count| {
        before(call, node, out, Out::NULL, count)
    });
    let [new, old] = forms("NodeGetDependentNodes");
    exports.add(&new, after);
    exports.add(&old, |call, node, out, count| {
        after(call, node, out, Out::NULL, count)
    });
    let [new, old] = forms("AddDependencies");
    exports.add(&new, |call, graph, from, to, _: In<EdgeData>, count| {
        set_edges::<true>(call, graph, from, to, count)
    });
    exports.add(&old, set_edges::<true>);
    let [new, old] = forms("RemoveDependencies");
    exports.add(&new, |call, graph, from, to, _: In<EdgeData>, count| {
        set_edges::<false>(call, graph, from, to, count)
    });
    exports.add(&old, set_edges::<false>);

    list_instances(exports);
    list_objects(exports);
    capture::list(exports);
    node::list(exports);
}

fn list_instances(exports: &mut Exports) {
    exports.add(
        "{cu,cuda,hip}GraphInstantiateWithFlags cudaGraphInstantiate",
        instantiate,
    );
    exports.add(
        "{cu,hip}GraphInstantiate cuGraphInstantiate_v2",
        |call, out, graph, culprit: Out<Handle>, log: Out<u8>, room| {
            culprit.offer(Handle::NULL);
            let _declined = log.set_text("", room);
            instantiate(call, out, graph, 0)
        },
    );
    // The parameters as words: flags, a stream, a node and a result; or in HIP a node, flags, a result.
    exports.add(
        "{cu,cuda,hip}GraphInstantiateWithParams",
        |call: Call, out, graph, parameters: Out<[u64; 4]>| {
            let (mut words, [flags, culprit, result]) = (
                parameters.get()?,
                if call.is_hip() { [1, 0, 2] } else { [0, 2, 3] },
            );
            let made = instantiate(call, out, graph, words[flags]);
            (words[culprit], words[result]) = (0, made.is_err().into());
            parameters.set(words).and(made)
        },
    );
    exports.add("{cu,cuda,hip}GraphExecDestroy", |call: Call, instance| {
        call.enter_anyway()?.destroy_instance(instance)
    });
    exports.add(
        "{cu,cuda,hip}GraphExecGetFlags",
        |call: Call, instance, out: Out<u64>| out.set(call.enter()?.instance_flags(instance)?),
    );
    exports.add(
        "{cu,cuda,hip}GraphLaunch",
        |call: Call, instance, stream| call.enter()?.launch_graph(instance, call.stream(stream)),
    );
    exports.add(
        "{cu,cuda,hip}GraphUpload",
        |call: Call, instance, stream| {
            let mut current = call.enter()?;
            current
                .stream(call.stream(stream))
                .and(current.instance_flags(instance))
                .map(drop)
        },
    );
    exports.add(
        "cudaGraphExecUpdate cuGraphExecUpdate_v2@12000",
        |call, instance, graph, out: Out<[u64; 3]>| {
            update(call, instance, graph, |result, node| {
                out.offer([result.into(), node.0, 0])
            })
        },
    );
    exports.add(
        "{cu,hip}GraphExecUpdate",
        |call, instance, graph, culprit: Out<Handle>, out: Out<u32>| {
            update(call, instance, graph, |result, node| {
                out.offer(result);
                culprit.offer(node);
            })
        },
    );
    exports.add(
        "{cu,cuda,hip}GraphNodeSetEnabled",
        |call: Call, instance, node, enabled: u32| {
            call.enter()?
                .enabled(instance, node)
                .map(|old| *old = enabled != 0)
        },
    );
    exports.add(
        "{cu,cuda,hip}GraphNodeGetEnabled",
        |call: Call, instance, node, out: Out<u32>| {
            out.set((*call.enter()?.enabled(instance, node)?).into())
        },
    );
}

fn list_objects(exports: &mut Exports) {
    const NO_DESTRUCTOR_SYNC: u32 = 1;
    const MOVE: u32 = 1;
    fn count(call: Call, object: Handle, graph: Option<Handle>, by: i64) -> Result {
        call.enter_anyway()?.count_references(object, graph, by)
    }
    exports.add(
        "{cu,cuda,hip}UserObjectCreate",
        |call: Call, out: Out<Handle>, argument, destroy: Option<_>, count, flags: u32| {
            let destroy = destroy
                .filter(|_| flags == NO_DESTRUCTOR_SYNC)
                .ok_or(Code::InvalidValue)?;
            out.set_with(|| call.enter()?.create_object(destroy, argument, count))
        },
    );
    exports.add("{cu,cuda,hip}UserObjectRetain", |call, object, by: u32| {
        count(call, object, None, by.into())
    });
    exports.add("{cu,cuda,hip}UserObjectRelease", |call, object, by: u32| {
        count(call, object, None, -i64::from(by))
    });
    exports.add(
        "{cu,cuda,hip}GraphRetainUserObject",
        |call, graph, object, by: u32, flags: u32| {
            check_flags(flags, MOVE.into())?;
            count(call, object, Some(graph), by.into())?;
            if flags == MOVE {
                count(call, object, None, -i64::from(by))
            } else {
                Ok(())
            }
        },
    );
    exports.add(
        "{cu,cuda,hip}GraphReleaseUserObject",
        |call, graph, object, by: u32| count(call, object, Some(graph), -i64::from(by)),
    );
}

/// With no array, gives how many there are. Otherwise `count` comes as its room, and leaves as its use.
fn give(nodes: &[Handle], out: Out<Handle>, data: Out<EdgeData>, count: Out<usize>) -> Result {
    if out.is_null() {
        return Code::InvalidValue
            .unless(data.is_null())
            .and_then(|()| count.set(nodes.len()));
    }
    let room = count.get()?;
    out.set_padded(nodes.iter().copied(), room, Handle::NULL)?;
    let _declined = data.set_padded(std::iter::empty(), room, 0);
    count.set(room.min(nodes.len()))
}

/// A graph's nodes, chosen by those that they come after.
fn nodes(call: Call, graph: Handle, wanted: impl Fn(&[Handle]) -> bool) -> Result<Vec<Handle>> {
    Ok(call
        .enter()?
        .nodes(graph)?
        .filter(|(_, before)| wanted(before))
        .map(|(node, _)| node)
        .collect())
}

fn before(
    call: Call,
    node: Handle,
    out: Out<Handle>,
    data: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    give(call.enter()?.node(node)?.1, out, data, count)
}

fn after(
    call: Call,
    node: Handle,
    out: Out<Handle>,
    data: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    let graph = call.enter()?.node(node)?.0;
    give(
        &nodes(call, graph, |before| before.contains(&node))?,
        out,
        data,
        count,
    )
}

fn edges(
    call: Call,
    graph: Handle,
    from: Out<Handle>,
    to: Out<Handle>,
    data: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    Code::InvalidValue.unless(from.is_null() == to.is_null())?;
    let current = call.enter()?;
    let edges = current
        .nodes(graph)?
        .flat_map(|(node, before)| before.iter().map(move |&other| (other, node)));
    let (sources, targets): (Vec<_>, Vec<_>) = edges.unzip();
    give(&sources, from, data, count).and_then(|()| give(&targets, to, data, count))
}

fn set_edges<const PRESENT: bool>(
    call: Call,
    graph: Handle,
    from: In<Handle>,
    to: In<Handle>,
    count: usize,
) -> Result {
    let mut current = call.enter()?;
    current.check_members(graph, &[])?;
    from.all(count)?
        .iter()
        .zip(to.all(count)?)
        .try_for_each(|(&from, &to)| current.set_edge(graph, from, to, PRESENT))
}

fn print_dot(call: Call, graph: Handle, path: Text) -> Result {
    let (current, mut dot) = (call.enter()?, String::from("digraph dot {\n"));
    for (node, before) in current.nodes(graph)? {
        let (_, kind) = node::kind(current.node(node)?.2);
        writeln!(dot, "  n{} [label=\"{kind}\"];", node.0).expect("a string has room");
        before.iter().for_each(|other| {
            writeln!(dot, "  n{} -> n{};", other.0, node.0).expect("a string has room")
        });
    }
    std::fs::write(OsStr::from_bytes(path.text()?.to_bytes()), dot + "}\n")
        .map_err(|_| Code::OperatingSystem)
}

fn instantiate(call: Call, out: Out<Handle>, graph: Handle, flags: u64) -> Result {
    check_flags(flags, 0xf)?;
    if flags & DEVICE_LAUNCH != 0 {
        return call.refuse("graphs that kernels launch");
    }
    out.set_with(|| call.enter()?.instantiate(graph, flags))
}

fn update(call: Call, instance: Handle, graph: Handle, tell: impl Fn(u32, Handle)) -> Result {
    let update: Update = call
        .enter()?
        .update_instance(instance, graph)
        .inspect_err(|_| tell(1, Handle::NULL))?;
    match update {
        Ok(()) => tell(0, Handle::NULL),
        Err((Difference::Shape, node)) => tell(2, node),
        Err((Difference::Kind, node)) => tell(3, node),
    }
    Code::GraphExecUpdateFailure.unless(update.is_ok())
}
