package planner

import (
	"context"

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

// planStage chooses a query's route. inOrder says that whoever takes the rows may keep their order.
func (s *Scope) planStage(ctx context.Context, query sql.Query, inOrder bool) (*Stage, error) {
	r, err := s.resolve(query)
	if err != nil {
		return nil, err
	}
	stage, err := s.newStage(ctx, r)
	if err != nil {
		return nil, err
	}
	if direct, err := s.planDirect(stage, r); direct || err != nil {
		return stage, err
	}
	// A guessed type is checked only as values are read. DuckDB also reasons from it, and may
	// then not read the very values that prove it wrong.
	if s.Guessed() {
		if err := s.Settle(ctx); err != nil {
			return nil, err
		}
		if stage, err = s.newStage(ctx, r); err != nil {
			return nil, err
		}
	}
	return stage, s.planThroughDuckDB(stage, r, inOrder)
}

// newStage describes the tables of a query, and returns its stage with no route yet.
func (s *Scope) newStage(ctx context.Context, r *resolved) (*Stage, error) {
	for _, rel := range r.relations {
		if rel.entry.View == nil {
			var err error
			if rel.table, err = s.table(ctx, rel.entry, rel.name); err != nil {
				return nil, err
			}
		}
	}
	stage := &Stage{Limit: NoLimit}
	stage.ctx, stage.cancel = context.WithCancel(ctx)
	s.stages = append(s.stages, stage)
	return stage, nil
}
