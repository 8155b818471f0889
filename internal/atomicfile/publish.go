package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrNotSynced is wrapped by the error of a change that readers see, but that a power cut could undo.
var ErrNotSynced = errors.New("the change is in place but could not be flushed to disk")

const keptModeBits = fs.ModePerm | fs.ModeSetgid | fs.ModeSticky

// Add moves a staged file or folder, whose files are synced, to path. It fails with fs.ErrExist
// if something is there.
func (s *Stage) Add(staged, path string) error {
	info, err := os.Stat(staged)
	if err == nil && info.IsDir() {
		err = syncFolder(staged)
	}
	if err != nil {
		return err
	}
	if err = renameNew(staged, path); errors.Is(err, errors.ErrUnsupported) {
		err = linkOrRename(staged, path)
	}
	return s.settle(path, err)
}

func linkOrRename(staged, path string) error {
	err := os.Link(staged, path)
	if err == nil || exists(path) {
		return err
	}
	return os.Rename(staged, path) // A folder, or a file system without links.
}

// Replace puts a staged file or folder, whose files are synced, in the target's place, with the
// target's permissions. The target may be missing.
func (s *Stage) Replace(staged string) error {
	old, err := os.Lstat(s.Target)
	if errors.Is(err, fs.ErrNotExist) {
		return s.Add(staged, s.Target)
	} else if err != nil {
		return err
	}
	fresh, err := os.Lstat(staged)
	if err != nil {
		return err
	}
	if old.Mode().Type() != fresh.Mode().Type() {
		return errors.New("something of another kind has taken its place")
	}
	if err := inherit(staged, old, fresh); err != nil {
		return err
	}
	if !old.IsDir() {
		return s.settle(s.Target, os.Rename(staged, s.Target))
	}
	if err = syncFolder(staged); err != nil {
		return err
	}
	if err = exchange(staged, s.Target); errors.Is(err, errors.ErrUnsupported) {
		err = s.swapInTwoSteps(staged)
	}
	return s.settle(s.Target, err)
}

func inherit(staged string, old, fresh fs.FileInfo) error {
	copyOwner(staged, old)
	if old.Mode()&keptModeBits == fresh.Mode()&keptModeBits {
		return nil // Some file systems have one mode for all, and refuse to set it.
	}
	return os.Chmod(staged, old.Mode()&keptModeBits)
}

func (s *Stage) swapInTwoSteps(staged string) error {
	if err := os.Rename(s.Target, s.Path(setAside)); err != nil {
		return err
	}
	if err := os.Rename(staged, s.Target); err != nil {
		return errors.Join(err, s.restore(s.dir))
	}
	return nil
}

// settle makes a rename to path last, unless it failed with err.
func (s *Stage) settle(path string, err error) error {
	if err != nil {
		return err
	}
	for _, entry := range append([]string{path}, s.created...) {
		if err := syncFolder(filepath.Dir(entry)); err != nil {
			return fmt.Errorf("%w: %w", ErrNotSynced, err)
		}
	}
	return nil
}
