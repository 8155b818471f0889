package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	pg "github.com/stsql/stsql/internal/postgres"
	"github.com/stsql/stsql/internal/postgres/pgcopy"
	"github.com/stsql/stsql/internal/postgres/types"
	"github.com/stsql/stsql/sinks"
	"github.com/stsql/stsql/typemap"
)

// target is a table of a running load.
type target struct {
	destination
	schema typemap.Schema
	// table is where COPY writes. While staged it is a new table under a passing name, so that
	// a load which creates the same table need not wait for this one.
	table  table
	staged bool
	// stored is the server's count of rows.
	stored int64
	// notices are given once the load has committed.
	notices []string
}

func (s *sink) Begin(ctx context.Context, id string, plan sinks.Plan) (sinks.Load, error) {
	policy, err := s.policyFor(plan.Mode)
	if err != nil {
		return nil, err
	}
	var destinations []destination
	if err := json.Unmarshal(plan.Detail, &destinations); err != nil || len(destinations) != len(plan.Targets) {
		return nil, errors.New("the plan is not one of a postgres sink")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	conn, err := s.begin(ctx, pg.ReadWrite)
	if err != nil {
		return nil, err
	}
	l := newLoad(ctx, id, s.server, conn, policy)
	l.notify = s.spec.Notify
	for i, to := range destinations {
		l.targets = append(l.targets, &target{destination: to, schema: plan.Targets[i].Schema})
	}
	if err := l.prepare(ctx); err != nil {
		l.end(err)
		return nil, err
	}
	s.last = l
	return l, nil
}

// byName returns the targets in the one order in which every load locks them.
func (l *load) byName() []*target {
	return slices.SortedFunc(slices.Values(l.targets), func(a, b *target) int {
		return strings.Compare(a.relation().SQL(), b.relation().SQL())
	})
}

func (l *load) prepare(ctx context.Context) error {
	for i, t := range l.byName() {
		if err := l.prepareTarget(ctx, t, i); err != nil {
			return t.about(err)
		}
	}
	var existing []table
	for _, t := range l.targets {
		if !t.staged {
			existing = append(existing, t.table)
		}
	}
	if err := l.policy.clear(ctx, l.conn, existing); err != nil {
		return err
	}
	return l.readMoney(ctx)
}

func (l *load) prepareTarget(ctx context.Context, t *target, index int) (err error) {
	if t.Create != nil {
		_, exists, err := find(ctx, l.conn, t.exactName())
		if err != nil {
			return err
		}
		t.staged = !exists
	}
	if !t.staged {
		t.table, err = l.lockTable(ctx, t)
		return err
	}
	digest := sha256.Sum256([]byte(l.id))
	passing := destination{Schema: t.Schema, Name: fmt.Sprintf("stsql_%x_%d", digest[:12], index)}
	if err := l.conn.Exec(ctx, t.Create.createStatement(passing.relation(), t.Name)); err != nil {
		return err
	}
	t.table, err = l.readPlanned(ctx, passing, t.schema)
	return err
}

// lockTable locks a target that exists, and checks that it is as planned.
func (l *load) lockTable(ctx context.Context, t *target) (table, error) {
	if err := l.policy.lock(ctx, l.conn, t.relation()); err != nil {
		return table{}, err
	}
	return l.readPlanned(ctx, t.destination, t.schema)
}

func (l *load) readPlanned(ctx context.Context, at destination, planned typemap.Schema) (table, error) {
	relation, err := l.conn.Find(ctx, at.exactName())
	if err != nil {
		return table{}, err
	}
	found, err := readTable(ctx, l.conn, relation, planned.Names())
	if err != nil {
		return found, err
	}
	return found, found.checkPlanned(planned)
}

// readMoney learns the server's notation of money, if a column needs it.
func (l *load) readMoney(ctx context.Context) error {
	isMoney := func(c pg.Column) bool { return c.Wire.OID == types.MoneyOID }
	if !slices.ContainsFunc(l.targets, func(t *target) bool { return slices.ContainsFunc(t.table.columns, isMoney) }) {
		return nil
	}
	one, err := pg.Value[string](ctx, l.conn, "SELECT 1::money::text")
	_, decimals, _ := strings.Cut(strings.TrimRightFunc(one, func(r rune) bool { return !unicode.IsDigit(r) }), "1")
	if l.money = (pgcopy.Money{Point: '.'}); decimals != "" {
		l.money = pgcopy.Money{Point: decimals[0], Scale: strings.Count(decimals, "0")}
	}
	return err
}
