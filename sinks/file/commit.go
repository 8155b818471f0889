package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/stsql/stsql/internal/format"
	"github.com/stsql/stsql/sinks"
	"github.com/stsql/stsql/typemap"
)

var errChanged = errors.New("it was changed while the statement ran, so that the new rows no longer fit; run the statement again")

func (l *load) commitFile(ctx context.Context, parts []part) error {
	if l.mode == sinks.Append {
		return l.stage.Locked(ctx, func() error { return l.appendToFile(ctx, parts) })
	}
	joined, err := l.join(ctx, parts)
	if err != nil {
		return err
	}
	return l.stage.Locked(ctx, func() error { return l.stage.Replace(joined) })
}

// appendToFile looks at the file again, since other loads may have made or extended it.
func (l *load) appendToFile(ctx context.Context, parts []part) error {
	target := l.Site.Target
	before, err := os.Stat(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	held, err := l.appendable(target)
	var staged string
	switch {
	case err != nil:
	case held == nil:
		staged, err = l.join(ctx, parts)
	case !l.fitsFile(held):
		err = errChanged
	case parts[0].Rows == 0:
		return nil
	default:
		staged, err = l.extendedCopy(ctx, parts, before.Size())
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if before == nil {
		if err = l.stage.Add(staged, target); errors.Is(err, fs.ErrExist) {
			return errChanged
		}
		return err
	}
	// Other programs take no lock.
	if now, err := os.Stat(target); err != nil || !os.SameFile(before, now) || now.Size() != before.Size() || !now.ModTime().Equal(before.ModTime()) {
		return errChanged
	}
	return l.stage.Replace(staged)
}

func (l *load) fitsFile(held *existing) bool {
	return l.format != format.CSV || l.Style.equal(held.style) &&
		slices.EqualFunc(held.columns, l.schema.Columns, func(a, b typemap.Column) bool {
			return held.nameless || format.Fold(a.Name) == format.Fold(b.Name)
		})
}

// extendedCopy stages the first size bytes of the target, and then the parts.
func (l *load) extendedCopy(ctx context.Context, parts []part, size int64) (path string, err error) {
	old, err := os.Open(l.Site.Target)
	if err != nil {
		return "", err
	}
	defer func() { err = cmp.Or(err, old.Close()) }()
	mending, err := l.missingLineEnd(ctx, old, size)
	if err != nil {
		return "", err
	}
	out, err := createNew(l.stage.Path("copy"))
	if err != nil {
		return "", err
	}
	if err = copyRange(ctx, out, old, 0, size); err == nil {
		err = l.writeText(out, mending)
	}
	if err == nil {
		err = (&joiner{load: l, out: out}).addAll(ctx, parts)
	}
	return out.Name(), l.seal(out, err)
}

func (l *load) commitFolder(ctx context.Context, parts []part) error {
	joined, err := l.join(ctx, parts)
	if err != nil {
		return err
	}
	return l.stage.Locked(ctx, func() error {
		// Files are read in order of name, which is then that of the loads.
		name := "part-" + time.Now().UTC().Format("20060102T150405.000000Z") + "-" + l.id + l.Extension
		_, err := os.Stat(l.Site.Target)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return l.replaceFolder(joined, name)
		case err != nil:
			return err
		case l.mode == sinks.Append:
			return l.addToFolder(joined, name, parts[0].Rows > 0)
		}
		if err := l.checkDisposable(l.Site.Target); err != nil {
			return err
		}
		return l.replaceFolder(joined, name)
	})
}

func (l *load) replaceFolder(joined, name string) error {
	folder := l.stage.Path("folder")
	if err := os.Mkdir(folder, 0o777); err != nil {
		return err
	}
	if err := os.Rename(joined, filepath.Join(folder, name)); err != nil {
		return err
	}
	if l.mode == sinks.Append {
		return l.stage.Add(folder, l.Site.Target)
	}
	return l.stage.Replace(folder)
}

func (l *load) addToFolder(joined, name string, hasRows bool) error {
	first, err := l.firstOf(l.Site.Target)
	switch {
	case err != nil:
		return err
	case first != nil && !l.fitsFolder(first):
		return errChanged
	case first != nil && !hasRows:
		return nil
	default:
		return l.stage.Add(joined, filepath.Join(l.Site.Target, name))
	}
}

func (l *load) fitsFolder(first *existing) bool {
	if first.nameless {
		return len(first.columns) == len(l.schema.Columns)
	}
	fitted, err := first.fit(l.schema, typemap.Schema{})
	return err == nil && slices.EqualFunc(fitted.Columns, l.schema.Columns, func(a, b typemap.Column) bool {
		return format.Fold(a.Name) == format.Fold(b.Name) && a.Type.Equal(b.Type)
	})
}
