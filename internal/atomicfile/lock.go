package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	lockTimeout  = 10 * time.Minute
	longestPause = 50 * time.Millisecond
)

// Locked runs change while no other load, in any process, can publish to the target.
func (s Site) Locked(ctx context.Context, change func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout,
		fmt.Errorf("another load has held its lock for %s", lockTimeout))
	defer cancel()
	path := filepath.Join(s.Home, s.stem()+".lock")
	for pause := time.Millisecond; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		lock, err := tryLockPath(path)
		if err != nil {
			return err
		}
		if lock != nil {
			defer release(lock)
			return change()
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return context.Cause(ctx)
}

// tryLockPath returns nil if another has the lock.
func tryLockPath(path string) (*os.File, error) {
	lock, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if errors.Is(err, fs.ErrPermission) && exists(path) {
		// It is another user's, and a local file system locks it all the same.
		if lock, err = os.Open(path); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
	}
	if err != nil {
		return nil, err
	}
	locked, err := tryLock(lock)
	// The last holder removes the file, so a lock counts only on the one that is there now.
	if locked && isAt(lock, path) {
		return lock, nil
	}
	return nil, errors.Join(err, lock.Close())
}

func isAt(file *os.File, path string) bool {
	held, err := file.Stat()
	if err != nil {
		return false
	}
	there, err := os.Stat(path)
	return err == nil && os.SameFile(held, there)
}
