//go:build !linux && !darwin

package atomicfile

import "errors"

func renameNew(_, _ string) error { return errors.ErrUnsupported }
func exchange(_, _ string) error  { return errors.ErrUnsupported }

func isMountPoint(path string) bool { return isOnAnotherDevice(path) }
