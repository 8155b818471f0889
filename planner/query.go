package planner

import (
	"context"
	"errors"

	"github.com/stsql/stsql/sources"
	"github.com/stsql/stsql/sql"
)

// Query plans a query whose rows go to the caller.
func (s *Scope) Query(ctx context.Context, query sql.Query) (*Plan, error) {
	stage, err := s.planStage(ctx, query, true)
	if err != nil {
		return nil, err
	}
	return &Plan{Stages: []*Stage{stage}}, nil
}

// planStage plans a query. inOrder says that whoever takes the rows may keep their order.
func (s *Scope) planStage(ctx context.Context, query sql.Query, inOrder bool) (*Stage, error) {
	stage, err := s.route(ctx, query, inOrder)
	if _, unbound := errors.AsType[*sql.Error](err); !s.Guessed() || !unbound && !errors.Is(err, sources.ErrSampleTooSmall) {
		return stage, err
	}
	// The column that the query misses, or the type that it needs, may show only after the sample.
	if err := s.Settle(ctx); err != nil {
		return nil, err
	}
	return s.route(ctx, query, inOrder)
}

func (s *Scope) route(ctx context.Context, query sql.Query, inOrder bool) (*Stage, error) {
	r, err := s.resolve(query)
	if err != nil {
		return nil, err
	}
	for _, rel := range r.relations {
		if rel.entry.View == nil {
			if rel.table, err = s.table(ctx, rel.entry, rel.name); err != nil {
				return nil, err
			}
		}
	}
	stage := &Stage{Limit: NoLimit}
	stage.ctx, stage.cancel = context.WithCancel(ctx)
	s.stages = append(s.stages, stage)
	if direct, err := s.planDirect(stage, r); direct || err != nil {
		return stage, err
	}
	return stage, s.planThroughDuckDB(stage, r, inOrder)
}
