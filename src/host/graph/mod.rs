//! Graphs: work with its order spelled out, to launch many times.

pub(super) mod instance;
mod object;

use std::collections::{BTreeMap, BTreeSet};

use super::handle::Table;
use super::{Attributes, Code, Current, Handle, Result, Work};

pub(super) struct Graphs {
    graphs: Table<Graph>,
    nodes: Table<Node>,
    instances: Table<instance::Instance>,
    objects: Table<object::Counted>,
}

#[derive(Default)]
struct Graph {
    nodes: BTreeSet<Handle>,
    /// In a clone, the node that stands for each of the original's.
    counterparts: BTreeMap<Handle, Handle>,
    objects: object::Held,
}

#[derive(Clone)]
struct Node {
    graph: Handle,
    after: Vec<Handle>,
    work: Work,
    attributes: Attributes,
}

impl Graphs {
    pub fn new() -> Self {
        Self {
            graphs: Table::new(Code::InvalidValue),
            nodes: Table::new(Code::InvalidValue),
            instances: Table::new(Code::InvalidValue),
            objects: Table::new(Code::InvalidValue),
        }
    }

    /// These nodes, and all that they come after.
    pub(crate) fn ancestry(&self, nodes: &[Handle]) -> BTreeSet<Handle> {
        let (mut found, mut unseen) = (BTreeSet::new(), nodes.to_vec());
        while let Some(handle) = unseen.pop() {
            if let (true, Some(node)) = (found.insert(handle), self.nodes.get(&handle)) {
                unseen.extend(&node.after);
            }
        }
        found
    }

    /// Fails if a graph allocates or frees. The order of such nodes is what makes their memory valid,
    /// so nothing may be taken out of the graph, and it cannot be copied.
    fn check_no_memory(&self, graph: Handle, code: Code) -> Result {
        let is_memory = |node| matches!(self.nodes[node].work, Work::Allocate(_) | Work::Free(_));
        code.unless(!self.graphs.find(graph)?.nodes.iter().any(is_memory))
    }

    fn duplicate(&mut self, original: Handle) -> Result<Handle> {
        let Graph { nodes, objects, .. } = self.graphs.find(original)?;
        let counterparts: BTreeMap<_, _> =
            nodes.iter().map(|&old| (old, Handle::fresh())).collect();
        let graph = self.graphs.add(Graph {
            nodes: counterparts.values().copied().collect(),
            counterparts: counterparts.clone(),
            objects: objects.clone(),
        });
        for (&old, &new) in &counterparts {
            let mut node = self.nodes.find(old)?.clone();
            node.graph = graph;
            node.after
                .iter_mut()
                .for_each(|other| *other = counterparts[other]);
            node.work = self.adopt(node.work)?;
            self.nodes.insert(new, node);
        }
        Ok(graph)
    }

    /// A node has a copy of its child graph to itself.
    fn adopt(&mut self, work: Work) -> Result<Work> {
        match work {
            Work::Graph(child) => self.duplicate(child).map(Work::Graph),
            other => Ok(other),
        }
    }

    fn release(&mut self, work: Work) {
        if let Work::Graph(child) = work {
            // The program can have destroyed it through its handle.
            let _ = self.destroy(child);
        }
    }

    fn destroy(&mut self, graph: Handle) -> Result {
        for node in self.graphs.take(graph)?.nodes {
            let node = self.nodes.take(node)?;
            self.release(node.work);
        }
        Ok(())
    }
}

impl Current {
    /// Makes an empty graph.
    pub fn create_graph(&mut self) -> Handle {
        self.state.graphs.graphs.add(Graph::default())
    }

    /// Ends a graph. Its instances live on.
    pub fn destroy_graph(&mut self, graph: Handle) -> Result {
        self.state.graphs.destroy(graph)
    }

    /// Copies a graph.
    pub fn clone_graph(&mut self, graph: Handle) -> Result<Handle> {
        self.check_copyable(graph)?;
        self.state.graphs.duplicate(graph)
    }

    /// Fails unless a graph may be cloned, or copied into another as a child.
    pub fn check_copyable(&self, graph: Handle) -> Result {
        self.state.graphs.check_no_memory(graph, Code::NotSupported)
    }

    /// The node of a clone that stands for one of its original.
    pub fn counterpart(&self, node: Handle, clone: Handle) -> Result<Handle> {
        let clone = self.state.graphs.graphs.find(clone)?;
        let found = clone.counterparts.get(&node).copied();
        found
            .filter(|node| clone.nodes.contains(node))
            .ok_or(Code::InvalidValue)
    }

    /// Fails unless these are distinct nodes of a graph.
    pub fn check_members(&self, graph: Handle, nodes: &[Handle]) -> Result {
        let members = &self.state.graphs.graphs.find(graph)?.nodes;
        let distinct: BTreeSet<_> = nodes.iter().copied().collect();
        Code::InvalidValue.unless(distinct.len() == nodes.len() && distinct.is_subset(members))
    }

    /// Adds a node that comes after some others.
    pub fn add_node(&mut self, graph: Handle, after: &[Handle], work: Work) -> Result<Handle> {
        self.check_members(graph, after)?;
        let graphs = &mut self.state.graphs;
        let node = Node {
            graph,
            after: after.to_vec(),
            work: graphs.adopt(work)?,
            attributes: Attributes::new(),
        };
        let node = graphs.nodes.add(node);
        graphs.graphs.find_mut(graph)?.nodes.insert(node);
        Ok(node)
    }

    /// Removes a node, with its edges.
    pub fn destroy_node(&mut self, handle: Handle) -> Result {
        let graphs = &mut self.state.graphs;
        graphs.check_no_memory(graphs.nodes.find(handle)?.graph, Code::InvalidValue)?;
        let node = graphs.nodes.take(handle)?;
        let members = &mut graphs.graphs.find_mut(node.graph)?.nodes;
        members.remove(&handle);
        for &other in members.iter() {
            graphs
                .nodes
                .find_mut(other)?
                .after
                .retain(|&before| before != handle);
        }
        graphs.release(node.work);
        Ok(())
    }

    /// Adds an edge that is not there, or removes one that is.
    pub fn set_edge(&mut self, graph: Handle, from: Handle, to: Handle, present: bool) -> Result {
        self.check_members(graph, &[from, to])?;
        if !present {
            self.state
                .graphs
                .check_no_memory(graph, Code::InvalidValue)?;
        }
        let after = &mut self.state.graphs.nodes.find_mut(to)?.after;
        Code::InvalidValue.unless(after.contains(&from) != present)?;
        after.retain(|&before| before != from);
        after.extend(present.then_some(from));
        Ok(())
    }

    /// A graph's nodes, oldest first, each with those that it comes after.
    pub fn nodes(&self, graph: Handle) -> Result<impl Iterator<Item = (Handle, &[Handle])>> {
        let graphs = &self.state.graphs;
        let members = graphs.graphs.find(graph)?.nodes.iter();
        Ok(members.map(|handle| (*handle, &graphs.nodes[handle].after[..])))
    }

    /// A node's graph, the nodes that it comes after, and its work.
    pub fn node(&self, node: Handle) -> Result<(Handle, &[Handle], &Work)> {
        let node = self.state.graphs.nodes.find(node)?;
        Ok((node.graph, &node.after, &node.work))
    }

    /// Gives a node other work of the same kind.
    pub fn set_work(&mut self, node: Handle, work: Work) -> Result {
        let graphs = &mut self.state.graphs;
        Code::InvalidValue.unless(graphs.nodes.find(node)?.work.is_like(&work))?;
        let work = graphs.adopt(work)?;
        let old = std::mem::replace(&mut graphs.nodes.find_mut(node)?.work, work);
        graphs.release(old);
        Ok(())
    }

    /// A kernel node's attributes.
    pub fn node_attributes(&mut self, node: Handle) -> Result<&mut Attributes> {
        let node = self.state.graphs.nodes.find_mut(node)?;
        Code::InvalidValue.unless(matches!(node.work, Work::Kernel(_)))?;
        Ok(&mut node.attributes)
    }
}

impl Work {
    fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}
