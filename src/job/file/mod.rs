//! Launch files. `docs/launch-files.md` is their reference; what it says of version 1 stays true.

mod arrays;
mod contents;
mod launch;
mod node;
mod tensor_map;

use std::path::Path;

use super::Job;
use crate::{Gpu, Result, gpus};
use node::{Document, Node};

const VERSION: u64 = 1;

/// A parsed number takes some fifty times the memory of its text.
const MAX_MIB: u64 = 4;

impl Job {
    /// Reads a launch file, and opens the modules and arrays that it names.
    ///
    /// It runs on `gpu` if that is given, whatever the file or its modules would choose.
    pub fn open(path: impl AsRef<Path>, gpu: Option<&'static Gpu>) -> Result<Self> {
        Self::open_with(path, gpu, &[])
    }

    /// The same, with symbols for assembly text that override the file's own.
    pub fn open_with(
        path: impl AsRef<Path>,
        gpu: Option<&'static Gpu>,
        defines: &[(String, String)],
    ) -> Result<Self> {
        let path = path.as_ref();
        let what = "a launch file, whose large arrays belong in .npy files,";
        let text = crate::input::text(path, what, MAX_MIB)?;
        let document = Document::new(path, &text);
        let mut job = Self {
            gpu,
            defines: defines.to_vec(),
            protected: vec![path.to_owned()],
            ..Self::default()
        };
        job.read(Node::root(&document, &document.parse()?))?;
        Ok(job)
    }

    fn read(&mut self, root: Node) -> Result<()> {
        // The version comes first: in a newer file, unknown keys are not the problem.
        let version = root
            .entries()?
            .into_iter()
            .find(|entry| entry.key == "version");
        if let Some(node) = version
            && node.integer::<u64>()? != VERSION
        {
            return Err(node.error(format!("this warpsim reads only version {VERSION}")));
        }
        let keys = [
            "version", "module", "gpu", "defines", "buffers", "globals", "launch", "expect",
        ];
        let root = root.table(&keys)?;
        if version.is_none() {
            return Err(root
                .node
                .error(format!("start the file with `version = {VERSION}`")));
        }
        let gpu = root.read("gpu", |node| node.blame(gpus::named(node.string()?)))?;
        self.gpu = self.gpu.or(gpu);
        let given = self.defines.len();
        for node in root.read("defines", Node::entries)?.unwrap_or_default() {
            let value = node.string().map(str::to_owned).or_else(|_| {
                let integer = node.integer::<i128>().map(|value| value.to_string());
                integer.map_err(|_| node.mistyped("an integer or a string"))
            })?;
            if self.defines[..given]
                .iter()
                .all(|(name, _)| name != node.key)
            {
                self.defines.push((node.key.to_owned(), value));
            }
        }

        let default = root.read("module", |node| self.read_module(node))?;
        let launches = launch::tables(&root)?;
        let kernels = launches.iter().map(|table| {
            let container = table.read("module", |node| self.read_module(node))?;
            let missing = "give a `module`, here or at the top of the file";
            let container = container
                .or(default)
                .ok_or_else(|| table.node.error(missing))?;
            let kernel = self.kernel(container, table.read("kernel", Node::string)?);
            table.get("kernel").unwrap_or(table.node).blame(kernel)
        });
        let kernels = kernels.collect::<Result<Vec<_>>>()?;

        let saves = self.read_arrays(&root)?;
        let last = launches.len() - 1;
        for (index, (table, (module, kernel))) in launches.iter().zip(kernels).enumerate() {
            let mut step = self.read_launch(table, module, kernel)?;
            let at_end = root.get("expect").filter(|_| index == last);
            for group in table.get("expect").into_iter().chain(at_end) {
                for node in group.entries()? {
                    step.expectations.push(self.read_expectation(node)?);
                }
            }
            self.steps.push(step);
        }
        // Outputs come last, when every file that they must not replace is known.
        for (array, node) in saves {
            node.blame(self.add_save(array, node.path()?))?;
        }
        Ok(())
    }

    fn read_module(&mut self, node: Node) -> Result<usize> {
        node.blame(self.container(node.path()?))
    }
}
