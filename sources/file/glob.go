package file

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// glob adds what the parts of a pattern match below path. Unlike filepath.Glob it knows **, and
// fails on a folder that cannot be read.
func (l *lister) glob(path string, parts []string, parents []fs.FileInfo) error {
	folder := cmp.Or(path, ".")
	if len(parts) == 0 || len(parts) == 1 && parts[0] == "**" {
		return l.add(folder)
	}
	info, err := os.Stat(folder)
	if isAbsent(err) || err == nil && (!info.IsDir() || isAmong(info, parents)) {
		return nil
	} else if err != nil {
		return err
	}
	part, rest := parts[0], parts[1:]
	switch _, err := os.Lstat(join(path, part)); {
	case err == nil:
		return l.glob(join(path, part), rest, nil)
	case !isPattern(part) && isAbsent(err):
		return nil
	case !isPattern(part):
		return err
	case part == "**":
		if err := l.glob(path, rest, nil); err != nil {
			return err
		}
		rest, parents = parts, append(parents, info)
	}
	return l.globChildren(path, part, rest, parents)
}

func (l *lister) globChildren(path, part string, rest []string, parents []fs.FileInfo) error {
	names, err := l.names(cmp.Or(path, "."))
	if err != nil {
		return err
	}
	for _, name := range names {
		matched, err := filepath.Match(strings.ReplaceAll(part, "[!", "[^"), name)
		if matched && (!isHidden(name) || isHidden(part)) {
			err = l.glob(join(path, name), rest, parents)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
