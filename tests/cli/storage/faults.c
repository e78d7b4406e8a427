/* Preloaded into claimq to stand in for a full disk or a mount of another kind, since a test
   cannot count on mounting either. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* SQLite writes its pages with this call, and grows its shared-memory file one byte at a time. */
ssize_t pwrite64(int fd, const void *bytes, size_t count, off64_t offset) {
    if (getenv("DISK_IS_FULL") && count >= 512) {
        errno = ENOSPC;
        return -1;
    }
    return syscall(SYS_pwrite64, fd, bytes, count, offset);
}

int statfs64(const char *path, struct statfs64 *found) {
    int outcome = syscall(SYS_statfs, path, found);
    if (getenv("FOLDER_IS_ON_NFS")) {
        found->f_type = 0x6969;
    }
    if (getenv("FOLDER_IS_ON_VBOXSF")) {
        found->f_type = 0x786f4256;
    }
    return outcome;
}
