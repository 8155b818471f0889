package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

func renameNew(from, to string) error {
	return os.NewSyscallError("rename", unix.RenamexNp(from, to, unix.RENAME_EXCL))
}

func exchange(from, to string) error {
	return os.NewSyscallError("rename", unix.RenamexNp(from, to, unix.RENAME_SWAP))
}

func isMountPoint(path string) bool { return isOnAnotherDevice(path) }
