package file

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/stsql/stsql/internal/atomicfile"
	"github.com/stsql/stsql/sinks"
)

var errAborted = errors.New("the load was aborted")

type load struct {
	*job
	ctx   context.Context
	stage *atomicfile.Stage

	mu    sync.Mutex
	ended bool
	// outcome is what Commit returns once the load has ended.
	outcome error
}

func (l *load) Commit(ctx context.Context, messages []sinks.Message) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.ended {
		l.ended, l.outcome = true, l.blame(l.commit(ctx, messages))
		// The outcome stands even if the stage stays: the next load sweeps it.
		_ = l.stage.Close()
	}
	return l.outcome
}

func (l *load) Abort(context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.ended {
		l.ended, l.outcome = true, l.blame(errAborted)
	}
	if err := l.stage.Close(); err != nil {
		return fmt.Errorf("cannot remove the staging: %w", err)
	}
	return nil
}

func (l *load) commit(ctx context.Context, messages []sinks.Message) error {
	if err := cmp.Or(ctx.Err(), l.ctx.Err()); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.ctx, cancel)()
	parts, err := l.partsOf(ctx, messages)
	if err != nil {
		return err
	}
	switch l.Kind {
	case atomicfile.Folder:
		return l.commitFolder(ctx, parts)
	case atomicfile.Stream:
		return l.commitStream(ctx, parts)
	default:
		return l.commitFile(ctx, parts)
	}
}

// partsOf returns the parts that have rows, in order, or else one that has only the columns.
func (l *load) partsOf(ctx context.Context, messages []sinks.Message) ([]part, error) {
	parts := make([]part, len(messages))
	for i, message := range messages {
		if json.Unmarshal(message, &parts[i]) != nil || parts[i].Name != filepath.Base(parts[i].Name) {
			return nil, errors.New("a commit message is not from a writer of this sink")
		}
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.Index, b.Index) })
	for i := 1; i < len(parts); i++ {
		if parts[i].Index == parts[i-1].Index {
			return nil, fmt.Errorf("task %d has two commit messages", parts[i].Index)
		}
	}
	if parts = slices.DeleteFunc(parts, func(p part) bool { return p.Rows == 0 }); len(parts) > 0 {
		return parts, nil
	}
	empty, err := l.newWriter(ctx, sinks.Task{})
	if err != nil {
		return nil, err
	}
	err = cmp.Or(empty.finish(), empty.Close())
	return []part{empty.part}, err
}
