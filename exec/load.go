// Package exec runs a plan: it feeds writers from the stages in parallel, and commits or aborts.
// It names no connector.
package exec

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/uuid"

	"github.com/stsql/stsql/internal/flow"
	"github.com/stsql/stsql/planner"
	"github.com/stsql/stsql/sinks"
)

// abortTimeout bounds the clean-up after a failure, which may be a dead connection.
const abortTimeout = 30 * time.Second

// load runs a plan's load and returns the number of rows that it committed.
// After a failure the sink is as it was, unless the error wraps sinks.ErrOutcomeUnknown.
func load(ctx context.Context, plan *planner.Plan, mem memory.Allocator) (rows int64, err error) {
	label := plan.Load.Label
	begun, err := plan.Load.Sink.Begin(ctx, strings.ReplaceAll(uuid.NewString(), "-", ""), plan.Load.Plan)
	if err != nil {
		return 0, flow.About(label, err)
	}
	defer func() {
		if err != nil {
			cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
			defer cancel()
			err = errors.Join(err, flow.About(label+" could not be cleaned up", begun.Abort(cleanup)))
		}
	}()
	run := &loadRun{plan: plan.Load, load: begun, mem: mem}
	for target, input := range plan.Load.Inputs {
		if err := run.feed(ctx, target, plan.Stages[input.Stage]); err != nil {
			return 0, err
		}
	}
	if run.rows < plan.Load.MinRows {
		return 0, fmt.Errorf("%s: the statement brings %d rows, fewer than min_rows = %d", label, run.rows, plan.Load.MinRows)
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if err := begun.Commit(ctx, run.messages); err != nil {
		return 0, flow.About(label, err)
	}
	return run.rows, nil
}

// loadRun gathers what the writers of one load report.
type loadRun struct {
	plan *planner.Load
	load sinks.Load
	mem  memory.Allocator

	mu       sync.Mutex
	rows     int64
	messages []sinks.Message
}

// feed writes all rows of a stage to one target.
func (r *loadRun) feed(ctx context.Context, target int, stage *planner.Stage) error {
	parts, ordered, err := r.partsOf(stage)
	if err != nil {
		return err
	}
	workers := r.plan.Writers
	if stage.Query == "" {
		workers = stage.Scans[0].Table.Parallelism()
	}
	writing, stopWriting := context.WithCancel(ctx)
	defer stopWriting()
	var group sync.WaitGroup
	var failure sync.Once
	for index := range workers {
		group.Go(func() {
			w := &worker{ctx: writing, run: r, task: sinks.Task{Target: target, Index: index}, writerPerPart: ordered}
			if cause := w.work(parts); cause != nil {
				// Only the first failure is a cause. Stopping the others makes them fail too.
				failure.Do(func() { err = cause })
				stage.Stop()
				stopWriting()
			}
		})
	}
	group.Wait()
	return errors.Join(err, parts.Close())
}

// partsOf divides a stage's rows among writers, and says whether the parts' order is to be kept.
func (r *loadRun) partsOf(stage *planner.Stage) (parts flow.Parts, ordered bool, err error) {
	if splits, ok := stage.Splits(); ok {
		return splits, r.plan.Plan.Ordered && stage.Scans[0].Ordered, nil
	}
	rows, err := stage.Rows(r.mem)
	switch {
	case err != nil:
		return nil, false, err
	case stage.Query == "" || r.plan.Writers == 1 || stage.Sorted && !r.plan.Plan.Ordered:
		return flow.Whole(rows), false, nil
	case r.plan.Plan.Ordered:
		return flow.Segments(rows, stage.Schema, flow.SegmentBytes), true, nil
	default:
		return flow.Segments(rows, stage.Schema, 1), false, nil
	}
}
