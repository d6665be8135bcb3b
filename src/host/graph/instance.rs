//! Graphs that are ready to launch. Their nodes run one after another, oldest first where the
//! edges leave a choice.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Graphs;
use super::object::Held;
use crate::host::order::queue::Ticket;
use crate::host::order::work::Step;
use crate::host::{Code, Current, Handle, Result, Work};

/// The flag that lets a launch take over the allocations that the last one left.
const FREE_ON_LAUNCH: u64 = 1;

/// Why an instance cannot take another graph's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    /// The nodes or edges are not the same.
    Shape,
    /// A node is of another kind.
    Kind,
}

/// The outcome of an update, with the node at fault if there is one.
pub type Update = std::result::Result<(), (Difference, Handle)>;

pub(super) struct Instance {
    graph: Handle,
    flags: u64,
    plan: Plan,
    /// Its launches follow each other, in whatever streams.
    last: Ticket,
}

/// A graph as it was when it was instantiated.
struct Plan {
    /// Oldest first.
    nodes: Vec<Planned>,
    order: Vec<usize>,
    objects: Held,
}

struct Planned {
    origin: Handle,
    after: Vec<usize>,
    work: Work,
    child: Option<Plan>,
    enabled: bool,
}

impl Graphs {
    fn plan(&self, graph: Handle) -> Result<Plan> {
        let graph = self.graphs.find(graph)?;
        let places: BTreeMap<_, _> = graph.nodes.iter().zip(0..).collect();
        let mut nodes = Vec::new();
        let mut followers = vec![Vec::new(); places.len()];
        for (&&origin, &place) in &places {
            let node = self.nodes.find(origin)?;
            let after: Vec<usize> = node.after.iter().map(|other| places[other]).collect();
            after.iter().for_each(|&other| followers[other].push(place));
            nodes.push(Planned {
                origin,
                after,
                work: node.work.clone(),
                child: self.plan_child(&node.work)?,
                enabled: true,
            });
        }
        let mut waiting: Vec<_> = nodes.iter().map(|node| node.after.len()).collect();
        let mut ready: BTreeSet<_> = (0..nodes.len())
            .filter(|&node| waiting[node] == 0)
            .collect();
        let mut order = Vec::new();
        while let Some(node) = ready.pop_first() {
            order.push(node);
            for &follower in &followers[node] {
                waiting[follower] -= 1;
                ready.extend((waiting[follower] == 0).then_some(follower));
            }
        }
        // The nodes of a cycle never become ready.
        Code::InvalidValue.unless(order.len() == nodes.len())?;
        let objects = graph.objects.clone();
        Ok(Plan {
            nodes,
            order,
            objects,
        })
    }

    fn plan_child(&self, work: &Work) -> Result<Option<Plan>> {
        match *work {
            Work::Graph(child) => self.plan(child).map(Some),
            _ => Ok(None),
        }
    }

    fn planned(&mut self, instance: Handle, origin: Handle) -> Result<&mut Planned> {
        let plan = &mut self.instances.find_mut(instance)?.plan;
        plan.find(origin).ok_or(Code::InvalidValue)
    }
}

impl Plan {
    fn find(&mut self, origin: Handle) -> Option<&mut Planned> {
        match self.nodes.binary_search_by_key(&origin, |node| node.origin) {
            Ok(place) => Some(&mut self.nodes[place]),
            Err(_) => self
                .nodes
                .iter_mut()
                .find_map(|node| node.child.as_mut()?.find(origin)),
        }
    }

    fn list(&self, work: &mut Vec<Work>, objects: &mut Held) {
        objects.extend(self.objects.iter().cloned());
        for node in self.order.iter().map(|&place| &self.nodes[place]) {
            match &node.child {
                Some(child) => child.list(work, objects),
                None => work.extend(node.enabled.then(|| node.work.clone())),
            }
        }
    }

    fn compare(&self, new: &Self) -> Update {
        if self.nodes.len() != new.nodes.len() {
            return Err((Difference::Shape, Handle::NULL));
        }
        self.nodes
            .iter()
            .zip(&new.nodes)
            .try_for_each(|(old, new)| match (&old.child, &new.child) {
                _ if old.after != new.after => Err((Difference::Shape, new.origin)),
                (Some(old), Some(new)) => old.compare(new),
                _ if old.work.is_like(&new.work) => Ok(()),
                _ => Err((Difference::Kind, new.origin)),
            })
    }

    fn take_work(&mut self, new: Self) {
        self.objects = new.objects;
        for (old, new) in self.nodes.iter_mut().zip(new.nodes) {
            old.take_work(new.work, new.child);
        }
    }
}

impl Planned {
    fn take_work(&mut self, work: Work, child: Option<Plan>) {
        self.work = work;
        if let (Some(old), Some(new)) = (&mut self.child, child) {
            old.take_work(new);
        }
    }
}

impl Current {
    /// Makes an instance of a graph as it is now.
    pub fn instantiate(&mut self, graph: Handle, flags: u64) -> Result<Handle> {
        let graphs = &mut self.state.graphs;
        // Two instances would have the same allocations.
        if graphs.instances.values().any(|other| other.graph == graph) {
            graphs.check_no_memory(graph, Code::NotSupported)?;
        }
        let (plan, last) = (graphs.plan(graph)?, Ticket::default());
        Ok(graphs.instances.add(Instance {
            graph,
            flags,
            plan,
            last,
        }))
    }

    /// Ends an instance. Its queued launches still run.
    pub fn destroy_instance(&mut self, instance: Handle) -> Result {
        self.state.graphs.instances.take(instance).map(drop)
    }

    /// The flags that an instance was made with.
    pub fn instance_flags(&self, instance: Handle) -> Result<u64> {
        Ok(self.state.graphs.instances.find(instance)?.flags)
    }

    /// Gives an instance the work of a graph with the same shape.
    pub fn update_instance(&mut self, instance: Handle, graph: Handle) -> Result<Update> {
        let new = self.state.graphs.plan(graph)?;
        let plan = &mut self.state.graphs.instances.find_mut(instance)?.plan;
        Ok(plan.compare(&new).map(|()| plan.take_work(new)))
    }

    /// Gives one node of an instance other work of the same kind.
    pub fn set_instance_work(&mut self, instance: Handle, node: Handle, work: Work) -> Result {
        let child = self.state.graphs.plan_child(&work)?;
        let node = self.state.graphs.planned(instance, node)?;
        let children = node.child.as_ref().zip(child.as_ref());
        let alike = children.is_none_or(|(old, new)| old.compare(new).is_ok());
        Code::InvalidValue.unless(alike && node.work.is_like(&work))?;
        node.take_work(work, child);
        Ok(())
    }

    /// Whether an instance's kernel, copy or fill runs.
    pub fn enabled(&mut self, instance: Handle, node: Handle) -> Result<&mut bool> {
        let node = self.state.graphs.planned(instance, node)?;
        Code::InvalidValue.unless(matches!(
            node.work,
            Work::Kernel(_) | Work::Copy(_) | Work::Fill(_)
        ))?;
        Ok(&mut node.enabled)
    }

    /// Queues an instance's work in a stream.
    pub fn launch_graph(&mut self, handle: Handle, stream: Handle) -> Result {
        let stream = self.use_stream(stream)?;
        self.state.forbid_in(stream.handle)?;
        self.make_room(stream)?;
        let instance = self.state.graphs.instances.find(handle)?;
        let (mut work, mut objects) = (Vec::new(), Held::new());
        instance.plan.list(&mut work, &mut objects);
        let is_live = |work: &Work| matches!(work, Work::Allocate(block) if self.state.blocks.contains_key(&block.address()));
        Code::InvalidValue
            .unless(instance.flags & FREE_ON_LAUNCH != 0 || !work.iter().any(is_live))?;
        self.push(stream, Step::Hold(None), Some(instance.last))?;
        work.into_iter()
            .try_for_each(|work| self.enqueue(stream, work))?;
        let last = self.push(stream, Step::Hold(Some(Arc::new(objects))), None)?;
        self.state.graphs.instances.find_mut(handle)?.last = last;
        Ok(())
    }
}
