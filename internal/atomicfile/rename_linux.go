package atomicfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func renameNew(from, to string) error { return renameWith(from, to, unix.RENAME_NOREPLACE) }
func exchange(from, to string) error  { return renameWith(from, to, unix.RENAME_EXCHANGE) }

func renameWith(from, to string, flags uint) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, flags)
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported // The file system does not know the flag.
	}
	return os.NewSyscallError("rename", err)
}

func isMountPoint(path string) bool {
	var status unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, 0, &status)
	return err == nil && status.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 || isOnAnotherDevice(path)
}
