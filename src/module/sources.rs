//! Which source files go into a trace or a profile's page.
//!
//! Those are made to be shared, and a module's line table can name any file. So only kernel source
//! in the user's own project is read.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

const EXTENSIONS: &str =
    "cu cuh hip cl clh c cc cpp cxx h hh hpp hxx inc inl ipp tpp ptx sass s asm ll mlir py";

/// The folders from which source files may be read.
#[derive(Clone, Debug)]
pub struct Sources(Vec<PathBuf>);

/// The Git work tree that a folder is in, or else the folder. A home folder is no project, nor is
/// one above it.
fn project(folder: &Path) -> Option<PathBuf> {
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    let folder = folder.canonicalize().ok()?;
    let is_narrow =
        |it: &&Path| it.parent().is_some() && !home.iter().any(|home| home.starts_with(it));
    let mut around = folder.ancestors().take_while(is_narrow).peekable();
    let own = *around.peek()?;
    Some(
        around
            .find(|it| it.join(".git").exists())
            .unwrap_or(own)
            .into(),
    )
}

impl Default for Sources {
    /// Those that [`Self::VARIABLE`] lists, or else the working folder's project.
    fn default() -> Sources {
        Sources::around(Path::new("."))
    }
}

impl Sources {
    /// It lists folders as `PATH` does. If it is set and empty, no source is read.
    pub const VARIABLE: &str = "WARPSIM_SOURCES";

    /// The default, with the project of one more folder.
    pub fn around(folder: &Path) -> Sources {
        Sources(match env::var_os(Self::VARIABLE) {
            Some(list) => Vec::from_iter(env::split_paths(&list).flat_map(|it| it.canonicalize())),
            None => Vec::from_iter([Path::new("."), folder].into_iter().filter_map(project)),
        })
    }

    /// The same for the folder that a module, a launch file or a program is in.
    pub fn beside(file: &Path) -> Sources {
        Sources::around(&Path::new(".").join(file.parent().unwrap_or(file)))
    }

    /// The value of [`Self::VARIABLE`] that gives another process the same.
    pub fn to_variable(&self) -> std::ffi::OsString {
        let listable = self.0.iter().filter(|it| env::join_paths([it]).is_ok());
        env::join_paths(listable).expect("each can be listed")
    }

    /// The file that a line table names, if it may be read and has at most so many bytes. A relative
    /// path is tried from the working folder, and then from each of the others.
    pub(crate) fn read(&self, path: &str, most_bytes: u64) -> Option<Vec<u8>> {
        let starts = [Path::new(".")].into_iter();
        let starts = starts.chain(self.0.iter().map(PathBuf::as_path));
        // Links are followed first, so that the file which is judged is the one that is read.
        let mut found = starts.flat_map(|start| start.join(path).canonicalize());
        let path = found.find(|path| self.allows(path))?;
        let mut bytes = Vec::new();
        let file = File::open(&path).ok()?;
        file.take(most_bytes + 1).read_to_end(&mut bytes).ok()?;
        // Settings and keys are kept in Python too. A file of kernels has their decorators.
        let is_decorator = |line: &str| {
            line.trim_start().starts_with('@') && (line.contains("jit") || line.contains("kernel"))
        };
        let has_kernels = path
            .extension()
            .is_some_and(|end| !end.eq_ignore_ascii_case("py"))
            || String::from_utf8_lossy(&bytes).lines().any(is_decorator);
        (bytes.len() as u64 <= most_bytes && has_kernels).then_some(bytes)
    }

    fn allows(&self, path: &Path) -> bool {
        let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
        let mut within = self.0.iter().flat_map(|folder| path.strip_prefix(folder));
        let end = path.extension().unwrap_or_default();
        EXTENSIONS.split(' ').any(|it| end.eq_ignore_ascii_case(it))
            && within.any(|rest| !rest.iter().any(is_hidden))
            && path.is_file()
    }
}
