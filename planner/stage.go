package planner

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/stsql/stsql/internal/duck"
	"github.com/stsql/stsql/internal/flow"
)

// Splits returns the stage's rows split by split, if they need not pass through one stream.
func (s *Stage) Splits() (flow.Parts, bool) {
	if s.Query != "" || s.Limit != NoLimit {
		return nil, false
	}
	return s.Scans[0].Parts(s.ctx), true
}

// Rows returns the stage's rows as one stream, in their order if they have one.
func (s *Stage) Rows(mem memory.Allocator) (flow.Reader, error) {
	if s.Query != "" {
		rows, err := s.db.Run(s.ctx, mem)
		if err != nil {
			return nil, s.explain(err)
		}
		return flow.Output(queryRows{rows, s}, s.Schema), nil
	}
	if s.Limit != NoLimit {
		return flow.Limit(flow.Sequence(s.Scans[0].Parts(s.ctx)), s.Limit), nil
	}
	return flow.Output(s.Scans[0].Stream(s.ctx, true), s.Schema), nil
}

// Stop makes whatever reads the stage's rows fail soon. It is safe from any goroutine.
func (s *Stage) Stop() { s.cancel() }

type queryRows struct {
	rows  *duck.Rows
	stage *Stage
}

func (q queryRows) Next() (arrow.RecordBatch, error) {
	batch, err := q.rows.Next()
	return batch, q.stage.explain(err)
}

func (q queryRows) Close() {
	// DuckDB waits for its scans, and they for their readers.
	q.stage.Stop()
	q.rows.Close()
}
