package file

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stsql/stsql/internal/atomicfile"
	"github.com/stsql/stsql/internal/format"
)

// marker matches what Hadoop, Spark and desktops leave beside data files.
var marker = regexp.MustCompile(`^(_SUCCESS|_metadata|_common_metadata|_(started|committed)_\w+|\..+\.crc|\.DS_Store)$`)

func isHidden(name string) bool { return name[0] == '.' || name[0] == '_' }

func isJSON(name format.Name) bool { return name == format.JSON || name == format.JSONLines }

// formatOf returns the format of a data file, or "" for anything else.
func formatOf(entry fs.DirEntry) format.Name {
	if isHidden(entry.Name()) || !entry.Type().IsRegular() && entry.Type() != fs.ModeSymlink {
		return ""
	}
	name, _ := format.Of(entry.Name())
	return name
}

func (s *sink) isOwnFormat(name format.Name) bool {
	return name == s.format || isJSON(name) && isJSON(s.format)
}

// checkDisposable keeps a mistyped path from deleting what is not this table.
func (s *sink) checkDisposable(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case atomicfile.IsStaging(name):
			if atomicfile.IsLive(filepath.Join(folder, name)) {
				return fmt.Errorf("another load is writing in the folder (%s); run the statement again when it has ended", name)
			}
		case !s.isOwnFormat(formatOf(entry)) && (entry.IsDir() || !marker.MatchString(name)):
			return fmt.Errorf("the folder holds %s, which is not a %s file, and an overwrite would delete it; move it, or write to another folder", name, s.format)
		}
	}
	return nil
}

// firstOf describes the first of a folder's files that has columns. It returns nil if none has.
// Where that file has only NULLs of no type, the type is that of the next file to have one.
func (s *sink) firstOf(folder string) (first *existing, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		switch name := formatOf(entry); {
		case entry.IsDir() && !isHidden(entry.Name()) && strings.Contains(entry.Name(), "="):
			return nil, fmt.Errorf("the folder is partitioned (it holds %s); write into one partition's folder, or to another folder", entry.Name())
		case name != "" && !s.isOwnFormat(name):
			return nil, fmt.Errorf("the folder holds %s, and a %s file would not be read with it; set format, or write to another folder", entry.Name(), s.format)
		case name != "" && (first == nil || lacksType(first.columns)):
			next, err := s.describe(filepath.Join(folder, entry.Name()), true)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", entry.Name(), err)
			}
			if first == nil {
				first = next
			} else if next != nil {
				first.columns = typedColumns(first.columns, next.columns)
			}
		}
	}
	return first, nil
}
