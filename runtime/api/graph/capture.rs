//! Capturing streams into graphs.

use warpsim::host::{CaptureMode, Code, Handle, Result, Thread};

use super::EdgeData;
use crate::runtime::abi::{Call, In, Out, check_flags};
use crate::runtime::link::Exports;

const MODES: [CaptureMode; 3] = [
    CaptureMode::Global,
    CaptureMode::ThreadLocal,
    CaptureMode::Relaxed,
];

pub fn list(exports: &mut Exports) {
    exports.add(
        "{cuda,hip}StreamBeginCapture cuStreamBeginCapture_v2",
        |call: Call, stream, number| {
            call.enter()?
                .begin_capture(call.stream(stream), mode(number)?, None)
        },
    );
    exports.add(
        "{cu,cuda,hip}StreamBeginCaptureToGraph",
        |call: Call, stream, graph, after: In<Handle>, _: In<EdgeData>, count, number| {
            call.enter()?.begin_capture(
                call.stream(stream),
                mode(number)?,
                Some((graph, after.all(count)?)),
            )
        },
    );
    exports.add(
        "{cu,cuda,hip}StreamEndCapture",
        |call: Call, stream, out: Out<Handle>| {
            out.offer(Handle::NULL);
            call.enter()?
                .end_capture(call.stream(stream))
                .map(|graph| out.offer(graph))
        },
    );
    exports.add(
        "{cu,cuda,hip}ThreadExchangeStreamCaptureMode",
        |_, swapped: Out<u32>| {
            let new = mode(swapped.get()?)?;
            swapped.set(Thread::with(|thread| thread.capture_mode.replace(new)) as u32)
        },
    );
    exports.add("{cu,cuda,hip}StreamIsCapturing", |call, stream, status| {
        brief_info(call, stream, status, Out::NULL)
    });
    exports.add(
        "cudaStreamGetCaptureInfo@12 {cu,hip}StreamGetCaptureInfo",
        brief_info,
    );
    exports.add(
        "{cuda,hip}StreamGetCaptureInfo_v2 cuStreamGetCaptureInfo_v2@11030",
        |call, stream, status, id, graph, tips, count| {
            info(call, stream, status, id, graph, (tips, Out::NULL, count))
        },
    );
    exports.add(
        "cudaStreamGetCaptureInfo{@13,_v3@12} cuStreamGetCaptureInfo_v3@12030",
        |call, stream, status, id, graph, tips, data, count| {
            info(call, stream, status, id, graph, (tips, data, count))
        },
    );
    exports.add(
        "cudaStreamUpdateCaptureDependencies@12 {cu,hip}StreamUpdateCaptureDependencies",
        set_tips,
    );
    exports.add(
        "cudaStreamUpdateCaptureDependencies{@13,_v2@12} cuStreamUpdateCaptureDependencies_v2@12030",
        |call, stream, nodes, _: In<EdgeData>, count, flags| set_tips(call, stream, nodes, count, flags),
    );
}

fn mode(number: u32) -> Result<CaptureMode> {
    MODES
        .get(number as usize)
        .copied()
        .ok_or(Code::InvalidValue)
}

fn brief_info(call: Call, stream: Handle, status: Out<u32>, id: Out<Handle>) -> Result {
    info(
        call,
        stream,
        status,
        id,
        Out::NULL,
        (Out::NULL, Out::NULL, Out::NULL),
    )
}

/// Where the nodes go that a stream's next one will come after, their edges' data, and their number.
type Tips = (Out<In<Handle>>, Out<In<EdgeData>>, Out<usize>);

fn info(
    call: Call,
    stream: Handle,
    status: Out<u32>,
    id: Out<Handle>,
    graph: Out<Handle>,
    (tips, data, count): Tips,
) -> Result {
    static PLAIN_EDGES: [EdgeData; 4096] = [0; _];
    Code::InvalidValue.unless(data.is_null() || !tips.is_null())?;
    let mut current = call.enter_anyway()?;
    let Some(info) = current.capture_info(call.stream(stream))? else {
        return status.set(0);
    };
    if !data.is_null() && info.tips.len() > PLAIN_EDGES.len() {
        return call.refuse("the data of so many edges");
    }
    id.offer(info.capture);
    graph.offer(info.graph);
    tips.offer(In::lent(info.tips));
    data.offer(In::lent(&PLAIN_EDGES));
    count.offer(info.tips.len());
    status.set(1 + u32::from(info.spoiled))
}

fn set_tips(call: Call, stream: Handle, nodes: In<Handle>, count: usize, replace: u32) -> Result {
    check_flags(replace, 1)?;
    // They may be the very array that `info` lent.
    let (mut current, stream, nodes) = (
        call.enter()?,
        call.stream(stream),
        nodes.all(count)?.to_vec(),
    );
    let graph = current
        .capture_info(stream)?
        .ok_or(Code::IllegalState)?
        .graph;
    current.check_members(graph, &nodes)?;
    let tips = current
        .capture_info(stream)?
        .ok_or(Code::IllegalState)?
        .tips;
    tips.retain(|tip| replace == 0 && !nodes.contains(tip));
    tips.extend(nodes);
    Ok(())
}
