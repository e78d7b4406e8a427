//! What the system says about the mounts under a path.
//!
//! Every command asks, so on Linux the mount table is read only if a system call cannot tell.

#[cfg(target_os = "linux")]
pub use linux::{is_mount_point, reach};
#[cfg(not(target_os = "linux"))]
pub use portable::{is_mount_point, reach};

/// Who else may have a file system's files open. The text is the kind of file system.
#[derive(Debug, PartialEq)]
pub enum Reach {
    Local,
    Network(&'static str),
    /// A folder that a virtual machine shares with its host.
    OtherKernel(&'static str),
}

impl Reach {
    fn of_kind(kind: &str) -> Self {
        const NETWORK: &[&str] = &[
            "afpfs",
            "ceph-fuse",
            "gcsfuse",
            "glusterfs",
            "gvfsd-fuse",
            "nfs",
            "rclone",
            "s3fs",
            "smbfs",
            "sshfs",
            "webdav",
        ];
        const OTHER_KERNEL: &[&str] = &[
            "fakeowner",
            "grpcfuse",
            "osxfs",
            "vboxsf",
            "virtiofs",
            "vmhgfs-fuse",
        ];
        let kind = kind.strip_prefix("fuse.").unwrap_or(kind);
        if let Some(name) = NETWORK.iter().find(|name| **name == kind) {
            Self::Network(name)
        } else if let Some(name) = OTHER_KERNEL.iter().find(|name| **name == kind) {
            Self::OtherKernel(name)
        } else {
            Self::Local
        }
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::{self, File};
    use std::path::{Path, PathBuf};

    use nix::errno::Errno;
    use nix::fcntl::{OFlag, OpenHow, ResolveFlag, openat2};
    use nix::sys::statfs::statfs;

    use super::Reach;

    pub fn reach(folder: &Path) -> Reach {
        const FUSE: u32 = 0x6573_5546;
        let Ok(found) = statfs(folder) else {
            return Reach::Local;
        };
        match found.filesystem_type().0 as u32 {
            0x6969 => Reach::Network("NFS"),
            0x517b | 0xff53_4d42 | 0xfe53_4d42 => Reach::Network("SMB"),
            0x0102_1997 => Reach::Network("9P"),
            0x00c3_6400 => Reach::Network("Ceph"),
            0x5346_414f | 0x6b41_4653 => Reach::Network("AFS"),
            0x0bd0_0bd0 => Reach::Network("Lustre"),
            0x0116_1970 | 0x7461_636f | 0x4750_4653 => Reach::Network("a cluster file system"),
            0x6a65_6a63 => Reach::OtherKernel("fakeowner"),
            0x786f_4256 => Reach::OtherKernel("vboxsf"),
            // FUSE serves local disks too, and virtiofs reports itself as FUSE.
            FUSE => match folder.canonicalize() {
                Ok(folder) => reach_in(&table(), &folder),
                Err(_) => Reach::Local,
            },
            _ => Reach::Local,
        }
    }

    /// `file` is absolute and free of symbolic links.
    pub fn is_mount_point(file: &Path) -> bool {
        if let (Some(folder), Some(name)) = (file.parent(), file.file_name())
            && let Ok(folder) = File::open(folder)
        {
            // Unlike any other, an `O_PATH` descriptor is closed without dropping SQLite's locks.
            let within_one_mount = OpenHow::new()
                .flags(OFlag::O_PATH | OFlag::O_CLOEXEC)
                .resolve(ResolveFlag::RESOLVE_NO_XDEV);
            match openat2(folder, name, within_one_mount) {
                Ok(_) => return false,
                Err(Errno::EXDEV) => return true,
                // Linux has had the call since 5.6.
                Err(_) => {}
            }
        }
        mounts_in(&table()).any(|(point, _)| point == file)
    }

    fn table() -> String {
        String::from_utf8_lossy(&fs::read("/proc/self/mounts").unwrap_or_default()).into_owned()
    }

    /// Each mount's place and kind.
    fn mounts_in(table: &str) -> impl Iterator<Item = (PathBuf, &str)> {
        table.lines().filter_map(|line| {
            let mut fields = line.split(' ').skip(1);
            let point = fields.next()?.replace("\\040", " ").replace("\\011", "\t");
            let point = point.replace("\\012", "\n").replace("\\134", "\\");
            Some((point.into(), fields.next()?))
        })
    }

    fn reach_in(table: &str, folder: &Path) -> Reach {
        let innermost = mounts_in(table)
            .filter(|(point, _)| folder.starts_with(point))
            .max_by_key(|(point, _)| point.as_os_str().len());
        innermost.map_or(Reach::Local, |(_, kind)| Reach::of_kind(kind))
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn the_innermost_mount_says_who_else_reaches_a_folder() {
            let table = [
                "/dev/sda1 / ext4 rw 0 0",
                "host: /mnt/far\\040away fuse.sshfs rw 0 0",
                "x /mnt/far\\040away/near fuse.ntfs rw 0 0",
                "share /vm virtiofs rw 0 0",
                "grpcfuse /mac fuse.grpcfuse rw 0 0",
                "/run/host_mark/Users /desktop fakeowner rw 0 0",
            ];
            for (folder, reach) in [
                ("/mnt/far away/q", Reach::Network("sshfs")),
                ("/mnt/far away/near/q", Reach::Local),
                ("/mnt/far", Reach::Local),
                ("/vm", Reach::OtherKernel("virtiofs")),
                ("/mac/q", Reach::OtherKernel("grpcfuse")),
                ("/desktop/q", Reach::OtherKernel("fakeowner")),
            ] {
                assert_eq!(reach_in(&table.join("\n"), Path::new(folder)), reach);
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod portable {
    use std::path::Path;

    use super::Reach;

    pub fn reach(folder: &Path) -> Reach {
        match nix::sys::statfs::statfs(folder) {
            Ok(found) => Reach::of_kind(found.filesystem_type_name()),
            Err(_) => Reach::Local,
        }
    }

    /// macOS mounts only folders.
    pub fn is_mount_point(_: &Path) -> bool {
        false
    }
}
