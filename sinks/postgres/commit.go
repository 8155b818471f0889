package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	pg "github.com/stsql/stsql/internal/postgres"
	"github.com/stsql/stsql/sinks"
)

// advisoryClass is the first key of the advisory locks that loads take: "stsq" in ASCII.
const advisoryClass = 0x73747371

func (l *load) Commit(ctx context.Context, messages []sinks.Message) error {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if l.decided {
		return l.outcome
	}
	if ctx.Err() != nil {
		l.fail(context.Cause(ctx))
	}
	defer context.AfterFunc(ctx, func() { l.fail(context.Cause(ctx)) })()
	l.decided, l.outcome = true, l.commit(messages)
	if l.outcome == nil {
		l.fail(errCommitted)
	}
	l.fail(l.outcome)
	l.disconnect()
	return l.outcome
}

func (l *load) commit(messages []sinks.Message) error {
	written, err := l.count(messages)
	if err == nil && l.ctx.Err() == nil {
		err = l.complete(written)
	}
	if err := l.failWith(err); err != nil {
		return err
	}
	if err := commitTransaction(l.ctx, l.server, l.conn); err != nil {
		return err
	}
	if l.notify != nil {
		l.report(written)
	}
	return nil
}

func (l *load) report(written map[*target]int64) {
	for _, t := range l.targets {
		if t.stored != written[t] {
			l.notify(fmt.Sprintf("table %s stored %d of %d rows; a trigger dropped or redirected the rest", t.relation(), t.stored, written[t]))
		}
		for _, notice := range t.notices {
			l.notify(notice)
		}
	}
}

// count returns the rows written to each target. They are all in the transaction, so the
// messages must stand for exactly those.
func (l *load) count(messages []sinks.Message) (map[*target]int64, error) {
	unclaimed := map[receipt]int{}
	for _, message := range messages {
		var r receipt
		if err := json.Unmarshal(message, &r); err != nil {
			return nil, fmt.Errorf("a commit message is not one of a postgres sink: %w", err)
		}
		unclaimed[r]++
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	written := map[*target]int64{}
	for _, w := range l.writers {
		if !w.finished || unclaimed[w.receipt] == 0 && w.receipt.Rows > 0 {
			return nil, fmt.Errorf("task %d did not finish or is not among those to commit, and its rows cannot be left out; nothing was committed",
				w.receipt.Task.Index)
		}
		unclaimed[w.receipt]--
		written[w.target] += w.receipt.Rows
	}
	for _, count := range unclaimed {
		if count > 0 {
			return nil, errors.New("a commit message is repeated or comes from another load; nothing was committed")
		}
	}
	return written, nil
}

// complete does all that must precede COMMIT.
func (l *load) complete(written map[*target]int64) error {
	if err := l.endCopy(); err != nil {
		return err
	}
	for _, t := range l.byName() {
		if t.stored != written[t] && !t.table.InsertTrigger {
			return t.blame(fmt.Errorf("%d rows were written but the server stored %d; nothing was committed", written[t], t.stored))
		}
		if t.staged {
			if err := l.publish(l.ctx, t); err != nil {
				return t.blame(err)
			}
		}
	}
	// Deferred checks run here, so that they fail before a sequence has moved.
	if err := l.conn.Exec(l.ctx, "SET CONSTRAINTS ALL IMMEDIATE"); err != nil {
		return err
	}
	for _, t := range l.byName() {
		if !t.staged {
			var err error
			if t.notices, err = t.table.advanceSequences(l.ctx, l.conn); err != nil {
				return t.blame(err)
			}
		}
	}
	return nil
}

// publish gives a new table its name. If another load has created that meanwhile, the rows go there.
func (l *load) publish(ctx context.Context, t *target) error {
	relation, passing := t.relation(), t.table.SQL()
	if err := l.conn.Exec(ctx, fmt.Sprintf("SELECT pg_advisory_xact_lock(%d, hashtext(%s))", advisoryClass, pg.Literal(relation.SQL()))); err != nil {
		return err
	}
	_, exists, err := find(ctx, l.conn, t.exactName())
	if err != nil {
		return err
	}
	if !exists {
		statements := append([]string{"ALTER TABLE " + passing + " RENAME TO " + pg.Quote(t.Name)}, t.Create.keyStatements(relation)...)
		return l.conn.Exec(ctx, strings.Join(statements, "; "))
	}
	other, err := l.lockTable(ctx, t)
	if err == nil {
		err = l.policy.clear(ctx, l.conn, []table{other})
	}
	if err != nil {
		return fmt.Errorf("another session created it during the load: %w", err)
	}
	t.stored, err = pg.Value[int64](ctx, l.conn, fmt.Sprintf(
		"WITH moved AS (INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s RETURNING 1) SELECT count(*) FROM moved",
		other.SQL(), pg.QuoteAll(pg.ColumnNames(other.columns)), pg.QuoteAll(pg.ColumnNames(t.table.columns)), passing))
	if err != nil {
		return err
	}
	t.table, t.staged = other, false
	return l.conn.Exec(ctx, "DROP TABLE "+passing)
}
