//! Writing a file so that it appears whole, and stays after a power cut.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use lakegate_model::Location;
use tempfile::TempPath;

use crate::{Error, Upload};

const DRAFT_PREFIX: &str = ".lakegate-draft-";

/// A hidden file beside its target, which takes the target's name when it is complete.
///
/// It holds no descriptor between writes, since an object may have a draft for each of a thousand partitions.
pub(super) struct Draft {
    path: TempPath,
    target: PathBuf,
}

impl Draft {
    pub(super) fn new(target: &Path) -> io::Result<Self> {
        create_folders(parent_of(target))?;
        let file = tempfile::Builder::new()
            .prefix(DRAFT_PREFIX)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(parent_of(target))?;
        Ok(Self { path: file.into_temp_path(), target: target.to_owned() })
    }

    pub(super) fn append(&mut self, content: &[u8]) -> io::Result<()> {
        self.reopen()?.write_all(content)
    }

    pub(super) fn replace(self) -> io::Result<()> {
        self.reopen()?.sync_all()?;
        self.path.persist(&self.target)?;
        sync_folder(parent_of(&self.target))
    }

    /// False if the target exists.
    pub(super) fn create(self) -> io::Result<bool> {
        self.reopen()?.sync_all()?;
        match self.path.persist_noclobber(&self.target) {
            Ok(()) => sync_folder(parent_of(&self.target)).map(|()| true),
            Err(lost) if lost.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(failed) => Err(failed.error),
        }
    }

    fn reopen(&self) -> io::Result<File> {
        File::options().append(true).open(&self.path)
    }
}

impl Write for Draft {
    fn write(&mut self, content: &[u8]) -> io::Result<usize> {
        self.append(content).map_err(|error| write_error(&self.target, error))?;
        Ok(content.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Draft {
    fn finish(self: Box<Self>) -> crate::Result<()> {
        let target = self.target.clone();
        self.replace().map_err(|error| write_error(&target, error))
    }
}

fn write_error(target: &Path, error: io::Error) -> Error {
    Error::from_io("write", &Location::Local(target.to_owned()), error)
}

pub(super) fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()))
}

pub(super) fn parent_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// `create_dir_all`, but each new folder's name reaches the disk.
pub(super) fn create_folders(folder: &Path) -> io::Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|ancestor| !ancestor.is_dir()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    missing.into_iter().try_for_each(|created| sync_folder(parent_of(created)))
}

pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
