//! A folder of exported files, which appears whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use warpsim_traces::replay::Player;
use warpsim_traces::show::Filter;

use crate::error::input;
use crate::{Error, Result};

pub(super) struct Folder<'a> {
    /// As it was given, and with its links followed.
    path: &'a Path,
    target: PathBuf,
    draft: TempDir,
}

impl<'a> Folder<'a> {
    /// It must be new or empty, so that nothing is lost and no old file passes for a new one.
    pub fn new(path: &'a Path) -> Result<Folder<'a>> {
        let start = || {
            let target = match fs::read_dir(path).map(|mut entries| entries.next()) {
                Ok(None) => path.canonicalize()?,
                Ok(Some(_)) => return Err(io::Error::other("the folder is not empty")),
                Err(cause) if cause.kind() == ErrorKind::NotFound => std::path::absolute(path)?,
                Err(cause) => return Err(cause),
            };
            let draft = tempfile::Builder::new()
                .prefix(".warpsim-")
                .permissions(Permissions::from_mode(0o777))
                .tempdir_in(target.parent().unwrap_or(&target))
                .map_err(|cause| io::Error::from(cause.kind()))?;
            Ok(Folder {
                path,
                target,
                draft,
            })
        };
        start().map_err(|cause| Error::writing(path, cause))
    }

    pub fn blame(&self, cause: io::Error) -> Error {
        Error::writing(self.path, cause)
    }

    pub fn create(&self, name: &str) -> Result<BufWriter<File>> {
        let file = File::create(self.draft.path().join(name));
        file.map(BufWriter::new).map_err(|cause| self.blame(cause))
    }

    pub fn write(&self, name: &str, pieces: &[&[u8]]) -> Result<()> {
        let mut file = self.create(name)?;
        let written = pieces.iter().try_for_each(|piece| file.write_all(piece));
        written
            .and_then(|()| file.flush())
            .map_err(|cause| self.blame(cause))
    }

    /// A folder that is there stays, since it may be someone's working directory.
    pub fn commit(self) -> Result<()> {
        let moved = || match self.target.exists() {
            false => fs::rename(self.draft.path(), &self.target),
            true => fs::read_dir(self.draft.path())?.try_for_each(|entry| {
                let entry = entry?;
                fs::rename(entry.path(), self.target.join(entry.file_name()))
            }),
        };
        moved().map_err(|cause| self.blame(cause))
    }
}

/// The launches that a filter picks, for a format that takes them whole.
pub(super) fn whole_launches(player: &Player, filter: &Filter) -> Result<std::ops::Range<usize>> {
    match filter {
        Filter {
            block: None,
            warp: None,
            range: None,
            opcode: None,
            ..
        } => Ok(filter.launches(player)?),
        _ => Err(input!(
            "that format holds whole launches: its only filter is --launch"
        )),
    }
}
